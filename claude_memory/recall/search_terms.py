"""Chooses which terms of a query to look up in the index, and corrects typos in them."""

from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.text import terms

MAX_TERMS = 64
_MAX_CORRECTED_WORDS = 4


def choose_query_terms(catalog: Catalog, query: str) -> list[str]:
    """Return the query's terms that are in the index, the rarest first. In a short query, typos are corrected."""
    query_terms = list(dict.fromkeys(terms.meaningful_terms(query) or terms.all_terms(query)))
    frequencies = catalog.db.term_frequencies(query_terms)

    # In a long query the other words find the match, and an unknown word is more often real than a typo.
    if len(frequencies) <= 2:
        for word in _find_unindexed_words(query, frequencies)[:_MAX_CORRECTED_WORDS]:
            # In a short word, a replaced letter more often makes another word than a typo.
            spellings = terms.terms_one_typo_away(word, allow_substitution=len(word) > 4)
            corrections = catalog.db.term_frequencies(spellings)
            if corrections:
                commonest = max(corrections, key=corrections.__getitem__)
                frequencies[commonest] = corrections[commonest]

    return sorted(frequencies, key=frequencies.__getitem__)[:MAX_TERMS]


def _find_unindexed_words(query: str, index_frequencies: dict[str, int]) -> list[str]:
    """Return the query's plain words of 4 to 24 letters that are not in the index, and so may be typos."""
    words = []
    for token in terms.tokenize(query):
        if 4 <= len(token) <= 24 and token.isalpha() and token.isascii():
            token_terms = terms.meaningful_terms(token)
            if token_terms and token_terms[0] not in index_frequencies:
                words.append(token.lower())
    return words


def find_exact_phrase(catalog: Catalog, query: str, limit: int, among: MemoryFilter) -> dict[str, float]:
    """Return the ids of the patterns that have the query's words in a row, each with a score of 1.

    This reads the patterns' text, since the index leaves out stop words.
    """
    phrase = _space_delimited_words(query)
    longest_word = max(phrase.split(), key=len)
    candidates = full_text.find_containing_substring(catalog, longest_word, among)
    ids = (pattern_id for pattern_id, text in candidates if phrase in _space_delimited_words(text))
    return {memory.id: 1.0 for memory in catalog.first_matching(ids, among, limit)}


def _space_delimited_words(text: str) -> str:
    """Return a text's words in lower case, with a space before and after each, so that `in` matches whole words."""
    return f" {' '.join(terms.tokenize(text)).lower()} "


def pick_rarest_terms(frequencies: dict[str, int], max_postings: int) -> list[str]:
    """Return the rarest terms whose frequencies add up to at most `max_postings`, and always at least one term.

    This keeps the cost of a search flat as the store grows.
    """
    chosen_terms: list[str] = []
    postings = 0
    for term in sorted(frequencies, key=frequencies.__getitem__):
        postings += frequencies[term]
        if postings > max_postings and chosen_terms:
            break
        chosen_terms.append(term)
    return chosen_terms
