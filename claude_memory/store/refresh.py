"""Brings the cache up to date with files that were edited. Only the lines that changed are indexed again."""

import time
from collections.abc import Iterator
from typing import Any

from claude_memory.errors import Unusable
from claude_memory.store import cache as caches
from claude_memory.store import files
from claude_memory.store.cache import Cache

MAX_PROBLEMS = 100


def source(cache: Cache, name: str, path: str, root: str | None, deadline: float | None) -> None:
    """Past `deadline`, keeps what is done and leaves the rest to the next call."""
    fingerprint, data, info = files.fingerprint(path), b"", dict[str, Any]()
    cache.begin()
    try:
        try:
            if name == caches.PATTERNS:
                data = files.read(path) or b""
                info["problems"] = _patterns(cache, data, path, deadline)
            elif name == caches.SETTINGS:
                data = files.read(path) or b""
                info["settings"] = _settings(data, path)
            else:
                from claude_memory.store.rules_file import RulesFile

                loaded = RulesFile.load(path, root)
                data = loaded.data or b""
                info["problems"] = [f"{path}:{line}: {message}" for line, message, _ in loaded.problems[:MAX_PROBLEMS]]
                rules(cache, name, loaded.rules, deadline)
        except Unusable as error:
            # What was last read from the file stays in force, so guards outlast a bad merge.
            cache.mark(name, fingerprint, data, cache.info(name) | {"error": str(error), "problems": []}, settled=True)
        except TimeoutError:
            cache.mark(name, "partial", b"", {})
        else:
            cache.mark(name, fingerprint, data, info)
        cache.commit()
    except BaseException:
        cache.rollback()
        raise


def lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Numbered lines that are not blank, as the cache stores them."""
    for number, line in enumerate(data.removeprefix(files.BOM).split(b"\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def _patterns(cache: Cache, data: bytes, path: str, deadline: float | None) -> list[str]:
    files.refuse_utf16(data, path)
    sql = "SELECT raw, n, id FROM items JOIN docs USING (n) WHERE source = ?"
    known = {raw: (n, identifier) for raw, n, identifier in cache.db.execute(sql, (caches.PATTERNS,))}
    numbered = list(lines(data))
    for raw in known.keys() - {line for _, line in numbered}:
        cache.remove(known.pop(raw)[0])
    counted: dict[str, int] = {}
    problems = []
    for number, line in numbered:
        if line not in known:
            _check(deadline)
            try:
                known[line] = _add_line(cache, line)
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}")
                continue
        n, identifier = known[line]
        counted[identifier] = n
    for n, identifier in known.values():
        if counted[identifier] != n:
            cache.remove(n)
    return problems[:MAX_PROBLEMS]


def _add_line(cache: Cache, line: bytes) -> tuple[int, str]:
    from claude_memory.store import records

    raw = records.parse_line(line)
    pattern = records.pattern_from(raw)
    return cache.add(caches.PATTERNS, line, pattern, None if pattern == raw else files.json_line(pattern)), pattern[
        "id"
    ]


def rules(cache: Cache, name: str, current: dict[str, Any], deadline: float | None = None) -> None:
    from claude_memory.store import records

    known = dict(cache.rows("SELECT raw, n FROM items JOIN docs USING (n) WHERE source = ?", name))
    patterns = (records.as_pattern(identifier, rule) for identifier, rule in current.items())
    wanted = {files.json_line(pattern): pattern for pattern in patterns}
    for raw in known.keys() - wanted.keys():
        cache.remove(known[raw])
    for raw, pattern in wanted.items():
        if raw not in known:
            _check(deadline)
            cache.add(name, raw, pattern)


def _settings(data: bytes, path: str) -> Any:
    from claude_memory.models import Invalid, Settings, validated

    try:
        return validated(Settings, files.parse_object(data, path))
    except Invalid as error:
        raise Unusable(f"{path}: {error}. Mend that setting.") from None


def _check(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise TimeoutError
