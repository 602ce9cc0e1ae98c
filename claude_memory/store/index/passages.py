"""The index of the diary's lines, for search and reflection. It is filled when first needed, so capture stays fast."""

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core.period import Period
from claude_memory.diary import bullets
from claude_memory.diary.entry import Entry
from claude_memory.store.index.database import sql_literals
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, EntryFilter, EntryIndex
from claude_memory.store.index.full_text import match_any_query
from claude_memory.text import terms

USER_PROMPT_KINDS = ("said", "objected")
PROMPT_KINDS = (*USER_PROMPT_KINDS, "scripted")
_PASSAGE_COLUMNS = "name, session, project, kind, at, mark, passages.text, after"  # in the order of `Passage`


class Passage(NamedTuple):
    """One line of a diary entry."""

    entry: str
    session: str
    project: str  # where the line was said, which need not be where the session began
    kind: str  # a captured line's kind; or "note"; or "lesson", for a bullet that only a model can put into words
    at: str
    mark: str  # the same wherever this line occurs; for a failure, its signature
    text: str
    after: str  # what the agent had done just before


class PassageIndex:
    """Finds lines of the diary, and leaves out those that the actor may not see."""

    def __init__(self, diary: EntryIndex) -> None:
        self._diary = diary
        self._db = diary.db
        # The subquery leaves out the entry's `project`, so that in a join that column is the passage's.
        self._entries_subquery = (
            "(SELECT n, name, session, updated, reflected, is_open, is_unfinished, problem "
            f"FROM entries WHERE {diary.filter_sql(EVERY_ENTRY)})"
        )
        with diary.store, self._db.transaction():
            self._index_new_entries()

    def _index_new_entries(self) -> None:
        """Add the lines of each readable diary entry that is not searchable yet to the full-text index."""
        sql = "SELECT n, name, project FROM entries WHERE NOT searchable AND problem = ''"
        for entry_row_id, name, project in self._db.rows(sql):
            for passage in _split_into_passages(self._diary.read_unfiltered(name), project):
                columns = (passage.project, passage.kind, passage.at, passage.mark, passage.text, passage.after)
                passage_id = self._db.insert("passages", None, entry_row_id, *columns)
                self._db.insert(
                    "passage_words(rowid, text)", passage_id, " ".join(terms.terms_for_passage(passage.text))
                )
            self._db.execute("UPDATE entries SET searchable = 1 WHERE n = ?", entry_row_id)

    def unreflected(self, entry_filter: EntryFilter) -> list[Passage]:
        """Return the user's prompts and the lesson bullets in the entries that `reflect` has not finished with."""
        kind_condition_sql = f"kind IN ({sql_literals(*USER_PROMPT_KINDS, 'lesson')})"
        return self._query_passages(entry_filter._replace(states=PENDING), kind_condition_sql)

    def find_by_marks(self, marks: list[str], project: str) -> list[Passage]:
        """Return a project's diary lines that have any of these marks, oldest first."""
        where = "passages.id IN (SELECT id FROM passages WHERE mark IN (SELECT value FROM json_each(?)))"
        return self._query_passages(EntryFilter(project=project), where, json.dumps(marks))

    def dialogue(self, entry_name: str) -> list[Passage]:
        """Return the prompts and the agent's conclusions in one diary entry, oldest first."""
        where = f"name = ? AND kind IN ({sql_literals(*PROMPT_KINDS, 'concluded')})"
        return self._query_passages(EVERY_ENTRY, where, entry_name)

    def recurring_failures(self, project: str, min_sessions: int) -> list[str]:
        """Return the signatures of a project's failures that occur in at least `min_sessions`, the commonest first."""
        sql = (
            f"SELECT mark FROM passages CROSS JOIN {self._entries_subquery} USING (n) "
            f"WHERE {self._diary.project_sql(project)} AND kind = 'failed' "
            "GROUP BY mark HAVING count(DISTINCT n) >= ? ORDER BY count(DISTINCT n) DESC, mark"
        )
        return self._db.column(sql, min_sessions)

    def search(
        self, search_terms: list[str], limit: int, entry_filter: EntryFilter, period: Period, users_only: bool = False
    ) -> dict[Passage, float]:
        """Return the diary lines that contain any of the terms or phrases, with their BM25 scores, best first."""
        if users_only:
            kind_condition = f"kind IN ({sql_literals(*USER_PROMPT_KINDS)})"
        else:
            kind_condition = "kind != 'lesson'"
        sql = (
            f"SELECT {_PASSAGE_COLUMNS}, -bm25(passage_words) AS score "
            "FROM passage_words CROSS JOIN passages ON passages.id = passage_words.rowid "
            f"CROSS JOIN {self._entries_subquery} USING (n) WHERE passage_words MATCH ? "
            f"AND {kind_condition} AND at BETWEEN ? AND ? AND {self._diary.filter_sql(entry_filter)} "
            "ORDER BY score DESC, at DESC LIMIT ?"
        )

        scores = {}
        for *columns, score in self._db.rows(sql, match_any_query(search_terms), *period, limit):
            passage = self._as_visible_to_actor(Passage(*columns))
            if passage:
                scores[passage] = score
        return scores

    def count_containing(self, term: str) -> int:
        """Return how many diary lines contain a term."""
        sql = "SELECT count(*) FROM passage_words WHERE passage_words MATCH ?"
        return int(self._db.scalar(sql, match_any_query([term])))

    def _query_passages(self, entry_filter: EntryFilter, where: str, *values: object) -> list[Passage]:
        """Return the visible diary lines that meet an SQL condition, in entries that match a filter, oldest first."""
        sql = (
            f"SELECT {_PASSAGE_COLUMNS} FROM {self._entries_subquery} JOIN passages USING (n) "
            f"WHERE {self._diary.filter_sql(entry_filter)} AND {where} ORDER BY at, passages.id"
        )
        passages = []
        for row in self._db.rows(sql, *values):
            passage = self._as_visible_to_actor(Passage(*row))
            if passage:
                passages.append(passage)
        return passages

    def _as_visible_to_actor(self, passage: Passage) -> Passage | None:
        """Return a diary line as the actor may see it, with its project's current name, or None if it is private.

        Its `after` text is blanked if that is private, or may come from an excluded project.
        """
        private_lines = self._diary.private_lines
        if private_lines.hides(passage.text, passage.entry, passage.session):
            return None

        has_visited_excluded_project = passage.entry in self._diary.entries_visiting_excluded_projects
        if has_visited_excluded_project or private_lines.hides(passage.after, passage.entry, passage.session):
            passage = passage._replace(after="")
        return passage._replace(project=self._diary.project_registry.current_name(passage.project))


