"""The diary line by line, for search and for reflection. It is indexed when first needed, so capture never pays."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.diary import bullets
from claude_memory.store.diary import Diary
from claude_memory.store.entry import Entry
from claude_memory.text import terms

USERS_KINDS = ("said", "objected")
COLUMNS = "name, session, project, kind, at, mark, passages.text, after"


class Passage(NamedTuple):
    entry: str
    session: str
    project: str
    kind: str  # a captured line's kind; or "note"; or "lesson", for a bullet that only a model can word
    at: str
    mark: str  # the same wherever this line occurs; for a failure, its signature
    text: str
    after: str


def index(diary: Diary) -> None:
    cache = diary.cache
    with diary.store:
        rows = cache.rows("SELECT n, name FROM entries WHERE NOT searchable AND digest != ''")
        is_nested = cache.db.in_transaction
        if not is_nested:
            cache.begin()
        for n, name in rows:
            for kind, at, mark, text, after in _lines(diary.read(name)):
                sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)"
                row = cache.db.execute(sql, (n, kind, at, mark, text, after)).lastrowid
                indexed = " ".join(terms.of_passage(text))
                cache.rows("INSERT INTO passage_words(rowid, text) VALUES (?, ?)", row, indexed)
            cache.rows("UPDATE entries SET searchable = 1 WHERE n = ?", n)
        if not is_nested:
            cache.commit()


def _lines(entry: Entry) -> Iterator[tuple[str, str, str, str, str]]:
    def mark_of(text: str) -> str:
        return f"{zlib.crc32(f'{entry.session or entry.name} {text}'.encode(errors='replace')):08x}"

    for line in entry.lines:
        at = line.at if line.at[:1].isdigit() else entry.updated
        yield line.kind, at, line.signature or line.mark or mark_of(line.text), line.text, line.after
    for text in entry.notes.split("\n"):
        if text.strip() and not text.startswith(("**", "<!--", "#")):
            yield "note", entry.updated, "", text.lstrip("-* "), ""
    for note in bullets.of(entry):
        if note.kind == "lesson":
            yield "lesson", entry.updated, mark_of(note.text), note.text, ""


def select(diary: Diary, where: str, *values: object) -> list[Passage]:
    sql = f"SELECT {COLUMNS} FROM entries CROSS JOIN passages USING (n) WHERE {where} ORDER BY at, passages.id"
    return list(map(Passage._make, diary.cache.rows(sql, *values)))
