"""Recognises a bare order: a prompt of one sentence that opens with "from now on", "remember:", "always" or "never"."""

from __future__ import annotations

import re

from claude_memory.light_typing import NamedTuple
from claude_memory.text import english

_MAX_CHARACTERS = 300
_OPENING_WORDS = r"(?i)\b(?:from now on|remember:|always|never)"
_LASTING_MARKER = r"(?P<marker>from now on[,:]?|remember:) "
_ALWAYS_OR_NEVER = r"(?=(?:always|never(?! mind)) )"
# "From now on, use pnpm" or "No, never push to main". The text includes "always" or "never", but not a marker.
_ORDER = rf"(?i)(?:(?:no|please)[,:]? )?(?:{_LASTING_MARKER}|{_ALWAYS_OR_NEVER})(?P<text>\S+ .+)"
# A question, a lead-in that ends with a colon, or a sentence of which the diary holds only a part.
_QUESTION_OR_FRAGMENT = r"(?i)[?？][?!)\s]*$|:$|\[(?:code|…|pasted|image|purged|redacted)"


class Order(NamedTuple):
    text: str
    # Whether it opened with "from now on" or "remember:". A mere "always" or "never" may be about the current task.
    is_marked_as_lasting: bool


def may_contain_order(text: str) -> bool:
    """True if "from now on", "remember:", "always" or "never" appears anywhere in the text."""
    return bool(re.search(_OPENING_WORDS, text))


def parse_order(prompt: str) -> Order | None:
    """Parse a prompt that is one standing instruction, such as "From now on, use pnpm". Otherwise return None."""
    if len(prompt) > _MAX_CHARACTERS:
        return None
    match = re.fullmatch(_ORDER, prompt.replace("’", "'"))
    if not match or len(english.split_sentences(prompt)) > 1 or re.search(_QUESTION_OR_FRAGMENT, prompt):
        return None

    text = re.sub(r"(?<=\S)[.!]+$", "", match["text"])
    marker = (match["marker"] or "").lower()
    # After "remember:", the first word may be a name whose case matters.
    if marker != "remember:":
        text = text[0].upper() + text[1:]
    return Order(text, is_marked_as_lasting=bool(marker))
