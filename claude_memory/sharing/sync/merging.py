"""Merges another snapshot with this machine's, by id and by field. It never stops on a conflict."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from claude_memory.core import clock
from claude_memory.core.memory import RULE_FIELDS
from claude_memory.sharing.fields import united
from claude_memory.sharing.sync import conflicts, names, purges
from claude_memory.sharing.sync.local import Local
from claude_memory.sharing.sync.snapshot import (
    LOGS,
    PARTS,
    Record,
    RecordPart,
    Records,
    Snapshot,
    as_bytes,
    as_text,
    differing,
)
from claude_memory.store import tombstones


class Overruled(NamedTuple):
    """Both sides edited one field."""

    id: str
    field: str
    kept: Literal["ours", "theirs"]


class Merge:
    """`here` is what this machine should hold, and `shared` what the remote should."""

    def __init__(self, local: Local, remote: Snapshot) -> None:
        self._local, self._base, self._ours = local, local.base, local.snapshot
        self._theirs = replace(remote)
        self.overruled: list[Overruled] = []
        ours, theirs = self._ours, self._theirs
        purges.clean(theirs, ours, purges.News(ours.purged, to=theirs.purged), local)
        purges.clean(ours, theirs, purges.News(theirs.purged, to=ours.purged), local)
        purges.drop_returned(ours, local)
        self._keep_what_the_remote_lost()
        self.renumbered, twins = names.documents(local, theirs), names.twins(local, theirs)
        names.move(local, self.renumbered)
        names.refer(local, self.renumbered, twins)
        self._twins = set(twins.values())
        self._times, self._edits = local.edit_times(theirs), dict(theirs.edits)
        merged = self._merged()
        self.here, self.shared = self.holding(merged, ours), self.holding(merged, theirs)
        self.shared.deleted = _deletions(remote, self.shared)
        # The base until the push lands: the remote, but for what was purged.
        self.common = self.holding(replace(remote, patterns=theirs.patterns, rules=theirs.rules), self._base)

    def _keep_what_the_remote_lost(self) -> None:
        """An earlier release sends the loss of a file. What went with no record of a deletion is sent again."""
        for part in PARTS:
            known, there = getattr(self._base, part), getattr(self._theirs, part)
            for key in known.keys() - there.keys():
                if f"{part} {key}" not in self._theirs.deleted:
                    del known[key]

    def holding(self, snapshot: Snapshot, source: Snapshot) -> Snapshot:
        """With what this machine holds back as `source` has it."""
        result = replace(snapshot)
        for part, held in self._local.held.items():
            if held:
                kept = {key: one for key, one in getattr(snapshot, part).items() if key not in held}
                setattr(result, part, kept | {key: one for key, one in getattr(source, part).items() if key in held})
        return result

    def _merged(self) -> Snapshot:
        base, ours, theirs = self._base, self._ours, self._theirs
        patterns = self._records("patterns")
        self._retire_overtaken_successors(patterns)
        rules = self._agreeing(self._records("rules"), patterns)
        return Snapshot(
            patterns=patterns,
            rules=rules,
            settings=conflicts.record(base.settings, ours.settings, theirs.settings, is_ours_later=lambda _: True),
            edits={
                key: one
                for key, one in self._edits.items()
                if (name := key.partition(" ")[2]) in patterns or name in rules
            },
            purged=tombstones.united(ours.purged, theirs.purged),
            renamed=ours.renamed | theirs.renamed,
            machines=theirs.machines,
            logs={one: united(base.logs.get(one, []), ours.logs[one], theirs.logs.get(one, [])) for one in LOGS},
            documents=self._documents(),
        )

    def _records(self, part: RecordPart) -> Records:
        base, ours, theirs = (side.records(part) for side in (self._base, self._ours, self._theirs))
        merged = dict(theirs)
        for key in sorted(set(differing(base, ours)) - self._local.held[part]):
            old, here, there = base.get(key), ours.get(key), theirs.get(key)
            if here and there and there != old:
                since = {} if key in self._twins else old
                merged[key] = conflicts.record(since, here, there, partial(self._is_ours_later, part, key))
            elif here and (there or not old or not conflicts.is_only_read(old, here)):
                merged[key] = here
            elif there and old and conflicts.is_only_read(old, there):
                del merged[key]
            self._note_edits(f"{part} {key}", here or {}, merged.get(key, {}))
        return merged

    def _retire_overtaken_successors(self, patterns: Records) -> None:
        """One machine replaced a rule, and the other said that rule again later. So its successor gives way to it."""
        for side in (self._ours, self._theirs):
            for key in differing(self._base.patterns, side.patterns):
                heir_id = side.patterns.get(key, {}).get("superseded_by", "")
                revived, heir = patterns.get(key), patterns.get(heir_id)
                if not (revived and heir and revived["active"] and heir["active"]) or heir_id in side.rules:
                    continue
                is_later = clock.seconds(revived.get("last_seen")) > clock.seconds(heir.get("last_seen"))
                if is_later and revived.get("project") == heir.get("project"):
                    retirement = {"active": False, "superseded_by": key, "retired_at": revived["last_seen"]}
                    patterns[heir_id] = heir | retirement

    def _note_edits(self, name: str, ours: Record, merged: Record) -> None:
        known = self._edits.get(name, {})
        if times := {one: at for one, at in self._times.get(name, {}).items() if ours.get(one) == merged.get(one)}:
            self._edits[name] = known | times

    def _is_ours_later(self, part: RecordPart, key: str, field: str) -> bool:
        ours, theirs = (times.get(f"{part} {key}", {}).get(field, "") for times in (self._times, self._theirs.edits))
        overruled = Overruled(key, "pattern" if field == "rule" else field, "ours" if ours > theirs else "theirs")
        if overruled not in self.overruled and key not in self._twins:
            self.overruled.append(overruled)
        return bool(ours > theirs)

    def _agreeing(self, rules: Records, patterns: Records) -> Records:
        """The rules, matched to their patterns: one side may have promoted what the other edited, retired or hid."""
        agreeing = {}
        for key, rule in rules.items():
            pattern, sides = patterns.get(key), (self._ours, self._theirs)
            if pattern and self._ours.rules.get(key) != self._theirs.rules.get(key):
                if pattern.get("private") or not pattern["active"]:
                    continue
                for side in sides:
                    if key in side.rules and key in side.patterns:
                        rule = _handed_on(rule, side.patterns[key], pattern)
            agreeing[key] = rule
        return agreeing

    def _documents(self) -> dict[str, str]:
        base, ours, theirs = self._base.documents, self._ours.documents, self._theirs.documents
        merged = dict(theirs)
        for path in set(differing(base, ours)) - self._local.held["documents"]:
            here, there = ours.get(path), theirs.get(path)
            if here and there and there not in (here, base.get(path)):
                sides = (as_text(self._local.codec.blobs[blob]) for blob in (here, there))
                merged[path] = self._local.keep(as_bytes(conflicts.united_text(*sides)))
            elif here:
                merged[path] = here
            elif there == base[path]:
                del merged[path]
        return merged


def _deletions(remote: Snapshot, shared: Snapshot) -> dict[str, str]:
    before, after = ({f"{part} {key}" for part in PARTS for key in getattr(one, part)} for one in (remote, shared))
    return {name: at for name, at in remote.deleted.items() if name not in after} | dict.fromkeys(
        before - after, clock.stamp()
    )


def _handed_on(rule: Record, before: Record, after: Record) -> Record:
    """The rule, updated to follow its pattern in each field where it said the same."""
    rule = dict(rule)
    for name in (*RULE_FIELDS, "project"):
        own = "rule" if name == "pattern" else name
        if rule.get(own) == before.get(name) != after.get(name):
            rule[own] = after.get(name)
    return {name: one for name, one in rule.items() if one is not None}
