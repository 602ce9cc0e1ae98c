"""Lists and searches diary entries, and shows one in its place in time."""

import json
from typing import Any, NamedTuple

from claude_memory.core import json_data
from claude_memory.core.memory import Memory
from claude_memory.core.period import ALWAYS, Period
from claude_memory.diary import notes
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import BY_CLAUDE, BY_USER
from claude_memory.recall import search as query
from claude_memory.recall import search_terms
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import PENDING, Entries, Listing
from claude_memory.store.index.passages import PROMPT_KINDS, USERS_KINDS, Passage, Passages
from claude_memory.store.store import Store
from claude_memory.text import common_words, plain, terms

_AROUND = 3
# Room for the whole of a conclusion, where the answer usually is, and for the point of a prompt.
_CONCLUSION_CHARACTERS, _OTHER_CHARACTERS = 1300, 400
_CANDIDATES = 100
_MOST_PASSAGES = 100_000
# A result scores as its best passage, and this share of its other one.
_SECOND_SHARE = 0.25
# A longer prompt starts something new; a shorter one, such as "ok go with that", is the decision.
_REPLY_CHARACTERS = 120


class Titled(NamedTuple):
    entry: str
    session: str
    project: str
    updated: str
    reflected: str
    title: str
    problem: str


class Excerpt(NamedTuple):
    at: str
    by: str  # "user", "claude" or "script"
    kind: str
    excerpt: str


class DiaryResults(NamedTuple):
    where: Titled
    score: float
    best: Excerpt
    exchange: list[Excerpt]

    def as_data(self) -> dict[str, Any]:
        return {
            **self.where._asdict(),
            **self.best._asdict(),
            "score": self.score,
            "exchange": json_data.plain(self.exchange),
        }


class Timeline(NamedTuple):
    entry: Titled
    text: str
    before: list[Titled]
    after: list[Titled]
    patterns: list[Memory]  # that it taught

    def as_data(self) -> dict[str, Any]:
        fields = self._asdict() | {"entry": self.entry._asdict() | {"text": self.text}}
        return {name: json_data.plain(value) for name, value in fields.items() if name != "text"}


def _titled(diary: Diary, one: Listing) -> Titled:
    return Titled(
        one.source, one.session, one.project, one.updated, one.reflected, diary.summary(one).title, one.problem
    )


def entries(store: Store, all_projects: bool = False, pending: bool = False) -> list[Titled]:
    notes.catch_up_put_off(store)
    diary = Diary(store)
    return [_titled(diary, one) for one in diary.select(Entries(all_projects, states=PENDING if pending else ()))]


def search(
    store: Store, text: str, limit: int, all_projects: bool = False, period: Period = ALWAYS
) -> list[DiaryResults]:
    query.check_length(text)
    notes.catch_up_put_off(store)
    diary, wanted = Diary(store), set(terms.of_query(text))
    return [
        DiaryResults(
            _titled(diary, diary.resolve(hit.passage.entry)._replace(project=hit.passage.project)),
            float(f"{hit.score:.4g}"),
            _quoted(diary, hit.passage, wanted),
            [_quoted(diary, passage, wanted) for passage in hit.exchange],
        )
        for hit in _best_passages(diary, text, limit, period, Entries(all_projects))
    ]


def entries_about(store: Store, text: str) -> list[Titled]:
    """Every session that matches, the best first."""
    query.check_length(text)
    notes.catch_up_put_off(store)
    diary = Diary(store)
    names = dict.fromkeys(one.entry for one in _by_words(Passages(diary), text, _MOST_PASSAGES, ALWAYS, Entries()))
    return [_titled(diary, diary.resolve(name)) for name in names]


def _quoted(diary: Diary, passage: Passage, wanted: set[str]) -> Excerpt:
    room = _CONCLUSION_CHARACTERS if passage.kind == "concluded" else _OTHER_CHARACTERS
    by = "script" if passage.kind == "scripted" else "user" if _is_users(diary, passage) else "claude"
    return Excerpt(passage.at, by, passage.kind, _excerpt(plain.line(passage.text), wanted, room))


def _is_users(diary: Diary, passage: Passage) -> bool:
    if passage.kind != "note":
        return passage.kind in USERS_KINDS
    above = diary.read(passage.entry).notes.partition(passage.text)[0]
    return above.rfind(BY_USER) > above.rfind(BY_CLAUDE)


