"""The index of diary entries: what is known of each without reading it, and how far it has been reflected on.

`PrivateLines`, at the end, decides which lines of the diary an agent may not see.
"""

from __future__ import annotations

import json
import os
import zlib
from functools import cached_property

from claude_memory.core import files, known_projects
from claude_memory.core.errors import Busy, Unusable
from claude_memory.diary.entry import Checkpoint, Entry
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index import database
from claude_memory.store.index.database import PARTIAL, RECORD_JSON, STALE, Database, sql_literals
from claude_memory.store.store import Store
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern

REFLECTION_LOG = os.path.join("reflections", "processed.log")

# How far an entry has been reflected on.
NEW = "new"  # not at all
AWAITING = "awaiting"  # by code, which left leads for Claude
DONE = "done"
PENDING = (NEW, AWAITING)

# The names of the diary folder and of processed.log in the `sources` table.
_DIARY_SOURCE = "diary"
_LOG_SOURCE = "processed"

_MAX_ENTRIES_INDEXED_BY_A_HOOK = 300
_MAX_ENTRIES_SEARCHED_IN_LOG = 100  # For more, it is quicker to apply the whole log again.
_IS_CITED_BY_A_PATTERN = "EXISTS (SELECT 1 FROM lookup_keys WHERE kind = 'source' AND literal = 'diary/' || name)"

# A shorter quote, such as "no, thanks", is hidden only in the entry that the private pattern cites.
_MIN_CHARACTERS_HIDDEN_EVERYWHERE = 16
_MIN_OVERLAP_OF_SAME_SUBJECT = 0.5


class IndexedEntry(NamedTuple):
    """What the index knows of a diary entry. The fields are named after columns of the `entries` table."""

    name: str
    session: str
    project: str
    updated: str
    digest: str
    reflected: str  # NEW, AWAITING or DONE
    is_open: bool
    offset: int
    problem: str  # why the entry can't be read, or ""

    @property
    def source(self) -> str:
        """The name by which a pattern cites this diary entry, such as "diary/2025-01-31-session-1.md"."""
        return f"diary/{self.name}"


class EntrySummary(NamedTuple):
    title: str
    checkpoint: Checkpoint


class EntryFilter(NamedTuple):
    """The conditions that a diary entry must meet. The defaults match the entries of the current project."""

    all_projects: bool = False
    project: str | None = None  # this project, in place of the current one
    states: tuple[str, ...] = ()  # of reflection
    since: str = ""
    before: str = ""
    day: str = ""  # the date at the start of the entry's name
    only_open: bool = False
    only_unfinished: bool = False  # with an unfinished checkpoint
    only_unreadable: bool = False
    only_attended: bool = False
    only_unused: bool = False  # cited by no pattern
    only_moved: bool = False  # with lines from more than one project
    with_visits: bool = False  # also the entries of sessions that began in another project and moved to this one


EVERY_ENTRY = EntryFilter(all_projects=True)
MAY_HOLD_LESSONS = EntryFilter(states=PENDING, only_attended=True, only_unused=True)


