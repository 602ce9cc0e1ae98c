"""Decides which sentences belong to a purged pattern and which only resemble it, and erases the former from a text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from claude_memory.core.json_data import Fields
from claude_memory.store import tombstones
from claude_memory.text import english, orders, sameness, shared_words, terms

# A line of a diary entry with one of these comments holds Claude's words, and not the user's.
_CLAUDE_LINE_COMMENTS = ("<!-- after -->", "<!-- concluded", "<!-- admitted", "<!-- captured")
# A paraphrase repeats at least this many of a wording's distinctive terms, and at least this share of them.
_MIN_TERMS_IN_PARAPHRASE = 3
_MIN_SHARE_OF_TERMS_IN_PARAPHRASE = 0.75


class PatternTraces:
    """The wordings, quotes and sources of all the versions of one pattern and of its rule."""

    def __init__(self, pattern_id: str, versions: list[Fields]) -> None:
        self.id = pattern_id
        self.wordings: set[str] = set()
        self.quotes: set[str] = set()
        self.sources: set[str] = set()
        for version in versions:
            self.wordings.update(wordings_of(version))
            self.quotes.update(quotes_of(version))
            self.sources.update(_sources_of(version))

        # A text with one of these keys states the pattern itself.
        self._sameness_keys = {sameness.duplicate_key(wording) for wording in self.wordings}
        self._sameness_keys |= {sameness.duplicate_key(quote) for quote in self.quotes if self.has_wording_in(quote)}

    def may_be_in(self, text: str) -> bool:
        """False if the pattern is certainly not in the text. This quick test looks for each wording's longest word."""
        folded_text = _casefold_without_bold(text)
        return any(word in folded_text for word in self._longest_word_of_each_wording)

    @cached_property
    def _longest_word_of_each_wording(self) -> set[str]:
        longest_words = set()
        for key in self._sameness_keys:
            folded_key = _casefold_without_bold(key)
            words = set(_bare_words(folded_key).split())
            words -= {"do", "not"}  # A key spells out "don't", so the text may lack these two.
            longest_words.add(max(words, key=len, default=""))
        return longest_words

    def has_wording_in(self, text: str) -> bool:
        """True if the text contains one of the pattern's wordings, ignoring case, punctuation and articles."""
        return any(_contains_phrase(text, wording) for wording in self.wordings)

    def is_stated_by(self, passage: str) -> bool:
        """True if the passage, or the instruction that it gives, says exactly what the pattern says."""
        if sameness.duplicate_key(passage) in self._sameness_keys:
            return True
        order = orders.parse_order(passage)
        return order is not None and sameness.duplicate_key(order.text) in self._sameness_keys


class PatternEraser:
    """Erases a pattern from the texts of the store's Markdown files, and remembers which passages it erased."""

    def __init__(self, traces: PatternTraces, other_texts_by_cited_entry: dict[str, list[str]]) -> None:
        """The dict has each diary entry that the pattern cites, with the texts of other patterns that cite it too."""
        self.traces = traces
        self._other_texts_by_cited_entry = other_texts_by_cited_entry
        self.erased_passages_by_file: dict[str, list[str]] = {}

    def erase_from_text(self, file_name: str, text: str) -> str:
        """Return a file's text without the purged pattern's passages. `file_name` is relative to the store."""
        lines = text.split("\n")
        if file_name.startswith("reflections"):
            lines = self._drop_lines_labelled_with_id(file_name, lines)

        source_sentences = set()
        entry_name = os.path.basename(file_name)
        if file_name.startswith("diary") and entry_name in self._other_texts_by_cited_entry:
            source_sentences = self._find_source_sentences(lines, self._other_texts_by_cited_entry[entry_name])
        if not source_sentences and not self.traces.may_be_in(text):
            return "\n".join(lines)

        def should_erase(passage: str) -> bool:
            """True if the passage belongs to the purged pattern. Such a passage is also recorded as erased."""
            if passage in source_sentences or self.traces.is_stated_by(passage):
                self._record_erased_passage(file_name, passage)
                return True
            return False

        return "\n".join(tombstones.erase_purged_passages(line, should_erase) for line in lines)

    def _drop_lines_labelled_with_id(self, file_name: str, lines: list[str]) -> list[str]:
        """Return a reflection report's lines without those that name the purged pattern by its short id."""
        label = f" `{self.traces.id[:8]}`: "
        kept_lines = []
        for line in lines:
            if label in line:
                for sentence in tombstones.sentences_of(line):
                    self._record_erased_passage(file_name, sentence)
            else:
                kept_lines.append(line)
        return kept_lines

    def _record_erased_passage(self, file_name: str, passage: str) -> None:
        erased_passages = self.erased_passages_by_file.setdefault(file_name, [])
        if passage not in erased_passages:
            erased_passages.append(passage)

    def _find_source_sentences(self, entry_lines: list[str], other_patterns_texts: list[str]) -> set[str]:
        """Return the user's sentences in an entry that the pattern quotes, and Claude's that repeat the pattern."""
        user_sentences = []
        claude_sentences = []
        for line in entry_lines:
            if any(comment in line for comment in _CLAUDE_LINE_COMMENTS):
                claude_sentences += tombstones.sentences_of(line)
            elif not line.startswith(("#", "**")):  # Those are headings and the entry's metadata.
                user_sentences += tombstones.sentences_of(line)

        source_sentences = set()
        for quote in self.traces.quotes:
            source_sentences.update(_find_quoted_sentences(quote, user_sentences, other_patterns_texts))
        for sentence in claude_sentences:
            if self._is_repeated_by(sentence, other_patterns_texts):
                source_sentences.add(sentence)
        return source_sentences

    def _is_repeated_by(self, sentence: str, other_patterns_texts: list[str]) -> bool:
        """True if the sentence contains or paraphrases a wording of the purged pattern, and is not about another."""
        for wording in self.traces.wordings:
            if _belongs_to_another_pattern(sentence, wording, other_patterns_texts):
                continue
            if _contains_phrase(sentence, wording) or _is_paraphrase(sentence, wording):
                return True
        return False


