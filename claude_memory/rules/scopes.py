"""Moves a pattern, with its rule, between one project and all of them."""

import uuid
from typing import cast

from claude_memory.core import stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import LINK_FIELDS, Memory, adds_a_guard, excepted_by, is_users_own, limits_of
from claude_memory.core.models import Pattern
from claude_memory.core.projects import key_for
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.text import sameness

_PROJECTS_OWN = ("project", "adopted", "endorsed")


def moved(change: Change, pattern: Pattern, scope: str) -> Pattern:
    """The pattern as it is stored afterwards. `scope` is "global" or "project"."""
    return to_global(change, pattern) if scope == "global" else _to_project(change, pattern)


def to_global(change: Change, pattern: Pattern) -> Pattern:
    """The team keeps a checked-in rule, and the user gets a copy. The same words elsewhere are absorbed."""
    for file in membership.holders(change, pattern):
        if file.root:
            return _global_copy(change, pattern, file.root)
    wide = _without(pattern, *_PROJECTS_OWN) if "project" in pattern else pattern
    membership.save(change, wide)
    return absorb_twins(change, wide["id"], ["", *change.catalog.projects()])


def _global_copy(change: Change, shared: Pattern, root: str) -> Pattern:
    """It is muted in the team's repository, where it would otherwise outlast the team's exceptions and edits."""
    for known in change.catalog.worded(shared["pattern"], [""]):
        if known.is_active and limits_of(known.fields) == limits_of(shared) and not adds_a_guard(shared, known.fields):
            return membership.local(change, known.id)
    copy = _without(shared, *_PROJECTS_OWN, *LINK_FIELDS, "promoted_at", "shared_with")
    copy |= {"id": str(uuid.uuid4()), "muted": {key_for(root) or root: [{}]}}
    change.store.remarks.append(f"The team's {shared['id'][:8]} holds in its repository. This copy is for all others.")
    return membership.save(change, copy)


def _to_project(change: Change, pattern: Pattern) -> Pattern:
    here = change.store.project_key
    if not here:
        raise BadInput(f"{change.store.folder} is not a project. Run this inside the project. Nothing was saved.")
    change.store.refuse_if_excluded(here)
    if pattern.get("project") != here and any(file.root for file in membership.holders(change, pattern)):
        raise BadInput(f"{pattern['id'][:8]} is a shared rule of {pattern.get('project')}, so it stays there.")
    narrow = pattern | {"project": here}
    if "project" not in pattern:
        narrow["occurrences"] = max(pattern["occurrences"] - _release_twins(change, pattern), 1)
    membership.save(change, narrow)
    return absorb_twins(change, narrow["id"], [here])


def _release_twins(change: Change, wide: Pattern) -> int:
    """Gives other projects back the patterns that this one absorbed. Returns how often those had been said."""
    wordings, occurrences = set(map(sameness.key, [wide["pattern"], *wide.get("wordings", ())])), 0
    for twin in change.catalog.replaced_by(wide["id"]):
        if twin.pattern and not change.store.is_here(twin) and sameness.key(twin.text) in wordings:
            change.put(_without(twin.pattern, "superseded_by") | {"active": True})
            occurrences += twin.pattern["occurrences"]
    return occurrences


def absorb_twins(change: Change, identifier: str, projects: list[str]) -> Pattern:
    """Retires the same words in these projects, and takes over their counts and holes. A twin that says more stays."""
    pattern = membership.local(change, identifier)
    if not pattern["active"] or not is_users_own(pattern):
        return pattern
    for twin in change.catalog.worded(pattern["pattern"], projects):
        stored = change.stored(twin.id)
        if stored and twin.id != identifier and stored["active"] and _adds_nothing(change, twin, pattern):
            pattern["occurrences"] += stored["occurrences"]
            pattern["supersedes"] = [*pattern.get("supersedes", ()), *stored.get("supersedes", ()), twin.id]
            if "muted" in stored:
                pattern["muted"] = stored["muted"] | pattern.get("muted", {})
            change.put(stored | {"active": False, "superseded_by": identifier})
    return membership.save(change, pattern)


def _adds_nothing(change: Change, twin: Memory, pattern: Pattern) -> bool:
    if membership.holders(change, twin.fields) or twin.fields.get("shared_with") == "team":
        return False
    if excepted_by(twin.fields) or adds_a_guard(twin.fields, pattern):
        return False
    if limits_of(twin.fields) != limits_of(pattern) or twin.is_private != pattern.get("private", False):
        return False
    is_for_some_projects = "project" not in pattern and (stacks.tags_of(pattern) or stacks.project_name(pattern))
    if is_for_some_projects and (twin.is_local or twin.fields.get("tags") != pattern["tags"]):
        return False
    mutes, twins_mutes = pattern.get("muted", {}), twin.fields.get("muted", {})
    if twin.project in (None, pattern.get("project")):
        return mutes == twins_mutes
    # The twin is of another project, where the pattern takes over its mutes unless it has others.
    return twin.project not in mutes or mutes[twin.project] == twins_mutes.get(twin.project)


def _without(pattern: Pattern, *names: str) -> Pattern:
    return cast(Pattern, {name: value for name, value in pattern.items() if name not in names})
