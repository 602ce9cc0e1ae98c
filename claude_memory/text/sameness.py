"""Decides when two texts are the same pattern.

No similarity score is safe to merge on, since opposites score higher than rewordings. So only letter
case, spacing, end punctuation and filler words may differ.
"""

import re
import unicodedata

# Words at the start that add only emphasis: "please always", "make sure to", "you must".
_EMPHATIC_OPENING = re.compile(r"(?:(?:please|always|(?:make|be) sure(?: to)?|remember to|you (?:should|must)),? )+")
_ARTICLES = frozenset({"the", "a", "an"})
# A code span, a word or a comma.
_WORD = re.compile(r"`[^`]+`|[^\s,]+|,")
# Flags, code spans and identifiers, whose case is part of their meaning.
_CODE = re.compile(r"""[(\["']*(?:[-`]|\w+_\w|[a-z]{2,}[A-Z])""")
# Punctuation that ends a sentence, but not the dot of `git add .` or `./...`.
_END_PUNCTUATION = re.compile(r"(?<=[^\s./*!;])[.!;。]{1,3}$")


def duplicate_key(text: str) -> str:
    """Return a normalized form of a pattern's text. Two patterns are duplicates if these forms are equal."""
    normalized = unicodedata.normalize("NFC", text).replace("’", "'").replace("！", "!")
    normalized = " ".join(normalized.split())
    words = _WORD.findall(_END_PUNCTUATION.sub("", normalized))

    kept_words = []
    for index, word in enumerate(words):
        lowered = word.casefold()
        if lowered == "please":
            continue
        if lowered in _ARTICLES:
            is_label = word == "A" and index > 0 and not normalized.isupper()  # "plan A"
            is_last_word = index == len(words) - 1
            if not is_label and not is_last_word:
                continue
        if word != lowered and _CODE.match(word):
            kept_words.append(word)
        else:
            kept_words.append(lowered)

    simplified = " ".join(kept_words).strip(" ,").replace("don't ", "do not ")
    opening = _EMPHATIC_OPENING.match(simplified)
    if opening:
        simplified = simplified[opening.end() :]
    return simplified or normalized
