"""The SQLite file. It is derived from the plain files, and can be deleted at any time."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator

from claude_memory.core import files, places
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.memory import Memory

FILE_NAME = f"{places.cache_name('index')}.sqlite"
DOC = "CAST(coalesce(doc, raw) AS TEXT)"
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
CREATE TABLE IF NOT EXISTS triggers(n INT, kind TEXT, literal TEXT, expression TEXT);
CREATE INDEX IF NOT EXISTS triggers_by_item ON triggers(n);
CREATE INDEX IF NOT EXISTS triggers_by_kind ON triggers(kind, literal);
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
_DISUSED_SECONDS = 3_600
PARTIAL = "partial"  # in place of a fingerprint: a hook ran out of time
# The row of `frequencies` that counts every item.
EVERY_ITEM = ""


class Database:
    def __init__(self, folder: str, patience: float, in_memory: bool) -> None:
        path = os.path.join(folder, FILE_NAME)
        if in_memory:
            self.connection = _copy_of(path)
        else:
            if not os.path.exists(path):
                files.private_folder(folder)
                _remove_disused(folder)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self.connection = sqlite3.connect(path, timeout=patience, isolation_level=None)
        try:
            self.connection.execute("PRAGMA synchronous = OFF")
            if not self.one("PRAGMA user_version"):
                self.connection.executescript(_SCHEMA)
        except sqlite3.Error:
            self.connection.close()  # Windows deletes no file that is open.
            raise
        self.is_refreshed = self.has_seen_every_entry = False
        self.listings: dict[tuple[str, bool, int], list[Memory]] = {}  # of `Catalog`, until the next write
        self._savepoints = 0
        self._frequency_changes: dict[str, int] = {}

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def one(self, sql: str, *values: object) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def insert(self, table: str, *values: object) -> int:
        slots = ", ".join("?" * len(values))
        return self.connection.execute(f"INSERT INTO {table} VALUES ({slots})", values).lastrowid or 0

    def begin(self) -> None:
        self.connection.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._flush()
        self.connection.commit()

    def rollback(self) -> None:
        self._frequency_changes.clear()
        self.listings = {}
        self.connection.rollback()

    def savepoint(self) -> str:
        """Marks a place in the transaction, and returns its name."""
        self._flush()
        self._savepoints += 1
        name = f"place_{self._savepoints}"
        self.connection.execute(f"SAVEPOINT {name}")
        return name

    def roll_back_to(self, savepoint: str) -> None:
        self._frequency_changes.clear()
        self.listings = {}
        self.connection.execute(f"ROLLBACK TO {savepoint}")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Runs the block in a transaction, joining the one that is under way if there is one."""
        if self.connection.in_transaction:
            yield
            return
        self.begin()
        try:
            yield
            self.commit()
        finally:
            self.rollback()

    def count_terms(self, indexed: str, change: int) -> None:
        changes = self._frequency_changes
        for term in {EVERY_ITEM, *indexed.split()}:
            changes[term] = changes.get(term, 0) + change

    def _flush(self) -> None:
        if self._frequency_changes:
            self.connection.executemany(
                "INSERT INTO frequencies VALUES (?, ?) ON CONFLICT(term) DO UPDATE SET items = items + excluded.items",
                self._frequency_changes.items(),
            )
            self._frequency_changes.clear()

    def frequencies(self, wanted: Iterable[str]) -> dict[str, int]:
        """How many items hold each term, leaving out those that none holds."""
        self._flush()
        sql = "SELECT term, items FROM json_each(?) CROSS JOIN frequencies ON term = value WHERE items > 0"
        return dict(self.rows(sql, json.dumps(list(wanted))))

    def fingerprint(self, name: str) -> str | None:
        """A source's fingerprint, as it was when it was indexed."""
        found: str | None = self.one("SELECT fingerprint FROM sources WHERE name = ?", name)
        return found

    def crc(self, name: str) -> int:
        return int(self.one("SELECT crc FROM sources WHERE name = ?", name) or 0)

    def is_current(self, name: str, path: str) -> bool:
        rows = self.rows("SELECT fingerprint, crc, settled FROM sources WHERE name = ?", name)
        fingerprint = files.fingerprint(path)
        if not rows:
            return fingerprint == "absent"
        indexed, crc, was_settled = rows[0]
        if indexed != fingerprint or was_settled:
            return bool(indexed == fingerprint)
        is_settled = files.is_settled(fingerprint)
        if zlib.crc32(files.read(path) or b"") != crc:
            return False
        if is_settled:
            with contextlib.suppress(sqlite3.OperationalError):
                self.rows("UPDATE sources SET settled = 1 WHERE name = ? AND fingerprint = ?", name, fingerprint)
        return True

    def note_source(
        self, name: str, fingerprint: str, crc: int = 0, info: dict[str, Any] | None = None, settled: bool = False
    ) -> None:
        row = name, fingerprint, crc, settled or fingerprint == "absent", json.dumps(info or {})
        self.rows("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", *row)

    def info(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.one("SELECT info FROM sources WHERE name = ?", name) or "{}"))

    def remember(self, infos: dict[str, dict[str, Any]]) -> None:
        """Keeps answers that were slow to work out, if that can be done just now."""
        with contextlib.suppress(sqlite3.OperationalError), self.transaction():
            for name, info in infos.items():
                self.note_source(name, "", info=info)

    @property
    def is_sound(self) -> bool:
        return bool(self.one("PRAGMA quick_check") == "ok")


def _remove_disused(folder: str) -> None:
    """Removes the indexes of other versions, unless an open session may still run one."""
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        for entry in found:
            if entry.name.startswith("index-") and time.time() - entry.stat().st_mtime > _DISUSED_SECONDS:
                os.remove(entry.path)


def _copy_of(path: str) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    if os.path.isfile(path):
        from pathlib import Path

        try:
            with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=1)) as saved:
                saved.execute("SELECT 1 FROM sources")
                saved.backup(copy)
        except sqlite3.DatabaseError:
            return sqlite3.connect(":memory:", isolation_level=None)
    return copy


def literal(*texts: str) -> str:
    """Texts as SQL, with commas between."""
    return ", ".join(f"CAST(x'{text.encode(errors='replace').hex()}' AS TEXT)" for text in texts)


_open: dict[Store, Database] = {}


def of(store: Store) -> Database:
    if store not in _open:
        _open[store] = Database(store.path("cache"), store.patience, store.is_read_only)
    return _open[store]


def was_read(store: Store) -> bool:
    return store in _open and _open[store].is_refreshed


def close(store: Store) -> None:
    if database := _open.pop(store, None):
        database.connection.close()


def discard(store: Store) -> None:
    """Removes every index, also those of other releases."""
    close(store)
    with store:
        for name in store.names_in("cache"):
            if ".sqlite" in name:
                files.remove(store.path(name))
