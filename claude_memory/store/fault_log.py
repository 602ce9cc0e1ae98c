"""The log of what went wrong in hooks and background work, which `doctor` shows."""

import contextlib
import os
import time

from claude_memory.core import files

_MAX_BYTES = 256 * 1024
_ROTATE_AT_BYTES = 64 * 1024
_MAX_MESSAGE_CHARACTERS = 400


def log_path(home: str) -> str:
    """Return the path of the fault log of the store whose folder is `home`."""
    return os.path.join(home, "inbox", "faults.log")


def log_fault(home: str, message: str) -> None:
    """Append a redacted, timestamped message to the store's fault log, and rotate the log if it has grown large."""
    from claude_memory.text import plain, redact

    path = log_path(home)
    files.make_private_folder(home)
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = f"{timestamp} {plain.one_line(redact.redact_text(message), _MAX_MESSAGE_CHARACTERS)}\n"

    log_size = files.append(path, line.encode(errors="replace"), _MAX_BYTES)
    if log_size > _ROTATE_AT_BYTES:
        with contextlib.suppress(OSError):  # The next fault tries again.
            files.replace(path, path + ".old", files.SHORT_WAIT_SECONDS)
