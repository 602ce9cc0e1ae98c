"""The header at the top of a Markdown file."""

from __future__ import annotations

import re

from claude_memory.light_typing import Any

_HEADER = r"(?ms)---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)"


def split(text: str) -> tuple[str, str]:
    """The header's lines, if there is one, and the rest. This loads no parser."""
    header = re.match(_HEADER, text) if text.startswith("---") else None
    return (header[1], text[header.end() :]) if header else ("", text)


def lines(header: str) -> dict[str, str]:
    """Each `name: value`, at any depth. It is all that a hook can afford, and serves where a header is not YAML."""
    return {name: value.strip() for name, value in re.findall(r"(?m)^[ \t]*(\w+):(.*)$", header)}


def strict(text: str) -> tuple[dict[str, Any], str]:
    """The fields, every scalar as a string, and the rest. Raises ValueError if the header is not YAML."""
    from claude_memory.text import markdown

    header, body = split(text)
    try:
        fields = markdown.from_yaml(header) if header else {}
    except ValueError as error:
        raise ValueError(f"its front matter is not YAML: {error}") from None
    return fields if isinstance(fields, dict) else {}, body


def loose(text: str) -> tuple[dict[str, Any], str]:
    """Cursor and Claude both write headers that are not quite YAML."""
    try:
        return strict(text)
    except ValueError:
        header, body = split(text)
        return lines(header), body
