"""usage.json: the totals of what hooks have done, for `report`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from claude_memory.core import clock, files
from claude_memory.core.errors import Unusable
from claude_memory.store import inbox
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.changes.change import Change


FILE_NAME = "usage.json"
LAST_STOPPED = "last_stopped"  # by id, when its guard last stopped a call


def read(store: Store) -> dict[str, Any]:
    data = store.read(FILE_NAME)
    try:
        return files.parse_object(data, FILE_NAME)
    except Unusable:
        return {}  # Broken counters start again, and never stand in the way of a write.


def fold_inbox(change: Change) -> None:
    store, totals = change.store, read(change.store)
    accesses: dict[str, tuple[str, int]] = {}
    for event in inbox.peek(store) if change.dry_run else inbox.take(store):
        for identifier in event.get("accessed", ()):
            accesses[identifier] = event["at"], accesses.get(identifier, ("", 0))[1] + 1
        for counter in ("delivered", "blocked", "paused", "overridden"):
            for identifier in event.get(counter, ()):
                counts = totals.setdefault(counter, {})
                counts[identifier] = counts.get(identifier, 0) + 1
        for identifier in (*event.get("blocked", ()), *event.get("paused", ())):
            totals.setdefault(LAST_STOPPED, {})[identifier] = event["at"]
        for counter in ("sessions", "prompts", "recalls", "tokens"):
            totals[counter] = totals.get(counter, 0) + event.get(counter, 0)
    for identifier, (at, times) in accesses.items():
        if pattern := change.stored(identifier):
            change.access([identifier], max(at, pattern.get("lastAccessed", at), key=clock.seconds), times)
    change.write(store.path(FILE_NAME), files.json_file(totals))
    change.write(store.path("inbox", inbox.FOLDING), None)
