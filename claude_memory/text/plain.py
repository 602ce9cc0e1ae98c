"""Makes users' text safe to show in a terminal, a prompt or Markdown. Also estimates tokens and forms plurals."""

import re

# A table for str.translate that deletes the ASCII and Latin-1 control characters, apart from white space...
_DELETE_CONTROLS = dict.fromkeys([*range(0x09), *range(0x0E, 0x1C), *range(0x7F, 0x85), *range(0x86, 0xA0)])
# ...and the characters that change the direction of text.
_DELETE_CONTROLS.update(dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
_ANSI_COLOUR = r"\x1b\[[\d;]*m"
_AT_SIGN_ENTITY = "&#64;"
_BYTES_PER_TOKEN = 4
_BLOCK_MARKUP = (
    r"^(?:[#>]"  # a heading or a quote
    r"|[+*-](?=[ *_-]*$| )|_(?=[ _]*$)"  # a bullet or a horizontal rule
    r"|~~~|```"  # a code fence
    r"|\[(?=[^\]]*\]:))"  # a link definition
)
_INLINE_MARKUP = (
    r"\\."  # an escaped character, which is not escaped again
    r"|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)"  # a code span
    r"|<(?=[A-Za-z/?!])"  # the start of a tag
    r"|(?<![A-Za-z0-9])@(?=\S)"  # the start of an @import
    r"|!(?=\[)"  # the start of an image
)
# A backslash before @, < or !, before markup that opens the line, or after the number of a list item.
_BACKSLASH_ESCAPE = r"\\([@<!]|(?<=^\\)[#>~+*_`\[-]|(?<=\d\\)[.)])"


def strip_control_characters(text: str) -> str:
    """Remove terminal colour codes and control characters. Line breaks and tabs stay."""
    if text.isprintable():
        return text
    return re.sub(_ANSI_COLOUR, "", text).translate(_DELETE_CONTROLS)


def one_line(text: str, limit: int | None = None) -> str:
    """Return the text as one printable line. If that is longer than `limit` characters, cut it and end it with …."""
    flattened = " ".join(strip_control_characters(text).split())
    if limit is None or len(flattened) <= limit:
        return flattened
    return flattened[: limit - 1].rstrip() + "…"


def escape_markdown(text: str) -> str:
    """Escape text as a line of Markdown that can't open a comment, tag, heading or fence, load an image or @-import."""
    escaped = one_line(text).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    escaped = re.sub(_BLOCK_MARKUP, r"\\\g<0>", escaped)
    escaped = re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # "1. " would open a numbered list.
    escaped = re.sub(_INLINE_MARKUP, _escape_inline_markup, escaped)
    return encode_escaped_at_signs(escaped)


def encode_escaped_at_signs(escaped: str) -> str:
    """Replace each backslash-escaped @ with an HTML entity, since Copilot CLI imports a file despite the backslash.

    This also converts the blocks that older releases wrote with a backslash.
    """
    return escaped.replace("\\@", _AT_SIGN_ENTITY)


def _escape_inline_markup(match: re.Match[str]) -> str:
    """Put a backslash before a matched markup character. In a matched code span, escape each @ after a space."""
    markup = match[0]
    if len(markup) == 1:
        return "\\" + markup
    # Parsers disagree on where a code span ends, so nothing in one may look like an import either.
    return re.sub(r"(?<=\s)@", r"\\@", markup)


def unescape_markdown(text: str) -> str:
    """Remove the backslashes and HTML entities that were added to make a line safe as Markdown."""
    if "\\" in text:
        text = re.sub(_BACKSLASH_ESCAPE, r"\1", text)
    return text.replace("&lt;!--", "<!--").replace("--&gt;", "-->").replace(_AT_SIGN_ENTITY, "@")


def estimate_tokens(text: str) -> int:
    """Estimate how many model tokens a text takes, at four bytes of UTF-8 to a token, rounded up."""
    byte_count = len(text.encode(errors="replace"))
    return (byte_count + _BYTES_PER_TOKEN - 1) // _BYTES_PER_TOKEN


def format_count(number: int, noun: str, plural: str = "") -> str:
    """Format a number with its noun, such as "1 rule" or "1,200 rules". Pass `plural` if it is irregular."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {plural or noun + 's'}"
