"""Restores a backup's files, archives and rules. It adds what the store lacks, and overwrites nothing.

The backup's patterns are imported by importing.py, like those of any other source.
"""

import json
import os
import re
from collections.abc import Iterator

from claude_memory.core import files, records
from claude_memory.core.json_data import JsonObject
from claude_memory.core.models import InvalidRecord, Rule, SyncSettings, validate_record
from claude_memory.core.places import RULES_SOURCE
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, without_projects
from claude_memory.rules.publish import publish_changed
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.exchange.exporting import SETTINGS_FILE, TOP_LEVEL_FILES
from claude_memory.sharing.exchange.import_filter import EXCLUDED_REASON, PURGED_REASON, ImportFilter
from claude_memory.sharing.exchange.parsed_source import ParsedSource
from claude_memory.store import archive, history, tombstones
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EVERY_ENTRY, REFLECTION_LOG
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

# A file that is directly in one of the store's folders, and is not hidden. Such a name can't lead out of the store.
_SAFE_FILE_NAME = re.compile(r"(?:diary|reflections|archive)/[^./\\:\0][^/\\:\0]*")
# The log of the diary entries that have been reflected on.
_PROCESSED_LOG = REFLECTION_LOG.replace(os.sep, "/")
_MAY_QUOTE_EXCLUDED_REASON = "it may quote a project in `exclude_projects`"


