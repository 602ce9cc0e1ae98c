"""One sync: fetch, merge into the store, push. The store's lock is never held while the network is used."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypedDict, cast

from claude_memory.core import clock, files, remotes
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.sharing.sync import bases, git, purges
from claude_memory.sharing.sync.local import Local, differing
from claude_memory.sharing.sync.merging import Merge, Overruled
from claude_memory.sharing.sync.snapshot import MARKER, Codec, Snapshot, is_data, is_document, machines_in
from claude_memory.store import lock, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.index import database
from claude_memory.store.store import PATIENCE, Store

_TRIES = 5


class Transferred(NamedTuple):
    patterns: int = 0
    rules: int = 0
    entries: int = 0
    reports: int = 0


class Synced(NamedTuple):
    remote: str
    sent: Transferred
    received: Transferred
    purged: int
    overruled: list[Overruled]
    renumbered: dict[str, str]
    dry_run: bool


class _RemoteFile(TypedDict, total=False):
    url: str
    machine: str  # this one's name in the remote


def sync(
    store: Store, url: str | None, dry_run: bool, announce: Callable[[str, Transferred], None], may_prompt: bool
) -> Synced:
    """Syncs with the remote. `announce` is told what will leave the machine for a new remote, and may refuse."""
    kept = _remote_file(store)
    url = git.address(url) if url else kept.get("url")
    if not url:
        raise BadInput("No remote is set. Give the URL of an empty, private git repository: sync-store URL")
    is_new = url != kept.get("url")
    if is_new and not (dry_run or store.actor.speaks_for_user):
        raise BadInput("Sending the store to a new remote needs consent. Show the user --dry-run, then add --yes.")
    # Private patterns are merged and purged too. The result holds no text.
    own = store.as_actor(store.actor._replace(is_agent=False))
    try:
        name = remotes.name(url)
        result = Synced(name, Transferred(), Transferred(), 0, [], {}, dry_run)
        if dry_run:
            return result._replace(sent=_unsent(own, is_new))
        if is_new:
            announce(name, _unsent(own, is_new))
        with _one_at_a_time(own):
            return _Sync(own, url, may_prompt, result).run()
    finally:
        database.close(own)


def _remote_file(store: Store) -> _RemoteFile:
    return cast(_RemoteFile, files.parse_object(store.read(sync_folder.REMOTE), store.path(sync_folder.REMOTE)))


def _unsent(store: Store, is_new: bool) -> Transferred:
    codec = Codec()
    with Change(store, None, dry_run=True) as change:
        base = Snapshot() if is_new else bases.load(store, codec)
        return _between(base, Merge(Local(change, codec, replace(base)), base).shared)


def _between(before: Snapshot, after: Snapshot) -> Transferred:
    documents = differing(before.documents, after.documents)
    entries = sum(path.startswith("diary/") for path in documents)
    patterns, rules = differing(before.patterns, after.patterns), differing(before.rules, after.rules)
    return Transferred(len(patterns), len(rules), entries, len(documents) - entries)


@contextlib.contextmanager
def _one_at_a_time(store: Store) -> Iterator[None]:
    files.private_folder(store.path(sync_folder.FOLDER))
    release = lock.acquire(store.path(sync_folder.LOCK), PATIENCE)
    try:
        yield
    finally:
        release()


class _Push(NamedTuple):
    number: int
    changed: dict[str, bytes | None]
    drops_history: bool


class _Sync:
    def __init__(self, store: Store, url: str, may_prompt: bool, result: Synced) -> None:
        self.store, self.result, self.codec = store, result, Codec()
        self.remote = git.Remote(store.path(sync_folder.GIT), url, may_prompt)
        kept = _remote_file(store)
        self.machine: str = kept.get("machine") or os.urandom(6).hex()
        self.holds_purged_text = False

    def run(self) -> Synced:
        running = self.store.path(sync_folder.FOLDER, "running")
        if os.path.exists(running):
            sync_folder.discard_git(self.store)  # A killed git leaves its locks behind.
        with self.store:
            files.keep(running, b"")
        try:
            for tries_left in reversed(range(_TRIES)):
                head = self.remote.fetch()
                try:
                    self._exchange(head)
                    break
                except git.GitFailed:
                    if not tries_left or self.remote.head() == head:
                        raise
        finally:
            if self.holds_purged_text:
                sync_folder.discard_git(self.store)
            os.remove(running)
        return self.result

    def _exchange(self, head: str) -> None:
        tree = self.remote.tree(head) if head else {}
        if head and MARKER not in tree:
            sync_folder.discard_git(self.store)
            raise self.remote.not_a_store()
        blobs = self.remote.blobs({blob for path, blob in tree.items() if is_data(path)})
        data = {path: blobs[blob] for path, blob in tree.items() if is_data(path)}
        with self.store:
            push = self._merge(tree, data)
        if push:
            self.remote.push(head, push.changed, push.drops_history)
            bases.confirm(self.store, push.number)

    def _sides(self, tree: dict[str, str], data: dict[str, bytes]) -> tuple[Snapshot, Snapshot]:
        """The base and the remote."""
        try:
            bases.confirm(self.store, machines_in(data).get(self.machine, 0))
            base = bases.load(self.store, self.codec)
            theirs = self.codec.decode(data, {path: blob for path, blob in tree.items() if is_document(path)})
        except (ValueError, RecursionError) as error:
            raise Unusable(f"{self.remote.name} holds a damaged record ({error}). Revert its last commit.") from None
        if not bases.precedes(base, theirs):
            base = Snapshot()
        wanted = {blob for path, blob in theirs.documents.items() if blob != base.documents.get(path)}
        if not os.path.isdir(self.store.path("diary")):
            wanted = set(theirs.documents.values())
        self.codec.blobs |= self.remote.blobs(wanted)
        return base, theirs

    def _merge(self, tree: dict[str, str], data: dict[str, bytes]) -> _Push | None:
        store = self.store
        base, theirs = self._sides(tree, data)
        if purged := purges.apply_here(store, theirs, self.codec):
            self.holds_purged_text = True
            base, theirs = self._sides(tree, data)  # The purge has cleaned the base too.
        with Change(store, None) as change:
            local = Local(change, self.codec, base)
            self.holds_purged_text |= not base.purged == local.snapshot.purged == theirs.purged
            merge = Merge(local, theirs)
            local.write(merge.here)
            # In one change with the merged files, or a kill would leave their counts to be added again.
            if (common := merge.common) != base:
                change.write(store.path(sync_folder.BASE), bases.packed(self.codec.encode(common), common.documents))
            address = {"url": self.remote.url, "machine": self.machine}
            change.write(store.path(sync_folder.REMOTE), files.json_file(address))
            if lines := [f"{clock.stamp()} {one.id} {one.field} {one.kept}\n" for one in merge.overruled]:
                change.append_lines(sync_folder.LOG, "".join(lines), undoable=False)
            push = self._plan_push(change, merge, base, theirs, tree) if merge.shared != theirs else None
        received = map(sum, zip(self.result.received, _between(local.snapshot, merge.here), strict=True))
        self.result = self.result._replace(
            sent=_between(theirs, merge.shared),
            received=Transferred(*received),
            purged=self.result.purged + purged,
            overruled=self.result.overruled + merge.overruled,
            renumbered=self.result.renumbered | merge.renumbered,
        )
        return push

    def _plan_push(self, change: Change, merge: Merge, base: Snapshot, theirs: Snapshot, tree: dict[str, str]) -> _Push:
        number = bases.next_number(self.store, theirs.machines.get(self.machine, 0))
        shared = replace(merge.shared, machines=theirs.machines | {self.machine: number})
        data, common = self.codec.encode(shared), merge.holding(shared, base)
        kept = data if common == shared else self.codec.encode(common)
        bases.record_push(change, number, bases.packed(kept, common.documents))
        changed: dict[str, bytes | None] = {
            path: one for path, one in data.items() if git.blob_id(one) != tree.get(path)
        }
        changed |= {path: None for path in tree if is_data(path) and path not in data}
        for path in differing(theirs.documents, shared.documents):
            changed[path] = self.codec.blobs[shared.documents[path]] if path in shared.documents else None
        return _Push(number, changed, drops_history=shared.purged != theirs.purged)
