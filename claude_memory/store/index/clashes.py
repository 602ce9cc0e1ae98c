"""Records which items contradict each other as they are indexed, so that no reader has to compare all the texts."""

import json
from functools import lru_cache

from claude_memory.store.index.database import Database
from claude_memory.text import conflicts, stances

_unpack_stance_cached = lru_cache(maxsize=256)(stances.unpack_stance)


def find_contradicting_rows(
    db: Database, stance: stances.Stance, ignored_id: str = ""
) -> dict[int, conflicts.Contradiction]:
    """Return, by row id, the indexed records that contradict a stance, apart from the record with `ignored_id`."""
    # Only rows that share a bucket with the stance can contradict it. The newest few of each bucket are compared.
    neighbours_sql = f"""SELECT DISTINCT near.n FROM json_each(?) CROSS JOIN neighbours near ON name = value
        AND near.n IN (SELECT n FROM neighbours WHERE name = value ORDER BY n DESC LIMIT {conflicts.MAX_BUCKET_SIZE})"""
    sql = f"SELECT n, stance FROM ({neighbours_sql}) CROSS JOIN items USING (n) CROSS JOIN docs USING (n) WHERE id != ?"

    contradictions = {}
    for row_id, packed_stance in db.rows(sql, json.dumps(conflicts.bucket_keys(stance)), ignored_id):
        contradiction = conflicts.grade_contradiction(stance, _unpack_stance_cached(packed_stance))
        if contradiction:
            contradictions[row_id] = contradiction
    return contradictions


def add_row(db: Database, row_id: int, record_id: str, packed_stance: str) -> None:
    """Record which rows a newly indexed row contradicts, and put it in the buckets where later rows will find it."""
    stance = stances.unpack_stance(packed_stance)
    for other_row_id, contradiction in find_contradicting_rows(db, stance, record_id).items():
        is_clear = contradiction is conflicts.Contradiction.CLEAR
        db.execute("REPLACE INTO clashes VALUES (?1, ?2, ?3), (?2, ?1, ?3)", row_id, other_row_id, is_clear)

    buckets = json.dumps(conflicts.bucket_keys(stance))
    db.execute("INSERT OR IGNORE INTO neighbours SELECT value, ? FROM json_each(?)", row_id, buckets)


def remove_row(db: Database, row_id: int, packed_stance: str) -> None:
    """Remove a row from its buckets of similar wordings, and delete the contradictions that it is part of."""
    buckets = json.dumps(conflicts.bucket_keys(stances.unpack_stance(packed_stance)))
    db.execute("DELETE FROM neighbours WHERE n = ? AND name IN (SELECT value FROM json_each(?))", row_id, buckets)
    db.execute("DELETE FROM clashes WHERE other = ?1 AND n IN (SELECT other FROM clashes WHERE n = ?1)", row_id)
    db.execute("DELETE FROM clashes WHERE n = ?", row_id)
