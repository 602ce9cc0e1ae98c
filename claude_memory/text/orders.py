"""The form of a bare order: one sentence, which opens with "from now on", "remember:", "always" or "never"."""

from __future__ import annotations

import re

from claude_memory.light_typing import NamedTuple
from claude_memory.text import english

_LONGEST = 300
_OPENING_WORDS = r"(?i)\b(?:from now on|remember:|always|never)"
_MARKED, _ALWAYS_OR_NEVER = r"(?P<marker>from now on[,:]?|remember:) ", r"(?=(?:always|never(?! mind)) )"
_ORDER = rf"(?i)(?:(?:no|please)[,:]? )?(?:{_MARKED}|{_ALWAYS_OR_NEVER})(?P<text>\S+ .+)"
# A question, a lead-in, or a sentence of which the diary holds only a part.
_NOT_WHOLE = r"(?i)[?？][?!)\s]*$|:$|\[(?:code|…|pasted|image|purged|redacted)"


class Order(NamedTuple):
    text: str
    is_marked: bool  # as lasting. A mere "always" or "never" may be about the task


def may_hold_one(text: str) -> bool:
    return bool(re.search(_OPENING_WORDS, text))


def read(prompt: str) -> Order | None:
    found = re.fullmatch(_ORDER, prompt.replace("’", "'")) if len(prompt) <= _LONGEST else None
    if not found or len(english.sentences(prompt)) > 1 or re.search(_NOT_WHOLE, prompt):
        return None
    text, marker = re.sub(r"(?<=\S)[.!]+$", "", found["text"]), (found["marker"] or "").lower()
    # After "remember:", the first word may be a name.
    return Order(text if marker == "remember:" else text[0].upper() + text[1:], bool(marker))
