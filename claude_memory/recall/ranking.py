"""The order in which the brief takes what holds here."""

from __future__ import annotations

from claude_memory.core import clock
from claude_memory.core.memory import Memory, said_at, times_needed
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index.catalog import Catalog

_LATELY_DAYS = 14
# Pinned first; then those said lately; this project's before global ones; then the most often needed; then the latest.
_Rank = tuple[bool, bool, bool, int, float]


class Ranking(NamedTuple):
    """Ids. The brief looks up those that it has room for, and tells only those that hold."""

    own: list[str]
    claims: list[str]


def of(catalog: Catalog) -> Ranking:
    lately = clock.seconds(str(clock.local_day())) - _LATELY_DAYS * clock.DAY
    own: dict[str, _Rank] = {}
    claims: dict[str, _Rank] = {}
    for memory in reversed(catalog.special()):
        # A line of the user's own instruction file reaches the agent through that file.
        if memory.is_told and "written_in" not in memory.fields:
            (own if memory.is_in_force else claims)[memory.id] = _rank(memory, lately)
    for identifier, is_local, at, needed in catalog.use_of_ordinary():
        own[identifier] = False, at >= lately, is_local, needed, at
    return Ranking(_best_first(own), _best_first(claims))


def _rank(memory: Memory, lately: float) -> _Rank:
    at, needed = said_at(memory.fields), times_needed(memory.fields)
    if memory.fields.get("pinned"):
        return True, True, True, needed, at
    return False, at >= lately, memory.is_local, needed, at


def _best_first(ranks: dict[str, _Rank]) -> list[str]:
    return sorted(ranks, key=ranks.__getitem__, reverse=True)
