"""Brings the index up to date with files that were edited. Only the lines that changed are indexed again."""

import time
import zlib
from typing import Any

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.places import PATTERNS, Source
from claude_memory.patterns import patterns_file
from claude_memory.store.index import rows
from claude_memory.store.index.database import PARTIAL, Database

MAX_PROBLEMS = 100


def source(db: Database, source: Source, deadline: float | None) -> None:
    """Indexes one file again. Past `deadline`, keeps what is done and leaves the rest to the next call."""
    fingerprint, data = files.fingerprint(source.path), b""
    with db.transaction():
        try:
            if source.name == PATTERNS:
                data = files.read(source.path) or b""
                problems = _patterns(db, data, source.path, deadline)
            else:
                from claude_memory.rules.rules_file import RulesFile

                loaded = RulesFile.load(source.path, source.root)
                data = loaded.data or b""
                problems = [f"{source.path}:{line}: {message}" for line, message, _ in loaded.problems[:MAX_PROBLEMS]]
                rules(db, source.name, loaded.rules, deadline)
        except Unusable as error:
            # What was last read from the file stays in force, and so outlasts a bad merge.
            db.note_source(source.name, fingerprint, info={"error": str(error)}, settled=True)
        except TimeoutError:
            db.note_source(source.name, PARTIAL)
        else:
            db.note_source(source.name, fingerprint, zlib.crc32(data), {"problems": problems})


def _patterns(db: Database, data: bytes, path: str, deadline: float | None) -> list[str]:
    files.refuse_utf16(data, path)
    known = {raw: (n, identifier) for raw, n, identifier in rows.lines(db, PATTERNS)}
    numbered = list(patterns_file.lines(data))
    for raw in known.keys() - {line for _, line in numbered}:
        rows.remove(db, known.pop(raw)[0])
    counted: dict[str, int] = {}
    problems = []
    for number, line in numbered:
        if line not in known:
            _check(deadline)
            try:
                known[line] = _add_line(db, line)
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}")
                continue
        n, identifier = known[line]
        counted[identifier] = n
    for n, identifier in known.values():
        if counted[identifier] != n:
            rows.remove(db, n)
    return problems[:MAX_PROBLEMS]


def _add_line(db: Database, line: bytes) -> tuple[int, str]:
    from claude_memory.core import records

    raw = records.parse_line(line)
    pattern = records.pattern_from(raw)
    doc = None if pattern == raw else files.json_line(pattern)
    return rows.add(db, PATTERNS, line, pattern, doc), pattern["id"]


def rules(db: Database, name: str, current: dict[str, Any], deadline: float | None = None) -> None:
    from claude_memory.core import records

    known = {raw: n for raw, n, _ in rows.lines(db, name)}
    patterns = (records.as_pattern(identifier, rule) for identifier, rule in current.items())
    wanted = {files.json_line(pattern): pattern for pattern in patterns}
    for raw in known.keys() - wanted.keys():
        rows.remove(db, known[raw])
    for raw, pattern in wanted.items():
        if raw not in known:
            _check(deadline)
            rows.add(db, name, raw, pattern)


def _check(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise TimeoutError
