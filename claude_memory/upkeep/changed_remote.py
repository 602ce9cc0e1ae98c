"""Moves what was learned in a checkout to its new project when its git remote changes.

The other clones of the old project keep what was learned in them.
"""

import os
import uuid
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import files, known_projects, projects
from claude_memory.core.finding import Finding
from claude_memory.core.known_projects import KnownProjects, RemoteChange
from claude_memory.core.models import Pattern
from claude_memory.diary.diary import Diary
from claude_memory.store import history, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import IndexedEntry
from claude_memory.store.store import Store
from claude_memory.upkeep import relocate

_MAX_IDS_IN_MESSAGE = 20


class _WhereLearned(NamedTuple):
    """Where a pattern is known to have been said. Both are False if nothing is known."""

    in_this_checkout: bool
    elsewhere: bool

    @property
    def is_unknown(self) -> bool:
        """True if no folder is known in which the pattern was said."""
        return not self.in_this_checkout and not self.elsewhere


def apply_pending_remote_changes(callers_store: Store) -> None:
    """For each pending change of a checkout's remote in projects.json, move its records to its new project."""
    # Private patterns, which an agent may not see, move too.
    store = callers_store.for_actor(callers_store.actor._replace(is_agent=False))
    with store:
        for _ in known_projects.load().remote_changes:
            _apply_first_pending_change(store)


def _apply_first_pending_change(store: Store) -> None:
    """Take the first change of a remote off the list in projects.json, and move that checkout's records."""
    diary = Diary(store)
    with Change(store, "relocate") as change:
        registry = KnownProjects(change.read(known_projects.file_path()))
        remote_change = registry.remote_changes.pop(0)

        is_excluded = store.is_excluded(remote_change.old_project) or store.is_excluded(remote_change.new_project)
        if not is_excluded:
            undecided_ids = _CheckoutMover(change, diary, remote_change).move_records()
            if undecided_ids:
                registry.unassigned_pattern_ids.setdefault(remote_change.old_project, {})[remote_change.new_project] = (
                    undecided_ids
                )
        change.write(known_projects.file_path(), registry.serialize())


class _CheckoutMover:
    """Moves the records of one checkout from the project of its old remote to that of its new one."""

    def __init__(self, change: Change, diary: Diary, remote_change: RemoteChange) -> None:
        self._change = change
        self._diary = diary
        self._remote_change = remote_change
        self._old_project_names = set(known_projects.load().all_names(remote_change.old_project))
        self._old_project_patterns = [
            pattern for pattern in rows.every_pattern(change.db) if pattern.get("project") in self._old_project_names
        ]

    def move_records(self) -> list[str]:
        """Move the checkout's patterns, diary entries and mutes to its new project.

        Return the ids of the patterns that stay with the old project although they may belong with the checkout.
        """
        remote_change = self._remote_change
        folder_by_entry = self._read_entry_folders()
        origin_by_id = self._find_where_patterns_were_learned(folder_by_entry)
        if remote_change.is_replaced:  # An unrelated repository is in the folder now, so nothing moves.
            return [pattern_id for pattern_id, origin in origin_by_id.items() if origin.in_this_checkout]

        moved_ids = self._move_or_copy_patterns(origin_by_id)
        self._reactivate_patterns_split_from_successor(moved_ids)

        entry_names = [entry.name for entry, folder in folder_by_entry.items() if self._is_in_this_checkout(folder)]
        relocate.move_entries(self._change, self._diary, dict.fromkeys(entry_names, remote_change.new_project))

        if remote_change.was_only_checkout and len(moved_ids) == len(origin_by_id):
            relocate.move_mutes_rules_and_pages(self._change, self._old_project_names, remote_change.new_project)
        else:
            relocate.move_mutes(
                self._change, self._old_project_names, remote_change.new_project, keep_in_old_projects=True
            )

        undecided_ids = []
        for pattern_id, origin in origin_by_id.items():
            if pattern_id in moved_ids or origin.in_this_checkout:
                continue
            if remote_change.was_only_checkout or origin.is_unknown:
                undecided_ids.append(pattern_id)
        return undecided_ids

    def _read_entry_folders(self) -> dict[IndexedEntry, str]:
        """Return the folder in which each diary entry of the old or the new project was recorded."""
        project_names = self._old_project_names | {self._remote_change.new_project}
        entries = [entry for entry in self._diary.list_including_excluded() if entry.project in project_names]
        return {entry: self._diary.read_unfiltered(entry.name).folder for entry in entries}

    def _find_where_patterns_were_learned(self, folder_by_entry: dict[IndexedEntry, str]) -> dict[str, _WhereLearned]:
        """Return, by pattern id, whether each of the old project's patterns was said in this checkout or elsewhere."""
        folder_by_source = {}
        for entry, folder in folder_by_entry.items():
            for source in (entry.source, f"session:{entry.session}", entry.session):
                folder_by_source[source] = folder
        creation_folder_by_id = self._read_creation_folders_from_history()

        origin_by_id = {}
        for pattern in self._old_project_patterns:
            folders = [folder_by_source.get(source) for source in pattern.get("source_diaries", ())]
            folders.append(creation_folder_by_id.get(pattern["id"]))
            matches = [self._is_in_this_checkout(folder) for folder in folders if folder]
            origin_by_id[pattern["id"]] = _WhereLearned(in_this_checkout=any(matches), elsewhere=not all(matches))
        return origin_by_id

    def _read_creation_folders_from_history(self) -> dict[str, str]:
        """Return, by pattern id, the folder in which each pattern was first added on this machine."""
        folder_by_id = {}
        for record in history.read_newest_first(self._change.store, "folder"):
            if record["action"] == history.SYNC_ACTION:
                continue
            for step in record["patterns"]:
                if not step["before"]:
                    folder_by_id[step["id"]] = record.get("folder", "")
        return folder_by_id

    def _is_in_this_checkout(self, folder: str) -> bool:
        """True if the folder belongs to the checkout whose remote changed, at its present path or its former one."""
        main_folder = folder
        if os.path.isabs(folder):
            checkout = projects.find_checkout(folder)
            if checkout:
                main_folder = checkout.main_root

        if main_folder == self._remote_change.path:
            return True
        return bool(self._remote_change.former_path) and main_folder == self._remote_change.former_path

    def _move_or_copy_patterns(self, origin_by_id: dict[str, _WhereLearned]) -> set[str]:
        """Move the patterns said only in this checkout to the new project, and copy those also said elsewhere.

        Return the ids of the patterns that were moved.
        """
        remote_change = self._remote_change
        # In a store that has synced, a pattern of unknown origin may be another machine's.
        moves_unknown_origins = remote_change.was_only_checkout and not sync_folder.has_synced(self._change.store)

        moved_ids = set()
        for pattern in self._old_project_patterns:
            origin = origin_by_id[pattern["id"]]
            is_assumed_from_here = origin.is_unknown and moves_unknown_origins
            if origin.in_this_checkout and origin.elsewhere:
                self._change.put(_copy_to_project(pattern, remote_change.new_project))
            elif origin.in_this_checkout or is_assumed_from_here:
                relocate.move_pattern(
                    self._change, pattern["id"], remote_change.new_project, moved_from=remote_change.old_project
                )
                moved_ids.add(pattern["id"])
        return moved_ids

    def _reactivate_patterns_split_from_successor(self, moved_ids: set[str]) -> None:
        """Reactivate each superseded pattern that is now in a different project from the one that superseded it."""
        old_project_ids = {pattern["id"] for pattern in self._old_project_patterns}
        for pattern in self._old_project_patterns:
            successor_id = pattern.get("superseded_by")
            if successor_id not in old_project_ids:
                continue
            are_in_same_project = (successor_id in moved_ids) == (pattern["id"] in moved_ids)
            if are_in_same_project:
                continue
            stored_pattern = self._change.stored_pattern(pattern["id"])
            if stored_pattern:
                stored_pattern.pop("superseded_by")
                self._change.put(stored_pattern | {"active": True})


