"""Turns text into search terms, for the index and for every query.

A token is a word or a piece of code as it was written. A term is what is indexed: a token's stem, or a part's stem.
"""

from __future__ import annotations

import re

try:
    from Stemmer import Stemmer

    def _new_stemmer() -> Stemmer:
        return Stemmer("english", 0)  # 0 turns off its cache.

except ImportError:  # PyStemmer has no wheels for the newest Python.
    from snowballstemmer.english_stemmer import EnglishStemmer

    def _new_stemmer() -> Stemmer:
        return EnglishStemmer()


STOP_WORDS = frozenset(
    """a about after all also am an and are as at be because been before being both but by can could d did do
    does doesn doing don each for from had has have he her here him his how i if in into is isn it its just ll m
    me might more most my no nor not of on once only or other our out own re s she should so some such t than
    that the their them then there these they this those through to too under until up us ve very was we were
    what when where which while who whom why will with would you your""".split()
)

_TOKEN = re.compile(
    r"(?<![\w-])--?[^\W\d_][\w-]*"  # a flag: -f, --dry-run
    r"|\w+(?:[-./]\w+)*(?:\+\+|#(?!\w))?"  # a word, path or name: pre-commit, src/a.py, c++, c#
)
# One part of an identifier: "URLs", "HTTP2", or "Client" and "get" in camelCase and snake_case.
_IDENTIFIER_PART = r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+"
_COMBINING_ACCENT = "[\u0300-\u036f]"
# The code points of scripts written without spaces: Thai, kana, Han, and Hangul, whose particles are attached.
_UNSPACED_SCRIPTS = ((0x0E00, 0x0E7F), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF))
_MAX_CACHED_TOKENS = 100_000
_terms_by_token: dict[str, tuple[str, ...]] = {}


def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and making one is cheap.
    return str(_new_stemmer().stemWord(word))


def stems(words: list[str]) -> list[str]:
    return list(_new_stemmer().stemWords(words))


STOP_TERMS = STOP_WORDS | frozenset(stems(list(STOP_WORDS)))


def is_unspaced_script(character: str) -> bool:
    """True if a character belongs to a script that has no spaces between words, such as Chinese or Thai."""
    code_point = ord(character)
    return code_point >= 0x0E00 and any(low <= code_point <= high for low, high in _UNSPACED_SCRIPTS)


def tokenize(text: str) -> list[str]:
    """Split text into words and code tokens, such as `--force` or `a.py`, with accents removed."""
    if text.isascii():
        return _TOKEN.findall(text)
    import unicodedata
    from itertools import groupby

    decomposed = unicodedata.normalize("NFKD", text)
    unaccented = unicodedata.normalize("NFC", re.sub(_COMBINING_ACCENT, "", decomposed))

    # A token is split again wherever it changes between a spaced and an unspaced script.
    split_tokens = []
    for token in _TOKEN.findall(unaccented):
        for _, characters in groupby(token, is_unspaced_script):
            split_tokens.append("".join(characters))
    return split_tokens


def terms_for_token(token: str) -> tuple[str, ...]:
    """Return the search terms for one token: the term for the whole token, then those for its parts. It is cached."""
    token_terms = _terms_by_token.get(token)
    if token_terms is None:
        if len(_terms_by_token) > _MAX_CACHED_TOKENS:
            _terms_by_token.clear()
        token_terms = _compute_token_terms(token)
        _terms_by_token[token] = token_terms
    return token_terms


def _compute_token_terms(token: str) -> tuple[str, ...]:
    """Return the search terms for one token. `getUser` gives "getus", "get" and "user"."""
    if is_unspaced_script(token[0]):
        # With no spaces to go by, each pair of neighbouring characters is a term.
        return tuple(token[start : start + 2] for start in range(max(1, len(token) - 1)))

    lowered = token.casefold()
    is_plain_word = token.isalnum() and token[1:] == lowered[1:]
    if is_plain_word:
        return (stem(lowered),)
    if token[-1] in "+#":  # c++, c/c#
        return tuple(re.split("[-./]", lowered))
    is_flag = token[0] == "-"
    if is_flag and len(token) == 2:
        return (lowered,)

    words = [part.casefold() for part in re.findall(_IDENTIFIER_PART, token)]
    if len(words) > 1:
        words.insert(0, "".join(words))
    if is_flag:
        return (lowered, *stems(words))
    return tuple(stems(words))


def all_terms(text: str) -> list[str]:
    """Return all of a text's search terms, including stop words, in order and with repeats."""
    text_terms: list[str] = []
    for token in tokenize(text):
        text_terms += terms_for_token(token)
    return text_terms


def meaningful_terms(text: str) -> list[str]:
    """Return a text's search terms without stop words, in order and with repeats."""
    return [term for term in all_terms(text) if term not in STOP_TERMS]


def terms_for_indexing(text: str) -> list[str]:
    """Return the terms under which to index a pattern's text.

    Stop words are left out, unless they are in backticks, such as `this`, or the text has no other words.
    Single characters of scripts without spaces are added.
    """
    document_terms = meaningful_terms(text) or all_terms(text)
    if "`" in text:
        code_terms = stems(re.findall(r"`([a-z]+)`", text))
        document_terms += [term for term in code_terms if term in STOP_TERMS]
    return document_terms + _unspaced_characters(text)


def terms_for_passage(text: str) -> list[str]:
    """Return the terms under which to index a diary passage.

    Stop words are included, since BM25 ranks prose better when it knows the true length.
    """
    return all_terms(text) + _unspaced_characters(text)


def _unspaced_characters(text: str) -> list[str]:
    """Return the single characters of each longer token in a script without spaces, so that each can be searched."""
    if text.isascii():
        return []
    characters: list[str] = []
    for token in tokenize(text):
        if len(token) > 1 and is_unspaced_script(token[0]):
            characters.extend(token)
    return characters


def terms_by_word(text: str) -> list[list[str]]:
    """Return a list of search terms for each word of a text, skipping stop words.

    In a script without spaces, each pair of characters counts as a word.
    """
    words: list[list[str]] = []
    for token in tokenize(text):
        token_terms = [term for term in terms_for_token(token) if term not in STOP_TERMS]
        if not token.isascii() and is_unspaced_script(token[0]):
            words += [[term] for term in token_terms]
        elif token_terms:
            words.append(token_terms)
    return words


def terms_one_typo_away(word: str, *, allow_substitution: bool) -> list[str]:
    """Return the stems of every spelling that differs from a word by one deleted, swapped or inserted letter.

    With `allow_substitution`, one letter may also be replaced by another.
    """
    spellings = set()
    for position in range(len(word) + 1):
        head = word[:position]
        tail = word[position:]
        spellings.add(head + tail[1:])  # a letter deleted
        spellings.add(head + tail[1:2] + tail[:1] + tail[2:])  # two letters swapped
        for letter in "abcdefghijklmnopqrstuvwxyz":
            spellings.add(head + letter + tail)
            if allow_substitution:
                spellings.add(head + letter + tail[1:])

    spelling_terms = set(stems(list(spellings)))
    return sorted(spelling_terms - STOP_TERMS)
