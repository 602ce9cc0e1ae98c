"""Leads: what a model should read for lessons. Code does not judge them, since real lessons are polite requests."""

import re
from typing import NamedTuple

from claude_memory.core.period import ALWAYS
from claude_memory.diary.entry import NEWLINE
from claude_memory.learn.ledger import Ledger
from claude_memory.store.index.entries import Entries
from claude_memory.store.index.passages import USERS_KINDS, Passage, Passages
from claude_memory.store.tombstones import PURGED
from claude_memory.text import english, plain, shared_words
from claude_memory.text.gist import gist

_ASSENT = frozenset(
    """y yes yep yeah yup ok okay k sure fine good great perfect nice cool thanks thank you thx please pls go ahead on
    continue proceed do it done approved approve lgtm sounds looks""".split()
)
_RECURRING_SESSIONS = 3
_MAX_FAILURES = 12
_FRAGMENT_WORDS = 2
_AFTER_CHARACTERS = 60
_POINTS_BACK = re.compile(rf"(?i)(?:do)?(?:{english.NEGATION})|(?:nope|stop|wait|why)\b")
_EARLIER_CANDIDATES, _EARLIER_SHOWN, _RESEMBLING = 12, 3, 0.4


class Lead(NamedTuple):
    """One thing that was said, with every place where it was said in those words."""

    places: list[Passage]
    text: str
    after: str  # what Claude had just done, if the text needs it

    @property
    def kind(self) -> str:
        kind = self.places[0].kind
        return "said" if kind in USERS_KINDS else "failed" if kind == "failed" else "note"

    @property
    def sessions(self) -> set[str]:
        return {place.session or place.entry for place in self.places}

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(place.mark for place in self.places))


def unread(passages: Passages, ledger: Ledger, among: Entries) -> list[Passage]:
    return [one for one in passages.unreflected(among) if one.mark not in ledger.read and _may_teach(one.text)]


def _may_teach(text: str) -> bool:
    """All but a bare "yes", a number or a paste."""
    words = re.findall(r"[^\W\d_]+", text.replace(PURGED, "").lower())
    return not _ASSENT.issuperset(words) and bool(gist(text, 300))


def folded(found: list[Passage], characters: int) -> list[Lead]:
    same: dict[tuple[str, ...], list[Passage]] = {}
    for passage in found:
        same.setdefault(sameness(passage), []).append(passage)
    return [_lead(places, characters) for places in same.values()]


def sameness(passage: Passage) -> tuple[str, ...]:
    """Equal for one request made again. "Not like that" is the same only after the same act."""
    words = " ".join(re.findall(r"[\w+#-]+", passage.text.casefold()))
    context = "" if shared_words.telling_terms(passage.text) else passage.after
    return passage.project, str(passage.kind in USERS_KINDS), words, context


def _lead(places: list[Passage], characters: int) -> Lead:
    first = places[0]
    is_fragment = len(shared_words.telling_terms(first.text)) <= _FRAGMENT_WORDS
    needs_context = is_fragment or first.kind == "objected" or (_POINTS_BACK.match(first.text) and len(first.text) < 80)
    text = first.text if len(first.text) <= characters else gist(first.text, characters)
    after = _clipped(first.after) if needs_context else ""
    return Lead(places, text.replace(NEWLINE, " "), after)


def _clipped(after: str) -> str:
    """Of a reply, the end is what the user answered."""
    label, is_reply, end = after.partition("…")
    if is_reply and end:
        return f"{label}…{end[-(_AFTER_CHARACTERS - len(label)) :]}"
    return plain.line(after, _AFTER_CHARACTERS)


def failures(passages: Passages, ledger: Ledger, project: str) -> list[Lead]:
    """Each fault that recurs across sessions, named once, the commonest first."""
    marks = [mark for mark in passages.recurring_failures(project, _RECURRING_SESSIONS) if mark not in ledger.read]
    found = []
    for mark in marks[:_MAX_FAILURES]:
        places = passages.marked([mark], project)
        # One that says what worked instead is the best example.
        example = max(places, key=lambda place: "` worked" in place.text)
        found.append(Lead(places, plain.line(example.text, 300), ""))
    return found


def resembling(passages: Passages, ledger: Ledger, lead: Lead) -> list[Passage]:
    """Words like these from other sessions, that were read on an earlier page and are in no lesson.

    They help only if, with this lead, they have been said often enough to be a lesson.
    """
    wanted = shared_words.telling_terms(lead.text)
    if not wanted or lead.kind != "said":
        return []
    among = Entries(project=lead.places[0].project)
    found = {
        other.session or other.entry: other
        for other in reversed(passages.rank(sorted(wanted), _EARLIER_CANDIDATES, among, ALWAYS, users_only=True))
        if other.mark in ledger.read and other.mark not in ledger.used and _is_alike(wanted, other.text)
    }
    others = [other for session, other in reversed(found.items()) if session not in lead.sessions]
    return others[:_EARLIER_SHOWN] if len(others) + len(lead.sessions) >= _RECURRING_SESSIONS else []


def _is_alike(wanted: set[str], text: str) -> bool:
    """Both ways: a short lead is not like every long one that holds its words."""
    theirs = shared_words.telling_terms(gist(text, 200))
    return 2 * len(wanted & theirs) / (len(wanted) + len(theirs)) >= _RESEMBLING
