"""The log of what went wrong in hooks and background work, which `doctor` shows."""

import contextlib
import os
import time

from claude_memory.core import files

_MAX_BYTES, _ROTATED_AT_BYTES = 256 * 1024, 64 * 1024


def path_in(home: str) -> str:
    return os.path.join(home, "inbox", "faults.log")


def add(home: str, message: str) -> None:
    from claude_memory.text import plain, redact

    path = path_in(home)
    files.private_folder(home)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {plain.line(redact.text(message), 400)}\n"
    if files.append(path, line.encode(errors="replace"), _MAX_BYTES) > _ROTATED_AT_BYTES:
        with contextlib.suppress(OSError):  # The next fault tries again.
            files.replace(path, path + ".old", files.MOMENT)
