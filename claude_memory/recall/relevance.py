"""Which patterns bear on a text that was not written as a search. Silence is the usual answer.

A match must be unlikely by chance: its words are rare in the store and in prompts, lie close together, and make up
much of the pattern. The bar rises with the size of the store, since a larger one offers more chances.
"""

from __future__ import annotations

from math import log

from claude_memory.core.memory import Memory
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.recall import search_terms
from claude_memory.store.index import full_text
from claude_memory.store.index.database import EVERY_ITEM
from claude_memory.text import common_words, terms

if TYPE_CHECKING:
    from claude_memory.store.index.catalog import Catalog


_MAX_CHARACTERS = 12_000
_POSTINGS = 1_200
_CANDIDATES = 40
# Fitted on benchmarks/recall/*-tune.json.
_WINDOW = 20  # words
_FILLER_WEIGHT, _ORDINARY_WEIGHT, _CUE_WEIGHT = 0.2, 0.6, 0.7
_PRIOR_PATTERNS = 200  # A small store says little about which words are rare.
_LONE_WORD_DISCOUNT = 0.2
_COVERAGE_POWER = 0.25
_BAR, _BAR_PER_LOG_PATTERNS, _BAR_PER_LOG_WORDS = 1.0, 0.48, 0.9


class Match:
    def __init__(self, memory: Memory, strength: float, shared: list[str]) -> None:
        self.memory = memory
        self.strength = strength  # 1 is the bar for speaking up unasked
        self.shared = shared  # terms


def _everydayness(term: str) -> float:
    if term in common_words.FILLER or term.isdigit() or (len(term) < 2 and term.isascii()):
        return _FILLER_WEIGHT
    return _ORDINARY_WEIGHT if term in common_words.ORDINARY else 1.0


def matches(catalog: Catalog, text: str, limit: int, bar: float = 1.0) -> list[Match]:
    """The patterns that bear on the text, best first. A claim ranks at a fifth of its strength."""
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]} {text[-_MAX_CHARACTERS // 2 :]}"
    places: dict[str, list[int]] = {}
    for at, word in enumerate(terms.by_word(text)):
        for term in word:
            places.setdefault(term, []).append(at)
    frequencies = catalog.db.frequencies([EVERY_ITEM, *places])
    size = frequencies.pop(EVERY_ITEM, 0)

    def weighed(counts: dict[str, int]) -> dict[str, float]:
        return {
            term: _everydayness(term) * log((size + _PRIOR_PATTERNS) / (count + 1)) for term, count in counts.items()
        }

    weights = weighed(frequencies)
    usable = {
        term: count for term, count in frequencies.items() if count <= _POSTINGS and term not in common_words.FILLER
    }
    needed = _BAR + _BAR_PER_LOG_PATTERNS * log(size + 1) + _BAR_PER_LOG_WORDS * log(max(len(places), 4) / 4)
    candidates = {
        identifier: parts
        for identifier, parts in full_text.heaviest(
            catalog, {term: weights[term] for term in search_terms.rarest(usable, _POSTINGS)}, _CANDIDATES
        )
        if sum(weights.get(term, 0) for term in set().union(*parts)) >= bar * needed
    }
    weights |= weighed(
        catalog.db.frequencies({term for own, *_ in candidates.values() for term in own} - weights.keys())
    )
    scored = [(*_score(parts, places, weights), identifier) for identifier, parts in candidates.items()]
    best = {
        identifier: (score / needed, shared)
        for score, shared, identifier in sorted(scored, reverse=True)[: 4 * limit]
        if score >= bar * needed
    }
    found = [Match(memory, *best[memory.id]) for memory in catalog.listed(best) if memory.is_told]
    return sorted(found, key=lambda match: -match.strength * match.memory.trust)[:limit]


def _score(parts: list[list[str]], places: dict[str, list[int]], weights: dict[str, float]) -> tuple[float, list[str]]:
    """The score of the best stretch of the prompt, and the terms that it shares with the pattern."""
    own = set(parts[0])
    worth = {
        term: weights[term] * (1 if term in own else _CUE_WEIGHT)
        for part in parts
        for term in part
        if term in places and term in weights
    }
    hits = sorted((at, term) for term in worth for at in places[term][:4])
    whole = sum(weights.get(term, 0) for term in own) or 1
    best: tuple[float, list[str]] = 0.0, []
    for start, (first, _) in enumerate(hits):
        window = {term: at for at, term in hits[start : start + 24] if at < first + _WINDOW}
        # The parts of one word, such as TypeScript, are one piece of evidence.
        by_word: dict[int, float] = {}
        for term, at in window.items():
            by_word[at] = max(by_word.get(at, 0), worth[term])
        covered = min(1, sum(worth[term] for term in window) / whole)
        score = (sum(by_word.values()) - max(by_word.values()) * _LONE_WORD_DISCOUNT) * covered**_COVERAGE_POWER
        if score > best[0]:
            best = score, sorted(window)
        if hits[-1][0] < first + _WINDOW:
            break
    return best
