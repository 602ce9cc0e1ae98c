"""Finds the sentences and the @imports in an instruction file. Hooks use this, so it loads no Markdown parser."""

import re
from collections.abc import Iterator

from claude_memory.text import english

_CODE_FENCE_OR_COMMENT = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^<!--.*?-->"
# A blank line, the marker of a list item or a quote, or the start of a heading.
_BLOCK_BOUNDARY = r"(?m)\n\s*\n|^[ \t]*(?:[-*+>]|\d+[.)])[ \t]+|^#+ |(?<=\n)(?=#)"
# A line that starts in lower case may well qualify the line above, so it is not split from it.
_UNWRAPPED_LINE_BREAK = r"\n(?![ \t]*[a-z])"
# The path in "@docs/style.md", but not the host in an email address.
_IMPORT = r"(?<![^\s*\[])@([^\s*\]#]+)"
# *italic*, **bold** or _italic_. The second group is the text.
_EMPHASIS = r"(?<!\w)([*_]{1,3})(?=\w)(.+?)(?<=\S)\1(?!\w)"
_MARKUP_REPLACEMENTS = (("\\", ""), ("&lt;", "<"), ("&gt;", ">"), ("&#64;", "@"), ("`", ""))


def extract_sentences(markdown_text: str) -> set[str]:
    """Return every sentence of an instruction file, in lower case and without markup."""
    sentences = set()
    for passage in set(_split_into_passages(markdown_text)):
        sentences.update(_normalized_sentences(passage))
    return sentences


def has_sentences(markdown_text: str) -> bool:
    """True if an instruction file has a sentence outside its code blocks and comments."""
    return any(_normalized_sentences(passage) for passage in _split_into_passages(markdown_text))


def _split_into_passages(markdown_text: str) -> Iterator[str]:
    """Yield each paragraph, heading and list item, and also its lines, since a line break may end a sentence."""
    for block in re.split(_BLOCK_BOUNDARY, _remove_code_and_comments(markdown_text)):
        yield block
        yield from re.split(_UNWRAPPED_LINE_BREAK, block)


def states_rule(file_sentences: set[str], rule_text: str) -> bool:
    """True if every sentence of a rule is among the normalized sentences of an instruction file."""
    rule_sentences = _normalized_sentences(rule_text)
    return bool(rule_sentences) and file_sentences.issuperset(rule_sentences)


def find_imports(markdown_text: str) -> list[str]:
    """Return the paths that an instruction file imports with @path, as Claude Code finds them."""
    if "@" not in markdown_text:
        return []
    without_code_spans = re.sub(r"`[^`\n]*`", " ", _remove_code_and_comments(markdown_text))
    return re.findall(_IMPORT, without_code_spans)


def _remove_code_and_comments(markdown_text: str) -> str:
    """Remove fenced code, which is only an example, and HTML comments, which never reach Claude."""
    return re.sub(_CODE_FENCE_OR_COMMENT, "\n", markdown_text.replace("\r\n", "\n"))


def _normalized_sentences(passage: str) -> list[str]:
    """Split a passage into sentences that can be compared: in lower case, with no markup or end punctuation."""
    text = " ".join(passage.split())
    # The managed block writes these notes after a rule's text.
    text = text.partition(" (in `")[0].partition(" (not in `")[0].removesuffix(" (unverified)")

    for markup, replacement in _MARKUP_REPLACEMENTS:
        text = text.replace(markup, replacement)
    if "*" in text or "_" in text:
        text = re.sub(_EMPHASIS, r"\2", text)

    sentences = [sentence.rstrip(".!") for sentence in english.split_sentences(text.casefold())]
    return [sentence for sentence in sentences if sentence]
