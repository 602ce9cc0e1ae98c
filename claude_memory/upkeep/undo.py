"""Undoes a change that history records, and lists past changes. An undo is itself a change, which can be undone."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.core import known_projects, projects
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.places import RULES_SOURCE
from claude_memory.diary.diary import Diary
from claude_memory.rules import block
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store import archive, history
from claude_memory.store.change import Change
from claude_memory.store.history import HistoryRecord
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.store import Store
from claude_memory.upkeep import configure, relocate

# Reading, selecting and upgrading change these fields by themselves, so a later change to one never prevents an undo.
_AUTOMATIC_FIELDS = (
    "accessCount", "lastAccessed", "left_out", "tier", "shared_with", "exception_to", "own_exception_to",
)  # fmt: skip


class ChangedText(NamedTuple):
    """The id and text of a pattern or rule that a change touched."""

    id: str
    text: str


class ChangeDescription(NamedTuple):
    """What a past change did, as it is shown to the user."""

    change: str  # its id
    action: str
    at: str
    patterns: int  # how many it touched
    rules: int
    texts: list[ChangedText]  # only of the patterns and rules that the actor may see
    setting: str | None  # the name of the setting that it changed


class Undone(NamedTuple):
    """The result of `undo`."""

    undone: ChangeDescription
    change: str | None  # the undo's own id; a dry run has none
    receipt: Receipt


class PastChange(NamedTuple):
    """One row of the list of past changes."""

    what: ChangeDescription
    by: str
    is_undone: bool
    can_undo: bool


def undo(store: Store, change_id: str | None = None, dry_run: bool = False, redo: bool = False) -> Undone:
    """Undo the change with this id or id prefix, or else the last change. With `redo`, undo the last undo."""
    if change_id and redo:
        raise BadInput("Give a change or --redo, not both.")

    with store:
        record = _find_change_to_undo(store, change_id, redo=redo)
        diary = None
        if relocate.has_moved_entries_or_pages(record):
            diary = Diary(store)  # It is opened first, since indexing it is no part of the change's transaction.

        with Change(store, "undo", dry_run) as change:
            hidden_ids = _ids_hidden_from_actor(change, record)
            change.history_notes["undoes"] = record["change"]
            if _is_undo_but_not_redo(record):
                change.history_notes["redo"] = True

            _undo_pattern_changes(change, record, hidden_ids)
            moves = _undo_setting_change(change, record) + _undo_rule_changes(change, record, hidden_ids)
            _remove_added_blocks(change, record)
            _undo_appended_and_removed_texts(change, record)
            _undo_compaction_or_its_undo(change, record)
            if diary:
                relocate.undo_entry_and_page_moves(change, diary, record)

        undo_id = None
        if not dry_run:
            undo_id = next(history.read_newest_first(store))["change"]

    undo_receipt = make_receipt(change, [move for move in moves if move.id not in hidden_ids])
    if hidden_ids or store.actor.is_agent:
        undo_receipt = undo_receipt._replace(diff="")  # The lines around a change may be private too.
    return Undone(_describe_record(record, hidden_ids), undo_id, undo_receipt)


def describe_change(store: Store, change_id: str) -> ChangeDescription:
    """Describe the change that `undo` would take back for this id, without the texts of excluded projects."""
    record = _find_change_to_undo(store, change_id, redo=False)
    return _describe_record(record, _ids_in_excluded_projects(store, record))


def list_past_changes(store: Store) -> list[PastChange]:
    """List every change in history, newest first. The list is for a person: it does not hide private patterns."""
    with store:
        records = list(history.read_newest_first(store))
        ids_in_effect = {record["change"] for record in _changes_in_effect(store)}

    checker = _RevertChecker(store)
    past_changes = []
    for record in records:
        description = _describe_record(record, _ids_in_excluded_projects(store, record))
        is_in_effect = record["change"] in ids_in_effect
        can_undo = is_in_effect and _is_undoable_kind(record) and checker.can_revert(record)
        past_changes.append(PastChange(description, record["by"], is_undone=not is_in_effect, can_undo=can_undo))
    return past_changes


class _RevertChecker:
    """Compares past changes with the patterns and rules as they are now, and writes nothing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = Catalog(store).db
        self._rules_by_path: dict[str, dict[str, Rule]] = {}

    def can_revert(self, record: HistoryRecord) -> bool:
        """True unless a pattern or rule that this past change touched has since changed in a conflicting way."""
        try:
            for step in history.all_steps(record):
                _revert_step(step, self._current_version(step), record["action"], hidden_ids=set())
        except Unusable:
            return False
        return True

    def _current_version(self, step: history.HistoryStep) -> Pattern | Rule | None:
        """Return the pattern or rule that a history step touched, as it is now. Raise Unusable if its file is gone."""
        if "file" not in step:
            return rows.find_pattern(self._db, step["id"])

        path = step["file"]
        if path == RULES_SOURCE:
            path = self._store.rules_file
        if path not in self._rules_by_path:
            if not os.path.exists(path):
                raise Unusable(f"{path} is gone.")
            self._rules_by_path[path] = RulesFile.load(path, None).rules
        return self._rules_by_path[path].get(step["id"])


