"""Tells what the user changed on this machine from what changed because a file was lost, emptied or rolled back.

A missing item is not taken for a deleted one: its removal is synced only if history records it. The same goes for a
field that has returned to a value that it had before.
"""

import difflib
from collections import defaultdict
from typing import Any, Literal, NamedTuple, cast

from claude_memory.core.json_data import Fields
from claude_memory.core.memory import add_or_strengthen_guards, guards_of
from claude_memory.core.places import RULES_SOURCE
from claude_memory.diary.entry import Entry
from claude_memory.rules.rules_file import DEFAULT_SETTINGS
from claude_memory.sharing.fields import ABSENT, Disagreement, merge_field
from claude_memory.sharing.sync.conflicts import ACCESS_FIELDS, is_same_except_for_access
from claude_memory.sharing.sync.snapshot import (
    RECORD_PARTS,
    HistoryPosition,
    KeysByPart,
    RecordPart,
    Snapshot,
    SnapshotCodec,
    changed_keys,
)
from claude_memory.store import history
from claude_memory.store.history import HistoryStep
from claude_memory.store.store import Store
from claude_memory.store.tombstones import PURGED

# If a diary entry lacks more captured lines than this, it is taken for an old copy.
_MAX_LINES_DELETED_BY_HAND = 3


class _SyncedRecordKey(NamedTuple):
    part: Literal["patterns", "rules", "settings"]
    id: str


# The settings in rules.json are treated as one more record.
_SETTINGS_KEY = _SyncedRecordKey("settings", "")


def recover_losses(
    store: Store, codec: SnapshotCodec, base: Snapshot, ours: Snapshot, held_back: KeysByPart
) -> KeysByPart:
    """Adjust `base` and `ours` so that the merge brings back what this machine lost by accident. Return those keys.

    A lost item is removed from the base, so that the remote's copy looks new. A field that was rolled back gets the
    base's value again. Records that are in `held_back` are left as they are.
    """
    changed_ids: dict[RecordPart, list[str]] = {}
    for part in RECORD_PARTS:
        record_ids = changed_keys(base.records(part), ours.records(part))
        changed_ids[part] = [key for key in record_ids if key in base.records(part) and key not in held_back[part]]
    local_history = _HistorySinceBase(store, base.last_change, _find_edited_records(base, ours, changed_ids))

    ours.settings = local_history.repair_rolled_back_fields(_SETTINGS_KEY, ours.settings, base.settings)
    restored: KeysByPart = {}
    for part in RECORD_PARTS:
        restored[part] = _recover_records(part, changed_ids[part], base, ours, local_history)
    restored["documents"] = _recover_documents(codec, base, ours, local_history)
    _recover_log_lines(base, ours, local_history)
    return restored


def _find_edited_records(
    base: Snapshot, ours: Snapshot, changed_ids: dict[RecordPart, list[str]]
) -> set[_SyncedRecordKey]:
    """Return the keys of the changed records that were more than just read, and that of the settings if they differ."""
    edited = set()
    for part, record_ids in changed_ids.items():
        for record_id in record_ids:
            if not is_same_except_for_access(base.records(part)[record_id], ours.records(part).get(record_id, {})):
                edited.add(_SyncedRecordKey(part, record_id))
    if base.settings != ours.settings:
        edited.add(_SETTINGS_KEY)
    return edited


def _recover_records(
    part: RecordPart, changed_ids: list[str], base: Snapshot, ours: Snapshot, local_history: "_HistorySinceBase"
) -> set[str]:
    """Repair our rolled-back patterns or rules, and remove the lost ones from the base. Return the ids of both."""
    base_records = base.records(part)
    our_records = ours.records(part)
    restored_ids = set()
    for record_id in changed_ids:
        key = _SyncedRecordKey(part, record_id)
        if record_id in our_records:
            stored = our_records[record_id]
            repaired = local_history.repair_rolled_back_fields(key, stored, base_records[record_id])
            our_records[record_id] = repaired
            if not is_same_except_for_access(stored, repaired):
                restored_ids.add(record_id)
        elif not local_history.was_deleted(key):
            del base_records[record_id]
            restored_ids.add(record_id)
    return restored_ids


