"""Turns a pattern off for this user in this project: wholly, in some paths, or for a time. No rules file changes."""

from claude_memory.core import clock, known_projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Mute, Pattern
from claude_memory.patterns import editing, typed_paths
from claude_memory.rules import rule_storage
from claude_memory.store.change import Change
from claude_memory.store.store import Store


def mute(store: Store, identifiers: list[str], paths: list[str], until: str = "") -> editing.EditedPatterns:
    """Mute patterns in the current project. Mutes add up, but a new one replaces an earlier one for the same paths."""
    new_mute = _parse_mute(store, paths, until)
    project = _require_current_project(store)
    with Change(store, "mute") as change:
        memories = _find_with_duplicates(change, identifiers)
        for memory in memories.values():
            pattern = _load_pattern_for_muting(change, memory)
            change.put(_with_mute_added(pattern, project, new_mute))
    return editing.read_edit_results(change, list(memories), [])


def unmute(store: Store, identifiers: list[str]) -> editing.EditedPatterns:
    """Remove all mutes of these patterns in the current project."""
    _require_current_project(store)
    with Change(store, "unmute") as change:
        memories = _find_with_duplicates(change, identifiers)
        for memory in memories.values():
            pattern = _load_pattern_for_muting(change, memory)
            if "muted" in pattern:
                change.put(without_mutes_here(store, pattern))
    return editing.read_edit_results(change, list(memories), [])


def _parse_mute(store: Store, paths: list[str], until: str) -> Mute:
    """Build a mute from the paths and the last day that the user typed. Raise BadInput if that day has passed."""
    new_mute = Mute()
    resolved_paths = typed_paths.resolve_rule_paths(store, paths)
    if resolved_paths:
        new_mute["paths"] = resolved_paths
    if until:
        new_mute["until"] = clock.parse_deadline(until)
        if clock.has_day_passed(new_mute["until"]):
            raise BadInput(f"{new_mute['until']} has passed, so nothing would be muted. Give a later date.")
    return new_mute


def _require_current_project(store: Store) -> str:
    """Return the current project's key. Raise if this folder is in no project, or the project is excluded."""
    project = store.project_key
    if not project:
        raise BadInput("A mute holds in one project, and this folder is none. Run it inside the project.")
    store.refuse_if_excluded(project)
    return project


def _find_with_duplicates(change: Change, identifiers: list[str]) -> dict[str, Memory]:
    """Return, by id, the named patterns and every active pattern here that has the same wording and paths as one.

    Duplicates are muted too, or the user's own copy of a team's rule would go on guarding.
    """
    memories = {memory.id: memory for memory in map(change.catalog.resolve, identifiers)}
    for named_memory in list(memories.values()):
        for duplicate in change.catalog.find_with_same_wording(named_memory.text, change.store.scopes):
            if duplicate.is_active and duplicate.reach.paths == named_memory.reach.paths:
                memories[duplicate.id] = duplicate
    return memories


def _load_pattern_for_muting(change: Change, memory: Memory) -> Pattern:
    """Return the user's own record of a rule, which holds its mutes. Raise BadInput if it is of another project."""
    if not memory.is_checked_in and (memory.project or "") not in change.store.scopes:
        raise BadInput(f"{memory.short_id} holds only in {memory.project}. Mute it there. Nothing was saved.")
    return change.stored_pattern(memory.id) or rule_storage.load_pattern(change, memory.id)


def _with_mute_added(pattern: Pattern, project: str, new_mute: Mute) -> Pattern:
    """Return the pattern with a new mute in this project, dropping its expired mutes there and any for the same paths.

    Mutes under the project's former names move to its current name. Those of an enclosing folder stay that folder's.
    """
    mutes_by_project = pattern.get("muted", {})
    project_names = known_projects.load().all_names(project)

    kept_mutes = []
    for name in project_names:
        for old_mute in mutes_by_project.get(name, ()):
            if not clock.has_day_passed(old_mute.get("until")) and old_mute.get("paths") != new_mute.get("paths"):
                kept_mutes.append(old_mute)

    mutes_elsewhere = {name: mutes for name, mutes in mutes_by_project.items() if name not in project_names}
    return pattern | {"muted": mutes_elsewhere | {project: [*kept_mutes, new_mute]}}


def without_mutes_here(store: Store, pattern: Pattern, keep_path_mutes: bool = False) -> Pattern:
    """Return a copy of the pattern without its mutes in the current project.

    With `keep_path_mutes`, the mutes that are limited to some paths stay.
    """
    updated = pattern.copy()
    remaining_mutes = {}
    for project, mutes in updated.pop("muted", {}).items():
        if project not in store.scopes:
            kept_mutes = list(mutes)
        elif keep_path_mutes:
            kept_mutes = [old_mute for old_mute in mutes if "paths" in old_mute]
        else:
            kept_mutes = []
        if kept_mutes:
            remaining_mutes[project] = kept_mutes

    if remaining_mutes:
        updated["muted"] = remaining_mutes
    return updated
