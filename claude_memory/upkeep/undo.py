"""Takes back a change recorded in history. An undo is such a change too."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.core import known_projects, projects
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.core.places import RULES
from claude_memory.diary.diary import Diary
from claude_memory.rules import block
from claude_memory.rules.publish import publish
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store import archive, history
from claude_memory.store.change import Change
from claude_memory.store.history import Record
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.store import Store
from claude_memory.upkeep import configure, relocate

# Reading, selecting and upgrading change these by themselves, so they never stand in an undo's way.
_PASSING = ("accessCount", "lastAccessed", "left_out", "tier", "shared_with", "exception_to", "own_exception_to")


class Named(NamedTuple):
    id: str
    text: str


class TakenBack(NamedTuple):
    change: str
    action: str
    at: str
    patterns: int
    rules: int
    texts: list[Named]  # of those that the actor may see
    setting: str | None


class Undone(NamedTuple):
    undone: TakenBack
    change: str | None  # the undo's own id; a dry run has none
    receipt: Receipt


class PastChange(NamedTuple):
    what: TakenBack
    by: str
    is_undone: bool
    can_undo: bool


def past(store: Store) -> list[PastChange]:
    """Every change, the newest first. For a person: it does not hide what is private."""
    with store:
        records = list(history.newest_first(store))
        standing = {record["change"] for record in _in_effect(store)}
    found, later = [], _Later(store)
    for record in records:
        hidden = _excluded_ids(store, record)
        stands = record["change"] in standing
        can_undo = (
            stands
            and not _only_brought(record)
            and not record.get("final")
            and not _only_rescued(record)
            and later.leaves(record)
        )
        found.append(PastChange(_described(record, hidden), record["by"], not stands, can_undo))
    return found


class _Later:
    """The records as they are now, which may have moved on from a past change."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, Catalog(store).db
        self._rules: dict[str, dict[str, Any]] = {}

    def leaves(self, record: Record) -> bool:
        """Whether it can still be taken back."""
        try:
            for step in history.steps(record):
                _reverted(step, self._now(step), record, set())
        except Unusable:
            return False
        return True

    def _now(self, step: history.Step) -> Any:
        if "file" not in step:
            return rows.pattern(self._db, step["id"])
        path = self._store.rules_file if step["file"] == RULES else step["file"]
        if path not in self._rules:
            if not os.path.exists(path):
                raise Unusable(f"{path} is gone.")
            self._rules[path] = RulesFile.load(path, None).rules
        return self._rules[path].get(step["id"])


def described(store: Store, wanted: str) -> TakenBack:
    record = _find(store, wanted, redo=False)
    return _described(record, _excluded_ids(store, record))


def _excluded_ids(store: Store, record: Record) -> set[str]:
    steps = history.steps(record)
    return {step["id"] for step in steps if store.excludes((step["after"] or step["before"]).get("project"))}


def undo(store: Store, wanted: str | None = None, dry_run: bool = False, redo: bool = False) -> Undone:
    if wanted and redo:
        raise BadInput("Give a change or --redo, not both.")
    with store:
        record = _find(store, wanted, redo)
        # Opened first, since indexing it is no part of the change's transaction.
        diary = Diary(store) if relocate.moved_entries_or_pages(record) else None
        with Change(store, "undo", dry_run) as change:
            hidden = _hidden_ids(change, record)
            change.notes["undoes"] = record["change"]
            if _is_plain_undo(record):
                change.notes["redo"] = True
            _undo_patterns(change, record, hidden)
            moves = _undo_setting(change, record) + _undo_rules(change, record, hidden)
            _remove_added_blocks(change, record)
            _undo_appends(change, record)
            _undo_compaction(change, record)
            if diary:
                relocate.take_back(change, diary, record)
        own_id = None if dry_run else next(history.newest_first(store))["change"]
    made = receipt(change, [move for move in moves if move.id not in hidden])
    if hidden or store.actor.is_agent:
        # The lines around a change may be private too.
        made = made._replace(diff="")
    return Undone(_described(record, hidden), own_id, made)


def _find(store: Store, wanted: str | None, redo: bool) -> Record:
    for record in _in_effect(store):
        if not _is_within_reach(store, record) or _only_rescued(record):
            continue
        if wanted:
            is_meant = record["change"].startswith(wanted)
        else:
            # A sync may have run in the background, and is not the last thing that the user did.
            is_meant = _is_plain_undo(record) if redo else "undoes" not in record and record["action"] != history.SYNC
        if is_meant and record.get("final"):
            raise NotFound(
                f"The last change ({record['action']}) can't be undone. Name an earlier one: "
                "`claude-memory show ID` lists them."
            )
        if is_meant:
            return record
    subject = f"No change {wanted!r}" if wanted else "Nothing"
    limit = " An agent can take back only what it did in this session." if store.actor.is_agent else ""
    raise NotFound(f"{subject} is left to {'redo' if redo else 'undo'}.{limit}")


def _in_effect(store: Store) -> Iterator[Record]:
    """The changes that stand, newest first. An undo that was itself undone no longer cancels anything."""
    cancelled = set()
    for record in history.newest_first(store):
        if record["change"] not in cancelled:
            cancelled.add(record.get("undoes"))
            # To take a sync back is to get back what it removed or changed, and never to delete what it brought.
            yield (
                history.without(record, lambda step: not step["before"]) if record["action"] == history.SYNC else record
            )


def _is_plain_undo(record: Record) -> bool:
    return "undoes" in record and not record.get("redo")


def _is_within_reach(store: Store, record: Record) -> bool:
    if not store.actor.is_agent:
        return True
    return bool(record["by"] == store.actor.name and record.get("session") == store.actor.session)


