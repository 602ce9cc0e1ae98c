"""Runs a door's work on the store, whatever state the index is in."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable

from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TypeVar
from claude_memory.store import lock
from claude_memory.store.index import database
from claude_memory.store.store import Store

T = TypeVar("T")
_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR")


def run(store: Store, work: Callable[[Store], T]) -> T:
    """Runs `work`. A corrupt index is rebuilt, and one that can't be written is kept in memory."""
    for is_last_try in (False, False, True):
        try:
            return work(store)
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if store.written:
                raise Unusable(
                    f"The change was saved, so do not repeat it. But {store.path('cache')}: {error}."
                ) from None
            if is_last_try or name.startswith("SQLITE_BUSY"):
                raise Unusable(f"{store.path('cache')}: {error}. Try again, or delete that folder.") from None
            store.is_read_only = name.startswith(_UNWRITABLE)
            if not store.is_read_only:
                database.discard(store)
        except BrokenPipeError:
            raise
        except OSError as error:
            if store.is_read_only or store.written or not lock.is_read_only(error):
                where = error.filename or store.home
                raise Unusable(f"{where}: {error.strerror or error}. Mend that and run this again.") from None
            store.is_read_only = True
        finally:
            database.close(store)
    raise Unusable(f"{store.home} can't be used. Run `claude-memory doctor`.")
