"""purged.json: the ids and digests of what was purged, and the functions that erase purged text.

With these, no old session or backup can bring purged text back.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from claude_memory.core import files
from claude_memory.diary import entry
from claude_memory.light_typing import TYPE_CHECKING, TypedDict, cast
from claude_memory.text import english, plain

if TYPE_CHECKING:
    from claude_memory.store.store import Store


FILE_NAME = "purged.json"
PURGED = "[purged]"

# A line of a diary entry or a report has three parts, and only the middle one is ever erased:
# `opening` is the start of capture's state comment, or a bullet and a label such as "Task: ";
# `prose` is the words; `closing` is a trailing comment, or a "(from ...)" citation.
_STATE_COMMENT = r"<!-- captured \d+ \S+ \w+(?: v2)?: (?:\w+: )?"
_BULLET = r"\s*(?:(?:[-*+>]|\d+[.)])\s+)?"
_LABEL = r"After: (?:\w+: )?|(?:Task|Done|Next): |[\w ]+ `[\w-]{1,8}`: (?=.* \(from \S+\)\r?$)"
_CLOSING = r" <!-- [^>]*-->| -->| \(from \S+\)"
_LINE = rf"(?P<opening>{_STATE_COMMENT}|{_BULLET}(?:{_LABEL})?)(?P<prose>.*?)(?P<closing>(?:{_CLOSING})?\r?)"
_MAX_SENTENCES_IN_PASSAGE = 3  # The whole line is tried as a passage too, however many sentences it has.


class Purges(TypedDict, total=False):
    """The content of purged.json."""

    texts: dict[str, str]  # maps a text's digest to when the text was purged
    ids: dict[str, str]  # maps a pattern's id to when the pattern was purged
    marks: list[str]  # the marks of the diary lines that were erased


def parse(data: bytes | None, path: str) -> Purges:
    """Parse the content of a purged.json file. `path` names the file in an error message."""
    return cast(Purges, files.parse_json_object(data, path))


def load(store: Store) -> Purges:
    """Read and parse the store's purged.json."""
    return parse(store.read(FILE_NAME), store.path(FILE_NAME))


def merge_purges(ours: Purges, theirs: Purges) -> Purges:
    """Merge two records of purges. If both have the same id or text, the later time is kept."""
    if not ours:
        return theirs
    if not theirs or ours == theirs:
        return ours

    merged = ours | theirs
    all_marks = [*theirs.get("marks", ()), *ours.get("marks", ())]
    merged["marks"] = list(dict.fromkeys(all_marks))
    merged["ids"] = theirs.get("ids", {}) | items_with_later_time(ours.get("ids", {}), theirs.get("ids", {}))
    merged["texts"] = theirs.get("texts", {}) | items_with_later_time(ours.get("texts", {}), theirs.get("texts", {}))
    return merged


def items_with_later_time(times: dict[str, str], other_times: dict[str, str]) -> dict[str, str]:
    """Return the items of `times` that `other_times` lacks, or has with an earlier time."""
    return {key: time for key, time in times.items() if time > other_times.get(key, "")}


def text_digest(text: str) -> str:
    """Return the SHA-256 of a text's normalised wording, by which a purged text is recognised without being kept."""
    import hashlib

    from claude_memory.text import sameness

    return hashlib.sha256(sameness.duplicate_key(text).encode(errors="replace")).hexdigest()


class Tombstones:
    """The store's record of what was purged."""

    def __init__(self, store: Store) -> None:
        self.document = load(store)
        self.texts = self.document.setdefault("texts", {})
        self.ids = self.document.setdefault("ids", {})
        self.marks = self.document.setdefault("marks", [])

    def was_purged(self, text: str, said_at: str) -> bool:
        """True if this text was purged at or after `said_at`. If `said_at` is empty, true if it was ever purged."""
        if not self.texts:
            return False
        purged_at = self.texts.get(text_digest(text))
        return purged_at is not None and said_at <= purged_at

    def erase_purged_text(self, text: str, said_at: str) -> str:
        """Return prose or Markdown with "[purged]" in place of each passage that was purged at or after `said_at`."""
        if not self.texts:
            return text

        def is_purged(passage: str) -> bool:
            return self.was_purged(passage, said_at)

        return "\n".join(erase_purged_passages(line, is_purged) for line in text.split("\n"))


def sentences_of(line: str) -> list[str]:
    """Return the sentences in one line of Markdown as plain text, without the line's bullet, label or comment."""
    prose = _split_line(line)["prose"]
    return [plain.unescape_markdown(sentence) for sentence in english.split_sentences(prose)]


def erase_purged_passages(line: str, is_purged: Callable[[str], bool]) -> str:
    """Return a line of Markdown with "[purged]" in place of each sentence, or run of sentences, that is purged.

    Every other character stays as it is.
    """
    parts = _split_line(line)
    prose = parts["prose"]

    pieces = []
    position = 0
    for start, end in _passage_spans(prose):
        if start < position:
            continue  # This passage overlaps one that has been replaced.
        if any(is_purged(variant) for variant in _plain_text_variants(prose[start:end])):
            pieces += [prose[position:start], PURGED]
            position = end
    return "".join([parts["opening"], *pieces, prose[position:], parts["closing"]])


def _split_line(line: str) -> re.Match[str]:
    """Split a line of Markdown into the groups `opening` (bullet and label), `prose` and `closing` (comment)."""
    parts = re.fullmatch(_LINE, line)
    assert parts, "a line holds no line break"
    return parts


def _passage_spans(prose: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of the whole text and of each short run of its sentences.

    They come from left to right, and of those with the same start the longest comes first.
    """
    sentence_spans = []
    position = 0
    for sentence in english.split_sentences(prose):
        start = prose.index(sentence, position)
        position = start + len(sentence)
        sentence_spans.append((start, position))

    if len(sentence_spans) > _MAX_SENTENCES_IN_PASSAGE:
        first_start, _ = sentence_spans[0]
        _, last_end = sentence_spans[-1]
        yield first_start, last_end

    for index, (start, _) in enumerate(sentence_spans):
        for _, end in reversed(sentence_spans[index : index + _MAX_SENTENCES_IN_PASSAGE]):
            yield start, end


def _plain_text_variants(passage: str) -> list[str]:
    """Return a Markdown passage as plain text, both with and without its emphasis and surrounding quotes."""
    plain_text = plain.unescape_markdown(passage).replace(entry.NEWLINE_SYMBOL, " ")
    without_emphasis = plain_text.replace("**", "").strip('*_"“”')
    return [variant for variant in dict.fromkeys([plain_text, without_emphasis]) if variant]
