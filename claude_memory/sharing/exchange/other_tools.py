"""Converts the rows of other memory tools, from their databases or their exports, to patterns and diary notes."""

import json
from typing import Any, get_args

from claude_memory.core.json_data import Fields, JsonObject
from claude_memory.core.models import EvidenceKind
from claude_memory.sharing.exchange.parsed_source import (
    ParsedSource,
    detail_unless_same_as_title,
    is_active_status,
    join_as_sentences,
    parse_list,
    parse_string_list,
)

RowsByTable = dict[str, list[JsonObject]]

# The tables that are read from another tool's database.
TABLE_NAMES = (
    "lessons decisions patterns preferences decision_files observations sessions summaries distillations"
).split()
AMPLIFIER_FORMAT_NAME = "claude-amplifier"
_AMP_MEM_KINDS = ("preference", "lesson", "decision", "fact", "workflow")


def convert_tables(tables: RowsByTable) -> ParsedSource | None:
    """Convert another tool's tables, telling the tool by their names. Return None if they fit no known tool."""
    if "lessons" in tables:
        return _convert_amplifier_tables(tables)
    if "observations" in tables:
        return convert_amp_mem_tables(tables)
    if "decisions" in tables:
        return convert_session_memory_tables(tables)
    return None


def _convert_amplifier_tables(tables: RowsByTable) -> ParsedSource:
    """Convert claude-amplifier's lessons, decisions, workflows and preferences to patterns."""
    source = ParsedSource(AMPLIFIER_FORMAT_NAME)
    for lesson in tables["lessons"]:
        _add_amplifier_lesson(source, lesson)

    decisions = tables.get("decisions", [])
    successor_ids = {decision.get("supersedes_id"): decision.get("id") for decision in decisions}
    for decision in decisions:
        _add_amplifier_decision(source, decision, successor_ids.get(decision.get("id")))

    for workflow in tables.get("patterns", ()):
        _add_amplifier_workflow(source, workflow)
    for preference in tables.get("preferences", ()):
        text = f"{preference.get('key')}: {preference.get('value')}"
        source.add_pattern(text, kind="preference", **_common_amplifier_fields(preference))
    return source


def _add_amplifier_lesson(source: ParsedSource, row: JsonObject) -> None:
    """Add a row of claude-amplifier's `lessons` table to the source, as a pattern."""
    description = detail_unless_same_as_title(row.get("title"), row.get("description"))
    source.add_pattern(
        row.get("title"),
        kind="lesson",
        why=join_as_sentences(description, row.get("context"), row.get("resolution"), row.get("prevention")),
        severity=row.get("severity"),
        occurrences=row.get("frequency"),
        cues=parse_string_list(row.get("trigger")),
        **_common_amplifier_fields(row),
    )


def _add_amplifier_decision(source: ParsedSource, row: JsonObject, successor_id: object) -> None:
    """Add a row of claude-amplifier's `decisions` table to the source, as a pattern with links to other decisions."""
    relations = row.get("relations") or row.get("related_decision_ids") or {}
    if isinstance(relations, str):
        relations = json.loads(relations)
    links = {name: relations[name] for name in ("triggered_by", "caused", "relates_to") if relations.get(name)}

    description = detail_unless_same_as_title(row.get("title"), row.get("description"))
    source.add_pattern(
        row.get("title"),
        kind="decision",
        key=row.get("id"),
        successor=successor_id,
        links=links or None,
        active=is_active_status(row.get("status")),
        category=row.get("category"),
        why=join_as_sentences(description, row.get("rationale")),
        alternatives=parse_string_list(row.get("alternatives_considered")),
        trade_offs=parse_string_list(row.get("trade_offs")),
        outcome=row.get("outcome_status"),
        check_in=row.get("outcome_check_in"),
        blocker=row.get("blocked_on"),
        next_step=row.get("next_step"),
        restore_step=row.get("restore_step"),
        **_common_amplifier_fields(row),
    )


def _add_amplifier_workflow(source: ParsedSource, row: JsonObject) -> None:
    """Add a row of claude-amplifier's `patterns` table to the source, as a pattern of the kind "workflow"."""
    project = row.get("applies_to")
    fields = _common_amplifier_fields(row)
    if project in (None, "all") or "," in project:
        fields["project"] = None  # It is for all projects, or for several.
    else:
        fields["project"] = project

    source.add_pattern(
        row.get("description") or row.get("title"),
        kind="workflow",
        why=row.get("example"),
        cues=_wrap_in_list_unless_empty(row.get("title")),
        **fields,
    )


