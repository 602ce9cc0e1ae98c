"""The index's SQLite file: its schema, the connection to it, and recovery when it is corrupt or can't be written.

The index is derived from the plain files, and can be deleted at any time.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator

from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING, Any, TypeVar
from claude_memory.store import lock
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject
    from claude_memory.core.memory import Memory

T = TypeVar("T")

FILE_NAME = f"{places.versioned_cache_name('index')}.sqlite"
# An SQL expression for a record's JSON: as it was validated, or else as it stands in the file.
RECORD_JSON = "CAST(coalesce(doc, raw) AS TEXT)"

# In a query, a unary + before a column stops SQLite from choosing the index on that column.
#
# `sources` has a row for each indexed file, and for each cached result.
#
# Patterns and rules. `n` is the id of a row in `items`.
#   items        one row for each pattern and each rule; `ordinary` says that it can be ranked without being
#                loaded, by `said_at` (in epoch seconds) and `needed` (times said or used)
#   docs         the record's JSON, its search terms and its packed stance
#   words        the full-text index
#   frequencies  how many items hold each term
#   wordings     the checksum of each normalised wording, to find duplicates
#   lookup_keys  other keys by which to find a record; see `derived.lookup_keys`
#   neighbours   buckets of items with similar wording; only items that share one are compared for contradiction
#   clashes      the pairs of items that look contradictory, in both orders
#
# The diary. `n` is the id of a row in `entries`.
#   entries      one row for each diary entry
#   marks        the mark of each prompt in an entry
#   visits       the other projects that an entry's session moved to
#   passages     the lines of an entry, with `passage_words` as their full-text index
_TOKENIZER = "tokenize=\"ascii tokenchars '+#-_'\""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources(name TEXT PRIMARY KEY, fingerprint TEXT, crc INT, settled INT, info TEXT);
CREATE TABLE IF NOT EXISTS items(n INTEGER PRIMARY KEY, source TEXT, id TEXT, scope TEXT, meaning INT, live INT,
    category TEXT, confidence REAL, ordinary INT, was_shared INT, said_at REAL, needed INT);
CREATE TABLE IF NOT EXISTS neighbours(name INT, n INT, PRIMARY KEY(name, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS clashes(n INT, other INT, clear INT, PRIMARY KEY(n, other)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS items_by_id ON items(id, source);
CREATE INDEX IF NOT EXISTS items_by_source ON items(source, scope);
CREATE TABLE IF NOT EXISTS docs(n INTEGER PRIMARY KEY, raw BLOB, doc BLOB, terms TEXT, stance TEXT);
CREATE TABLE IF NOT EXISTS wordings(crc INT, n INT, PRIMARY KEY(crc, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lookup_keys(n INT, kind TEXT, literal TEXT, detail TEXT);
CREATE INDEX IF NOT EXISTS lookup_keys_by_item ON lookup_keys(n);
CREATE INDEX IF NOT EXISTS lookup_keys_by_kind ON lookup_keys(kind, literal);
CREATE TABLE IF NOT EXISTS frequencies(term TEXT PRIMARY KEY, items INT) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, notes, content='', {_TOKENIZER});
CREATE TABLE IF NOT EXISTS entries(n INTEGER PRIMARY KEY, name TEXT UNIQUE, fingerprint TEXT, session TEXT,
    project TEXT, updated TEXT, digest TEXT, reflected TEXT, is_open INT, offset INT, problem TEXT,
    is_unfinished INT, is_scripted INT, searchable INT, summary TEXT);
CREATE TABLE IF NOT EXISTS marks(n INT, mark TEXT, PRIMARY KEY(n, mark)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS marks_by_mark ON marks(mark);
CREATE INDEX IF NOT EXISTS entries_by_session ON entries(session);
CREATE INDEX IF NOT EXISTS entries_by_project ON entries(project, updated, reflected);
CREATE TABLE IF NOT EXISTS visits(n INT, project TEXT, PRIMARY KEY(n, project)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages(id INTEGER PRIMARY KEY, n INT, project TEXT, kind TEXT, at TEXT, mark TEXT,
    text TEXT, after TEXT);
CREATE INDEX IF NOT EXISTS failures ON passages(project, mark, n) WHERE kind = 'failed';
CREATE INDEX IF NOT EXISTS passages_by_entry ON passages(n, kind);
CREATE INDEX IF NOT EXISTS passages_by_mark ON passages(mark);
CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5(text, {_TOKENIZER});
PRAGMA user_version = 1;
COMMIT;
"""

