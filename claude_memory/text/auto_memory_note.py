"""The format of one note in Claude Code's auto memory."""

import re
from typing import Any, Literal, NamedTuple

from claude_memory.text import front_matter, plain

_KINDS: dict[str, Literal["fact", "preference"]] = {
    "user": "fact",
    "feedback": "preference",
    "project": "fact",
    "reference": "fact",
}
_LONGEST = 500


class AutoMemoryNote(NamedTuple):
    text: str
    kind: Literal["fact", "preference"]
    why: str
    description: str


def read(source: str) -> AutoMemoryNote | None:
    header, body = front_matter.loose(source)
    return of(header, body)


def of(header: dict[str, Any], body: str) -> AutoMemoryNote | None:
    metadata = header.get("metadata")
    kind = metadata.get("type") if isinstance(metadata, dict) else header.get("type")
    if "name" not in header or not isinstance(kind, str) or kind not in _KINDS:
        return None
    description = str(header.get("description") or "")
    first, *rest = re.split(r"\n\s*\n|\n(?=\*\*)", body.strip())
    is_short = 0 < len(first) <= _LONGEST
    why = " ".join(rest if is_short else [first, *rest]).replace("**Why:**", "").replace("**", "")
    return AutoMemoryNote(
        first if is_short else description or str(header["name"]), _KINDS[kind], plain.line(why), description
    )
