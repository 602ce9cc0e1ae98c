"""Tests a guard's regular expressions, `content` and `lacks`, on texts and edits. A slow one raises TimeoutError."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from claude_memory.core import guard_fields
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import source_code

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_REGEX_SECONDS = 0.1
_CONTEXT_LINES = 5


class TextChange(NamedTuple):
    """A file's text before and after an edit, as far as it is known."""

    file_before: str
    file_after: str
    # How many characters at the start and at the end are far from the edit, and are not searched for `content`.
    head_length: int = 0
    tail_length: int = 0

    def around_edit(self, file_text: str) -> str:
        """Return the edited part of either text, with the lines around it."""
        return file_text[self.head_length : len(file_text) - self.tail_length]


def apply_edit(file_text: str, old_text: str | None, new_text: str, *, replace_all: bool) -> TextChange:
    """Return the file's text before and after an edit. An `old_text` of None replaces the whole file.

    A few lines on each side count as part of the edit, since a match may reach past what was replaced.
    """
    if old_text is None:
        return TextChange(file_text, new_text)

    if not old_text or old_text not in file_text:
        # The edit's position is unknown, so the new text is taken to be appended.
        head = ""
        if file_text:
            head = f"{file_text}\n"
        return TextChange(head + old_text, head + new_text, len(head))

    if replace_all:
        return TextChange(file_text, file_text.replace(old_text, new_text))

    head, _, tail = file_text.partition(old_text)
    line_count = _CONTEXT_LINES + 1  # with the rest of the edit's own line
    above = "\n".join(head.rsplit("\n", line_count)[-line_count:])
    below = "\n".join(tail.split("\n", line_count)[:line_count])
    return TextChange(file_text, head + new_text + tail, len(head) - len(above), len(tail) - len(below))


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


def edit_violates(guard: Guard, change: TextChange, path: str) -> bool:
    """True if the edit adds a match of the guard's `content`, and leaves no match of its `lacks`.

    `lacks` is looked for in the lines around the edit or, if the guard has no `content`, in the whole file.
    """
    if "content" in guard and not _adds_match(guard, change, path):
        return False

    required = guard.get("lacks")
    if not required:
        return True
    searched_text = _as_searched(guard, change.file_after, path)
    if "content" in guard:
        searched_text = change.around_edit(searched_text)
    return not _count_matches(required, searched_text)


def _adds_match(guard: Guard, change: TextChange, path: str) -> bool:
    """True if the edit adds a match of `content`. For a second look, changing a line that matches is enough."""
    forbidden = guard["content"]
    if _required_literal(forbidden) not in change.around_edit(change.file_after):
        return False
    if guard_fields.is_second_look(guard):
        return bool(added_lines_that_match(guard, change, path))

    added_matches = _count_matches(forbidden, change.around_edit(_as_searched(guard, change.file_after, path)))
    if added_matches and change.around_edit(change.file_before):
        added_matches -= _count_matches(forbidden, change.around_edit(_as_searched(guard, change.file_before, path)))
    return bool(added_matches)


def added_lines_that_match(guard: Guard, change: TextChange, path: str) -> list[str]:
    """Return the lines that the edit adds or changes, and that a match of the guard's `content` lies in."""
    searched_text = change.around_edit(_as_searched(guard, change.file_after, path))
    lines = change.around_edit(change.file_after).split("\n")
    added_lines = Counter(lines) - Counter(change.around_edit(change.file_before).split("\n"))

    matching_lines = [lines[index] for index in _matching_line_indexes(guard["content"], searched_text)]
    return [line for line in dict.fromkeys(matching_lines) if line in added_lines and line.strip()]


def lines_that_match(expression: str, text: str) -> list[str]:
    """Return the lines of the text that a match of the regular expression lies in."""
    lines = text.split("\n")
    return [lines[index] for index in _matching_line_indexes(expression, text)]


def _matching_line_indexes(expression: str, text: str) -> list[int]:
    indexes: list[int] = []
    first_line = 0
    counted_up_to = 0
    for start, end in _find_matches(expression, text):
        first_line += text.count("\n", counted_up_to, start)
        counted_up_to = start
        indexes += range(first_line, first_line + text.count("\n", start, max(start, end - 1)) + 1)
    return list(dict.fromkeys(indexes))


def _as_searched(guard: Guard, file_text: str, path: str) -> str:
    if guard.get("code_only"):
        return source_code.mask_comments_and_strings(file_text, path)
    return file_text


def _count_matches(expression: str, text: str) -> Counter[str]:
    """Return each string that the regular expression matches in the text, with how often it does."""
    return Counter(text[start:end] for start, end in _find_matches(expression, text))


def _find_matches(expression: str, text: str) -> list[tuple[int, int]]:
    """Return where each match of the regular expression starts and ends in the text."""
    if _required_literal(expression) not in text:
        return []

    import regex

    return [match.span() for match in regex.finditer(expression, text, regex.MULTILINE, timeout=_REGEX_SECONDS)]


def _required_literal(expression: str) -> str:
    """Return the longest word that every match of the regular expression must hold, or "" if that is hard to tell.

    Looking for this word first spares most writes loading the regex library.
    """
    has_groups_or_alternatives = set(re.sub(r"\\.", "", expression)) & set("|([{")
    # An escape such as \x41 or \p{L}, but not \s, \w, \d, \b or escaped punctuation.
    has_unusual_escape = re.search(r"\\[^sSwWdDb\W]", expression)
    if has_groups_or_alternatives or has_unusual_escape:
        return ""

    # Escapes are skipped, and so is a last letter that `?` or `*` makes optional.
    words: list[str] = re.findall(r"\\.|(\w+)(?![?*])", expression)
    return max(words, key=len, default="")