def _recover_documents(
    codec: SnapshotCodec, base: Snapshot, ours: Snapshot, local_history: "_HistorySinceBase"
) -> set[str]:
    """Remove from the base each entry or report that this machine has lost or rolled back. Return their paths."""
    lost_paths = set()
    for path in changed_keys(base.documents, ours.documents):
        if _is_document_lost(path, codec, base, ours, local_history):
            del base.documents[path]
            lost_paths.add(path)
    return lost_paths


def _is_document_lost(
    path: str, codec: SnapshotCodec, base: Snapshot, ours: Snapshot, local_history: "_HistorySinceBase"
) -> bool:
    """True if an entry or report is missing here or older than in the base, and history does not explain why."""
    base_blob = base.documents.get(path)
    our_blob = ours.documents.get(path)
    if not base_blob or path in local_history.shortened_paths:
        return False
    if not our_blob:
        return True
    if base_blob not in codec.blobs:
        return False  # The remote has changed it too, so the lines of both versions are merged anyway.

    our_text = codec.blob_text(our_blob)
    base_text = codec.blob_text(base_blob)
    if local_history.has_compaction:
        our_entry = Entry("", our_text)
        if our_entry.session and our_entry.offset == Entry("", base_text).offset:
            return False  # The compaction shortened it.
    return _looks_like_old_copy(our_text, base_text)


def _looks_like_old_copy(our_text: str, base_text: str) -> bool:
    """True if our entry or report seems to be an older or truncated copy of the base's, or another under its name.

    A few captured lines may have been deleted by hand, and notes may have been reworded.
    """
    our_entry = Entry("", our_text)
    base_entry = Entry("", base_text)
    if our_entry.session != base_entry.session or our_entry.offset < base_entry.offset:
        return True
    if our_text.count(PURGED) < base_text.count(PURGED):
        return True
    if len(base_entry.lines) - len(our_entry.lines) > _MAX_LINES_DELETED_BY_HAND:
        return True
    is_cut_within_a_line = base_text.startswith(our_text) and not our_text.endswith("\n")
    if is_cut_within_a_line:
        return True
    if our_text.count(PURGED) > base_text.count(PURGED):
        return False  # A purge explains any missing notes.
    return _lacks_a_note_line(our_entry, base_entry)


def _lacks_a_note_line(our_entry: Entry, base_entry: Entry) -> bool:
    """True if a line of the base entry's notes is missing from our entry, and no similar line has replaced it."""
    our_lines = {line for line in our_entry.notes.split("\n") if line.strip()}
    base_lines = {line for line in base_entry.notes.split("\n") if line.strip()}
    new_lines = our_lines - base_lines
    return any(not difflib.get_close_matches(line, new_lines, n=1) for line in base_lines - our_lines)


def _recover_log_lines(base: Snapshot, ours: Snapshot, local_history: "_HistorySinceBase") -> None:
    """Remove from the base's logs the lines that this machine has lost, so that the merge brings them back."""
    for path, base_lines in base.logs.items():
        if path not in local_history.shortened_paths:
            our_lines = set(ours.logs[path])
            base.logs[path] = [line for line in base_lines if line in our_lines]


