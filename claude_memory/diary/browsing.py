"""Searches diary entries, and shows one in its place in time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from claude_memory.diary import searching
from claude_memory.diary.passages import USERS_KINDS, Passage
from claude_memory.errors import NotFound
from claude_memory.patterns import listing
from claude_memory.search import query
from claude_memory.search.period import ALWAYS, Period
from claude_memory.store.catalog import Catalog, literal
from claude_memory.store.diary import Diary, Listed
from claude_memory.store.entry import BY_CLAUDE, BY_USER
from claude_memory.store.home import Store
from claude_memory.text import plain, terms

if TYPE_CHECKING:
    from claude_memory.models import View

_AROUND = 3
# Room for the whole of a conclusion, where the answer usually is, and for the point of a prompt.
_CONCLUSION_CHARACTERS, _OTHER_CHARACTERS = 1300, 400


def brief(listed: Listed) -> Listed:
    shown: Listed = {
        key: listed[key] for key in ("session", "project", "updated", "reflected", "title", "problem") if key in listed
    }
    return {"entry": f"diary/{listed['name']}", **shown}


def entries(store: Store, all_projects: bool = False, pending: bool = False) -> list[Listed]:
    diary = Diary(store)
    return [
        brief(listed)
        for listed in diary.listed(diary.visible(all_projects) + (" AND reflected != 'done'" if pending else ""))
    ]


def search(store: Store, text: str, limit: int, all_projects: bool = False, period: Period = ALWAYS) -> list[Listed]:
    query.check_length(text)
    diary = Diary(store)
    private = _private(store)
    sources = {source.removeprefix("diary/") for view in private for source in view.get("source_diaries", ())}
    where = f"{diary.visible(all_projects)} AND name NOT IN ({', '.join(map(literal, sources))})"
    wanted = set(terms.of_query(text))
    return [
        brief(diary.resolve(hit.passage.entry))
        | {"score": float(f"{hit.score:.4g}"), **_quoted(diary, hit.passage, wanted)}
        | {"exchange": [_quoted(diary, passage, wanted) for passage in hit.exchange]}
        for hit in searching.search(diary, text, limit, period, where)
        if not any(view["pattern"].lower() in passage.text.lower() for view in private for passage in hit.exchange)
    ]


def _private(store: Store) -> list[View]:
    """Patterns that this reader may not see. The diary holds the sentences that they came from."""
    if not store.actor.is_agent:
        return []
    marked = Catalog(store, all_projects=True).scan("instr(doc_text, ?)", '"private"')
    return [view for view in marked if not store.may_show(view)]


def _quoted(diary: Diary, passage: Passage, wanted: set[str]) -> dict[str, str]:
    room = _CONCLUSION_CHARACTERS if passage.kind == "concluded" else _OTHER_CHARACTERS
    return {
        "at": passage.at,
        "by": "user" if _is_users(diary, passage) else "claude",
        "kind": passage.kind,
        "excerpt": _excerpt(plain.line(passage.text), wanted, room),
    }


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


def show(store: Store, name: str) -> dict[str, Any]:
    """A pattern by id, or else an entry by name or session."""
    try:
        return listing.detail(store, name)
    except NotFound:
        diary = Diary(store)
        if not (diary.find(name) or name.endswith(".md")):
            raise
        return _timeline(diary, diary.resolve(name))


def _timeline(diary: Diary, listed: Listed) -> dict[str, Any]:
    place = listed["project"], listed["updated"], listed["name"]
    before = diary.listed(
        "project = ? AND (updated, name) < (?, ?)", *place, order=f"updated DESC, name DESC LIMIT {_AROUND}"
    )
    after = diary.listed("project = ? AND (updated, name) > (?, ?)", *place, order=f"updated, name LIMIT {_AROUND}")
    taught = Catalog(diary.store, all_projects=True).scan("instr(doc_text, ?)", f'"diary/{listed["name"]}"')
    return {
        "entry": brief(listed) | {"text": diary.read(listed["name"]).text},
        "before": [brief(other) for other in before[::-1]],
        "after": [brief(other) for other in after],
        "patterns": list(filter(diary.store.may_show, taught)),
    }