def _find_quoted_sentences(quote: str, sentences: list[str], other_patterns_texts: list[str]) -> list[str]:
    """Return the sentences that a quote was taken from. An exact match rules out longer sentences with its words."""
    quoted_sentences = []
    for quote_part in english.split_sentences(quote):
        containing_sentences = [sentence for sentence in sentences if _contains_phrase(sentence, quote_part)]
        exact_matches = [
            sentence for sentence in containing_sentences if _bare_words(sentence) == _bare_words(quote_part)
        ]
        if exact_matches:
            quoted_sentences += exact_matches
            continue
        for sentence in containing_sentences:
            if not _belongs_to_another_pattern(sentence, quote_part, other_patterns_texts):
                quoted_sentences.append(sentence)
    return quoted_sentences


def _belongs_to_another_pattern(sentence: str, purged_text: str, other_patterns_texts: Iterable[str]) -> bool:
    """True if the sentence contains another pattern's longer text that includes the purged text.

    For example, "Never use tabs in YAML files" may belong to another pattern when "Use tabs" is purged.
    """
    for other_text in other_patterns_texts:
        is_longer = _contains_phrase(other_text, purged_text) and _bare_words(other_text) != _bare_words(purged_text)
        if is_longer and _contains_phrase(sentence, other_text):
            return True
    return False


def _is_paraphrase(sentence: str, wording: str) -> bool:
    """True if the sentence repeats several, and most, of the wording's distinctive terms."""
    wording_terms = shared_words.distinctive_terms(wording)
    repeated_terms = wording_terms & shared_words.distinctive_terms(sentence)
    if len(repeated_terms) < _MIN_TERMS_IN_PARAPHRASE:
        return False
    return len(repeated_terms) >= _MIN_SHARE_OF_TERMS_IN_PARAPHRASE * len(wording_terms)


def _contains_phrase(text: str, phrase: str) -> bool:
    """True if the text has the phrase's words in a row, ignoring case, punctuation and articles."""
    phrase_words = _bare_words(phrase)
    if not phrase_words:
        return False
    if terms.is_unspaced_script(phrase_words[0]):  # A script such as Chinese has no spaces between words.
        return phrase_words in _bare_words(text)
    return f" {phrase_words} " in f" {_bare_words(text)} "


def _casefold_without_bold(text: str) -> str:
    """Return the text casefolded, in Unicode's composed form, and without Markdown's `**`."""
    return unicodedata.normalize("NFC", text).casefold().replace("**", "")


def _bare_words(text: str) -> str:
    """Return the text's words in lower case, joined by single spaces, without punctuation or articles."""
    words = re.findall(r"[^\W_]+", text.casefold())  # runs of letters and digits
    return " ".join(word for word in words if word not in ("the", "a", "an"))


def wordings_of(pattern_or_rule: Fields) -> list[str]:
    """Return the text of a pattern or a rule, and its other recorded wordings."""
    texts = [pattern_or_rule.get("pattern"), pattern_or_rule.get("rule"), *pattern_or_rule.get("wordings", ())]
    return [text for text in texts if text]


def quotes_of(pattern_or_rule: Fields) -> list[str]:
    """Return the user's words that a pattern or a rule quotes."""
    quotes = [sighting.get("quote") for sighting in pattern_or_rule.get("sightings", ())]
    quotes += pattern_or_rule.get("quotes", ())
    return [quote for quote in quotes if quote]


def _sources_of(pattern_or_rule: Fields) -> list[str]:
    """Return the diary entries and sessions that a pattern or a rule cites."""
    sightings = pattern_or_rule.get("sightings", ())
    sighting_sources = [sighting["source"] for sighting in sightings if sighting.get("source")]
    return [*pattern_or_rule.get("source_diaries", ()), *sighting_sources]
