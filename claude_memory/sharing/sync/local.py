"""This machine's side of a sync: reads the store as a snapshot, and writes the merged snapshot in the same change."""

import os
from dataclasses import replace
from typing import cast

from claude_memory.core import files, known_projects, projects, remotes
from claude_memory.core.errors import Unusable
from claude_memory.core.json_data import Fields
from claude_memory.core.known_projects import KnownProjects
from claude_memory.core.models import InvalidRecord, Pattern, Rule
from claude_memory.diary import entry
from claude_memory.diary.entry import Entry
from claude_memory.patterns import patterns_file
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import DEFAULT_SETTINGS, RulesFile
from claude_memory.sharing.fields import PLACEMENT_FIELDS
from claude_memory.sharing.sync import conflicts, git, losses, withheld
from claude_memory.sharing.sync.snapshot import (
    ENTRY_HEADING_LENGTH,
    LOG_PATHS,
    PARTS,
    PROCESSED_LOG,
    RECORD_PARTS,
    KeysByPart,
    RecordPart,
    RecordsById,
    Snapshot,
    SnapshotCodec,
    changed_keys,
    decode_lines,
    decode_losslessly,
    encode_lines,
    is_document_path,
)
from claude_memory.store import history, tombstones
from claude_memory.store.change import Change


def parse_patterns_file(data: bytes | None, codec: SnapshotCodec) -> tuple[RecordsById, list[bytes]]:
    """Return the valid patterns in patterns.jsonl by id, and the lines that are not valid."""
    patterns = {}
    invalid_lines = []
    for _, line in patterns_file.numbered_lines(data or b""):
        try:
            pattern = codec.parse_pattern(line)
        except InvalidRecord:
            invalid_lines.append(line)
        else:
            patterns[pattern["id"]] = pattern
    return patterns, invalid_lines


def _rules_without_placement(rules_file: RulesFile) -> RecordsById:
    """Return the file's rules by id, each with its id and without the fields that every machine works out itself."""
    rules: RecordsById = {}
    for rule_id, rule in rules_file.rules.items():
        synced_fields = {name: value for name, value in rule.items() if name not in PLACEMENT_FIELDS}
        rules[rule_id] = {"id": rule_id} | synced_fields
    return rules


