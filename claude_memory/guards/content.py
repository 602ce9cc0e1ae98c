"""A guard's `content` and `lacks`, tried on texts and on edits. Each raises TimeoutError for too slow an expression."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from claude_memory.light_typing import Any, NamedTuple

_REGEX_SECONDS = 0.1
_CONTEXT_LINES = 5


class TextChange(NamedTuple):
    before: str
    after: str
    whole: str  # the file afterwards, as far as it is known


def change(file: str, old: str | None, new: str, everywhere: bool = False) -> TextChange:
    """Puts an edit among the lines around it, since a match may reach past what was replaced."""
    if old is None:
        return TextChange(file, new, new)
    head, is_there, tail = file.partition(old) if old else ("", "", "")
    if not is_there:
        return TextChange(old, new, f"{file}\n{new}" if file else new)
    if everywhere:
        return TextChange(file, file.replace(old, new), file.replace(old, new))
    above = "\n".join(head.rsplit("\n", _CONTEXT_LINES + 1)[-_CONTEXT_LINES - 1 :])
    below = "\n".join(tail.split("\n", _CONTEXT_LINES + 1)[: _CONTEXT_LINES + 1])
    return TextChange(above + old + below, above + new + below, head + new + tail)


def has_expression(guard: Mapping[str, Any]) -> bool:
    return "content" in guard or "lacks" in guard


def offends(guard: Mapping[str, Any], texts: Sequence[str]) -> bool:
    """True also if the guard has neither field."""
    content, lacks = guard.get("content"), guard.get("lacks")
    has_content = not content or any(_matches(content, text) for text in texts)
    return has_content and not (lacks and any(_matches(lacks, text) for text in texts))


def edit_offends(guard: Mapping[str, Any], edit: TextChange) -> bool:
    """`content` must gain a match. `lacks` is sought beside that match, or with no `content` in the whole file."""
    content, lacks = guard.get("content"), guard.get("lacks")
    if content:
        added = _matches(content, edit.after)
        if added and edit.before:
            added -= _matches(content, edit.before)
        if not added:
            return False
    return not (lacks and _matches(lacks, edit.after if content else edit.whole))


def _matches(expression: str, text: str) -> Counter[str]:
    if _required_text(expression) not in text:
        return Counter()
    import regex

    return Counter(found[0] for found in regex.finditer(expression, text, regex.MULTILINE, timeout=_REGEX_SECONDS))


def _required_text(expression: str) -> str:
    """Letters that any match must hold, so that most writes are spared loading the regex library."""
    if set(expression) & set("|([{") or re.search(r"\\[^sSwWdDb\W]", expression):
        return ""
    return str(max(re.findall(r"\\.|(\w+)(?![?*])", expression), key=len, default=""))