def _common_amplifier_fields(row: JsonObject) -> Fields:
    """Return the pattern fields for the columns that all of claude-amplifier's tables have."""
    evidence = _convert_amplifier_evidence(row)
    status = row.get("verification_status")
    # claude-amplifier writes `confirmed` by default. Without evidence, that says only that nobody doubted the record.
    if not evidence and status != "claim":
        status = None

    return {
        "project": row.get("project"),
        "tags": parse_string_list(row.get("tags")),
        "created_at": row.get("created_at"),
        "last_seen": row.get("updated_at"),
        "confidence": row.get("confidence"),
        "evidence": evidence,
        "status": status,
    }


def _convert_amplifier_evidence(row: JsonObject) -> list[Fields]:
    """Return a claude-amplifier row's `evidence_links`, each a bare link or an object, as a pattern's `evidence`."""
    evidence = []
    for item in parse_list(row.get("evidence_links")):
        if not isinstance(item, dict):
            item = {"link": item}

        kind = item.get("evidence_type") or item.get("type") or item.get("kind")
        if kind not in get_args(EvidenceKind):
            kind = "external_doc"
        converted = {"kind": kind, "link": str(item.get("evidence_link") or item.get("link") or "")}
        if item.get("recorded_at"):
            converted["at"] = item["recorded_at"]
        evidence.append(converted)
    return evidence


def convert_session_memory_tables(tables: RowsByTable) -> ParsedSource:
    """Convert claude-session-memory's decisions to patterns, and its session summaries to diary notes."""
    source = ParsedSource("claude-session-memory")
    paths_by_decision_id: dict[Any, list[str]] = {}
    for row in tables.get("decision_files", ()):
        paths_by_decision_id.setdefault(row.get("decision_id"), []).append(row["file_path"])

    for row in tables["decisions"]:
        decision = detail_unless_same_as_title(row.get("title"), row.get("decision"))
        source.add_pattern(
            row.get("title") or row.get("decision"),
            kind="decision",
            key=row.get("id"),
            successor=row.get("superseded_by"),
            active=is_active_status(row.get("status")),
            why=join_as_sentences(decision, row.get("rationale"), row.get("context")),
            alternatives=parse_string_list(row.get("alternatives")),
            trade_offs=_wrap_in_list_unless_empty(row.get("consequences")),
            paths=paths_by_decision_id.get(row.get("id")) or parse_string_list(row.get("files"), ";"),
            tags=parse_string_list(row.get("tags")),
            created_at=row.get("created_at"),
            confidence=row.get("confidence"),
        )
    _add_session_summaries(source, tables.get("sessions", []))
    return source


def convert_amp_mem_tables(tables: RowsByTable) -> ParsedSource:
    """Convert amp-mem's observations to patterns, and its session summaries to diary notes."""
    source = ParsedSource("amp-mem")
    for row in tables["observations"]:
        text = row.get("topic") or row.get("summary")
        kind = row.get("type")
        if kind not in _AMP_MEM_KINDS:
            kind = "fact"
        is_private = row.get("private") not in (None, 0, "0", False)

        source.add_pattern(
            text,
            kind=kind,
            why=detail_unless_same_as_title(text, row.get("summary")),
            tags=parse_string_list(row.get("tags")),
            paths=_wrap_in_list_unless_empty(row.get("file_path")),
            private=is_private or None,  # A public pattern has no such field.
            created_at=row.get("ts"),
            accessCount=row.get("access_count"),
            lastAccessed=row.get("last_accessed"),
            project=row.get("project"),
            confidence=row.get("confidence"),
        )
    _add_session_summaries(source, tables.get("sessions", []))

    for table_name in ("summaries", "distillations"):
        if tables.get(table_name):
            source.skipped.append(f"{len(tables[table_name])} rows of {table_name}: they restate the observations")
    return source


def _add_session_summaries(source: ParsedSource, sessions: list[JsonObject]) -> None:
    """Add a diary note to the source for each of another tool's sessions that has a summary."""
    for session in sessions:
        if session.get("summary"):
            source.entries.append(
                {"text": session["summary"], "date": session.get("started_at"), "project": session.get("project_path")}
            )


def convert_knowledge_graph(rows: list[JsonObject]) -> ParsedSource:
    """Convert the MCP memory server's knowledge graph to facts: one for each relation and each observation."""
    source = ParsedSource("MCP server-memory")
    for row in rows:
        if row.get("type") == "relation":
            verb = str(row.get("relationType")).replace("_", " ")
            source.add_pattern(f"{row.get('from')} {verb} {row.get('to')}", kind="fact")

        for observation in parse_list(row.get("observations")):
            if row.get("entityType") == "project":
                source.add_pattern(observation, kind="fact", project=row.get("name"))
            else:
                source.add_pattern(f"{row.get('name')}: {observation}", kind="fact")
    return source


def _wrap_in_list_unless_empty(value: object) -> list[object]:
    if value:
        return [value]
    return []
