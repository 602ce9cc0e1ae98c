"""`claude-memory sync-store`: fetches, merges into the store, and pushes.

The store's lock is never held while the network is used.
"""

import contextlib
import copy
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from claude_memory.core import clock, files, remotes
from claude_memory.core.actor import Actor
from claude_memory.core.effect import Difference
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.memory import guards_of
from claude_memory.sharing.sync import bases, git, purges
from claude_memory.sharing.sync.local import LocalSide
from claude_memory.sharing.sync.merging import EditConflict, MergedSnapshots, merge_with_remote
from claude_memory.sharing.sync.snapshot import (
    MARKER_FILE,
    PARTS,
    HistoryPosition,
    Snapshot,
    SnapshotCodec,
    SnapshotPart,
    changed_keys,
    is_data_path,
    is_document_path,
    parse_push_numbers,
)
from claude_memory.store import history, lock, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.index import database
from claude_memory.store.store import LOCK_TIMEOUT_SECONDS, Store
from claude_memory.upkeep import old_links

_MAX_ATTEMPTS = 5


class TransferCounts(NamedTuple):
    """How many items of each kind a sync has sent, received or restored."""

    patterns: int = 0
    rules: int = 0
    entries: int = 0
    reports: int = 0


class StoreSyncResult(NamedTuple):
    """The result of a sync."""

    remote: str
    sent: TransferCounts
    received: TransferCounts
    restored: TransferCounts  # what was missing or out of date here, with no record of why
    removed: list[str]  # what was removed here because another machine removed it: a text or a document's path
    change: str | None  # the id with which `undo` takes those removals back
    purged: int
    overruled: list[EditConflict]
    renumbered: dict[str, str]  # by its old path, the new path of each document that was renamed
    dry_run: bool
    effect: Sequence[Difference] = ()  # on this machine


class _PlannedPush(NamedTuple):
    number: int
    changed_files: dict[str, bytes | None]  # by path, the new contents, or None to delete the file
    drops_history: bool  # The remote's earlier commits hold text that has been purged.


def sync_with_remote(
    store: Store,
    url: str | None,
    dry_run: bool,
    announce: Callable[[str, TransferCounts], None],
    may_prompt: bool,
    as_is: bool = False,
) -> StoreSyncResult:
    """Sync the store with the git remote at `url`, or else with the remote that was used last.

    Before the first sync with a remote, `announce` is called with its name and what will be sent, and may raise to
    refuse. `may_prompt` lets git ask for credentials. With `as_is`, what is missing here was deleted on purpose.
    """
    saved_url = sync_folder.read_remote_file(store).get("url")
    url = _resolve_remote_url(url or saved_url)
    is_new_remote = url != saved_url
    if is_new_remote and not dry_run and not store.actor.has_user_authority:
        raise BadInput("Sending the store to a new remote needs consent. Show the user --dry-run, then add --yes.")

    # Private patterns are merged and purged too, even for an agent. The result does not quote them to it.
    users_store = store.for_actor(store.actor._replace(is_agent=False))
    try:
        result = _empty_result(remotes.name_from_url(url), dry_run=dry_run)
        if dry_run:
            return result._replace(sent=_count_unsent(users_store, is_new_remote=is_new_remote, as_is=as_is))

        if is_new_remote:
            announce(result.remote, _count_unsent(users_store, is_new_remote=True, as_is=as_is))
            # The user's answer may have changed a setting.
            database.close(users_store)
            users_store = users_store.for_folder(users_store.folder)

        with _hold_sync_lock(users_store):
            remote = git.Remote(users_store.path(sync_folder.GIT_FOLDER), url, may_prompt=may_prompt)
            return _SyncRun(users_store, remote, result, as_is=as_is, started_by=store.actor).run()
    finally:
        database.close(users_store)


def _resolve_remote_url(url: str | None) -> str:
    """Return `url`, or else CLAUDE_MEMORY_SYNC's value, with a local path made absolute. Raise if there is no URL."""
    url = url or os.environ.get(sync_folder.URL_VARIABLE)
    if not url:
        raise BadInput("No remote is set. Give the URL of an empty, private git repository: sync-store URL")
    return sync_folder.absolute_url(url)


def _empty_result(remote_name: str, *, dry_run: bool) -> StoreSyncResult:
    """Return the result of a sync that has transferred nothing."""
    return StoreSyncResult(
        remote=remote_name,
        sent=TransferCounts(),
        received=TransferCounts(),
        restored=TransferCounts(),
        removed=[],
        change=None,
        purged=0,
        overruled=[],
        renumbered={},
        dry_run=dry_run,
    )


