"""What the user has asked for in the current turn. "Commit this" asks for a commit; "don't commit yet" does not."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import english

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.core.transcript import Act

# Before a phrase, these make it no request: a denial, a condition, a question, or the user's own plan.
_DECLINING_WORDS_BEFORE = (
    rf"{english.DENIAL}|\b(?:stop|skip|before|until|unless|hold off"
    r"|why|who|when did|did you|have you|should (?:i|we)|i(?:'ll| will| am going to| can)|let me)\b"
)
# After a phrase, these defer it, as in "commit later".
_DEFERRING_WORDS_AFTER = r"\b(?:later|tomorrow|myself|nothing)\b|^\s*(?:not yet|only (?:when|after|if))"
# After one of these a word is a noun, as in "the last commit". But "make the commit" is still a request.
_BEFORE_A_NOUN = r"\b(?:the|this|that|these|those|your|my|last|previous|latest|first|each|every|which|in|of|pre) $"
_BEFORE_A_REQUESTED_NOUN = r"\b(?:make|do|run|open|create|ahead with) the $"
# What stands before a command that is ordered, and not merely mentioned.
_BEFORE_A_VERB = r"(?:^\W*|\b(?:and|also|ok|okay|yes|please|just|now|you|to|let's|run|try|do a) )"
_BEFORE_A_GIT_VERB = rf"{_BEFORE_A_VERB}`?(?:git )?$"
_BEFORE_A_PROGRAM = r"(?:^\W*|\b(?:run|try|try running|execute|use|using|with|via|do|and|please|just) )`?$"
# Around the object that ends an order, as in "update the snapshots and tell me".
_BEFORE_A_THING = rf"{_BEFORE_A_VERB}\w+ (?:all )?the $"
_AFTER_A_THING = r"[.!?]*\s*$| and "
# Before "a markdown file": a preposition or the clause's verb, but not "you made".
_BEFORE_A_NEW_FILE = rf"^(?!\W*you \w+ $).*?(?:\b(?:as|in|into|to) |{_BEFORE_A_VERB}\w+ (?:me )?)$"
# The start of an agent's offer, up to "... me to" or "Shall I".
_OFFER_OPENING = r"(?is).*\b(?:me to|(?:shall|should|can) (?:i|we))\b"
# How much of the end of a reply is searched for an offer.
_OFFER_CHARACTERS = 600


class UserRequest(NamedTuple):
    """Something that a prompt may ask for: a command, or the words of a guard's `unless_asked`."""

    phrases: tuple[str, ...]  # One clause of the prompt must hold them all.
    lead_in: str = ""  # for a command: a regular expression for what must stand before one of the phrases
    subcommands: tuple[str, ...] = ()  # for a bare program: the words that name what the call does with it
    names_a_thing: bool = False  # the words name what a call changes, as "snapshot" does, and not the call itself

    @classmethod
    def for_words(cls, words: str, *, names_a_thing: bool = False) -> UserRequest:
        """Return the request that a prompt makes by using these words."""
        return cls((words.lower(),), names_a_thing=names_a_thing)

    @classmethod
    def for_command(cls, command: str, subcommands: Iterable[str] = ()) -> UserRequest:
        """Return the request that a prompt makes by ordering this shell command.

        People say "push" for `git push`, but "install" does not ask for `npm install`. If the command is a bare
        program, a prompt that names a subcommand must name one of those given.
        """
        program, *arguments = command.lower().split()
        if not arguments:
            return cls((program,), _BEFORE_A_PROGRAM, tuple(subcommands))

        spoken_arguments = tuple(map(_option_as_words, arguments))
        if program == "git":
            return cls(spoken_arguments, _BEFORE_A_GIT_VERB)
        return cls((program, *spoken_arguments), _BEFORE_A_PROGRAM)

    @property
    def key(self) -> str:
        """The name under which a session records that its latest prompt makes this request."""
        return repr((self.phrases, self.lead_in, self.names_a_thing))

    @property
    def is_command(self) -> bool:
        """True if the request is for a shell command, and not for the words of `unless_asked`."""
        return bool(self.lead_in)