# These two are recorded in place of a file's fingerprint, so that the file is indexed again.
PARTIAL = "partial"  # a hook ran out of time while it indexed the file
STALE = "stale"  # the index may not match what a change wrote

# The term under which `frequencies` counts all items.
TOTAL_COUNT_TERM = ""

_UNUSED_INDEX_SECONDS = 3_600
_UNWRITABLE_ERRORS = ("SQLITE_READONLY", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR")
_MAX_ATTEMPTS = 3


class Database:
    """A connection to the index."""

    def __init__(self, folder: str, timeout: float, *, in_memory: bool) -> None:
        """Open the index in `folder`, creating it if needed. With `in_memory`, work on a copy that is never saved."""
        path = os.path.join(folder, FILE_NAME)
        if in_memory:
            self.connection = _copy_into_memory(path)
        else:
            if not os.path.exists(path):
                files.make_private_folder(folder)
                _remove_unused_indexes(folder)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self.connection = sqlite3.connect(path, timeout=timeout, isolation_level=None)

        try:
            self.connection.execute("PRAGMA synchronous = OFF")
            if not self.scalar("PRAGMA user_version"):
                self.connection.executescript(_SCHEMA)
        except sqlite3.Error:
            self.connection.close()  # Windows can't delete a file that is open.
            raise

        self.is_refreshed = False  # true once the pattern and rules files have been checked for edits
        self.has_checked_every_entry = False  # true once every diary entry has been checked for edits
        # `Catalog` caches lists here, by the list's name, `all_projects`, and the connection's count of writes.
        self.cached_lists: dict[tuple[str, bool, int], list[Memory]] = {}
        self._savepoint_count = 0
        self._pending_term_counts: dict[str, int] = {}

    # Queries

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Run a query and return all its rows."""
        return self.connection.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        """Run a query and return the first value of each row."""
        return [row[0] for row in self.rows(sql, *values)]

    def scalar(self, sql: str, *values: object) -> Any:
        """Run a query and return the first value of its first row, or None if there are no rows."""
        rows = self.rows(sql, *values)
        if not rows:
            return None
        return rows[0][0]

    def execute(self, sql: str, *values: object) -> None:
        """Run an SQL statement that returns no rows."""
        self.connection.execute(sql, values)

    def insert(self, table: str, *values: object) -> int:
        """Insert a row and return its id. `table` may be followed by a list of columns in brackets."""
        placeholders = ", ".join("?" * len(values))
        return self.connection.execute(f"INSERT INTO {table} VALUES ({placeholders})", values).lastrowid or 0

    @property
    def passes_integrity_check(self) -> bool:
        """True if the database passes SQLite's quick integrity check."""
        return bool(self.scalar("PRAGMA quick_check") == "ok")

    # Transactions

    def begin(self) -> None:
        """Begin a write transaction."""
        self.connection.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        """Write the pending term counts, and commit the transaction."""
        self._write_pending_term_counts()
        self.connection.commit()

    def rollback(self) -> None:
        """Roll back the transaction, and drop the term counts and cached lists that depend on it."""
        self._pending_term_counts.clear()
        self.cached_lists = {}
        self.connection.rollback()

    def savepoint(self) -> str:
        """Create a savepoint in the current transaction, and return its name."""
        self._write_pending_term_counts()
        self._savepoint_count += 1
        name = f"place_{self._savepoint_count}"
        self.connection.execute(f"SAVEPOINT {name}")
        return name

    def roll_back_to(self, savepoint: str) -> None:
        """Undo everything since the savepoint, and drop the term counts and cached lists that depend on it."""
        self._pending_term_counts.clear()
        self.cached_lists = {}
        self.connection.execute(f"ROLLBACK TO {savepoint}")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the `with` block in a new transaction, or in the current transaction if there is one."""
        if self.connection.in_transaction:
            yield
            return
        self.begin()
        try:
            yield
            self.commit()
        finally:
            self.rollback()

    # Term frequencies

    def adjust_term_counts(self, terms_text: str, delta: int) -> None:
        """Add `delta` to the count of each distinct term in a text, and to the count of all items.

        The counts stay in memory until they are read or committed.
        """
        pending = self._pending_term_counts
        for term in {TOTAL_COUNT_TERM, *terms_text.split()}:
            pending[term] = pending.get(term, 0) + delta

    def _write_pending_term_counts(self) -> None:
        """Add the term counts that are waiting in memory to the `frequencies` table."""
        if self._pending_term_counts:
            self.connection.executemany(
                "INSERT INTO frequencies VALUES (?, ?) ON CONFLICT(term) DO UPDATE SET items = items + excluded.items",
                self._pending_term_counts.items(),
            )
            self._pending_term_counts.clear()

    def term_frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """Return how many patterns and rules contain each term. Terms that none contains are left out."""
        self._write_pending_term_counts()
        sql = "SELECT term, items FROM json_each(?) CROSS JOIN frequencies ON term = value WHERE items > 0"
        return dict(self.rows(sql, json.dumps(list(terms))))

    # What is known of each indexed file

    def indexed_fingerprint(self, source_name: str) -> str | None:
        """Return the fingerprint that a file had when it was last indexed, or None if it never was."""
        fingerprint: str | None = self.scalar("SELECT fingerprint FROM sources WHERE name = ?", source_name)
        return fingerprint

    def indexed_crc(self, source_name: str) -> int:
        """Return the CRC-32 that a file had when it was last indexed, or 0 if it never was."""
        return int(self.scalar("SELECT crc FROM sources WHERE name = ?", source_name) or 0)

    def is_source_current(self, source_name: str, path: str) -> bool:
        """True if the file has not changed since it was indexed.

        File times are coarse, so the checksum is compared too until the times are old enough to reveal any edit.
        """
        rows = self.rows("SELECT fingerprint, crc, settled FROM sources WHERE name = ?", source_name)
        fingerprint = files.fingerprint(path)
        if not rows:
            return fingerprint == files.MISSING_FILE_FINGERPRINT

        indexed_fingerprint, indexed_crc, is_fingerprint_enough = rows[0]
        if indexed_fingerprint != fingerprint:
            return False
        if is_fingerprint_enough:
            return True

        # The age is taken before the file is read, so that no edit can slip in between the two.
        are_times_old_enough = files.is_fingerprint_reliable(fingerprint)
        if zlib.crc32(files.read(path) or b"") != indexed_crc:
            return False
        if are_times_old_enough:
            sql = "UPDATE sources SET settled = 1 WHERE name = ? AND fingerprint = ?"
            with contextlib.suppress(sqlite3.OperationalError):
                self.execute(sql, source_name, fingerprint)
        return True

    def record_source(
        self,
        source_name: str,
        fingerprint: str,
        crc: int = 0,
        info: JsonObject | None = None,
        *,
        skip_crc_check: bool = False,
    ) -> None:
        """Save the fingerprint and checksum of a file that was just indexed, with other facts about it in `info`."""
        is_fingerprint_enough = skip_crc_check or fingerprint == files.MISSING_FILE_FINGERPRINT
        sql = "REPLACE INTO sources VALUES (?, ?, ?, ?, ?)"
        self.execute(sql, source_name, fingerprint, crc, is_fingerprint_enough, json.dumps(info or {}))

    def read_info(self, name: str) -> JsonObject:
        """Return the JSON object saved under this name, such as a file's errors or a cached result. It may be empty."""
        info_json = self.scalar("SELECT info FROM sources WHERE name = ?", name)
        return dict(json.loads(info_json or "{}"))

    def cache_info(self, info_by_name: dict[str, JsonObject]) -> None:
        """Cache results that were slow to compute, each under a name. Do nothing if the index can't be written now."""
        with contextlib.suppress(sqlite3.OperationalError), self.transaction():
            for name, info in info_by_name.items():
                self.record_source(name, "", info=info)


def sql_literals(*texts: str) -> str:
    """Return the texts as SQL string literals with commas between them. They are in hex, so they need no escaping."""
    return ", ".join(f"CAST(x'{text.encode(errors='replace').hex()}' AS TEXT)" for text in texts)


def _remove_unused_indexes(folder: str) -> None:
    """Delete other releases' index files, except recently written ones, which an open session may still be using."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("index-") and time.time() - entry.stat().st_mtime > _UNUSED_INDEX_SECONDS:
                os.remove(entry.path)


def _copy_into_memory(path: str) -> sqlite3.Connection:
    """Return an in-memory copy of an index file, or an empty database if the file is missing or unreadable."""
    copy = sqlite3.connect(":memory:", isolation_level=None)
    if not os.path.isfile(path):
        return copy

    from pathlib import Path

    read_only_uri = f"{Path(path).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(read_only_uri, uri=True, timeout=1)) as original:
            original.execute("SELECT 1 FROM sources")  # This raises if the file is locked or is not an index.
            original.backup(copy)
    except sqlite3.DatabaseError:
        return sqlite3.connect(":memory:", isolation_level=None)
    return copy


_open_databases: dict[Store, Database] = {}


def connection_for(store: Store) -> Database:
    """Return the store's connection to the index, and open it on first use. The index may be out of date."""
    if store not in _open_databases:
        _open_databases[store] = Database(store.path("cache"), store.lock_timeout, in_memory=store.is_read_only)
    return _open_databases[store]


def was_refreshed(store: Store) -> bool:
    """True if the store's index is open, and has been brought up to date with the pattern and rules files."""
    return store in _open_databases and _open_databases[store].is_refreshed


def close(store: Store) -> None:
    """Close the store's connection to the index, if it has one."""
    database = _open_databases.pop(store, None)
    if database:
        database.connection.close()


def delete_index_files(store: Store) -> None:
    """Close the index and delete every SQLite file in the store's cache, including those of other releases."""
    close(store)
    with store:
        for name in store.list_files("cache"):
            if ".sqlite" in name:
                files.remove(store.path(name))


def run_with_repair(store: Store, work: Callable[[Store], T]) -> T:
    """Call `work(store)` and return its result, retrying if the index is corrupt or the store can't be written.

    Before a retry, a corrupt index is deleted, and one that can't be written is replaced by a copy in memory.
    """
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        try:
            return work(store)
        except sqlite3.DatabaseError as error:
            _recover_from_database_error(store, error, is_last_attempt=attempt == _MAX_ATTEMPTS)
        except BrokenPipeError:
            raise
        except OSError as error:
            if store.is_read_only or store.has_committed or not lock.is_unwritable_error(error):
                failed_path = error.filename or store.home
                raise Unusable(f"{failed_path}: {error.strerror or error}. Mend that and run this again.") from None
            store.is_read_only = True
        finally:
            close(store)
    raise Unusable(f"{store.home} can't be used. Run `claude-memory doctor`.")


def _recover_from_database_error(store: Store, error: sqlite3.DatabaseError, *, is_last_attempt: bool) -> None:
    """Prepare for a retry by deleting the index or making the store read-only. Raise Unusable if none may follow."""
    error_name = getattr(error, "sqlite_errorname", "")
    if store.has_committed:
        raise Unusable(f"The change was saved, so do not repeat it. But {store.path('cache')}: {error}.") from None
    if is_last_attempt or error_name.startswith("SQLITE_BUSY"):
        raise Unusable(f"{store.path('cache')}: {error}. Try again, or delete that folder.") from None

    store.is_read_only = error_name.startswith(_UNWRITABLE_ERRORS)
    if not store.is_read_only:
        delete_index_files(store)