def _count_unsent(store: Store, *, is_new_remote: bool, as_is: bool) -> TransferCounts:
    """Count what a sync would send if the remote had not changed, without using the network or writing anything."""
    codec = SnapshotCodec()
    with Change(store, None, dry_run=True) as change:
        base = Snapshot()
        if not is_new_remote:
            base = bases.load_base(store, codec)
        shares_diary = store.settings["sync_diary"]
        local = LocalSide(change, codec, copy.deepcopy(base), Snapshot(), shares_diary=shares_diary, as_is=as_is)
        merged = merge_with_remote(local, remote=base)
        return _count_items(_changed_keys_by_part(base, merged.for_remote))


def _changed_keys_by_part(before: Snapshot, after: Snapshot) -> dict[SnapshotPart, set[str]]:
    """Return the ids of the patterns and rules, and the paths of the documents, that differ between two snapshots."""
    return {part: set(changed_keys(before.items_of(part), after.items_of(part))) for part in PARTS}


def _count_items(keys_by_part: Mapping[SnapshotPart, Collection[str]]) -> TransferCounts:
    """Count the patterns, rules, diary entries and reports among these ids and paths."""
    document_paths = keys_by_part["documents"]
    entry_count = sum(path.startswith("diary/") for path in document_paths)
    return TransferCounts(
        patterns=len(keys_by_part["patterns"]),
        rules=len(keys_by_part["rules"]),
        entries=entry_count,
        reports=len(document_paths) - entry_count,
    )


