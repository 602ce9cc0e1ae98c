"""Runs the work of a command, a request or a hook on the store, with the upkeep that goes before and after it."""

from __future__ import annotations

from collections.abc import Callable

from claude_memory.light_typing import TypeVar
from claude_memory.store.store import Store
from claude_memory.upkeep import upgrade

T = TypeVar("T")


def run_with_upkeep(store: Store, work: Callable[[Store], T]) -> T:
    """Return `work(store)`, after upgrading old records and repairing a corrupt index if need be.

    If the work changed any guards, the guard cache is refreshed afterwards.
    """
    from claude_memory.store.index import database

    upgrade.ensure_upgraded(store)
    try:
        return database.run_with_repair(store, work)
    finally:
        if store.sources_with_changed_guards:
            from claude_memory.guards import cache

            cache.refresh_guard_caches(store)
