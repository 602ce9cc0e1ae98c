"""Reads the block structure of Markdown: headings, lists, paragraphs and code blocks."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from claude_memory.text import english

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

_WINDOW_CHARACTERS = 100_000
# Words and signs that turn a heading or a lead-in into a ban, as in "Don'ts" or "Common mistakes".
_NEGATING = re.compile(
    rf"(?i){english.NEGATION}|\b(?:don['’]?ts|forbidden|prohibited|banned|rejected|anti-?patterns?|bad|wrong"
    r"|mistakes|pitfalls|dislikes?|hates?)\b|❌|🚫"
)
# Opening words that make a heading or a lead-in a condition, as in "When releasing".
_LIMITING = re.compile(r"(?i)(?:when|whenever|if|unless|before|after|while|only|except|for|in|on) ")


class Bullet(NamedTuple):
    headings: tuple[str, ...]  # those above the item, outermost first
    text: str


@cache
def _block_parser() -> "MarkdownIt":
    """Return a shared Markdown parser that reads blocks and tables, and leaves inline markup unparsed."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


def _parse_in_chunks(text: str) -> Iterator[tuple[int, list["Token"]]]:
    """Parse Markdown in chunks of whole blocks, and yield each chunk's first line number (from 0) and its tokens.

    The tokens of a long file would not fit in memory all at once.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = 0
    first_line = 0
    window_size = _WINDOW_CHARACTERS
    while (end := text.find("\n", start + window_size)) != -1:
        window = text[start:end]
        # The window's last block may continue past its end, so that block is left for the next chunk.
        line_count = _first_line_of_last_block(window)
        if line_count == 0:
            window_size *= 2
            continue

        chunk = "\n".join(window.split("\n")[:line_count]) + "\n"
        yield first_line, _block_parser().parse(chunk)
        start += len(chunk)
        first_line += line_count
        window_size = _WINDOW_CHARACTERS
    yield first_line, _block_parser().parse(text[start:])


def _first_line_of_last_block(text: str) -> int:
    """Return the line number (from 0) at which the last top-level Markdown block or list item starts."""
    for token in reversed(_block_parser().parse(text)):
        if not token.map:
            continue
        is_top_level_item = token.level == 1 and token.type == "list_item_open"
        if token.level == 0 or is_top_level_item:
            return token.map[0]
    return 0


def parse_blocks(text: str) -> Iterator["SyntaxTreeNode"]:
    """Yield the top-level blocks of a Markdown text. Each node's `map` counts lines from the start of the text."""
    from markdown_it.tree import SyntaxTreeNode

    for first_line, tokens in _parse_in_chunks(text):
        for token in tokens:
            if token.map:
                token.map = [first_line + line for line in token.map]
        yield from SyntaxTreeNode(tokens).children


def is_list(node: "SyntaxTreeNode") -> bool:
    return node.type in ("bullet_list", "ordered_list")


def extract_bullets(text: str) -> Iterator[Bullet]:
    """Yield each list item of a Markdown text, worded so that it can be read without its context.

    "Force push" under "Never do these:" must not come out as an instruction to do it. So a heading or lead-in that
    negates or limits an item is put in front of it, and the items nested in a statement are appended to it.
    """
    titles_by_tag: dict[str, str] = {}  # the headings above the current block, by "h1" to "h6"
    lead_in = ""
    for node in parse_blocks(text.replace("\u00a0", " ")):
        if node.type == "heading":
            titles_by_tag = {tag: title for tag, title in titles_by_tag.items() if tag < node.tag}
            titles_by_tag[node.tag] = node_text(node)
            lead_in = ""
        elif is_list(node):
            for statement in _list_to_statements(node, [*_section_titles(titles_by_tag), lead_in]):
                yield Bullet(tuple(titles_by_tag.values()), statement)
        elif node.type in ("paragraph", "table"):
            lead_in = node_text(node)
            if not is_lead_in(lead_in):
                lead_in = ""


def _section_titles(titles_by_tag: dict[str, str]) -> list[str]:
    """Return the headings' titles without the document's title (h1), unless that is short and is the only heading."""
    if len(titles_by_tag) == 1 and len(titles_by_tag.get("h1", "").split()) < 4:
        return list(titles_by_tag.values())
    return [title for tag, title in titles_by_tag.items() if tag != "h1"]


def node_text(node: "SyntaxTreeNode") -> str:
    """Return the text of a paragraph or heading, on one line and without bold markers. Return "" for other nodes."""
    if node.type in ("paragraph", "heading"):
        return strip_bold(node.children[0].content)
    return ""


def item_text(list_item: "SyntaxTreeNode") -> str:
    """Return the text of a list item's opening paragraph, or "" if it does not open with text."""
    if not list_item.children:
        return ""
    return node_text(list_item.children[0])


def strip_bold(text: str) -> str:
    """Return the text on one line, without **bold** markers."""
    return re.sub(r"\*\*(\w[^*]*)\*\*", r"\1", " ".join(text.split()))


def is_lead_in(text: str) -> bool:
    """True if a line only introduces what follows: it ends with a colon, or is a bare negation such as "Don't"."""
    if text.endswith((":", "：")):
        return True
    if len(text.split()) > 2 or not _NEGATING.search(text):
        return False
    other_words = _NEGATING.sub("", text).strip(" .!")
    return not other_words


def negates_or_limits(heading: str, statement: str) -> bool:
    """True if a heading or lead-in changes the meaning of a statement below it, as "Never" or "When testing" does."""
    if _LIMITING.match(heading):
        return True
    return bool(_NEGATING.search(heading)) and not _NEGATING.match(statement)


def _list_to_statements(list_node: "SyntaxTreeNode", lead_ins: list[str]) -> Iterator[str]:
    """Yield each item of a list as one line, prefixed with those of `lead_ins` that negate or limit it."""
    for item in list_node.children:
        text = item_text(item)
        sublists = [child for child in item.children if is_list(child)]
        only_introduces = not text or is_lead_in(text)
        if sublists and only_introduces:
            for sublist in sublists:
                yield from _list_to_statements(sublist, [*lead_ins, text])
        elif text:
            prefixes = [lead_in.rstrip(":： ") for lead_in in lead_ins if negates_or_limits(lead_in, text)]
            details: list[str] = []
            for sublist in sublists:
                details += _list_to_statements(sublist, [])
            if details:
                text = "; ".join([text.rstrip("."), *details])
            yield ": ".join([*prefixes, text])


def code_block_line_ranges(text: str) -> list[range]:
    """Return the range of line numbers (from 0) of each code block in a Markdown text."""
    ranges = []
    for first_line, tokens in _parse_in_chunks(text):
        for token in tokens:
            if token.type in ("fence", "code_block") and token.map:
                ranges.append(range(first_line + token.map[0], first_line + token.map[1]))
    return ranges
