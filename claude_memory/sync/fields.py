"""Merges two machines' versions of one record."""

from collections.abc import Callable

from claude_memory.core import merging
from claude_memory.patterns.adding import least_confidence
from claude_memory.sync.snapshot import Record

COUNTS = ("occurrences", "accessCount")
_READING = ("lastAccessed", "accessCount")
NOT_EDITS = {*merging.BOOKKEEPING, *merging.UNITED, "id"}


def is_only_read(base: Record, later: Record) -> bool:
    return all(base.get(name) == later.get(name) for name in base | later if name not in _READING)


def record(base: Record | None, ours: Record, theirs: Record, is_ours_later: Callable[[str], bool]) -> Record:
    """`is_ours_later` is asked about each field that both edited. With no base, they are copies of unknown descent."""
    merged: Record = {}
    was = base or {}
    for name in theirs | ours:
        value = merging.field(name, *(side.get(name, merging.ABSENT) for side in (was, ours, theirs)))
        if name in COUNTS:
            value = _count(name, base, ours, theirs)
        elif isinstance(value, merging.Disagreement):
            value = value.ours if is_ours_later(name) else value.theirs
        if value is not merging.ABSENT and value is not None:
            merged[name] = value
    if merged.get("occurrences", 0) > max(side.get("occurrences", 0) for side in (ours, theirs)):
        merged["confidence"] = max(merged.get("confidence", 0), least_confidence(merged["occurrences"]))
    if "id" not in was:
        _keep_standing(merged, ours, theirs)
    return merged


def _keep_standing(merged: Record, *sides: Record) -> None:
    """The user's own pattern has no status, and an agent's copy of it does not make it a claim."""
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
