"""Stores what was found, as one change. What is already there is left as it is."""

import contextlib
import os
import re
import uuid
from datetime import timedelta
from typing import Any, NamedTuple, cast

from claude_memory.core import clock, known_projects, limits, projects, records, remotes
from claude_memory.core.effect import Difference
from claude_memory.core.errors import ASK_THEM, BadInput
from claude_memory.core.memory import (
    LINK_FIELDS,
    Memory,
    adds_a_guard,
    adds_a_limit,
    guards_of,
    holds_alike,
    is_users_own,
    listed,
    with_guards_added,
)
from claude_memory.core.models import Pattern
from claude_memory.diary import entry, notes
from claude_memory.diary.diary import Diary
from claude_memory.patterns import adding, patterns_file
from claude_memory.patterns.links import with_names
from claude_memory.rules import membership
from claude_memory.rules.publish import publish_changed
from claude_memory.sharing.exchange import recognise
from claude_memory.sharing.exchange.found import Found, Row
from claude_memory.sharing.exchange.import_filter import EXCLUDED, WAS_PURGED, ImportFilter
from claude_memory.sharing.exchange.restoring import Restorer
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.store import Store
from claude_memory.text import plain, redact
from claude_memory.upkeep import old_links, upgrade

_GAINED = ("why", "severity", "evidence", "alternatives", "trade_offs", "private")
_TRANSIENT = ("key", "successor", "links", "check_in", "project")
_NAMING_RULES = (*LINK_FIELDS, "alongside")
_EXAMPLES = 10


class Imported(NamedTuple):
    format: str
    added: int
    unchanged: int
    entries: int
    rules: int
    examples: list[str]
    skipped: list[str]
    notes: list[str]
    files: list[str]
    dry_run: bool
    effect: list[Difference]


class _Withheld(Exception):
    """A record that is skipped without being quoted."""


def run(store: Store, path: str, scope: str | None = None, dry_run: bool = False) -> Imported:
    if scope == "project":
        if not store.project_key:
            raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")
        store.refuse_if_excluded(store.project_key)
    found = recognise.read(path, lambda one: recognise.is_of_excluded_project(store, one))
    if found.backup and not store.actor.speaks_for_user:
        raise BadInput(f"A backup holds rules and the user's words, so restoring one needs consent. {ASK_THEM}")
    if not found.keeps_ids and recognise.is_of_excluded_project(store, path):
        raise BadInput(f"{path} belongs to a project in `exclude_projects`. Nothing was saved.")
    diary = Diary(store)
    with Change(store, "import", dry_run) as change:
        import_filter = ImportFilter(store)
        importer = _Importer(change, found, import_filter, recognise.owner_of(store.client, path), scope)
        restorer = Restorer(change, diary, found, import_filter) if found.backup else None
        restored_entries = restorer.files() if restorer else 0
        importer.patterns()
        added_entries = importer.entries(diary)
        rules = restorer.rules() if restorer else 0
    if found.keeps_ids and not dry_run:
        upgrade.again(store)
    if found.backup and "patterns" in found.backup and patterns_file.LINKS not in found.backup and not dry_run:
        old_links.upgrade_arrivals(store, set(change.touched))
    return Imported(
        format=found.format,
        added=importer.added,
        unchanged=importer.unchanged,
        entries=restored_entries + added_entries,
        rules=rules,
        examples=importer.examples,
        skipped=[redact.text(reason) for reason in found.skipped],
        notes=found.notes + _note_on_missing_folders(importer.projects),
        files=change.written,
        dry_run=dry_run,
        effect=change.differences,
    )


def _note_on_missing_folders(folders: set[str]) -> list[str]:
    # A project that is known by its remote is found again in any clone.
    missing = sorted(folder for folder in folders if os.path.isabs(folder) and not os.path.isdir(folder))
    if not missing:
        return []
    return [
        f"Some belong to folders that are not here, such as {missing[0]}. In each one's new place, "
        "run `claude-memory relocate OLD_PATH`."
    ]


