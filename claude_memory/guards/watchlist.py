"""The guards that hold in one folder."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from claude_memory.core.memory import Memory
from claude_memory.guards.clues import Clues
from claude_memory.index.guard_files import GuardFile
from claude_memory.store.store import Store
from claude_memory.text import globs


class Watchlist:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._files = [GuardFile(store, source) for source in store.sources]

    @property
    def problems(self) -> list[str]:
        return [file.problem for file in self._files if file.problem]

    def needles(self, kind: str) -> list[str]:
        return [needle for file in self._files for scope in self._store.scopes for needle in file.needles(scope, kind)]

    def may_concern(self, clues: Clues, *kinds: str) -> bool:
        return any(clues.fit(kind, needle) for kind in kinds for needle in self.needles(kind))

    def memories(self, fits: Callable[[str, str], bool] = lambda kind, needle: True) -> list[Memory]:
        """Those with a guard in force and a needle that fits. They hold only the fields that a guard needs."""
        patterns, *rule_files = self._files
        every = (item for file in self._files for item in file.body["needles"].items())
        wanted = {identifier for identifier, pairs in every if any(fits(*pair) for pair in pairs)}
        for file in self._files:
            globs.preload(file.body["globs"])
        # A checked-in rule with no guard leaves its author's in force.
        ruled = {key for file in rule_files for key in file.body["records" if file.source.root else "ids"]}
        own: dict[str, Any] = patterns.body["records"]
        found = [
            Memory(own.get(identifier), rule, self._store.held(file.source.name))
            for file in rule_files
            for identifier, rule in file.body["records"].items()
            if identifier in wanted
        ]
        found += [Memory(pattern) for key, pattern in own.items() if key in wanted and key not in ruled]
        return [one for one in found if one.guards and (one.is_checked_in or (one.project or "") in self._store.scopes)]
