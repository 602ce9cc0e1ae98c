"""One sync: fetch, merge into the store, push. The store's lock is never held while the network is used."""

import contextlib
import copy
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from claude_memory.core import clock, files, remotes
from claude_memory.core.effect import Difference
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.memory import guards_of
from claude_memory.sharing.sync import bases, git, purges
from claude_memory.sharing.sync.local import Local
from claude_memory.sharing.sync.merging import Merge, Overruled
from claude_memory.sharing.sync.snapshot import (
    MARKER,
    PARTS,
    Codec,
    Mark,
    Snapshot,
    differing,
    is_data,
    is_document,
    machines_in,
)
from claude_memory.store import history, lock, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.index import database
from claude_memory.store.store import PATIENCE, Store
from claude_memory.upkeep import old_links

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
    restored: Transferred  # that was missing or out of date here, with no record of why
    removed: list[str]  # here, as on another machine: each text that the actor may see, or each path
    change: str | None  # with which `undo` takes the removals back
    purged: int
    overruled: list[Overruled]
    renumbered: dict[str, str]
    dry_run: bool
    effect: Sequence[Difference] = ()  # on this machine


def sync(
    store: Store,
    url: str | None,
    dry_run: bool,
    announce: Callable[[str, Transferred], None],
    may_prompt: bool,
    as_is: bool = False,
) -> Synced:
    """Syncs with the remote. `announce` is told what will leave the machine for a new remote, and may refuse.

    With `as_is`, what is missing from this machine's files was deleted on purpose.
    """
    kept = sync_folder.remote(store)
    url = url or kept.get("url") or os.environ.get(sync_folder.VARIABLE)
    url = url and sync_folder.address(url)
    if not url:
        raise BadInput("No remote is set. Give the URL of an empty, private git repository: sync-store URL")
    is_new = url != kept.get("url")
    if is_new and not (dry_run or store.actor.speaks_for_user):
        raise BadInput("Sending the store to a new remote needs consent. Show the user --dry-run, then add --yes.")
    # Private patterns are merged and purged too. The result holds no text.
    own = store.as_actor(store.actor._replace(is_agent=False))
    try:
        name = remotes.name(url)
        result = Synced(name, Transferred(), Transferred(), Transferred(), [], None, 0, [], {}, dry_run)
        if dry_run:
            return result._replace(sent=_unsent(own, is_new, as_is))
        if is_new:
            announce(name, _unsent(own, is_new, as_is))
            database.close(own)
            own = own.at(own.folder)  # The answer may have changed a setting.
        with _one_at_a_time(own):
            return _Sync(own, url, may_prompt, result, as_is, store.actor.is_agent).run()
    finally:
        database.close(own)


def _unsent(store: Store, is_new: bool, as_is: bool) -> Transferred:
    codec = Codec()
    with Change(store, None, dry_run=True) as change:
        base = Snapshot() if is_new else bases.load(store, codec)
        return _between(
            base,
            Merge(
                Local(change, codec, copy.deepcopy(base), Snapshot(), store.settings["sync_diary"], as_is), base
            ).shared,
        )


def _between(before: Snapshot, after: Snapshot) -> Transferred:
    return _counted(*(differing(getattr(before, part), getattr(after, part)) for part in PARTS))


def _takes_away(effect: Sequence[Difference]) -> bool:
    return any(difference.change == "stops" for difference in effect)


