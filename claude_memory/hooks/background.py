"""The processes that outlive a hook. Each does one job, and ends by its own timeouts."""

from __future__ import annotations

import os
import subprocess
import sys
from functools import partial

from claude_memory.light_typing import Any


def sync(folder: str) -> subprocess.Popen[Any]:
    return start(folder, "sync-store", "--background")


def reflect(folder: str) -> None:
    start(folder, "reflect", "--with-claude", "--max-calls", "1")


def fold_inbox(folder: str) -> None:
    """Any reading command does that first, and `stats` does little else."""
    start(folder, "stats")


def start(folder: str, *arguments: str) -> subprocess.Popen[Any]:
    quiet = subprocess.DEVNULL
    spawn = partial(
        subprocess.Popen,
        [sys.executable, "-P", "-m", "claude_memory", *arguments],
        cwd=folder if os.path.isdir(folder) else None,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
    )
    if sys.platform == "win32":
        # A hidden console of its own: with none at all, each git that it starts would open a window.
        apart = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return spawn(creationflags=apart | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The client's job lets no process leave it.
            return spawn(creationflags=apart)
    else:
        return spawn(start_new_session=True)