def _find_change_to_undo(store: Store, change_id: str | None, *, redo: bool) -> HistoryRecord:
    """Return the history record of the newest change in effect that the user means. Raise NotFound if there is none."""
    for record in _changes_in_effect(store):
        if not _may_actor_undo(store, record) or _only_rescued_block_lines(record):
            continue
        if not _is_requested_change(record, change_id, redo=redo):
            continue
        if record.get("final"):
            raise NotFound(
                f"The last change ({record['action']}) can't be undone. Name an earlier one: "
                "`claude-memory show ID` lists them."
            )
        return record

    subject = "Nothing"
    if change_id:
        subject = f"No change {change_id!r}"
    if redo:
        message = f"{subject} is left to redo."
    else:
        message = f"{subject} is left to undo."
    if store.actor.is_agent:
        message += " An agent can take back only what it did in this session."
    raise NotFound(message)


def _is_requested_change(record: HistoryRecord, change_id: str | None, *, redo: bool) -> bool:
    """True if a history record has the given id prefix or, with no id, is of the kind that undo or redo looks for."""
    if change_id:
        return record["change"].startswith(change_id)
    if redo:
        return _is_undo_but_not_redo(record)
    # A sync may have run in the background, and is not the last thing that the user did.
    return "undoes" not in record and record["action"] != history.SYNC_ACTION


def _changes_in_effect(store: Store) -> Iterator[HistoryRecord]:
    """Yield the history records that have not been undone, newest first. An undo that was undone cancels nothing."""
    undone_ids = set()
    for record in history.read_newest_first(store):
        if record["change"] in undone_ids:
            continue
        undone_ids.add(record.get("undoes"))

        if record["action"] == history.SYNC_ACTION:
            # Undoing a sync restores what it removed or changed, and never deletes what it added.
            yield history.without_steps(record, lambda step: not step["before"])
        else:
            yield record


def _is_undo_but_not_redo(record: HistoryRecord) -> bool:
    return "undoes" in record and not record.get("redo")


def _may_actor_undo(store: Store, record: HistoryRecord) -> bool:
    """True for a person, who may undo any change, and for an agent only if it made the change in this session."""
    if not store.actor.is_agent:
        return True
    return record["by"] == store.actor.name and record.get("session") == store.actor.session


def _is_undoable_kind(record: HistoryRecord) -> bool:
    """False for a change that is marked final, a sync that only added records, or one that only rescued lines."""
    if record.get("final"):
        return False
    return not _is_sync_that_only_added(record) and not _only_rescued_block_lines(record)


def _is_sync_that_only_added(record: HistoryRecord) -> bool:
    """True if the history record is of a sync that changed and removed nothing."""
    if record["action"] != history.SYNC_ACTION or "removed" in record:
        return False
    return not any(step["before"] for step in history.all_steps(record))


def _only_rescued_block_lines(record: HistoryRecord) -> bool:
    """True if a change only turned handwritten lines of a block into patterns. An undo would lose those lines."""
    rescued_ids = record.get("rescued", ())
    if not rescued_ids or record["rules"] or "setting" in record:
        return False
    return len(record["patterns"]) == len(rescued_ids)


