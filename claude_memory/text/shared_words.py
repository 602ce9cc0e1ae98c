"""Compares two texts, such as a lesson and the user's quote, by the distinctive words and the URLs in them."""

import re
from difflib import SequenceMatcher

from claude_memory.text import common_words, terms

# These can be in any instruction, so that sharing one says nothing.
_INSTRUCTION_TERMS = frozenset(
    terms.meaningful_terms(
        "always never use prefer avoid instead please make sure must want need ok okay yes yeah nope now again "
        "stop go get let like way thing thanks wait ever one"
    )
)
# "https://example.com/a" or "www.example.com", without any punctuation after it.
_URL = re.compile(r"(?i)\b(?:[a-z][a-z0-9+]{1,20}://|www\.)[^\s'\"`<>)\]]*[^\s'\"`<>)\].,;:!?/]")
# "example.com/install".
_URL_WITHOUT_SCHEME = re.compile(
    r"(?i)(?<![\w./-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|sh|xyz|example)/[^\s'\"`<>)\]]*\w"
)
_MIN_TYPO_SIMILARITY = 0.78


def shares_distinctive_word(lesson: str, quote: str) -> bool:
    """True if a lesson has a distinctive word that the user's quote also has, even misspelled or abbreviated."""
    lesson_terms = distinctive_terms(lesson)
    if lesson_terms & distinctive_terms(quote):
        return True

    lesson_words = [word.lower() for word in terms.tokenize(lesson) if set(terms.terms_for_token(word)) & lesson_terms]
    unusual_quote_words = [word.lower() for word in terms.tokenize(quote) if not _is_common_word(word)]
    for typed_word in unusual_quote_words:
        if any(_is_typo_or_abbreviation(typed_word, word) for word in lesson_words):
            return True
    return False


def has_url_not_typed_by_user(lesson: str, user_text: str) -> bool:
    """True if the lesson has a URL that is not in the text that the user typed."""
    for url in _URL.findall(lesson) + _URL_WITHOUT_SCHEME.findall(lesson):
        address = url.lower().rpartition("://")[2]
        # The address must not be just a part of a longer one.
        if not re.search(rf"(?<![\w.-]){re.escape(address)}(?![\w-]|\.\w)", user_text.lower()):
            return True
    return False


def shared_terms(first_text: str, second_text: str) -> set[str]:
    """Return the distinctive terms that are in both texts."""
    return distinctive_terms(first_text) & distinctive_terms(second_text)


def term_overlap(first_text: str, second_text: str) -> float:
    """Return the fraction, from 0 to 1, of the shorter text's distinctive terms that the other text also has."""
    first_terms = distinctive_terms(first_text)
    second_terms = distinctive_terms(second_text)
    smaller_count = min(len(first_terms), len(second_terms))
    return len(first_terms & second_terms) / max(smaller_count, 1)


def distinctive_terms(text: str) -> set[str]:
    """Return a text's search terms, without stop words and the words of any instruction, such as "always" or "use"."""
    return set(terms.terms_for_indexing(text)) - _INSTRUCTION_TERMS - terms.STOP_TERMS


def _is_common_word(word: str) -> bool:
    """True if a word is everyday English, and so is not a name, a technical term or a typo."""
    term = terms.stem(word.lower())
    vocabularies = (terms.STOP_TERMS, _INSTRUCTION_TERMS, common_words.FILLER, common_words.ORDINARY)
    return any(term in vocabulary for vocabulary in vocabularies)


def _is_typo_or_abbreviation(typed: str, word: str) -> bool:
    """True if `typed` is `word` misspelled, abbreviated as in "deps" or "msgs", or with another ending."""
    if min(len(typed), len(word)) < 3:
        return False
    if sorted(typed) == sorted(word) or SequenceMatcher(None, typed, word).ratio() >= _MIN_TYPO_SIMILARITY:
        return True

    # Each `in` consumes the iterator, so the letters must come in order.
    remaining_letters = iter(word)
    is_abbreviation = typed[0] == word[0] and all(letter in remaining_letters for letter in typed.removesuffix("s"))
    return is_abbreviation or typed[:5] == word[:5]
