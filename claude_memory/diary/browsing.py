"""Lists and searches diary entries, and shows one in its place in time."""

from typing import Any, NamedTuple

from claude_memory.core import data
from claude_memory.core.memory import Memory
from claude_memory.core.period import ALWAYS, Period
from claude_memory.diary import notes, searching
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import PENDING, Diary, Entries, Listing
from claude_memory.index.passages import USERS_KINDS, Passage
from claude_memory.search import query
from claude_memory.store.entry import BY_CLAUDE, BY_USER
from claude_memory.store.store import Store
from claude_memory.text import plain, terms

_AROUND = 3
# Room for the whole of a conclusion, where the answer usually is, and for the point of a prompt.
_CONCLUSION_CHARACTERS, _OTHER_CHARACTERS = 1300, 400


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


class Found(NamedTuple):
    where: Titled
    score: float
    best: Excerpt
    exchange: list[Excerpt]

    def as_data(self) -> dict[str, Any]:
        return {
            **self.where._asdict(),
            **self.best._asdict(),
            "score": self.score,
            "exchange": data.plain(self.exchange),
        }


class Timeline(NamedTuple):
    entry: Titled
    text: str
    before: list[Titled]
    after: list[Titled]
    patterns: list[Memory]  # that it taught

    def as_data(self) -> dict[str, Any]:
        fields = self._asdict() | {"entry": self.entry._asdict() | {"text": self.text}}
        return {name: data.plain(value) for name, value in fields.items() if name != "text"}


def _titled(diary: Diary, one: Listing) -> Titled:
    return Titled(
        one.source, one.session, one.project, one.updated, one.reflected, diary.summary(one).title, one.problem
    )


def entries(store: Store, all_projects: bool = False, pending: bool = False) -> list[Titled]:
    notes.catch_up_put_off(store)
    diary = Diary(store)
    return [_titled(diary, one) for one in diary.select(Entries(all_projects, states=PENDING if pending else ()))]


def search(store: Store, text: str, limit: int, all_projects: bool = False, period: Period = ALWAYS) -> list[Found]:
    query.check_length(text)
    notes.catch_up_put_off(store)
    diary, wanted = Diary(store), set(terms.of_query(text))
    return [
        Found(
            _titled(diary, diary.resolve(hit.passage.entry)._replace(project=hit.passage.project)),
            float(f"{hit.score:.4g}"),
            _quoted(diary, hit.passage, wanted),
            [_quoted(diary, passage, wanted) for passage in hit.exchange],
        )
        for hit in searching.search(diary, text, limit, period, Entries(all_projects))
    ]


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


def timeline(store: Store, name: str) -> Timeline:
    """An entry, by its name or its session."""
    diary = Diary(store)
    listing = diary.resolve(name)
    before, after = ([_titled(diary, one) for one in side] for side in diary.around(listing, _AROUND))
    taught = Catalog(store).citing([listing.source])
    return Timeline(_titled(diary, listing), diary.read(listing.name).text, before, after, taught)