@contextlib.contextmanager
def _hold_sync_lock(store: Store) -> Iterator[None]:
    """Hold the lock that lets only one sync run at a time. It is not the store's own lock."""
    files.make_private_folder(store.path(sync_folder.FOLDER))
    release = lock.acquire(store.path(sync_folder.LOCK_FILE), LOCK_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        release()


class _SyncRun:
    """One sync with a remote, which may take several attempts."""

    def __init__(
        self, store: Store, remote: git.Remote, result: StoreSyncResult, *, as_is: bool, started_by: Actor
    ) -> None:
        self._store = store
        self._remote = remote
        self._result = result
        self._as_is = as_is
        self._started_by = started_by
        self._codec = SnapshotCodec()
        self._codec.read_remote_blobs = remote.read_blobs
        self._machine_id: str = sync_folder.read_remote_file(store).get("machine") or os.urandom(6).hex()
        self._git_dir_holds_purged_text = False
        self._pattern_ids_from_earlier_release: set[str] = set()

    def run(self) -> StoreSyncResult:
        """Sync with the remote, clean up afterwards whether or not that succeeds, and return the result."""
        running_marker = self._store.path(sync_folder.FOLDER, "running")
        if os.path.exists(running_marker):
            # The last sync was killed, and a killed git leaves its locks behind.
            sync_folder.delete_git_cache(self._store)
        with self._store:
            files.write_best_effort(running_marker, b"")

        try:
            self._sync_with_retries()
        finally:
            if self._git_dir_holds_purged_text:
                sync_folder.delete_git_cache(self._store)
            os.remove(running_marker)
            if self._pattern_ids_from_earlier_release:
                old_links.upgrade_links_of_imported_records(self._store, self._pattern_ids_from_earlier_release)
        return self._result

    def _sync_with_retries(self) -> None:
        """Fetch, merge and push. If the push fails because another machine pushed first, start again."""
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            head = self._remote.fetch()
            try:
                self._merge_and_push(head)
            except git.GitFailed:
                if attempt == _MAX_ATTEMPTS or self._remote.query_head() == head:
                    raise
            else:
                return

    def _merge_and_push(self, head: str) -> None:
        """Merge the fetched commit `head` into the store, and push what the remote lacks. `head` is "" if empty."""
        blob_ids_by_path = {}
        if head:
            blob_ids_by_path = self._remote.list_files(head)
            if MARKER_FILE not in blob_ids_by_path:
                sync_folder.delete_git_cache(self._store)
                raise self._remote.not_a_store_error()

        data_blob_ids = {path: blob_id for path, blob_id in blob_ids_by_path.items() if is_data_path(path)}
        blobs = self._remote.read_blobs(set(data_blob_ids.values()))
        data_files = {path: blobs[blob_id] for path, blob_id in data_blob_ids.items()}

        with self._store:
            push = self._merge_into_store(blob_ids_by_path, data_files)
        if push:
            self._remote.push(head, push.changed_files, drops_history=push.drops_history)
            bases.confirm_push(self._store, push.number)

    def _load_base_and_remote(
        self, blob_ids_by_path: dict[str, str], data_files: dict[str, bytes]
    ) -> tuple[Snapshot, Snapshot]:
        """Return the base snapshot and the remote's snapshot. The base is empty if the remote did not come from it."""
        documents = {path: blob_id for path, blob_id in blob_ids_by_path.items() if is_document_path(path)}
        try:
            # An earlier sync may have been killed between its push and the confirmation.
            bases.confirm_push(self._store, parse_push_numbers(data_files).get(self._machine_id, 0))
            base = bases.load_base(self._store, self._codec)
            theirs = self._codec.decode(data_files, documents)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"{self._remote.name} holds a damaged record ({error}). Revert its last commit.") from None

        if not bases.is_ancestor_of_remote(base, theirs):
            return Snapshot(), theirs
        return base, theirs

    def _merge_into_store(self, blob_ids_by_path: dict[str, str], data_files: dict[str, bytes]) -> _PlannedPush | None:
        """Merge the remote's files into the store. Return the push that is needed, or None if the remote is current."""
        base, theirs = self._load_base_and_remote(blob_ids_by_path, data_files)
        purged_count = purges.apply_remote_purges_to_store(self._store, theirs, self._codec)
        if purged_count:
            self._git_dir_holds_purged_text = True
            # The purge has cleaned the saved base too.
            base, theirs = self._load_base_and_remote(blob_ids_by_path, data_files)

        shares_diary = self._should_share_diary(theirs)
        latest_change = bases.find_latest_change(self._store)
        push = None
        with Change(self._store, history.SYNC_ACTION) as change:
            change.effect_reader = self._started_by
            local = LocalSide(change, self._codec, base, theirs, shares_diary=shares_diary, as_is=self._as_is)
            if base.purged != local.snapshot.purged or local.snapshot.purged != theirs.purged:
                self._git_dir_holds_purged_text = True

            merged = merge_with_remote(local, theirs)
            merged.for_remote.without_diary = self._machines_without_diary(theirs)
            local.write_merged(merged.for_this_machine)

            # The base is saved in the same change as the merged files, or after a kill their counts would be added
            # again. It includes this machine's latest change only if there is nothing to push.
            needs_push = merged.for_remote != theirs
            last_change_in_base = latest_change
            if needs_push:
                last_change_in_base = base.last_change
            self._save_base_if_changed(local, merged.base_until_pushed, last_change_in_base)
            self._save_remote_address(change)
            _log_edit_conflicts(change, merged.edit_conflicts)
            if needs_push:
                push = self._plan_push(local, merged.for_remote, theirs, blob_ids_by_path, latest_change)

        self._add_attempt_to_result(local, merged, theirs, purged_count)
        if not theirs.has_links:
            received_ids = changed_keys(local.snapshot.patterns, merged.for_this_machine.patterns)
            self._pattern_ids_from_earlier_release.update(received_ids)
        return push

    def _should_share_diary(self, theirs: Snapshot) -> bool:
        """True if this machine's diary entries, reports and logs take part in the sync."""
        # A machine that got its remote from CLAUDE_MEMORY_SYNC, such as a container, has no settings of its own. So it
        # follows the user's other machines.
        if sync_folder.read_remote_file(self._store).get("by_variable") and theirs.without_diary:
            return False
        return bool(self._store.settings["sync_diary"])

    def _machines_without_diary(self, theirs: Snapshot) -> dict[str, str]:
        """Return the machines that do not sync their diary, and since when, with this machine's entry up to date."""
        machines = {machine: since for machine, since in theirs.without_diary.items() if machine != self._machine_id}
        if not self._store.settings["sync_diary"]:
            machines[self._machine_id] = theirs.without_diary.get(self._machine_id, clock.iso_timestamp())
        return machines

    def _save_base_if_changed(self, local: LocalSide, new_base: Snapshot, last_change: HistoryPosition | None) -> None:
        """Write base.json, unless it holds this snapshot and this position in history already."""
        # Restoring a lost item removes it from `local.base`, which then differs from the file.
        has_restored_items = any(local.restored.values())
        if new_base != local.base or last_change != local.base.last_change or has_restored_items:
            data = bases.serialize_base(self._codec.encode(new_base), new_base.documents, last_change)
            local.change.write(self._store.path(sync_folder.BASE_FILE), data)

    def _save_remote_address(self, change: Change) -> None:
        """Save the remote's URL and this machine's id for the next sync."""
        address = sync_folder.read_remote_file(self._store) | {"url": self._remote.url, "machine": self._machine_id}
        change.write(self._store.path(sync_folder.REMOTE_FILE), files.encode_json_file(address))

    def _plan_push(
        self,
        local: LocalSide,
        merged: Snapshot,
        theirs: Snapshot,
        blob_ids_by_path: dict[str, str],
        latest_change: HistoryPosition | None,
    ) -> _PlannedPush:
        """Return the push that brings the remote up to `merged`, and save the base that will hold once it arrives."""
        push_number = bases.next_push_number(self._store, theirs.machines.get(self._machine_id, 0))
        new_remote = replace(merged, machines=theirs.machines | {self._machine_id: push_number})
        data_files = self._codec.encode(new_remote)

        new_base = local.with_held_back_items_from(local.base, new_remote)
        base_data_files = data_files
        if new_base != new_remote:
            base_data_files = self._codec.encode(new_base)
        serialized_base = bases.serialize_base(base_data_files, new_base.documents, latest_change)
        bases.save_pending_push(local.change, push_number, serialized_base)

        changed_files = _find_changed_data_files(blob_ids_by_path, data_files)
        for path in changed_keys(theirs.documents, new_remote.documents):
            if path in new_remote.documents:
                changed_files[path] = self._codec.blobs[new_remote.documents[path]]
            else:
                changed_files[path] = None
        return _PlannedPush(push_number, changed_files, drops_history=new_remote.purged != theirs.purged)

    def _add_attempt_to_result(
        self, local: LocalSide, merged: MergedSnapshots, theirs: Snapshot, purged_count: int
    ) -> None:
        """Add what one merge did to the sync's result. An attempt whose push failed has still changed the store."""
        before = local.snapshot
        after = merged.for_this_machine
        if not local.shares_diary:
            after = replace(after, documents={})

        changed = _changed_keys_by_part(before, after)
        received = _count_items({part: changed[part] - local.restored[part] for part in PARTS})
        restored = _count_items({part: local.restored[part] & after.items_of(part).keys() for part in PARTS})
        removed = self._describe_removals(before, after)
        effect = local.change.differences

        earlier = self._result
        change_to_undo = earlier.change
        latest_change = bases.find_latest_change(self._store)
        has_taken_away = bool(removed) or any(difference.change == "stops" for difference in effect)
        if latest_change and has_taken_away:
            change_to_undo = latest_change.change_id

        self._result = earlier._replace(
            sent=_count_items(_changed_keys_by_part(theirs, merged.for_remote)),
            received=TransferCounts(*(old + new for old, new in zip(earlier.received, received, strict=True))),
            restored=TransferCounts(*map(max, earlier.restored, restored)),
            removed=earlier.removed + removed,
            change=change_to_undo,
            effect=[*earlier.effect, *effect],
            purged=earlier.purged + purged_count,
            overruled=earlier.overruled + merged.edit_conflicts,
            renumbered=earlier.renumbered | merged.new_document_paths,
        )

    def _describe_removals(self, before: Snapshot, after: Snapshot) -> list[str]:
        """Return a line for each pattern, guard and rule that the sync took away, then each deleted document's path."""
        descriptions = []
        retired_ids = set()
        for pattern_id in changed_keys(before.patterns, after.patterns):
            old_pattern = before.patterns.get(pattern_id)
            new_pattern = after.patterns.get(pattern_id, {})
            if not old_pattern or not old_pattern["active"]:
                continue

            text = old_pattern["pattern"]
            if old_pattern.get("private") and self._started_by.is_agent:
                text = "a private pattern"
            if not new_pattern.get("active"):
                descriptions.append(text)
                retired_ids.add(pattern_id)
            elif len(guards_of(new_pattern)) < len(guards_of(old_pattern)):
                descriptions.append(f"a guard of {text}")

        demoted_ids = before.rules.keys() - after.rules.keys() - retired_ids
        descriptions += [f"{before.rules[rule_id]['rule']} (as a rule)" for rule_id in demoted_ids]
        return sorted(descriptions) + sorted(before.documents.keys() - after.documents.keys())


def _log_edit_conflicts(change: Change, edit_conflicts: list[EditConflict]) -> None:
    """Append a line to the sync log for each field that both sides edited, saying whose edit was kept."""
    lines = [f"{clock.iso_timestamp()} {conflict.id} {conflict.field} {conflict.kept}\n" for conflict in edit_conflicts]
    if lines:
        change.append_lines(sync_folder.OVERRULED_LOG_FILE, "".join(lines), undoable=False)


def _find_changed_data_files(
    remote_blob_ids: dict[str, str], new_data_files: dict[str, bytes]
) -> dict[str, bytes | None]:
    """Return by path the contents of each data file that differs from the remote's, and None for each to delete."""
    changed_files: dict[str, bytes | None] = {}
    for path, data in new_data_files.items():
        if git.compute_blob_id(data) != remote_blob_ids.get(path):
            changed_files[path] = data
    for path in remote_blob_ids:
        if is_data_path(path) and path not in new_data_files:
            changed_files[path] = None
    return changed_files