def _tell_apart(rows: list[Row]) -> None:
    """Adds the detail to a title that is only a topic: one word, or shared by two different records."""
    details: dict[str, set[str]] = {}
    for row in rows:
        details.setdefault(str(row["pattern"]).casefold(), set()).add(str(row.get("why")))
    for row in rows:
        title = str(row["pattern"])
        is_one_word = title.isascii() and " " not in title
        if "why" in row and (is_one_word or len(details[title.casefold()]) > 1):
            text = f"{title}: {row['why']}" if row["pattern"] else row["why"]
            row["pattern"] = plain.line(text, limits.PATTERN_CHARACTERS)


def _pattern_of(row: Row, identifier: str, text: str) -> Pattern:
    """Another tool's record in our shape."""
    fields = {name: value for name, value in row.items() if name not in _TRANSIENT}
    for name in ("created_at", "last_seen", "lastAccessed"):
        if name in fields:
            fields[name] = clock.stamp(clock.parse(str(fields[name])))
    pattern = records.new_pattern(text, fields.get("created_at")) | cast(Pattern, fields)
    pattern["id"], pattern["pattern"] = identifier, text
    if "confidence" not in fields:
        pattern["confidence"] = adding.least_confidence(int(pattern["occurrences"]))
    if check_in := row.get("check_in"):
        with contextlib.suppress(ValueError):
            pattern["review_by"] = _review_date(check_in, pattern["created_at"])
    return pattern


def _review_date(check_in: str, created_at: str) -> str:
    if offset := re.fullmatch(r"\+(\d{1,4})d", check_in):
        return clock.stamp(clock.parse(created_at) + timedelta(days=int(offset[1])))[:10]
    return clock.stamp(clock.parse(check_in))[:10]


