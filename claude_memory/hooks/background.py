"""The processes that outlive a hook, by the user's choice. Each ends by its own timeouts."""

import os
import subprocess
import sys


def start(folder: str, *arguments: str) -> None:
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [sys.executable, "-P", "-m", "claude_memory", *arguments],
        cwd=folder if os.path.isdir(folder) else None,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
