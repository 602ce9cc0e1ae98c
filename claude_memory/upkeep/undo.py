"""Takes back a change recorded in history."""

import os
from typing import Any

from claude_memory.changes import archive, history
from claude_memory.changes.change import Change
from claude_memory.changes.history import Record
from claude_memory.changes.receipt import Move, receipt
from claude_memory.core import projects
from claude_memory.core.errors import NotFound, Unusable
from claude_memory.index.database import RULES
from claude_memory.rules import block
from claude_memory.rules.publish import publish
from claude_memory.store.store import Store
from claude_memory.upkeep import configure

# Reading and selecting change these by themselves, so they never stand in an undo's way.
_PASSING = ("accessCount", "lastAccessed", "left_out", "tier")


def undo(store: Store, wanted: str | None = None, dry_run: bool = False) -> dict[str, Any]:
    with Change(store, "undo", dry_run) as change:
        record = _find(store, wanted)
        change.notes["undoes"] = record["change"]
        for step in record["patterns"]:
            if step["id"] not in record.get("rescued", ()):
                restored = _reverted(step, change.stored(step["id"]), record)
                if restored:
                    change.put(restored)
                else:
                    change.delete(step["id"])
        moves = []
        if setting := record.get("setting"):
            project = projects.find(setting["project"]) if setting["project"] else None
            if setting["project"] and not project:
                raise Unusable(f"The repository {setting['project']} is gone, so that config can't be undone.")
            moves += configure.apply(change, project, setting["name"], setting["before"])
        moves += _undo_rules(change, record)
        for step in reversed(record["appended"]):
            _take_out(change, step["name"], step["text"].encode())
        if "archive" in record:
            archive.restore(change, record["archive"])
    undone = {key: record[key] for key in ("change", "action", "at")}
    counts = {"patterns": len(record["patterns"]), "rules": len(record["rules"])}
    return {"undone": undone | counts, "receipt": receipt(change, moves)}


def _find(store: Store, wanted: str | None) -> Record:
    undone = set()
    for record in history.newest_first(store):
        if "undoes" in record:
            undone.add(record["undoes"])
        elif record["change"] not in undone and not _only_rescued(record) and record["change"].startswith(wanted or ""):
            if record.get("final"):
                raise NotFound(
                    f"The last change ({record['action']}) can't be undone. Name an earlier one: "
                    "`claude-memory show ID` lists them."
                )
            return record
    raise NotFound(f"No change {wanted!r} is left to undo." if wanted else "Nothing is left to undo.")


def _only_rescued(record: Record) -> bool:
    """A line rescued from a block is now nowhere else, so that is never taken back."""
    return (
        len(record.get("rescued", ())) == len(record["patterns"]) > 0
        and not record["rules"]
        and "setting" not in record
    )


def _reverted(step: Record, current: Any, record: Record) -> Any:
    """The record with the step's fields put back. Later changes to other fields stay."""
    before, after = step["before"], step["after"]
    if current is None:
        return before if after is None else None
    names = history.changed_fields(step) if before and after else {**current, **(after or {})}
    known = after or before
    for name in names:
        if name not in _PASSING and current.get(name) not in (known.get(name), (before or known).get(name)):
            raise Unusable(
                f"The `{name}` of {step['id'][:8]} has changed since that {record['action']}. Nothing was undone. "
                f"Undo the later change first, or use `claude-memory edit` or `forget`."
            )
    if not before or not after:
        return before
    return {
        name: value
        for name, value in {**current, **{name: before.get(name) for name in names}}.items()
        if value is not None or name not in names
    }


def _undo_rules(change: Change, record: Record) -> list[Move]:
    files = {}
    for step in record["rules"]:
        path = step["file"]
        if path not in files:
            repository = None if path == RULES else projects.find(os.path.dirname(path))
            if path != RULES and not (repository and repository.rules_file == path):
                raise Unusable(f"The repository of {path} is gone, so that {record['action']} can't be undone.")
            files[path] = change.rules(repository)
        rules = files[path].rules
        if restored := _reverted(step, rules.get(step["id"]), record):
            rules[step["id"]] = restored
        else:
            rules.pop(step["id"], None)
    moves = [move for file in files.values() for move in publish(change, file, reselect=False)]
    for added in record.get("blocks_added", ()):
        path = added["path"]
        data = change.read(path) or b""
        if (parts := block.split(data, path)) and not parts.body.strip():
            rest = block.without(data, path)
            is_ours = (
                added["new"] and rest.strip() in (b"", added["opening"].strip().encode()) and not os.path.islink(path)
            )
            change.write(path, None if is_ours else rest)
    return moves


def _take_out(change: Change, name: str, text: bytes) -> None:
    path = change.store.path(name)
    if data := change.read(path):
        head, found, tail = data.rpartition(text)
        # An entry that capture has since added to keeps its heading.
        if not found or (not head and tail and name.startswith("diary")):
            raise Unusable(f"{path} has changed since then. Nothing was undone; edit the file itself.")
        change.write(path, head + tail or None)
