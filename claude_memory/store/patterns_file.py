"""patterns.jsonl, edited a line at a time, and the index.json beside it."""

from __future__ import annotations

import sqlite3

from claude_memory import clock
from claude_memory.store import files
from claude_memory.store.cache import PATTERNS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.store.home import Store


def edited(data: bytes, edits: dict[bytes, bytes | None], added: bytes) -> bytes:
    """Replaces or drops whole lines, keeping their endings and every other byte, and then adds lines."""
    bom = files.BOM if data.startswith(files.BOM) else b""
    kept, found = [], set()
    for line in data.removeprefix(bom).split(b"\n"):
        stripped = line.strip()
        if stripped not in edits:
            kept.append(line)
            continue
        found.add(stripped)
        if (new := edits[stripped]) is not None:
            kept.append(line.replace(stripped, new))
    if len(found) != len(edits):
        raise sqlite3.DatabaseError("the cache does not match patterns.jsonl")
    return bom + b"\n".join(kept) + (b"\n" if added and kept and kept[-1] else b"") + added


def index(store: Store) -> bytes:
    sql = "SELECT category, count(*), sum(live) FROM items WHERE +source = ? GROUP BY category"
    rows, before = store.cache.rows(sql, PATTERNS), store.index()
    total, known = sum(row[1] for row in rows), before.get("stats")
    stats = {"total_patterns": total, "active_patterns": sum(row[2] for row in rows)}
    derived = {
        "format": 1,
        "pattern_count": total,
        "last_updated": clock.stamp(),
        "categories": {category: count for category, count, _ in rows},
        "stats": (known if isinstance(known, dict) else {}) | stats,
    }
    return files.json_file(before | derived)
