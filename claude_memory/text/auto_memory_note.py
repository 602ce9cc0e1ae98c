"""Parses one note file of Claude Code's auto memory."""

import re
from typing import Literal, NamedTuple

from claude_memory.text import front_matter, plain

_PATTERN_KIND_BY_NOTE_TYPE: dict[str, Literal["fact", "preference"]] = {
    "user": "fact",
    "feedback": "preference",
    "project": "fact",
    "reference": "fact",
}
_MAX_TEXT_CHARACTERS = 500
# A blank line, or the line break before a bold label such as **Why:**.
_PARAGRAPH_BREAK = r"\n\s*\n|\n(?=\*\*)"


class AutoMemoryNote(NamedTuple):
    text: str
    kind: Literal["fact", "preference"]
    why: str
    description: str


def parse_note(file_text: str) -> AutoMemoryNote | None:
    """Parse the text of an auto memory file. Return None if the file is not a note."""
    header, body = front_matter.parse_leniently(file_text)
    return build_note(header, body)


def build_note(header: front_matter.FrontMatter, body: str) -> AutoMemoryNote | None:
    """Build a note from a file's front matter and body. Return None if the header lacks a name or a known type.

    The first paragraph is the note's text, and the others are its reason. If the first paragraph is empty or too long,
    the header's description or name is the text.
    """
    metadata = header.get("metadata")
    if isinstance(metadata, dict):
        note_type = metadata.get("type")
    else:
        note_type = header.get("type")
    if "name" not in header or not isinstance(note_type, str) or note_type not in _PATTERN_KIND_BY_NOTE_TYPE:
        return None

    description = str(header.get("description") or "")
    paragraphs = re.split(_PARAGRAPH_BREAK, body.strip())
    if 0 < len(paragraphs[0]) <= _MAX_TEXT_CHARACTERS:
        text = paragraphs.pop(0)
    else:
        text = description or str(header["name"])

    why = " ".join(paragraphs).replace("**Why:**", "").replace("**", "")
    return AutoMemoryNote(text, _PATTERN_KIND_BY_NOTE_TYPE[note_type], plain.one_line(why), description)
