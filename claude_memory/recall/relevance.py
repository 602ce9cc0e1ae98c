"""Finds the patterns that are relevant to a text that is not a search, such as a prompt. Usually there are none.

A match must be unlikely by chance: its words are rare in the store and in prompts, lie close together, and make up
much of the pattern. The threshold rises with the size of the store, since a larger store offers more chances.
"""

from __future__ import annotations

from math import log

from claude_memory.core.memory import Memory
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.recall import search_terms
from claude_memory.store.index import full_text
from claude_memory.store.index.database import TOTAL_COUNT_TERM
from claude_memory.text import common_words, terms

if TYPE_CHECKING:
    from collections.abc import Container

    from claude_memory.store.index.catalog import Catalog

_MAX_CHARACTERS = 12_000
_MAX_POSTINGS = 1_200  # index rows read, over all terms
_MAX_CANDIDATES = 40
_MAX_POSITIONS_PER_TERM = 4
_MAX_HITS_PER_WINDOW = 24
# These are fitted on benchmarks/recall/*-tune.json.
_WINDOW_WORDS = 20
_FILLER_WEIGHT = 0.2
_ORDINARY_WEIGHT = 0.6
_CUE_WEIGHT = 0.7
_PRIOR_PATTERNS = 200  # added to the store's size, since a small store says little about which words are rare
_LONE_WORD_DISCOUNT = 0.2
_COVERAGE_POWER = 0.25
_BASE_THRESHOLD = 1.0
_THRESHOLD_PER_LOG_PATTERNS = 0.48
_THRESHOLD_PER_LOG_TERMS = 0.9


class Match:
    """A pattern that is relevant to a text."""

    def __init__(self, memory: Memory, strength: float, shared: list[str]) -> None:
        self.memory = memory
        self.strength = strength  # At 1 or more, the pattern is recalled without being asked for.
        self.shared = shared  # the terms that the pattern and the text have in common


