"""Which sentences are a purged pattern's own, and which only resemble it."""

import os
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from claude_memory.store import tombstones
from claude_memory.text import english, orders, sameness, shared_words, terms

Version = dict[str, Any]  # a pattern or its rule, at some time
_BY_CLAUDE = ("<!-- after -->", "<!-- concluded", "<!-- admitted", "<!-- captured")
_FEWEST_TERMS_TO_PARAPHRASE = 3
_SHARE_OF_TERMS_REPEATED = 0.75


class Traces:
    """What all the versions of one pattern say, and where they say that it came from."""

    def __init__(self, identifier: str, versions: list[Version]) -> None:
        self.id = identifier
        self.wordings = {text for version in versions for text in wordings_of(version)}
        self.quotes = {text for version in versions for text in quotes_of(version)}
        self.sources = {source for version in versions for source in _sources_of(version)}
        self._keys = set(map(sameness.key, self.wordings))
        self._keys |= {sameness.key(quote) for quote in self.quotes if self.is_worded_in(quote)}

    def may_be_in(self, text: str) -> bool:
        """Whether a file may hold it. A quick test by each wording's longest word, which survives every comparison."""
        folded = _folded(text)
        return any(word in folded for word in self._longest_words)

    @cached_property
    def _longest_words(self) -> set[str]:
        # A key spells out "don't", and so holds words that the text may lack.
        words = (set(_flat(_folded(key)).split()) - {"do", "not"} for key in self._keys)
        return {max(own, key=len, default="") for own in words}

    def is_worded_in(self, text: str) -> bool:
        return any(_holds(text, wording) for wording in self.wordings)

    def is_same_pattern(self, passage: str) -> bool:
        if sameness.key(passage) in self._keys:
            return True
        order = orders.read(passage)
        return order is not None and sameness.key(order.text) in self._keys


class Eraser:
    """Takes a pattern out of the store's Markdown, and remembers what it took."""

    def __init__(self, traces: Traces, cited: dict[str, list[str]]) -> None:
        """`cited` has, for each entry that the pattern cites, the words of other patterns that cite it too."""
        self.traces, self._cited = traces, cited
        self.erased: dict[str, list[str]] = {}  # by file

    def cleaned(self, name: str, text: str) -> str:
        lines = text.split("\n")
        if name.startswith("reflections"):
            label = f" `{self.traces.id[:8]}`: "
            self._note(
                name, [sentence for line in lines if label in line for sentence in tombstones.sentences_of(line)]
            )
            lines = [line for line in lines if label not in line]
        others = self._cited.get(os.path.basename(name)) if name.startswith("diary") else None
        own = set() if others is None else self._own_sentences(lines, others)
        if not own and not self.traces.may_be_in(text):
            return "\n".join(lines)

        def is_purged(passage: str) -> bool:
            found = passage in own or self.traces.is_same_pattern(passage)
            if found:
                self._note(name, [passage])
            return found

        return "\n".join(tombstones.without_passages(line, is_purged) for line in lines)

    def _note(self, name: str, passages: list[str]) -> None:
        for passage in passages:
            if passage not in self.erased.setdefault(name, []):
                self.erased[name].append(passage)

    def _own_sentences(self, lines: list[str], others: list[str]) -> set[str]:
        """The pattern's sentences in an entry that it cites: those that it quotes, and Claude's that repeat it."""
        by_user, by_claude = [], []
        for line in lines:
            if any(comment in line for comment in _BY_CLAUDE):
                by_claude += tombstones.sentences_of(line)
            elif not line.startswith(("#", "**")):
                by_user += tombstones.sentences_of(line)
        quoted = {sentence for quote in self.traces.quotes for sentence in _quoted(quote, by_user, others)}
        return quoted | {sentence for sentence in by_claude if self._is_repeated_by(sentence, others)}

    def _is_repeated_by(self, sentence: str, others: list[str]) -> bool:
        for wording in self.traces.wordings:
            if _belongs_to_another(sentence, wording, others):
                continue
            if _holds(sentence, wording) or _paraphrases(sentence, wording):
                return True
        return False


def _quoted(quote: str, sentences: list[str], others: list[str]) -> list[str]:
    """The sentences that a quote means. A whole sentence means itself, and no longer one that holds its words."""
    found = []
    for part in english.sentences(quote):
        holding = [one for one in sentences if _holds(one, part)]
        whole = [one for one in holding if _flat(one) == _flat(part)]
        found += whole or [one for one in holding if not _belongs_to_another(one, part, others)]
    return found


def _belongs_to_another(sentence: str, ours: str, others: Iterable[str]) -> bool:
    """Whether it holds another's longer wording, as "Never use tabs in YAML files" does when ours is "Use tabs"."""
    longer = (other for other in others if _holds(other, ours) and _flat(other) != _flat(ours))
    return any(_holds(sentence, other) for other in longer)


def _paraphrases(sentence: str, wording: str) -> bool:
    telling = shared_words.telling_terms(wording)
    repeated = telling & shared_words.telling_terms(sentence)
    return len(repeated) >= max(_FEWEST_TERMS_TO_PARAPHRASE, _SHARE_OF_TERMS_REPEATED * len(telling))


def _holds(text: str, phrase: str) -> bool:
    words = _flat(phrase)
    if not words:
        return False
    return words in _flat(text) if terms.unspaced(words[0]) else f" {words} " in f" {_flat(text)} "


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("**", "")


def _flat(text: str) -> str:
    """Words alone, so that case, punctuation, emphasis and articles make no difference."""
    spaced = "".join(character if character.isalnum() else " " for character in text.casefold())
    return " ".join(word for word in spaced.split() if word not in ("the", "a", "an"))


def wordings_of(version: Version) -> list[str]:
    return [text for text in (version.get("pattern"), version.get("rule"), *version.get("wordings", ())) if text]


def quotes_of(version: Version) -> list[str]:
    quotes = [seen.get("quote") for seen in version.get("sightings", ())]
    return [quote for quote in (*quotes, *version.get("quotes", ())) if quote]


def _sources_of(version: Version) -> list[str]:
    sighted = [seen["source"] for seen in version.get("sightings", ()) if seen.get("source")]
    return [*version.get("source_diaries", ()), *sighted]
