"""Decides the order in which patterns are added to the brief."""

from __future__ import annotations

from claude_memory.core import clock
from claude_memory.core.memory import Memory, last_seen_seconds, times_said_or_used
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index.catalog import Catalog

_RECENT_DAYS = 14
# A sort key, highest first: (is pinned, was said recently, belongs to this project, times needed, time last said).
# It is a plain tuple because one is built for every pattern as a session starts.
_Priority = tuple[bool, bool, bool, int, float]


class Ranking(NamedTuple):
    """Pattern ids, the most important first. The brief loads those that it has room for, and checks that each holds."""

    in_force: list[str]
    claims: list[str]


def rank_for_brief(catalog: Catalog) -> Ranking:
    """Return the ids of the patterns in force here, and of the unverified claims, the most important first."""
    recent_since = clock.epoch_seconds(str(clock.local_today())) - _RECENT_DAYS * clock.SECONDS_PER_DAY
    in_force: dict[str, _Priority] = {}
    claims: dict[str, _Priority] = {}
    for memory in reversed(catalog.memories_needing_full_load()):
        # A line of the user's own instruction file reaches the agent through that file.
        if not memory.is_delivered or "written_in" in memory.fields:
            continue
        if memory.is_in_force:
            in_force[memory.id] = _brief_priority(memory, recent_since)
        else:
            claims[memory.id] = _brief_priority(memory, recent_since)

    # The other patterns, none of them pinned, are ranked from the index without being loaded.
    for pattern_id, is_local, last_said, need_count in catalog.ranking_facts_of_unconditional_records():
        in_force[pattern_id] = (False, last_said >= recent_since, is_local, need_count, last_said)
    return Ranking(_ids_by_descending_priority(in_force), _ids_by_descending_priority(claims))


def _brief_priority(memory: Memory, recent_since: float) -> _Priority:
    """Return a pattern's sort key for the brief: pinned, then recent, then local, then most needed, then latest."""
    last_said = last_seen_seconds(memory.fields)
    need_count = times_said_or_used(memory.fields)
    if memory.fields.get("pinned"):
        return True, True, True, need_count, last_said
    return False, last_said >= recent_since, memory.is_project_scoped, need_count, last_said


def _ids_by_descending_priority(priorities: dict[str, _Priority]) -> list[str]:
    return sorted(priorities, key=priorities.__getitem__, reverse=True)
