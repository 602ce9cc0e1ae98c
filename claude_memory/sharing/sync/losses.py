"""Absence is not deletion. Tells what the user changed from what a lost, emptied or put-back file has changed.

A removal travels only if history records it. So does a return to a value that the field has had before.
"""

import difflib
from collections import defaultdict
from typing import Any, cast

from claude_memory.core.memory import guards_of, with_guards_added
from claude_memory.core.places import RULES
from claude_memory.diary.entry import Entry
from claude_memory.rules.rules_file import DEFAULT_SETTINGS
from claude_memory.sharing import fields
from claude_memory.sharing.fields import ABSENT
from claude_memory.sharing.sync.snapshot import Mark, Record
from claude_memory.store import history
from claude_memory.store.history import Step
from claude_memory.store.store import Store
from claude_memory.store.tombstones import PURGED

SETTINGS = "settings", ""  # of rules.json, as if they were one record
_DELETED_BY_HAND = 3  # lines of an entry, at most


class Recorded:
    """What history says of some records, and of the diary, since the base."""

    def __init__(self, store: Store, since: Mark | None, wanted: set[tuple[str, str]]) -> None:
        self._recent: dict[tuple[str, str], list[Step]] = defaultdict(list)  # the newest first
        self._every: dict[tuple[str, str], list[Step]] = defaultdict(list)
        self._shortened: set[str] = set()
        self._was_compacted = False
        # A purge may have removed the base's own change, or history may have been put back.
        is_whole = not since or any(one["change"] == since.change for one in history.newest_first(store, since.change))
        is_recent = True
        for record in history.newest_first(store):
            if since and (record["change"] == since.change if is_whole else _is_no_later(record, since)):
                is_recent = False
            if not (is_recent or wanted):
                break
            for name, step in _steps(record):
                if name in wanted:
                    self._every[name].append(step)
                    self._recent[name] += [step] if is_recent else []
            if is_recent:
                self._shortened |= {one["name"].replace("\\", "/") for one in record.get("removed", ())}
                self._was_compacted |= "archive" in record

    def deletes(self, part: str, key: str) -> bool:
        return any(step["after"] is None for step in self._recent[part, key][:1])

    def shortens(self, path: str, or_compacts: bool = False) -> bool:
        return path in self._shortened or (or_compacts and self._was_compacted)

    def brought_forward(self, part: str, key: str, ours: Record, base: Record) -> Record:
        """Our record, but with the base's value in each field that has only fallen behind it."""
        values = {name: self._value((part, key), name, ours, base) for name in ours | base}
        return {name: value for name, value in values.items() if value is not ABSENT}

    def _value(self, record: tuple[str, str], name: str, ours: Record, base: Record) -> Any:
        here, was = ours.get(name, ABSENT), base.get(name, ABSENT)
        if name == "private" and here is True:
            return here  # However it came about, a sync never makes a pattern public.
        start = here  # from which the recorded edits led here
        for step in self._recent[record]:
            before, after = ((side or {}).get(name, ABSENT) for side in (step["before"], step["after"]))
            if start == was or (before != after and after != start):
                break
            start = before if before != after else start
        if start == was:
            return here
        sides = (side for step in self._every[record] for side in (step["before"], step["after"]) if side)
        is_old = start is ABSENT or any(side.get(name, ABSENT) == start for side in sides)
        if name in ("accessCount", "lastAccessed"):
            return fields.field(name, ABSENT, here, was)  # Reading leaves no history.
        if not is_old:
            return here  # An edit by hand.
        merged = fields.field(name, start, here, was)
        if not isinstance(merged, fields.Disagreement):
            return merged
        return with_guards_added(guards_of(base), guards_of(ours)) if name == "guard" and name in base else here


def _is_no_later(record: history.Record, since: Mark) -> bool:
    """Times are whole seconds, so within the base's second only the ids tell."""
    return record["at"] < since.at or record["change"] in since.in_that_second


def _steps(record: history.Record) -> list[tuple[tuple[str, str], Step]]:
    found = [(("patterns", step["id"]), step) for step in record["patterns"]]
    found += [(("rules", step["id"]), step) for step in record["rules"] if step.get("file") == RULES]
    if (setting := record.get("setting")) and not setting["project"]:
        name = setting["name"]
        usual = cast(Record, DEFAULT_SETTINGS).get(name)
        before, after = ({name: one} if one != usual else {} for one in (setting["before"], setting["after"]))
        found.append((SETTINGS, Step(id="", before=before, after=after)))
    return found


def is_behind(ours: str, base: str) -> bool:
    """Whether an entry or report is an old copy, or another under the same name. A few captured lines may go."""
    mine, theirs = Entry("", ours), Entry("", base)
    if mine.session != theirs.session or mine.offset < theirs.offset or ours.count(PURGED) < base.count(PURGED):
        return True
    if len(theirs.lines) - len(mine.lines) > _DELETED_BY_HAND or (base.startswith(ours) and not ours.endswith("\n")):
        return True
    kept, before = ({line for line in one.notes.split("\n") if line.strip()} for one in (mine, theirs))
    is_gone = (not difflib.get_close_matches(line, kept - before, n=1) for line in before - kept)
    return ours.count(PURGED) == base.count(PURGED) and any(is_gone)
