"""Reads front matter: the header between two `---` lines at the top of a Markdown file."""

from __future__ import annotations

import re

from claude_memory.light_typing import Any

# A parsed header. Other tools define the keys. The values are strings, or lists and mappings of strings.
FrontMatter = dict[str, Any]

_HEADER = r"(?ms)---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)"


def split_header_and_body(text: str) -> tuple[str, str]:
    """Split a Markdown file into its unparsed front matter and its body. The front matter is "" if there is none."""
    if text.startswith("---"):
        match = re.match(_HEADER, text)
        if match:
            return match[1], text[match.end() :]
    return "", text


def parse_simple_fields(header: str) -> dict[str, str]:
    """Return the value of each `name: value` line in front matter, however far it is indented.

    This needs no YAML parser, which is too slow for a hook to load, and it works on headers that are not valid YAML.
    """
    return {name: value.strip() for name, value in re.findall(r"(?m)^[ \t]*(\w+):(.*)$", header)}


def parse_strictly(text: str) -> tuple[FrontMatter, str]:
    """Return a Markdown file's parsed front matter and its body. Raise ValueError if the header is not YAML."""
    from claude_memory.text import yaml_parser

    header, body = split_header_and_body(text)
    if not header:
        return {}, body

    try:
        fields = yaml_parser.parse_yaml(header)
    except ValueError as error:
        raise ValueError(f"its front matter is not YAML: {error}") from None
    if not isinstance(fields, dict):
        return {}, body
    return fields, body


def parse_leniently(text: str) -> tuple[FrontMatter, str]:
    """Return a Markdown file's parsed front matter and its body. Invalid YAML is read as `name: value` lines.

    Cursor and Claude both write headers that are not quite YAML.
    """
    try:
        return parse_strictly(text)
    except ValueError:
        header, body = split_header_and_body(text)
        return parse_simple_fields(header), body
