"""The search behind every door."""

from __future__ import annotations

import os

from claude_memory.core import limits
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.recall import search_terms
from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import LIVE, RETIRED, Filter
from claude_memory.store.store import Store
from claude_memory.text import terms


def by_meaning() -> bool:
    """Whether the `semantic` extra is installed and switched on."""
    from importlib.machinery import PathFinder

    if os.environ.get("CLAUDE_MEMORY_SEMANTIC", "").lower() in ("0", "off", "false"):
        return False
    return all(PathFinder.find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))


def check_length(text: str) -> None:
    if len(text) > limits.QUERY_CHARACTERS:
        raise BadInput(f"The text is over the limit of {limits.QUERY_CHARACTERS:,} characters. Shorten it.")


def ranked(catalog: Catalog, text: str, limit: int, among: Filter = LIVE) -> list[Memory]:
    check_length(text)
    wanted = search_terms.query_terms(catalog, text)
    if terms.tokens(text) and not terms.of_query(text):
        # A stop word is indexed only where it is code, such as `this`, or all that a pattern says.
        scores = full_text.rank(catalog, wanted, limit, among) | search_terms.with_phrase(catalog, text, limit, among)
    elif text.strip() and by_meaning():
        from claude_memory.recall import semantic

        scores = semantic.rank(catalog, text, wanted, limit, among)
    else:
        return _rounded(full_text.found(catalog, wanted, limit, among))
    memories = catalog.memories(list(scores)[:limit])
    for memory in memories:
        memory.score = scores[memory.id]
    return _rounded(memories)


def _rounded(memories: list[Memory]) -> list[Memory]:
    for memory in memories:
        memory.score = float(f"{memory.score:.4g}")
    return memories


def search(
    store: Store, text: str, limit: int = 10, *, all_projects: bool = False, retired: bool = False
) -> list[Memory]:
    """The records that match, best first. Retired ones come last, and only on request."""
    catalog = Catalog(store, all_projects)
    results = ranked(catalog, text, limit)
    if retired and len(results) < limit:
        results += [memory for memory in ranked(catalog, text, limit - len(results), RETIRED) if not memory.is_active]
    return results
