"""Turns text into search terms. The index and every query go through here."""

from __future__ import annotations

import re

try:
    from Stemmer import Stemmer

    def _stemmer() -> Stemmer:
        return Stemmer("english", 0)

except ImportError:  # PyStemmer has no wheels for the newest Python.
    from snowballstemmer.english_stemmer import EnglishStemmer

    def _stemmer() -> Stemmer:
        return EnglishStemmer()


STOP_WORDS = frozenset(
    """a about after all also am an and are as at be because been before being both but by can could d did do
    does doesn doing don each for from had has have he her here him his how i if in into is isn it its just ll m
    me might more most my no nor not of on once only or other our out own re s she should so some such t than
    that the their them then there these they this those through to too under until up us ve very was we were
    what when where which while who whom why will with would you your""".split()
)

_TOKEN = re.compile(r"(?<![\w-])--?[^\W\d_][\w-]*|\w+(?:[-./]\w+)*(?:\+\+|#(?!\w))?")
_PART = r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+"
# Scripts written without spaces: Thai, kana, Han, and Hangul, whose particles are attached.
_UNSPACED = ((0x0E00, 0x0E7F), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0xF900, 0xFAFF))
_known: dict[str, tuple[str, ...]] = {}


def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and making one is cheap.
    return str(_stemmer().stemWord(word))


def stems(words: list[str]) -> list[str]:
    return list(_stemmer().stemWords(words))


STOP_TERMS = STOP_WORDS | frozenset(stems(list(STOP_WORDS)))


def unspaced(character: str) -> bool:
    code = ord(character)
    return code >= 0x0E00 and any(low <= code <= high for low, high in _UNSPACED)


def tokens(text: str) -> list[str]:
    """Words and code tokens, without accents."""
    if text.isascii():
        return _TOKEN.findall(text)
    import unicodedata
    from itertools import groupby

    bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
    return ["".join(run) for token in _TOKEN.findall(bare) for _, run in groupby(token, unspaced)]


def expand(token: str) -> tuple[str, ...]:
    """A token's terms: the whole first, then its parts."""
    found = _known.get(token)
    if found is None:
        if len(_known) > 100_000:
            _known.clear()
        found = _known[token] = _expand(token)
    return found


def _expand(token: str) -> tuple[str, ...]:
    if unspaced(token[0]):
        return tuple(token[at : at + 2] for at in range(max(1, len(token) - 1)))
    lower = token.casefold()
    if token.isalnum() and token[1:] == lower[1:]:
        return (stem(lower),)
    if token[-1] in "+#":
        return tuple(re.split("[-./]", lower))
    if token[0] == "-" and len(token) == 2:
        return (lower,)
    parts = [part.casefold() for part in re.findall(_PART, token)]
    found = stems(["".join(parts), *parts] if len(parts) > 1 else parts)
    return tuple([lower, *found] if token[0] == "-" else found)


def of_document(text: str) -> list[str]:
    """As `of_query`, with single characters of unspaced scripts, and stop words that are code, such as `this`."""
    found = of_query(text) or every(text)
    if "`" in text:
        found += [term for term in stems(re.findall(r"`([a-z]+)`", text)) if term in STOP_TERMS]
    return found + _characters(text)


def of_passage(text: str) -> list[str]:
    """A passage's terms, stop words too: BM25 ranks prose better when it knows its true length."""
    return every(text) + _characters(text)


def _characters(text: str) -> list[str]:
    if text.isascii():
        return []
    return [character for token in tokens(text) if len(token) > 1 and unspaced(token[0]) for character in token]


def of_query(text: str) -> list[str]:
    """The terms that carry meaning, in order and with repeats."""
    return [term for term in every(text) if term not in STOP_TERMS]


def by_word(text: str) -> list[list[str]]:
    """The terms of each word that carries meaning. In unspaced scripts, each pair of characters is a word."""
    words: list[list[str]] = []
    for token in tokens(text):
        if found := [term for term in expand(token) if term not in STOP_TERMS]:
            words += [[term] for term in found] if not token.isascii() and unspaced(token[0]) else [found]
    return words


def every(text: str) -> list[str]:
    return [term for token in tokens(text) for term in expand(token)]


def near_spellings(word: str, substitutions: bool) -> list[str]:
    """The terms of every word one slip of the keyboard away."""
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    words = {head + tail[1:] for head, tail in splits} | {head + tail[1::-1] + tail[2:] for head, tail in splits}
    for letter in "abcdefghijklmnopqrstuvwxyz":
        words.update(head + letter + tail[skip:] for head, tail in splits for skip in range(1 + substitutions))
    return sorted(set(stems(list(words))) - STOP_TERMS)
