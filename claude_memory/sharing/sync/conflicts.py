"""Merges two machines' versions of one record, entry or report."""

import difflib
import re
from collections.abc import Callable

from claude_memory.core import clock
from claude_memory.patterns.adding import least_confidence
from claude_memory.sharing import fields
from claude_memory.sharing.sync.snapshot import Record
from claude_memory.store.tombstones import PURGED

COUNTS = ("occurrences", "accessCount")
_READING = ("lastAccessed", "accessCount")
NOT_EDITS = {*fields.BOOKKEEPING, *fields.UNITED, "id"}
_STATE = re.compile(r"<!-- captured (\d+) ")
_MARK = re.compile(r"<!-- \w+ \S+ \w+ -->\s*$")


def is_only_read(base: Record, later: Record) -> bool:
    return all(base.get(name) == later.get(name) for name in base | later if name not in _READING)


def record(base: Record | None, ours: Record, theirs: Record, is_ours_later: Callable[[str], bool]) -> Record:
    """Merges two versions of a record. With no base, they are copies of unknown descent.

    `is_ours_later` is asked about each field that both edited.
    """
    merged: Record = {}
    was = base or {}
    for name in theirs | ours:
        value = fields.field(name, *(side.get(name, fields.ABSENT) for side in (was, ours, theirs)))
        if name in COUNTS:
            value = _count(name, base, ours, theirs)
        elif isinstance(value, fields.Disagreement):
            value = value.ours if is_ours_later(name) else value.theirs
        if value is not fields.ABSENT and value is not None:
            merged[name] = value
    if merged.get("occurrences", 0) > max(side.get("occurrences", 0) for side in (ours, theirs)):
        merged["confidence"] = max(merged.get("confidence", 0), least_confidence(merged["occurrences"]))
    if "id" not in was:
        _keep_standing(merged, ours, theirs)
    _let_the_last_word_hold(merged, was, ours, theirs)
    return merged


def _let_the_last_word_hold(merged: Record, base: Record, *sides: Record) -> None:
    """What one machine retired is in force if the other has said it, or brought it back, since."""
    retired, living = sorted(sides, key=lambda side: side.get("active", True))
    if merged.get("active", True) or not living.get("active") or "retired_at" not in retired:
        return
    times = [living.get(name) for name in ("last_seen", "in_force_since") if living.get(name) != base.get(name)]
    if max(map(clock.seconds, times), default=0) > clock.seconds(retired["retired_at"]):
        merged["active"] = True
        for name in ("retired_at", "superseded_by"):
            merged.pop(name, None)


def _keep_standing(merged: Record, *sides: Record) -> None:
    """Keeps the user's own pattern, which has no status, from becoming a claim through an agent's copy of it."""
    if merged.get("status") == "claim" and any("status" not in side for side in sides):
        del merged["status"]
    if any(side.get("status") != "claim" and not side.get("inferred") for side in sides):
        merged.pop("inferred", None)
        merged.pop("doubt", None)


def _count(name: str, base: Record | None, ours: Record, theirs: Record) -> int:
    here, there = int(ours.get(name, 0)), int(theirs.get(name, 0))
    if "rule" in ours:
        return max(here, there)  # A rule only repeats its pattern's count.
    sides = (base or {}, ours, theirs)
    was, seen_here, seen_there = (set(one.get("source_diaries", ()) if name == "occurrences" else ()) for one in sides)
    if base is None:
        return max(here + len(seen_there - seen_here), there + len(seen_here - seen_there))
    return max(here + there - int(base.get(name, 0)) - len(seen_here & seen_there - was), 0)


def united_text(ours: str, theirs: str) -> str:
    """Every line of either, in order. A captured line is kept once, and so is the furthest `captured` comment."""
    here, there = re.split(r"\r?\n", ours), re.split(r"\r?\n", theirs)
    matcher = difflib.SequenceMatcher(None, list(map(_key, there)), list(map(_key, here)), autojunk=False)
    known = set(map(_key, there))
    lines: list[str] = []
    for verb, start, end, our_start, our_end in matcher.get_opcodes():
        if verb == "equal":
            lines += map(_better, there[start:end], here[our_start:our_end])
        else:
            added = (line for line in here[our_start:our_end] if line == _key(line) or _key(line) not in known)
            lines += [*there[start:end], *added]
    return "\n".join(lines)


def _key(line: str) -> str:
    mark = _MARK.search(line)
    return "captured" if _STATE.match(line) else mark[0] if mark else line


def _better(theirs: str, ours: str) -> str:
    def merit(line: str) -> tuple[int, int]:
        state = _STATE.match(line)
        return int(state[1]) if state else 0, line.count(PURGED)

    return max(ours, theirs, key=merit)