def find_relevant_patterns(catalog: Catalog, text: str, limit: int, min_strength: float = 1.0) -> list[Match]:
    """Return the patterns that are relevant to a text, the best first.

    An unverified claim ranks at a fifth of its strength.
    """
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]} {text[-_MAX_CHARACTERS // 2 :]}"
    positions_by_term = _word_positions_by_term(text)

    frequencies = catalog.db.term_frequencies([TOTAL_COUNT_TERM, *positions_by_term])
    pattern_count = frequencies.pop(TOTAL_COUNT_TERM, 0)
    weights = _weigh_terms_by_rarity(frequencies, pattern_count)
    threshold = _relevance_threshold(pattern_count, len(positions_by_term))
    min_score = min_strength * threshold
    candidates = _find_candidates(catalog, frequencies, weights, min_score)

    # To tell how much of a pattern is matched, its other terms need weights too.
    candidate_terms: set[str] = set()
    for _, pattern_terms in candidates:
        candidate_terms.update(pattern_terms.of_text)
    weights |= _weigh_terms_by_rarity(catalog.db.term_frequencies(candidate_terms - weights.keys()), pattern_count)

    scored = []
    for pattern_id, pattern_terms in candidates:
        score, shared_terms = _score_best_window(pattern_terms, positions_by_term, weights)
        if score >= min_score:
            scored.append((score, shared_terms, pattern_id))

    # More than `limit` are loaded, since some will turn out not to hold here.
    scores_by_id: dict[str, tuple[float, list[str]]] = {}
    for score, shared_terms, pattern_id in sorted(scored, reverse=True):
        if len(scores_by_id) >= 4 * limit:
            break
        scores_by_id.setdefault(pattern_id, (score, shared_terms))  # Of a pattern and its rule, the better one counts.
    results = []
    for memory in catalog.get_listed(scores_by_id):
        if memory.is_delivered:
            score, shared_terms = scores_by_id[memory.id]
            results.append(Match(memory, score / threshold, shared_terms))
    return sorted(results, key=lambda match: -match.strength * match.memory.trust_weight)[:limit]


def _word_positions_by_term(text: str) -> dict[str, list[int]]:
    """Map each search term in a text to the positions of the words that it comes from, not counting stop words."""
    positions_by_term: dict[str, list[int]] = {}
    for position, word_terms in enumerate(terms.terms_by_word(text)):
        for term in word_terms:
            positions_by_term.setdefault(term, []).append(position)
    return positions_by_term


def _weigh_terms_by_rarity(frequencies: dict[str, int], pattern_count: int) -> dict[str, float]:
    """Return a weight for each term, higher the fewer patterns have it, and lower if it is an everyday word."""
    weights = {}
    for term, frequency in frequencies.items():
        weights[term] = _common_word_factor(term) * log((pattern_count + _PRIOR_PATTERNS) / (frequency + 1))
    return weights


def _common_word_factor(term: str) -> float:
    """Return the factor for a term's weight: low for filler and numbers, medium for ordinary English, otherwise 1."""
    is_single_letter = len(term) < 2 and term.isascii()
    if term in common_words.FILLER or term.isdigit() or is_single_letter:
        return _FILLER_WEIGHT
    if term in common_words.ORDINARY:
        return _ORDINARY_WEIGHT
    return 1.0


def _relevance_threshold(pattern_count: int, term_count: int) -> float:
    """Return the score that a pattern needs to be relevant. It rises with the store's size and the text's length."""
    store_size_part = _THRESHOLD_PER_LOG_PATTERNS * log(pattern_count + 1)
    text_length_part = _THRESHOLD_PER_LOG_TERMS * log(max(term_count, 4) / 4)
    return _BASE_THRESHOLD + store_size_part + text_length_part


def _find_candidates(
    catalog: Catalog, frequencies: dict[str, int], weights: dict[str, float], min_score: float
) -> list[tuple[str, full_text.PatternTerms]]:
    """Look up a text's rarest terms. Return the id and terms of each record that could still reach `min_score`."""
    searchable = {}
    for term, frequency in frequencies.items():
        if frequency <= _MAX_POSTINGS and term not in common_words.FILLER:
            searchable[term] = frequency
    rarest_weights = {term: weights[term] for term in search_terms.pick_rarest_terms(searchable, _MAX_POSTINGS)}

    candidates = []
    for pattern_id, pattern_terms in full_text.top_by_term_weight(catalog, rarest_weights, _MAX_CANDIDATES):
        best_possible_score = sum(weights.get(term, 0) for term in pattern_terms.all)
        if best_possible_score >= min_score:
            candidates.append((pattern_id, pattern_terms))
    return candidates


def _score_best_window(
    pattern_terms: full_text.PatternTerms, positions_by_term: dict[str, list[int]], weights: dict[str, float]
) -> tuple[float, list[str]]:
    """Score a pattern against each run of 20 words in a text. Return the best score, and the terms shared there."""
    pattern_weight = sum(weights.get(term, 0) for term in pattern_terms.of_text) or 1
    shared_weights = _weigh_shared_terms(pattern_terms, positions_by_term, weights)

    hits = []
    for term in shared_weights:
        for position in positions_by_term[term][:_MAX_POSITIONS_PER_TERM]:
            hits.append((position, term))
    hits.sort()

    best_score = 0.0
    best_terms: list[str] = []
    for index, (window_start, _) in enumerate(hits):
        window_end = window_start + _WINDOW_WORDS
        nearby_hits = hits[index : index + _MAX_HITS_PER_WINDOW]
        position_by_term = {term: position for position, term in nearby_hits if position < window_end}
        score = _score_window(position_by_term, shared_weights, pattern_weight)
        if score > best_score:
            best_score = score
            best_terms = sorted(position_by_term)

        last_hit_position, _ = hits[-1]
        if last_hit_position < window_end:
            break  # Any later window has only a subset of these hits.
    return best_score, best_terms


def _weigh_shared_terms(
    pattern_terms: full_text.PatternTerms, text_terms: Container[str], weights: dict[str, float]
) -> dict[str, float]:
    """Return the weight of each of a pattern's terms that a text has too. One from outside its text weighs less."""
    shared_weights = {}
    for term in pattern_terms.all:
        if term not in text_terms or term not in weights:
            continue
        shared_weights[term] = weights[term]
        if term not in pattern_terms.of_text:
            shared_weights[term] *= _CUE_WEIGHT
    return shared_weights


def _score_window(position_by_term: dict[str, int], weights: dict[str, float], pattern_weight: float) -> float:
    """Score the terms that a pattern shares with a run of words: their weight, scaled by how much of it they cover."""
    # The parts of one word, such as TypeScript, are one piece of evidence.
    weight_by_position: dict[int, float] = {}
    for term, position in position_by_term.items():
        weight_by_position[position] = max(weight_by_position.get(position, 0), weights[term])

    # The heaviest word is discounted, so that a single rare word counts for less than several words.
    evidence = sum(weight_by_position.values()) - max(weight_by_position.values()) * _LONE_WORD_DISCOUNT
    coverage = min(1, sum(weights[term] for term in position_by_term) / pattern_weight)
    score: float = evidence * coverage**_COVERAGE_POWER
    return score
