"""Searches patterns and rules by words and, if the model is installed, by meaning. Every interface uses this."""

from __future__ import annotations

import os

from claude_memory.core import files
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.recall import search_terms
from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import ACTIVE_ONLY, RETIRED, MemoryFilter
from claude_memory.store.store import Store
from claude_memory.text import terms


def is_semantic_search_on() -> bool:
    """True if semantic search is on: the `semantic` extra is installed, and CLAUDE_MEMORY_SEMANTIC is not off."""
    from importlib.machinery import PathFinder

    if os.environ.get("CLAUDE_MEMORY_SEMANTIC", "").lower() in ("0", "off", "false"):
        return False
    return all(PathFinder.find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))


def check_query_length(text: str) -> None:
    """Raise BadInput if the text of a query is too long."""
    if len(text) > files.MAX_QUERY_CHARACTERS:
        raise BadInput(f"The text is over the limit of {files.MAX_QUERY_CHARACTERS:,} characters. Shorten it.")


def rank_patterns(catalog: Catalog, text: str, limit: int, among: MemoryFilter = ACTIVE_ONLY) -> list[Memory]:
    """Return the patterns that match a query and a filter, the best first, each with its `score` set."""
    check_query_length(text)
    query_terms = search_terms.choose_query_terms(catalog, text)

    has_only_stop_words = terms.tokenize(text) and not terms.meaningful_terms(text)
    if has_only_stop_words:
        # A stop word is indexed only where it is code, such as `this`, or is all that a pattern says.
        scores = full_text.scores_by_id(catalog, query_terms, limit, among)
        scores |= search_terms.find_exact_phrase(catalog, text, limit, among)
        memories = _load_with_scores(catalog, scores, limit)
    elif text.strip() and is_semantic_search_on():
        from claude_memory.recall import semantic

        scores = semantic.rank_by_words_and_meaning(catalog, text, query_terms, limit, among)
        memories = _load_with_scores(catalog, scores, limit)
    else:
        memories = full_text.find_memories(catalog, query_terms, limit, among)

    for memory in memories:
        assert memory.score is not None
        memory.score = round_score(memory.score)
    return memories


def _load_with_scores(catalog: Catalog, scores_by_id: dict[str, float], limit: int) -> list[Memory]:
    """Load the patterns for the first `limit` ids, and set the `score` of each."""
    memories = catalog.get_many(list(scores_by_id)[:limit])
    for memory in memories:
        memory.score = scores_by_id[memory.id]
    return memories


def round_score(score: float) -> float:
    """Round a search score to four significant digits."""
    return float(f"{score:.4g}")


def search_patterns(
    store: Store, text: str, limit: int = 10, *, all_projects: bool = False, retired: bool = False
) -> list[Memory]:
    """Return the patterns that match a query, the best first. With `retired`, retired ones fill any places left."""
    catalog = Catalog(store, all_projects)
    results = rank_patterns(catalog, text, limit)
    if retired and len(results) < limit:
        retired_matches = rank_patterns(catalog, text, limit - len(results), RETIRED)
        results += [memory for memory in retired_matches if not memory.is_active]
    return results
