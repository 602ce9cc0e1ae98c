"""The diary line by line, for search and for reflection. It is indexed when first needed, so capture never pays."""

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core.period import Period
from claude_memory.diary import bullets
from claude_memory.diary.entry import Entry
from claude_memory.store.index.database import literal
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, Entries, EntryIndex
from claude_memory.store.index.full_text import any_of
from claude_memory.text import terms

USERS_KINDS = ("said", "objected")
PROMPT_KINDS = (*USERS_KINDS, "scripted")
_COLUMNS = "name, session, project, kind, at, mark, passages.text, after"
_MATCHING = "passage_words CROSS JOIN passages ON passages.id = passage_words.rowid"


class Passage(NamedTuple):
    entry: str
    session: str
    project: str  # where it was said, which need not be where the session began
    kind: str  # a captured line's kind; or "note"; or "lesson", for a bullet that only a model can word
    at: str
    mark: str  # the same wherever this line occurs; for a failure, its signature
    text: str
    after: str


class Passages:
    def __init__(self, diary: EntryIndex) -> None:
        self._diary, self._db = diary, diary.db
        # Without its `project`, so that a condition on that column is one on the passage's.
        self._entries = (
            "(SELECT n, name, session, updated, reflected, is_open, is_unfinished, problem "
            f"FROM entries WHERE {diary.condition(EVERY_ENTRY)})"
        )
        with diary.store, self._db.transaction():
            for n, name, own in self._db.rows(
                "SELECT n, name, project FROM entries WHERE NOT searchable AND problem = ''"
            ):
                for project, kind, at, mark, text, after in _lines(diary.read_whole(name), own):
                    row = self._db.insert("passages", None, n, project, kind, at, mark, text, after)
                    self._db.insert("passage_words(rowid, text)", row, " ".join(terms.of_passage(text)))
                self._db.rows("UPDATE entries SET searchable = 1 WHERE n = ?", n)

    def unreflected(self, among: Entries) -> list[Passage]:
        """What a model could learn from, in entries that are not yet fully read."""
        return self._select(among._replace(states=PENDING), f"kind IN ({literal(*USERS_KINDS, 'lesson')})")

    def marked(self, marks: list[str], project: str) -> list[Passage]:
        where = "passages.id IN (SELECT id FROM passages WHERE mark IN (SELECT value FROM json_each(?)))"
        return self._select(Entries(project=project), where, json.dumps(marks))

    def dialogue(self, entry: str) -> list[Passage]:
        return self._select(EVERY_ENTRY, f"name = ? AND kind IN ({literal(*PROMPT_KINDS, 'concluded')})", entry)

    def recurring_failures(self, project: str, sessions: int) -> list[str]:
        """The signatures of failures that recur, the commonest first."""
        sql = (
            f"SELECT mark FROM passages CROSS JOIN {self._entries} USING (n) "
            f"WHERE {self._diary.of_project(project)} AND kind = 'failed' "
            "GROUP BY mark HAVING count(DISTINCT n) >= ? ORDER BY count(DISTINCT n) DESC, mark"
        )
        return self._db.column(sql, sessions)

    def rank(
        self, wanted: list[str], limit: int, among: Entries, period: Period, users_only: bool = False
    ) -> dict[Passage, float]:
        """Ranks passages by BM25, best first. A wanted term may be a phrase."""
        kinds = f"kind IN ({literal(*USERS_KINDS)})" if users_only else "kind != 'lesson'"
        sql = (
            f"SELECT {_COLUMNS}, -bm25(passage_words) AS score FROM {_MATCHING} "
            f"CROSS JOIN {self._entries} USING (n) WHERE passage_words MATCH ? "
            f"AND {kinds} AND at BETWEEN ? AND ? AND {self._diary.condition(among)} "
            "ORDER BY score DESC, at DESC LIMIT ?"
        )
        rows = self._db.rows(sql, any_of(wanted), *period, limit)
        return {shown: score for *columns, score in rows if (shown := self._shown(Passage(*columns)))}

    def frequency(self, term: str) -> int:
        return int(self._db.one("SELECT count(*) FROM passage_words WHERE passage_words MATCH ?", any_of([term])))

    def _select(self, among: Entries, where: str, *values: object) -> list[Passage]:
        sql = (
            f"SELECT {_COLUMNS} FROM {self._entries} JOIN passages USING (n) "
            f"WHERE {self._diary.condition(among)} AND {where} ORDER BY at, passages.id"
        )
        return [shown for row in self._db.rows(sql, *values) if (shown := self._shown(Passage(*row)))]

    def _shown(self, passage: Passage) -> Passage | None:
        private_lines = self._diary.private_lines
        if private_lines.hides(passage.text, passage.entry, passage.session):
            return None
        if passage.entry in self._diary.partly_excluded or private_lines.hides(
            passage.after, passage.entry, passage.session
        ):
            passage = passage._replace(after="")
        return passage._replace(project=self._diary.known.current(passage.project))


def _lines(entry: Entry, own: str) -> Iterator[tuple[str, str, str, str, str, str]]:
    def mark_of(text: str) -> str:
        return f"{zlib.crc32(f'{entry.session or entry.name} {text}'.encode(errors='replace')):08x}"

    visited = entry.visited
    for line in entry.lines:
        at = line.at if line.at[:1].isdigit() else entry.updated
        mark = line.signature or line.mark or mark_of(line.text)
        yield visited.get(line.project, own), line.kind, at, mark, line.text, line.after
    for text in entry.notes.split("\n"):
        if text.strip() and not text.startswith(("**", "<!--", "#")):
            yield own, "note", entry.updated, "", text.lstrip("-* "), ""
    for note in bullets.of(entry):
        if note.kind == "lesson":
            yield own, "lesson", entry.updated, mark_of(note.text), note.text, ""
