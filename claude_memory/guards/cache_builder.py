"""Builds a guard cache: reads the records that affect guards from a patterns file or rules file, however damaged."""

from __future__ import annotations

import json
import re
import zlib

from claude_memory.core import files, guard_fields, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import LINK_FIELDS, guards_of, linked_ids_of
from claude_memory.core.places import PATTERNS_SOURCE, Source
from claude_memory.guards.triggers import Trigger, TriggerKind, triggers_for_guard, triggers_for_note_paths
from claude_memory.light_typing import TYPE_CHECKING, TypedDict, cast
from claude_memory.patterns import patterns_file
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.json_data import Fields, JsonObject
    from claude_memory.core.models import Pattern

# All that decides whether a guard is in force, and what it says.
_ESSENTIAL_FIELDS = (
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
# What narrows a guard or ends it. If one of these is invalid, the guard holds without any of them.
_LIMITING_FIELDS = (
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
_CACHED_FIELDS = (*_ESSENTIAL_FIELDS, *_LIMITING_FIELDS)
# A record is cached only if it has one of these. A rule with none has no guard, makes no hole, and has no limits.
_PATTERN_FIELDS_AFFECTING_GUARDS = ("guard", "muted", *LINK_FIELDS)
_RULE_FIELDS_AFFECTING_GUARDS = ("guard", "paths", "until", "tags", "status", *LINK_FIELDS)
_USAGE_FIELDS = ("accessCount", "lastAccessed")


class GuardCacheHead(TypedDict):
    """The part of a guard cache that every hook reads."""

    triggers: dict[str, dict[TriggerKind, list[str]]]  # their texts, by project ("" for any) and then by kind
    problem: str  # what is wrong with the source file, if anything
    may_pass: bool  # the problem may go away by itself, since the file could not be opened
    fingerprint: str  # of the source file
    settled: bool  # the cache is current for as long as the fingerprint stays the same


class RecordValidation(TypedDict):
    record: Pattern | None  # the fields that guards need, or None if the record is unusable
    problem: str


class GuardCacheBody(TypedDict):
    """The part of a guard cache that is parsed only for a call that matches a trigger."""

    records: dict[str, Pattern]  # those that affect a guard, by id
    ids: list[str]  # of all the rules in a rules file
    globs: dict[str, list[tuple[str, str]]]  # what `globs.build_matchers` returns for each glob in the records
    checked: dict[str, RecordValidation]  # by a checksum of the record as written, so that pydantic runs once for it
    triggers: dict[str, list[Trigger]]  # by the record's id
    linking: dict[str, list[str]]  # for each id, the ids of the records that link to it


def build_cache(
    source: Source, fingerprint: str, previous_body: GuardCacheBody
) -> tuple[GuardCacheHead, GuardCacheBody]:
    """Read a patterns file or rules file, and return the head and the body of its guard cache.

    The previous body supplies the records that are now damaged, and saves work for those that have not changed.
    """
    is_fingerprint_settled = files.is_fingerprint_reliable(fingerprint)
    reader = _GuardRecordReader(source, previous_body)
    reader.read_source()

    triggers_by_id = {
        rule_id: _triggers_for_record(record, previous_body) for rule_id, record in reader.records.items()
    }
    head: GuardCacheHead = {
        "triggers": _group_triggers_by_project(reader, triggers_by_id),
        "problem": reader.problem,
        "may_pass": reader.failed_to_open,
        "fingerprint": fingerprint,
        # A file that could not be opened is tried again, though it has not changed.
        "settled": is_fingerprint_settled and not reader.failed_to_open,
    }
    body: GuardCacheBody = {
        "records": reader.records,
        "ids": reader.rule_ids,
        "globs": _prepare_globs(reader.records, previous_body),
        "checked": reader.validations,
        "triggers": triggers_by_id,
        "linking": _linking_ids_by_target(reader.records),
    }
    return head, body


def _triggers_for_record(record: Pattern, previous_body: GuardCacheBody) -> list[Trigger]:
    """Return the triggers of all of a record's guards, from the previous cache if the record has not changed."""
    if previous_body["records"].get(record["id"]) == record:
        return list(previous_body["triggers"][record["id"]])

    triggers = []
    for guard in guards_of(record):
        triggers += triggers_for_guard(guard)
    return triggers


def _group_triggers_by_project(
    reader: _GuardRecordReader, triggers_by_id: dict[str, list[Trigger]]
) -> dict[str, dict[TriggerKind, list[str]]]:
    """Return the sorted texts of the triggers of all guards and path notes, by project and then by kind of trigger."""
    projects_and_triggers: list[tuple[str, list[Trigger]]] = []
    for rule_id, record in reader.records.items():
        projects_and_triggers.append((_project_of(record, reader.source), triggers_by_id[rule_id]))
    for note in reader.records_with_paths:
        projects_and_triggers.append((_project_of(note, reader.source), triggers_for_note_paths(note["paths"])))

    texts_by_project: dict[str, dict[TriggerKind, set[str]]] = {}
    for project, triggers in projects_and_triggers:
        for kind, text in triggers:
            texts_by_project.setdefault(project, {}).setdefault(kind, set()).add(text)

    sorted_texts_by_project = {}
    for project, texts_by_kind in texts_by_project.items():
        sorted_texts_by_project[project] = {kind: sorted(texts) for kind, texts in texts_by_kind.items()}
    return sorted_texts_by_project


def _project_of(record: Pattern | JsonObject, source: Source) -> str:
    """Return the project that a record is limited to, or "" if it holds wherever its source file is read."""
    is_in_repository = bool(source.root)
    if is_in_repository:
        return ""
    return str(record.get("project") or "")


def _prepare_globs(records: dict[str, Pattern], previous_body: GuardCacheBody) -> dict[str, list[tuple[str, str]]]:
    """Translate every path glob in the records to regular expressions, reusing the previous cache's translations."""
    path_globs: set[str] = set()
    for record in records.values():
        path_globs.update(glob.removeprefix("!") for glob in _path_globs_in(record))
    return {glob: previous_body["globs"].get(glob) or globs.build_matchers([glob]) for glob in path_globs}


def _path_globs_in(record: Pattern) -> list[str]:
    """Return the globs in the `paths` of a record, of its guards and of its mutes."""
    path_globs = list(record.get("paths", ()))
    for guard in guards_of(record):
        path_globs += guard.get("paths", ())
        path_globs += guard_fields.requirements_of(guard).edit_globs
    for project_mutes in record.get("muted", {}).values():
        for mute in project_mutes:
            path_globs += mute.get("paths", ())
    return path_globs


def _linking_ids_by_target(records: dict[str, Pattern]) -> dict[str, list[str]]:
    """Return, for each id that any of the records links to, the ids of the records that link to it."""
    linking_ids: dict[str, list[str]] = {}
    for record_id, record in records.items():
        for target_id in linked_ids_of(record):
            linking_ids.setdefault(target_id, []).append(record_id)
    return linking_ids


class _GuardRecordReader:
    """Collects the records that affect guards from one source file. A damaged one is taken from the previous cache."""

    def __init__(self, source: Source, previous_body: GuardCacheBody) -> None:
        self.source = source
        self._previous_body = previous_body

        self.records: dict[str, Pattern] = {}
        self.rule_ids: list[str] = []
        self.validations: dict[str, RecordValidation] = {}
        self.records_with_paths: list[JsonObject] = []  # as written, and whether they have a guard or not
        self.problem = ""
        self.failed_to_open = False

    def read_source(self) -> None:
        """Collect the source file's records. If the file is unusable, note the problem and keep the previous ones."""
        try:
            path = self.source.path
            if self.source.root:
                path = projects.require_inside_repository(path, self.source.root)

            if self.source.name == PATTERNS_SOURCE:
                self._read_patterns_file(files.read(path) or b"")
            else:
                self._read_rules_file(files.read(path, files.MAX_RULES_BYTES))
        except (Unusable, OSError) as error:
            self.problem = str(error)
            self.failed_to_open = isinstance(error, OSError)
            self.records = self._previous_body["records"] | self.records
            self.rule_ids = self._previous_body["ids"] + self.rule_ids

    def _read_patterns_file(self, data: bytes) -> None:
        """Collect records from a JSON Lines patterns file, parsing only the lines that name a field of interest."""
        files.refuse_utf16(data, self.source.path)
        matches = patterns_file.GUARD_RELEVANT_FIELD_REGEX.finditer(data)
        line_starts = {data.rfind(b"\n", 0, match.start()) + 1 for match in matches}

        line_end_by_id: dict[str, int] = {}
        for line_start in sorted(line_starts):
            line_end = data.find(b"\n", line_start)
            if line_end < 0:
                line_end = len(data)
            line = data[line_start:line_end].removeprefix(files.BOM)

            try:
                record = self._collect_record(json.loads(line))
            except (ValueError, RecursionError):
                line_number = data.count(b"\n", 0, line_start) + 1
                self._note_problem(f"{self.source.path}:{line_number}: not valid JSON.")
                record = self._restore_previous_record(line.decode(errors="replace"))
            if record:
                line_end_by_id[record["id"]] = line_end

        self._drop_records_redefined_later(data, line_end_by_id)

    def _drop_records_redefined_later(self, data: bytes, line_end_by_id: dict[str, int]) -> None:
        """Drop each collected record whose id comes again on a later, valid line, since the last line counts."""
        id_by_bytes = {record_id.encode(errors="replace"): record_id for record_id in line_end_by_id}
        search_start = min(line_end_by_id.values(), default=len(data))
        for match in re.compile(rb'"id": ?"([^"\n]+)"').finditer(data, search_start):
            record_id = id_by_bytes.get(match[1])
            if record_id and match.start() > line_end_by_id[record_id] and _is_on_valid_json_line(data, match.start()):
                self.records.pop(record_id, None)

    def _read_rules_file(self, data: bytes | None) -> None:
        """Collect records from a JSON rules file. If it is invalid, try it without trailing commas, and still raise."""
        try:
            self._collect_rules(files.parse_json_object(data, self.source.path))
        except Unusable:
            # The commonest mistake is a comma too many, and a file that was never valid has no previous guards.
            without_trailing_commas = re.sub(rb",(?=\s*[}\]])", b"", data or b"")
            if without_trailing_commas != data:
                self._collect_rules(files.parse_json_object(without_trailing_commas, self.source.path))
            raise

    def _collect_rules(self, rules_document: JsonObject) -> None:
        """Collect the id of every rule in a parsed rules file, and the records of those that affect guards."""
        raw_rules = rules_document.get("rules", [])
        if not isinstance(raw_rules, list):
            raise Unusable(f"{self.source.path}: `rules` must be a list.")

        for raw_rule in raw_rules:
            record = self._collect_record(raw_rule)
            if record:
                self.rule_ids.append(record["id"])
            elif isinstance(raw_rule, dict) and isinstance(raw_rule.get("id"), str):
                self.rule_ids.append(raw_rule["id"])

    def _collect_record(self, raw_record: object) -> Pattern | None:
        """Validate, keep and return a parsed record if it affects guards. If it is invalid, use its cached version."""
        if not isinstance(raw_record, dict):
            return None
        if raw_record.get("paths"):
            self.records_with_paths.append(raw_record)
        if not self._affects_guards(raw_record):
            return None

        stable_fields = {name: value for name, value in raw_record.items() if name not in _USAGE_FIELDS}
        record_checksum = str(zlib.crc32(files.encode_json_line(stable_fields)))
        validation = self._previous_body["checked"].get(record_checksum) or self._validate_leniently(stable_fields)
        self.validations[record_checksum] = validation
        self._note_problem(validation["problem"])

        record = validation["record"]
        if not record:
            return self._restore_previous_record(json.dumps(raw_record, ensure_ascii=False))
        self.records[record["id"]] = record
        return record

    def _affects_guards(self, raw_record: JsonObject) -> bool:
        """True if the record has a guard, or a field that may limit or lift one."""
        if self.source.name == PATTERNS_SOURCE:
            return any(map(raw_record.get, _PATTERN_FIELDS_AFFECTING_GUARDS))
        return any(map(raw_record.get, _RULE_FIELDS_AFFECTING_GUARDS))

    def _validate_leniently(self, raw_record: JsonObject) -> RecordValidation:
        """Validate a record in full or, failing that, only its essential fields.

        A mistake in a field that the guard does not need is thus reported, and does not turn the guard off.
        """
        essential_fields = {name: raw_record[name] for name in _ESSENTIAL_FIELDS if name in raw_record}
        problem = ""
        for fields in (raw_record, essential_fields):
            try:
                record = self._validate_as_pattern(fields)
            except ValueError as error:
                if raw_record.get("guard") and not problem:
                    problem = f"{self.source.path}: a guarded record is damaged ({error})."
            else:
                needed_fields = {name: record[name] for name in _CACHED_FIELDS if name in record}
                return {"record": cast("Pattern", needed_fields), "problem": problem}
        return {"record": None, "problem": problem}

    def _validate_as_pattern(self, raw_record: JsonObject) -> Fields:
        """Validate a pattern or a rule, and return it in the form of a pattern. Raise ValueError if it is invalid."""
        from claude_memory.core import records
        from claude_memory.core.models import Rule, validate_record

        if self.source.name == PATTERNS_SOURCE:
            return dict(records.parse_pattern(raw_record))
        rule = validate_record(Rule, raw_record)
        return dict(records.rule_to_pattern(records.rule_id(rule), rule))

    def _restore_previous_record(self, damaged_json: str) -> Pattern | None:
        """Keep and return the previously cached record whose id or text appears in the damaged JSON, if any."""
        for record in self._previous_body["records"].values():
            id_and_text = (record["id"], record["pattern"])
            if any(json.dumps(value, ensure_ascii=False) in damaged_json for value in id_and_text):
                return self.records.setdefault(record["id"], record)
        return None

    def _note_problem(self, problem: str) -> None:
        """Keep the problem as the one to report, unless an earlier one was found."""
        if not self.problem:
            self.problem = problem


def _is_on_valid_json_line(data: bytes, offset: int) -> bool:
    """True if the line of `data` that holds this offset parses as JSON."""
    line_start = data.rfind(b"\n", 0, offset) + 1
    line = data[line_start:].partition(b"\n")[0]
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
