"""Notes which items contradict each other as they are indexed, so that no reader has to compare texts."""

import json
from functools import lru_cache

from claude_memory.store.index.database import Database
from claude_memory.text import conflicts

_unpacked = lru_cache(maxsize=256)(conflicts.unpack)


def opposing(db: Database, held: conflicts.Stance, identifier: str = "") -> dict[int, conflicts.Contradiction]:
    """The rows that contradict a stance, but for those of the record with this id."""
    near = f"""SELECT DISTINCT near.n FROM json_each(?) CROSS JOIN neighbours near ON name = value AND near.n IN
        (SELECT n FROM neighbours WHERE name = value ORDER BY n DESC LIMIT {conflicts.CROWD})"""
    sql = f"SELECT n, stance FROM ({near}) CROSS JOIN items USING (n) CROSS JOIN docs USING (n) WHERE id != ?"
    rows = db.rows(sql, json.dumps(conflicts.neighbourhoods(held)), identifier)
    return {n: found for n, theirs in rows if (found := conflicts.clash(held, _unpacked(theirs)))}


def add(db: Database, n: int, identifier: str, packed: str) -> None:
    held = conflicts.unpack(packed)
    for other, found in opposing(db, held, identifier).items():
        db.rows(
            "REPLACE INTO clashes VALUES (?1, ?2, ?3), (?2, ?1, ?3)", n, other, found is conflicts.Contradiction.CLEAR
        )
    names = json.dumps(conflicts.neighbourhoods(held))
    db.rows("INSERT OR IGNORE INTO neighbours SELECT value, ? FROM json_each(?)", n, names)


def remove(db: Database, n: int, packed: str) -> None:
    names = json.dumps(conflicts.neighbourhoods(conflicts.unpack(packed)))
    db.rows("DELETE FROM neighbours WHERE n = ? AND name IN (SELECT value FROM json_each(?))", n, names)
    db.rows("DELETE FROM clashes WHERE other = ?1 AND n IN (SELECT other FROM clashes WHERE n = ?1)", n)
    db.rows("DELETE FROM clashes WHERE n = ?", n)
