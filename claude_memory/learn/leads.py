"""Collects leads: the prompts, notes and recurring failures that a model should read for lessons.

Code does not judge whether a lead holds a lesson, since real lessons are often worded as polite requests.
"""

import re
from typing import Literal, NamedTuple

from claude_memory.core.period import ALWAYS
from claude_memory.diary.entry import NEWLINE_SYMBOL
from claude_memory.learn.ledger import Ledger
from claude_memory.store.index.entries import EntryFilter
from claude_memory.store.index.passages import USER_PROMPT_KINDS, Passage, PassageIndex
from claude_memory.store.tombstones import PURGED
from claude_memory.text import english, plain, shared_words
from claude_memory.text.gist import shorten_prompt

_ASSENT_WORDS = frozenset(
    """y yes yep yeah yup ok okay k sure fine good great perfect nice cool thanks thank you thx please pls go ahead on
    continue proceed do it done approved approve lgtm sounds looks""".split()
)
_WORD_OF_LETTERS = r"[^\W\d_]+"
_MIN_SESSIONS_TO_RECUR = 3
_MAX_FAILURES = 12

# These decide whether a lead is shown with what Claude had just done.
_MAX_TERMS_OF_FRAGMENT = 2
_REACTION_OPENING = re.compile(rf"(?i)(?:do)?(?:{english.NEGATION})|(?:nope|stop|wait|why)\b")
_SHORT_REACTION_CHARACTERS = 80
_MAX_CONTEXT_CHARACTERS = 60

# These limit the search for earlier prompts that resemble a lead.
_MAX_EARLIER_CANDIDATES = 12
_MAX_EARLIER_SHOWN = 3
_MIN_TERM_OVERLAP = 0.4


class Lead(NamedTuple):
    """One thing that was said, with every diary passage in which it was said in those words."""

    passages: list[Passage]
    text: str
    context: str  # what Claude had just done, if the text can't be understood without it

    @property
    def kind(self) -> Literal["said", "failed", "note"]:
        """Whether the lead is the user's words, a failed command, or a note in the diary."""
        passage_kind = self.passages[0].kind
        if passage_kind in USER_PROMPT_KINDS:
            return "said"
        if passage_kind == "failed":
            return "failed"
        return "note"

    @property
    def sessions(self) -> set[str]:
        """The ids of the sessions in which the lead occurs. An entry with no session id is given by its name."""
        return {passage.session or passage.entry for passage in self.passages}

    @property
    def marks(self) -> list[str]:
        """The marks that identify the lead's diary lines, in order and without repeats."""
        return list(dict.fromkeys(passage.mark for passage in self.passages))


class RequestKey(NamedTuple):
    """A key that is equal for passages which make the same request."""

    project: str
    is_from_user: bool
    words: str
    context: str


def find_unread_passages(passages: PassageIndex, ledger: Ledger, entry_filter: EntryFilter) -> list[Passage]:
    """Return the passages of the selected diary entries that no model has read, and that may hold a lesson."""
    pending = passages.unreflected(entry_filter)
    return [passage for passage in pending if passage.mark not in ledger.read_marks and _may_hold_lesson(passage.text)]


def _may_hold_lesson(text: str) -> bool:
    """True unless the text is only a "yes", a number or a paste."""
    words = re.findall(_WORD_OF_LETTERS, text.replace(PURGED, "").lower())
    if _ASSENT_WORDS.issuperset(words):
        return False
    return bool(shorten_prompt(text, 300))


def group_into_leads(passages: list[Passage], max_characters: int) -> list[Lead]:
    """Return one lead for each group of passages that make the same request."""
    passages_by_request: dict[RequestKey, list[Passage]] = {}
    for passage in passages:
        passages_by_request.setdefault(request_key(passage), []).append(passage)
    return [_build_lead(group, max_characters) for group in passages_by_request.values()]


