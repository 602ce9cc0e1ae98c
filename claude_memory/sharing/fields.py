"""The three-way merge of one field of a pattern, a rule or a rules file's settings. Sync and team merges share it.

When you add a field to `Pattern` or `Rule` in core/models.py, decide what should happen if both sides have changed it:

    Keep the items of both lists           add it to UNION_FIELDS
    Keep the later or the earlier date     add it to _LATEST_DATE_FIELDS or _EARLIEST_DATE_FIELDS
    Keep the greater number                add it to _GREATEST_NUMBER_FIELDS
    Add up what both machines counted      do the same, and add it to _SUMMED_FIELDS in sync/conflicts.py
    Keep only one side's value             do nothing: sync keeps the later edit, and a team merge reports a conflict
    Anything else                          give it a branch in `merge_field`

A date or a number that users set themselves, such as `until`, belongs in none of these lists: see BOOKKEEPING_FIELDS.

Two other modules may need to know the new field. If it quotes the user's prompts or names another project, handle it in
sync/withheld.py, or sync will send it whatever the settings say. If a pull request should show a change to it, add it
to _REVIEWED_FIELDS and _FIELDS_SHOWN_WITH_OLD_VALUE in team/diff.py.
"""

import json
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from claude_memory.core import clock
from claude_memory.core.memory import add_or_strengthen_guards
from claude_memory.core.models import Mute
from claude_memory.text import globs

T = TypeVar("T")

# The value of a field that a record does not have.
ABSENT: Any = object()

UNION_FIELDS = (
    "source_diaries", "sightings", "wordings", "evidence", "quotes", "tags", "cues", "waive", "targets",
    "triggered_by", "caused", "relates_to", "supersedes", "alongside", "own_exception_to", "may_contradict",
)  # fmt: skip
_LATEST_DATE_FIELDS = (
    "lastAccessed", "last_seen", "in_force_since", "checked_until", "promoted_at", "retired_at", "linked_at",
)  # fmt: skip
_EARLIEST_DATE_FIELDS = ("created_at", "first_seen", "first_in_force")
_GREATEST_NUMBER_FIELDS = ("confidence", "occurrences", "accessCount", "rank")
# These decide whether a rule is in the block. Each machine works them out by its own clock.
PLACEMENT_FIELDS = ("left_out", "tier")
# The program maintains these on each side, so a difference in them is not an edit by the user.
BOOKKEEPING_FIELDS = (*_LATEST_DATE_FIELDS, *_EARLIEST_DATE_FIELDS, *_GREATEST_NUMBER_FIELDS, *PLACEMENT_FIELDS)


class Disagreement(NamedTuple):
    """Both sides changed a value, and only one of the two values can be kept."""

    ours: Any
    theirs: Any


def merge_field(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """Return the three-way merge of one field's values, or a Disagreement. Any of the values may be ABSENT."""
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs

    # Both sides have changed the field, in different ways.
    present_values = [value for value in (ours, theirs) if value is not ABSENT]
    if name in UNION_FIELDS and all(isinstance(value, list) for value in present_values):
        return merge_lists(_list_or_empty(base), _list_or_empty(ours), _list_or_empty(theirs), _list_item_key)
    if name in _LATEST_DATE_FIELDS:
        # Sorted, so that both sides choose the same of two spellings of one time.
        return max(sorted(present_values), key=clock.epoch_seconds)
    if name in _EARLIEST_DATE_FIELDS:
        return min(sorted(present_values), key=clock.epoch_seconds)
    if name in _GREATEST_NUMBER_FIELDS:
        return max(present_values)
    if name in PLACEMENT_FIELDS:
        if ours is ABSENT or theirs is ABSENT:
            return ABSENT
        return min(ours, theirs)  # Either will do, but both sides must choose the same.
    if name in ("guard", "paths", "exception_to"):
        return _merge_item_or_list_field(name, base, ours, theirs)
    if name == "muted":
        return _merge_mutes(_dict_or_empty(base), _dict_or_empty(ours), _dict_or_empty(theirs)) or ABSENT
    if name == "private":
        return max(present_values)  # It is private if either side says so.
    if name == "active":
        return False  # It is retired if either side says so.
    return Disagreement(ours, theirs)


def _merge_item_or_list_field(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """Merge a field that holds one item or a list of items, keeping what both sides added.

    Return a Disagreement if both sides removed or replaced the same item.
    """
    base_items = _as_item_list(base)
    our_items = _as_item_list(ours)
    their_items = _as_item_list(theirs)
    if any(item not in our_items and item not in their_items for item in base_items):
        return Disagreement(ours, theirs)

    merged_items = merge_lists(base_items, our_items, their_items, _list_item_key)

    # With no path left, a rule holds everywhere. One side may mean that, but a merge must not decide it.
    if name == "paths" and globs.positive_globs(base_items):
        if not all(globs.positive_globs(paths) for paths in (our_items, their_items, merged_items)):
            return Disagreement(ours, theirs)

    if not merged_items:
        return ABSENT
    if name == "guard":
        # If the sides have the same check in different modes, the stronger mode is kept.
        their_guards = [guard for guard in merged_items if guard in their_items]
        our_new_guards = [guard for guard in merged_items if guard not in their_items]
        return add_or_strengthen_guards(their_guards, our_new_guards)
    if name == "exception_to" and len(merged_items) == 1:
        return merged_items[0]
    return merged_items


def _merge_mutes(
    base: dict[str, list[Mute]], ours: dict[str, list[Mute]], theirs: dict[str, list[Mute]]
) -> dict[str, list[Mute]]:
    """Merge the lists of mutes project by project. A project that has no mutes left is dropped."""
    mutes_by_project = {}
    for project in theirs | ours:
        mutes = merge_lists(base.get(project, []), ours.get(project, []), theirs.get(project, []), _list_item_key)
        if mutes:
            mutes_by_project[project] = mutes
    return mutes_by_project


def merge_lists(
    base: list[T], ours: list[T], theirs: list[T], key: Callable[[T], Hashable] = lambda item: item
) -> list[T]:
    """Return their items, followed by the items that we added. An item that either side removed is left out."""
    base_keys = {key(item) for item in base}
    removed_by_us = base_keys - {key(item) for item in ours}
    base_or_their_keys = base_keys | {key(item) for item in theirs}

    their_items = [item for item in theirs if key(item) not in removed_by_us]
    our_additions = [item for item in ours if key(item) not in base_or_their_keys]
    return their_items + our_additions


def _list_item_key(item: Any) -> str:
    """Return the key by which two list items count as the same: a sighting's source, or else the item's JSON."""
    if isinstance(item, dict) and item.get("source"):
        return str(item["source"])
    return json.dumps(item, sort_keys=True)


def _as_item_list(value: Any) -> list[Any]:
    """Return a field's value as a list: empty if the field is missing, and of one item if the value is no list."""
    if value is ABSENT or value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def _list_or_empty(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return []


def _dict_or_empty(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    return {}