def requests_that_excuse(guard: Guard) -> list[UserRequest]:
    """Return the requests in a guard's `unless_asked`.

    If one of them is a word of the guarded command, they name an action: "revert the commit" asks for no commit.
    Otherwise they name a thing, and "update the snapshots" asks for it. So does "explain the snapshots", since no verb
    is told from another, and so an ask or deny guard takes neither as a request.
    """
    from claude_memory.core.memory import STRICT_MODES, as_string_list

    phrases = guard.get("unless_asked", [])
    command_words = set()
    for command in as_string_list(guard.get("command")) + as_string_list(guard.get("tool")):
        program_and_subcommands = command.partition(" -")[0]
        command_words.update(re.findall(r"[^\W_]+", program_and_subcommands.lower()))
    names_a_thing = guard["mode"] not in STRICT_MODES and command_words.isdisjoint(phrase.lower() for phrase in phrases)
    return [UserRequest.for_words(phrase, names_a_thing=names_a_thing) for phrase in phrases]


def requests_for_new_file(path: str) -> list[UserRequest]:
    """Return the requests that ask for this new file: by its name, or by its kind."""
    return [UserRequest.for_words(os.path.basename(path)), *requests_for_kind_of_file(path)]


def requests_for_kind_of_file(path: str) -> list[UserRequest]:
    """Return the requests that ask for a file with this path's suffix, as "a markdown file" and "it as .md" do."""
    from claude_memory.text import source_code

    suffix = source_code.suffix_of(path)
    if not suffix[1:].isalnum():
        return []
    kinds = dict.fromkeys([suffix[1:], suffix, source_code.PROSE_FORMAT_BY_SUFFIX.get(suffix, suffix)])

    requests: list[UserRequest] = []
    for kind in kinds:
        phrases = (f"a {kind} file", f"a new {kind} file", f"it as {kind}", f"that as {kind}", f"this as {kind}")
        requests += map(UserRequest.for_words, phrases)
    return requests


def _option_as_words(argument: str) -> str:
    """Return a long option as people say it, such as "no verify" for `--no-verify`. Other arguments stay the same."""
    if not argument.startswith("--"):
        return argument
    return argument.removeprefix("--").replace("-", " ").rstrip("*")


class TurnRequests:
    """What the user has said in the current turn. It is given a session's acts in order."""

    def __init__(self, acts: Iterable[Act] = ()) -> None:
        self._messages: list[tuple[str, str]] = []  # the user's words, and the agent's offer if they agree to one
        self._last_reply = ""
        for act in acts:
            self.add_act(act)

    def add_act(self, act: Act) -> None:
        """Take in a transcript's next act: keep what the user says in this turn, and any offer that they agree to."""
        if act.opens_turn:
            self._messages = []

        if act.kind == "replied":
            self._last_reply = act.text[-_OFFER_CHARACTERS:]
        elif act.is_user_message or act.kind in ("commanded", "approved"):
            self._messages.append((act.text, self._offer_accepted_by(act)))
            self._last_reply = ""

    def _offer_accepted_by(self, act: Act) -> str:
        """Return the agent's question or last reply if the user's message says yes to it, and otherwise ""."""
        if not english.is_yes(act.text):
            return ""
        if act.question:
            return act.question
        if act.kind == "said":
            return self._last_reply
        return ""

    def has_request(self, request: UserRequest) -> bool:
        """True if the user made the request in this turn, or agreed to an offer of it. The latest mention decides."""
        for text, accepted_offer in reversed(self._messages):
            is_mentioned = any(_find_phrases(clause, request) for clause in _candidate_clauses(text, request))
            if is_mentioned:
                return prompt_asks_for(text, request)
            if _reply_offers(accepted_offer, request):
                return True
        return False


