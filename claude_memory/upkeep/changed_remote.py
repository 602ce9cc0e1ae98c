"""A checkout that changes its remote takes along what was learned in it. The old project's other clones keep theirs."""

import os
import uuid
from collections.abc import Iterator

from claude_memory.core import files, known_projects, projects
from claude_memory.core.finding import Finding
from claude_memory.core.known_projects import Departure, KnownProjects
from claude_memory.core.models import Pattern
from claude_memory.diary.diary import Diary
from claude_memory.store import history
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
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
        """Returns the ids of the patterns that stay only because nothing says where they were learned."""
        change, (_, old, new, was_alone) = self._change, self._departure
        entries = {
            one: self._diary.read_whole(one.name).folder
            for one in self._diary.whole_listing()
            if one.project in (*self._names, new)
        }
        folders = {
            name: folder
            for one, folder in entries.items()
            for name in (one.source, f"session:{one.session}", one.session)
        }
        added_in = {} if was_alone else self._folders_in_history()
        moved, unsorted = set(), []
        for pattern in self._patterns:
            places = [folders.get(name) for name in pattern.get("source_diaries", ())] + [added_in.get(pattern["id"])]
            are_here = {self._is_here(folder) for folder in places if folder}
            if was_alone or are_here == {True}:
                relocate.move_pattern(change, pattern["id"], new, moved_from=old)
                moved.add(pattern["id"])
            elif True in are_here:
                change.put(_copy(pattern, new))
            elif not are_here and pattern["active"]:
                unsorted.append(pattern["id"])
        self._restore_replaced(moved)
        leaving = [
            one.name for one, folder in entries.items() if self._is_here(folder) or was_alone and one.project != new
        ]
        relocate.move_entries(change, self._diary, dict.fromkeys(leaving, new))
        if was_alone:
            relocate.move_the_rest(change, set(self._names), new)
        return unsorted

    def _is_here(self, folder: str) -> bool:
        found = projects.find(folder) if os.path.isabs(folder) else None
        return bool(found and found.main == self._departure.path)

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
