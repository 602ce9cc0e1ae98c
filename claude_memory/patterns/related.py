"""The stored patterns that resemble a text, or contradict it."""

from claude_memory.core.memory import Memory
from claude_memory.index import words
from claude_memory.index.catalog import Catalog
from claude_memory.search import lexical, query
from claude_memory.text import conflicts, rivals, terms

MAX_SIMILAR = 5
_CANDIDATES = 40
_POSTINGS = 8_000
_SHARED_TERMS = 0.4
_CLOSE_IN_MEANING = 0.5
_EVERYDAY = frozenset(terms.of_query("always never use prefer avoid"))


def related(
    catalog: Catalog, text: str, exclude: str = "", by_meaning: bool = True
) -> tuple[list[Memory], list[Memory]]:
    """Similar patterns, and likely conflicts."""
    own = set(terms.of_query(text)) - _EVERYDAY
    wanted = own | {rival for term in own for rival in rivals.rivals_of(term)}
    ids = words.rank(catalog, lexical.rarest(catalog.db.frequencies(wanted), _POSTINGS), _CANDIDATES)
    closeness: dict[str, float] = {}
    if by_meaning and query.by_meaning():
        from claude_memory.search import semantic

        closeness = semantic.nearest(catalog, text, MAX_SIMILAR + 1)
    held = conflicts.stance(text)
    similar, opposing = [], []
    for memory in catalog.memories([key for key in {**ids, **closeness} if key != exclude]):
        theirs = set(terms.of_query(memory.text)) - _EVERYDAY
        shared = 2 * len(own & theirs) / (len(own) + len(theirs) or 1)
        meaning = closeness.get(memory.id, 0.0)
        memory.score = round(max(shared, meaning), 3)
        if conflicts.clash(held, conflicts.stance(memory.text)):
            opposing.append(memory)
        elif shared >= _SHARED_TERMS or meaning >= _CLOSE_IN_MEANING:
            similar.append(memory)
    return sorted(similar, key=lambda memory: -(memory.score or 0))[:MAX_SIMILAR], opposing
