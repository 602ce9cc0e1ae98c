"""Tells code from comments, strings and prose, by a file's suffix and one regular expression for each language."""

from __future__ import annotations

import os
import re

from claude_memory.light_typing import NamedTuple

# `//` after a colon or a backslash is part of a URL or of a regular expression.
_SLASH_COMMENT = r"(?<![:\\])//[^\n]*"
# `/*` after a word or a dot is part of a glob, as in src/*.
_BLOCK_COMMENT = r"(?<![\w\\*./])/\*.*?(?:\*/|\Z)"
# `#` within a word, as in `$#` or a URL, starts no comment. `#!` says how to run the file.
_HASH_COMMENT = r"(?<!\S)#(?!!)[^\n]*"
_DASH_COMMENT = r"--[^\n]*"
_MARKUP_COMMENT = r"<!--.*?(?:-->|\Z)"

# A quote that is not closed on its line opens no string.
_DOUBLE_QUOTED = r'(?:\b[fF])?(?<!\\)"(?:[^"\\\n]|\\.)*+"'
# Nor does an apostrophe within a word, as in the text of a page. f'...' and the like do.
_SINGLE_QUOTED = r"(?<![\w\\])[bBfFrRuU]{0,2}'(?:[^'\\\n]|\\.)*+'"
_ONE_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_TRIPLE_QUOTED = r'(?:\b[fF])?""".*?(?:"""|\Z)' + r"|(?:\b[fF])?'''.*?(?:'''|\Z)"
_BACKTICK_QUOTED = r"(?<!\\)`(?:[^`\\]|\\.)*+`"
# JavaScript's /.../, where no division can stand.
_REGEX_LITERAL = r"(?:(?<=[=(,:\[])|(?<=[=(,:&|?] ))/(?![/*>])(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,80}\]){1,200}+/"
_TEMPLATE_EXPRESSION = r"(\$\{[^{}]*\})"
_F_STRING_FIELD = r"(\{[^{}]*\})"
# A comment that a compiler or a checker obeys: `// @ts-ignore`, `//go:build`, `// eslint-disable`, `# type: ignore`.
_DIRECTIVE = (
    r"(?i)\W+(?:(?<=@)\w+-|\w+:\w|\w+-(?:disable|enable|ignore)|\w+: ?(?:ignore|disable|noqa|off)|no(?:qa|lint))"
)


class _Syntax(NamedTuple):
    comments: tuple[str, ...]
    strings: tuple[str, ...]


_USUAL_STRINGS = (_TRIPLE_QUOTED, _DOUBLE_QUOTED, _SINGLE_QUOTED)
_SCRIPT_STRINGS = (_DOUBLE_QUOTED, _SINGLE_QUOTED, _BACKTICK_QUOTED, _REGEX_LITERAL)
_SYNTAX_BY_SUFFIXES = {
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts .go": _Syntax((_SLASH_COMMENT, _BLOCK_COMMENT), _SCRIPT_STRINGS),
    ".vue .svelte .astro": _Syntax((_SLASH_COMMENT, _BLOCK_COMMENT, _MARKUP_COMMENT), _SCRIPT_STRINGS),
    ".c .h .cc .cpp .hpp .m .mm .cs .java .kt .kts .scala .swift .rs .zig": _Syntax(
        (_SLASH_COMMENT, _BLOCK_COMMENT), (_TRIPLE_QUOTED, _DOUBLE_QUOTED, _ONE_CHARACTER)
    ),
    ".dart .groovy .gradle .php .proto .sol .scss .less .jsonc": _Syntax(
        (_SLASH_COMMENT, _BLOCK_COMMENT), _USUAL_STRINGS
    ),
    ".css": _Syntax((_BLOCK_COMMENT,), _USUAL_STRINGS),
    ".py .pyi .rb .ex .exs .pl .r .jl .sh .bash .zsh .ps1 .yml .yaml .toml .graphql .nix": _Syntax(
        (_HASH_COMMENT,), _USUAL_STRINGS
    ),
    ".tf .hcl": _Syntax((_HASH_COMMENT, _SLASH_COMMENT, _BLOCK_COMMENT), (_DOUBLE_QUOTED,)),
    ".sql .lua": _Syntax((_DASH_COMMENT, _BLOCK_COMMENT), _USUAL_STRINGS),
    ".html .xml .svg": _Syntax((_MARKUP_COMMENT,), ()),
    ".json": _Syntax((), (_DOUBLE_QUOTED,)),
}
_COMMONEST_SYNTAX = _Syntax((_SLASH_COMMENT, _BLOCK_COMMENT, _HASH_COMMENT), _USUAL_STRINGS)

