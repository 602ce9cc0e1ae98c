"""How far each entry has been reflected on, as processed.log says."""

import os
import zlib

from claude_memory.index.database import Database

# Not at all; by code, with leads left for Claude; or fully.
NEW, AWAITING, DONE = "new", "awaiting", "done"
_SOURCE = "processed"
_FEW_ENTRIES = 100


def apply_log(db: Database, log: bytes, reindexed: list[str]) -> None:
    """While the log only grows, its old lines are read again only for the entries in `reindexed`."""
    applied = db.info(_SOURCE).get("bytes", 0)
    if zlib.crc32(log[:applied]) != db.crc(_SOURCE) or len(reindexed) > _FEW_ENTRIES:
        applied = 0
    if not applied:
        db.rows("UPDATE entries SET reflected = ? WHERE reflected != ?", NEW, NEW)
    earlier = [line for name in reindexed if applied for line in _lines_holding(log, os.fsencode(name), applied)]
    text = b"\n".join([*earlier, log[applied:]]).decode(errors="replace")
    # Lines are `entry | date | report | digest | state`. claude-diary writes the first three.
    rows = [[part.strip() for part in line.split("|")] + ["", "", "", ""] for line in text.splitlines()]
    db.connection.executemany(
        # Format 1's "done" was also written for words that no model had seen.
        f"UPDATE entries SET reflected = CASE WHEN ?1 = '{AWAITING}' "
        "OR (?1 = 'done' AND EXISTS (SELECT 1 FROM marks WHERE marks.n = entries.n)) "
        f"THEN '{AWAITING}' ELSE '{DONE}' END WHERE name = ?2 AND ?3 IN ('', digest)",
        [(row[4], os.path.basename(row[0].lstrip("\ufeff")), row[3]) for row in rows],
    )
    whole_lines = log.rfind(b"\n") + 1
    db.note_source(_SOURCE, "", zlib.crc32(log[:whole_lines]), {"bytes": whole_lines})


def _lines_holding(log: bytes, name: bytes, end: int) -> list[bytes]:
    found, at = [], 0
    while (at := log.find(name, at, end)) >= 0:
        start, at = log.rfind(b"\n", 0, at) + 1, log.index(b"\n", at)
        found.append(log[start:at])
    return found
