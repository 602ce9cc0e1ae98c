"""Reads the structure of Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode


_NEGATING = re.compile(
    r"(?i)\b(?:never|don['’]?ts?|do not|not|no|avoid|forbidden|prohibited|banned|rejected|anti-?patterns?|bad|wrong"
    r"|mistakes|pitfalls|dislikes?|hates?)\b|❌|🚫|禁止|不要"
)
_LIMITING = re.compile(r"(?i)(?:when|whenever|if|unless|before|after|while|only|except|for|in|on) ")


class Bullet(NamedTuple):
    headings: tuple[str, ...]
    text: str


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def bullets(text: str) -> Iterator[Bullet]:
    """Each list item as a statement that stands alone.

    "Force push" under "Never do these:" must not come out as an instruction to do it. So an item takes on a lead-in
    or heading that negates or limits it, and an item that is a statement takes in the items below it.
    """
    from markdown_it.tree import SyntaxTreeNode

    headings: dict[str, str] = {}
    lead_in = ""
    for node in SyntaxTreeNode(_parser().parse(text.replace("\u00a0", " "))).children:
        if node.type == "heading":
            headings = {tag: title for tag, title in headings.items() if tag < node.tag} | {node.tag: _words(node)}
            lead_in = ""
        elif node.type.endswith("_list"):
            context = [
                title for tag, title in headings.items() if tag != "h1" or len(headings) == 1 and len(title.split()) < 4
            ]
            for statement in _statements(node, [*context, lead_in]):
                yield Bullet(tuple(headings.values()), statement)
        elif node.type == "paragraph":
            lead_in = _words(node) if _is_label(_words(node)) else ""


def _words(node: "SyntaxTreeNode") -> str:
    is_text = node.type in ("paragraph", "heading")
    return re.sub(r"\*\*(\w[^*]*)\*\*", r"\1", " ".join(node.children[0].content.split())) if is_text else ""


def _is_label(text: str) -> bool:
    return text.endswith((":", "：")) or bool(
        _NEGATING.search(text) and len(text.split()) <= 2 and not _NEGATING.sub("", text).strip(" .!")
    )


def _statements(items: "SyntaxTreeNode", context: list[str]) -> Iterator[str]:
    for item in items.children:
        own = _words(item.children[0]) if item.children else ""
        below = [child for child in item.children if child.type.endswith("_list")]
        if below and (not own or _is_label(own)):
            yield from (statement for inner in below for statement in _statements(inner, [*context, own]))
        elif own:
            binding = [
                lead.rstrip(":： ")
                for lead in context
                if _LIMITING.match(lead) or (_NEGATING.search(lead) and not _NEGATING.match(own))
            ]
            parts = [statement for inner in below for statement in _statements(inner, [])]
            yield ": ".join([*binding, "; ".join([own.rstrip(".") if parts else own, *parts])])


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


def loose_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Cursor and Claude both write headers that are not quite YAML."""
    try:
        return front_matter(text)
    except ValueError:
        top, _, body = text[3:].partition("\n---")
        return {key: value.strip() for key, value in re.findall(r"(?m)^[ \t]*(\w+):(.*)$", top)}, body
