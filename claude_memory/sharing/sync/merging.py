"""Merges the remote's snapshot with this machine's, by id and then by field. It never stops on a conflict."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from claude_memory.core import clock
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import RULE_FIELDS
from claude_memory.sharing.fields import merge_lists
from claude_memory.sharing.sync import conflicts, purges, renaming
from claude_memory.sharing.sync.conflicts import is_same_except_for_access
from claude_memory.sharing.sync.edit_times import find_edit_times
from claude_memory.sharing.sync.local import LocalSide
from claude_memory.sharing.sync.snapshot import (
    LOG_PATHS,
    PARTS,
    EditTimes,
    RecordPart,
    RecordsById,
    Snapshot,
    changed_keys,
    item_key,
)
from claude_memory.store import tombstones


class EditConflict(NamedTuple):
    """Both sides edited one field of a record, and the later edit was kept."""

    id: str
    field: str
    kept: Literal["ours", "theirs"]


class MergedSnapshots(NamedTuple):
    """The result of a merge. The two sides differ in the items that this machine holds back."""

    for_this_machine: Snapshot
    for_remote: Snapshot
    base_until_pushed: Snapshot  # the remote as it is now, without the records that were purged
    edit_conflicts: list[EditConflict]
    new_document_paths: dict[str, str]  # by old path


def merge_with_remote(local: LocalSide, remote: Snapshot) -> MergedSnapshots:
    """Merge this machine's snapshot with the remote's, and return what each of them should hold afterwards.

    The snapshot and the base of `local` are changed on the way. `remote` is not.
    """
    base = local.base
    ours = local.snapshot
    theirs = replace(remote)

    purges.apply_other_sides_purges(theirs, ours, base, local.codec)
    purges.apply_other_sides_purges(ours, theirs, base, local.codec)
    purges.remove_reappeared_purged_records(ours, base)
    _remove_remotes_losses_from_base(base, theirs)

    new_paths = renaming.plan_document_renames(local, theirs)
    new_ids = renaming.find_duplicate_patterns(local, theirs)
    renaming.rename_documents(local, new_paths)
    renaming.update_references(local, new_paths, new_ids)

    merger = _SnapshotMerger(local, theirs, duplicate_ids=set(new_ids.values()))
    merged = merger.merge()

    for_remote = local.with_held_back_items_from(theirs, merged)
    for_remote.deleted = _updated_deletion_times(remote, for_remote)
    remote_after_purges = replace(remote, patterns=theirs.patterns, rules=theirs.rules)
    return MergedSnapshots(
        for_this_machine=local.with_held_back_items_from(ours, merged),
        for_remote=for_remote,
        base_until_pushed=local.with_held_back_items_from(base, remote_after_purges),
        edit_conflicts=merger.edit_conflicts,
        new_document_paths=new_paths,
    )


def _remove_remotes_losses_from_base(base: Snapshot, theirs: Snapshot) -> None:
    """Remove from the base each item that the remote lacks with no record of a deletion, so that we send it again.

    An earlier release pushes the accidental loss of a file as if it were a change.
    """
    for part in PARTS:
        base_items = base.items_of(part)
        for key in base_items.keys() - theirs.items_of(part).keys():
            if item_key(part, key) not in theirs.deleted:
                del base_items[key]


def _updated_deletion_times(old_remote: Snapshot, new_remote: Snapshot) -> dict[str, str]:
    """Return when each item was deleted from the remote: earlier deletions that still hold, and those made now."""
    old_keys = _all_item_keys(old_remote)
    new_keys = _all_item_keys(new_remote)
    still_deleted = {key: deleted_at for key, deleted_at in old_remote.deleted.items() if key not in new_keys}
    return still_deleted | dict.fromkeys(old_keys - new_keys, clock.iso_timestamp())


def _all_item_keys(snapshot: Snapshot) -> set[str]:
    """Return the `item_key` of every pattern, rule and document in a snapshot."""
    keys: set[str] = set()
    for part in PARTS:
        keys.update(item_key(part, id_or_path) for id_or_path in snapshot.items_of(part))
    return keys


class _SnapshotMerger:
    """The three-way merge itself, once purges have been applied and names agree."""

    def __init__(self, local: LocalSide, theirs: Snapshot, duplicate_ids: set[str]) -> None:
        """`duplicate_ids` are the ids of the patterns that both sides learned separately."""
        self.edit_conflicts: list[EditConflict] = []
        self._base = local.base
        self._ours = local.snapshot
        self._theirs = theirs
        self._codec = local.codec
        self._held_back = local.held_back
        self._duplicate_ids = duplicate_ids
        self._our_edit_times = find_edit_times(local.store, local.base, local.snapshot, theirs)
        self._merged_edit_times = dict(theirs.edits)

    def merge(self) -> Snapshot:
        """Return the three-way merge of our snapshot and the remote's."""
        base = self._base
        ours = self._ours
        theirs = self._theirs

        patterns = self._merge_records("patterns")
        self._retire_successors_of_restated_patterns(patterns)
        rules = self._align_rules_with_patterns(self._merge_records("rules"), patterns)
        logs = {
            path: merge_lists(base.logs.get(path, []), ours.logs[path], theirs.logs.get(path, [])) for path in LOG_PATHS
        }
        return Snapshot(
            patterns=patterns,
            rules=rules,
            settings=conflicts.merge_record(base.settings, ours.settings, theirs.settings, lambda _: True),
            edits=self._edit_times_of_existing_records(patterns, rules),
            purged=tombstones.merge_purges(ours.purged, theirs.purged),
            renamed=ours.renamed | theirs.renamed,
            machines=theirs.machines,
            logs=logs,
            documents=self._merge_documents(),
        )

    def _merge_records(self, part: RecordPart) -> RecordsById:
        """Return the remote's patterns or rules with this machine's additions, edits and deletions merged in."""
        base_records = self._base.records(part)
        our_records = self._ours.records(part)
        changed_ids = set(changed_keys(base_records, our_records)) - self._held_back[part]

        merged_records = dict(self._theirs.records(part))
        for record_id in sorted(changed_ids):
            merged_record = self._merge_changed_record(part, record_id)
            if merged_record is None:
                merged_records.pop(record_id, None)
            else:
                merged_records[record_id] = merged_record
            self._keep_times_of_surviving_edits(
                item_key(part, record_id), our_records.get(record_id, {}), merged_record or {}
            )
        return merged_records

    def _merge_changed_record(self, part: RecordPart, record_id: str) -> Fields | None:
        """Return the merged version of a record that this machine added, edited or deleted, or None if it is deleted.

        An edit on one side wins over a deletion on the other. Merely reading the record does not.
        """
        base = self._base.records(part).get(record_id)
        ours = self._ours.records(part).get(record_id)
        theirs = self._theirs.records(part).get(record_id)

        if not ours or not theirs:
            only_version = ours or theirs
            if base and only_version and is_same_except_for_access(base, only_version):
                return None
            return only_version

        if theirs == base:
            return ours
        if record_id in self._duplicate_ids:
            base = {}  # The two were learned separately, so their counts add up in full.
        return conflicts.merge_record(base, ours, theirs, partial(self._decide_if_our_edit_wins, part, record_id))

    def _decide_if_our_edit_wins(self, part: RecordPart, record_id: str, field_name: str) -> bool:
        """Return True if we edited the field later than the remote did, and note the conflict for the user."""
        key = item_key(part, record_id)
        our_time = self._our_edit_times.get(key, {}).get(field_name, "")
        their_time = self._theirs.edits.get(key, {}).get(field_name, "")
        is_ours_later = our_time > their_time

        # A pattern and its rule have one id and one text, so a conflict in that text is reported once.
        if field_name == "rule":
            field_name = "pattern"
        conflict = EditConflict(record_id, field_name, kept="ours" if is_ours_later else "theirs")
        if conflict not in self.edit_conflicts and record_id not in self._duplicate_ids:
            self.edit_conflicts.append(conflict)
        return is_ours_later

    def _keep_times_of_surviving_edits(self, key: str, our_record: Fields, merged_record: Fields) -> None:
        """Add to the merged edit times those of our edits to one record that the merge has kept."""
        our_times = self._our_edit_times.get(key, {})
        kept_times = {name: at for name, at in our_times.items() if our_record.get(name) == merged_record.get(name)}
        if kept_times:
            self._merged_edit_times[key] = self._merged_edit_times.get(key, {}) | kept_times

    def _edit_times_of_existing_records(self, patterns: RecordsById, rules: RecordsById) -> EditTimes:
        """Return the merged edit times, without those of ids that are no longer a pattern's or a rule's."""
        edit_times = {}
        for key, times in self._merged_edit_times.items():
            _, _, record_id = key.partition(" ")
            if record_id in patterns or record_id in rules:
                edit_times[key] = times
        return edit_times

    def _retire_successors_of_restated_patterns(self, merged_patterns: RecordsById) -> None:
        """Where one machine replaced a pattern and the other restated it later, retire the replacement instead."""
        for side in (self._ours, self._theirs):
            for pattern_id in changed_keys(self._base.patterns, side.patterns):
                successor_id = side.patterns.get(pattern_id, {}).get("superseded_by", "")
                pattern = merged_patterns.get(pattern_id)
                successor = merged_patterns.get(successor_id)
                if not pattern or not successor:
                    continue
                if _was_restated_after_successor(pattern, successor) and successor_id not in side.rules:
                    retirement = {"active": False, "superseded_by": pattern_id, "retired_at": pattern["last_seen"]}
                    merged_patterns[successor_id] = successor | retirement

    def _align_rules_with_patterns(self, merged_rules: RecordsById, merged_patterns: RecordsById) -> RecordsById:
        """Return the rules, updated to follow their merged patterns, without those of retired or private patterns.

        One side may have promoted a pattern while the other side edited it, retired it or made it private.
        """
        aligned_rules = {}
        for rule_id, rule in merged_rules.items():
            pattern = merged_patterns.get(rule_id)
            if pattern and self._ours.rules.get(rule_id) != self._theirs.rules.get(rule_id):
                if pattern.get("private") or not pattern["active"]:
                    continue
                for side in (self._ours, self._theirs):
                    if rule_id in side.rules and rule_id in side.patterns:
                        rule = _copy_pattern_changes_to_rule(rule, side.patterns[rule_id], pattern)
            aligned_rules[rule_id] = rule
        return aligned_rules

    def _merge_documents(self) -> dict[str, str]:
        """Return the remote's entries and reports with this machine's changes merged in, as blob ids by path."""
        changed_paths = set(changed_keys(self._base.documents, self._ours.documents)) - self._held_back["documents"]
        merged = dict(self._theirs.documents)
        for path in changed_paths:
            base_blob = self._base.documents.get(path)
            our_blob = self._ours.documents.get(path)
            their_blob = self._theirs.documents.get(path)
            if not our_blob:
                # We deleted it. It stays if the remote has changed it.
                if their_blob == base_blob:
                    del merged[path]
            elif not their_blob or their_blob in (our_blob, base_blob):
                merged[path] = our_blob
            else:
                our_text = self._codec.blob_text(our_blob)
                their_text = self._codec.blob_text(their_blob)
                merged[path] = self._codec.add_text_blob(conflicts.merge_document_texts(our_text, their_text))
        return merged


def _was_restated_after_successor(pattern: Fields, successor: Fields) -> bool:
    """True if a pattern and its replacement are both active in one project, and the pattern was last said later."""
    if not pattern["active"] or not successor["active"]:
        return False
    if pattern.get("project") != successor.get("project"):
        return False
    return clock.epoch_seconds(pattern.get("last_seen")) > clock.epoch_seconds(successor.get("last_seen"))


def _copy_pattern_changes_to_rule(rule: Fields, old_pattern: Fields, new_pattern: Fields) -> Fields:
    """Return a copy of the rule that has the pattern's new value in each field where it had the pattern's old value."""
    updated_rule = dict(rule)
    for pattern_field in (*RULE_FIELDS, "project"):
        rule_field = "rule" if pattern_field == "pattern" else pattern_field
        old_value = old_pattern.get(pattern_field)
        new_value = new_pattern.get(pattern_field)
        if new_value != old_value and rule.get(rule_field) == old_value:
            updated_rule[rule_field] = new_value
    return {name: value for name, value in updated_rule.items() if value is not None}
