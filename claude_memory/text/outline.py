"""Reads the structure of Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


class Bullet(NamedTuple):
    headings: tuple[str, ...]
    text: str


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def bullets(text: str) -> Iterator[Bullet]:
    """The first paragraph of each list item, under the headings that lead to it."""
    headings: dict[str, str] = {}
    tokens = _parser().parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            headings = {tag: title for tag, title in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[at + 1].content
        elif token.type == "list_item_open" and tokens[at + 1].type == "paragraph_open":
            yield Bullet(tuple(headings.values()), " ".join(tokens[at + 2].content.split()))


def code_ranges(text: str) -> list[range]:
    """The zero-based lines of each code block."""
    return [range(*token.map) for token in _parser().parse(text) if token.type in ("fence", "code_block") and token.map]


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The YAML header, every scalar as a string, and the rest. Raises ValueError if it is broken."""
    header = re.match(r"---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", text, re.DOTALL | re.MULTILINE)
    if not header:
        return {}, text
    import yaml

    try:
        fields = yaml.load(header[1], yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"its front matter is not YAML: {' '.join(str(error).split())}") from None
    return fields if isinstance(fields, dict) else {}, text[header.end() :]
