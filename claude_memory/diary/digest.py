"""Boils a transcript down to the lines of a diary entry. No model is involved."""

from __future__ import annotations

import os
import re
import zlib
from functools import lru_cache

from claude_memory.core import projects
from claude_memory.core.transcript import is_piped
from claude_memory.diary import entry
from claude_memory.diary.entry import Line
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.text import plain, redact

if TYPE_CHECKING:
    from claude_memory.core.transcript import Act, Transcript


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
_AFTER_CHARACTERS = 120
_CONCLUSION_CHARACTERS = 1_200
_CONCLUSION_WORDS = 8  # fewer is "Done." or "Anything else?"
_OUTCOMES = {"ok": "ran", "failed": "failed at"}


def lines(transcript: Transcript, root: str) -> list[Line]:
    """The entry's lines for a transcript, in the order of events. Paths under `root` are given from there."""
    found: list[Line] = []
    commands = [act for act in transcript.acts if act.tool_kind == "shell"]
    position = 0
    latest: Act | None = None
    for act in transcript.acts:
        known = len(found)
        if act.is_users:
            if text := _words(act.text):
                after = _asked(act.question) or _account(latest, root)
                found.append(Line(act.kind, text, entry.moment(act.at) or "-", _mark(act, transcript, text), after))
        elif act.kind == "replied":
            found += _from_reply(act)
        elif act.tool_kind == "shell":
            position += 1
            if act.has_failed:
                failure = _failure(act, commands[position : position + _FIX_WITHIN_CALLS])
                found.append(Line("failed", failure, entry.moment(act.at)))
            elif act.outcome == "ok" and "commit" in act.text and (subject := _commit_subject(act.text)):
                found.append(Line("committed", _short(subject, 200), entry.moment(act.at)))
        elif act.tool_kind == "write" and act.outcome == "ok" and act.text:
            found.append(Line("edited", _short(_from_root(act.text, root), 300)))
        latest = _latest(latest, act)
        for line in found[known:]:
            line.scripted_by = act.scripted_by
            line.folder = os.path.dirname(act.text) if line.kind == "edited" else act.cwd or transcript.cwd
    return found


def _from_root(path: str, root: str) -> str:
    """With forward slashes, so that every machine names a file alike."""
    is_inside = root and projects.is_within(path, root)
    return path[len(os.path.join(root, "")) :].replace(os.sep, "/") if is_inside else path


def last_act(transcript: Transcript, root: str) -> Line | None:
    """What the next words will come after, when they are read by another hook."""
    latest = None
    for act in transcript.acts:
        latest = _latest(latest, act)
    if not latest:
        return None
    line = Line("after", _account(latest, root), entry.moment(latest.at))
    line.folder = latest.cwd
    return line


def _latest(latest: Act | None, act: Act) -> Act | None:
    """The later of Claude's acts. A call that was cancelled along with another is none."""
    if act.kind not in ("replied", "call") or act.outcome == "cancelled":
        return latest
    return act


def _account(latest: Act | None, root: str) -> str:
    if not latest:
        return ""
    if latest.kind == "replied":
        reply = plain.line(_public(latest.text))
        ending = reply if len(reply) <= _AFTER_CHARACTERS else "…" + reply[-_AFTER_CHARACTERS:].split(" ", 1)[-1]
        return f"Claude said: {ending}"
    subject = _short(latest.text.replace(os.path.join(root, ""), "") if root else latest.text, _AFTER_CHARACTERS - 20)
    call = f"{latest.tool} {subject}".strip()
    if latest.outcome in _OUTCOMES:
        return f"Claude {_OUTCOMES[latest.outcome]}: {call}"
    return f"{latest.outcome.capitalize()}: {call}"


def _asked(question: str) -> str:
    return f"Claude asked: {_short(question, _AFTER_CHARACTERS)}" if question else ""


