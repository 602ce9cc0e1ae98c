"""Moves a pattern, with its rule, between one project and all of them."""

import uuid
from typing import Any, cast

from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, adds_a_guard, holds_alike, is_users_own
from claude_memory.core.models import Pattern
from claude_memory.rules import membership
from claude_memory.store.change import Change

_PROJECTS_OWN = ("project", "adopted", "endorsed")


def moved(change: Change, pattern: Pattern, scope: str) -> Pattern:
    """The pattern as it is stored afterwards. `scope` is "global" or "project"."""
    return to_global(change, pattern) if scope == "global" else _to_project(change, pattern)


def to_global(change: Change, pattern: Pattern) -> Pattern:
    """The team keeps a checked-in rule, and the user gets a copy. The same words elsewhere are absorbed."""
    wide = _without(pattern, *_PROJECTS_OWN) if "project" in pattern else pattern
    if any(file.root for file in membership.holders(change, pattern)):
        known = [one for one in change.catalog.worded(pattern["pattern"], [""]) if one.is_active]
        copy = _without(wide, "promoted_at", "shared_with") | {"id": str(uuid.uuid4())}
        return change.put(membership.local(change, known[0].id) if known else copy)
    _move_rule(change, wide)
    return absorbing(change, wide, ["", *change.catalog.projects()])


def _to_project(change: Change, pattern: Pattern) -> Pattern:
    here = change.store.project_key
    if not here:
        raise BadInput(f"{change.store.folder} is not a project. Run this inside the project. Nothing was saved.")
    change.store.refuse_if_excluded(here)
    if pattern.get("project") != here and any(file.root for file in membership.holders(change, pattern)):
        raise BadInput(f"{pattern['id'][:8]} is a shared rule of {pattern.get('project')}, so it stays there.")
    narrow = pattern | {"project": here}
    _move_rule(change, narrow)
    return absorbing(change, narrow, [here])


def _move_rule(change: Change, pattern: Pattern) -> None:
    own = change.rules().rules
    if rule := own.get(pattern["id"]):
        place = {"project": pattern["project"]} if "project" in pattern else {}
        own[pattern["id"]] = cast(Any, {name: value for name, value in rule.items() if name != "project"} | place)


def absorbing(change: Change, pattern: Pattern, projects: list[str]) -> Pattern:
    """Stores the pattern, and retires its twins in these projects. One that says more than it does stays."""
    merged = pattern.copy()
    may_absorb = pattern["active"] and is_users_own(pattern)
    for twin in change.catalog.worded(pattern["pattern"], projects) if may_absorb else ():
        stored = change.stored(twin.id)
        if stored and twin.id != pattern["id"] and stored["active"] and _adds_nothing(change, twin, pattern):
            merged["occurrences"] += stored["occurrences"]
            change.put(stored | {"active": False, "superseded_by": pattern["id"]})
            membership.hand_on_exceptions(change, twin.id, pattern["id"])
    return change.put(merged)


def _adds_nothing(change: Change, twin: Memory, pattern: Pattern) -> bool:
    is_plain = not twin.firm_guards and not membership.holders(change, twin.fields)
    return is_plain and holds_alike(twin.fields, pattern) and not adds_a_guard(twin.fields, pattern)


def _without(pattern: Pattern, *names: str) -> Pattern:
    return cast(Pattern, {name: value for name, value in pattern.items() if name not in names})
