"""`claude-memory import`: stores a parsed source's patterns and notes, as one change. Nothing is overwritten."""

import contextlib
import os
import re
import uuid
from datetime import timedelta
from typing import NamedTuple, cast

from claude_memory.core import clock, files, known_projects, projects, records, remotes
from claude_memory.core.effect import Difference
from claude_memory.core.errors import ASK_USER_HINT, BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import (
    LINK_FIELDS,
    Memory,
    add_or_strengthen_guards,
    adds_a_guard,
    adds_a_limit,
    as_string_list,
    guards_of,
    have_same_restrictions,
    is_users_own,
)
from claude_memory.core.models import Pattern
from claude_memory.diary import entry, notes
from claude_memory.diary.diary import Diary
from claude_memory.patterns import adding, patterns_file
from claude_memory.patterns.links import with_ids_set
from claude_memory.rules import rule_storage
from claude_memory.rules.publish import publish_changed
from claude_memory.sharing.exchange import discovery, source_files
from claude_memory.sharing.exchange.import_filter import EXCLUDED_REASON, PURGED_REASON, ImportFilter
from claude_memory.sharing.exchange.parsed_source import ParsedDiaryNote, ParsedSource
from claude_memory.sharing.exchange.restoring import BackupRestorer
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.store import Store
from claude_memory.text import plain, redact
from claude_memory.upkeep import old_links, upgrade

# A pattern that is in the store already gets these fields from another tool's record, if it lacks them.
_FIELDS_FILLED_IN = ("why", "severity", "evidence", "alternatives", "trade_offs", "private")
# These keys of another tool's record are converted, and not copied to the pattern. See ParsedSource.records.
_KEYS_NOT_COPIED = ("key", "successor", "links", "check_in", "project")
_FIELDS_HOLDING_RULE_IDS = (*LINK_FIELDS, "alongside")
_MAX_EXAMPLES = 10


class ImportResult(NamedTuple):
    """The result of an import."""

    format: str
    added: int  # patterns
    unchanged: int  # patterns that the store had already
    entries: int  # diary entries that were added
    rules: int  # that were restored
    examples: list[str]  # the texts of the first patterns that were added
    skipped: list[str]
    notes: list[str]
    files: list[str]  # that were written
    dry_run: bool
    effect: list[Difference]


class _ImportedRecord(NamedTuple):
    pattern_id: str  # in this store
    is_new: bool


class _ImportDestination(NamedTuple):
    project: str | None  # None means every project
    tags: list[str]  # "project:NAME", if the source's name for the project fits no single project here


class _SkipWithoutQuoting(Exception):
    """A record or note is not imported, and its text must not be shown. The message says why."""


def import_source(store: Store, path: str, scope: str | None = None, dry_run: bool = False) -> ImportResult:
    """Import the patterns, diary entries and rules from a file or folder, as one change that can be undone.

    If `scope` is "project" or "global", all patterns go to the current project or to every project, whatever the
    source says.
    """
    if scope == "project":
        if not store.project_key:
            raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")
        store.refuse_if_excluded(store.project_key)
    source = _read_permitted_source(store, path)

    diary = Diary(store)
    entry_count = 0
    rule_count = 0
    with Change(store, "import", dry_run) as change:
        import_filter = ImportFilter(store)
        destination_finder = _DestinationFinder(change, discovery.find_project_of_source(store.client, path), scope)
        pattern_importer = _PatternImporter(change, source, import_filter, destination_finder)

        # A backup's files come first, since patterns cite its diary entries. Its rules come last, after their patterns.
        restorer = None
        if source.backup:
            restorer = BackupRestorer(change, diary, source, import_filter)
            entry_count += restorer.restore_files()
        pattern_importer.import_all()
        entry_count += _import_diary_notes(change, diary, source, import_filter, destination_finder)
        if restorer:
            rule_count = restorer.restore_rules()

    if not dry_run:
        _upgrade_imported_records(store, source, change)
    return ImportResult(
        format=source.format,
        added=pattern_importer.added_count,
        unchanged=pattern_importer.unchanged_count,
        entries=entry_count,
        rules=rule_count,
        examples=pattern_importer.examples,
        skipped=[redact.redact_text(reason) for reason in source.skipped],
        notes=source.notes + _advise_on_missing_folders(pattern_importer.projects_added_to),
        files=change.written_paths,
        dry_run=dry_run,
        effect=change.differences,
    )