def _copy_to_project(pattern: Pattern, project: str) -> Pattern:
    """Return a copy of a pattern for another project, with a new id, and not marked as promoted or shared."""
    copy = pattern | {"id": str(uuid.uuid4()), "project": project}
    copy.pop("promoted_at", None)
    copy.pop("shared_with", None)
    return copy


def find_remote_problems(store: Store) -> Iterator[Finding]:
    """Yield `doctor`'s findings about what changes of git remotes have left for the user to sort out."""
    registry = known_projects.load()
    yield from _check_undecided_patterns(registry, Catalog(store, all_projects=True))
    yield from _check_remote_is_a_former_name(registry, store)


def _check_undecided_patterns(registry: KnownProjects, catalog: Catalog) -> Iterator[Finding]:
    """Yield a finding for each project that was split in two and still has patterns that may belong to either."""
    for old, ids_by_new_project in registry.unassigned_pattern_ids.items():
        for new, ids in ids_by_new_project.items():
            short_ids = [
                memory.short_id for memory in catalog.get_many(ids) if memory.is_active and memory.project == old
            ]
            if short_ids:
                shown_ids = " ".join(short_ids[:_MAX_IDS_IN_MESSAGE])
                message = f"{old} and {new} were one project. These may be of either: {shown_ids}."
                fix = f"In {new}, run `claude-memory edit ID... --project` for its own, then `doctor --clear`."
                yield Finding("project", message, fix)


def _check_remote_is_a_former_name(registry: KnownProjects, store: Store) -> Iterator[Finding]:
    """Yield a finding if this checkout shares another project's memory because that project once had its remote."""
    checkout = store.checkout
    if not checkout:
        return
    remote = checkout.resolve_remote()
    if not remote or remote not in registry.renamed:
        return

    current_name = registry.current_name(remote)
    if current_name != remote and current_name == checkout.key:
        message = f"This clone of {remote} shares the memory of {checkout.key}, which once had that remote."
        fix = f"If it is that project, point `origin` at {checkout.key}. If not, give it its own."
        yield Finding("project", message, fix)


def clear_undecided_patterns() -> None:
    """Empty the list of patterns that may belong to either of two projects, so that `doctor` stops naming them."""
    registry = KnownProjects(files.read(known_projects.file_path()))
    if registry.unassigned_pattern_ids:
        registry.unassigned_pattern_ids = {}
        files.write_best_effort(known_projects.file_path(), registry.serialize())
