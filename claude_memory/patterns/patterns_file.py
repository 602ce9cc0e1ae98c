"""patterns.jsonl, edited a line at a time, and the index.json beside it."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator

from claude_memory.core import clock, files
from claude_memory.light_typing import Any

# In index.json, once a release that stores links has written to the store. See `upkeep/old_links.py`.
LINKS = "links"
# Finds the lines that have a guard, that can make a hole in one, or that a write to a file may call up.
BEARS_ON_GUARDS = re.compile(rb'"(?:guard|paths|muted|exception_to|own_exception_to|supersedes)"')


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


def totals(before: dict[str, Any], categories: list[tuple[str, int, int]]) -> bytes:
    """index.json, from each category's count of patterns and of active ones."""
    total, known = sum(count for _, count, _ in categories), before.get("stats")
    stats = {"total_patterns": total, "active_patterns": sum(active for _, _, active in categories)}
    derived = {
        "format": 1,
        "pattern_count": total,
        "last_updated": clock.stamp(),
        "categories": {category: count for category, count, _ in categories},
        "stats": (known if isinstance(known, dict) else {}) | stats,
    }
    return files.json_file(before | derived)


def lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Numbered lines that are not blank, as the index stores them."""
    for number, line in enumerate(data.removeprefix(files.BOM).split(b"\n"), 1):
        if stripped := line.strip():
            yield number, stripped