PROSE_FORMAT_BY_SUFFIX = {".md": "markdown", ".markdown": "markdown", ".rst": "restructuredtext", ".adoc": "asciidoc"}


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def is_prose(path: str) -> bool:
    return suffix_of(path) in PROSE_FORMAT_BY_SUFFIX


def mask_comments_and_strings(text: str, path: str) -> str:
    """Return the text with spaces in place of all that is not code. Every character of the code keeps its position."""
    if is_prose(path):
        return _blank(text)
    syntax = _syntax_of(path) or _COMMONEST_SYNTAX
    return re.sub(_expression_for(syntax), _mask_match, text)


def differs_only_in_comments(before: str, after: str, path: str) -> bool:
    """True if two texts of a file have other comments and the same code. False for an unknown language."""
    syntax = _syntax_of(path)
    if not syntax or not _may_change_a_comment(before, after):
        return False
    code_before, comments_before = _split_code_and_comments(before, syntax)
    code_after, comments_after = _split_code_and_comments(after, syntax)
    return code_before == code_after and comments_before != comments_after


def _may_change_a_comment(before: str, after: str) -> bool:
    """False if the first line that differs is plainly code. This spares most edits the reading of the file."""
    lines_before = before.split("\n")
    lines_after = after.split("\n")
    same_lines = os.path.commonprefix([lines_before, lines_after])
    head = "\n".join(same_lines)
    if head.rfind("/*") > head.rfind("*/") or head.rfind("<!--") > head.rfind("-->"):
        return True

    index = len(same_lines)
    for line in [*lines_before[index : index + 1], *lines_after[index : index + 1]]:
        if not line.strip() or any(mark in line for mark in ("#", "//", "/*", "--")):
            return True
    return False


def _syntax_of(path: str) -> _Syntax | None:
    suffix = suffix_of(path)
    for suffixes, syntax in _SYNTAX_BY_SUFFIXES.items():
        if suffix in suffixes.split():
            return syntax
    return None


def _expression_for(syntax: _Syntax) -> str:
    """Return a regular expression that matches a comment, or a string as the group `string`."""
    strings = "|".join(syntax.strings) or "(?!)"
    return "(?s)" + "|".join([f"(?P<string>{strings})", *syntax.comments])


def _mask_match(match: re.Match[str]) -> str:
    """Return spaces for a comment. A string keeps its quotes, and the code between any braces that it fills in."""
    string = match["string"]
    if _is_unclosed_comment(match[0]):
        return match[0]
    if not string:
        return _blank(match[0])

    quote = string[-1]
    if quote not in "\"'`":
        return _blank(string)  # It is a regular expression, or the text ends inside it.
    start = string.index(quote) + 1
    parts = [string[start:-1]]
    if quote == "`":
        parts = re.split(_TEMPLATE_EXPRESSION, parts[0])
    elif "f" in string[:start].lower():
        parts = re.split(_F_STRING_FIELD, parts[0])
    parts[::2] = map(_blank, parts[::2])
    return string[:start] + "".join(parts) + string[max(start, len(string) - 1) :]


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _is_unclosed_comment(text: str) -> bool:
    """True for a `/*` that nothing closes, which is then more likely to be something else."""
    return text.startswith("/*") and not text.endswith("*/")


def _split_code_and_comments(text: str, syntax: _Syntax) -> tuple[list[str], list[str]]:
    """Return the lines that hold code, and the comments. A string counts as one line, so its blank lines are kept."""
    comments = []

    def keep_only_code(match: re.Match[str]) -> str:
        if match["string"] or _is_unclosed_comment(match[0]) or re.match(_DIRECTIVE, match[0]):
            return match[0].replace("\n", "\0")
        comments.append(match[0])
        return ""

    code = re.sub(_expression_for(syntax), keep_only_code, text)
    return [line.rstrip() for line in code.split("\n") if line.strip()], comments
