"""Gives readers an index that is up to date with the pattern and rules files, and reports what could not be read."""

import contextlib
import time

from claude_memory.core.errors import Busy
from claude_memory.store.index import database
from claude_memory.store.index.database import Database
from claude_memory.store.store import Store

_HOOK_INDEXING_SECONDS = 1.0


def current_index(store: Store, check_again: bool = False) -> Database:
    """Return the index, after reindexing the pattern and rules files that were edited.

    The files are checked once for each Store, unless the caller asks for another check. A hook that finds the lock
    held gets the index as it is.
    """
    db = database.connection_for(store)
    if db.is_refreshed and not check_again:
        return db

    if store.is_hook:
        store.read_index_json()  # This raises if the store has a newer format.
        if _has_changed_sources(store, db):
            with contextlib.suppress(Busy):
                _reindex_changed_sources(store, db, deadline_seconds=_HOOK_INDEXING_SECONDS)
    else:
        with store:
            store.read_index_json()
            if _has_changed_sources(store, db):
                _reindex_changed_sources(store, db)

    db.is_refreshed = True
    return db


def _has_changed_sources(store: Store, db: Database) -> bool:
    """True if any pattern or rules file has changed since it was indexed."""
    return not all(db.is_source_current(source.name, source.path) for source in store.sources)


def _reindex_changed_sources(store: Store, db: Database, deadline_seconds: float | None = None) -> None:
    """Take the lock and reindex each pattern or rules file that has changed, for at most `deadline_seconds`."""
    from claude_memory.store.index import refresh

    with store:
        deadline = None
        if deadline_seconds is not None:
            deadline = time.monotonic() + deadline_seconds

        # Rules come first, since a hook may run out of time.
        for source in reversed(store.sources):
            if not db.is_source_current(source.name, source.path):
                refresh.index_source(db, source, deadline)


def unreadable_file_errors(store: Store) -> list[str]:
    """Return an error message for each settings, pattern or rules file that can't be read at all."""
    db = current_index(store)
    messages = [store.settings_error, *(db.read_info(source.name).get("error") for source in store.sources)]
    return [message for message in messages if message]


def skipped_record_problems(store: Store) -> list[str]:
    """Return a message for each invalid pattern line or rule that the index skipped."""
    db = current_index(store)
    messages = []
    for source in store.sources:
        messages += db.read_info(source.name).get("problems", ())
    return messages
