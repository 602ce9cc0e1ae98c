"""The formats of patterns.jsonl, which is edited a line at a time, and of the index.json beside it.

Lines are handled as bytes, not with the jsonlines library: a line that can't be parsed must be kept exactly, the index
knows a line by its bytes, and hooks use this module too.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator

from claude_memory.core import clock, files
from claude_memory.core.memory import GUARD_RELEVANT_FIELDS
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

# This key is in index.json once a release that stores links has written to the store. See `upkeep/old_links.py`.
LINKS_MARKER = "links"
# Matches the quoted name of any field that makes a pattern matter to tool hooks, so other lines need not be parsed.
GUARD_RELEVANT_FIELD_REGEX = re.compile(f'"(?:{"|".join(GUARD_RELEVANT_FIELDS)})"'.encode())


def edit_lines(data: bytes, replacements: dict[bytes, bytes | None], appended_lines: bytes) -> bytes:
    """Return the bytes of patterns.jsonl with some lines replaced or dropped, and new lines appended.

    `replacements` maps a stripped line to its new text, or to None to drop it. Every other byte is kept.
    """
    bom = b""
    if data.startswith(files.BOM):
        bom = files.BOM

    new_lines = []
    replaced_lines = set()
    for line in data.removeprefix(bom).split(b"\n"):
        stripped_line = line.strip()
        if stripped_line not in replacements:
            new_lines.append(line)
            continue
        replaced_lines.add(stripped_line)
        replacement = replacements[stripped_line]
        if replacement is not None:
            new_lines.append(line.replace(stripped_line, replacement))
    if len(replaced_lines) != len(replacements):
        raise sqlite3.DatabaseError("the cache does not match patterns.jsonl")

    lacks_final_newline = new_lines and new_lines[-1]
    if appended_lines and lacks_final_newline:
        new_lines.append(b"")
    return bom + b"\n".join(new_lines) + appended_lines


def render_index_json(old_index: JsonObject, category_counts: list[tuple[str, int, int]]) -> bytes:
    """Return the new bytes of index.json, from rows of (category, patterns, active patterns). Other keys are kept."""
    total_patterns = sum(count for _, count, _ in category_counts)
    active_patterns = sum(active_count for _, _, active_count in category_counts)
    old_stats = old_index.get("stats")
    if not isinstance(old_stats, dict):
        old_stats = {}

    new_values = {
        "format": 1,
        "pattern_count": total_patterns,
        "last_updated": clock.iso_timestamp(),
        "categories": {category: count for category, count, _ in category_counts},
        "stats": old_stats | {"total_patterns": total_patterns, "active_patterns": active_patterns},
    }
    return files.encode_json_file(old_index | new_values)


def numbered_lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the line number and the stripped bytes of each line that is not blank, as the index stores lines."""
    for line_number, line in enumerate(data.removeprefix(files.BOM).split(b"\n"), 1):
        stripped_line = line.strip()
        if stripped_line:
            yield line_number, stripped_line