class EntryIndex:
    """Finds diary entries through the index, and keeps the index up to date with the diary folder."""

    def __init__(self, store: Store, refresh: bool = True) -> None:
        self.store = store
        self.db = database.connection_for(store)
        self.folder = store.path("diary")
        if refresh:
            try:
                self.refresh()
            except Busy:
                if not store.is_hook:  # A hook carries on with the index as it is.
                    raise

    @cached_property
    def private_lines(self) -> PrivateLines:
        """The test for which diary lines are hidden from the actor."""
        return PrivateLines(self.store)

    @cached_property
    def project_registry(self) -> known_projects.KnownProjects:
        """The known projects. They give the current name of a project that was renamed after it was indexed."""
        return known_projects.load()

    @cached_property
    def entries_visiting_excluded_projects(self) -> set[str]:
        """The names of the entries whose session moved to a project that is now excluded."""
        if not self.store.excluded_folders:
            return set()
        excluded_visits = f"SELECT n FROM visits WHERE NOT ({self._not_excluded_sql()})"
        return set(self.db.column(f"SELECT name FROM entries WHERE n IN ({excluded_visits})"))

    # Finding entries. These leave out the entries of excluded projects.

    def select(self, entry_filter: EntryFilter, oldest_first: bool = False, limit: int = -1) -> list[IndexedEntry]:
        """Return the diary entries that match a filter, by default the newest first. A limit of -1 means all."""
        if oldest_first:
            order = "updated, name"
        else:
            order = "updated DESC, n DESC"
        return self._query_entries(self.filter_sql(entry_filter), order=f"{order} LIMIT {limit}")

    def count(self, entry_filter: EntryFilter) -> int:
        """Return the number of diary entries that match a filter."""
        return int(self.db.scalar(f"SELECT count(*) FROM entries WHERE {self.filter_sql(entry_filter)}"))

    def of_session(self, session: str | None) -> list[IndexedEntry]:
        """Return the diary entries of the session with this id."""
        if not session:
            return []
        return self._query_entries(f"session = ? AND {self.filter_sql(EVERY_ENTRY)}", session)

    def find(self, name: str) -> IndexedEntry | None:
        """Find a diary entry by its file name, with or without the folder and ".md", or else by its session's id."""
        base_name = os.path.basename(name).encode(errors="replace").decode()
        where = f"name IN (?, ?) AND {self.filter_sql(EVERY_ENTRY)}"
        listings = self._query_entries(where, base_name, f"{base_name}.md")
        if not listings:
            session_id = base_name.removeprefix("session:").removesuffix(".jsonl")
            listings = self.of_session(session_id)

        if not listings:
            return None
        return listings[0]

    def neighbouring_entries(self, listing: IndexedEntry, limit: int) -> tuple[list[IndexedEntry], list[IndexedEntry]]:
        """Return up to `limit` entries of the same project just before this entry, and just after it, oldest first."""
        same_project = self.project_sql(listing.project)
        position = (listing.updated, listing.name)
        earlier = self._query_entries(
            f"{same_project} AND (updated, name) < (?, ?)", *position, order=f"updated DESC, name DESC LIMIT {limit}"
        )
        later = self._query_entries(
            f"{same_project} AND (updated, name) > (?, ?)", *position, order=f"updated, name LIMIT {limit}"
        )
        return earlier[::-1], later

    def count_and_latest_by_project(self, entry_filter: EntryFilter) -> dict[str, tuple[int, str]]:
        """Return, for each project, how many of its diary entries match a filter, and the time of the latest."""
        where = self.filter_sql(entry_filter)
        sql = f"SELECT project, count(*), max(updated) FROM entries WHERE {where} GROUP BY project"
        totals: dict[str, tuple[int, str]] = {}
        for indexed_name, count, latest in self.db.rows(sql):
            project = self.project_registry.current_name(indexed_name)
            count_so_far, latest_so_far = totals.get(project, (0, ""))
            totals[project] = (count_so_far + count, max(latest, latest_so_far))
        return totals

    def indexed_summary(self, name: str) -> EntrySummary:
        """Return a diary entry's title and checkpoint from the index, with no private line removed."""
        title, checkpoint = json.loads(self.db.scalar("SELECT summary FROM entries WHERE name = ?", name))
        return EntrySummary(title, Checkpoint(*checkpoint))

    def _query_entries(self, where: str, *values: object, order: str = "name") -> list[IndexedEntry]:
        """Return the diary entries that meet an SQL condition, each with its project's current name."""
        sql = f"SELECT {', '.join(IndexedEntry._fields)} FROM entries WHERE {where} ORDER BY {order}"
        listings = map(IndexedEntry._make, self.db.rows(sql, *values))
        return [listing._replace(project=self.project_registry.current_name(listing.project)) for listing in listings]

    # SQL conditions

    def filter_sql(self, entry_filter: EntryFilter) -> str:
        """Return the SQL condition for the diary entries that match a filter and are not of an excluded project."""
        conditions = [self._project_filter_sql(entry_filter)]
        if entry_filter.states:
            conditions.append(f"reflected IN ({sql_literals(*entry_filter.states)})")
        if entry_filter.since:
            conditions.append(f"updated >= {sql_literals(entry_filter.since)}")
        if entry_filter.before:
            conditions.append(f"updated != '' AND updated < {sql_literals(entry_filter.before)}")
        if entry_filter.day:
            conditions.append(f"instr(name, {sql_literals(entry_filter.day)}) = 1 AND problem = ''")
        if entry_filter.only_moved:
            conditions.append("n IN (SELECT n FROM visits)")
        if entry_filter.only_attended:
            conditions.append("NOT is_scripted")
        if entry_filter.only_unused:
            conditions.append(f"NOT {_IS_CITED_BY_A_PATTERN}")
        if entry_filter.only_open:
            conditions.append("is_open")
        if entry_filter.only_unfinished:
            conditions.append("is_unfinished")
        if entry_filter.only_unreadable:
            conditions.append("problem != ''")
        return " AND ".join(conditions)

    def _project_filter_sql(self, entry_filter: EntryFilter) -> str:
        """Return the SQL condition for the diary entries of the projects that a filter asks for, unless excluded."""
        not_excluded = self._not_excluded_sql()
        if entry_filter.project is not None:
            in_project = f"{not_excluded} AND {self.project_sql(entry_filter.project)}"
        elif entry_filter.all_projects:
            in_project = not_excluded
        else:
            in_project = f"{not_excluded} AND project IN ({sql_literals(*self.store.scopes)})"

        if entry_filter.with_visits:
            return f"{not_excluded} AND ({in_project} OR n IN (SELECT n FROM visits WHERE {in_project}))"
        return in_project

    def project_sql(self, project: str) -> str:
        """Return an SQL condition that the `project` column holds this project, under its current or a former name."""
        names = self.project_registry.all_names(self.project_registry.current_name(project))
        return f"project IN ({sql_literals(*names)})"

    def _not_excluded_sql(self) -> str:
        """Return an SQL condition that the `project` column does not hold an excluded project."""
        if not self.store.excluded_folders:
            return "1"
        projects = self.db.column("SELECT project FROM entries UNION SELECT project FROM visits")
        excluded_projects = [project for project in projects if self.store.is_excluded(project)]
        return f"project NOT IN ({sql_literals(*excluded_projects)})"

    # For writers, which must know of every entry and line. Nothing is hidden here, so none of it may be shown.

    def read_unfiltered(self, name: str) -> Entry:
        """Read and parse a diary entry, including its private lines and those of excluded projects."""
        text = files.decode(self.read_bytes(name), os.path.join(self.folder, name))
        return Entry(name, text)

    def read_bytes(self, name: str) -> bytes:
        """Return the bytes of a diary entry's file, which are empty if the file is missing."""
        return self.store.read("diary", name, limit=2 * files.MAX_DIARY_BYTES) or b""

    def list_including_excluded(self, session: str | None = None) -> list[IndexedEntry]:
        """Return all diary entries, or all those of one session, including the entries of excluded projects."""
        if session is None:
            return self._query_entries("1")
        return self._query_entries("session = ?", session)

    def has_mark(self, mark: str) -> bool:
        """True if some diary entry has a prompt with this mark."""
        return bool(self.db.scalar("SELECT 1 FROM marks WHERE mark = ?", mark))

    # Keeping the index up to date

    @property
    def is_current(self) -> bool:
        """True if neither the diary folder nor processed.log has changed since they were indexed."""
        indexed_fingerprint = self.db.indexed_fingerprint(_DIARY_SOURCE) or "absent absent"
        return indexed_fingerprint == self._diary_fingerprint()

    def _diary_fingerprint(self) -> str:
        """Return the fingerprints of the diary folder and of processed.log, joined in one string."""
        return f"{files.fingerprint(self.folder)} {files.fingerprint(self.store.path(REFLECTION_LOG))}"

    def refresh(self) -> None:
        """Reindex the diary entries that were added, edited or deleted.

        A command checks every entry once. A hook checks only the folder's times, and so misses an edit in place
        until the next command.
        """
        is_folder_check_enough = self.store.is_hook or self.db.has_checked_every_entry
        if is_folder_check_enough and self.is_current:
            return

        with self.store:
            fingerprint = self._diary_fingerprint()
            changed_names = self._changed_entry_names()
            if self.store.is_hook and len(changed_names) > _MAX_ENTRIES_INDEXED_BY_A_HOOK:
                self._reindex_entries(changed_names[:_MAX_ENTRIES_INDEXED_BY_A_HOOK], PARTIAL)
            elif changed_names or not self.is_current:
                self._reindex_entries(changed_names, fingerprint)
            self.db.has_checked_every_entry = True

    def _changed_entry_names(self) -> list[str]:
        """Return the names of the entry files that were added, edited or deleted since indexing, the newest first."""
        indexed = dict(self.db.rows("SELECT name, fingerprint FROM entries"))
        on_disk = {name: files.fingerprint(self.folder + os.sep + name) for name in self._entry_names_on_disk()}
        changed_names = {name for name, _ in on_disk.items() ^ indexed.items()}
        return sorted(changed_names, reverse=True)

    def _entry_names_on_disk(self) -> list[str]:
        if not os.path.isdir(self.folder):
            return []
        return [name for name in os.listdir(self.folder) if _is_entry_file_name(name)]

    def index_written_files(self, paths: list[str], *, was_current: bool) -> None:
        """Index the diary entries that a change wrote, so that the next hook need not check every entry to find them.

        If the index was already out of date, only mark it as stale.
        """
        if not was_current:
            self.db.record_source(_DIARY_SOURCE, STALE)  # An append leaves the folder's times as they were.
            return

        file_names = [os.path.basename(path) for path in paths if os.path.dirname(path) == self.folder]
        entry_names = [name for name in file_names if _is_entry_file_name(name)]
        self._reindex_entries(entry_names, self._diary_fingerprint())

    def _reindex_entries(self, names: list[str], fingerprint: str, with_log: bool = True) -> None:
        """Reindex these diary entries, apply processed.log if asked to, and record the diary's new fingerprint."""
        with self.db.transaction():
            for name in names:
                self._reindex_entry(name)
            if with_log:
                _apply_reflection_log(self.db, self.store.read(REFLECTION_LOG) or b"", names)
            self.db.record_source(_DIARY_SOURCE, fingerprint)

    def _reindex_entry(self, name: str) -> None:
        """Replace a diary entry's rows in the index. Its reflection state is kept if its digest is unchanged."""
        old_states_by_digest = {}
        for row_id, old_digest, state in self.db.rows("SELECT n, digest, reflected FROM entries WHERE name = ?", name):
            old_states_by_digest[old_digest] = state
            self._delete_entry_rows(row_id)

        fingerprint = files.fingerprint(os.path.join(self.folder, name))
        if fingerprint == files.MISSING_FILE_FINGERPRINT:
            return

        try:
            entry = self.read_unfiltered(name)
        except Unusable as error:
            entry = Entry("", "")
            problem = str(error)
            digest = ""
        else:
            problem = ""
            digest = entry.content_hash

        state = old_states_by_digest.get(digest, NEW)
        listing = IndexedEntry(
            name, entry.session, entry.project, entry.updated, digest, state, entry.is_open, entry.offset, problem
        )
        self._insert_entry_rows(entry, listing, fingerprint)

    def _delete_entry_rows(self, row_id: int) -> None:
        """Delete a diary entry from every table of the index."""
        for passage_id in self.db.column("SELECT id FROM passages WHERE n = ?", row_id):
            self.db.execute("DELETE FROM passage_words WHERE rowid = ?", passage_id)
        for table in ("entries", "marks", "visits", "passages"):
            self.db.execute(f"DELETE FROM {table} WHERE n = ?", row_id)

    def _insert_entry_rows(self, entry: Entry, listing: IndexedEntry, fingerprint: str) -> None:
        """Add a diary entry to the index, with the projects that it visited and the marks of its prompts."""
        summary = summary_of(entry)
        columns = listing._asdict() | {
            "fingerprint": fingerprint,
            "is_unfinished": summary.checkpoint.is_unfinished,
            "is_scripted": entry.is_scripted,
            "searchable": False,  # Its passages are indexed when they are first needed.
            "summary": json.dumps(summary),
        }
        row_id = self.db.insert(f"entries({', '.join(columns)})", *columns.values())

        for project in set(entry.visited_projects.values()):
            self.db.execute("INSERT INTO visits VALUES (?, ?)", row_id, project)
        mark_rows = [(row_id, line.mark) for line in entry.prompts if line.mark]
        self.db.connection.executemany("REPLACE INTO marks VALUES (?, ?)", mark_rows)


