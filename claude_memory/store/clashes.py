"""Notes which items contradict each other as they are indexed, so that no reader has to compare texts."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from claude_memory.text import conflicts

if TYPE_CHECKING:
    from claude_memory.store.cache import Cache

# Texts that differ in one word from this many others are a list of cases, and would cost their square to compare.
_CROWD = 64


def add(cache: Cache, n: int, identifier: str, packed: str) -> None:
    held = conflicts.unpack(packed)
    names = json.dumps(conflicts.neighbourhoods(held))
    near = f"""SELECT DISTINCT near.n FROM json_each(?) CROSS JOIN neighbours near ON name = value AND near.n IN
        (SELECT n FROM neighbours WHERE name = value ORDER BY n DESC LIMIT {_CROWD})"""
    sql = f"SELECT n, stance FROM ({near}) CROSS JOIN items USING (n) CROSS JOIN docs USING (n) WHERE id != ?"
    for other, theirs in cache.rows(sql, names, identifier):
        if found := conflicts.clash(held, conflicts.unpack(theirs)):
            is_clear = found is conflicts.Clash.CLEAR
            cache.rows("REPLACE INTO clashes VALUES (?1, ?2, ?3), (?2, ?1, ?3)", n, other, is_clear)
    cache.rows("INSERT OR IGNORE INTO neighbours SELECT value, ? FROM json_each(?)", n, names)


def remove(cache: Cache, n: int, packed: str) -> None:
    names = json.dumps(conflicts.neighbourhoods(conflicts.unpack(packed)))
    cache.rows("DELETE FROM neighbours WHERE n = ? AND name IN (SELECT value FROM json_each(?))", n, names)
    cache.rows("DELETE FROM clashes WHERE other = ?1 AND n IN (SELECT other FROM clashes WHERE n = ?1)", n)
    cache.rows("DELETE FROM clashes WHERE n = ?", n)
