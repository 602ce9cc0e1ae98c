"""Boils a transcript down to the lines of a diary entry. No model is involved."""

from __future__ import annotations

import os
import re
import zlib

from claude_memory.claude_code.transcripts import WRITING_TOOLS
from claude_memory.store import entry
from claude_memory.store.entry import Line
from claude_memory.text import plain, redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.claude_code.transcripts import Event, Transcript

MAX_WORDS_CHARACTERS = 2_000
_REDACTED_CHARACTERS = 20_000  # at each end of a huge prompt: far more than is kept, and than any secret
CUT = "[…]"
_ADMISSIONS = (
    "my mistake",
    "i was wrong",
    "i made a mistake",
    "i made an error",
    "i apologize",
    "i apologise",
    "i should have",
    "i shouldn't have",
    "i incorrectly",
    "i mistakenly",
    "i forgot",
    "you're right",
    "you are right",
    "you're absolutely right",
)
_FIX_WITHIN_CALLS = 6
_ERROR = r"(?i)error|not found|no such|denied|cannot|can't|failed|fatal|unknown|missing|invalid"


def lines(transcript: Transcript, root: str) -> list[Line]:
    """In the order of events. Paths under `root` are given from there."""
    found: list[Line] = []
    commands = [event for event in transcript.events if event.tool == "Bash"]
    position = 0
    for event in transcript.events:
        known = len(found)
        if event.kind in ("said", "objected"):
            if text := _words(event.text):
                identity = (event.uuid or transcript.session + event.at + text).encode(errors="replace")
                mark = f"{zlib.crc32(identity):08x}{zlib.adler32(identity[::-1]):08x}"
                found.append(Line(event.kind, text, entry.moment(event.at) or "-", mark))
        elif event.kind == "replied":
            if any(map(event.text.lower().__contains__, _ADMISSIONS)):
                found.append(Line("admitted", _short(event.text.partition("\n\n")[0], 300)))
        elif event.tool == "Bash":
            position += 1
            if event.outcome == "failed":
                found.append(Line("failed", _failure(event, commands[position : position + _FIX_WITHIN_CALLS])))
            elif event.outcome == "ok" and "commit" in event.text and (subject := _commit_subject(event.text)):
                found.append(Line("committed", _short(subject, 200)))
        elif event.tool in WRITING_TOOLS and event.outcome == "ok" and event.text:
            found.append(Line("edited", _short(event.text.removeprefix(os.path.join(root, "")), 300)))
        for line in found[known:]:
            line.folder = os.path.dirname(event.text) if line.kind == "edited" else event.cwd
    return found


def _short(text: str, limit: int) -> str:
    # Redacted before it is cut, since half a secret is not recognised.
    return plain.line(redact.text(text[: 20 * limit]), limit)


def _words(typed: str) -> str:
    if len(typed) > 2 * _REDACTED_CHARACTERS:
        public = redact.without_private(typed)
        typed = f"{public[:_REDACTED_CHARACTERS]} {CUT} {public[_REDACTED_CHARACTERS:][-_REDACTED_CHARACTERS:]}"
    text = redact.text(typed)
    if "```" in text and CUT not in text:
        text = " [code] ".join(text.split("```")[::2])
    if len(text) > MAX_WORDS_CHARACTERS:
        text = f"{text[:500]} {CUT} {text[-400:]}"
    return entry.NEWLINE.join(filter(None, map(plain.line, text.split("\n"))))


def _commit_subject(command: str) -> str:
    message = re.search(
        r"""\bgit (?:-\S+ \S+ )*commit\b[^\n]*? (?:-[a-z]*m|--message)[ """
        r"""=]?(?:"\$\(cat <<.*\n\s*(.+)|"([^"\n]+)|'([^'\n]+)|(\S+))""",
        command[:4000],
    )
    return next(filter(None, message.groups())) if message else ""


def _failure(failed: Event, following: list[Event]) -> str:
    output = [line for line in redact.text(failed.error).split("\n") if line.strip()]
    causes = [line for line in output if re.search(_ERROR, line)] or output
    text = f"{_code(failed.text)} failed: {plain.line(causes[-1] if causes else 'no output', 160)}"
    words = _significant(failed.text)
    for later in following:
        if later.outcome == "ok" and later.text == failed.text:
            break
        if later.outcome == "ok" and words and set(words[1:] or words) <= set(_significant(later.text)):
            return f"{text}; then {_code(later.text)} worked"
    return text


def _significant(command: str) -> list[str]:
    """A fix keeps these, but for the program: it adds a wrapper or a flag, or swaps the tool."""
    last = re.split(r"[|>]|\d>", command[:500].rpartition("&&")[2])[0]
    return [word for word in re.findall(r"[\w./-]{2,}", last) if word[0] != "-"]


def _code(command: str) -> str:
    return "`" + _short(command.partition("\n")[0], 160).replace("`", "'") + "`"
