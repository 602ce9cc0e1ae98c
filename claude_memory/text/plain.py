"""Keeps users' text as text in a terminal, a prompt or Markdown. Also estimates tokens and forms plurals."""

import re

_CONTROL = dict.fromkeys([*range(0x09), *range(0x0E, 0x1C), *range(0x7F, 0x85), *range(0x86, 0xA0)])
_CONTROL.update(dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
_AT_SIGN = "&#64;"
_MARKUP = r"\\.|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|<(?=[A-Za-z/?!])|(?<![A-Za-z0-9])@(?=\S)|!(?=\[)"


def printable(text: str) -> str:
    return text if text.isprintable() else re.sub(r"\x1b\[[\d;]*m", "", text).translate(_CONTROL)


def line(text: str, limit: int | None = None) -> str:
    flat = " ".join(printable(text).split())
    return flat if limit is None or len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def markdown(text: str) -> str:
    """One line that can't open a comment, tag, heading or fence, load an image, or @-import a file."""
    flat = line(text).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    flat = re.sub(r"^(?:[#>]|[+*-](?=[ *_-]*$| )|_(?=[ _]*$)|~~~|```|\[(?=[^\]]*\]:))", r"\\\g<0>", flat)
    flat = re.sub(r"^(\d+)([.)] )", r"\1\\\2", flat)
    return with_safe_at_signs(re.sub(_MARKUP, _escape, flat))


def with_safe_at_signs(escaped: str) -> str:
    """Respells each backslash and @, as older blocks have them, since Copilot CLI imports the file even so."""
    return escaped.replace("\\@", _AT_SIGN)


def _escape(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) == 1:
        return "\\" + found
    # Parsers disagree on where a code span ends, so nothing in one may look like an import either.
    return re.sub(r"(?<=\s)@", r"\\@", found)


def from_markdown(text: str) -> str:
    if "\\" in text:
        text = re.sub(r"\\([@<!]|(?<=^\\)[#>~+*_`\[-]|(?<=\d\\)[.)])", r"\1", text)
    return text.replace("&lt;!--", "<!--").replace("--&gt;", "-->").replace(_AT_SIGN, "@")


def tokens(text: str) -> int:
    """An estimate: four bytes of UTF-8 to a token."""
    return -(-len(text.encode(errors="replace")) // 4)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
