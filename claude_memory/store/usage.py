"""usage.json: the totals of what hooks have done, for `report`."""

from __future__ import annotations

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import Any
from claude_memory.store.store import Store

FILE_NAME = "usage.json"
LAST_STOPPED = "last_stopped"  # by id, when its guard last stopped a call


def read(store: Store) -> dict[str, Any]:
    data = store.read(FILE_NAME)
    try:
        return files.parse_object(data, FILE_NAME)
    except Unusable:
        return {}  # Broken counters start again, and never stand in the way of a write.


def add(totals: dict[str, Any], event: dict[str, Any]) -> None:
    for counter in ("delivered", "blocked", "paused", "overridden"):
        for identifier in event.get(counter, ()):
            counts = totals.setdefault(counter, {})
            counts[identifier] = counts.get(identifier, 0) + 1
    for identifier in (*event.get("blocked", ()), *event.get("paused", ())):
        totals.setdefault(LAST_STOPPED, {})[identifier] = event["at"]
    for counter in ("sessions", "prompts", "recalls", "tokens"):
        totals[counter] = totals.get(counter, 0) + event.get(counter, 0)
