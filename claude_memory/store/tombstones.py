"""The ids and digests of what was purged, and scrubbing by them, so that no old session or backup brings it back."""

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

# A line of an entry or a report: its bullet or label, its prose, and our comment.
_STATE = r"<!-- captured \d+ \S+ \w+(?: v2)?: (?:\w+: )?"
_BULLET = r"\s*(?:(?:[-*+>]|\d+[.)])\s+)?"
_LABEL = r"After: (?:\w+: )?|(?:Task|Done|Next): |[\w ]+ `[\w-]{1,8}`: (?=.* \(from \S+\)\r?$)"
_CLOSING = r" <!-- [^>]*-->| -->| \(from \S+\)"
_LINE = rf"(?P<opening>{_STATE}|{_BULLET}(?:{_LABEL})?)(?P<prose>.*?)(?P<closing>(?:{_CLOSING})?\r?)"
_LONGEST_RUN = 3  # of sentences that are tried as one text, besides the whole line


class Purges(TypedDict, total=False):
    """purged.json."""

    texts: dict[str, str]  # digest: when it was purged
    ids: dict[str, str]  # id: when it was purged
    marks: list[str]  # of the diary lines that were erased


def parse(data: bytes | None, path: str) -> Purges:
    return cast(Purges, files.parse_object(data, path))


def load(store: Store) -> Purges:
    return parse(store.read(FILE_NAME), store.path(FILE_NAME))


def united(ours: Purges, theirs: Purges) -> Purges:
    """Both sides' purges in one. Of two times for one id or text, the later holds."""
    if not (ours and theirs) or ours == theirs:
        return ours or theirs
    merged = ours | theirs
    merged["marks"] = list(dict.fromkeys([*theirs.get("marks", ()), *ours.get("marks", ())]))
    merged["ids"] = theirs.get("ids", {}) | later(ours.get("ids", {}), theirs.get("ids", {}))
    merged["texts"] = theirs.get("texts", {}) | later(ours.get("texts", {}), theirs.get("texts", {}))
    return merged


def later(times: dict[str, str], than: dict[str, str]) -> dict[str, str]:
    return {key: at for key, at in times.items() if at > than.get(key, "")}


def digest(text: str) -> str:
    import hashlib

    from claude_memory.text import sameness

    return hashlib.sha256(sameness.key(text).encode(errors="replace")).hexdigest()


class Tombstones:
    def __init__(self, store: Store) -> None:
        self.document = load(store)
        self.texts, self.ids = self.document.setdefault("texts", {}), self.document.setdefault("ids", {})
        self.marks = self.document.setdefault("marks", [])

    def cover(self, text: str, at: str) -> bool:
        """Whether this text, said at that time, was purged afterwards. With no time, whether it ever was."""
        purged_at = self.texts.get(digest(text)) if self.texts else None
        return purged_at is not None and at <= purged_at

    def scrub(self, text: str, at: str) -> str:
        """Prose or a whole Markdown file, with PURGED in place of each sentence that `cover` finds."""
        if not self.texts:
            return text
        lines = (without_passages(line, lambda passage: self.cover(passage, at)) for line in text.split("\n"))
        return "\n".join(lines)


def sentences_of(line: str) -> list[str]:
    """The sentences of one line of Markdown, as they were said."""
    return [plain.from_markdown(sentence) for sentence in english.sentences(_parts(line)["prose"])]


def without_passages(line: str, is_purged: Callable[[str], bool]) -> str:
    """Replaces whole sentences, or runs of them, in one line of Markdown. Every other character stays."""
    parts = _parts(line)
    prose = parts["prose"]
    kept, position = [], 0
    for start, end in _passages(prose):
        if start >= position and any(map(is_purged, _readings(prose[start:end]))):
            kept += [prose[position:start], PURGED]
            position = end
    return "".join([parts["opening"], *kept, prose[position:], parts["closing"]])


def _parts(line: str) -> re.Match[str]:
    parts = re.fullmatch(_LINE, line)
    assert parts, "a line holds no line break"
    return parts


def _passages(prose: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends: from left to right, and the longest first."""
    spans, position = [], 0
    for sentence in english.sentences(prose):
        start = prose.index(sentence, position)
        position = start + len(sentence)
        spans.append((start, position))
    if len(spans) > _LONGEST_RUN:
        yield spans[0][0], spans[-1][1]
    for number, (start, _) in enumerate(spans):
        for _, end in reversed(spans[number : number + _LONGEST_RUN]):
            yield start, end


def _readings(passage: str) -> list[str]:
    said = plain.from_markdown(passage).replace(entry.NEWLINE, " ")
    unemphasised = said.replace("**", "").strip('*_"“”')
    return [reading for reading in dict.fromkeys([said, unemphasised]) if reading]
