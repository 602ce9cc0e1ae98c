"""`rules`: what is in force here, grouped by reach, and what the user might wrongly expect to be in force."""

from typing import NamedTuple

from claude_memory.core import json_data
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.learn import contradictions
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store

_PART_OF_PROJECT = "In part of this project"
_WHOLE_PROJECT = "In this project"
_EVERY_PROJECT = "In every project"
_HEADINGS_WIDEST_FIRST = (_EVERY_PROJECT, _WHOLE_PROJECT, _PART_OF_PROJECT)


class NotInForce(NamedTuple):
    rule: Memory
    why: str


class RulesHere(NamedTuple):
    rules: list[Memory]  # the narrowest first; within a reach, guarded ones, then shared ones, then the latest
    not_in_force: list[NotInForce]

    def as_data(self) -> JsonObject:
        """Return the rules as `--json` prints them, with the ids of the exceptions to each rule."""
        exceptions = {rule.id: rule.exception_ids for rule in self.rules if rule.exception_ids}
        return dict(json_data.to_json_data(self._asdict() | {"exceptions": exceptions}))


def list_rules_here(store: Store) -> RulesHere:
    """Return the rules in force in the current project, and those that the user might expect to be, with the reason."""
    catalog = Catalog(store)
    memories = catalog.all_listed()
    rules = [memory for memory in memories if memory.is_in_force]
    rules.sort(key=_prominence_sort_key, reverse=True)

    turned_off = [memory for memory in memories if memory.off_reason and _may_be_mistaken_for_in_force(memory)]
    not_in_force_by_id = {}
    for memory in turned_off + catalog.claims_to_confirm():
        not_in_force_by_id[memory.id] = NotInForce(memory, _explain_why_not_in_force(catalog, memory))
    return RulesHere(rules, list(not_in_force_by_id.values()))


def reach_heading(memory: Memory) -> str:
    """Return the heading under which a rule is listed: for every project, this project, or part of this project."""
    if not memory.is_project_scoped:
        return _EVERY_PROJECT
    if "paths" in memory.fields:
        return _PART_OF_PROJECT
    return _WHOLE_PROJECT


def _prominence_sort_key(memory: Memory) -> tuple[int, bool, bool, str]:
    """Return a key that is higher for a narrower rule, then for a guarded one, a shared one, and a newer one."""
    narrowness = _HEADINGS_WIDEST_FIRST.index(reach_heading(memory))
    return narrowness, "guard" in memory.fields, memory.is_rule, memory.in_force_since


def _may_be_mistaken_for_in_force(memory: Memory) -> bool:
    """True if a memory that is off was deactivated, is for another stack, or has a guard that still stops calls."""
    return memory.is_expired_or_overridden or memory.off_reason == "other stack" or _has_guard_that_stops_calls(memory)


def _has_guard_that_stops_calls(memory: Memory) -> bool:
    return any(guard["mode"] != "remind" for guard in memory.active_guards)


def _explain_why_not_in_force(catalog: Catalog, memory: Memory) -> str:
    """Return why a memory is off, followed by a warning that its guard still holds, or by what confirming would do."""
    if _has_guard_that_stops_calls(memory):
        return f"{memory.off_reason_text}; its guard still holds"
    return "; ".join([memory.off_reason_text, *contradictions.describe_effects_of_confirming(catalog, memory)])
