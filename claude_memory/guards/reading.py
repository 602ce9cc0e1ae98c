"""Picks the guarded records out of a source, however damaged it is."""

from __future__ import annotations

import json
import re
import zlib

from claude_memory.core import files, limits, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import LINK_FIELDS, guards_of, links_of
from claude_memory.core.places import PATTERNS, Source
from claude_memory.guards import triggers
from claude_memory.guards.triggers import Trigger
from claude_memory.light_typing import Any
from claude_memory.patterns import patterns_file
from claude_memory.text import globs

Record = dict[str, Any]
# All that decides whether a guard is in force, and what it says.
_DECISIVE = (
    "id",
    "pattern",
    "rule",
    "guard",
    "project",
    "active",
    "status",
    "inferred",
    "private",
    "doubt",
    "adopted",
    "endorsed",
    "why",
)
# What narrows a guard or ends it. After a slip in one of these it holds in full.
_LIMITING = (
    "paths",
    "until",
    "muted",
    "written_in",
    "tags",
    "kind",
    "pinned",
    "confidence",
    "last_seen",
    "promoted_at",
    "shared_with",
    *LINK_FIELDS,
)
# A rule with none of these has no guard, makes no hole, and holds without limits.
_TELLING_IN_A_RULE = ("guard", "paths", "until", "tags", "status", *LINK_FIELDS)
_CHANGED_BY_USE = ("accessCount", "lastAccessed")


def read(source: Source, last_good: Record) -> tuple[Record, Record]:
    """The head and the body of a guard cache."""
    reading, may_pass = _GuardReader(source, last_good), False
    try:
        path = projects.confine(source.path, source.root) if source.root else source.path
        if source.name == PATTERNS:
            reading.patterns(files.read(path) or b"")
        else:
            reading.rules(files.read(path, limits.RULES_BYTES))
    except (Unusable, OSError) as error:
        reading.problem, may_pass = str(error), isinstance(error, OSError)
        reading.records, reading.ids = last_good["records"] | reading.records, last_good["ids"] + reading.ids
    wanted = {glob.removeprefix("!") for record in reading.records.values() for glob in _globs_of(record)}
    prepared = {glob: last_good["globs"].get(glob) or globs.prepare([glob]) for glob in wanted}
    by_id = {identifier: reading.triggers_of(record) for identifier, record in reading.records.items()}
    head = {"triggers": reading.triggers(by_id), "problem": reading.problem, "may_pass": may_pass}
    body = {"records": reading.records, "ids": reading.ids, "globs": prepared, "checked": reading.checked}
    linking: dict[str, list[str]] = {}
    for identifier, record in reading.records.items():
        for name in links_of(record):
            linking.setdefault(name, []).append(identifier)
    return head, body | {"triggers": by_id, "linking": linking}


def _globs_of(record: Record) -> list[str]:
    mutes = [one for some in record.get("muted", {}).values() for one in some]
    return [glob for part in (record, *guards_of(record), *mutes) for glob in part.get("paths", ())]