def _read_permitted_source(store: Store, path: str) -> ParsedSource:
    """Parse a file or folder. Raise BadInput if it is a backup that needs consent, or is an excluded project's."""
    source = source_files.read_source(path, lambda file_path: discovery.is_in_excluded_project(store, file_path))
    if source.backup and not store.actor.has_user_authority:
        raise BadInput(f"A backup holds rules and the user's words, so restoring one needs consent. {ASK_USER_HINT}")
    if not source.keeps_ids and discovery.is_in_excluded_project(store, path):
        raise BadInput(f"{path} belongs to a project in `exclude_projects`. Nothing was saved.")
    return source


def _upgrade_imported_records(store: Store, source: ParsedSource, change: Change) -> None:
    """Run the store's upgrades again if the source was in our own format, since an earlier release may have made it."""
    if source.keeps_ids:
        upgrade.upgrade_again(store)
    backup = source.backup or {}
    if "patterns" in backup and patterns_file.LINKS_MARKER not in backup:
        old_links.upgrade_links_of_imported_records(store, set(change.touched_ids))


def _advise_on_missing_folders(project_keys: set[str]) -> list[str]:
    """Return advice for the user if any of these projects is a folder that does not exist here, or else []."""
    # A project that is known by its remote is found again in any clone.
    missing_folders = sorted(key for key in project_keys if os.path.isabs(key) and not os.path.isdir(key))
    if not missing_folders:
        return []
    return [
        f"Some belong to folders that are not here, such as {missing_folders[0]}. In each one's new place, "
        "run `claude-memory relocate OLD_PATH`."
    ]


class _DestinationFinder:
    """Works out which of this store's projects an imported record or note belongs to."""

    def __init__(self, change: Change, source_project: str | None, scope: str | None) -> None:
        """`source_project` is the project that the imported file lies in. `scope` is "project", "global" or None."""
        self.source_project = source_project
        self.scope = scope
        self._store = change.store

        # Other tools know a project only by the last part of its path.
        self._projects_by_base_name: dict[str, list[str]] = {}
        known = known_projects.load()
        project_names = [*self._store.scopes[1:], *change.catalog.project_names()]
        for project in dict.fromkeys(map(known.current_name, project_names)):
            names_and_folders = (*known.all_names(project), *known.folders(project))
            for base_name in {os.path.basename(name).lower() for name in names_and_folders}:
                self._projects_by_base_name.setdefault(base_name, []).append(project)

    def find_destination(self, project_in_record: object) -> _ImportDestination:
        """Return the project for an imported record, or a tag with the record's project name if no one project fits."""
        if self.scope == "project":
            return _ImportDestination(self._store.project_key, tags=[])
        if self.scope:
            return _ImportDestination(None, tags=[])

        name = str(project_in_record or self.source_project or "")
        if name.lower() in ("", "global", "all"):
            return _ImportDestination(None, tags=[])
        if os.path.isabs(name) or remotes.is_remote_name(name) or name in self._store.scopes:
            return _ImportDestination(projects.key_for_name(name), tags=[])

        matching_projects = self._projects_by_base_name.get(name.lower(), [])
        if len(matching_projects) == 1:
            return _ImportDestination(matching_projects[0], tags=[])
        return _ImportDestination(None, tags=[f"project:{name}"])


