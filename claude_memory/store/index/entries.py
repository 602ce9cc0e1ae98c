"""The index of diary entries: what is known of each without reading it, and how far it has been reflected on."""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from functools import cached_property

from claude_memory.core import files, known_projects, limits
from claude_memory.core.errors import Busy, Unusable
from claude_memory.diary.entry import Checkpoint, Entry
from claude_memory.light_typing import NamedTuple
from claude_memory.store.index import database
from claude_memory.store.index.database import PARTIAL, Database, literal
from claude_memory.store.index.private_lines import PrivateLines
from claude_memory.store.store import Store

SOURCE = "diary"
LOG = os.path.join("reflections", "processed.log")
_HURRIED_ENTRIES = 300
_CITING = "SELECT 1 FROM triggers WHERE kind = 'source' AND literal = 'diary/' || name"
# Not at all; by code, with leads left for Claude; or fully.
NEW, AWAITING, DONE = "new", "awaiting", "done"
_LOG_SOURCE = "processed"
_FEW_ENTRIES = 100


class Listing(NamedTuple):
    """What is known of an entry without reading it."""

    name: str
    session: str
    project: str
    updated: str
    digest: str
    reflected: str
    is_open: bool
    offset: int
    problem: str  # why it can't be read

    @property
    def source(self) -> str:
        """The entry's name as a pattern cites it."""
        return f"diary/{self.name}"


class EntrySummary(NamedTuple):
    title: str
    checkpoint: Checkpoint


class Entries(NamedTuple):
    """Which entries are wanted. By default, those that hold here."""

    all_projects: bool = False
    project: str | None = None  # only this one
    states: tuple[str, ...] = ()
    since: str = ""
    before: str = ""
    day: str = ""  # in the name
    only_open: bool = False
    only_unfinished: bool = False  # with a checkpoint that is
    only_unreadable: bool = False
    only_attended: bool = False
    only_unused: bool = False  # from which nothing was learned
    only_moved: bool = False  # with lines of more than one project
    with_visits: bool = False  # also those of sessions that began elsewhere and moved here


EVERY_ENTRY = Entries(all_projects=True)
PENDING = (NEW, AWAITING)
MAY_HOLD_LESSONS = Entries(states=PENDING, only_attended=True, only_unused=True)


