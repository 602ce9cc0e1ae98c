"""Whether a prompt asks for something. "Commit this" asks for a commit; "don't commit yet" does not."""

import re

from claude_memory.text import english

_WITHHOLDS = (
    rf"{english.DENIAL}|\b(?:stop|skip|before|until|unless|hold off"
    r"|why|who|when did|did you|have you|should (?:i|we)|i(?:'ll| will| am going to| can)|let me)\b"
)
_PUT_OFF = r"\b(?:later|tomorrow|myself|nothing)\b|^\s*(?:not yet|only (?:when|after|if))"
# After one of these the word is a thing: "the last commit".
_NAMES_A_THING = r"\b(?:the|this|that|your|my|last|previous|latest|first|each|every|which|in|of|pre)[ -]$"


def asks(prompt: str, words: str) -> bool:
    text = prompt.lower().replace("’", "'").replace(" so ", ", ")
    wanted = r"\s+".join(map(re.escape, words.lower().split()))
    for clause in english.clauses(text):
        for found in re.finditer(rf"(?<![a-z0-9_]){wanted}(?![a-z0-9_])", clause):
            before, after = clause[: found.start()], clause[found.end() :]
            if not (re.search(_WITHHOLDS, before) or re.search(_NAMES_A_THING, before) or re.search(_PUT_OFF, after)):
                return True
    return False
