"""What an instruction file says and imports. Hooks use it, so it loads no Markdown parser."""

import re

from claude_memory.text import english

_UNSPOKEN = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^<!--.*?-->"
_BLOCK_EDGE = r"(?m)\n\s*\n|^[ \t]*(?:[-*+>]|\d+[.)])[ \t]+|^#+ |(?<=\n)(?=#)"


def of(text: str) -> set[str]:
    """Each sentence, without its markup. A line break may end one or only wrap it, so both readings count."""
    blocks = re.split(_BLOCK_EDGE, _spoken(text))
    passages = {*blocks, *(line for block in blocks for line in _unwrapped_lines(block))}
    return {sentence for passage in passages for sentence in _sentences(passage)}


def include(said: set[str], rule: str) -> bool:
    wanted = _sentences(rule)
    return bool(wanted) and said.issuperset(wanted)


def imports(text: str) -> list[str]:
    """The paths after @, as Claude Code finds them."""
    if "@" not in text:
        return []
    return re.findall(r"(?<![^\s*\[])@([^\s*\]#]+)", re.sub(r"`[^`\n]*`", " ", _spoken(text)))


def _spoken(text: str) -> str:
    """The text without code, which is an example, or comments, which never reach Claude."""
    return re.sub(_UNSPOKEN, "\n", text.replace("\r\n", "\n"))


def _unwrapped_lines(block: str) -> list[str]:
    """Splits into lines, but joins one that starts in lower case to the one above, which it may well qualify."""
    return re.split(r"\n(?![ \t]*[a-z])", block)


def _sentences(passage: str) -> list[str]:
    text = " ".join(passage.split()).partition(" (in `")[0].partition(" (not in `")[0].removesuffix(" (unverified)")
    for written, meant in (("\\", ""), ("&lt;", "<"), ("&gt;", ">"), ("&#64;", "@"), ("`", "")):
        text = text.replace(written, meant)
    if "*" in text or "_" in text:
        text = re.sub(r"(?<!\w)([*_]{1,3})(?=\w)(.+?)(?<=\S)\1(?!\w)", r"\2", text)
    return list(filter(None, (sentence.rstrip(".!") for sentence in english.sentences(text.casefold()))))
