"""The store's lock. Its file is never deleted, since that would let a second holder in."""

from __future__ import annotations

import errno
import os
import sys

from claude_memory.errors import Busy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def acquire(path: str, patience: float) -> Callable[[], None]:
    """Returns the function that releases it."""
    if sys.platform != "win32":
        import fcntl

        # The same lock that filelock takes here. When it is free, this saves two floors of imports.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
        else:
            return lambda: os.close(descriptor)
    import filelock

    lock = filelock.FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=patience, poll_interval=0.005)
    except filelock.Timeout:
        raise Busy(f"Another process has held {path} for {patience:g} s. Nothing was changed; try again.") from None
    return lock.release


def is_read_only(error: OSError) -> bool:
    return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