def _split_into_passages(entry: Entry, entry_project: str) -> Iterator[Passage]:
    """Yield a passage for each of a diary entry's captured lines, lines of notes and lesson bullets."""
    name = entry.name
    session = entry.session
    updated = entry.updated
    visited_projects = entry.visited_projects

    for line in entry.lines:
        said_at = line.at
        if not said_at[:1].isdigit():
            said_at = updated  # The line has no time of its own.
        mark = line.signature or line.mark or _mark_for_text(line.text, session or name)
        project = visited_projects.get(line.project, entry_project)
        yield Passage(name, session, project, line.kind, said_at, mark, line.text, line.after)

    for text in entry.notes.split("\n"):
        is_label_comment_or_heading = text.startswith(("**", "<!--", "#"))
        if text.strip() and not is_label_comment_or_heading:
            yield Passage(name, session, entry_project, "note", updated, mark="", text=text.lstrip("-* "), after="")

    for bullet in bullets.parse_note_bullets(entry):
        if bullet.kind == "lesson":
            mark = _mark_for_text(bullet.text, session or name)
            yield Passage(name, session, entry_project, "lesson", updated, mark, bullet.text, after="")


def _mark_for_text(text: str, session_or_entry: str) -> str:
    """Return a checksum that identifies a diary line which was written without a mark of its own."""
    data = f"{session_or_entry} {text}".encode(errors="replace")
    return f"{zlib.crc32(data):08x}"
