"""What the user has asked for in the current turn. "Commit this" asks for a commit; "don't commit yet" does not."""

from __future__ import annotations

import re
from collections.abc import Iterable

from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import english

if TYPE_CHECKING:
    from claude_memory.core.transcript import Act

_WITHHOLDS = (
    rf"{english.DENIAL}|\b(?:stop|skip|before|until|unless|hold off"
    r"|why|who|when did|did you|have you|should (?:i|we)|i(?:'ll| will| am going to| can)|let me)\b"
)
_PUT_OFF = r"\b(?:later|tomorrow|myself|nothing)\b|^\s*(?:not yet|only (?:when|after|if))"
# After one of these the word is a thing: "the last commit", though not in "make the commit".
_NAMES_A_THING = r"\b(?:the|this|that|these|those|your|my|last|previous|latest|first|each|every|which|in|of|pre) $"
_DOES_THE_THING = r"\b(?:make|do|run|open|create|ahead with) the $"
# What stands before a command that is ordered, and not merely mentioned.
_AS_A_VERB = r"(?:^\W*|\b(?:and|also|ok|okay|yes|please|just|now|you|to|let's|run|do a) )`?(?:git )?$"
_AS_A_PROGRAM = r"(?:^\W*|\b(?:run|use|using|with|via|do|and|please|just) )`?$"
_BEFORE_AN_OFFER = r"(?is).*\b(?:me to|(?:shall|should|can) (?:i|we))\b"
_OFFER_CHARACTERS = 600  # at the end of a reply


class Request(NamedTuple):
    """Words that a prompt may ask for."""

    phrases: tuple[str, ...]  # that one clause must hold
    lead_in: str = ""  # an expression for what must stand before one of them
    then: tuple[str, ...] = ()  # of a bare program: the words that name what the call does with it

    @classmethod
    def for_words(cls, words: str) -> Request:
        return cls((words.lower(),))

    @classmethod
    def for_command(cls, command: str, then: Iterable[str] = ()) -> Request:
        """People say "push" for `git push`. But "install" does not ask for `npm install`."""
        program, *rest = command.lower().split()
        if program == "git" and rest:
            return cls(tuple(map(_as_spoken, rest)), _AS_A_VERB)
        return cls((program, *map(_as_spoken, rest)), _AS_A_PROGRAM, () if rest else tuple(then))

    @property
    def key(self) -> str:
        """As a session's file holds it."""
        return f"{bool(self.lead_in)} {' '.join(self.phrases)}"


def _as_spoken(word: str) -> str:
    return word[2:].replace("-", " ").rstrip("*") if word.startswith("--") else word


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

    def include(self, request: Request) -> bool:
        """The latest words that name it decide."""
        for text, offer in reversed(self._texts):
            if any(_places(clause, request) for clause in _clauses(text, request)):
                return asks(text, request)
            offers = [one for one in english.sentences(offer) if "?" in one or re.match(_BEFORE_AN_OFFER, one)]
            if any(asks(re.sub(_BEFORE_AN_OFFER, "", one), request) for one in offers):
                return True
        return False


def asks(prompt: str, request: Request) -> bool:
    for clause in _clauses(prompt, request):
        around = [(clause[: found.start()], clause[found.end() :]) for found in _places(clause, request)]
        wanted = [pair for pair in around if not (re.search(_WITHHOLDS, pair[0]) or re.search(_PUT_OFF, pair[1]))]
        # In "push without force", one of several phrases is turned down.
        if (len(request.phrases) == 1 or wanted == around) and any(_orders(request, *pair) for pair in wanted):
            return True
    return False


def _orders(request: Request, before: str, after: str) -> bool:
    if not request.lead_in:
        return not re.search(_NAMES_A_THING, before) or bool(re.search(_DOES_THE_THING, before))
    from claude_memory.text import terms

    # "Run npm audit" asks for no other use of npm, and "npm is broken" for none. "Use npm here" asks for any.
    following = "".join(re.findall(r"^ ([a-z]+)", after))
    is_open = not following or (bool(before.strip(" `")) and not terms.of_query(following))
    is_that_use = (
        not request.then or following in request.then or is_open or bool(re.search(r"us(?:e|ing) `?$", before))
    )
    return is_that_use and bool(re.search(request.lead_in, before))


def _clauses(text: str, request: Request) -> list[str]:
    text = text.lower().replace("’", "'").replace(" so ", ", ")
    is_there = all(word in text for phrase in request.phrases for word in phrase.split())
    return english.clauses(text) if is_there else []


def _places(clause: str, request: Request) -> list[re.Match[str]]:
    """Where its phrases stand, if they all do. The "commit" of "auto-commit" is another word."""
    if len(request.phrases) > 1:
        clause = re.sub(r"(?<=\w)-(?=\w)|--", lambda dashes: " " * len(dashes[0]), clause)
    spelled = (r"[\s-]+".join(map(re.escape, phrase.split())) for phrase in request.phrases)
    found = [list(re.finditer(rf"(?<![a-z0-9_-]){one}(?:e?s)?(?![a-z0-9_]|-\w)", clause)) for one in spelled]
    return [place for places in found for place in places] if all(found) else []