class BackupRestorer:
    """Adds a backup's files and rules to a store, within one change. A file's name is its path in the store."""

    def __init__(self, change: Change, diary: Diary, source: ParsedSource, import_filter: ImportFilter) -> None:
        self._change = change
        self._store = change.store
        self._diary = diary
        self._source = source
        self._import_filter = import_filter
        self._backup: JsonObject = source.backup or {}
        # Each text is released once it is restored, so that a large backup is not held in memory twice.
        self._pending_texts = {
            name: text for name, text in self._backup.pop("files", {}).items() if isinstance(text, str)
        }
        self._new_entry_names: dict[str, str] = {}  # by its name in the backup

    def restore_files(self) -> int:
        """Restore the backup's diary entries, other files and archives. Return how many diary entries were new."""
        mentions_excluded = self._mentions_excluded_project()

        new_entry_count = 0
        # Entries whose names are free come first, so that a renamed entry can't take such a name.
        for name in sorted(self._pending_texts, key=lambda name: os.path.exists(self._store.path(name))):
            text = self._pending_texts.pop(name)
            if name not in TOP_LEVEL_FILES and not _SAFE_FILE_NAME.fullmatch(name):
                self._note_skipped(name, "not a file of the store")
            elif name.startswith("diary/"):
                if self._restore_entry(name, text):
                    new_entry_count += 1
            elif name == tombstones.FILE_NAME:
                self._merge_tombstones(text)
            elif name == _PROCESSED_LOG:
                self._merge_processed_log(text)
            elif mentions_excluded and _may_quote_any_project(name):
                self._note_skipped(name, _MAY_QUOTE_EXCLUDED_REASON)
            elif name == history.FILE_NAME and self._read_store_file(name) is None:
                for line in self._clean_history_lines(text):
                    self._change.append(name, line, undoable=False)
            else:
                self._restore_file_if_missing(name, text)

        for name, contents in self._backup.get("archives", {}).items():
            if mentions_excluded:
                self._note_skipped(name, _MAY_QUOTE_EXCLUDED_REASON)
            else:
                self._restore_archive_if_missing(name, contents)

        self._update_citations_of_renamed_entries()
        self._note_gaps_in_backup()
        return new_entry_count

    def _note_skipped(self, subject: str, reason: str) -> None:
        """Note for the user that a part of the backup was not restored, and why."""
        self._source.skipped.append(f"{subject}: {reason}")

    def _note_gaps_in_backup(self) -> None:
        """Note for the user if the backup has lines that are not valid patterns, or is only partial."""
        unused_lines = self._backup.get("unused_lines")
        if unused_lines:
            line_count = plain.format_count(len(unused_lines), "line")
            self._source.skipped.append(f"{line_count} of patterns.jsonl that it did not use")
        if self._backup.get("partial"):
            self._source.notes.append("This backup is partial: an agent made it, without what it may not see.")

    def _mentions_excluded_project(self) -> bool:
        """True if the backup's patterns, diary, history or archives name a project that this store excludes."""
        if not self._store.excluded_folders:
            return False

        named_projects = [record.get("project") for record in self._source.records]
        for name, text in self._pending_texts.items():
            if name.startswith("diary/"):
                entry = Entry(name, text)
                named_projects += [entry.folder, entry.repository, *entry.visited_projects]
        if any(self._import_filter.is_excluded_project(project) for project in named_projects):
            return True

        archives_text = json.dumps(self._backup.get("archives"), ensure_ascii=False)
        history_and_archives = f"{self._pending_texts.get(history.FILE_NAME)} {archives_text}"
        excluded_projects = (*self._store.excluded_folders, *self._store.excluded_remotes)
        return any(project in history_and_archives for project in excluded_projects)

    def _read_store_file(self, name: str) -> str | None:
        """Return the text of a file in the store, with this change's writes applied, or None if it does not exist."""
        data = self._change.read(self._store.path(name))
        if data is None:
            return None
        return data.decode(errors="backslashreplace")

    def _restore_entry(self, name: str, backup_text: str) -> bool:
        """Restore a diary entry unless the store has it, under a new name if its own is taken. Return True if added."""
        entry = Entry(name, backup_text)
        if self._import_filter.is_excluded_entry(entry):
            self._note_skipped("a diary entry", EXCLUDED_REASON)
            return False
        text = self._clean_entry_text(without_projects(entry, self._import_filter.is_excluded_project))

        name_in_store = name
        stored_text = self._read_store_file(name)
        if stored_text is not None:
            if stored_text.startswith((text, backup_text)):
                return False
            if self._is_same_entry_with_lines_removed(Entry(name, stored_text), entry):
                return False

            day = os.path.basename(name)[:10]
            duplicate_name = self._find_entry_with_text(day, text)
            if duplicate_name:
                self._new_entry_names[name] = f"diary/{duplicate_name}"
                return False
            name_in_store = f"diary/{self._find_free_entry_name(day)}"
            self._new_entry_names[name] = name_in_store

        if not text:
            return False
        self._change.append(name_in_store, text)
        return True

    def _is_same_entry_with_lines_removed(self, stored: Entry, from_backup: Entry) -> bool:
        """True if both are one session's entry, and differ because of a purge here or because the backup is partial."""
        if stored.session != from_backup.session:
            return False
        if stored.started != from_backup.started or stored.folder != from_backup.folder:
            return False
        return bool(self._backup.get("partial")) or tombstones.PURGED in stored.text

    def _find_entry_with_text(self, day: str, text: str) -> str | None:
        """Return the name of the store's diary entry of that day that holds exactly this text, or None."""
        for listing in self._diary.select(EVERY_ENTRY._replace(day=day)):
            if self._diary.read_bytes(listing.name) == text.encode():
                return listing.name
        return None

    def _find_free_entry_name(self, day: str) -> str:
        """Return a name for a new diary entry of that day that neither the store nor this change uses."""
        name = self._diary.reserve_entry_name(day)
        while self._read_store_file(f"diary/{name}") is not None:
            name = self._diary.reserve_entry_name(day)
        return name

    def _update_citations_of_renamed_entries(self) -> None:
        """Make the backup's patterns cite each diary entry by the name under which it was restored."""
        new_names = self._new_entry_names
        if not new_names:
            return
        for record in self._source.records:
            record["source_diaries"] = [new_names.get(name, name) for name in record.get("source_diaries", ())]
            for sighting in record.get("sightings", ()):
                if sighting.get("source") in new_names:
                    sighting["source"] = new_names[sighting["source"]]

    def _merge_tombstones(self, backup_text: str) -> None:
        """Add the backup's record of purges to the store's.

        They are not used to filter this import: what the backup holds was saved after those purges.
        """
        ours = tombstones.Tombstones(self._store).document
        theirs = tombstones.parse(backup_text.encode(), f"The backup's {tombstones.FILE_NAME}")
        merged = tombstones.merge_purges(theirs, ours)
        if merged != ours:
            self._change.write(self._store.path(tombstones.FILE_NAME), files.encode_json_file(merged))

    def _merge_processed_log(self, backup_text: str) -> None:
        """Append the backup's lines that the store's log of reflected entries lacks."""
        stored_lines = set((self._read_store_file(_PROCESSED_LOG) or "").splitlines())
        new_lines = [f"{line}\n" for line in redact.redact_text(backup_text).splitlines() if line not in stored_lines]
        if new_lines:
            self._change.append_lines(_PROCESSED_LOG, "".join(new_lines))

    def _restore_file_if_missing(self, name: str, backup_text: str) -> None:
        """Restore a report, the settings or a similar file, unless the store has a file of that name."""
        stored_text = self._read_store_file(name)
        text = self._clean_file_text(name, backup_text)
        if stored_text is not None:
            if name in TOP_LEVEL_FILES and not stored_text.startswith((backup_text, text)):
                self._note_skipped(name, "this store has its own")
            return

        if text:
            is_bookkeeping = name in TOP_LEVEL_FILES and name != SETTINGS_FILE
            self._change.append(name, text, undoable=not is_bookkeeping)

    def _restore_archive_if_missing(self, name: str, contents: archive.ArchiveContents) -> None:
        """Restore a compaction's archive without secrets or purged text, unless it names a file outside the store."""
        names_only_store_files = all(_may_be_named_in_archive(file_name) for file_name in (name, *contents))
        if not names_only_store_files or not name.startswith(f"{archive.FOLDER}/"):
            self._note_skipped(name, "not a file of the store")
            return
        if self._read_store_file(name) is not None:
            return

        clean_contents = {}
        for file_name, versions in contents.items():
            clean_contents[file_name] = [self._clean_file_text(file_name, text) for text in versions]
        self._change.write(self._store.path(name), archive.pack(clean_contents))

    def _clean_file_text(self, name: str, text: str) -> str:
        """Return the text of one of the backup's files without secrets and, where it holds prose, purged sentences."""
        if name == history.FILE_NAME:
            return "".join(self._clean_history_lines(text))
        if name.startswith("diary"):
            return self._clean_entry_text(Entry(name, text))
        if name in TOP_LEVEL_FILES:
            return redact.redact_text(text)
        return self._import_filter.scrub_text(redact.redact_text(text))

    def _clean_entry_text(self, entry: Entry) -> str:
        """Return a diary entry's text without secrets, and without the sentences that were purged since it began."""
        return self._import_filter.scrub_text(redact.redact_text(entry.text), entry.started)

    def _clean_history_lines(self, history_text: str) -> Iterator[str]:
        """Yield each line of the backup's history without secrets or purged records, and marked as final."""
        for record in _parse_history(history_text):
            # It changed another store's files, so it can't be undone here.
            final_record = history.without_steps(record, self._is_step_of_purged_record) | {"final": True}
            clean_record = self._import_filter.scrub_record(redact.redact_json(final_record))
            yield files.encode_json_line(clean_record).decode() + "\n"

    def _is_step_of_purged_record(self, step: history.HistoryStep) -> bool:
        """True if a step in history is about a pattern or rule that was purged from this store."""
        for side in ("before", "after"):
            if step[side] and self._import_filter.was_purged(step[side] | {"id": step["id"]}):
                return True
        return False

    def restore_rules(self) -> int:
        """Add the backup's rules to the user's rules file, and return how many were new. Import the patterns first."""
        document = self._backup.get("rules") or {}
        rules_file = self._change.load_rules_file()
        if document and not rules_file.data:
            self._restore_rule_settings(rules_file, document)
        demoted_ids = _find_demoted_rule_ids(self._store)

        added_count = 0
        for raw_rule in document.get("rules") or ():
            try:
                rule = validate_record(Rule, redact.redact_json(raw_rule))
            except InvalidRecord as error:
                self._note_skipped("a rule", str(error))
                continue
            rule_id = records.rule_id(rule)
            if rule_id in rules_file.rules:
                continue

            reason = self._find_reason_to_skip_rule(rule_id, rule, demoted_ids)
            if reason:
                self._note_skipped(f"the rule {rule_id[:8]}", reason)
            else:
                rules_file.rules[rule_id] = self._import_filter.scrub_record(rule)
                added_count += 1

        # If the store had no rules, the backup's choice of rules for the block is kept.
        publish_changed(self._change, reselect=bool(rules_file.original_rules))
        return added_count

    def _restore_rule_settings(self, rules_file: RulesFile, backup_document: JsonObject) -> None:
        """Copy all of the backup's rules.json but its rules into the rules file, unless its settings are not valid."""
        try:
            validate_record(SyncSettings, backup_document.get("sync_settings") or {})
        except InvalidRecord as error:
            self._note_skipped("sync_settings", str(error))
            return
        rules_file.document |= {key: value for key, value in backup_document.items() if key != "rules"}

    def _find_reason_to_skip_rule(self, rule_id: str, rule: Rule, demoted_ids: set[str]) -> str | None:
        """Return why a rule in the backup must not be restored, or None if it may be."""
        pattern = self._change.stored_pattern(rule_id)
        if self._import_filter.is_excluded_project(rule.get("project")):
            return EXCLUDED_REASON
        if not pattern:
            if self._import_filter.was_purged({**rule, "id": rule_id}):
                return PURGED_REASON
            return None

        if self._import_filter.is_excluded_project(pattern.get("project")):
            return EXCLUDED_REASON
        if self._change.is_new(rule_id):
            return None  # Its pattern came with this backup.
        if not pattern["active"] or pattern.get("private"):
            return "it is retired or private here"
        if rule_id in demoted_ids:
            return "it was demoted here; `claude-memory promote` brings it back"
        return None


