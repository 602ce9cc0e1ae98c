"""Runs the work of a command, a request or a hook on the store, with the upkeep that goes before and after it."""

from __future__ import annotations

from collections.abc import Callable

from claude_memory.light_typing import TypeVar
from claude_memory.store.store import Store
from claude_memory.upkeep import upgrade

T = TypeVar("T")


def run(store: Store, work: Callable[[Store], T]) -> T:
    """Return `work(store)`, after upgrading old records and repairing a corrupt index if need be.

    If the work changed any guards, the guard cache is refreshed afterwards.
    """
    from claude_memory.store.index import repair

    upgrade.ensure(store)
    try:
        return repair.run(store, work)
    finally:
        if store.with_new_guards:
            from claude_memory.guards import cache

            cache.refresh(store)