class _Importer:
    def __init__(
        self, change: Change, found: Found, import_filter: ImportFilter, owner: str | None, scope: str | None
    ) -> None:
        self.change, self.store, self.found, self.import_filter = change, change.store, found, import_filter
        self.owner, self.scope = owner, scope
        self.added = 0
        self.examples: list[str] = []
        self.projects: set[str] = set()
        self.unchanged = 0
        self._projects_named: dict[str, list[str]] = {}
        known = known_projects.load()
        for key in dict.fromkeys(map(known.current, [*self.store.scopes[1:], *change.catalog.projects()])):
            for name in {os.path.basename(one).lower() for one in (*known.names(key), *known.folders(key))}:
                self._projects_named.setdefault(name, []).append(key)

    def _place(self, given: object) -> tuple[str | None, list[str]]:
        """The project, or for a name that fits no one project, a tag that holds the name."""
        if self.scope:
            return self.store.project_key if self.scope == "project" else None, []
        name = str(given or self.owner or "")
        if not name or name.lower() in ("global", "all"):
            return None, []
        if os.path.isabs(name) or remotes.is_name(name) or name in self.store.scopes:
            return projects.named(name), []
        fitting = self._projects_named.get(name.lower(), [])
        return (fitting[0], []) if len(fitting) == 1 else (None, [f"project:{name}"])

    def patterns(self) -> None:
        ids: dict[str, str] = {}  # by the source's own name for the record
        linking = []
        if not self.found.keeps_ids:
            _tell_apart(self.found.records)
        for row in self.found.records:
            try:
                identifier, is_new = self._own(row) if self.found.keeps_ids else self._foreign(row)
            except _Withheld as reason:
                self.found.skipped.append(f"a pattern: {reason}")
                continue
            except (BadInput, ValueError) as error:
                self.found.skipped.append(f"{self._name(row)}: {str(error).removesuffix(' Nothing was saved.')}")
                continue
            if not is_new:
                self.unchanged += 1
            ids[str(row.get("id" if self.found.keeps_ids else "key"))] = identifier
            references = _NAMING_RULES if self.found.keeps_ids else ("successor", "links")
            if is_new and any(map(row.get, references)):
                linking.append((identifier, row))
        for identifier, row in linking:
            self._link(identifier, row, ids)

    def _name(self, row: Row) -> str:
        if row.get("private") and self.store.actor.is_agent:
            return "a private pattern"
        return repr(plain.line(redact.text(str(row.get("pattern"))[:5000]), 60))

    def _link(self, identifier: str, row: Row, ids: dict[str, str]) -> None:
        links: dict[str, Any] = {
            name: [ids[str(key)] for key in keys if str(key) in ids] for name, keys in row.get("links", {}).items()
        }
        successor = ids.get(str(row["successor"])) if row.get("successor") else None
        if successor and successor != identifier:
            links["superseded_by"] = successor
        if stored := self.change.stored(identifier):
            for field in _NAMING_RULES if self.found.keeps_ids else ():
                # Each may be here under another id.
                stored = with_names(stored, field, [ids.get(name, name) for name in listed(row.get(field))])
            self.change.put(stored | cast(Pattern, links))

    def _own(self, row: Row) -> tuple[str, bool]:
        """Imports a record in our format. Returns its id, and whether it is new."""
        if self.import_filter.excludes(row.get("project")):
            raise _Withheld(EXCLUDED)
        known = self.change.stored(str(row.get("id")))
        if not known and self.import_filter.was_purged(row):
            raise _Withheld(WAS_PURGED)
        pattern = records.pattern_from(redact.value(row))
        if known := known or self.change.stored(pattern["id"]):
            if known["pattern"] == pattern["pattern"]:
                return pattern["id"], False
            name = "a private pattern" if known.get("private") else self._name(row)
            self.found.skipped.append(f"{name}: the store has other words under this id, and keeps them")
            return pattern["id"], False
        if self.scope:
            pattern.pop("project", None)
            if project := self._place(None)[0]:
                pattern["project"] = project
        twins = [] if self.found.backup else adding.same_words(self.change, pattern["pattern"], pattern.get("project"))
        for twin in twins:
            if not adds_a_limit(twin.fields, pattern):
                self._add_guards(twin, pattern)
                return twin.id, False
        return self._put(pattern), True

    def _add_guards(self, twin: Memory, pattern: Pattern) -> None:
        if not (pattern["active"] and twin.is_active and adds_a_guard(pattern, twin.fields)):
            return
        is_alike = twin.project == pattern.get("project") and holds_alike(twin.fields, pattern)
        if is_alike and not twin.is_checked_in and self.store.actor.speaks_for_user and is_users_own(pattern):
            guard = with_guards_added(guards_of(twin.fields), guards_of(pattern))
            membership.save(self.change, membership.local(self.change, twin.id) | {"guard": guard})
            publish_changed(self.change)
            self.found.notes.append(f"{twin.short} was here already, and has gained a guard.")
        elif self.store.may_show(twin):
            self.found.skipped.append(f"the guard of {twin.short}: set it with `claude-memory guard {twin.short}`")

    def _foreign(self, row: Row) -> tuple[str, bool]:
        """Imports another tool's record. Returns its id, and whether it is new."""
        source_project = row.get("project") or self.owner
        if self.import_filter.excludes(source_project):
            raise _Withheld(EXCLUDED)
        text = adding.clean_text(str(row["pattern"] or ""))
        project, tags = self._place(row.get("project"))
        # The id comes from the source's words, so a repeat finds the pattern even after it was edited here.
        seed = f"{records.id_for(text)} {source_project} {self.scope and project}"
        identifier = str(uuid.uuid5(uuid.NAMESPACE_URL, seed))
        known = identifier if self.change.stored(identifier) else self._same_as(row, text, project, tags)
        if known:
            self._enrich(known, row)
            return known, False
        if self.import_filter.was_purged({"id": identifier, "pattern": text}):
            raise _Withheld(WAS_PURGED)
        pattern = _pattern_of(row, identifier, text)
        if project:
            pattern["project"] = project
        if tags:
            pattern["tags"] = [*pattern.get("tags", ()), *tags]
        return self._put(pattern), True

    def _same_as(self, row: Row, text: str, project: str | None, tags: list[str]) -> str | None:
        for memory in self.change.catalog.worded(text, ["", *known_projects.load().names(project or "")]):
            named = {tag for tag in memory.fields.get("tags", ()) if tag.startswith("project:")}
            fits_project = not named or named == set(tags)
            fits_kind = (memory.fields.get("kind") == "todo") == (row.get("kind") == "todo")
            # A source may hold a retired record, and then a live one in the same words.
            is_taken_up_again = row.get("active", True) and not memory.is_active and self.change.is_new(memory.id)
            if fits_project and fits_kind and not is_taken_up_again:
                return memory.id
        return None

    def _enrich(self, identifier: str, row: Row) -> None:
        """Gives a known pattern the reason, evidence, count and privacy that it lacks. It loses nothing."""
        known = self.change.stored(identifier)
        if not known or (is_users_own(known) and not self.store.actor.speaks_for_user):
            return
        gained = {name: row[name] for name in _GAINED if name in row and name not in known}
        if isinstance(row.get("occurrences"), int) and row["occurrences"] > known["occurrences"]:
            gained["occurrences"] = row["occurrences"]
        if "promoted_at" in known and gained.pop("private", None):
            self.found.notes.append(f"{identifier[:8]} is private in the source, but has been a rule here.")
        self.change.put(known | cast(Pattern, self.import_filter.record(gained)))

    def _put(self, pattern: Pattern) -> str:
        may_make_public = self.store.actor.is_agent and not self.found.backup
        scopes = ["", *known_projects.load().names(pattern.get("project", ""))]
        if may_make_public and self.change.catalog.hides_wording(pattern["pattern"], scopes):
            raise _Withheld("the user keeps it to themselves")
        if not self.store.actor.speaks_for_user:
            pattern = pattern | {"status": "claim"}
        stored = self.change.put(self.import_filter.record(pattern))
        self.added += 1
        if "project" in stored:
            self.projects.add(stored["project"])
        if self.added <= _EXAMPLES and not stored.get("private"):
            self.examples.append(plain.line(stored["pattern"], 200))
        return pattern["id"]

    def entries(self, diary: Diary) -> int:
        """Imports diary entries, and returns how many were new."""
        added = 0
        author = "" if self.store.actor.speaks_for_user else f"{entry.BY_CLAUDE}\n\n"
        texts_by_day: dict[str, list[str]] = {}
        for row in self.found.entries:
            try:
                at, text = self._dated_text(row)
            except (ValueError, OverflowError, _Withheld) as reason:
                self.found.skipped.append(f"a note: {reason}")
                continue
            day = at[:10]
            if day not in texts_by_day:
                listings = diary.select(EVERY_ENTRY._replace(day=day))
                texts_by_day[day] = [diary.read_whole(listing.name).text for listing in listings]
            if any(text in known for known in texts_by_day[day]):
                continue
            texts_by_day[day].append(text)
            given = entry.Entry("", text)
            folder = given.repository or given.folder or self._place(row.get("project"))[0]
            heading = entry.heading(at, given.session or row.get("session"), folder, "")
            notes.append(self.change, diary.new_name(day), f"{heading}\n{author}{text}\n")
            added += 1
        return added

    def _dated_text(self, row: Row) -> tuple[str, str]:
        text = notes.clean(str(row["text"]))
        if self.import_filter.excludes_entry(entry.Entry("", text)) or self.import_filter.excludes(
            row.get("project") or self.owner
        ):
            raise _Withheld(EXCLUDED)
        at = clock.stamp(clock.parse(str(row.get("date"))))
        if not text:
            raise ValueError(f"the one of {at[:10]} is empty")
        return at, self.import_filter.text(text, at)
