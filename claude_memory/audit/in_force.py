"""What is in force here, by reach, and what is not though one might think so."""

from typing import Any, NamedTuple

from claude_memory.audit import report
from claude_memory.core import json_data
from claude_memory.core.memory import Memory
from claude_memory.guards import exceptions
from claude_memory.recall import delivery
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store

PLACES = "In part of this project", "In this project", "In every project"


class NotInForce(NamedTuple):
    rule: Memory
    why: str


class RulesHere(NamedTuple):
    rules: list[Memory]  # the narrowest first; then guarded ones, shared ones and the latest
    not_in_force: list[NotInForce]
    exceptions: dict[str, list[Memory]]  # by the id of the wider one

    def as_data(self) -> dict[str, Any]:
        ids = {key: [one.id for one in found] for key, found in self.exceptions.items()}
        return dict(json_data.plain(self._asdict() | {"exceptions": ids}))


def place(memory: Memory) -> str:
    return PLACES[2 if not memory.is_local else 0 if "paths" in memory.fields else 1]


def here(store: Store) -> RulesHere:
    catalog = Catalog(store)
    found = report.in_force(catalog)
    winners, narrow = delivery.winners(catalog, found), catalog.with_paths()
    standing = [one for one in found if one.id not in winners]
    standing.sort(key=lambda one: (-PLACES.index(place(one)), bool(one.guards), one.is_rule, one.since), reverse=True)
    off = [NotInForce(one, one.limits) for one in catalog.perhaps_off() if one.is_off]
    off += [NotInForce(one, f'"{winners[one.id].text}" holds instead') for one in found if one.id in winners]
    off += [NotInForce(one, "waits for you to confirm it") for one in catalog.unconfirmed()]
    named = {one.fields.get("exception_to") for one in narrow}
    excepted = {one.id: exceptions.among(narrow, one) for one in standing if one.guards or one.id in named}
    return RulesHere(standing, off, {key: some for key, some in excepted.items() if some})