class EntryIndex:
    def __init__(self, store: Store, refresh: bool = True) -> None:
        self.store, self.db = store, database.of(store)
        self.folder = store.path("diary")
        with contextlib.suppress(Busy) if store.hurried else contextlib.nullcontext():
            if refresh:
                self.refresh()

    @cached_property
    def private_lines(self) -> PrivateLines:
        return PrivateLines(self.store)

    @cached_property
    def known(self) -> known_projects.KnownProjects:
        """The known projects, since one may have been renamed after its rows were indexed."""
        return known_projects.load()

    @cached_property
    def partly_excluded(self) -> set[str]:
        """The entries of sessions that visited a project which has been excluded since."""
        if not self.store.excluded:
            return set()
        visits = f"SELECT n FROM visits WHERE NOT ({self._not_excluded()})"
        return set(self.db.column(f"SELECT name FROM entries WHERE n IN ({visits})"))

    def select(self, wanted: Entries, oldest_first: bool = False, limit: int = -1) -> list[Listing]:
        order = "updated, name" if oldest_first else "updated DESC, n DESC"
        return self._listed(self.condition(wanted), order=f"{order} LIMIT {limit}")

    def count(self, wanted: Entries) -> int:
        return int(self.db.one(f"SELECT count(*) FROM entries WHERE {self.condition(wanted)}"))

    def _not_excluded(self) -> str:
        """A condition on a `project` column, which names the projects that the store excludes."""
        if not self.store.excluded:
            return "1"
        names = self.db.column("SELECT project FROM entries UNION SELECT project FROM visits")
        return f"project NOT IN ({literal(*filter(self.store.excludes, names))})"

    def condition(self, wanted: Entries) -> str:
        place = anywhere = self._not_excluded()
        if not wanted.all_projects and wanted.project is None:
            place += f" AND project IN ({literal(*self.store.scopes)})"
        if wanted.project is not None:
            place += f" AND {self.of_project(wanted.project)}"
        if wanted.with_visits:
            place = f"{anywhere} AND ({place} OR n IN (SELECT n FROM visits WHERE {place}))"
        conditions = {
            place: True,
            f"reflected IN ({literal(*wanted.states)})": wanted.states,
            f"updated >= {literal(wanted.since)}": wanted.since,
            f"updated != '' AND updated < {literal(wanted.before)}": wanted.before,
            f"instr(name, {literal(wanted.day)}) = 1 AND problem = ''": wanted.day,
            "n IN (SELECT n FROM visits)": wanted.only_moved,
            "NOT is_scripted": wanted.only_attended,
            f"NOT EXISTS ({_CITING})": wanted.only_unused,
            "is_open": wanted.only_open,
            "is_unfinished": wanted.only_unfinished,
            "problem != ''": wanted.only_unreadable,
        }
        return " AND ".join(condition for condition, applies in conditions.items() if applies)

    def of_project(self, project: str) -> str:
        """The SQL condition for a project's entries, under any of its names."""
        return f"project IN ({literal(*self.known.names(self.known.current(project)))})"

    def _listed(self, where: str, *values: object, order: str = "name") -> list[Listing]:
        sql = f"SELECT {', '.join(Listing._fields)} FROM entries WHERE {where} ORDER BY {order}"
        found = map(Listing._make, self.db.rows(sql, *values))
        return [one._replace(project=self.known.current(one.project)) for one in found]

    def of_session(self, session: str | None) -> list[Listing]:
        return self._listed(f"session = ? AND {self.condition(EVERY_ENTRY)}", session) if session else []

    def find(self, name: str) -> Listing | None:
        """Finds an entry by file name, with or without its folder and ending, or by session id."""
        base = os.path.basename(name).encode(errors="replace").decode()
        named = self._listed(f"name IN (?, ?) AND {self.condition(EVERY_ENTRY)}", base, f"{base}.md")
        found = named or self.of_session(base.removeprefix("session:").removesuffix(".jsonl"))
        return found[0] if found else None

    def around(self, listing: Listing, limit: int) -> tuple[list[Listing], list[Listing]]:
        """Its project's entries just before it and just after it, in order."""
        own, place = self.of_project(listing.project), (listing.updated, listing.name)
        before = self._listed(
            f"{own} AND (updated, name) < (?, ?)", *place, order=f"updated DESC, name DESC LIMIT {limit}"
        )
        return before[::-1], self._listed(
            f"{own} AND (updated, name) > (?, ?)", *place, order=f"updated, name LIMIT {limit}"
        )

    def by_project(self, wanted: Entries) -> dict[str, tuple[int, str]]:
        """Each project's count of entries, and the time of its latest."""
        sql = f"SELECT project, count(*), max(updated) FROM entries WHERE {self.condition(wanted)} GROUP BY project"
        totals: dict[str, tuple[int, str]] = {}
        for name, count, latest in self.db.rows(sql):
            project = self.known.current(name)
            so_far, latest_so_far = totals.get(project, (0, ""))
            totals[project] = so_far + count, max(latest, latest_so_far)
        return totals

    def indexed_summary(self, name: str) -> EntrySummary:
        title, checkpoint = json.loads(self.db.one("SELECT summary FROM entries WHERE name = ?", name))
        return EntrySummary(title, Checkpoint(*checkpoint))

    # What follows is for writers, which must know of every entry and line, and show none.

    def read_whole(self, name: str) -> Entry:
        return Entry(name, files.decode(self.raw(name), os.path.join(self.folder, name)))

    def raw(self, name: str) -> bytes:
        return self.store.read("diary", name, limit=2 * limits.DIARY_BYTES) or b""

    def whole_listing(self, session: str | None = None) -> list[Listing]:
        return self._listed("1") if session is None else self._listed("session = ?", session)

    def holds_mark(self, mark: str) -> bool:
        return bool(self.db.one("SELECT 1 FROM marks WHERE mark = ?", mark))

    def note_written(self, paths: list[str], was_current: bool) -> None:
        """Indexes what a change wrote, so that the next hook need not look at every entry to find it."""
        names = [os.path.basename(path) for path in paths if os.path.dirname(path) == self.folder]
        if was_current:
            self._index(list(filter(_is_entry, names)), self._fingerprint())
        else:
            self.db.note_source(SOURCE, "stale")  # An append leaves the folder's times as they were.

    def _fingerprint(self) -> str:
        return f"{files.fingerprint(self.folder)} {files.fingerprint(self.store.path(LOG))}"

    def _names(self) -> list[str]:
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return list(filter(_is_entry, names))

    @property
    def is_current(self) -> bool:
        return (self.db.fingerprint(SOURCE) or "absent absent") == self._fingerprint()

    def refresh(self) -> None:
        """Indexes the entries that changed.

        A command looks at every entry once. A hook looks only at the folder's times, and so misses an edit in place
        until the next command.
        """
        if (self.store.hurried or self.db.has_seen_every_entry) and self.is_current:
            return
        with self.store:
            fingerprint = self._fingerprint()
            known = dict(self.db.rows("SELECT name, fingerprint FROM entries"))
            present = {name: files.fingerprint(self.folder + os.sep + name) for name in self._names()}
            changed = sorted({name for name, _ in present.items() ^ known.items()}, reverse=True)
            if changed or not self.is_current:
                finished = not self.store.hurried or len(changed) <= _HURRIED_ENTRIES
                self._index(changed if finished else changed[:_HURRIED_ENTRIES], fingerprint if finished else PARTIAL)
            self.db.has_seen_every_entry = True

    def _index(self, names: list[str], fingerprint: str, with_log: bool = True) -> None:
        with self.db.transaction():
            for name in names:
                self._index_one(name)
            if with_log:
                apply_log(self.db, self.store.read(LOG) or b"", names)
            self.db.note_source(SOURCE, fingerprint)

    def _index_one(self, name: str) -> None:
        before = self.db.rows("SELECT n, digest, reflected FROM entries WHERE name = ?", name)
        for n, _, _ in before:
            for row in self.db.column("SELECT id FROM passages WHERE n = ?", n):
                self.db.rows("DELETE FROM passage_words WHERE rowid = ?", row)
            for table in ("entries", "marks", "visits", "passages"):
                self.db.rows(f"DELETE FROM {table} WHERE n = ?", n)
        fingerprint = files.fingerprint(os.path.join(self.folder, name))
        if fingerprint == "absent":
            return
        try:
            entry, problem = self.read_whole(name), ""
        except Unusable as error:
            entry, problem = Entry("", ""), str(error)
        digest, summary = "" if problem else entry.digest, summary_of(entry)
        state = next((state for _, known, state in before if known == digest), NEW)
        listing = Listing(
            name, entry.session, entry.project, entry.updated, digest, state, entry.is_open, entry.offset, problem
        )
        columns = ", ".join([*Listing._fields, "fingerprint", "is_unfinished", "is_scripted", "searchable", "summary"])
        values = *listing, fingerprint, summary.checkpoint.is_unfinished, entry.is_scripted, False, json.dumps(summary)
        n = self.db.insert(f"entries({columns})", *values)
        for project in set(entry.visited.values()):
            self.db.rows("INSERT INTO visits VALUES (?, ?)", n, project)
        self.db.connection.executemany(
            "REPLACE INTO marks VALUES (?, ?)", [(n, line.mark) for line in entry.prompts if line.mark]
        )


