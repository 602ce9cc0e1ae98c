"""A guard's `content` and `lacks`, tried on texts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_REGEX_SECONDS = 0.1


def offends(guard: Mapping[str, Any], texts: Sequence[str]) -> bool:
    """True if the guard has neither field. Raises TimeoutError for an expression that is too slow."""
    content, lacks = guard.get("content"), guard.get("lacks")
    return (not content or _in_any(content, texts)) and not (lacks and _in_any(lacks, texts))


def _in_any(expression: str, texts: Sequence[str]) -> bool:
    needed = _required_text(expression)
    candidates = [text for text in texts if needed in text]
    if not candidates:
        return False
    import regex

    return any(regex.search(expression, text, regex.MULTILINE, timeout=_REGEX_SECONDS) for text in candidates)


def _required_text(expression: str) -> str:
    """Letters that any match must hold, so that most writes are spared loading the regex library."""
    if set(expression) & set("|([{") or re.search(r"\\[^sSwWdDb\W]", expression):
        return ""
    return str(max(re.findall(r"\\.|(\w+)(?![?*])", expression), key=len, default=""))
