"""Tests a guard's regular expressions, `content` and `lacks`, on texts and edits. A slow one raises TimeoutError."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from claude_memory.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_REGEX_SECONDS = 0.1
_CONTEXT_LINES = 5


class TextChange(NamedTuple):
    before: str  # the edited part of the file with the lines around it, before the edit
    after: str  # the same, after the edit
    file_after: str  # the whole file after the edit, as far as it is known


def apply_edit(file_text: str, old_text: str | None, new_text: str, *, replace_all: bool) -> TextChange:
    """Return the text around an edit before and after it is made. An `old_text` of None replaces the whole file.

    A few lines on each side are included, since a match may reach past what was replaced.
    """
    if old_text is None:
        return TextChange(file_text, new_text, new_text)

    if not old_text or old_text not in file_text:
        # The edit's position is unknown, so the new text is taken to be appended.
        if not file_text:
            return TextChange(old_text, new_text, new_text)
        return TextChange(old_text, new_text, f"{file_text}\n{new_text}")

    if replace_all:
        file_after = file_text.replace(old_text, new_text)
        return TextChange(file_text, file_after, file_after)

    head, _, tail = file_text.partition(old_text)
    line_count = _CONTEXT_LINES + 1  # with the rest of the edit's own line
    above = "\n".join(head.rsplit("\n", line_count)[-line_count:])
    below = "\n".join(tail.split("\n", line_count)[:line_count])
    return TextChange(above + old_text + below, above + new_text + below, head + new_text + tail)


def has_regex(guard: Mapping[str, object]) -> bool:
    """True if the guard has a `content` or a `lacks` regular expression."""
    return "content" in guard or "lacks" in guard


def texts_violate(guard: Guard, texts: Sequence[str]) -> bool:
    """True if some text matches the guard's `content` and none matches its `lacks`. A missing field is no condition."""
    forbidden = guard.get("content")
    if forbidden and not any(_count_matches(forbidden, text) for text in texts):
        return False

    required = guard.get("lacks")
    if required and any(_count_matches(required, text) for text in texts):
        return False
    return True


def edit_violates(guard: Guard, change: TextChange) -> bool:
    """True if the edit adds a match of the guard's `content`, and leaves no match of its `lacks`.

    `lacks` is looked for in the lines around the edit or, if the guard has no `content`, in the whole file.
    """
    forbidden = guard.get("content")
    if forbidden:
        added_matches = _count_matches(forbidden, change.after)
        if added_matches and change.before:
            added_matches -= _count_matches(forbidden, change.before)
        if not added_matches:
            return False

    required = guard.get("lacks")
    if not required:
        return True
    if forbidden:
        return not _count_matches(required, change.after)
    return not _count_matches(required, change.file_after)


def _count_matches(expression: str, text: str) -> Counter[str]:
    """Return each string that the regular expression matches in the text, with how often it does."""
    if _required_literal(expression) not in text:
        return Counter()

    import regex

    return Counter(match[0] for match in regex.finditer(expression, text, regex.MULTILINE, timeout=_REGEX_SECONDS))


def _required_literal(expression: str) -> str:
    """Return the longest word that every match of the regular expression must hold, or "" if that is hard to tell.

    Looking for this word first spares most writes loading the regex library.
    """
    has_groups_or_alternatives = set(expression) & set("|([{")
    # An escape such as \x41 or \p{L}, but not \s, \w, \d, \b or escaped punctuation.
    has_unusual_escape = re.search(r"\\[^sSwWdDb\W]", expression)
    if has_groups_or_alternatives or has_unusual_escape:
        return ""

    # Escapes are skipped, and so is a last letter that `?` or `*` makes optional.
    words: list[str] = re.findall(r"\\.|(\w+)(?![?*])", expression)
    return max(words, key=len, default="")
