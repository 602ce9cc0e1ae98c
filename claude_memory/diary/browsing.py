"""Searches diary entries, and shows one in its place in time."""

from typing import Any

from claude_memory.errors import NotFound
from claude_memory.patterns import listing
from claude_memory.search import lexical, query
from claude_memory.store.catalog import Catalog
from claude_memory.store.diary import Diary, Listed
from claude_memory.store.home import Store
from claude_memory.text import plain, terms

_AROUND = 3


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


def search(store: Store, text: str, limit: int, all_projects: bool = False) -> list[Listed]:
    query.check_length(text)
    diary = Diary(store)
    wanted = list(dict.fromkeys(terms.of_query(text)))[: lexical.MAX_TERMS]
    if not wanted:
        return []
    _index_words(diary)
    sql = (
        "SELECT name, -bm25(entry_words) AS score FROM entry_words CROSS JOIN entries ON n = entry_words.rowid "
        f"WHERE entry_words MATCH ? AND {diary.visible(all_projects)} ORDER BY score DESC LIMIT ?"
    )
    results = []
    for name, score in diary.cache.rows(sql, lexical.expression(wanted), limit):
        best = max(_passages(diary, name), key=lambda line: len(set(wanted) & set(terms.of_document(line))))
        results.append(
            brief(diary.resolve(name)) | {"score": round(score, 3), "excerpt": plain.line(best.lstrip("-* "), 200)}
        )
    return results


def _passages(diary: Diary, name: str) -> list[str]:
    entry = diary.read(name)
    return [line.text for line in entry.lines] + [
        line for line in entry.notes.split("\n") if not line.startswith(("**", "<!--", "# Session"))
    ]


def _index_words(diary: Diary) -> None:
    """Done at the first search, so that capture never pays for it."""
    with diary.store:
        rows = diary.cache.rows("SELECT n, name FROM entries WHERE NOT searchable AND digest != ''")
        diary.cache.begin()
        for n, name in rows:
            diary.cache.rows(
                "INSERT INTO entry_words(rowid, text) VALUES (?, ?)",
                n,
                " ".join(terms.of_document("\n".join(_passages(diary, name)))),
            )
            diary.cache.rows("UPDATE entries SET searchable = 1 WHERE n = ?", n)
        diary.cache.commit()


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
