"""What in an entry might hold a lesson that only a model can word."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from claude_memory.diary import bullets
from claude_memory.learn import instructions
from claude_memory.store.entry import Entry
from claude_memory.text import plain

_SIGNS = (
    (
        5,
        re.compile(
            r"(?i)\b(?:I (?:already |just )?(?:told|said|asked)|how many times|you "
            r"keep|stop \w+ing|every time|from now on|going forward|next time)\b"
        ),
    ),
    (3, re.compile(r"(?i)\b(?:always|never|prefer|we (?:use|don't|do not)|convention|remember)\b")),
    (
        2,
        re.compile(
            r"(?i)^(?:no|nope|wrong|actually)\b|\b(?:don['’]?t|do not|"
            r"instead|rather than|shouldn['’]?t|not like)\b|, not \w"
        ),
    ),
    (1, re.compile(r"(?i)\b(?:again|should|must|wrong|why did you)\b")),
)
_LEAST_PROMISE = 2
MAX_PER_ENTRY = 8


class Lead(NamedTuple):
    promise: float
    kind: str  # said, saved (code took an instruction from it), failed, admitted or note
    text: str


def failure_key(text: str) -> str:
    return re.sub(r"\d+", "", text.partition("; then `")[0])


def of(entry: Entry, repeated_failures: set[str]) -> list[Lead]:
    """The most promising first."""
    leads = []
    for line in entry.words:
        promise: float = sum(weight for weight, sign in _SIGNS if sign.search(line.text)) + 3 * (
            line.kind == "objected"
        )
        # Questions and long briefs hold these words by chance, and we judge other languages by length alone.
        promise -= 1.5 * line.text.endswith("?") + len(line.text) / 1000 - 0.5
        if not line.text.isascii() and sum(map(str.isascii, line.text)) < len(line.text) / 2 < 100:
            promise += _LEAST_PROMISE
        if instructions.lasting(line.text):
            leads.append(Lead(_LEAST_PROMISE, "saved", plain.line(line.text, 600)))
        elif promise >= _LEAST_PROMISE:
            leads.append(Lead(promise, "said", plain.line(line.text, 600)))
    for line in entry.of("failed"):
        if promise := 2 * ("; then `" in line.text) + 2 * (failure_key(line.text) in repeated_failures):
            leads.append(Lead(promise - 0.5, "failed", line.text))
    leads += [Lead(1, "admitted", line.text) for line in entry.of("admitted")[:2]] if leads else []
    leads += [
        Lead(3, "note", plain.line(note.text, 400))
        for note in bullets.of(entry)
        if note.kind == "lesson" or note.by_claude
    ]
    return sorted(leads, key=lambda lead: -lead.promise)[:MAX_PER_ENTRY]


def repeated_failures(entries: Iterable[Entry]) -> set[str]:
    seen: set[str] = set()
    repeated: set[str] = set()
    for entry in entries:
        own = {failure_key(line.text) for line in entry.of("failed")}
        repeated |= own & seen
        seen |= own
    return repeated
