"""The bullets of an entry's notes that state preferences, decisions and lessons."""

import re
from typing import NamedTuple

from claude_memory.diary.entry import BY_CLAUDE, BY_USER, Entry
from claude_memory.text import markdown

_KINDS = {
    "preference": "preference",
    "correction": "preference",
    "decision": "decision",
    "lesson": "lesson",
    "challenge": "lesson",
    "solution": "lesson",
}
_EMPTY = re.compile(
    r"(?i)(?:none|n/?a|nothing|no (?:\w+ ){0,3}(?:observed|noted|"
    r"made|recorded|preferences|decisions))\b.{0,40}|\[.*\]|\W*|.*:\**"
)
_QUOTE = re.compile(r"\s*(?:[—–-]+ |\()?(?:user )?said:? [\"“](.+)[\"”]\)?\.?$", re.IGNORECASE)


class NoteBullet(NamedTuple):
    kind: str
    text: str
    quote: str | None
    by_claude: bool


def of(entry: Entry) -> list[NoteBullet]:
    notes, by_claude = [], False
    for part in re.split(f"({re.escape(BY_CLAUDE)}|{re.escape(BY_USER)})", entry.notes):
        if part in (BY_CLAUDE, BY_USER):
            by_claude = part == BY_CLAUDE
        elif any(word in part.lower() for word in _KINDS):
            for headings, text in markdown.bullets(part):
                kind = next(
                    (kind for title in headings[::-1] for word, kind in _KINDS.items() if word in title.lower()), None
                )
                if kind and not _EMPTY.fullmatch(text):
                    quote = _QUOTE.search(text)
                    plain = text[: quote.start()] if quote else text
                    notes.append(NoteBullet(kind, plain, quote[1] if quote else None, by_claude))
    return notes
