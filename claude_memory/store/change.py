"""`Change`, the one way to write to the store: locked, redacted, all or nothing, and recorded in history."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping

from claude_memory.core import clock, files, known_projects
from claude_memory.core.errors import ASK_USER_HINT, BadInput, Busy, Unusable
from claude_memory.core.places import INDEX_OF_0_3_0, PATTERNS_SOURCE, RULES_SOURCE, Source
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.patterns import patterns_file
from claude_memory.store import history, inbox, usage
from claude_memory.store.index import database, freshness, rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import PARTIAL, STALE
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.effect import Difference, Effect
    from claude_memory.core.models import Pattern
    from claude_memory.core.projects import Checkout
    from claude_memory.rules.rules_file import RulesFile
    from claude_memory.store.index.entries import EntryIndex


_MAX_BYTES_REWRITTEN_FOR_AN_ACCESS = files.MB
_MAX_DIFFERENCES_IN_AN_ERROR = 5


class PreviewFinished(Exception):
    """Raised in place of a commit, when a hook runs a command only to learn its effect."""

    def __init__(self, effect: Effect) -> None:
        self.effect = effect


class _BeforeAndAfter(NamedTuple):
    """A pattern's JSON before and after a change. Either is None if the pattern does not exist then."""

    before: bytes | None
    after: bytes | None


class _PatternEdits:
    """What a change has done to patterns so far. This is the state that `Change.checkpoint` saves and restores.

    Every attribute is a dict from a pattern's id to an immutable value, so that `copy` covers a new one too.
    Patterns are kept as JSON, since a large import would not fit in memory as objects.
    """

    def __init__(self) -> None:
        # The line that patterns.jsonl holds, and the line to write in its place.
        self.file_lines: dict[str, _BeforeAndAfter] = {}
        # The edits that history will record.
        self.for_history: dict[str, _BeforeAndAfter] = {}
        # Each put or deleted pattern as it was, whether or not history records the edit. The effect is based on these.
        self.originals: dict[str, bytes | None] = {}

    def copy(self) -> _PatternEdits:
        """Return a copy of these edits that later edits do not alter."""
        duplicate = _PatternEdits()
        for attribute, values_by_id in vars(self).items():
            setattr(duplicate, attribute, dict(values_by_id))
        return duplicate