def _may_quote_any_project(name: str) -> bool:
    """True for the store's history and its reports, which can quote any project without saying which."""
    return name == history.FILE_NAME or name.startswith("reflections/")


def _may_be_named_in_archive(name: str) -> bool:
    """True if the name is that of the history file, or of a file directly in diary/, reflections/ or archive/."""
    return name == history.FILE_NAME or bool(_SAFE_FILE_NAME.fullmatch(name.replace(os.sep, "/")))


def _parse_history(text: str) -> Iterator[history.HistoryRecord]:
    """Yield the valid records in the text of a history file, without holding a second copy of all its lines."""
    lines = (match[0].encode(errors="replace") for match in re.finditer(r"[^\n]+", text))
    return history.parse_records(lines)


def _find_demoted_rule_ids(store: Store) -> set[str]:
    """Return the ids of the rules that a command took out of the user's rules.json, and that have not come back.

    Only history tells them from rules that were lost with the file.
    """
    history_texts = []
    for name in store.list_files(archive.FOLDER):
        contents = archive.unpack(store.read(name) or b"")
        history_texts.append(archive.history_lines_in(contents))
    history_texts.append((store.read(history.FILE_NAME) or b"").decode(errors="replace"))

    demoted_ids = set()
    for record in _parse_history("\n".join(history_texts)):
        for step in record.get("rules", ()):
            if step.get("file") != RULES_SOURCE:
                continue
            # Undoing a promotion or an import removes a rule too, but is no demotion.
            was_removed = not step["after"]
            if was_removed and "undoes" not in record:
                demoted_ids.add(step["id"])
            else:
                demoted_ids.discard(step["id"])
    return demoted_ids