def summary_of(entry: Entry) -> EntrySummary:
    return EntrySummary(entry.title(), entry.checkpoint())


def _is_entry(name: str) -> bool:
    return name.lower().endswith(".md") and name[0] != "." and name.isprintable()


def apply_log(db: Database, log: bytes, reindexed: list[str]) -> None:
    """Marks entries as reflected on, from the log. While it only grows, old lines are reread only for `reindexed`."""
    applied = db.info(_LOG_SOURCE).get("bytes", 0)
    if zlib.crc32(log[:applied]) != db.crc(_LOG_SOURCE) or len(reindexed) > _FEW_ENTRIES:
        applied = 0
    if not applied:
        db.rows("UPDATE entries SET reflected = ? WHERE reflected != ?", NEW, NEW)
    earlier = [line for name in reindexed if applied for line in _lines_holding(log, os.fsencode(name), applied)]
    text = b"\n".join([*earlier, log[applied:]]).decode(errors="replace")
    # Lines are `entry | date | report | digest | state`. claude-diary writes the first three.
    rows = [[part.strip() for part in line.split("|")] + ["", "", "", ""] for line in text.splitlines()]
    db.connection.executemany(
        # Format 1's "done" was also written for words that no model had seen.
        f"UPDATE entries SET reflected = CASE WHEN ?1 = '{AWAITING}' "
        "OR (?1 = 'done' AND EXISTS (SELECT 1 FROM marks WHERE marks.n = entries.n)) "
        f"THEN '{AWAITING}' ELSE '{DONE}' END WHERE name = ?2 AND ?3 IN ('', digest)",
        [(row[4], os.path.basename(row[0].lstrip("\ufeff")), row[3]) for row in rows],
    )
    whole_lines = log.rfind(b"\n") + 1
    db.note_source(_LOG_SOURCE, "", zlib.crc32(log[:whole_lines]), {"bytes": whole_lines})


def _lines_holding(log: bytes, name: bytes, end: int) -> list[bytes]:
    found, at = [], 0
    while (at := log.find(name, at, end)) >= 0:
        start, at = log.rfind(b"\n", 0, at) + 1, log.index(b"\n", at)
        found.append(log[start:at])
    return found
