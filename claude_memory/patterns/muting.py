"""Turns a pattern off for this user in this project: wholly, in some paths, or for a time. No rules file changes."""

from claude_memory.core import clock, known_projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Mute, Pattern
from claude_memory.patterns import editing, typed_paths
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.store.store import Store


def mute(store: Store, names: list[str], paths: list[str], until: str = "") -> editing.Several:
    """Mutes add up. One for the same paths takes the earlier one's place."""
    new = Mute()
    if resolved := typed_paths.resolved(store, paths):
        new["paths"] = resolved
    if until:
        new["until"] = clock.deadline(until)
        if clock.is_over(new["until"]):
            raise BadInput(f"{new['until']} has passed, so nothing would be muted. Give a later date.")
    return _change(store, names, new)


def unmute(store: Store, names: list[str]) -> editing.Several:
    return _change(store, names, None)


def _change(store: Store, names: list[str], new: Mute | None) -> editing.Several:
    if not (here := store.project_key):
        raise BadInput("A mute holds in one project, and this folder is none. Run it inside the project.")
    store.refuse_if_excluded(here)
    with Change(store, "unmute" if new is None else "mute") as change:
        memories = {memory.id: memory for memory in map(change.catalog.resolve, names)}
        for named in list(memories.values()):  # The user's own copy of a team's rule would go on guarding.
            memories |= {one.id: one for one in change.catalog.worded(named.text, store.scopes) if _is_twin(one, named)}
        for memory in memories.values():
            if not memory.is_checked_in and (memory.project or "") not in store.scopes:
                raise BadInput(f"{memory.short} holds only in {memory.project}. Mute it there. Nothing was saved.")
            pattern = change.stored(memory.id) or membership.local(change, memory.id)
            if new is not None:
                change.put(_muted(pattern, here, new))
            elif "muted" in pattern:
                change.put(unmuted(store, pattern))
    return editing.several(change, list(memories), [])


def _muted(pattern: Pattern, here: str, new: Mute) -> Pattern:
    """The mutes of a folder around this one stay that folder's."""
    mutes, names = pattern.get("muted", {}), known_projects.load().names(here)
    earlier = [one for name in names for one in mutes.get(name, ()) if not clock.is_over(one.get("until"))]
    kept = [one for one in earlier if one.get("paths") != new.get("paths")]
    return pattern | {"muted": {name: some for name, some in mutes.items() if name not in names} | {here: [*kept, new]}}


def _is_twin(one: Memory, other: Memory) -> bool:
    return one.is_active and one.reach.paths == other.reach.paths


def unmuted(store: Store, pattern: Pattern, keeps_folders: bool = False) -> Pattern:
    rest = pattern.copy()
    mutes = {
        name: [one for one in some if name not in store.scopes or (keeps_folders and "paths" in one)]
        for name, some in rest.pop("muted", {}).items()
    }
    if kept := {name: some for name, some in mutes.items() if some}:
        rest["muted"] = kept
    return rest
