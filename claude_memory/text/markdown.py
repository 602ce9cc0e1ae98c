"""Reads the structure of Markdown."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from claude_memory.text import english

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

_WINDOW_CHARACTERS = 100_000
_DEEPEST_YAML = 100
_NEGATING = re.compile(
    rf"(?i){english.NEGATION}|\b(?:don['’]?ts|forbidden|prohibited|banned|rejected|anti-?patterns?|bad|wrong"
    r"|mistakes|pitfalls|dislikes?|hates?)\b|❌|🚫"
)
_LIMITING = re.compile(r"(?i)(?:when|whenever|if|unless|before|after|while|only|except|for|in|on) ")


class Bullet(NamedTuple):
    headings: tuple[str, ...]
    text: str


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


def _windows(text: str) -> Iterator[tuple[int, list["Token"]]]:
    """The tokens of each stretch of whole blocks, with its first line. A long file's would not fit in memory."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start, first_line, size = 0, 0, _WINDOW_CHARACTERS
    while (end := text.find("\n", start + size)) != -1:
        window = text[start:end]
        if whole_lines := _start_of_last_block(window):
            whole = "\n".join(window.split("\n")[:whole_lines]) + "\n"
            yield first_line, _parser().parse(whole)
            start, first_line, size = start + len(whole), first_line + whole_lines, _WINDOW_CHARACTERS
        else:
            size *= 2
    yield first_line, _parser().parse(text[start:])


def _start_of_last_block(window: str) -> int:
    """The line of the last outermost block or list item, which may go on past the window."""
    for token in reversed(_parser().parse(window)):
        if token.map and (token.level == 0 or (token.level == 1 and token.type == "list_item_open")):
            return token.map[0]
    return 0


def blocks(text: str) -> Iterator["SyntaxTreeNode"]:
    """The outermost blocks. A node's `map` counts lines from the start of the text."""
    from markdown_it.tree import SyntaxTreeNode

    for first_line, tokens in _windows(text):
        for token in tokens:
            token.map = token.map and [first_line + line for line in token.map]
        yield from SyntaxTreeNode(tokens).children


def bullets(text: str) -> Iterator[Bullet]:
    """Each list item as a statement that stands alone.

    "Force push" under "Never do these:" must not come out as an instruction to do it. So an item takes on a lead-in
    or heading that negates or limits it, and an item that is a statement takes in the items below it.
    """
    headings: dict[str, str] = {}
    lead_in = ""
    for node in blocks(text.replace("\u00a0", " ")):
        if node.type == "heading":
            headings = {tag: title for tag, title in headings.items() if tag < node.tag} | {node.tag: words(node)}
            lead_in = ""
        elif node.type.endswith("_list"):
            for statement in _statements(node, [*_sections(headings), lead_in]):
                yield Bullet(tuple(headings.values()), statement)
        elif node.type in ("paragraph", "table"):
            lead_in = words(node) if is_label(words(node)) else ""


def _sections(headings: dict[str, str]) -> list[str]:
    """The headings without the document's title, which binds no item unless it is short and stands alone."""
    if len(headings) == 1 and len(headings.get("h1", "").split()) < 4:
        return list(headings.values())
    return [title for tag, title in headings.items() if tag != "h1"]


def words(node: "SyntaxTreeNode") -> str:
    return unemphasised(node.children[0].content) if node.type in ("paragraph", "heading") else ""


def unemphasised(text: str) -> str:
    return re.sub(r"\*\*(\w[^*]*)\*\*", r"\1", " ".join(text.split()))


def is_label(text: str) -> bool:
    if text.endswith((":", "：")):
        return True
    is_short_negation = len(text.split()) <= 2 and bool(_NEGATING.search(text))
    return is_short_negation and not _NEGATING.sub("", text).strip(" .!")


def binds(lead: str, statement: str) -> bool:
    """Whether a heading or lead-in negates or limits a statement below it."""
    return bool(_LIMITING.match(lead) or (_NEGATING.search(lead) and not _NEGATING.match(statement)))


def _statements(items: "SyntaxTreeNode", context: list[str]) -> Iterator[str]:
    for item in items.children:
        own = words(item.children[0]) if item.children else ""
        below = [child for child in item.children if child.type.endswith("_list")]
        if below and (not own or is_label(own)):
            yield from (statement for inner in below for statement in _statements(inner, [*context, own]))
        elif own:
            binding = [lead.rstrip(":： ") for lead in context if binds(lead, own)]
            parts = [statement for inner in below for statement in _statements(inner, [])]
            yield ": ".join([*binding, "; ".join([own.rstrip(".") if parts else own, *parts])])


def code_ranges(text: str) -> list[range]:
    """The zero-based lines of each code block."""
    return [
        range(first_line + token.map[0], first_line + token.map[1])
        for first_line, tokens in _windows(text)
        for token in tokens
        if token.type in ("fence", "code_block") and token.map
    ]


def from_json_or_yaml(text: str) -> Any:
    """Raises ValueError if it is neither."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        # Every scalar stays a string, or an id such as 0012e45 would be a number, and the field `on` would be true.
        return from_yaml(text)


def from_yaml(text: str) -> Any:
    """Every scalar stays a string. Raises ValueError if it is broken."""
    import yaml

    class Loader(yaml.BaseLoader):
        def fetch_more_tokens(self) -> None:
            # The scanner's time grows with the square of the depth.
            if self.flow_level > _DEEPEST_YAML:
                raise ValueError("its brackets are nested too deeply")
            super().fetch_more_tokens()

    try:
        return yaml.load(text, Loader)
    except (yaml.YAMLError, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(" ".join(str(error).split())) from None
