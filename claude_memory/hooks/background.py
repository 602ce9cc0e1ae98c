"""Starts the processes that outlive a hook. Each does one job, and ends by its own timeouts."""

from __future__ import annotations

import os
import subprocess
import sys
from functools import partial

from claude_memory.light_typing import Any


def start_sync(folder: str) -> subprocess.Popen[Any]:
    return start(folder, "sync-store", "--background")


def start_reflect(folder: str) -> None:
    start(folder, "reflect", "--with-claude", "--max-calls", "1")


def start_folding_inbox(folder: str) -> None:
    """Start a background process that folds the inbox into the store: `stats` does that first, and little else."""
    start(folder, "stats")


def start(folder: str, *arguments: str) -> subprocess.Popen[Any]:
    """Start claude-memory with these arguments in the folder, as a detached process with no input or output."""
    spawn = partial(
        subprocess.Popen,
        [sys.executable, "-P", "-m", "claude_memory", *arguments],
        cwd=folder if os.path.isdir(folder) else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    if sys.platform == "win32":
        # A hidden console of its own: with none at all, each git that it starts would open a window.
        detach_flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return spawn(creationflags=detach_flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The client's job lets no process leave it.
            return spawn(creationflags=detach_flags)
    else:
        return spawn(start_new_session=True)
