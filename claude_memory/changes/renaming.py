"""Brings records under their project's present name, so that no writer takes one project for two."""

from __future__ import annotations

from typing import TYPE_CHECKING

from claude_memory.core import known_projects
from claude_memory.index import items
from claude_memory.store.sources import RULES

if TYPE_CHECKING:
    from claude_memory.changes.change import Change


def settle(change: Change) -> None:
    known = known_projects.load()
    former = [name for name in known.renamed if known.current(name) != name and not change.store.excludes(name)]
    for source, identifier, name in items.in_projects(change.db, former) if former else ():
        if source == RULES:
            rules = change.rules()
            # In `before` too, since this is no change of the user's: it needs no consent, and is not undone.
            for side in (rules.rules, rules.before):
                side[identifier] = side[identifier] | {"project": known.current(name)}
            change.write(rules.path, rules.render())
        elif pattern := change.stored(identifier):
            change.restate(pattern | {"project": known.current(name)})