class _PatternImporter:
    """Stores a source's records as patterns, and counts what became of them."""

    def __init__(
        self, change: Change, source: ParsedSource, import_filter: ImportFilter, destination_finder: _DestinationFinder
    ) -> None:
        self._change = change
        self._store = change.store
        self._source = source
        self._import_filter = import_filter
        self._destination_finder = destination_finder
        self.added_count = 0
        self.unchanged_count = 0
        self.examples: list[str] = []
        self.projects_added_to: set[str] = set()

    def import_all(self) -> None:
        """Import each of the source's records as a pattern, and then store the links between the new patterns."""
        if self._source.keeps_ids:
            id_key = "id"
            link_keys: tuple[str, ...] = _FIELDS_HOLDING_RULE_IDS
        else:
            id_key = "key"
            link_keys = ("successor", "links")
            _add_reasons_to_vague_titles(self._source.records)

        ids_by_source_id: dict[str, str] = {}
        new_records_with_links = []
        for record in self._source.records:
            imported = self._import_or_skip(record)
            if imported is None:
                continue
            ids_by_source_id[str(record.get(id_key))] = imported.pattern_id
            if not imported.is_new:
                self.unchanged_count += 1
            elif any(record.get(key) for key in link_keys):
                new_records_with_links.append((imported.pattern_id, record))

        for pattern_id, record in new_records_with_links:
            self._store_links(pattern_id, record, ids_by_source_id)

    def _import_or_skip(self, record: Fields) -> _ImportedRecord | None:
        """Import one record. If it is refused or not valid, note the reason for the user and return None."""
        try:
            if self._source.keeps_ids:
                return self._import_native_record(record)
            return self._import_foreign_record(record)
        except _SkipWithoutQuoting as reason:
            self._source.skipped.append(f"a pattern: {reason}")
        except (BadInput, ValueError) as error:
            message = str(error).removesuffix(" Nothing was saved.")
            self._source.skipped.append(f"{self._describe_record(record)}: {message}")
        return None

    def _describe_record(self, record: Fields) -> str:
        """Return a short, redacted quote of a record for a message, unless it is private and an agent will read it."""
        if record.get("private") and self._store.actor.is_agent:
            return "a private pattern"
        redacted_text = redact.redact_text(str(record.get("pattern"))[:5000])
        return repr(plain.one_line(redacted_text, 60))

    def _store_links(self, pattern_id: str, record: Fields, ids_by_source_id: dict[str, str]) -> None:
        """Give a new pattern its record's links to other records, with the source's ids translated to this store's."""
        links: Fields = {}
        for field_name, source_ids in record.get("links", {}).items():
            links[field_name] = [ids_by_source_id[key] for key in map(str, source_ids) if key in ids_by_source_id]
        if record.get("successor"):
            successor_id = ids_by_source_id.get(str(record["successor"]))
            if successor_id and successor_id != pattern_id:
                links["superseded_by"] = successor_id

        pattern = self._change.stored_pattern(pattern_id)
        if not pattern:
            return
        if self._source.keeps_ids:
            for field_name in _FIELDS_HOLDING_RULE_IDS:
                # The store may have had a linked rule already, under another id.
                linked_ids = [ids_by_source_id.get(key, key) for key in as_string_list(record.get(field_name))]
                pattern = with_ids_set(pattern, field_name, linked_ids)
        self._change.put(pattern | cast(Pattern, links))

    def _import_native_record(self, record: Fields) -> _ImportedRecord:
        """Import a record in claude-memory's own format under its own id, unless the store has that id or its words."""
        if self._import_filter.is_excluded_project(record.get("project")):
            raise _SkipWithoutQuoting(EXCLUDED_REASON)
        existing = self._change.stored_pattern(str(record.get("id")))
        if not existing and self._import_filter.was_purged(record):
            raise _SkipWithoutQuoting(PURGED_REASON)

        pattern = records.parse_pattern(redact.redact_json(record))
        # A record without an id has only now been given one.
        existing = existing or self._change.stored_pattern(pattern["id"])
        if existing:
            if existing["pattern"] != pattern["pattern"]:
                self._report_id_taken(record, existing)
            return _ImportedRecord(pattern["id"], is_new=False)

        if self._destination_finder.scope:
            pattern.pop("project", None)
            project = self._destination_finder.find_destination(None).project
            if project:
                pattern["project"] = project

        if not self._source.backup:
            for duplicate in adding.find_duplicates(self._change, pattern["pattern"], pattern.get("project")):
                if not adds_a_limit(duplicate.fields, pattern):
                    self._add_guards_to_duplicate(duplicate, pattern)
                    return _ImportedRecord(duplicate.id, is_new=False)

        self._store_new_pattern(pattern)
        return _ImportedRecord(pattern["id"], is_new=True)

    def _report_id_taken(self, record: Fields, existing: Pattern) -> None:
        """Note for the user that a record was skipped because the store has a different text under its id."""
        description = "a private pattern"
        if not existing.get("private"):
            description = self._describe_record(record)
        self._source.skipped.append(f"{description}: the store has other words under this id, and keeps them")

    def _add_guards_to_duplicate(self, duplicate: Memory, imported: Pattern) -> None:
        """Add an imported pattern's new guards to the stored pattern with the same words, or tell the user how to."""
        if not imported["active"] or not duplicate.is_active:
            return
        if not adds_a_guard(imported, duplicate.fields):
            return

        has_same_reach = duplicate.project == imported.get("project") and have_same_restrictions(
            duplicate.fields, imported
        )
        comes_from_user = self._store.actor.has_user_authority and is_users_own(imported)
        if has_same_reach and comes_from_user and not duplicate.is_checked_in:
            guard = add_or_strengthen_guards(guards_of(duplicate.fields), guards_of(imported))
            rule_storage.save_pattern(
                self._change, rule_storage.load_pattern(self._change, duplicate.id) | {"guard": guard}
            )
            publish_changed(self._change)
            self._source.notes.append(f"{duplicate.short_id} was here already, and has gained a guard.")
        elif self._store.may_show(duplicate):
            advice = f"set it with `claude-memory guard {duplicate.short_id}`"
            self._source.skipped.append(f"the guard of {duplicate.short_id}: {advice}")

    def _import_foreign_record(self, record: Fields) -> _ImportedRecord:
        """Import another tool's record as a new pattern, or fill in the stored pattern that says the same."""
        project_in_source = record.get("project") or self._destination_finder.source_project
        if self._import_filter.is_excluded_project(project_in_source):
            raise _SkipWithoutQuoting(EXCLUDED_REASON)
        text = adding.clean_text(str(record["pattern"] or ""))
        destination = self._destination_finder.find_destination(record.get("project"))

        # The id comes from the source's words, so that a second import finds the pattern even if it was edited here.
        forced_project = None
        if self._destination_finder.scope:
            forced_project = destination.project
        id_seed = f"{records.id_from_text(text)} {project_in_source} {forced_project}"
        pattern_id = str(uuid.uuid5(uuid.NAMESPACE_URL, id_seed))

        existing_id: str | None = pattern_id
        if not self._change.stored_pattern(pattern_id):
            existing_id = self._find_pattern_with_same_words(record, text, destination)
        if existing_id:
            self._fill_in_missing_fields(existing_id, record)
            return _ImportedRecord(existing_id, is_new=False)

        if self._import_filter.was_purged({"id": pattern_id, "pattern": text}):
            raise _SkipWithoutQuoting(PURGED_REASON)
        pattern = _convert_foreign_record(record, pattern_id, text)
        if destination.project:
            pattern["project"] = destination.project
        if destination.tags:
            pattern["tags"] = [*pattern.get("tags", ()), *destination.tags]
        self._store_new_pattern(pattern)
        return _ImportedRecord(pattern_id, is_new=True)

    def _find_pattern_with_same_words(self, record: Fields, text: str, destination: _ImportDestination) -> str | None:
        """Return the id of a stored pattern that another tool's record merely repeats, or None."""
        scopes = ["", *known_projects.load().all_names(destination.project or "")]
        for memory in self._change.catalog.find_with_same_wording(text, scopes):
            project_tags = {tag for tag in memory.fields.get("tags", ()) if tag.startswith("project:")}
            if project_tags and project_tags != set(destination.tags):
                continue
            if (memory.fields.get("kind") == "todo") != (record.get("kind") == "todo"):
                continue
            # A source may hold a retired record, and then an active one in the same words. Both are imported.
            was_just_imported_as_retired = not memory.is_active and self._change.is_new(memory.id)
            if was_just_imported_as_retired and record.get("active", True):
                continue
            return memory.id
        return None

    def _fill_in_missing_fields(self, pattern_id: str, record: Fields) -> None:
        """Give a stored pattern the reason, evidence, privacy and higher count that the record has and it lacks."""
        pattern = self._change.stored_pattern(pattern_id)
        if not pattern:
            return
        if is_users_own(pattern) and not self._store.actor.has_user_authority:
            return

        new_fields = {name: record[name] for name in _FIELDS_FILLED_IN if name in record and name not in pattern}
        if isinstance(record.get("occurrences"), int) and record["occurrences"] > pattern["occurrences"]:
            new_fields["occurrences"] = record["occurrences"]
        if "promoted_at" in pattern:
            is_private_in_source = new_fields.pop("private", None)
            if is_private_in_source:
                self._source.notes.append(f"{pattern_id[:8]} is private in the source, but has been a rule here.")
        self._change.put(pattern | cast(Pattern, self._import_filter.scrub_record(new_fields)))

    def _store_new_pattern(self, pattern: Pattern) -> None:
        """Store and count an imported pattern, as a claim unless the user is the one who imports it.

        Refuse an agent's import of words that the user has in a private pattern, which would make them public.
        """
        if self._store.actor.is_agent and not self._source.backup:
            scopes = ["", *known_projects.load().all_names(pattern.get("project", ""))]
            if self._change.catalog.has_hidden_duplicate(pattern["pattern"], scopes):
                raise _SkipWithoutQuoting("the user keeps it to themselves")
        if not self._store.actor.has_user_authority:
            pattern = pattern | {"status": "claim"}
        stored = self._change.put(self._import_filter.scrub_record(pattern))

        self.added_count += 1
        if "project" in stored:
            self.projects_added_to.add(stored["project"])
        if self.added_count <= _MAX_EXAMPLES and not stored.get("private"):
            self.examples.append(plain.one_line(stored["pattern"], 200))