class LocalSide:
    """This machine's store, as one side of a sync.

    `snapshot` is what the machine contributes to the merge. What it has lost by accident is removed from `base`, so
    that the merge brings it back.
    """

    def __init__(
        self, change: Change, codec: SnapshotCodec, base: Snapshot, theirs: Snapshot, *, shares_diary: bool, as_is: bool
    ) -> None:
        """Read the store and prepare its snapshot for the merge. With `as_is`, nothing counts as lost by accident."""
        self.change = change
        self.store = change.store
        self.codec = codec
        self.base = base
        self.shares_diary = shares_diary
        # The items that are neither sent nor changed here, such as those of excluded projects.
        self.held_back: KeysByPart = {part: set() for part in PARTS}
        # The items that this machine has lost by accident, and gets back.
        self.restored: KeysByPart = {part: set() for part in PARTS}
        self._invalid_pattern_lines: list[bytes] = []
        # By session, the full text of each diary entry of which only a part is sent.
        self._full_entry_texts_by_session: dict[str, str] = {}

        if self.store.settings_error:
            raise Unusable(self.store.settings_error)  # The unreadable settings may exclude a project.
        change.apply_project_renames()
        self._on_disk = self._read_store()
        self.snapshot = self._on_disk.copy()
        if shares_diary or self.snapshot.purged != theirs.purged:
            codec.load_missing_blobs(theirs.documents.values())

        for part in RECORD_PARTS:
            self._withhold_from_records(part)
        self._hold_back_damaged_patterns()
        self._withhold_from_documents()
        self._withhold_from_logs()
        self._stripped = self.snapshot.copy()

        if not shares_diary:
            base.documents = {}
            base.logs = {}
        if not as_is:
            self.restored = losses.recover_losses(self.store, codec, base, self.snapshot, self.held_back)

    def _full_path(self, synced_path: str) -> str:
        """Convert a path as the remote spells it, with forward slashes, to the file's path in the store."""
        return self.store.path(*synced_path.split("/"))

    def _read_store(self) -> Snapshot:
        """Return a snapshot of the store's files. It has documents and log lines only if the diary is shared."""
        patterns = self._read_patterns()
        rules_file = self.change.load_rules_file()
        renamed_projects = self._read_project_renames()
        defaults = cast(Fields, DEFAULT_SETTINGS)
        snapshot = Snapshot(
            patterns=patterns,
            rules=_rules_without_placement(rules_file),
            settings={name: value for name, value in rules_file.settings.items() if value != defaults.get(name)},
            purged=tombstones.load(self.store),
            renamed=renamed_projects,
            logs={path: [] for path in LOG_PATHS},
        )
        if self.shares_diary:
            snapshot.logs = {path: decode_lines(self.change.read(self._full_path(path))) for path in LOG_PATHS}
            snapshot.documents = self._read_documents()
        return snapshot

    def _read_patterns(self) -> RecordsById:
        """Return the store's patterns by id, and note the lines of patterns.jsonl that are not valid."""
        data = self.change.read(self.store.patterns_file)
        patterns, self._invalid_pattern_lines = parse_patterns_file(data, self.codec)

        # The file does not yet show what this change has folded in from the inbox, or moved to a renamed project.
        for pattern_id in self.change.touched_ids:
            pattern = self.change.stored_pattern(pattern_id)
            if pattern:
                patterns[pattern_id] = dict(pattern)
        return patterns

    def _read_project_renames(self) -> dict[str, str]:
        """Return each renamed project's new name by its old name, where both names may be sent to other machines."""
        renames = KnownProjects(self.store.read(known_projects.FILE_NAME)).renamed
        return {old: new for old, new in renames.items() if self._may_send_name(old) and self._may_send_name(new)}

    def _may_send_name(self, project: str) -> bool:
        """True if the project is named by its git remote, not by a local folder, and is not excluded."""
        return remotes.is_remote_name(project) and not os.path.isabs(project) and not self.store.is_excluded(project)

    def _read_documents(self) -> dict[str, str]:
        """Read every diary entry and report into the codec, and return their blob ids by path."""
        blob_ids = {}
        for folder in ("diary", "reflections"):
            if not os.path.isdir(self.store.path(folder)):
                continue
            for dir_entry in os.scandir(self.store.path(folder)):
                path = f"{folder}/{dir_entry.name}"
                if is_document_path(path) and dir_entry.is_file():
                    with open(dir_entry.path, "rb", buffering=0) as file:
                        blob_ids[path] = self.codec.add_blob(file.read())
        return blob_ids

    def _withhold_from_records(self, part: RecordPart) -> None:
        """Hold back the patterns or rules of excluded projects, and strip what may not be sent from changed ones."""
        our_records = self.snapshot.records(part)
        sent_records = self.base.records(part)

        named_projects = {record.get("project") for record in (*our_records.values(), *sent_records.values())}
        excluded_projects = {project for project in named_projects if self.store.is_excluded(project)}
        for record_id, record in (sent_records | our_records).items():
            if record.get("project") in excluded_projects:
                self.held_back[part].add(record_id)

        for record_id in changed_keys(sent_records, our_records):
            if record_id in our_records:
                our_records[record_id] = withheld.strip_record(
                    self.store, our_records[record_id], sent_records.get(record_id, {}), shares_diary=self.shares_diary
                )

    def _hold_back_damaged_patterns(self) -> None:
        """Hold back each pattern that is missing only because its line is not valid, so that it is not deleted."""
        if not self._invalid_pattern_lines:
            return
        for pattern_id in self.base.patterns.keys() - self.snapshot.patterns.keys():
            if any(pattern_id.encode(errors="replace") in line for line in self._invalid_pattern_lines):
                self.held_back["patterns"].add(pattern_id)

    def _withhold_from_documents(self) -> None:
        """Hold back each new or changed entry or report that may not be sent, and prepare the other entries."""
        for path, blob_id in list(self.snapshot.documents.items()):
            if blob_id == self.base.documents.get(path):
                continue
            data = self.codec.blobs[blob_id]
            heading = Entry(path, decode_losslessly(data[:ENTRY_HEADING_LENGTH]))

            if len(data) > files.MAX_DIARY_BYTES:
                self.held_back["documents"].add(path)
            elif self.store.is_excluded(heading.folder) or self.store.is_excluded(heading.repository):
                self.held_back["documents"].add(path)
            elif not path.startswith("reflections/"):
                self._prepare_entry_for_sending(path, decode_losslessly(data), heading)
            elif self.store.excluded_folders:
                # A report may quote any project, and does not say which.
                self.held_back["documents"].add(path)

    def _prepare_entry_for_sending(self, path: str, text: str, heading: Entry) -> None:
        """In the snapshot, strip excluded projects' lines from a diary entry, and make it name its repository."""
        stripped_text = withheld.strip_entry(self.store, text)
        if stripped_text != text:
            self.snapshot.documents[path] = self.codec.add_text_blob(stripped_text)
            self._full_entry_texts_by_session[heading.session] = text

        # The entry's folder means nothing on another machine.
        if not heading.repository and os.path.isabs(heading.folder):
            project = projects.key_for_name(heading.folder)
            if project and not os.path.isabs(project):
                self._add_repository_to_entry(path, stripped_text, project)

    def _add_repository_to_entry(self, path: str, text: str, repository: str) -> None:
        """In the snapshot, add the repository to an entry's heading. If the entry was reflected on, it stays so."""
        new_text = entry.with_repository(text, repository)
        self.snapshot.documents[path] = self.codec.add_text_blob(new_text)

        # The log of entries that were reflected on holds each entry's name and digest.
        name = path.removeprefix("diary/")
        old_digest = Entry(name, text).content_hash
        new_digest = Entry(name, new_text).content_hash
        log_lines = []
        for line in self.snapshot.logs[PROCESSED_LOG]:
            if line.startswith(name):
                line = line.replace(old_digest, new_digest)
            log_lines.append(line)
        self.snapshot.logs[PROCESSED_LOG] = log_lines

    def _withhold_from_logs(self) -> None:
        """Remove the lines about excluded projects from the snapshot's logs."""
        logs = self.snapshot.logs
        for path, lines in logs.items():
            logs[path] = [line for line in lines if not withheld.is_log_line_of_excluded_project(self.store, line)]

    def with_held_back_items_from(self, source: Snapshot, snapshot: Snapshot) -> Snapshot:
        """Return a copy of `snapshot` in which the items that this machine holds back are as `source` has them."""
        result = replace(snapshot)
        for part, held_keys in self.held_back.items():
            if held_keys:
                items = {key: item for key, item in snapshot.items_of(part).items() if key not in held_keys}
                items |= {key: item for key, item in source.items_of(part).items() if key in held_keys}
                setattr(result, part, items)
        return result

    def write_merged(self, merged: Snapshot) -> None:
        """Add to the change all the writes that bring the store's files up to the merged snapshot."""
        wanted = self._restore_withheld(merged)
        changed_pattern_ids = self._write_patterns(wanted)
        self._write_rules_and_settings(wanted, changed_pattern_ids)
        self._write_documents(wanted)
        for path in changed_keys(self._on_disk.logs, wanted.logs):
            self.change.write(self._full_path(path), encode_lines(wanted.logs[path]))
        if wanted.purged != self._on_disk.purged:
            self.change.write(self.store.path(tombstones.FILE_NAME), files.encode_json_file(wanted.purged))
        if wanted.renamed != self._on_disk.renamed:
            self._write_project_renames(wanted.renamed)

    def _restore_withheld(self, merged: Snapshot) -> Snapshot:
        """Return a copy of the merged snapshot, with everything that was stripped before the merge put back."""
        result = merged.copy()
        for part in RECORD_PARTS:
            originals = self._on_disk.records(part)
            stripped = self._stripped.records(part)
            records = result.records(part)
            for key in originals.keys() & records.keys():
                records[key] = withheld.restore_stripped_fields(records[key], originals[key], stripped[key])

        if not self.shares_diary:
            return replace(result, documents={}, logs=self._on_disk.logs)
        self._restore_withheld_entry_lines(result)
        self._restore_withheld_log_lines(result)
        return result

    def _restore_withheld_entry_lines(self, snapshot: Snapshot) -> None:
        """Add back to the merged diary entries the lines that were kept from the remote: those of excluded projects."""
        if not self._full_entry_texts_by_session:
            return
        for path, blob_id in snapshot.documents.items():
            merged_text = self.codec.blob_text(blob_id)
            session = Entry(path, merged_text[:ENTRY_HEADING_LENGTH]).session
            text_with_withheld_lines = self._full_entry_texts_by_session.get(session)
            if text_with_withheld_lines:
                full_text = conflicts.merge_document_texts(merged_text, text_with_withheld_lines)
                snapshot.documents[path] = self.codec.add_text_blob(full_text)

    def _restore_withheld_log_lines(self, snapshot: Snapshot) -> None:
        """Put the lines about excluded projects back at the start of the snapshot's logs."""
        for path, lines in self._on_disk.logs.items():
            withheld_lines = [line for line in lines if withheld.is_log_line_of_excluded_project(self.store, line)]
            if withheld_lines:
                snapshot.logs[path] = list(dict.fromkeys([*withheld_lines, *snapshot.logs[path]]))

    def _write_patterns(self, merged: Snapshot) -> list[str]:
        """Store or delete each pattern that the merge has changed, and return their ids."""
        is_first_sync = not self.base.machines
        changed_ids = changed_keys(self._on_disk.patterns, merged.patterns)
        for pattern_id in changed_ids:
            if pattern_id not in merged.patterns:
                # A pattern that was purged or got a new id has left the snapshot, and must not be copied to history.
                self.change.delete(pattern_id, in_history=pattern_id in self.snapshot.patterns)
                continue

            old_pattern = self._on_disk.patterns.get(pattern_id)
            new_pattern = merged.patterns[pattern_id]
            if old_pattern:
                in_history = not conflicts.is_same_except_for_access(old_pattern, new_pattern)
            else:
                in_history = not is_first_sync
            self.change.put_unchecked(cast(Pattern, new_pattern), in_history=in_history)

        if changed_ids:
            self.change.write_index_json()
        return changed_ids

    def _write_rules_and_settings(self, merged: Snapshot, changed_pattern_ids: list[str]) -> None:
        """Bring the user's rules file up to the merged snapshot, and render its block if that may have changed."""
        rules_file = self.change.load_rules_file()
        for rule_id in changed_keys(self._on_disk.rules, merged.rules):
            if rule_id in merged.rules:
                rules_file.rules[rule_id] = cast(Rule, merged.rules[rule_id])
            else:
                del rules_file.rules[rule_id]
        for name in changed_keys(self._on_disk.settings, merged.settings):
            rules_file.set_setting(name, merged.settings.get(name, DEFAULT_SETTINGS.get(name)))

        if rules_file.is_modified or rules_file.rules.keys() & changed_pattern_ids:
            publish(self.change, rules_file)

        # A rule that was purged or got a new id has left the snapshot, and must not be copied to history.
        vanished_ids = self._on_disk.rules.keys() - self.snapshot.rules.keys()
        if vanished_ids:
            rules_file.original_rules = {
                key: rule for key, rule in rules_file.original_rules.items() if key not in vanished_ids
            }
            self.change.write(rules_file.path, rules_file.serialize())

    def _write_documents(self, merged: Snapshot) -> None:
        """Write or delete each entry or report that the merge has changed. Raise if one was edited meanwhile."""
        for path in changed_keys(self._on_disk.documents, merged.documents):
            full_path = self._full_path(path)
            current_data = self.change.read(full_path) or b""
            expected_blob_id = self._on_disk.documents.get(path, git.compute_blob_id(b""))
            if git.compute_blob_id(current_data) != expected_blob_id:
                raise Unusable(f"{full_path} was edited while this command ran. Run it again.")

            if path in merged.documents:
                self.change.write(full_path, self.codec.blobs[merged.documents[path]])
                continue
            if path in self.base.documents:
                # Another machine deleted it. History keeps the text, so that `undo` can bring it back.
                removal = history.AppendedText(name=path, text=current_data.decode(errors="replace"))
                self.change.history_notes.setdefault("removed", []).append(removal)
            self.change.write(full_path, None)

    def _write_project_renames(self, merged_renames: dict[str, str]) -> None:
        """Save the merged renames of projects, and keep the renames that are never synced."""
        known = KnownProjects(self.change.read(known_projects.file_path()))
        unsynced_renames = {old: new for old, new in known.renamed.items() if old not in self._on_disk.renamed}
        known.renamed = unsynced_renames | merged_renames
        self.change.write(known_projects.file_path(), known.serialize())