def _ids_in_excluded_projects(store: Store, record: HistoryRecord) -> set[str]:
    """Return the ids of the patterns and rules in a history record that belong to a project the user has excluded."""
    excluded_ids = set()
    for step in history.all_steps(record):
        version = step["after"] or step["before"]
        if store.is_excluded(version.get("project")):
            excluded_ids.add(step["id"])
    return excluded_ids


def _ids_hidden_from_actor(change: Change, record: HistoryRecord) -> set[str]:
    """Return the ids in a history record of which the actor may not see the old, the new or the current version."""
    hidden_ids = set()
    for step in history.all_steps(record):
        for version in (step["before"], step["after"], change.stored_pattern(step["id"])):
            if version and not change.store.may_show_record(version):
                hidden_ids.add(step["id"])
    return hidden_ids


def _describe_record(record: HistoryRecord, hidden_ids: set[str]) -> ChangeDescription:
    """Summarize a history record for display, leaving out the texts of hidden and of rescued patterns."""
    text_by_id: dict[str, str] = {}
    for step in history.all_steps(record):
        if step["id"] not in hidden_ids and step["id"] not in record.get("rescued", ()):
            version = step["after"] or step["before"]
            text_by_id.setdefault(step["id"], version.get("pattern") or version["rule"])

    setting_name = None
    if "setting" in record:
        setting_name = record["setting"]["name"]

    return ChangeDescription(
        change=record["change"],
        action=record["action"],
        at=record["at"],
        patterns=len(record["patterns"]),
        rules=len(record["rules"]),
        texts=[ChangedText(record_id, text) for record_id, text in text_by_id.items()],
        setting=setting_name,
    )


def _undo_pattern_changes(change: Change, record: HistoryRecord, hidden_ids: set[str]) -> None:
    """Restore or delete each pattern that a past change touched, except those rescued from a block."""
    for step in record["patterns"]:
        if step["id"] in record.get("rescued", ()):
            continue
        restored_pattern = _revert_step(step, change.stored_pattern(step["id"]), record["action"], hidden_ids)
        if restored_pattern:
            change.put(restored_pattern)
        else:
            change.delete(step["id"])


def _revert_step(step: history.HistoryStep, current: Any, action: str, hidden_ids: set[str]) -> Any:
    """Return a pattern or rule with one history step reverted, or None if it should not exist.

    `current` is its present version, or None. Later changes to fields that the step did not touch are kept.
    Raise Unusable if a field that the step touched has changed again since.
    """
    before = _with_current_project_name(step["before"])
    after = _with_current_project_name(step["after"])
    if current is None:
        if after is None:  # The step deleted it.
            return before
        return None  # A later change deleted it.

    is_edit = bool(before and after)
    if is_edit:
        touched_fields = history.changed_fields(step)
    else:  # Adding or deleting a record touches all its fields.
        touched_fields = list(current | (after or {}))

    for field in touched_fields:
        expected_values = [version.get(field) for version in (before, after) if version]
        if field not in _AUTOMATIC_FIELDS and current.get(field) not in expected_values:
            raise _changed_since_error(step["id"], field, action, hidden_ids)

    if not is_edit:
        return before
    restored = dict(current)
    for field in touched_fields:
        if before.get(field) is None:
            restored.pop(field, None)
        else:
            restored[field] = before[field]
    return restored


def _changed_since_error(pattern_id: str, field: str, action: str, hidden_ids: set[str]) -> Unusable:
    """Return the error for an undo that a later edit of a field prevents. It does not name a hidden pattern."""
    if pattern_id in hidden_ids:
        subject = "A rule"
    else:
        subject = f"The `{field}` of {pattern_id[:8]}"
    return Unusable(
        f"{subject} has changed since that {action}. Nothing was undone. "
        "Undo the later change first, or use `claude-memory edit` or `forget`."
    )


def _with_current_project_name(old_version: Any) -> Any:
    """Return an old version of a pattern or rule with its project's present name, in case that was renamed."""
    if not old_version or not old_version.get("project"):
        return old_version
    return old_version | {"project": known_projects.load().current_name(old_version["project"])}


