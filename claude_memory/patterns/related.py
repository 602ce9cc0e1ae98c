"""The stored patterns that resemble a text."""

from claude_memory.core.memory import Memory
from claude_memory.index import words
from claude_memory.index.catalog import Catalog
from claude_memory.search import lexical, query
from claude_memory.text import terms

MAX_SIMILAR = 5
_CANDIDATES = 40
_POSTINGS = 8_000
_SHARED_TERMS = 0.4
_CLOSE_IN_MEANING = 0.5
_EVERYDAY = frozenset(terms.of_query("always never use prefer avoid"))


def similar(catalog: Catalog, text: str, exclude: list[str]) -> list[Memory]:
    own = set(terms.of_query(text)) - _EVERYDAY
    ids = words.rank(catalog, lexical.rarest(catalog.db.frequencies(own), _POSTINGS), _CANDIDATES)
    closeness: dict[str, float] = {}
    if query.by_meaning():
        from claude_memory.search import semantic

        closeness = semantic.nearest(catalog, text, MAX_SIMILAR + 1)
    found = []
    for memory in catalog.memories([key for key in {**ids, **closeness} if key not in exclude]):
        theirs = set(terms.of_query(memory.text)) - _EVERYDAY
        shared = 2 * len(own & theirs) / (len(own) + len(theirs) or 1)
        meaning = closeness.get(memory.id, 0.0)
        memory.score = round(max(shared, meaning), 3)
        if shared >= _SHARED_TERMS or meaning >= _CLOSE_IN_MEANING:
            found.append(memory)
    return sorted(found, key=lambda memory: -(memory.score or 0))[:MAX_SIMILAR]