class _GuardReader:
    def __init__(self, source: Source, last_good: Record) -> None:
        self.source, self.last_good = source, last_good
        self.records: dict[str, Record] = {}
        self.ids: list[str] = []
        self.checked: dict[str, Record] = {}  # by a checksum of the record as written, so that pydantic runs once
        self.notes: list[Record] = []  # that have paths of their own
        self.problem = ""

    def patterns(self, data: bytes) -> None:
        files.refuse_utf16(data, self.source.path)
        starts = {data.rfind(b"\n", 0, found.start()) + 1 for found in patterns_file.BEARS_ON_GUARDS.finditer(data)}
        ends: dict[str, int] = {}
        for start in sorted(starts):
            end = found if (found := data.find(b"\n", start)) >= 0 else len(data)
            line = data[start:end].removeprefix(files.BOM)
            try:
                record = self._take(json.loads(line))
            except (ValueError, RecursionError):
                record = self._last_good(line.decode(errors="replace"), data.count(b"\n", 0, start) + 1)
            if record:
                ends[record["id"]] = end
        self._drop_shadowed(data, ends)

    def _drop_shadowed(self, data: bytes, ends: dict[str, int]) -> None:
        """Of several lines with one id, the last counts."""
        guarded = {identifier.encode(errors="replace"): identifier for identifier in ends}
        for found in re.compile(rb'"id": ?"([^"\n]+)"').finditer(data, min(ends.values(), default=len(data))):
            identifier = guarded.get(found[1])
            if identifier and found.start() > ends[identifier] and _is_whole_line(data, found.start()):
                self.records.pop(identifier, None)

    def rules(self, data: bytes | None) -> None:
        try:
            self._rules(files.parse_object(data, self.source.path))
        except Unusable:
            # The commonest slip is a comma too many, and a file that was never whole has no last good guards.
            mended = re.sub(rb",(?=\s*[}\]])", b"", data or b"")
            if mended != data:
                self._rules(files.parse_object(mended, self.source.path))
            raise

    def _rules(self, document: Record) -> None:
        written = document.get("rules", [])
        if not isinstance(written, list):
            raise Unusable(f"{self.source.path}: `rules` must be a list.")
        for raw in written:
            record = self._take(raw)
            if record or (isinstance(raw, dict) and isinstance(raw.get("id"), str)):
                self.ids.append((record or raw)["id"])

    def _take(self, raw: Any) -> Record | None:
        if not isinstance(raw, dict):
            return None
        if raw.get("paths"):
            self.notes.append(raw)
        telling = ("guard", "muted", *LINK_FIELDS) if self.source.name == PATTERNS else _TELLING_IN_A_RULE
        if not any(map(raw.get, telling)):
            return None
        lasting = {name: value for name, value in raw.items() if name not in _CHANGED_BY_USE}
        key = str(zlib.crc32(files.json_line(lasting)))
        self.checked[key] = self.last_good["checked"].get(key) or self._check(lasting)
        self.problem = self.problem or self.checked[key]["problem"]
        if record := self.checked[key]["record"]:
            self.records[record["id"]] = record
        return record or self._last_good(json.dumps(raw, ensure_ascii=False))

    def _check(self, raw: Record) -> Record:
        """A slip in a field that has no bearing on the guard is named, and does not stop it."""
        problem = ""
        for attempt in (raw, {name: raw[name] for name in _DECISIVE if name in raw}):
            try:
                record = self._validated(attempt)
            except ValueError as error:
                if raw.get("guard"):
                    problem = problem or f"{self.source.path}: a guarded record is damaged ({error})."
            else:
                kept = {name: record[name] for name in (*_DECISIVE, *_LIMITING) if name in record}
                return {"record": kept, "problem": problem}
        return {"record": None, "problem": problem}

    def _validated(self, raw: Record) -> Record:
        from claude_memory.core import records
        from claude_memory.core.models import Rule, validated

        if self.source.name == PATTERNS:
            return dict(records.pattern_from(raw))
        rule = validated(Rule, raw)
        return dict(records.as_pattern(records.rule_id(rule), rule))

    def _last_good(self, damaged: str, line: int | None = None) -> Record | None:
        """The record that this text used to be."""
        if line:
            self.problem = self.problem or f"{self.source.path}:{line}: not valid JSON."
        for record in self.last_good["records"].values():
            if any(json.dumps(record[name], ensure_ascii=False) in damaged for name in ("id", "pattern")):
                return dict(self.records.setdefault(record["id"], record))
        return None

    def triggers_of(self, record: Record) -> list[Trigger]:
        if self.last_good["records"].get(record["id"]) == record:
            return list(self.last_good["triggers"][record["id"]])
        return [pair for guard in guards_of(record) for pair in triggers.of_guard(guard)]

    def triggers(self, by_id: dict[str, list[Trigger]]) -> dict[str, dict[str, list[str]]]:
        """By project, and then by kind of call."""
        found: dict[str, dict[str, set[str]]] = {}
        pairs = [(record, pair) for identifier, record in self.records.items() for pair in by_id[identifier]]
        pairs += [(note, pair) for note in self.notes for pair in triggers.of_note(note["paths"])]
        for record, (kind, text) in pairs:
            scope = "" if self.source.root else str(record.get("project") or "")
            found.setdefault(scope, {}).setdefault(kind, set()).add(text)
        return {scope: {kind: sorted(own) for kind, own in kinds.items()} for scope, kinds in found.items()}


def _is_whole_line(data: bytes, at: int) -> bool:
    try:
        json.loads(data[data.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0])
    except (ValueError, RecursionError):
        return False
    return True
