"""Ranks by BM25 over the cache's full-text index."""

from __future__ import annotations

import json

from claude_memory.store.catalog import DOC
from claude_memory.text import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from claude_memory.store.catalog import Catalog

MAX_TERMS = 64
MAX_TYPOS = 4
NOTES_WEIGHT = 0.5
SEARCHABLE = "live AND kind != 'todo'"


def expression(wanted: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in wanted)


def query_terms(catalog: Catalog, text: str) -> list[str]:
    """The query's terms that the store holds. A word that it lacks may be a slip for one that it has."""
    wanted = list(dict.fromkeys(terms.of_query(text) or terms.every(text)))
    known = catalog.cache.frequencies(wanted)
    # In a long query the other words carry it, and an unknown one is more often a real word than a slip.
    for word in _unknown_words(text, known)[:MAX_TYPOS] if len(known) <= 2 else ():
        # In a short word, a changed letter more often makes another word than a slip.
        near = catalog.cache.frequencies(terms.near_spellings(word, substitutions=len(word) > 4))
        if near:
            best = max(near, key=near.__getitem__)
            known[best] = near[best]
    return sorted(known, key=known.__getitem__)[:MAX_TERMS]


def _unknown_words(text: str, known: dict[str, int]) -> list[str]:
    words = (word for word in terms.tokens(text) if 4 <= len(word) <= 24 and word.isalpha() and word.isascii())
    return [word.lower() for word in words if (own := terms.of_query(word)) and own[0] not in known]


def rank(catalog: Catalog, wanted: list[str], limit: int, where: str = SEARCHABLE) -> dict[str, float]:
    """Ids with their scores, best first."""
    if not wanted:
        return {}
    sql = (
        f"SELECT id, -bm25(words, 1.0, {NOTES_WEIGHT}) AS score FROM words CROSS JOIN items ON n = words.rowid "
        f"WHERE words MATCH ? AND {where} AND {catalog.visible} ORDER BY score DESC, confidence DESC, n LIMIT ?"
    )
    scores: dict[str, float] = {}
    # A pattern and its rule are two rows.
    for identifier, score in catalog.cache.rows(sql, expression(wanted), min(2 * limit, 10**9)):
        if len(scores) < limit:
            scores.setdefault(identifier, score)
    return scores


def holding(catalog: Catalog, text: str, limit: int, where: str = SEARCHABLE) -> dict[str, float]:
    """Patterns that hold these very words in a row. It reads their text, since the index leaves stop words out."""
    phrase = _spaced(text)
    sql = (
        f"SELECT id, {DOC} FROM items JOIN docs USING (n) WHERE {where} AND {catalog.visible} "
        f"AND instr(lower({DOC}), ?) ORDER BY confidence DESC, n"
    )
    scores: dict[str, float] = {}
    for identifier, doc in catalog.cache.db.execute(sql, (max(phrase.split(), key=len),)):
        if phrase in _spaced(json.loads(doc)["pattern"]):
            scores[identifier] = 1.0
        if len(scores) == limit:
            break
    return scores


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