def _mark(act: Act, transcript: Transcript, text: str) -> str:
    identity = (act.uuid or transcript.session + act.at + text).encode(errors="replace")
    mark = f"{zlib.crc32(identity):08x}{zlib.adler32(identity[::-1]):08x}"
    return entry.QUEUED + mark if act.is_queued else mark


def _from_reply(reply: Act) -> list[Line]:
    found = []
    if any(map(reply.text[:600].lower().__contains__, _ADMISSIONS)):
        found.append(Line("admitted", _short(reply.text[:600].partition("\n\n")[0], 300)))
    if reply.ends_turn and (text := _conclusion(reply.text)):
        found.append(Line("concluded", text, entry.moment(reply.at) or "-"))
    return found


def _conclusion(reply: str) -> str:
    text = _one_line(_without_code(_public(reply)))
    # Some scripts have no spaces, and take three bytes to a character.
    if len(text.split()) < _CONCLUSION_WORDS and plain.tokens(text) < 2 * _CONCLUSION_WORDS:
        return ""
    if len(text) <= _CONCLUSION_CHARACTERS:
        return text
    # A finding tends to open a reply, and a recommendation to close it.
    third = _CONCLUSION_CHARACTERS // 3
    return f"{text[: 2 * third].rsplit(' ', 1)[0]} {CUT} {text[-third:].split(' ', 1)[-1]}"


def _short(text: str, limit: int) -> str:
    # Redacted before it is cut, since half a secret is not recognised.
    return plain.line(redact.text(text[: 20 * limit]), limit)


@lru_cache(maxsize=1)  # a turn's last reply is its conclusion, and then what the next words came after
def _public(text: str) -> str:
    if len(text) > 2 * _REDACTED_CHARACTERS:
        public = redact.without_private(text)
        text = f"{public[:_REDACTED_CHARACTERS]} {CUT} {public[_REDACTED_CHARACTERS:][-_REDACTED_CHARACTERS:]}"
    return redact.text(text)


def _without_code(text: str) -> str:
    # After a cut, there is no telling which fences open and which close.
    return text if CUT in text else " [code] ".join(text.split("```")[::2])


def _one_line(text: str) -> str:
    return entry.NEWLINE.join(filter(None, map(plain.line, text.split("\n"))))


def _words(typed: str) -> str:
    text = _without_code(_public(typed))
    if len(text) > MAX_WORDS_CHARACTERS:
        from claude_memory.text.gist import gist

        parts = (text[:500], gist(text[400:-300], 900), text[-400:])
        text = f" {CUT} ".join(filter(None, parts))
    return _one_line(text)


def _commit_subject(command: str) -> str:
    message = re.search(
        r"""\bgit (?:-\S+ \S+ )*commit\b[^\n]*? (?:-[a-z]*m|--message)[ """
        r"""=]?(?:"\$\(cat <<.*\n\s*(.+)|"([^"\n]+)|'([^'\n]+)|(\S+))""",
        command[:4000],
    )
    return next(filter(None, message.groups())) if message else ""


def _failure(failed: Act, following: list[Act]) -> str:
    from claude_memory.text import failures

    text = f"{_code(failed.text)} failed: {failures.cause(failed.error)}"
    words = _significant(failed.text)
    for later in following:
        if is_piped(later.text):
            continue
        if later.outcome == "ok" and later.text == failed.text:
            break
        if later.outcome == "ok" and words and set(words[1:] or words) <= set(_significant(later.text)):
            return f"{text}; then {_code(later.text)} worked"
    return text


def _significant(command: str) -> list[str]:
    """The command's words that a fix keeps, but for the program: a fix adds a wrapper or a flag, or swaps the tool."""
    last = re.split(r"[|>]|\d>", command[:500].rpartition("&&")[2])[0]
    return [word for word in re.findall(r"[\w./-]{2,}", last) if word[0] != "-"]


def _code(command: str) -> str:
    return "`" + _short(command.partition("\n")[0], 160).replace("`", "'") + "`"
