"""Which patterns bear on a text that was not written as a search. Silence is the usual answer.

A match must be unlikely by chance: its words are rare in the store and in prompts, lie close together, and make up
much of the pattern. The bar rises with the size of the store, since a larger one offers more chances.
"""

from __future__ import annotations

from math import log

from claude_memory import standing
from claude_memory.recall import delivery, everyday
from claude_memory.search import lexical
from claude_memory.store.cache import EVERY_ITEM
from claude_memory.text import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View
    from claude_memory.store.catalog import Catalog

_MAX_CHARACTERS = 12_000
_POSTINGS = 1_200
_CANDIDATES = 40
_WINDOW = 40
P = dict(fill=0.15, tech=0.5, prior=100, cov=0.5, adj=1.0, base=2.0, grow=0.5, length=0.3, rare=0.01, single=1.0)


class Match:
    def __init__(self, view: View, strength: float, words: list[str]) -> None:
        self.view = view
        self.strength = strength  # 1 is the bar for speaking up unasked
        self.words = words


def _everydayness(term: str) -> float:
    return (
        P["fill"]
        if term in everyday.FILLER or term.isdigit() or len(term) < 2
        else P["tech"]
        if term in everyday.TECHNICAL
        else 1.0
    )


def matches(catalog: Catalog, text: str, limit: int, bar: float = 1.0) -> list[Match]:
    """Best first. A claim ranks at a fifth of its strength."""
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]} {text[-_MAX_CHARACTERS // 2 :]}"
    said = terms.of_query(text)
    places: dict[str, list[int]] = {}
    for at, term in enumerate(said):
        places.setdefault(term, []).append(at)
    frequencies = catalog.cache.frequencies([EVERY_ITEM, *places])
    size = frequencies.pop(EVERY_ITEM, 0)
    telling = lexical.rarest(
        {term: count for term, count in frequencies.items() if term not in everyday.FILLER}, _POSTINGS
    )
    if not telling:
        return []
    candidates = _candidates(catalog, telling, frequencies)
    frequencies |= catalog.cache.frequencies({term for own in candidates.values() for term in own} - frequencies.keys())
    weights = {
        term: _everydayness(term) * log((size + P["prior"]) / (count + P["rare"] * P["prior"]))
        for term, count in frequencies.items()
    }
    needed = P["base"] + P["grow"] * log(size + 1) + P["length"] * log(max(len(places), 8) / 8)
    scored = sorted(
        ((_score(own, places, weights), identifier) for identifier, own in candidates.items()), reverse=True
    )
    found = []
    for (score, shared), identifier in scored[: 4 * limit]:
        view = catalog.get(identifier) if score >= bar * needed else None
        if view and delivery.applies_here(catalog.store, view):
            words = (
                [token for token in dict.fromkeys(terms.tokens(text)) if not shared.isdisjoint(terms.expand(token))]
                if bar < 1
                else sorted(shared)
            )
            found.append(Match(view, score / needed, words))
    return sorted(found, key=lambda match: -match.strength * standing.trust(match.view))[:limit]


def _candidates(catalog: Catalog, telling: list[str], frequencies: dict[str, int]) -> dict[str, list[str]]:
    """The terms of the patterns that hold most of the telling terms."""
    if len(telling) == 1 and frequencies[telling[0]] > _POSTINGS:
        order = ""
    else:
        order = "ORDER BY bm25(words, 1.0, 0.0)"
    sql = (
        f"SELECT id, terms FROM (SELECT n, id FROM words CROSS JOIN items ON n = words.rowid WHERE words MATCH ? "
        f"AND {lexical.SEARCHABLE} AND {catalog.visible} {order} LIMIT {_CANDIDATES}) JOIN docs USING (n)"
    )
    rows = catalog.cache.rows(sql, lexical.expression(telling))
    return {identifier: indexed.partition("\t")[0].split() for identifier, indexed in rows}


def _score(own: list[str], places: dict[str, list[int]], weights: dict[str, float]) -> tuple[float, set[str]]:
    hits = sorted((at, term) for term in set(own) if term in places for at in places[term][:8])
    whole = sum(weights.get(term, 0) for term in set(own)) or 1
    neighbours = {
        pair for first, second in zip(own, own[1:], strict=False) for pair in ((first, second), (second, first))
    }
    best: tuple[float, set[str]] = 0.0, set()
    for start, (first, _) in enumerate(hits):
        window = [hit for hit in hits[start : start + 24] if hit[0] < first + _WINDOW]
        shared = {term for _, term in window}
        weight = sum(weights[term] for term in shared)
        phrases = {
            frozenset((one, other))
            for (at, one), (then, other) in zip(window, window[1:], strict=False)
            if then - at == 1 and (one, other) in neighbours
        }
        bonus = P["adj"] * sum(min(weights[term] for term in phrase) for phrase in phrases)
        score = (weight + bonus) * (weight / whole) ** P["cov"]
        if score > best[0]:
            best = score, shared
        if window[-1] == hits[-1]:
            break
    return best
