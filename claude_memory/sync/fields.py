"""Three-way merges of one record, one list and one value."""

import json
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from claude_memory.core import clock
from claude_memory.patterns.adding import least_confidence
from claude_memory.sync.snapshot import Record

T = TypeVar("T")

COUNTS = ("occurrences", "accessCount")
_READING = ("lastAccessed", "accessCount")
_LATEST = ("lastAccessed", "last_seen", "in_force_since", "promoted_at")
_EARLIEST = ("created_at", "first_seen")
_UNITED = "source_diaries sightings wordings evidence quotes tags cues triggered_by caused relates_to".split()
NOT_EDITS = {*COUNTS, *_LATEST, *_EARLIEST, *_UNITED, "confidence", "id"}


def value(base: T, ours: T, theirs: T) -> T:
    """Ours, if both changed it."""
    return theirs if ours == base else ours


def mapping(base: dict[str, T], ours: dict[str, T], theirs: dict[str, T]) -> dict[str, T]:
    merged = {key: value(base.get(key), ours.get(key), theirs.get(key)) for key in theirs | ours}
    return {key: one for key, one in merged.items() if one is not None}


def united(base: list[T], ours: list[T], theirs: list[T], key: Callable[[T], Hashable] = lambda one: one) -> list[T]:
    """Theirs, then what we added. What either took out stays out."""
    was, here, there = ({key(one) for one in side} for side in (base, ours, theirs))
    known, removed = was | there, was - here
    return [one for one in theirs if key(one) not in removed] + [one for one in ours if key(one) not in known]


def is_only_read(base: Record, later: Record) -> bool:
    return all(base.get(name) == later.get(name) for name in base | later if name not in _READING)


def record(base: Record | None, ours: Record, theirs: Record, is_ours_later: Callable[[str], bool]) -> Record:
    """`is_ours_later` is asked about each field that both edited. With no base, they are copies of unknown descent."""
    merged: Record = {}
    was = base or {}
    for name in theirs | ours:
        old, here, there = was.get(name), ours.get(name), theirs.get(name)
        if name in COUNTS:
            merged[name] = _count(name, base, ours, theirs)
        elif old in (here, there) or here == there:
            merged[name] = value(old, here, there)
        elif (combined := _combined(name, old, here, there)) is not None:
            merged[name] = combined
        else:
            merged[name] = here if is_ours_later(name) else there
    merged = {name: one for name, one in merged.items() if one is not None}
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


def _combined(name: str, old: Any, here: Any, there: Any) -> Any:
    """None for a field whose two values can't both be kept."""
    given = [one for one in (here, there) if one is not None]
    if name in _UNITED:
        return united(old or [], here or [], there or [], _identity)
    if name in (*_LATEST, *_EARLIEST):
        return (max if name in _LATEST else min)(given, key=clock.seconds)
    if name in ("confidence", "private"):
        return max(given)
    return False if name == "active" else None


def _identity(item: Any) -> str:
    is_sighting = isinstance(item, dict) and item.get("source")
    return str(item["source"]) if is_sighting else json.dumps(item, sort_keys=True)


def _count(name: str, base: Record | None, ours: Record, theirs: Record) -> int:
    here, there = int(ours.get(name, 0)), int(theirs.get(name, 0))
    if "rule" in ours:
        return max(here, there)  # A rule only repeats its pattern's count.
    sides = (base or {}, ours, theirs)
    was, seen_here, seen_there = (set(one.get("source_diaries", ()) if name == "occurrences" else ()) for one in sides)
    if base is None:
        return max(here + len(seen_there - seen_here), there + len(seen_here - seen_there))
    return max(here + there - int(base.get(name, 0)) - len(seen_here & seen_there - was), 0)
