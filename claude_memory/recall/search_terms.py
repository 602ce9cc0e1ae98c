"""Chooses the terms to look for."""

from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import Filter
from claude_memory.text import terms

MAX_TERMS = 64
MAX_TYPOS = 4


def query_terms(catalog: Catalog, text: str) -> list[str]:
    """The query's terms that the store holds. A word that it lacks may be a slip for one that it has."""
    wanted = list(dict.fromkeys(terms.of_query(text) or terms.every(text)))
    known = catalog.db.frequencies(wanted)
    # In a long query the other words carry it, and an unknown one is more often a real word than a slip.
    for word in _unknown_words(text, known)[:MAX_TYPOS] if len(known) <= 2 else ():
        # In a short word, a changed letter more often makes another word than a slip.
        near = catalog.db.frequencies(terms.near_spellings(word, substitutions=len(word) > 4))
        if near:
            best = max(near, key=near.__getitem__)
            known[best] = near[best]
    return sorted(known, key=known.__getitem__)[:MAX_TERMS]


def _unknown_words(text: str, known: dict[str, int]) -> list[str]:
    plain = (word for word in terms.tokens(text) if 4 <= len(word) <= 24 and word.isalpha() and word.isascii())
    return [word.lower() for word in plain if (own := terms.of_query(word)) and own[0] not in known]


def with_phrase(catalog: Catalog, text: str, limit: int, among: Filter) -> dict[str, float]:
    """Patterns that hold these very words in a row. It reads their text, since the index leaves stop words out."""
    phrase = _spaced(text)
    candidates = full_text.containing(catalog, max(phrase.split(), key=len), among)
    ids = (identifier for identifier, own in candidates if phrase in _spaced(own))
    return {memory.id: 1.0 for memory in catalog.first(ids, among, limit)}


def _spaced(text: str) -> str:
    return f" {' '.join(terms.tokens(text)).lower()} "


def rarest(frequencies: dict[str, int], postings: int) -> list[str]:
    """The rarest terms whose postings fit a budget, which keeps the cost flat as the store grows."""
    chosen: list[str] = []
    for term in sorted(frequencies, key=frequencies.__getitem__):
        postings -= frequencies[term]
        if postings < 0 and chosen:
            break
        chosen.append(term)
    return chosen
