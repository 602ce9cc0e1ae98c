"""Follows a repository that has moved."""

import os
from typing import Any

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import receipt
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.rules import membership
from claude_memory.store.store import Store


def relocate(store: Store, old: str, retire: bool = False) -> dict[str, Any]:
    """Gives this project the patterns and private rules of the project that was at `old`, or retires them."""
    old = os.path.realpath(os.path.expanduser(old))
    if not retire and not store.checkout:
        raise BadInput(f"{store.folder} is not in a git repository. Run this in the project's new place.")
    with Change(store, "relocate") as change:
        ids = [row[0] for row in store.cache.rows("SELECT id FROM items WHERE source = 'patterns' AND scope = ?", old)]
        if not ids:
            raise NotFound(
                f"No pattern belongs to {old}. `claude-memory list-patterns --all-projects` shows each one's project."
            )
        rules = change.rules().rules
        for identifier in ids:
            pattern = membership.local(change, identifier)
            change.put(pattern | {"active": False} if retire else pattern | {"project": store.project_key or old})
            if identifier in rules and retire:
                del rules[identifier]
            elif identifier in rules:
                rules[identifier] = rules[identifier] | {"project": store.project_key or old}
    return {"outcome": "retired" if retire else "moved", "patterns": len(ids), "receipt": receipt(change, [])}
