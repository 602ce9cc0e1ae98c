"""Finds and replaces the managed block in a Markdown file. Every byte outside it survives."""

import re
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.text import outline

BEGIN, END = "<!-- claude-memory:begin -->", "<!-- claude-memory:end -->"


class Parts(NamedTuple):
    head: bytes  # up to and with the begin marker's line
    body: bytes
    tail: bytes  # from the end marker's line
    line: int


def split(data: bytes, path: str) -> Parts | None:
    files.refuse_utf16(data, path)
    if b"claude-memory:" not in data:
        return None
    lines = data.splitlines(keepends=True)
    markers = _markers(lines)
    for position, (number, marker) in enumerate(markers):
        if position > 1 or marker != (BEGIN, END)[position]:
            raise _broken(path, number, f"unexpected {marker}")
    if len(markers) == 1:
        raise _broken(path, markers[0][0], f"{BEGIN} has no {END} after it")
    if not markers:
        return None
    (begin, _), (end, _) = markers
    return Parts(b"".join(lines[: begin + 1]), b"".join(lines[begin + 1 : end]), b"".join(lines[end:]), begin + 1)


def _markers(lines: list[bytes]) -> list[tuple[int, str]]:
    texts = [line.decode("utf-8" if number else "utf-8-sig", errors="replace") for number, line in enumerate(lines)]
    found = [(number, text.strip()) for number, text in enumerate(texts) if text.strip() in (BEGIN, END)]
    if not found:
        return []
    before = "".join(texts[: found[-1][0] + 1])
    # Only a fence or an indent can make a marker's line code. Most files have neither, and skip the parser.
    if "```" not in before and "~~~" not in before and all(texts[number][0] == "<" for number, _ in found):
        return found
    code = outline.code_ranges(before)
    return [(number, marker) for number, marker in found if not any(number in span for span in code)]


def _broken(path: str, number: int, fault: str) -> Unusable:
    return Unusable(f"{path}:{number + 1}: {fault}. Nothing was changed. Leave one pair of markers, or none.")


def with_body(data: bytes, body: str, path: str) -> bytes:
    parts = split(data, path)
    ending = re.search(rb"\r\n|\n|\r", parts.head[-2:] if parts else data)
    newline = ending[0] if ending else b"\n"
    rendered = body.encode(errors="replace").replace(b"\n", newline)
    if parts:
        return parts.head + rendered + parts.tail
    content = data.removeprefix(files.BOM)
    gap = b"" if not content else newline if content.endswith((b"\n", b"\r")) else newline * 2
    result = data + gap + BEGIN.encode() + newline + rendered + END.encode() + newline
    if split(result, path) is None:
        line = outline.code_ranges(result.decode("utf-8-sig", errors="replace"))[-1].start
        raise Unusable(
            f"{path}:{line + 1}: this code fence is never closed, so rules added below it would be code. Close it."
        )
    return result


def without(data: bytes, path: str) -> bytes:
    """The file less its block and the blank line before it."""
    parts = split(data, path)
    if not parts:
        return data
    before = b"".join(parts.head.splitlines(keepends=True)[:-1]) or (files.BOM if data.startswith(files.BOM) else b"")
    return re.sub(rb"(?<=\n)\r?\n\Z", b"", before) + b"".join(parts.tail.splitlines(keepends=True)[1:])