def summary_of(entry: Entry) -> EntrySummary:
    """Return a diary entry's title and checkpoint."""
    return EntrySummary(entry.title(), entry.checkpoint())


def _is_entry_file_name(name: str) -> bool:
    """True if a file in the diary folder is an entry: a Markdown file that is not hidden and has a printable name."""
    return name.lower().endswith(".md") and name[0] != "." and name.isprintable()


def _apply_reflection_log(db: Database, log: bytes, reindexed_names: list[str]) -> None:
    """Set the reflection state of the indexed diary entries from the content of processed.log.

    If the log has only grown, just its new lines are applied, with the old lines about the reindexed entries.
    """
    applied_bytes = db.read_info(_LOG_SOURCE).get("bytes", 0)
    was_log_rewritten = zlib.crc32(log[:applied_bytes]) != db.indexed_crc(_LOG_SOURCE)
    if was_log_rewritten or len(reindexed_names) > _MAX_ENTRIES_SEARCHED_IN_LOG:
        applied_bytes = 0

    old_lines = []
    if applied_bytes:
        for name in reindexed_names:
            old_lines += _lines_containing(log, os.fsencode(name), end=applied_bytes)
    else:
        db.execute("UPDATE entries SET reflected = ? WHERE reflected != ?", NEW, NEW)

    text = b"\n".join([*old_lines, log[applied_bytes:]]).decode(errors="replace")
    db.connection.executemany(
        # Format 1 wrote "done" even for prompts that no model had seen.
        f"UPDATE entries SET reflected = CASE WHEN ?3 = '{AWAITING}' "
        "OR (?3 = 'done' AND EXISTS (SELECT 1 FROM marks WHERE marks.n = entries.n)) "
        f"THEN '{AWAITING}' ELSE '{DONE}' END WHERE name = ?1 AND ?2 IN ('', digest)",
        [_parse_reflection_log_line(line) for line in text.splitlines()],
    )

    whole_lines_end = log.rfind(b"\n") + 1
    db.record_source(_LOG_SOURCE, "", zlib.crc32(log[:whole_lines_end]), {"bytes": whole_lines_end})


