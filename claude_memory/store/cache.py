"""The SQLite index. It is derived from the plain files, and can be deleted at any time."""

from __future__ import annotations

import json
import os
import sqlite3
import time
import zlib

from claude_memory import clock, standing
from claude_memory.core import force
from claude_memory.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from claude_memory.models import Pattern

# Raise the number when the schema, or anything computed into it, changes.
FILE_NAME = "index-4.sqlite"
DIARY, PATTERNS, RULES, SETTINGS = "diary", "patterns", "rules", "settings"

_TOKENIZER = "tokenize=\"ascii tokenchars '+#-_'\""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources(name TEXT PRIMARY KEY, fingerprint TEXT, crc INT, settled INT, info TEXT);
CREATE TABLE IF NOT EXISTS items(n INTEGER PRIMARY KEY, source TEXT, id TEXT, scope TEXT, meaning INT,
    left_out TEXT, live INT, kind TEXT, category TEXT, confidence REAL, occurrences INT,
    reach TEXT, is_claim INT, briefing INT, pinned INT, said_at INT, sessions INT, activity REAL, warm_days INT);
CREATE INDEX IF NOT EXISTS to_brief ON items(is_claim, reach, sessions, said_at, briefing);
CREATE INDEX IF NOT EXISTS pinned ON items(reach) WHERE pinned;
CREATE TABLE IF NOT EXISTS neighbours(name INT, n INT, PRIMARY KEY(name, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS clashes(n INT, other INT, clear INT, PRIMARY KEY(n, other)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS items_by_id ON items(id, source);
CREATE INDEX IF NOT EXISTS items_by_source ON items(source, scope, left_out);
CREATE INDEX IF NOT EXISTS todos ON items(kind) WHERE kind = 'todo';
CREATE TABLE IF NOT EXISTS docs(n INTEGER PRIMARY KEY, raw BLOB, doc BLOB, terms TEXT, stance TEXT);
CREATE TABLE IF NOT EXISTS wordings(crc INT, n INT, PRIMARY KEY(crc, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS triggers(n INT, kind TEXT, needle TEXT, expression TEXT);
CREATE INDEX IF NOT EXISTS triggers_by_item ON triggers(n);
CREATE INDEX IF NOT EXISTS triggers_by_kind ON triggers(kind, needle);
CREATE TABLE IF NOT EXISTS frequencies(term TEXT PRIMARY KEY, items INT) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, notes, content='', {_TOKENIZER});
CREATE TABLE IF NOT EXISTS entries(n INTEGER PRIMARY KEY, name TEXT UNIQUE, fingerprint TEXT, session TEXT,
    project TEXT, updated TEXT, digest TEXT, reflected TEXT, searchable INT, summary TEXT);
CREATE TABLE IF NOT EXISTS marks(n INT, mark TEXT, PRIMARY KEY(n, mark)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS marks_by_mark ON marks(mark);
CREATE INDEX IF NOT EXISTS entries_by_session ON entries(session);
CREATE INDEX IF NOT EXISTS entries_by_project ON entries(project, updated, reflected);
CREATE TABLE IF NOT EXISTS passages(id INTEGER PRIMARY KEY, n INT, kind TEXT, at TEXT, mark TEXT, text TEXT,
    after TEXT);
CREATE INDEX IF NOT EXISTS passages_by_entry ON passages(n, kind);
CREATE INDEX IF NOT EXISTS passages_by_mark ON passages(mark);
CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5(text, {_TOKENIZER});
PRAGMA user_version = 1;
COMMIT;
"""
# The row of `frequencies` that counts every item.
EVERY_ITEM = ""
# Values of `briefing`. A pattern that has been promoted is in force only while its rule is there.
DELIVERABLE, BEHIND_A_RULE = 1, 2


class Cache:
    def __init__(self, folder: str, patience: float, in_memory: bool) -> None:
        path = os.path.join(folder, FILE_NAME)
        if in_memory:
            self.db = sqlite3.connect(":memory:", isolation_level=None)
            self._copy_from(path)
        else:
            if not os.path.exists(path):
                files.private_folder(folder)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self.db = sqlite3.connect(path, timeout=patience, isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")
        if not self.one("PRAGMA user_version"):
            self.db.executescript(_SCHEMA)
        self._frequency_changes: dict[str, int] = {}

    def _copy_from(self, path: str) -> None:
        try:
            if data := files.read(path):
                self.db.deserialize(data)
                self.db.execute("SELECT * FROM sources").fetchall()
        except (OSError, sqlite3.DatabaseError):
            self.db = sqlite3.connect(":memory:", isolation_level=None)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    def one(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def begin(self) -> None:
        self.db.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.flush()
        self.db.commit()

    def rollback(self) -> None:
        self._frequency_changes.clear()
        self.db.rollback()

    def flush(self) -> None:
        if self._frequency_changes:
            self.db.executemany(
                "INSERT INTO frequencies VALUES (?, ?) ON CONFLICT(term) DO UPDATE SET items = items + excluded.items",
                self._frequency_changes.items(),
            )
            self._frequency_changes.clear()

    def frequencies(self, wanted: Iterable[str]) -> dict[str, int]:
        """How many items hold each term, leaving out those that none holds."""
        self.flush()
        sql = "SELECT term, items FROM json_each(?) CROSS JOIN frequencies ON term = value WHERE items > 0"
        return dict(self.rows(sql, json.dumps(list(wanted))))

    def is_current(self, name: str, path: str) -> bool:
        rows = self.rows("SELECT fingerprint, crc, settled FROM sources WHERE name = ?", name)
        fingerprint = files.fingerprint(path)
        if not rows:
            return fingerprint == "absent"
        if rows[0][0] != fingerprint:
            return False
        if rows[0][2]:
            return True
        settled = _settled(fingerprint)
        if zlib.crc32(files.read(path) or b"") != rows[0][1]:
            return False
        if settled:
            try:  # noqa: SIM105 - spares hooks an import
                self.rows("UPDATE sources SET settled = 1 WHERE name = ? AND fingerprint = ?", name, fingerprint)
            except sqlite3.OperationalError:
                pass
        return True

    def mark(self, name: str, fingerprint: str, data: bytes, info: dict[str, Any], settled: bool = False) -> None:
        row = name, fingerprint, zlib.crc32(data), settled or fingerprint == "absent", json.dumps(info)
        self.rows("REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", *row)

    def remember(self, infos: dict[str, dict[str, Any]]) -> None:
        """Keeps answers that were slow to work out, if the cache can take them just now."""
        try:
            self.begin()
            for name, info in infos.items():
                self.mark(name, "", b"", info)
            self.commit()
        except sqlite3.OperationalError:
            self.rollback()

    def info(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.one("SELECT info FROM sources WHERE name = ?", name) or "{}"))

    def add(self, source: str, raw: bytes, pattern: Pattern, doc: bytes | None = None, n: int | None = None) -> int:
        """`doc` is the record as validated, where that differs from the raw line."""
        from claude_memory.store import clashes, indexing

        sql = "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        scope = pattern.get("project", "") if source in (PATTERNS, RULES) else ""
        n = self.db.execute(
            sql, (n, source, pattern["id"], scope, indexing.digest(pattern), *_columns(source, pattern))
        ).lastrowid
        assert n is not None
        text, notes, stance = indexing.searchable(pattern)
        self.db.execute("INSERT INTO docs VALUES (?, ?, ?, ?, ?)", (n, raw, doc, f"{text}\t{notes}", stance))
        self.db.execute("INSERT INTO words(rowid, text, notes) VALUES (?, ?, ?)", (n, text, notes))
        self.db.executemany("REPLACE INTO wordings VALUES (?, ?)", [(crc, n) for crc in indexing.wordings(pattern)])
        if triggers := indexing.triggers(pattern):
            self.db.executemany("INSERT INTO triggers VALUES (?, ?, ?, ?)", [(n, *row) for row in triggers])
        self._count(f"{text} {notes}", 1)
        if pattern["active"] and pattern.get("kind") != "todo":
            clashes.add(self, n, pattern["id"], stance)
        return n

    def touch(self, n: int, raw: bytes, pattern: Pattern) -> None:
        """For a change to the access fields alone."""
        self.rows("UPDATE docs SET raw = ?, doc = NULL WHERE n = ?", raw, n)
        self.rows("UPDATE items SET sessions = ?, activity = ?, warm_days = ? WHERE n = ?", *_use(pattern), n)

    def remove(self, n: int) -> None:
        from claude_memory.store import clashes, indexing

        ((indexed, doc, stance),) = self.rows("SELECT terms, coalesce(doc, raw), stance FROM docs WHERE n = ?", n)
        clashes.remove(self, n, stance)
        self.rows("INSERT INTO words(words, rowid, text, notes) VALUES ('delete', ?, ?, ?)", n, *indexed.split("\t"))
        for crc in indexing.wordings(json.loads(doc)):
            self.rows("DELETE FROM wordings WHERE crc = ? AND n = ?", crc, n)
        for table in ("items", "docs", "triggers"):
            self.rows(f"DELETE FROM {table} WHERE n = ?", n)
        self._count(indexed, -1)

    def _count(self, indexed: str, change: int) -> None:
        changes = self._frequency_changes
        for term in {EVERY_ITEM, *indexed.split()}:
            changes[term] = changes.get(term, 0) + change


def _columns(source: str, pattern: Pattern) -> tuple[object, ...]:
    return (
        str(pattern.get("left_out", "")),
        pattern["active"],
        pattern.get("kind", ""),
        pattern["category"],
        pattern["confidence"],
        pattern["occurrences"],
        pattern.get("project", "") if source in (PATTERNS, RULES) else source,
        not force.is_users_own(pattern),
        _briefing(source, pattern),
        bool(pattern.get("pinned")),
        int(clock.seconds(pattern.get("last_seen") or pattern.get("created_at"))),
        *_use(pattern),
    )


def _briefing(source: str, pattern: Pattern) -> int:
    if not force.is_deliverable(pattern):
        return 0
    if source == PATTERNS and "promoted_at" in pattern:
        return BEHIND_A_RULE
    return DELIVERABLE


def _use(pattern: Pattern) -> tuple[int, float, int]:
    fired = pattern.get("accessCount", 0) if force.shows_its_use(pattern) else 0
    return pattern["occurrences"] + fired, standing.last_activity(pattern), standing.warm_days(pattern)


def _settled(fingerprint: str) -> bool:
    """Whether a further edit would have to show in the file's times, which tick coarsely."""
    changed, modified = map(int, fingerprint.split()[:2])
    tick = 50_000_000 if changed % 10**9 and modified % 10**9 else 2_500_000_000
    return all(abs(time.time_ns() - moment) > tick for moment in (changed, modified))


def discard(folder: str) -> None:
    """Removes every index, also those of other releases."""
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if ".sqlite" in name:
            os.remove(os.path.join(folder, name))
