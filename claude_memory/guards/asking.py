"""What the user has asked for in the current turn. "Commit this" asks for a commit; "don't commit yet" does not."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from claude_memory.text import english

if TYPE_CHECKING:
    from claude_memory.core.transcript import Act

_WITHHOLDS = (
    rf"{english.DENIAL}|\b(?:stop|skip|before|until|unless|hold off"
    r"|why|who|when did|did you|have you|should (?:i|we)|i(?:'ll| will| am going to| can)|let me)\b"
)
_PUT_OFF = r"\b(?:later|tomorrow|myself|nothing)\b|^\s*(?:not yet|only (?:when|after|if))"
# After one of these the word is a thing: "the last commit".
_NAMES_A_THING = r"\b(?:the|this|that|these|those|your|my|last|previous|latest|first|each|every|which|in|of|pre) $"
_OFFER_CHARACTERS = 600  # at the end of a reply
_ALL_OF = "\t"  # between the phrases of a request that needs several in one clause


class Requests:
    """Is given a session's acts in order, and keeps what bears on the current turn."""

    def __init__(self, acts: Iterable[Act] = ()) -> None:
        self._texts: list[tuple[str, str]] = []  # the user's words, and the offer that they agree to
        self._reply = ""
        for act in acts:
            self.take(act)

    def take(self, act: Act) -> None:
        if act.opens_turn:
            self._texts = []
        if act.kind == "replied":
            self._reply = act.text[-_OFFER_CHARACTERS:]
        elif act.is_users or act.kind in ("commanded", "approved"):
            offer = act.question or (self._reply if act.kind == "said" else "")
            self._texts.append((act.text, offer if english.is_yes(act.text) else ""))
            self._reply = ""

    def include(self, request: str) -> bool:
        """The latest words that name it decide."""
        for text, offer in reversed(self._texts):
            if _is_named(text, request):
                return asks(text, request)
            if any(_is_named(one, request) for one in english.sentences(offer) if one.endswith(("?", "?*", "?**"))):
                return True
        return False


def request_for(command: str) -> str:
    """People say "push" for `git push`. But "install" does not ask for `npm install`."""
    words = command.split()
    spoken = words[1:] if words[0] == "git" and words[1:] else words
    return _ALL_OF.join(word.removeprefix("--").replace("-", " ") if word.startswith("--") else word for word in spoken)


def _is_named(text: str, request: str) -> bool:
    return any(_places(clause, request) for clause in _clauses(text, request))


def asks(prompt: str, request: str) -> bool:
    for clause in _clauses(prompt, request):
        around = [(clause[: found.start()], clause[found.end() :]) for found in _places(clause, request)]
        wanted = [not (re.search(_WITHHOLDS, before) or re.search(_PUT_OFF, after)) for before, after in around]
        acted = [
            is_wanted and not re.search(_NAMES_A_THING, one[0]) for one, is_wanted in zip(around, wanted, strict=True)
        ]
        # In "push, without force", one of several phrases is turned down.
        if any(acted) and (_ALL_OF not in request or all(wanted)):
            return True
    return False


def _clauses(text: str, request: str) -> list[str]:
    text = text.lower().replace("’", "'").replace(" so ", ", ")
    return english.clauses(text) if all(word in text for word in request.lower().split()) else []


def _places(clause: str, request: str) -> list[re.Match[str]]:
    """Where its phrases stand, if they all do. The "commit" of "auto-commit" is another word."""
    phrases = request.lower().split(_ALL_OF)
    if len(phrases) > 1:
        clause = re.sub(r"(?<=\w)-(?=\w)|--", lambda dashes: " " * len(dashes[0]), clause)
    spelled = (r"[\s-]+".join(map(re.escape, phrase.split())) for phrase in phrases)
    found = [list(re.finditer(rf"(?<![a-z0-9_-]){one}(?:e?s)?(?![a-z0-9_]|-\w)", clause)) for one in spelled]
    return [place for places in found for place in places] if all(found) else []