def _parse_reflection_log_line(line: str) -> tuple[str, str, str]:
    """Return the entry's name, its digest and its reflection state from a line of processed.log.

    A line is `entry | date | report | digest | state`. claude-diary writes only the first three fields.
    """
    fields = [field.strip() for field in line.split("|")] + ["", "", "", ""]
    entry_path, _date, _report, digest, state = fields[:5]
    return os.path.basename(entry_path.lstrip("\ufeff")), digest, state


def _lines_containing(data: bytes, needle: bytes, end: int) -> list[bytes]:
    """Return the lines of `data[:end]` that contain `needle`, without splitting all the data into lines."""
    lines = []
    position = data.find(needle, 0, end)
    while position >= 0:
        line_start = data.rfind(b"\n", 0, position) + 1
        line_end = data.index(b"\n", position)
        lines.append(data[line_start:line_end])
        position = data.find(needle, line_end, end)
    return lines


class PrivateLines:
    """Decides which diary lines to hide from an agent, because a private pattern came from them.

    Nothing is hidden from a person.
    """

    def __init__(self, store: Store) -> None:
        self._phrases_hidden_everywhere: set[str] = set()
        # Maps the name of an entry, or the id of a session, to the texts of the private patterns that cite it.
        self._texts_by_source: dict[str, list[str]] = {}
        if not store.actor.is_agent:
            return

        from claude_memory.store.index import freshness

        sql = f"SELECT {RECORD_JSON} FROM lookup_keys JOIN docs USING (n) WHERE kind = 'private'"
        for pattern_json in freshness.current_index(store).column(sql):
            self._add_private_pattern(json.loads(pattern_json))

    def _add_private_pattern(self, pattern: Pattern) -> None:
        """Add a private pattern's wordings and quotes to the texts that are hidden in the diary."""
        wordings = [pattern["pattern"], *pattern.get("wordings", ())]
        quotes = [sighting["quote"] for sighting in pattern.get("sightings", ()) if "quote" in sighting]
        long_quotes = [quote for quote in quotes if len(quote) >= _MIN_CHARACTERS_HIDDEN_EVERYWHERE]
        self._phrases_hidden_everywhere.update(map(_letters_and_digits, wordings + long_quotes))

        for source in pattern.get("source_diaries", ()):
            entry_or_session = source.removeprefix("diary/").removeprefix("session:")
            self._texts_by_source.setdefault(entry_or_session, []).extend(wordings + quotes)

    def __bool__(self) -> bool:
        """True if there is any private text to hide."""
        return bool(self._phrases_hidden_everywhere)

    def hides(self, line: str, entry_name: str, session_id: str) -> bool:
        """True if a diary line holds a private pattern's words, or resembles a private pattern that cites its entry."""
        if not self._phrases_hidden_everywhere:
            return False

        from claude_memory.text import shared_words

        citing_texts = self._texts_by_source.get(entry_name, []) + self._texts_by_source.get(session_id, [])
        hidden_phrases = (*self._phrases_hidden_everywhere, *map(_letters_and_digits, citing_texts))
        normalised_line = _letters_and_digits(line)
        if any(phrase in normalised_line for phrase in hidden_phrases):
            return True
        return any(shared_words.term_overlap(line, text) >= _MIN_OVERLAP_OF_SAME_SUBJECT for text in citing_texts)


def _letters_and_digits(text: str) -> str:
    """Return only a text's letters and digits, in lower case, so that escaping, spacing and case make no difference.

    A text that has none is returned as it is.
    """
    lower_case = plain.unescape_markdown(text).casefold()
    return "".join(filter(str.isalnum, lower_case)) or text
