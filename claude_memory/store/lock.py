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


def acquire(path: str, patience: float, is_light: bool = False) -> Callable[[], None]:
    """Takes the lock, and returns what releases it. A light process, such as a hook, takes a free lock by itself."""
    if is_light and (release := _take_if_free(path)):
        return release
    import filelock

    lock = filelock.FileLock(path, thread_local=False, mode=0o600)
    try:
        lock.acquire(timeout=patience, poll_interval=0.005)
    except filelock.Timeout:
        raise Busy(f"Another process has held {path} for {patience:g} s. Nothing was changed; try again.") from None
    return lock.release


def _take_if_free(path: str) -> Callable[[], None] | None:
    """Takes filelock's lock if it is free, but without filelock, whose import would more than double a hook's time."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        if files.may_be_in_use(error):
            return None  # Its last holder is deleting it.
        raise
    try:
        _lock(descriptor)
    except OSError:
        os.close(descriptor)
        return None
    return lambda: _release(descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _release(descriptor: int) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            # Closing alone frees it only when Windows gets round to it.
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    finally:
        os.close(descriptor)


def is_read_only(error: OSError) -> bool:
    return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
