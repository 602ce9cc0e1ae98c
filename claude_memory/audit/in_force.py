"""What is in force here, by reach, and what is not though one might think so."""

from typing import Any, NamedTuple

from claude_memory.core import json_data
from claude_memory.core.memory import Memory
from claude_memory.learn import contradictions
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store

PLACES = "In part of this project", "In this project", "In every project"


class NotInForce(NamedTuple):
    rule: Memory
    why: str


class RulesHere(NamedTuple):
    rules: list[Memory]  # the narrowest first; then guarded ones, shared ones and the latest
    not_in_force: list[NotInForce]

    def as_data(self) -> dict[str, Any]:
        exceptions = {rule.id: rule.exception_ids for rule in self.rules if rule.exception_ids}
        return dict(json_data.plain(self._asdict() | {"exceptions": exceptions}))


def place(memory: Memory) -> str:
    if not memory.is_local:
        return PLACES[2]
    return PLACES[0] if "paths" in memory.fields else PLACES[1]


def here(store: Store) -> RulesHere:
    catalog = Catalog(store)
    everything = catalog.everything()
    rules = [memory for memory in everything if memory.is_in_force]
    rules.sort(key=_prominence, reverse=True)
    off = [memory for memory in everything if memory.off and _needs_explaining(memory)] + catalog.unconfirmed()
    distinct = {memory.id: NotInForce(memory, _why(catalog, memory)) for memory in off}
    return RulesHere(rules, list(distinct.values()))


def _prominence(memory: Memory) -> tuple[object, ...]:
    return -PLACES.index(place(memory)), "guard" in memory.fields, memory.is_rule, memory.since


def _needs_explaining(memory: Memory) -> bool:
    return memory.is_set_aside or memory.off == "other stack" or _stops_calls(memory)


def _stops_calls(memory: Memory) -> bool:
    return any(guard["mode"] != "remind" for guard in memory.guards)


def _why(catalog: Catalog, memory: Memory) -> str:
    if _stops_calls(memory):
        return f"{memory.why_off}; its guard still holds"
    return "; ".join([memory.why_off, *contradictions.if_confirmed(catalog, memory)])
