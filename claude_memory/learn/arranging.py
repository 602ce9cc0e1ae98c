"""Which leads go on the next page, and in what order."""

from collections import defaultdict
from collections.abc import Callable
from math import log, log2, sqrt

from claude_memory.learn.leads import Lead
from claude_memory.text import grounding

_ALIKE = 0.3  # a cosine
_COMPARED = 3_000  # the shortest leads; the others wait for later pages anyway
_POSTINGS = 400


def page(leads: list[Lead], size: Callable[[Lead], int], room: int) -> list[Lead]:
    """Short leads teach most for their room, and those that recur more still. Like is put with like."""
    leads = sorted(leads, key=size)[:_COMPARED]
    neighbours = _neighbours(leads)
    sessions = [lead.sessions for lead in leads]
    recurrence = [len(sessions[at].union(*(sessions[other] for other in near))) for at, near in enumerate(neighbours)]
    chosen: set[int] = set()
    for at in sorted(range(len(leads)), key=lambda at: size(leads[at]) / (1 + log2(recurrence[at]))):
        room -= size(leads[at])
        if room < 0 and chosen:
            break
        chosen.add(at)
    ordered: dict[int, None] = {}
    for at in sorted(chosen, key=lambda at: (-recurrence[at], at)):
        if at not in ordered:
            ordered |= dict.fromkeys([at, *(other for other in neighbours[at] if other in chosen)])
    return [leads[at] for at in ordered]


def _neighbours(leads: list[Lead]) -> list[list[int]]:
    """For each lead, those that are like it, the nearest first."""
    words = [sorted(grounding.telling_terms(lead.text)) for lead in leads]
    holders: dict[str, list[int]] = {}
    for at, own in enumerate(words):
        for term in own:
            holders.setdefault(term, []).append(at)
    weight = {term: log(1 + len(leads) / len(found)) ** 2 for term, found in holders.items()}
    lengths = [sqrt(sum(map(weight.__getitem__, own))) or 1 for own in words]
    neighbours = []
    for at, own in enumerate(words):
        shared: defaultdict[int, float] = defaultdict(float)
        for term in own:
            for other in holders[term][:_POSTINGS]:
                shared[other] += weight[term]
        cosines = {other: total / lengths[at] / lengths[other] for other, total in shared.items() if other != at}
        neighbours.append(sorted((one for one in cosines if cosines[one] >= _ALIKE), key=lambda one: -cosines[one]))
    return neighbours