def request_key(passage: Passage) -> RequestKey:
    """Return a key that is equal for passages which make the same request, whatever their case and punctuation."""
    words = " ".join(re.findall(r"[\w+#-]+", passage.text.casefold()))
    context = ""
    if not shared_words.distinctive_terms(passage.text):
        context = passage.after  # "Not like that" is the same request only after the same act of Claude's.
    return RequestKey(passage.project, passage.kind in USER_PROMPT_KINDS, words, context)


def _build_lead(passages: list[Passage], max_characters: int) -> Lead:
    """Return the lead for passages that make the same request, with the first one's text shortened to fit."""
    first_passage = passages[0]
    text = first_passage.text
    if len(text) > max_characters:
        text = shorten_prompt(text, max_characters)

    context = ""
    if _needs_context(first_passage):
        context = _shorten_context(first_passage.after)
    return Lead(passages, text.replace(NEWLINE_SYMBOL, " "), context)


def _needs_context(prompt: Passage) -> bool:
    """True if the prompt is a fragment or a reaction, which makes sense only beside what Claude had just done."""
    if len(shared_words.distinctive_terms(prompt.text)) <= _MAX_TERMS_OF_FRAGMENT:
        return True
    if prompt.kind == "objected":
        return True
    return bool(_REACTION_OPENING.match(prompt.text)) and len(prompt.text) < _SHORT_REACTION_CHARACTERS


def _shorten_context(context: str) -> str:
    """Shorten the description of what Claude had just done. A long reply keeps its end, which the user answered."""
    label, _, reply_end = context.partition("…")
    if reply_end:
        room = _MAX_CONTEXT_CHARACTERS - len(label)
        return f"{label}…{reply_end[-room:]}"
    return plain.one_line(context, _MAX_CONTEXT_CHARACTERS)


def find_recurring_failures(passages: PassageIndex, ledger: Ledger, project: str) -> list[Lead]:
    """Return a lead for each unread command failure that recurs across the project's sessions, the commonest first."""
    recurring_marks = passages.recurring_failures(project, _MIN_SESSIONS_TO_RECUR)
    unread_marks = [mark for mark in recurring_marks if mark not in ledger.read_marks]

    failure_leads = []
    for mark in unread_marks[:_MAX_FAILURES]:
        occurrences = passages.find_by_marks([mark], project)
        # The best example is one that says which command worked instead.
        example = max(occurrences, key=lambda passage: "` worked" in passage.text)
        failure_leads.append(Lead(occurrences, plain.one_line(example.text, 300), context=""))
    return failure_leads


def find_similar_earlier_prompts(passages: PassageIndex, ledger: Ledger, lead: Lead) -> list[Passage]:
    """Return prompts from other sessions that resemble the lead, were read on an earlier page, and are in no lesson.

    The list is empty unless those prompts and the lead together span enough sessions to make a lesson.
    """
    lead_terms = shared_words.distinctive_terms(lead.text)
    if not lead_terms or lead.kind != "said":
        return []

    same_project = EntryFilter(project=lead.passages[0].project)
    best_first = passages.search(sorted(lead_terms), _MAX_EARLIER_CANDIDATES, same_project, ALWAYS, users_only=True)

    # The worst match comes first here, so that each session ends up with its best.
    prompt_by_session = {}
    for prompt in reversed(best_first):
        is_read_but_uncited = prompt.mark in ledger.read_marks and prompt.mark not in ledger.cited_marks
        if is_read_but_uncited and _has_similar_terms(prompt.text, lead_terms):
            prompt_by_session[prompt.session or prompt.entry] = prompt

    earlier = [prompt for session, prompt in reversed(prompt_by_session.items()) if session not in lead.sessions]
    if len(earlier) + len(lead.sessions) < _MIN_SESSIONS_TO_RECUR:
        return []
    return earlier[:_MAX_EARLIER_SHOWN]


def _has_similar_terms(text: str, lead_terms: set[str]) -> bool:
    """True if the text and a lead share enough of the terms of both. A long text that just contains them does not."""
    text_terms = shared_words.distinctive_terms(shorten_prompt(text, 200))
    dice_coefficient = 2 * len(lead_terms & text_terms) / (len(lead_terms) + len(text_terms))
    return dice_coefficient >= _MIN_TERM_OVERLAP
