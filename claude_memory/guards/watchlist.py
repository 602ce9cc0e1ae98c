"""The guards that hold in one folder, and the folders whose guards bear on one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from claude_memory.core import projects
from claude_memory.guards.cache import GuardCache
from claude_memory.guards.shell import skim
from claude_memory.guards.triggers import FirstLook, TriggerKind
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.memory import Memory

_MOST_FOLDERS = 20


class Watchlist:
    def __init__(self, store: Store, is_own: bool = True) -> None:
        self.store = store
        self.is_own = is_own  # of the project that the call is made in, which also answers for global memory
        self._caches = [GuardCache(store, source) for source in store.sources]

    @property
    def problems(self) -> list[str]:
        return [cache.problem for cache in self._caches if cache.problem]

    def triggers(self, kind: TriggerKind) -> list[str]:
        return [text for cache in self._caches for scope in self.store.scopes for text in cache.triggers(scope, kind)]

    def may_concern(self, look: FirstLook, *kinds: TriggerKind) -> bool:
        return any(look.finds(kind, text) for kind in kinds for text in self.triggers(kind))

    def memories(self, is_wanted: Callable[[TriggerKind, str], bool] = lambda kind, text: True) -> list[Memory]:
        """Those with a guard in force and a trigger that is wanted. They hold only the fields that a guard needs."""
        from claude_memory.core import clock, holding

        wanted: dict[str, None] = {}
        for cache in reversed(self._caches):
            cache.preload_globs()
            for identifier, triggers in cache.body["triggers"].items():
                if any(is_wanted(*trigger) for trigger in triggers):
                    wanted[identifier] = None
        needed = self._with_linking(wanted)
        patterns, *rules_files = self._caches
        rules = [(self.store.held(cache.source.name), cache.rules(needed)) for cache in rules_files]
        records = holding.StoredRecords(patterns.body["records"], rules).only(needed)
        judged = holding.what_holds(records, self.store.place, clock.local_day())
        return [judged[identifier] for identifier in wanted if identifier in judged and judged[identifier].guards]

    def _with_linking(self, ids: Iterable[str]) -> list[str]:
        """These, and all that link to them or to a rule that they replaced."""
        found = dict.fromkeys(ids)
        waiting = list(found)
        while waiting:
            name = waiting.pop()
            for cache in self._caches:
                replaced = cache.body["records"].get(name, {}).get("supersedes", ())
                for related in (*cache.body["linking"].get(name, ()), *replaced):
                    if related not in found:
                        found[related] = None
                        waiting.append(related)
        return list(found)


def for_call(store: Store, cwd: str, command: str = "") -> list[Watchlist]:
    """Of its own project, those that the command enters, and the repositories in which any of them is nested."""
    own = store.checkout
    others: dict[str, None] = {}
    starts = [own.enclosing] if own else []
    folder = cwd
    for step in skim.folders_in(command)[:_MOST_FOLDERS]:
        # A step may start from the one before it, or, after a subshell or a `git -C`, afresh.
        folder, afresh = (os.path.join(start, os.path.expanduser(step)) for start in (folder, cwd))
        starts += [projects.find(one) for one in {folder, afresh} if os.path.isdir(one)]
    for checkout in starts:
        while checkout and checkout.root not in others and not (own and checkout.root == own.root):
            # A worktree may lie inside its main checkout, whose guards are its own over again.
            if not (own and checkout.main == own.main and projects.is_within(own.root, checkout.root)):
                others[checkout.root] = None
            checkout = checkout.enclosing
    return [Watchlist(store), *(Watchlist(store.at(root), is_own=False) for root in others)]