class Change:
    """A transaction on the store, used as `with Change(store, "edit") as change`. Reads inside it see its writes.

    `action` names the change in history. A change with no action only counts accesses, and leaves no history.
    """

    def __init__(self, store: Store, action: str | None, dry_run: bool = False) -> None:
        self.store = store
        self.action = action
        self.dry_run = dry_run or bool(store.previewed_session)
        # An agent needs no consent to add to these projects. Outside any project, None stands for the global memory.
        self.own_projects: set[str | None] = {store.project_key}
        self.differences: list[Difference] = []  # the change's effect, set when the change ends
        self.effect_reader = store.actor  # The effect quotes only the rules that this actor may see.
        self.history_notes = history.HistoryNotes()

        # The keys of these dicts are paths.
        self.new_contents: dict[str, bytes | None] = {}  # None deletes the file
        self.appended: dict[str, bytearray] = {}
        self.original_contents: dict[str, bytes | None] = {}  # the content when the change first read the file
        self.rules_files: dict[str, RulesFile] = {}
        self._fingerprints_when_read: dict[str, str] = {}

        self._edits = _PatternEdits()
        self._undoable_appends: list[tuple[str, bytes]] = []  # a file's name in the store, and the bytes appended

    # Beginning and ending

    def __enter__(self) -> Change:
        """Take the lock, refresh the index, begin its transaction, and apply the events waiting in the inbox."""
        self.db = database.connection_for(self.store)
        store = self.store.__enter__()
        try:
            self._fingerprints_when_read[store.patterns_file] = files.fingerprint(store.patterns_file)
            freshness.current_index(store, check_again=True)
            self._require_fully_indexed_patterns()
            self.catalog = Catalog(store, unsaved_rules_files=self.rules_files)

            self.db.begin()
            if inbox.has_events(store):
                self._apply_inbox_events()
            if self.action:
                self.apply_project_renames()
        except BaseException:
            self._roll_back_and_unlock()
            raise
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        """Commit the change, unless its block raised or it is a dry run. Then release the lock."""
        try:
            if exception_type is None:
                self._prepare_writes()
                if not self.dry_run:
                    self._commit()
        finally:
            self._roll_back_and_unlock()

    def _require_fully_indexed_patterns(self) -> None:
        """Raise if patterns.jsonl can't be read, or if only part of it has been indexed."""
        error = self.db.read_info(PATTERNS_SOURCE).get("error")
        if error:
            raise Unusable(error)
        if self.db.indexed_fingerprint(PATTERNS_SOURCE) == PARTIAL:
            raise Busy("The index is still being built. Run `claude-memory doctor`.")

    def _roll_back_and_unlock(self) -> None:
        """Discard any uncommitted updates to the index, and release the store's lock."""
        try:
            self.db.rollback()
        finally:
            self.store.__exit__()

    def _apply_inbox_events(self) -> None:
        """Add the events that hooks left in the inbox to usage.json and to the patterns' access counts."""
        totals = usage.read(self.store)
        if self.dry_run:
            events = inbox.peek_events(self.store)
        else:
            events = inbox.take_events(self.store)

        last_access_times: dict[str, str] = {}
        access_counts: dict[str, int] = {}
        for event in events:
            usage.add_event(totals, event)
            for pattern_id in event.get("accessed", ()):
                last_access_times[pattern_id] = event["at"]
                access_counts[pattern_id] = access_counts.get(pattern_id, 0) + 1

        for pattern_id, accessed_at in last_access_times.items():
            pattern = self.stored_pattern(pattern_id)
            if pattern:
                latest = max(accessed_at, pattern.get("lastAccessed", accessed_at), key=clock.epoch_seconds)
                self.count_access([pattern_id], latest, access_counts[pattern_id])

        self.write(self.store.path(usage.FILE_NAME), files.encode_json_file(totals))
        self.write(self.store.path("inbox", inbox.TAKEN_EVENTS_FILE), None)

    def apply_project_renames(self) -> None:
        """Update each pattern and rule stored under a project's former name to the project's current name.

        Otherwise a writer could take one project for two.
        """
        known = known_projects.load()
        former_names = [
            name for name in known.renamed if known.current_name(name) != name and not self.store.is_excluded(name)
        ]
        if not former_names:
            return

        for source_name, record_id, former_name in rows.find_in_projects(self.db, former_names):
            current_name = known.current_name(former_name)
            if source_name == RULES_SOURCE:
                rules_file = self.load_rules_file()
                # `original_rules` is updated too, so that the rename needs no consent and is never undone.
                for rules in (rules_file.rules, rules_file.original_rules):
                    rules[record_id] = rules[record_id] | {"project": current_name}
                self.write(rules_file.path, rules_file.serialize())
            else:
                pattern = self.stored_pattern(record_id)
                if pattern:
                    self.put_unchecked(pattern | {"project": current_name})

    # Patterns

    def stored_pattern(self, identifier: str) -> Pattern | None:
        """Return the stored pattern with this id, even if the actor may not see it."""
        return rows.find_pattern(self.db, identifier)

    def put(self, pattern: Pattern) -> Pattern:
        """Redact and validate a pattern, then add or replace it. Return the pattern as it will be stored."""
        from claude_memory.core import records
        from claude_memory.core.models import InvalidRecord
        from claude_memory.text import redact

        before = self.stored_pattern(pattern["id"])
        if pattern == before:
            return pattern
        if before is None:
            self.store.refuse_if_excluded(pattern.get("project"))
        if before and before["active"] != pattern["active"]:
            pattern = _with_retired_at_updated(pattern)

        try:
            valid_pattern = records.parse_pattern(redact.redact_json(pattern))
        except InvalidRecord as error:
            raise BadInput(f"{error}. Nothing was saved.") from None
        line = files.encode_json_line(valid_pattern)
        if len(line) > files.MAX_RECORD_BYTES:
            raise BadInput("The rule and its fields are over the limit of 1 MB. Nothing was saved; shorten them.")

        self._record_for_history(valid_pattern["id"], before, line)
        self.put_unchecked(valid_pattern, line)
        return valid_pattern

    def put_unchecked(self, pattern: Pattern, line: bytes | None = None, in_history: bool = False) -> None:
        """Add or replace a pattern without redacting or validating it. `line` is its JSON, if the caller has that."""
        line = line or files.encode_json_line(pattern)
        if in_history:
            self._record_for_history(pattern["id"], self.stored_pattern(pattern["id"]), line)
        self._save_original_pattern(pattern["id"])

        row_id = self._stage_pattern_line(pattern["id"], line)
        if row_id is not None:
            rows.remove_record(self.db, row_id)
        rows.add_record(self.db, PATTERNS_SOURCE, line, pattern, row_id=row_id)

    def delete(self, identifier: str, in_history: bool = True) -> None:
        """Delete the pattern with this id from patterns.jsonl and from the index."""
        before = self.stored_pattern(identifier)
        self._save_original_pattern(identifier)
        row_id = self._stage_pattern_line(identifier, None)
        if row_id is None:
            return

        if in_history:
            self._record_for_history(identifier, before, None)
        rows.remove_record(self.db, row_id)

    def count_access(self, ids: Iterable[str], at: str, times: int = 1) -> None:
        """Add `times` to the access count of each of these patterns, and set its time of last access to `at`."""
        for pattern_id in ids:
            pattern = self.stored_pattern(pattern_id)
            if not pattern:
                continue
            pattern["accessCount"] = pattern.get("accessCount", 0) + times
            pattern["lastAccessed"] = at

            line = files.encode_json_line(pattern)
            row_id = self._stage_pattern_line(pattern_id, line)
            if row_id is not None:
                rows.update_access_fields(self.db, row_id, line, pattern)

    @property
    def touched_ids(self) -> list[str]:
        """The ids of the patterns that this change has put, deleted or counted an access to."""
        return list(self._edits.file_lines)

    def is_new(self, identifier: str) -> bool:
        """True if this change added the pattern with this id."""
        edit = self._edits.for_history.get(identifier)
        return edit is not None and edit.before is None

    def _save_original_pattern(self, pattern_id: str) -> None:
        """Save a pattern's JSON before this change first edits it, so that the change's effect can be computed."""
        if pattern_id not in self._edits.originals:
            self._edits.originals[pattern_id] = rows.find_pattern_json(self.db, pattern_id)

    def _record_for_history(self, pattern_id: str, before: Pattern | None, after_json: bytes | None) -> None:
        """Record a pattern's edit for the history line. After several edits, the first `before` is kept."""
        from claude_memory.text import redact

        earlier_edit = self._edits.for_history.get(pattern_id)
        if earlier_edit is not None:
            before_json = earlier_edit.before
        elif before:
            # A line typed by hand may hold a secret that this change removes.
            before_json = files.encode_json_line(redact.redact_json(before))
        else:
            before_json = None
        self._edits.for_history[pattern_id] = _BeforeAndAfter(before_json, after_json)

    def _stage_pattern_line(self, pattern_id: str, new_line: bytes | None) -> int | None:
        """Set the line to write to patterns.jsonl for a pattern, or None to delete its line.

        Return the id of the pattern's row in the index, or None if it has no row.
        """
        row = rows.find_pattern_row(self.db, pattern_id)
        earlier_edit = self._edits.file_lines.get(pattern_id)
        if earlier_edit is not None:
            line_in_file = earlier_edit.before
        elif row:
            line_in_file = row.raw
        else:
            line_in_file = None
        self._edits.file_lines[pattern_id] = _BeforeAndAfter(line_in_file, new_line)

        if row is None:
            return None
        return row.row_id

    # Rules files and other files

    def load_rules_file(self, project: Checkout | None = None) -> RulesFile:
        """Return a repository's rules file, or by default the user's. Edits to it are saved with this change."""
        from claude_memory.core import projects
        from claude_memory.rules.rules_file import RulesFile

        if project:
            path = project.rules_file
            root = project.root
        else:
            path = self.store.rules_file
            root = None

        if path not in self.rules_files:
            path_to_read = path
            if root:
                path_to_read = projects.require_inside_repository(path, root)
            data = self.read(path_to_read, files.MAX_RULES_BYTES)
            self.rules_files[path] = RulesFile(path, data, root).require_valid()
        return self.rules_files[path]

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        """Return a file's content as this change will leave it, or None if there will be no such file.

        If the change replaces the file, and someone else edits it after this read, the commit fails.
        """
        if path not in self.original_contents:
            self._fingerprints_when_read.setdefault(path, files.fingerprint(path))
            self.original_contents[path] = files.read(path, limit)

        data = self.new_contents.get(path, self.original_contents[path])
        if path in self.appended:
            return (data or b"") + self.appended[path]
        return data

    def write(self, path: str, data: bytes | None) -> None:
        """Replace a file's content when this change commits. If `data` is None, delete the file."""
        self.read(path)
        self.appended.pop(path, None)
        self.new_contents[path] = data
        if data == self.original_contents[path]:
            del self.new_contents[path]

    def append(self, name: str, text: str, undoable: bool = True) -> None:
        """Append text to a file in the store when this change commits. The caller must have redacted the text."""
        data = text.encode(errors="replace")
        self._append_bytes(self.store.path(name), data)
        if undoable:
            self._undoable_appends.append((name, data))

    def append_lines(self, name: str, text: str, undoable: bool = True) -> None:
        """Append text to a file in the store, starting a new line first if the file's last line is unfinished."""
        newline = self._newline_before_append(self.store.path(name))
        self.append(name, newline.decode() + text, undoable)

    def _append_bytes(self, path: str, data: bytes) -> None:
        """Queue bytes to be added to the end of a file, or to its new content if this change replaces the file."""
        if path in self.new_contents:
            self.new_contents[path] = (self.new_contents[path] or b"") + data
        else:
            self.appended.setdefault(path, bytearray()).extend(data)

    def _newline_before_append(self, path: str) -> bytes:
        """Return a newline if the file ends mid-line and this change has not written to it yet, or else no bytes."""
        if path in self.new_contents or path in self.appended:
            return b""
        return _missing_final_newline(path)

    def write_index_json(self, links_mark: Mapping[str, object] | None = None) -> None:
        """Write patterns/index.json, with the pattern counts and the progress mark of `upkeep/old_links.py`."""
        totals = self.store.read_index_json()
        mark = links_mark or totals.get(patterns_file.LINKS_MARKER)
        if not isinstance(mark, dict):
            mark = _initial_links_mark(self.store)

        content = patterns_file.render_index_json(
            totals | {patterns_file.LINKS_MARKER: mark}, rows.count_by_category(self.db)
        )
        self.write(self.store.path("patterns", "index.json"), content)

    # Inspecting and taking back

    def effect(self) -> Effect:
        """Return how this change so far alters which rules hold, and which files it writes outside the store."""
        from claude_memory.core import projects
        from claude_memory.core.effect import Effect
        from claude_memory.store.effects import EffectCalculator

        rules_files = list(self.rules_files.values())
        calculator = EffectCalculator(self.catalog, self._edits.originals, rules_files, self.effect_reader)
        paths_outside_store = [path for path in self.written_paths if not projects.is_within(path, self.store.home)]
        return Effect(calculator.differences(self.own_projects), paths_outside_store)

    def checkpoint(self) -> Callable[[], None]:
        """Save the state of the patterns and rules, and return a function that rolls them back to that state."""
        saved_edits = self._edits.copy()
        saved_rules = {path: dict(file.rules) for path, file in self.rules_files.items()}
        savepoint = self.db.savepoint()

        def roll_back_to_checkpoint() -> None:
            self.db.roll_back_to(savepoint)
            self._edits = saved_edits.copy()
            for path, file in self.rules_files.items():
                file.rules = dict(saved_rules.get(path, file.original_rules))

        return roll_back_to_checkpoint

    @property
    def written_paths(self) -> list[str]:
        """The paths that this change writes, without the store's bookkeeping files, which don't interest the user."""
        bookkeeping_paths = [
            self.store.path(usage.FILE_NAME),
            self.store.path("inbox", inbox.TAKEN_EVENTS_FILE),
            self.store.path(history.FILE_NAME),
            self.store.path("patterns", "index.json"),
        ]
        if not self._edits.for_history:
            bookkeeping_paths.append(self.store.patterns_file)
        return [path for path in (*self.new_contents, *self.appended) if path not in bookkeeping_paths]

    def content_before_and_after(self, path: str) -> tuple[bytes, bytes]:
        """Return a written file's old and new content. For patterns.jsonl or an append, return only what differs."""
        if path == self.store.patterns_file:
            edits = self._edits.for_history.values()
            old_lines = [edit.before for edit in edits if edit.before]
            new_lines = [edit.after for edit in edits if edit.after]
            return b"\n".join(old_lines), b"\n".join(new_lines)
        if path in self.new_contents:
            return self.original_contents[path] or b"", self.new_contents[path] or b""
        return b"", bytes(self.appended[path])

    # Committing

    def _prepare_writes(self) -> None:
        """Check consent, and turn the edits to rules and patterns into pending file writes, with history and totals."""
        for path, rules_file in self.rules_files.items():
            if rules_file.is_modified:
                self.write(path, rules_file.serialize())
        if self.action:
            self._compute_effect_and_check_consent()

        self._prepare_patterns_file()
        if self.action:
            self._append_history_line(self.action)

        has_written_totals = self.store.path("patterns", "index.json") in self.new_contents
        if self._edits.for_history and not has_written_totals:
            self.write_index_json()

    def _compute_effect_and_check_consent(self) -> None:
        """Set `differences`. Raise PreviewFinished in a preview, or BadInput if a needed consent is missing."""
        effect = self.effect()
        self.differences = effect.differences
        if self.store.previewed_session:
            raise PreviewFinished(effect)
        if not effect.needs_consent or self.store.actor.has_user_authority or self.dry_run:
            return

        reasons = [difference.describe_planned() for difference in effect.differences if difference.needs_consent]
        summary = ". ".join(reasons[:_MAX_DIFFERENCES_IN_AN_ERROR])
        raise BadInput(f"This needs the user's consent. {summary}. {ASK_USER_HINT}")

    def _prepare_patterns_file(self) -> None:
        """Queue the write to patterns.jsonl: a rewrite if any line is edited or deleted, or else an append."""
        path = self.store.patterns_file
        line_edits = self._edits.file_lines.values()
        replacements = {old: new for old, new in line_edits if old and old != new}
        added_lines = b"".join(new + b"\n" for old, new in line_edits if new and not old)

        if replacements:
            self.write(path, patterns_file.edit_lines(self.read(path) or b"", replacements, added_lines))
        elif added_lines:
            self._append_bytes(path, _missing_final_newline(path) + added_lines)

    def _append_history_line(self, action: str) -> None:
        """Queue this change's `history.HistoryRecord` for history.jsonl, unless there is nothing to record.

        The JSON is built piece by piece, since the line of an import can be very long.
        """
        pattern_edits = {key: edit for key, edit in self._edits.for_history.items() if edit.before != edit.after}
        rule_steps = self._rule_history_steps()
        if not any((pattern_edits, rule_steps, self._undoable_appends, self.history_notes)):
            return

        path = self.store.path(history.FILE_NAME)
        first_fields = files.encode_json_line(
            {**history.make_header(self.store, action), **self.history_notes, "rules": rule_steps}
        )
        self._append_bytes(path, self._newline_before_append(path) + first_fields.removesuffix(b"}"))

        appends = (
            files.encode_json_line({"name": name, "text": data.decode()}) for name, data in self._undoable_appends
        )
        self._append_json_array_field(path, b"appended", appends)
        pattern_steps = (_history_step_json(pattern_id, edit) for pattern_id, edit in pattern_edits.items())
        self._append_json_array_field(path, b"patterns", pattern_steps)
        self._append_bytes(path, b"}\n")

    def _rule_history_steps(self) -> list[history.HistoryStep]:
        """Return a history step, with the rule before and after, for each rule that this change has altered."""
        steps: list[history.HistoryStep] = []
        for path, file in self.rules_files.items():
            if file.root:
                source_name = path
            else:
                source_name = RULES_SOURCE  # the user's own rules file
            for rule_id in file.changed_ids:
                before = file.original_rules.get(rule_id)
                after = file.rules.get(rule_id)
                steps.append({"file": source_name, "id": rule_id, "before": before, "after": after})
        return steps

    def _append_json_array_field(self, path: str, field_name: bytes, json_items: Iterable[bytes]) -> None:
        """Append `, "field_name": [item, item]` to the JSON object that is being written at the end of a file."""
        self._append_bytes(path, b', "%b": [' % field_name)
        separator = b""
        for item in json_items:
            self._append_bytes(path, separator + item)
            separator = b", "
        self._append_bytes(path, b"]")

    def _commit(self) -> None:
        """Write the pending files through the journal, commit the index, and list the files whose guards changed."""
        store = self.store
        patterns_fingerprint = files.fingerprint(store.patterns_file)
        was_edited_elsewhere = patterns_fingerprint != self._fingerprints_when_read[store.patterns_file]
        paths = [*self.new_contents, *self.appended]
        diary_index = _diary_index_if_affected(store, paths)
        was_diary_index_current = bool(diary_index and diary_index.is_current)

        if paths:
            store.commit(self.new_contents, self.appended, self._fingerprints_when_read)

        try:
            if self._edits.file_lines:
                self._record_patterns_file_in_index(was_edited_elsewhere=was_edited_elsewhere)
            self._index_changed_rules_files()
            if diary_index:
                diary_index.index_written_files(paths, was_current=was_diary_index_current)
            self.db.commit()
        except sqlite3.DatabaseError:
            # The files are saved. Their new fingerprints make the next command index them.
            self._switch_to_in_memory_index()

        store.sources_with_changed_guards += [file.source for file in self.rules_files.values() if file.is_modified]
        if self._pattern_edits_may_affect_guards():
            store.sources_with_changed_guards.append(Source(PATTERNS_SOURCE, store.patterns_file))

    def _record_patterns_file_in_index(self, *, was_edited_elsewhere: bool) -> None:
        """Save the new fingerprint and checksum of patterns.jsonl in the index, or mark the file for reindexing."""
        path = self.store.patterns_file
        if path in self.new_contents:
            crc = zlib.crc32(self.new_contents[path] or b"")
        else:
            crc = zlib.crc32(self.appended.get(path, b""), self.db.indexed_crc(PATTERNS_SOURCE))

        # Removing a line can uncover an earlier line with the same id, and shifts the line numbers in problem reports.
        has_removed_a_line = not all(edit.after for edit in self._edits.file_lines.values())
        if was_edited_elsewhere or has_removed_a_line:
            fingerprint = STALE
        else:
            fingerprint = files.fingerprint(path)
        self.db.record_source(PATTERNS_SOURCE, fingerprint, crc, self.db.read_info(PATTERNS_SOURCE))

    def _index_changed_rules_files(self) -> None:
        for file in self.rules_files.values():
            if file.is_modified:
                from claude_memory.store.index import refresh

                refresh.index_rules(self.db, file.source.name, file.rules)
                content_now = self.new_contents.get(file.path, file.data)
                crc = zlib.crc32(content_now or b"")
                self.db.record_source(file.source.name, files.fingerprint(file.path), crc)

    def _switch_to_in_memory_index(self) -> None:
        """Abandon the index file after a database error, and use a copy in memory for the rest of the command."""
        self.db.rollback()
        self.store.is_read_only = True
        database.close(self.store)
        self.db = database.connection_for(self.store)
        self.catalog = Catalog(self.store)

    def _pattern_edits_may_affect_guards(self) -> bool:
        """True if an edited pattern has, before or after this change, a field that is relevant to guards."""
        for edit in self._edits.for_history.values():
            for pattern_json in (edit.before, edit.after):
                if pattern_json and patterns_file.GUARD_RELEVANT_FIELD_REGEX.search(pattern_json):
                    return True
        return False