def _add_reasons_to_vague_titles(foreign_records: list[Fields]) -> None:
    """Append a record's `why` to its text if that is only a topic: one word, or shared by two different records."""
    reasons_by_title: dict[str, set[str]] = {}
    for record in foreign_records:
        title = str(record["pattern"]).casefold()
        reasons_by_title.setdefault(title, set()).add(str(record.get("why")))

    for record in foreign_records:
        if "why" not in record:
            continue
        title = str(record["pattern"])
        is_one_word = title.isascii() and " " not in title
        is_shared = len(reasons_by_title[title.casefold()]) > 1
        if is_one_word or is_shared:
            text = record["why"]
            if record["pattern"]:
                text = f"{title}: {text}"
            record["pattern"] = plain.one_line(text, files.MAX_PATTERN_CHARACTERS)


def _convert_foreign_record(record: Fields, pattern_id: str, text: str) -> Pattern:
    """Return another tool's record as a pattern with this id and text, with our date format and our defaults."""
    fields = {name: value for name, value in record.items() if name not in _KEYS_NOT_COPIED}
    for name in ("created_at", "last_seen", "lastAccessed"):
        if name in fields:
            fields[name] = clock.iso_timestamp(clock.parse(str(fields[name])))

    pattern = records.new_pattern(text, fields.get("created_at")) | cast(Pattern, fields)
    pattern["id"] = pattern_id
    pattern["pattern"] = text
    if "confidence" not in fields:
        pattern["confidence"] = adding.min_confidence_for(int(pattern["occurrences"]))
    if record.get("check_in"):
        with contextlib.suppress(ValueError):
            pattern["review_by"] = _parse_review_date(record["check_in"], pattern["created_at"])
    return pattern