def _reply_offers(reply: str, request: UserRequest) -> bool:
    """True if a sentence of the agent's reply offers to do what is requested, as in "Shall I push?"."""
    for sentence in english.split_sentences(reply):
        is_offer = "?" in sentence or re.match(_OFFER_OPENING, sentence)
        if is_offer and prompt_asks_for(re.sub(_OFFER_OPENING, "", sentence), request):
            return True
    return False


def prompt_asks_for(prompt: str, request: UserRequest) -> bool:
    """True if some clause of the prompt orders what the request names, without denying or deferring it."""
    return any(_clause_asks_for(clause, request) for clause in _candidate_clauses(prompt, request))


def _clause_asks_for(clause: str, request: UserRequest) -> bool:
    """True if the clause holds the request's phrases as an order, and does not deny or defer them."""
    is_ordered = False
    for match in _find_phrases(clause, request):
        text_before = clause[: match.start()]
        text_after = clause[match.end() :]
        if re.search(_DECLINING_WORDS_BEFORE, text_before) or re.search(_DEFERRING_WORDS_AFTER, text_after):
            # Turning down one of several phrases, as in "push without force", turns down the whole request.
            if len(request.phrases) > 1:
                return False
        elif not is_ordered:
            is_ordered = _reads_as_order(request, text_before, text_after)
    return is_ordered


def _reads_as_order(request: UserRequest, text_before: str, text_after: str) -> bool:
    """True if the text around a phrase of the request makes the phrase an order, and not a mere mention."""
    if request.is_command:
        return _allows_subcommand(request, text_before, text_after) and bool(re.search(request.lead_in, text_before))
    if request.names_a_thing and re.search(_BEFORE_A_THING, text_before) and re.match(_AFTER_A_THING, text_after):
        return True
    if request.phrases[0].startswith("a ") and request.phrases[0].endswith(" file"):
        return bool(re.search(_BEFORE_A_NEW_FILE, text_before))
    if re.search(_BEFORE_A_NOUN, text_before):
        return bool(re.search(_BEFORE_A_REQUESTED_NOUN, text_before))
    return True


def _allows_subcommand(request: UserRequest, text_before: str, text_after: str) -> bool:
    """True if the text around a program's name in a prompt asks for the request's subcommand, or for any use.

    "Run npm audit" asks for no other use of npm, and "npm is broken" for none. "Use npm here" asks for any.
    """
    from claude_memory.text import terms

    next_word = re.match(r" ([a-z]+)", text_after)
    if not request.subcommands or not next_word or next_word[1] in request.subcommands:
        return True

    starts_clause = not text_before.strip(" `")
    if not starts_clause and not terms.meaningful_terms(next_word[1]):
        return True  # The next word is a stop word, and so no subcommand.
    return bool(re.search(r"us(?:e|ing) `?$", text_before))


def _candidate_clauses(text: str, request: UserRequest) -> list[str]:
    """Return the text's clauses in lower case, or [] if the text lacks any word of the request."""
    text = text.lower().replace("’", "'").replace(" so ", ", ")
    request_words = " ".join(request.phrases).split()
    if not all(word in text for word in request_words):
        return []
    return english.split_clauses(text)


def _find_phrases(clause: str, request: UserRequest) -> list[re.Match[str]]:
    """Return every match of the request's phrases in the clause, as whole words, or [] if any phrase is missing."""
    if len(request.phrases) > 1:
        # "force-push" and "push --force" hold both phrases. Spaces of the same length keep the offsets right.
        clause = re.sub(r"(?<=\w)-(?=\w)|--", lambda dashes: " " * len(dashes[0]), clause)

    matches = []
    for phrase in request.phrases:
        words = r"[\s-]+".join(map(re.escape, phrase.split()))
        # A plural counts, but the "commit" of "auto-commit" is another word.
        phrase_matches = list(re.finditer(rf"(?<![a-z0-9_-]){words}(?:e?s)?(?![a-z0-9_]|-\w)", clause))
        if not phrase_matches:
            return []
        matches += phrase_matches
    return matches