def record_access(store: Store, ids: list[str]) -> None:
    """Count one access to each of these patterns.

    If patterns.jsonl is large, the count waits in the inbox, so that a search does not have to rewrite the file.
    """
    if not ids:
        return

    path = store.patterns_file
    is_large = os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES_REWRITTEN_FOR_AN_ACCESS
    if is_large and not inbox.needs_emptying(store):
        with contextlib.suppress(OSError):  # The change below reports why the store can't be written.
            inbox.post_event(store, accessed=ids)
            return

    with Change(store, None) as change:
        change.count_access(ids, clock.iso_timestamp())


def apply_inbox_events(store: Store) -> None:
    """Apply the events that hooks have left in the inbox, so that tiers and counts are current."""
    if inbox.has_events(store) and not store.is_read_only:
        with Change(store, None):
            pass  # Every change applies the inbox's events as it begins.


def _with_retired_at_updated(pattern: Pattern) -> Pattern:
    """Return a copy of a pattern with `retired_at` set if it is inactive, and removed if it is active.

    Sync compares this time with when the pattern was last said on another machine.
    """
    updated = pattern.copy()
    if updated["active"]:
        updated.pop("retired_at", None)
    else:
        updated.setdefault("retired_at", clock.iso_timestamp())
    return updated


def _initial_links_mark(store: Store) -> dict[str, object]:
    """Return the progress mark of `upkeep/old_links.py` for an index.json that has none. A new store's is empty."""
    is_from_earlier_release = files.read(store.patterns_file) or os.path.exists(store.path(INDEX_OF_0_3_0))
    if not is_from_earlier_release:
        return {}
    # Every command upgrades before it writes, so the current project is done.
    return {"upgraded_at": clock.iso_timestamp(), "projects": [store.project_digest]}


def _history_step_json(pattern_id: str, edit: _BeforeAndAfter) -> bytes:
    """Return a pattern's edit as the JSON of a history step, without parsing the pattern's JSON again."""
    id_json = files.encode_json_line(pattern_id)
    return b'{"id": %b, "before": %b, "after": %b}' % (id_json, edit.before or b"null", edit.after or b"null")


def _diary_index_if_affected(store: Store, written_paths: list[str]) -> EntryIndex | None:
    """Return the index of diary entries if any of the paths is under diary/ or reflections/, or else None."""
    diary_folders = (store.path("diary"), store.path("reflections"))
    if not any(path.startswith(diary_folders) for path in written_paths):
        return None

    from claude_memory.store.index.entries import EntryIndex

    return EntryIndex(store, refresh=False)


def _missing_final_newline(path: str) -> bytes:
    """Return a newline if the file has content that does not end with one, or else no bytes."""
    if not os.path.exists(path) or not os.path.getsize(path):
        return b""
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read(1) == b"\n":
            return b""
    return b"\n"