def _undo_setting_change(change: Change, record: HistoryRecord) -> list[RuleMove]:
    """Restore the setting that a past change set, if any. Return the rules that enter or leave a block as a result."""
    setting = record.get("setting")
    if not setting:
        return []

    project = None
    if setting["project"]:
        project = projects.find_checkout(setting["project"])
        if not project:
            raise Unusable(f"The repository {setting['project']} is gone, so that config can't be undone.")
    return configure.change_setting(
        change, project, setting["name"], old_value=setting["after"], new_value=setting["before"]
    )


def _undo_rule_changes(change: Change, record: HistoryRecord, hidden_ids: set[str]) -> list[RuleMove]:
    """Restore or remove each rule that a past change touched. Return the rules that enter or leave a block."""
    paths = dict.fromkeys(step["file"] for step in record["rules"])
    rules_file_by_path = {path: _open_rules_file(change, path, record["action"]) for path in paths}

    for step in record["rules"]:
        rules = rules_file_by_path[step["file"]].rules
        restored_rule = _revert_step(step, rules.get(step["id"]), record["action"], hidden_ids)
        if restored_rule:
            rules[step["id"]] = restored_rule
        else:
            rules.pop(step["id"], None)

    moves = []
    for rules_file in rules_file_by_path.values():
        moves += publish(change, rules_file, reselect=False)
    return moves


def _open_rules_file(change: Change, path_in_history: str, action: str) -> RulesFile:
    """Open the user's or a repository's rules file that history names. Raise Unusable if that repository is gone."""
    if path_in_history == RULES_SOURCE:
        return change.load_rules_file()
    repository = projects.find_checkout(os.path.dirname(path_in_history))
    if not repository or repository.rules_file != path_in_history:
        raise Unusable(f"The repository of {path_in_history} is gone, so that {action} can't be undone.")
    return change.load_rules_file(repository)


def _remove_added_blocks(change: Change, record: HistoryRecord) -> None:
    """Remove each block that a past change added and that is now empty, and its file if that was created for it."""
    for added_block in record.get("blocks_added", ()):
        path = added_block["path"]
        data = change.read(path) or b""
        parts = block.split_at_block(data, path)
        if not parts or parts.body.strip():
            continue

        data_without_block = block.remove_block(data, path)
        has_only_our_text = data_without_block.strip() in (b"", added_block["opening"].strip().encode())
        if added_block["new"] and has_only_our_text and not os.path.islink(path):
            change.write(path, None)
        else:
            change.write(path, data_without_block)


def _undo_appended_and_removed_texts(change: Change, record: HistoryRecord) -> None:
    """Remove the texts that a past change appended to files, and append again those that it removed."""
    for appended in reversed(record["appended"]):
        _remove_appended_text(change, appended["name"], appended["text"].encode())
    if record["appended"]:
        change.history_notes["removed"] = record["appended"]

    for removed in record.get("removed", ()):
        path = change.store.path(removed["name"])
        is_start_of_file = removed["text"].startswith("# ")
        if is_start_of_file and change.read(path):
            raise Unusable(f"{path} has been written anew since then. Nothing was undone.")
        change.append(removed["name"], removed["text"])


def _remove_appended_text(change: Change, file_name: str, text: bytes) -> None:
    """Remove the last occurrence of a text from a file of the store, and delete the file if nothing is left."""
    path = change.store.path(file_name)
    data = change.read(path)
    if not data:
        return

    before_text, match, after_text = data.rpartition(text)
    # A diary entry that has grown since then must keep its heading.
    would_lose_heading = file_name.startswith("diary") and after_text and not before_text
    if not match or would_lose_heading:
        raise Unusable(f"{path} has changed since then. Nothing was undone; edit the file itself.")

    remaining_data = before_text + after_text
    change.write(path, remaining_data or None)


def _undo_compaction_or_its_undo(change: Change, record: HistoryRecord) -> None:
    """Restore the archive that a past change wrote, or apply again the archive that a past change restored."""
    if record.get("archive"):
        archive.undo_compaction(change, record["archive"])
        change.history_notes["restored"] = record["archive"]
    elif record.get("restored"):
        archive.redo_compaction(change, record["restored"])
        change.history_notes["archive"] = record["restored"]
