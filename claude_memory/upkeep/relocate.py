"""Follows a repository that has moved."""

import os
from typing import NamedTuple

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Receipt, receipt
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.index.catalog import Catalog
from claude_memory.index.filters import EVERYTHING
from claude_memory.rules import membership
from claude_memory.store.store import Store


class Relocated(NamedTuple):
    outcome: str
    patterns: int
    receipt: Receipt


def relocate(store: Store, old: str, retire: bool = False) -> Relocated:
    """Gives this project the patterns and private rules of the project that was at `old`, or retires them."""
    old = os.path.realpath(os.path.expanduser(old))
    if not retire:
        if not store.checkout:
            raise BadInput(f"{store.folder} is not in a git repository. Run this in the project's new place.")
        store.refuse_if_excluded(store.folder)
    new = store.project_key or old
    with Change(store, "relocate") as change:
        found = Catalog(store, all_projects=True).select(EVERYTHING._replace(project=old))
        ids = [memory.id for memory in found]
        if not ids:
            raise NotFound(
                f"No pattern belongs to {old}. `claude-memory list-patterns --all-projects` shows each one's project."
            )
        rules = change.rules().rules
        for identifier in ids:
            pattern = membership.local(change, identifier)
            if retire:
                change.put(pattern | {"active": False})
                rules.pop(identifier, None)
            else:
                change.put(pattern | {"project": new})
                if identifier in rules:
                    rules[identifier] = rules[identifier] | {"project": new}
    return Relocated("retired" if retire else "moved", len(ids), receipt(change, []))
