"""The store's lock. We never delete its file, since that would let a second holder in.

On Windows filelock does, which is safe: there it can't be deleted while anyone has it open.
"""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable

from claude_memory.core import files
from claude_memory.core.errors import Busy


def acquire(path: str, timeout: float, try_without_filelock: bool = False) -> Callable[[], None]:
    """Lock a file, and return a function that releases the lock. Raise Busy after waiting `timeout` seconds.

    A process that must start fast, such as a hook, can ask to try first without importing filelock.
    """
    if try_without_filelock:
        release = _try_lock_without_filelock(path)
        if release:
            return release

    import filelock

    lock = filelock.FileLock(path, thread_local=False, mode=0o600)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.005)
    except filelock.Timeout:
        raise Busy(f"Another process has held {path} for {timeout:g} s. Nothing was changed; try again.") from None
    return lock.release


def _try_lock_without_filelock(path: str) -> Callable[[], None] | None:
    """Lock a file if it is free, and return a function that releases the lock. Return None if it is held.

    This takes the same lock as filelock, whose import would more than double a hook's time.
    """
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        if files.is_file_in_use_error(error):
            return None  # The last holder is deleting the file.
        raise

    try:
        _lock_without_waiting(descriptor)
    except OSError:
        os.close(descriptor)
        return None
    return lambda: _unlock_and_close(descriptor)


def _lock_without_waiting(descriptor: int) -> None:
    """Take an exclusive lock on an open file, or raise OSError if someone else holds it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _unlock_and_close(descriptor: int) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            # If the file is only closed, Windows may take a while to release the lock.
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    finally:
        os.close(descriptor)


def is_unwritable_error(error: OSError) -> bool:
    """True if the error means that writing is forbidden, or that the disk or the quota is full."""
    return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
