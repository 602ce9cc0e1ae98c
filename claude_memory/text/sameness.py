"""When two texts are the same pattern.

No similarity score is safe to merge on, since opposites score higher than rewordings. So only letter
case, spacing, end punctuation and filler words may differ.
"""

import re
import unicodedata

_OPENING = re.compile(r"(?:(?:please|always|(?:make|be) sure(?: to)?|remember to|you (?:should|must)),? )+")
_FILLER = frozenset({"the", "a", "an", "please"})
_WORD = re.compile(r"`[^`]+`|[^\s,]+|,")
# Flags, code spans and identifiers, whose case is part of their meaning.
_CODE = re.compile(r"""[(\["']*(?:[-`]|\w+_\w|[a-z]{2,}[A-Z])""")
_END = re.compile(r"(?<=[^\s./*!;])[.!;。]{1,3}$")


def key(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFC", text).replace("’", "'").replace("！", "!").split())
    words = _WORD.findall(_END.sub("", plain))
    kept = []
    for at, word in enumerate(words):
        lower = word.casefold()
        is_label = word == "A" and at > 0 and not plain.isupper()
        is_filler = lower in _FILLER and not is_label and (lower == "please" or at + 1 < len(words))
        if not is_filler:
            kept.append(word if word != lower and _CODE.match(word) else lower)
    joined = " ".join(kept).strip(" ,").replace("don't ", "do not ")
    opening = _OPENING.match(joined)
    return (joined[opening.end() :] if opening else joined) or plain
