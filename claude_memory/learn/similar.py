"""Finds the stored patterns that resemble a new lesson, so that whoever saved it can spot a duplicate."""

from claude_memory.core.memory import Memory
from claude_memory.recall import search, search_terms
from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.text import terms

_MAX_SIMILAR = 5
_MAX_CANDIDATES = 40
_MAX_POSTINGS = 8_000  # how many index rows the looked-up terms may match in all
_MIN_TERM_OVERLAP = 0.4
_MIN_SEMANTIC_SCORE = 0.5
# Most rules use these words, so sharing them does not make two rules similar.
_COMMON_RULE_TERMS = frozenset(terms.meaningful_terms("always never use prefer avoid"))


def find_similar_patterns(catalog: Catalog, text: str, excluded_ids: list[str]) -> list[Memory]:
    """Return the few patterns closest to the text in words or in meaning, best first, each with its `score` set."""
    text_terms = _distinctive_terms(text)
    rarest_terms = search_terms.pick_rarest_terms(catalog.db.term_frequencies(text_terms), _MAX_POSTINGS)
    word_matches = full_text.find_memories(catalog, rarest_terms, _MAX_CANDIDATES)
    semantic_scores = _semantic_scores_by_id(catalog, text)
    candidates = {pattern.id: pattern for pattern in (*word_matches, *catalog.get_many(semantic_scores))}

    similar_patterns = []
    for pattern in candidates.values():
        if pattern.id in excluded_ids:
            continue
        term_overlap = _term_overlap_ratio(text_terms, _distinctive_terms(pattern.text))
        semantic_score = semantic_scores.get(pattern.id, 0.0)
        pattern.score = round(max(term_overlap, semantic_score), 3)
        if term_overlap >= _MIN_TERM_OVERLAP or semantic_score >= _MIN_SEMANTIC_SCORE:
            similar_patterns.append(pattern)

    similar_patterns.sort(key=lambda pattern: -(pattern.score or 0))
    return similar_patterns[:_MAX_SIMILAR]


def _distinctive_terms(text: str) -> set[str]:
    """Return the text's search terms, without words such as "always" that most rules share."""
    return set(terms.meaningful_terms(text)) - _COMMON_RULE_TERMS


def _semantic_scores_by_id(catalog: Catalog, text: str) -> dict[str, float]:
    """Return the similarity of the patterns nearest to the text in meaning. Empty if semantic search is off."""
    if not search.is_semantic_search_on():
        return {}

    from claude_memory.recall import semantic

    # One more than is shown, since the pattern that was just saved is among the nearest.
    return semantic.find_nearest_patterns(catalog, text, _MAX_SIMILAR + 1)


def _term_overlap_ratio(first_terms: set[str], second_terms: set[str]) -> float:
    """Return the Dice coefficient of two sets of terms: 0 if they share none, and 1 if they are equal."""
    total_terms = len(first_terms) + len(second_terms)
    if not total_terms:
        return 0.0
    return 2 * len(first_terms & second_terms) / total_terms