class _HistorySinceBase:
    """What this machine's history says was done to some records, and to the diary, since the base."""

    def __init__(self, store: Store, base_position: HistoryPosition | None, wanted: set[_SyncedRecordKey]) -> None:
        """Read the store's history, and keep the steps that concern the `wanted` records."""
        self.shortened_paths: set[str] = set()  # the files from which a command removed text
        self.has_compaction = False
        # In both, the newest step comes first.
        self._steps_since_base: dict[_SyncedRecordKey, list[HistoryStep]] = defaultdict(list)
        self._all_steps: dict[_SyncedRecordKey, list[HistoryStep]] = defaultdict(list)

        # A purge may have removed the base's own change, or history may have been rolled back.
        has_base_change = base_position is not None and _history_has_change(store, base_position.change_id)
        is_since_base = True
        for change in history.read_newest_first(store):
            if base_position and _has_reached_base(change, base_position, has_base_change=has_base_change):
                is_since_base = False
            if not is_since_base and not wanted:
                break

            for key, step in _list_synced_steps(change):
                if key in wanted:
                    self._all_steps[key].append(step)
                    if is_since_base:
                        self._steps_since_base[key].append(step)
            if is_since_base:
                self.shortened_paths |= {removal["name"].replace("\\", "/") for removal in change.get("removed", ())}
                if "archive" in change:
                    self.has_compaction = True

    def was_deleted(self, key: _SyncedRecordKey) -> bool:
        """True if the record's latest step since the base deleted it."""
        steps = self._steps_since_base[key]
        return bool(steps) and steps[0]["after"] is None

    def repair_rolled_back_fields(self, key: _SyncedRecordKey, ours: Fields, base: Fields) -> Fields:
        """Return our record, with the last synced value back in each field that went back to an older value unedited.

        That happens when an old copy of a file is put back.
        """
        repaired = {}
        for name in ours | base:
            value = self._repair_field(key, name, ours, base)
            if value is not ABSENT:
                repaired[name] = value
        return repaired

    def _repair_field(self, key: _SyncedRecordKey, name: str, ours: Fields, base: Fields) -> Any:
        """Return our value of a field if an edit explains it, or else merge in the base's value. It may be ABSENT."""
        our_value = ours.get(name, ABSENT)
        base_value = base.get(name, ABSENT)
        if name == "private" and our_value is True:
            return our_value  # However it became private, a sync never makes a pattern public.

        value_before_edits = self._trace_edits_back(key, name, our_value, base_value)
        if value_before_edits == base_value:
            return our_value
        if name in ACCESS_FIELDS:
            return merge_field(name, ABSENT, our_value, base_value)  # Reading leaves no history.

        was_rolled_back = value_before_edits is ABSENT or self._ever_had_value(key, name, value_before_edits)
        if not was_rolled_back:
            return our_value  # It was edited by hand.

        merged = merge_field(name, value_before_edits, our_value, base_value)
        if not isinstance(merged, Disagreement):
            return merged
        if name == "guard" and name in base:
            return add_or_strengthen_guards(guards_of(base), guards_of(ours))
        return our_value

    def _trace_edits_back(self, key: _SyncedRecordKey, name: str, our_value: Any, base_value: Any) -> Any:
        """Follow a field's recorded edits backwards from our value, and return the value from which they started.

        Stop at the base's value, or at an edit that did not produce the value that followed it.
        """
        value = our_value
        for step in self._steps_since_base[key]:
            if value == base_value:
                break
            before = (step["before"] or {}).get(name, ABSENT)
            after = (step["after"] or {}).get(name, ABSENT)
            if before == after:
                continue
            if after != value:
                break
            value = before
        return value

    def _ever_had_value(self, key: _SyncedRecordKey, name: str, value: Any) -> bool:
        """True if any version of the record in history has this value in the field `name`."""
        for step in self._all_steps[key]:
            for version in (step["before"], step["after"]):
                if version and version.get(name, ABSENT) == value:
                    return True
        return False


def _history_has_change(store: Store, change_id: str) -> bool:
    return any(change["change"] == change_id for change in history.read_newest_first(store, change_id))


def _has_reached_base(change: history.HistoryRecord, base_position: HistoryPosition, *, has_base_change: bool) -> bool:
    """True if this is the base's last change or, where history no longer has that change, one that came before it."""
    if has_base_change:
        return change["change"] == base_position.change_id
    # Times are whole seconds, so within the base's second only the ids tell the order.
    return change["at"] < base_position.at or change["change"] in base_position.earlier_ids_in_same_second


def _list_synced_steps(change: history.HistoryRecord) -> list[tuple[_SyncedRecordKey, HistoryStep]]:
    """Return what a change in history did to each pattern, to each of the user's own rules, and to the settings."""
    steps = [(_SyncedRecordKey("patterns", step["id"]), step) for step in change["patterns"]]
    steps += [
        (_SyncedRecordKey("rules", step["id"]), step) for step in change["rules"] if step.get("file") == RULES_SOURCE
    ]

    setting = change.get("setting")
    if setting and not setting["project"]:
        before = _setting_unless_default(setting["name"], setting["before"])
        after = _setting_unless_default(setting["name"], setting["after"])
        steps.append((_SETTINGS_KEY, HistoryStep(id="", before=before, after=after)))
    return steps


def _setting_unless_default(name: str, value: Any) -> Fields:
    """Return {name: value}, or {} if that is the setting's default value, which a snapshot leaves out."""
    if value == cast(Fields, DEFAULT_SETTINGS).get(name):
        return {}
    return {name: value}
