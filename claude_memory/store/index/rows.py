"""Writes the index's rows for patterns and rules, and reads them back for writers. Nothing here is filtered."""

from __future__ import annotations

import json
from collections.abc import Iterator

from claude_memory.core.memory import said_at, times_needed
from claude_memory.core.places import PATTERNS, RULES
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index.database import DOC, Database, literal

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern


class IndexRow(NamedTuple):
    n: int
    raw: bytes  # the line in the file


def add(db: Database, source: str, raw: bytes, pattern: Pattern, doc: bytes | None = None, n: int | None = None) -> int:
    """Indexes a record, and returns its row. `doc` is the record as validated, where that differs from the raw line."""
    from claude_memory.store.index import clashes, derived

    is_checked_in = source not in (PATTERNS, RULES)
    scope = "" if is_checked_in else pattern.get("project", "")
    columns = {
        "n": n,
        "source": source,
        "id": pattern["id"],
        "scope": scope,
        "meaning": derived.digest(pattern),
        "live": pattern["active"],
        "category": pattern["category"],
        "confidence": pattern["confidence"],
        "ordinary": derived.is_ordinary(pattern, is_rule=source != PATTERNS),
        "was_shared": pattern.get("shared_with") == "team",
        "said_at": said_at(pattern),
        "needed": times_needed(pattern),
    }
    n = db.insert(f"items({', '.join(columns)})", *columns.values())
    text, notes, stance = derived.searchable(pattern)
    db.insert("docs", n, raw, doc, f"{text}\t{notes}", stance)
    db.insert("words(rowid, text, notes)", n, text, notes)
    db.count_terms(f"{text} {notes}", 1)
    for crc in derived.wordings(pattern):
        db.insert("wordings", crc, n)
    for trigger in derived.triggers(pattern):
        db.insert("triggers", n, *trigger)
    if pattern["active"] and pattern.get("kind") != "todo":
        clashes.add(db, n, pattern["id"], stance)
    return n


def touch(db: Database, n: int, raw: bytes, pattern: Pattern) -> None:
    """Updates a row after a change to the access fields alone."""
    db.rows("UPDATE docs SET raw = ?, doc = NULL WHERE n = ?", raw, n)
    db.rows("UPDATE items SET needed = ? WHERE n = ?", times_needed(pattern), n)


def remove(db: Database, n: int) -> None:
    from claude_memory.store.index import clashes, derived

    ((indexed, doc, stance),) = db.rows("SELECT terms, coalesce(doc, raw), stance FROM docs WHERE n = ?", n)
    clashes.remove(db, n, stance)
    db.rows("INSERT INTO words(words, rowid, text, notes) VALUES ('delete', ?, ?, ?)", n, *indexed.split("\t"))
    for crc in derived.wordings(json.loads(doc)):
        db.rows("DELETE FROM wordings WHERE crc = ? AND n = ?", crc, n)
    for table in ("items", "docs", "triggers"):
        db.rows(f"DELETE FROM {table} WHERE n = ?", n)
    db.count_terms(indexed, -1)


def doc(db: Database, identifier: str) -> bytes | None:
    """A pattern's JSON, as it was validated."""
    sql = "SELECT coalesce(doc, raw) FROM items JOIN docs USING (n) WHERE id = ? AND source = ?"
    found: bytes | None = db.one(sql, identifier, PATTERNS)
    return found


def pattern(db: Database, identifier: str) -> Pattern | None:
    found = doc(db, identifier)
    return json.loads(found) if found else None


def row(db: Database, identifier: str) -> IndexRow | None:
    found = db.rows("SELECT n, raw FROM items JOIN docs USING (n) WHERE id = ? AND source = ?", identifier, PATTERNS)
    return IndexRow(*found[0]) if found else None


def lines(db: Database, source: str) -> Iterator[tuple[bytes, int, str]]:
    """Each line of a source that counts, with its row and its id."""
    return db.connection.execute("SELECT raw, n, id FROM items JOIN docs USING (n) WHERE source = ?", (source,))


def every_pattern(db: Database) -> Iterator[Pattern]:
    sql = f"SELECT {DOC} FROM items JOIN docs USING (n) WHERE +source = ? ORDER BY n"
    return (json.loads(doc) for doc in db.column(sql, PATTERNS))


def categories(db: Database) -> list[tuple[str, int, int]]:
    """Each category with its count of patterns, and of active ones."""
    return db.rows("SELECT category, count(*), sum(live) FROM items WHERE +source = ? GROUP BY category", PATTERNS)


def in_projects(db: Database, names: list[str]) -> list[tuple[str, str, str]]:
    """The source, id and project of each record, whoever may see it."""
    where = f"source IN ({literal(PATTERNS, RULES)}) AND scope IN ({literal(*names)})"
    return db.rows(f"SELECT source, id, scope FROM items WHERE {where}")