def _excerpt(text: str, wanted: set[str], room: int) -> str:
    """The stretch of a long text that holds the most of the query."""
    if len(text) <= room:
        return text
    starts = [text.rfind(" ", 0, at) + 1 for at in range(0, len(text), room // 4)]
    start = max(starts, key=lambda at: len(wanted.intersection(terms.every(text[at : at + room]))))
    return plain.line(f"…{text[start:]}" if start else text, room)


def worth_showing_beside(found: list[DiaryResults], memories: list[Memory], text: str) -> list[Memory]:
    """Once the diary has answered, a pattern that shares only an everyday word with the question is noise."""
    if not found:
        return memories
    wanted = set(terms.of_query(text)) - common_words.FILLER - common_words.ORDINARY
    return [
        one
        for one in memories
        if not wanted or wanted.intersection(terms.of_document(json.dumps(one.fields, ensure_ascii=False)))
    ]


def timeline(store: Store, name: str) -> Timeline:
    """An entry, found by its name or its session, with its neighbours and the patterns that cite it."""
    diary = Diary(store)
    listing = diary.resolve(name)
    before, after = ([_titled(diary, one) for one in side] for side in diary.around(listing, _AROUND))
    taught = Catalog(store).citing([listing.source])
    return Timeline(_titled(diary, listing), diary.read(listing.name).text, before, after, taught)


class PassageHit(NamedTuple):
    score: float
    passage: Passage  # the one that matched best
    exchange: list[Passage]  # that one with its prompt, conclusion and reply, in order


def _best_passages(diary: Diary, text: str, limit: int, period: Period, among: Entries) -> list[PassageHit]:
    passages = Passages(diary)
    scores = _by_words(passages, text, max(2 * limit, _CANDIDATES), period, among)
    if scores and terms.of_query(text) and query.by_meaning():
        from claude_memory.recall import semantic

        fused = semantic.rescore(diary.store, text, [(passage.text, score) for passage, score in scores.items()])
        scores = dict(zip(scores, fused, strict=True))

    dialogues = {name: passages.dialogue(name) for name in {passage.entry for passage in scores}}
    hits: dict[tuple[Passage, ...], PassageHit] = {}
    for passage in sorted(scores, key=scores.__getitem__, reverse=True):
        dialogue = [one for one in dialogues[passage.entry] if one.project == passage.project]
        turn = _turn(dialogue, passage)
        others = sum(scores.get(other, 0.0) for other in turn if other != passage)
        score = scores[passage] + _SECOND_SHARE * others
        hits.setdefault(tuple(turn), PassageHit(score, passage, turn + _reply(dialogue, turn[-1])))
    return sorted(hits.values(), key=lambda hit: hit.score, reverse=True)[:limit]


def _by_words(passages: Passages, text: str, limit: int, period: Period, among: Entries) -> dict[Passage, float]:
    wanted = list(dict.fromkeys(terms.of_query(text)))
    if len(wanted) > search_terms.MAX_TERMS:
        counts = {term: passages.frequency(term) for term in wanted}
        wanted = sorted((term for term in wanted if counts[term]), key=counts.__getitem__)[: search_terms.MAX_TERMS]
    # Stop words alone are looked for as a phrase.
    return passages.rank(wanted or [" ".join(terms.every(text)[: search_terms.MAX_TERMS])], limit, among, period)


def _turn(dialogue: list[Passage], passage: Passage) -> list[Passage]:
    """The prompt and conclusion of which this is one, or else this alone."""
    if passage in dialogue:
        at = dialogue.index(passage)
        start = at if passage.kind in PROMPT_KINDS else max(at - 1, 0)
        pair = dialogue[start : start + 2]
        if [one.kind in PROMPT_KINDS for one in pair] == [True, False] and passage in pair:
            return pair
    return [passage]


def _reply(dialogue: list[Passage], last: Passage) -> list[Passage]:
    if last.kind != "concluded":
        return []
    following = dialogue[dialogue.index(last) + 1 :][:1]
    return [one for one in following if one.kind in PROMPT_KINDS and len(one.text) <= _REPLY_CHARACTERS]
