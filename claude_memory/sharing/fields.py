"""The three-way merge of one field of a pattern, a rule or a rules file's settings. Sync and teams share it."""

import json
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from claude_memory.core import clock
from claude_memory.core.memory import with_guards_added
from claude_memory.text import globs

T = TypeVar("T")

ABSENT: Any = object()
UNITED = (
    "source_diaries", "sightings", "wordings", "evidence", "quotes", "tags", "cues", "waive", "targets",
    "triggered_by", "caused", "relates_to", "supersedes", "alongside", "own_exception_to", "may_contradict",
)  # fmt: skip
_LATEST = ("lastAccessed", "last_seen", "in_force_since", "checked_until", "promoted_at", "retired_at", "linked_at")
_EARLIEST = ("created_at", "first_seen", "first_in_force")
_GREATEST = ("confidence", "occurrences", "accessCount", "rank")
_PLACEMENT = ("left_out", "tier")
# Each side works these out for itself, so a difference in them is nobody's edit.
BOOKKEEPING = (*_LATEST, *_EARLIEST, *_GREATEST, *_PLACEMENT)


class Disagreement(NamedTuple):
    """Both sides changed a value, and only one can be kept."""

    ours: Any
    theirs: Any


def field(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """The merged value, or a Disagreement. Any of the values may be ABSENT."""
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    given = [one for one in (ours, theirs) if one is not ABSENT]
    if name in UNITED and all(isinstance(one, list) for one in given):
        was, here, there = (one if isinstance(one, list) else [] for one in (base, ours, theirs))
        return united(was, here, there, _identity)
    if name in ("guard", "paths", "exception_to"):
        return _with_both_additions(name, base, ours, theirs)
    if name == "muted":
        return _by_project(*(one if isinstance(one, dict) else {} for one in (base, ours, theirs))) or ABSENT
    if name in (*_LATEST, *_EARLIEST):
        return (max if name in _LATEST else min)(sorted(given), key=clock.seconds)
    if name in (*_GREATEST, "private"):
        return max(given)
    if name in _PLACEMENT:
        return min(given) if len(given) == 2 else ABSENT
    return False if name == "active" else Disagreement(ours, theirs)


def _with_both_additions(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """For a field that holds one item or several. If both sides replaced the same item, they disagree."""
    was, here, there = (_items(side) for side in (base, ours, theirs))
    if any(item not in here and item not in there for item in was):
        return Disagreement(ours, theirs)
    merged = united(was, here, there, _identity)
    # With no path left, a rule holds everywhere. One side may mean that, but it is no merge of two lists.
    if name == "paths" and globs.including(was) and not all(map(globs.including, (here, there, merged))):
        return Disagreement(ours, theirs)
    if not merged:
        return ABSENT
    if name == "guard":
        # Of one check in two modes, the stronger stays.
        return with_guards_added(
            [guard for guard in merged if guard in there], [guard for guard in merged if guard not in there]
        )
    return merged[0] if name == "exception_to" and len(merged) == 1 else merged


def _items(value: Any) -> list[Any]:
    if value is ABSENT or value is None:
        return []
    return value if isinstance(value, list) else [value]


def _by_project(base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    sides = {name: [side.get(name, []) for side in (base, ours, theirs)] for name in theirs | ours}
    return {
        name: merged for name, (was, here, there) in sides.items() if (merged := united(was, here, there, _identity))
    }


def united(base: list[T], ours: list[T], theirs: list[T], key: Callable[[T], Hashable] = lambda one: one) -> list[T]:
    """Theirs, then what we added. What either took out stays out."""
    was, here, there = ({key(one) for one in side} for side in (base, ours, theirs))
    known, removed = was | there, was - here
    return [one for one in theirs if key(one) not in removed] + [one for one in ours if key(one) not in known]


def _identity(item: Any) -> str:
    is_sighting = isinstance(item, dict) and item.get("source")
    return str(item["source"]) if is_sighting else json.dumps(item, sort_keys=True)
