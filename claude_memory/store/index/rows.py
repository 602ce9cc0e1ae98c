"""Writes the index's rows for patterns and rules, and reads them back for writers.

Nothing here checks what the actor may see. Readers use `Catalog`.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

from claude_memory.core.memory import last_seen_seconds, times_said_or_used
from claude_memory.core.places import PATTERNS_SOURCE, RULES_SOURCE
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index.database import RECORD_JSON, Database, sql_literals

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern


class IndexRow(NamedTuple):
    row_id: int
    raw: bytes  # the pattern's line in patterns.jsonl


def add_record(
    db: Database,
    source_name: str,
    line: bytes,
    pattern: Pattern,
    validated_json: bytes | None = None,
    row_id: int | None = None,
) -> int:
    """Add a pattern or rule to every table of the index, and return the id of its row.

    `validated_json` is needed only if validation changed the record from its `line`. Pass `row_id` to reuse that id.
    """
    from claude_memory.store.index import clashes, derived

    if source_name in (PATTERNS_SOURCE, RULES_SOURCE):
        scope = pattern.get("project", "")
    else:
        scope = ""  # A checked-in rule's project is the repository that holds its file.
    columns = {
        "n": row_id,
        "source": source_name,
        "id": pattern["id"],
        "scope": scope,
        "meaning": derived.embedding_digest(derived.text_to_embed(pattern)),  # the key of its vector
        "live": pattern["active"],
        "category": pattern["category"],
        "confidence": pattern["confidence"],
        "ordinary": derived.can_rank_without_loading(pattern, is_rule=source_name != PATTERNS_SOURCE),
        "was_shared": pattern.get("shared_with") == "team",
        "said_at": last_seen_seconds(pattern),
        "needed": times_said_or_used(pattern),
    }
    row_id = db.insert(f"items({', '.join(columns)})", *columns.values())

    main_terms, secondary_terms, packed_stance = derived.search_terms_and_stance(pattern)
    db.insert("docs", row_id, line, validated_json, f"{main_terms}\t{secondary_terms}", packed_stance)
    db.insert("words(rowid, text, notes)", row_id, main_terms, secondary_terms)
    db.adjust_term_counts(f"{main_terms} {secondary_terms}", 1)

    for crc in derived.wording_crcs(pattern):
        db.insert("wordings", crc, row_id)
    for lookup_key in derived.lookup_keys(pattern):
        db.insert("lookup_keys", row_id, *lookup_key)
    if pattern["active"] and pattern.get("kind") != "todo":
        clashes.add_row(db, row_id, pattern["id"], packed_stance)
    return row_id


def update_access_fields(db: Database, row_id: int, line: bytes, pattern: Pattern) -> None:
    """Update a pattern's row in the index, when only its access count and time have changed."""
    db.execute("UPDATE docs SET raw = ?, doc = NULL WHERE n = ?", line, row_id)
    db.execute("UPDATE items SET needed = ? WHERE n = ?", times_said_or_used(pattern), row_id)


def remove_record(db: Database, row_id: int) -> None:
    """Remove a pattern or rule from every table of the index."""
    from claude_memory.store.index import clashes, derived

    (doc_row,) = db.rows("SELECT terms, coalesce(doc, raw), stance FROM docs WHERE n = ?", row_id)
    indexed_terms, record_json, packed_stance = doc_row
    clashes.remove_row(db, row_id, packed_stance)

    # `words` keeps no copy of its content, so deleting a row takes a special command with the terms that were indexed.
    delete_sql = "INSERT INTO words(words, rowid, text, notes) VALUES ('delete', ?, ?, ?)"
    db.execute(delete_sql, row_id, *indexed_terms.split("\t"))

    for crc in derived.wording_crcs(json.loads(record_json)):
        db.execute("DELETE FROM wordings WHERE crc = ? AND n = ?", crc, row_id)
    for table in ("items", "docs", "lookup_keys"):
        db.execute(f"DELETE FROM {table} WHERE n = ?", row_id)
    db.adjust_term_counts(indexed_terms, -1)


def find_pattern_json(db: Database, pattern_id: str) -> bytes | None:
    """Return the validated JSON of the pattern with this id, or None if there is no such pattern."""
    sql = "SELECT coalesce(doc, raw) FROM items JOIN docs USING (n) WHERE id = ? AND source = ?"
    pattern_json: bytes | None = db.scalar(sql, pattern_id, PATTERNS_SOURCE)
    return pattern_json


def find_pattern(db: Database, pattern_id: str) -> Pattern | None:
    """Return the stored pattern with this id, or None if there is no such pattern."""
    pattern_json = find_pattern_json(db, pattern_id)
    if not pattern_json:
        return None
    stored_pattern: Pattern = json.loads(pattern_json)
    return stored_pattern


def find_pattern_row(db: Database, pattern_id: str) -> IndexRow | None:
    """Return the row id and the file's line of the pattern with this id, or None if there is no such pattern."""
    sql = "SELECT n, raw FROM items JOIN docs USING (n) WHERE id = ? AND source = ?"
    matches = db.rows(sql, pattern_id, PATTERNS_SOURCE)
    if not matches:
        return None
    return IndexRow(*matches[0])


def indexed_lines(db: Database, source_name: str) -> Iterator[tuple[bytes, int, str]]:
    """Yield the JSON line, the row id and the record's id for each indexed record of one file."""
    return db.connection.execute("SELECT raw, n, id FROM items JOIN docs USING (n) WHERE source = ?", (source_name,))


def every_pattern(db: Database) -> Iterator[Pattern]:
    """Yield every stored pattern of every project, including private ones, in the order in which they were indexed."""
    sql = f"SELECT {RECORD_JSON} FROM items JOIN docs USING (n) WHERE +source = ? ORDER BY n"
    return (json.loads(pattern_json) for pattern_json in db.column(sql, PATTERNS_SOURCE))


def count_by_category(db: Database) -> list[tuple[str, int, int]]:
    """Return each category's name, its number of patterns, and its number of active patterns."""
    return db.rows(
        "SELECT category, count(*), sum(live) FROM items WHERE +source = ? GROUP BY category", PATTERNS_SOURCE
    )


def find_in_projects(db: Database, projects: list[str]) -> list[tuple[str, str, str]]:
    """Return the source name, id and project of each of the user's patterns and rules in these projects."""
    where = f"source IN ({sql_literals(PATTERNS_SOURCE, RULES_SOURCE)}) AND scope IN ({sql_literals(*projects)})"
    return db.rows(f"SELECT source, id, scope FROM items WHERE {where}")