def _parse_review_date(check_in: str, created_at: str) -> str:
    """Return YYYY-MM-DD for a check-in time, which is a date or a number of days after creation, such as "+30d"."""
    days = re.fullmatch(r"\+(\d{1,4})d", check_in)
    if days:
        review_at = clock.parse(created_at) + timedelta(days=int(days[1]))
    else:
        review_at = clock.parse(check_in)
    return clock.iso_timestamp(review_at)[:10]


def _import_diary_notes(
    change: Change,
    diary: Diary,
    source: ParsedSource,
    import_filter: ImportFilter,
    destination_finder: _DestinationFinder,
) -> int:
    """Add a diary entry for each dated note that the diary does not hold yet, and return how many were added."""
    author_line = ""
    if not change.store.actor.has_user_authority:
        author_line = f"{entry.NOTES_BY_CLAUDE_COMMENT}\n\n"

    added_count = 0
    texts_by_day: dict[str, list[str]] = {}
    for note in source.entries:
        try:
            written_at, text = _clean_diary_note(note, import_filter, destination_finder.source_project)
        except (ValueError, OverflowError, _SkipWithoutQuoting) as reason:
            source.skipped.append(f"a note: {reason}")
            continue

        day = written_at[:10]
        if day not in texts_by_day:
            listings = diary.select(EVERY_ENTRY._replace(day=day))
            texts_by_day[day] = [diary.read_unfiltered(listing.name).text for listing in listings]
        if any(text in existing_text for existing_text in texts_by_day[day]):
            continue
        texts_by_day[day].append(text)

        parsed = entry.Entry("", text)
        project = parsed.repository or parsed.folder or destination_finder.find_destination(note.get("project")).project
        heading = entry.format_entry_header(written_at, parsed.session or note.get("session"), project, "")
        notes.append_to_entry(change, diary.reserve_entry_name(day), f"{heading}\n{author_line}{text}\n")
        added_count += 1
    return added_count


def _clean_diary_note(
    note: ParsedDiaryNote, import_filter: ImportFilter, source_project: str | None
) -> tuple[str, str]:
    """Return a note's timestamp, and its text without secrets or purged sentences.

    Raise if the note belongs to an excluded project, has no valid date, or is empty.
    """
    text = notes.sanitize_notes(str(note["text"]))
    if import_filter.is_excluded_entry(entry.Entry("", text)):
        raise _SkipWithoutQuoting(EXCLUDED_REASON)
    if import_filter.is_excluded_project(note.get("project") or source_project):
        raise _SkipWithoutQuoting(EXCLUDED_REASON)

    written_at = clock.iso_timestamp(clock.parse(str(note["date"])))
    if not text:
        raise ValueError(f"the one of {written_at[:10]} is empty")
    return written_at, import_filter.scrub_text(text, written_at)
