"""Which words and addresses a lesson shares with what the user said."""

import re
from difflib import SequenceMatcher

from claude_memory.text import common_words, terms

# In any instruction, so that sharing one says nothing.
_EMPTY = frozenset(
    terms.of_query(
        "always never use prefer avoid instead please make sure must want need ok okay yes yeah nope now again "
        "stop go get let like way thing thanks wait ever one"
    )
)
_ADDRESS = re.compile(r"(?i)\b(?:[a-z][a-z0-9+]{1,20}://|www\.)[^\s'\"`<>)\]]*[^\s'\"`<>)\].,;:!?/]")
_BARE_HOST = re.compile(r"(?i)(?<![\w./-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|sh|xyz|example)/[^\s'\"`<>)\]]*\w")
_ALIKE = 0.78


def shares_a_telling_word(lesson: str, quote: str) -> bool:
    ours, theirs = telling_terms(lesson), telling_terms(quote)
    if ours & theirs:
        return True
    words = [word.lower() for word in terms.tokens(lesson) if set(terms.expand(word)) & ours]
    unusual = [word.lower() for word in terms.tokens(quote) if not _is_common(word)]
    return any(_is_slip_for(typed, word) for typed in unusual for word in words)


def brings_an_address(lesson: str, typed: str) -> bool:
    """Whether the lesson holds a URL that the user never typed."""
    found = _ADDRESS.findall(lesson) + _BARE_HOST.findall(lesson)
    bare = (address.lower().rpartition("://")[2] for address in found)
    return any(not re.search(rf"(?<![\w.-]){re.escape(address)}(?![\w-]|\.\w)", typed.lower()) for address in bare)


def shared_terms(one: str, other: str) -> set[str]:
    return telling_terms(one) & telling_terms(other)


def overlap(one: str, other: str) -> float:
    """The share of the shorter text's telling words that the other holds."""
    first, second = telling_terms(one), telling_terms(other)
    return len(first & second) / max(min(len(first), len(second)), 1)


def telling_terms(text: str) -> set[str]:
    return set(terms.of_document(text)) - _EMPTY - terms.STOP_TERMS


def _is_common(word: str) -> bool:
    term = terms.stem(word.lower())
    return any(term in known for known in (terms.STOP_TERMS, _EMPTY, common_words.FILLER, common_words.ORDINARY))


def _is_slip_for(typed: str, word: str) -> bool:
    """Whether one word is the other misspelt, abbreviated as in "deps" or "msgs", or in another form."""
    if min(len(typed), len(word)) < 3:
        return False
    if sorted(typed) == sorted(word) or SequenceMatcher(None, typed, word).ratio() >= _ALIKE:
        return True
    letters = iter(word)
    is_abbreviation = typed[0] == word[0] and all(letter in letters for letter in typed.removesuffix("s"))
    return is_abbreviation or typed[:5] == word[:5]