def _counted(patterns: Collection[str], rules: Collection[str], documents: Collection[str]) -> Transferred:
    entries = sum(path.startswith("diary/") for path in documents)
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
    def __init__(
        self, store: Store, url: str, may_prompt: bool, result: Synced, as_is: bool, for_an_agent: bool
    ) -> None:
        self.store, self.result, self.codec = store, result, Codec()
        self.remote = git.Remote(store.path(sync_folder.GIT), url, may_prompt)
        self.codec.fetch, self.as_is, self.for_an_agent = self.remote.blobs, as_is, for_an_agent
        kept = sync_folder.remote(store)
        self.machine: str = kept.get("machine") or os.urandom(6).hex()
        self.holds_purged_text = False
        self._from_earlier_release: list[str] = []  # the ids of patterns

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
            if self._from_earlier_release:
                old_links.upgrade_arrivals(self.store, set(self._from_earlier_release))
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
        return base, theirs

    def _merge(self, tree: dict[str, str], data: dict[str, bytes]) -> _Push | None:
        store = self.store
        base, theirs = self._sides(tree, data)
        if purged := purges.apply_here(store, theirs, self.codec):
            self.holds_purged_text = True
            base, theirs = self._sides(tree, data)  # The purge has cleaned the base too.
        # A container has no settings of its own, so it follows the user's other machines.
        is_diary_kept_out = sync_folder.remote(store).get("by_variable") and theirs.without_diary
        shares_diary = store.settings["sync_diary"] and not is_diary_kept_out
        latest = bases.latest_change(store)
        with Change(store, history.SYNC) as change:
            local = Local(change, self.codec, base, theirs, shares_diary, self.as_is)
            self.holds_purged_text |= not base.purged == local.snapshot.purged == theirs.purged
            merge = Merge(local, theirs)
            others = {name: at for name, at in theirs.without_diary.items() if name != self.machine}
            own = (
                {}
                if store.settings["sync_diary"]
                else {self.machine: theirs.without_diary.get(self.machine, clock.stamp())}
            )
            merge.shared.without_diary = others | own
            local.write(merge.here)
            # In one change with the merged files, or a kill would leave their counts to be added again.
            common, since = merge.common, latest if merge.shared == theirs else base.since
            if common != base or since != base.since or any(local.restored.values()):
                packed = bases.packed(self.codec.encode(common), common.documents, since)
                change.write(store.path(sync_folder.BASE), packed)
            address = sync_folder.remote(store) | {"url": self.remote.url, "machine": self.machine}
            change.write(store.path(sync_folder.REMOTE), files.json_file(address))
            if lines := [f"{clock.stamp()} {one.id} {one.field} {one.kept}\n" for one in merge.overruled]:
                change.append_lines(sync_folder.LOG, "".join(lines), undoable=False)
            push = self._plan_push(change, merge, base, theirs, tree, latest) if merge.shared != theirs else None
        here = merge.here if local.shares_diary else replace(merge.here, documents={})
        restored = _counted(*(local.restored[part] & getattr(here, part).keys() for part in PARTS))
        arrived = (
            set(differing(getattr(local.snapshot, part), getattr(here, part))) - local.restored[part] for part in PARTS
        )
        received = map(sum, zip(self.result.received, _counted(*arrived), strict=True))
        removed, recorded = self._removed(local.snapshot, here), bases.latest_change(store)
        if not theirs.has_links:
            self._from_earlier_release += differing(local.snapshot.patterns, here.patterns)
        effect = [self._as_shown(difference, local.snapshot, here) for difference in change.differences]
        self.result = self.result._replace(
            sent=_between(theirs, merge.shared),
            received=Transferred(*received),
            restored=Transferred(*map(max, self.result.restored, restored)),
            removed=self.result.removed + removed,
            change=recorded.change if (removed or _takes_away(effect)) and recorded else self.result.change,
            effect=[*self.result.effect, *effect],
            purged=self.result.purged + purged,
            overruled=self.result.overruled + merge.overruled,
            renumbered=self.result.renumbered | merge.renumbered,
        )
        return push

    def _as_shown(self, difference: Difference, *sides: Snapshot) -> Difference:
        is_private = any(side.patterns.get(difference.id, {}).get("private") for side in sides)
        return difference.without_text() if is_private and self.for_an_agent else difference

    def _removed(self, before: Snapshot, after: Snapshot) -> list[str]:
        texts, retired = [], set()
        for key in before.patterns.keys() & differing(before.patterns, after.patterns):
            old, new = before.patterns[key], after.patterns.get(key, {})
            text = "a private pattern" if old.get("private") and self.for_an_agent else old["pattern"]
            if old["active"] and not new.get("active"):
                texts.append(text)
                retired.add(key)
            elif old["active"] and len(guards_of(new)) < len(guards_of(old)):
                texts.append(f"a guard of {text}")
        demoted = before.rules.keys() - after.rules.keys() - retired
        texts += [f"{before.rules[key]['rule']} (as a rule)" for key in demoted]
        return sorted(texts) + sorted(before.documents.keys() - after.documents.keys())

    def _plan_push(
        self, change: Change, merge: Merge, base: Snapshot, theirs: Snapshot, tree: dict[str, str], latest: Mark | None
    ) -> _Push:
        number = bases.next_number(self.store, theirs.machines.get(self.machine, 0))
        shared = replace(merge.shared, machines=theirs.machines | {self.machine: number})
        data, common = self.codec.encode(shared), merge.holding(shared, base)
        kept = data if common == shared else self.codec.encode(common)
        bases.record_push(change, number, bases.packed(kept, common.documents, latest))
        changed: dict[str, bytes | None] = {
            path: one for path, one in data.items() if git.blob_id(one) != tree.get(path)
        }
        changed |= {path: None for path in tree if is_data(path) and path not in data}
        for path in differing(theirs.documents, shared.documents):
            changed[path] = self.codec.blobs[shared.documents[path]] if path in shared.documents else None
        return _Push(number, changed, drops_history=shared.purged != theirs.purged)
