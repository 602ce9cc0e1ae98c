"""Gives readers an index that is up to date with the files, and says what could not be read."""

import contextlib
import time

from claude_memory.core.errors import Busy
from claude_memory.store.index import database
from claude_memory.store.index.database import Database
from claude_memory.store.store import Store

_HOOK_INDEXING_SECONDS = 1.0


def current(store: Store, again: bool = False) -> Database:
    """The index, brought up to date. A hook that finds the lock held gets it as it is."""
    db = database.of(store)
    if again or not db.is_refreshed:
        with contextlib.nullcontext() if store.hurried else store:
            store.read_totals()
            if not all(db.is_current(source.name, source.path) for source in store.sources):
                with contextlib.suppress(Busy) if store.hurried else contextlib.nullcontext():
                    _reindex(store, db)
        db.is_refreshed = True
    return db


def _reindex(store: Store, db: Database) -> None:
    from claude_memory.store.index import refresh

    with store:
        deadline = time.monotonic() + _HOOK_INDEXING_SECONDS if store.hurried else None
        # Rules first, since a hook may run out of time.
        for source in reversed(store.sources):
            if not db.is_current(source.name, source.path):
                refresh.source(db, source, deadline)


def errors(store: Store) -> list[str]:
    """A message for each file that can't be read at all."""
    db = current(store)
    found = [store.settings_error, *(db.info(source.name).get("error") for source in store.sources)]
    return [error for error in found if error]


def problems(store: Store) -> list[str]:
    """A message for each line or rule that is skipped."""
    db = current(store)
    return [problem for source in store.sources for problem in db.info(source.name).get("problems", ())]
