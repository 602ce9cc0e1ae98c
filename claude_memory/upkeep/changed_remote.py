"""A checkout that changes its remote takes along what was learned in it. The old project's other clones keep theirs."""

import os
import uuid
from collections.abc import Iterator

from claude_memory.core import files, known_projects, projects
from claude_memory.core.finding import Finding
from claude_memory.core.known_projects import Departure, KnownProjects
from claude_memory.core.models import Pattern
from claude_memory.diary.diary import Diary
from claude_memory.store import history, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import Listing
from claude_memory.store.store import Store
from claude_memory.upkeep import relocate

_NAMED = 20


def follow(seen_by: Store) -> None:
    """Carries out the departures that projects.json lists."""
    store = seen_by.as_actor(seen_by.actor._replace(is_agent=False))
    with store:
        for _ in known_projects.load().departures:
            diary = Diary(store)
            with Change(store, "relocate") as change:
                known = KnownProjects(change.read(known_projects.path()))
                departure = known.departures.pop(0)
                is_hidden = store.excludes(departure.old) or store.excludes(departure.new)
                if not is_hidden and (unsorted := _Departing(change, diary, departure).move()):
                    known.unsorted.setdefault(departure.old, {})[departure.new] = unsorted
                change.write(known_projects.path(), known.render())


class _Departing:
    def __init__(self, change: Change, diary: Diary, departure: Departure) -> None:
        self._change, self._diary, self._departure = change, diary, departure
        self._names = known_projects.load().names(departure.old)
        self._patterns = [one for one in rows.every_pattern(change.db) if one.get("project") in self._names]

    def move(self) -> list[str]:
        """Returns the ids of the patterns that stay, though they may belong with the checkout."""
        change, departure = self._change, self._departure
        listed = [one for one in self._diary.whole_listing() if one.project in (*self._names, departure.new)]
        entries = {one: self._diary.read_whole(one.name).folder for one in listed}
        places = self._places(entries)
        if departure.is_replaced:
            return [key for key, are_here in places.items() if True in are_here]
        # What has no known origin may be another machine's.
        takes_the_rest = departure.was_alone and not sync_folder.has_synced(change.store)
        moved = {key for key, are_here in places.items() if are_here == {True} or (takes_the_rest and not are_here)}
        for pattern in self._patterns:
            if pattern["id"] in moved:
                relocate.move_pattern(change, pattern["id"], departure.new, moved_from=departure.old)
            elif True in places[pattern["id"]]:
                change.put(_copy(pattern, departure.new))
        self._restore_replaced(moved)
        leaving = [one.name for one, folder in entries.items() if self._is_here(folder)]
        relocate.move_entries(change, self._diary, dict.fromkeys(leaving, departure.new))
        if departure.was_alone and len(moved) == len(places):
            relocate.move_the_rest(change, set(self._names), departure.new)
        else:
            relocate.move_mutes(change, set(self._names), departure.new, keep=True)
        staying = {key: are_here for key, are_here in places.items() if key not in moved and True not in are_here}
        return [key for key, are_here in staying.items() if departure.was_alone or not are_here]

    def _places(self, entries: dict[Listing, str]) -> dict[str, set[bool]]:
        """By id, whether each place in which a pattern is known to have been said is this checkout."""
        folders = {
            name: at for one, at in entries.items() for name in (one.source, f"session:{one.session}", one.session)
        }
        added_in = self._folders_in_history()
        return {
            one["id"]: {
                self._is_here(at)
                for at in (*map(folders.get, one.get("source_diaries", ())), added_in.get(one["id"]))
                if at
            }
            for one in self._patterns
        }

    def _is_here(self, folder: str) -> bool:
        found = projects.find(folder) if os.path.isabs(folder) else None
        return (found.main if found else folder) in (self._departure.path, self._departure.was_at or None)

    def _folders_in_history(self) -> dict[str, str]:
        records = (one for one in history.newest_first(self._change.store, "folder") if one["action"] != history.SYNC)
        return {step["id"]: one.get("folder", "") for one in records for step in one["patterns"] if not step["before"]}

    def _restore_replaced(self, moved: set[str]) -> None:
        """One project's word never replaced the other's."""
        ids = {one["id"] for one in self._patterns}
        for pattern in self._patterns:
            heir = pattern.get("superseded_by")
            if (
                heir in ids
                and (heir in moved) != (pattern["id"] in moved)
                and (now := self._change.stored(pattern["id"]))
            ):
                now.pop("superseded_by")
                self._change.put(now | {"active": True})


def _copy(pattern: Pattern, project: str) -> Pattern:
    """Of what was said in both."""
    copy = pattern | {"id": str(uuid.uuid4()), "project": project}
    copy.pop("promoted_at", None)
    copy.pop("shared_with", None)
    return copy


def findings(store: Store) -> Iterator[Finding]:
    known, catalog = known_projects.load(), Catalog(store, all_projects=True)
    for old, new, ids in ((old, *pair) for old, left in known.unsorted.items() for pair in left.items()):
        if staying := [one.short for one in catalog.memories(ids) if one.is_active and one.project == old]:
            message = f"{old} and {new} were one project. These may be of either: {' '.join(staying[:_NAMED])}."
            fix = f"In {new}, run `claude-memory edit ID... --project` for its own, then `doctor --clear`."
            yield Finding("project", message, fix)
    here = store.checkout
    if here and (name := here.resolved_remote()) and name in known.renamed and here.key == known.current(name) != name:
        message = f"This clone of {name} shares the memory of {here.key}, which once had that remote."
        yield Finding(
            "project", message, f"If it is that project, point `origin` at {here.key}. If not, give it its own."
        )


def clear_findings() -> None:
    known = KnownProjects(files.read(known_projects.path()))
    if known.unsorted:
        known.unsorted = {}
        files.keep(known_projects.path(), known.render())
