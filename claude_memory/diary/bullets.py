"""Finds the bullets in a diary entry's notes that state preferences, decisions and lessons."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.diary.entry import NOTES_BY_CLAUDE_COMMENT, NOTES_BY_USER_COMMENT, Entry
from claude_memory.text import markdown

_KIND_BY_HEADING_WORD = {
    "preference": "preference",
    "correction": "preference",
    "decision": "decision",
    "lesson": "lesson",
    "challenge": "lesson",
    "solution": "lesson",
}
# A bullet that says nothing: "None observed", a "[placeholder]", only punctuation, or a label that ends in a colon.
_PLACEHOLDER_BULLET = re.compile(
    r"(?i)(?:none|n/?a|nothing|no (?:\w+ ){0,3}(?:observed|noted|"
    r"made|recorded|preferences|decisions))\b.{0,40}|\[.*\]|\W*|.*:\**"
)
# The end of a bullet such as: Use uv (user said: "never pip"). Group 1 is the quoted words.
_TRAILING_QUOTE = re.compile(r"\s*(?:[—–-]+ |\()?(?:user )?said:? [\"“](.+)[\"”]\)?\.?$", re.IGNORECASE)


class NoteBullet(NamedTuple):
    kind: str  # "preference", "decision" or "lesson"
    text: str  # without the quote
    quote: str | None  # the user's words that the bullet cites
    by_claude: bool


def parse_note_bullets(entry: Entry) -> list[NoteBullet]:
    """Return the bullets of a diary entry's notes that stand under a heading of preferences, decisions or lessons."""
    note_bullets = []
    by_claude = False
    # The split keeps the comments that say who wrote the notes after them.
    for part in re.split(f"({re.escape(NOTES_BY_CLAUDE_COMMENT)}|{re.escape(NOTES_BY_USER_COMMENT)})", entry.notes):
        if part in (NOTES_BY_CLAUDE_COMMENT, NOTES_BY_USER_COMMENT):
            by_claude = part == NOTES_BY_CLAUDE_COMMENT
        else:
            note_bullets += _parse_bullets(part, by_claude=by_claude)
    return note_bullets


def _parse_bullets(notes: str, *, by_claude: bool) -> list[NoteBullet]:
    """Return the preferences, decisions and lessons among the bullets of one author's notes."""
    lowercase_notes = notes.lower()
    if not any(word in lowercase_notes for word in _KIND_BY_HEADING_WORD):
        return []  # Most entries have no such heading, and parsing Markdown is slow.

    note_bullets = []
    for headings, text in markdown.extract_bullets(notes):
        kind = _kind_from_headings(headings)
        if not kind or _PLACEHOLDER_BULLET.fullmatch(text):
            continue
        quote = _TRAILING_QUOTE.search(text)
        if quote:
            note_bullets.append(NoteBullet(kind, text[: quote.start()], quote[1], by_claude))
        else:
            note_bullets.append(NoteBullet(kind, text, None, by_claude))
    return note_bullets


def _kind_from_headings(headings: Sequence[str]) -> str | None:
    """Return "preference", "decision" or "lesson" by the innermost heading that names such a kind, or else None."""
    for heading in reversed(headings):
        for word, kind in _KIND_BY_HEADING_WORD.items():
            if word in heading.lower():
                return kind
    return None