def _only_brought(record: Record) -> bool:
    changed = any(step["before"] for step in history.steps(record)) or "removed" in record
    return record["action"] == history.SYNC and not changed


def _only_rescued(record: Record) -> bool:
    """Whether the change only rescued lines from a block. Those are now nowhere else, so it is never taken back."""
    rescued = record.get("rescued", ())
    did_more = len(record["patterns"]) != len(rescued) or record["rules"] or "setting" in record
    return bool(rescued) and not did_more


def _hidden_ids(change: Change, record: Record) -> set[str]:
    store, hidden = change.store, set()
    for step in history.steps(record):
        for version in filter(None, (step["before"], step["after"], change.stored(step["id"]))):
            if not store.may_show_record(version):
                hidden.add(step["id"])
    return hidden


def _described(record: Record, hidden: set[str]) -> TakenBack:
    texts: dict[str, str] = {}
    for step in history.steps(record):
        version = step["after"] or step["before"]
        if step["id"] not in hidden and step["id"] not in record.get("rescued", ()):
            texts.setdefault(step["id"], version.get("pattern") or version["rule"])
    return TakenBack(
        change=record["change"],
        action=record["action"],
        at=record["at"],
        patterns=len(record["patterns"]),
        rules=len(record["rules"]),
        texts=[Named(key, text) for key, text in texts.items()],
        setting=record["setting"]["name"] if "setting" in record else None,
    )


def _undo_patterns(change: Change, record: Record, hidden: set[str]) -> None:
    for step in record["patterns"]:
        if step["id"] in record.get("rescued", ()):
            continue
        if restored := _reverted(step, change.stored(step["id"]), record, hidden):
            change.put(restored)
        else:
            change.delete(step["id"])


def _reverted(step: history.Step, current: Any, record: Record, hidden: set[str]) -> Any:
    """The pattern or rule with the step's fields put back, or None if it is to go. Later changes to others stay."""
    before, after = _as_named_now(step["before"]), _as_named_now(step["after"])
    if current is None:
        return before if after is None else None
    is_edit = before and after
    names = history.changed_fields(step) if is_edit else list(current | (after or {}))
    for name in names:
        known_values = [side.get(name) for side in (before, after) if side]
        if name not in _PASSING and current.get(name) not in known_values:
            what = "A pattern" if step["id"] in hidden else f"The `{name}` of {step['id'][:8]}"
            raise Unusable(
                f"{what} has changed since that {record['action']}. Nothing was undone. "
                "Undo the later change first, or use `claude-memory edit` or `forget`."
            )
    if not is_edit:
        return before
    restored = dict(current)
    for name in names:
        if before.get(name) is None:
            restored.pop(name, None)
        else:
            restored[name] = before[name]
    return restored


def _as_named_now(version: Any) -> Any:
    has_project = version and version.get("project")
    return version | {"project": known_projects.load().current(version["project"])} if has_project else version


def _undo_setting(change: Change, record: Record) -> list[Move]:
    setting = record.get("setting")
    if not setting:
        return []
    project = projects.find(setting["project"]) if setting["project"] else None
    if setting["project"] and not project:
        raise Unusable(f"The repository {setting['project']} is gone, so that config can't be undone.")
    return configure.apply(change, project, setting["name"], setting["after"], setting["before"])


def _undo_rules(change: Change, record: Record, hidden: set[str]) -> list[Move]:
    paths = dict.fromkeys(step["file"] for step in record["rules"])
    files = {path: _rules_file(change, path, record) for path in paths}
    for step in record["rules"]:
        rules = files[step["file"]].rules
        if restored := _reverted(step, rules.get(step["id"]), record, hidden):
            rules[step["id"]] = restored
        else:
            rules.pop(step["id"], None)
    return [move for file in files.values() for move in publish(change, file, reselect=False)]


def _rules_file(change: Change, path: str, record: Record) -> RulesFile:
    if path == RULES:
        return change.rules()
    repository = projects.find(os.path.dirname(path))
    if not repository or repository.rules_file != path:
        raise Unusable(f"The repository of {path} is gone, so that {record['action']} can't be undone.")
    return change.rules(repository)


def _remove_added_blocks(change: Change, record: Record) -> None:
    for added in record.get("blocks_added", ()):
        path = added["path"]
        data = change.read(path) or b""
        parts = block.split(data, path)
        if parts and not parts.body.strip():
            rest = block.without(data, path)
            holds_only_ours = rest.strip() in (b"", added["opening"].strip().encode())
            should_go = added["new"] and holds_only_ours and not os.path.islink(path)
            change.write(path, None if should_go else rest)


def _undo_appends(change: Change, record: Record) -> None:
    for step in reversed(record["appended"]):
        _take_out(change, step["name"], step["text"].encode())
    if record["appended"]:
        change.notes["removed"] = record["appended"]
    for step in record.get("removed", ()):
        path = change.store.path(step["name"])
        if step["text"].startswith("# ") and change.read(path):
            raise Unusable(f"{path} has been written anew since then. Nothing was undone.")
        change.append(step["name"], step["text"])


def _take_out(change: Change, name: str, text: bytes) -> None:
    path = change.store.path(name)
    if data := change.read(path):
        head, found, tail = data.rpartition(text)
        # An entry that capture has since added to keeps its heading.
        would_lose_heading = name.startswith("diary") and tail and not head
        if not found or would_lose_heading:
            raise Unusable(f"{path} has changed since then. Nothing was undone; edit the file itself.")
        change.write(path, head + tail or None)


def _undo_compaction(change: Change, record: Record) -> None:
    if name := record.get("archive"):
        archive.restore(change, name)
        change.notes["restored"] = name
    elif name := record.get("restored"):
        archive.apply_again(change, name)
        change.notes["archive"] = name
