"""Other tools' records, whether they came from a database or an export."""

import json
from typing import Any, get_args

from claude_memory.core.models import EvidenceKind
from claude_memory.sharing.exchange.found import Found, Row, beyond, is_active, items, joined, words

Tables = dict[str, list[Row]]
_KINDS = ("preference", "lesson", "decision", "fact", "workflow")


def from_tables(tables: Tables) -> Found | None:
    if "lessons" in tables:
        return _amplifier(tables)
    if "observations" in tables:
        return amp_mem(tables)
    return session_memory(tables) if "decisions" in tables else None


def _evidence(row: Row) -> list[Row]:
    pieces = []
    for link in items(row.get("evidence_links")):
        given = link if isinstance(link, dict) else {"link": link}
        kind = given.get("evidence_type") or given.get("type") or given.get("kind")
        piece = {
            "kind": kind if kind in get_args(EvidenceKind) else "external_doc",
            "link": str(given.get("evidence_link") or given.get("link") or ""),
        }
        pieces.append(piece | ({"at": given["recorded_at"]} if given.get("recorded_at") else {}))
    return pieces


def _amplifier(tables: Tables) -> Found:
    found = Found("claude-amplifier")

    def shared(row: Row) -> Row:
        evidence, status = _evidence(row), row.get("verification_status")
        return {
            "project": row.get("project"),
            "tags": words(row.get("tags")),
            "created_at": row.get("created_at"),
            "last_seen": row.get("updated_at"),
            "confidence": row.get("confidence"),
            "evidence": evidence,
            # It writes `confirmed` by default, which says only that nobody doubted the record.
            "status": status if evidence or status == "claim" else None,
        }

    for row in tables["lessons"]:
        why = joined(
            beyond(row.get("title"), row.get("description")),
            row.get("context"),
            row.get("resolution"),
            row.get("prevention"),
        )
        found.add(
            row.get("title"),
            kind="lesson",
            why=why,
            severity=row.get("severity"),
            occurrences=row.get("frequency"),
            cues=words(row.get("trigger")),
            **shared(row),
        )
    successors = {row.get("supersedes_id"): row.get("id") for row in tables.get("decisions", ())}
    for row in tables.get("decisions", ()):
        relations = row.get("relations") or row.get("related_decision_ids") or {}
        relations = json.loads(relations) if isinstance(relations, str) else relations
        found.add(
            row.get("title"),
            kind="decision",
            key=row.get("id"),
            successor=successors.get(row.get("id")),
            links={name: relations[name] for name in ("triggered_by", "caused", "relates_to") if relations.get(name)}
            or None,
            active=is_active(row.get("status")),
            category=row.get("category"),
            why=joined(beyond(row.get("title"), row.get("description")), row.get("rationale")),
            alternatives=words(row.get("alternatives_considered")),
            trade_offs=words(row.get("trade_offs")),
            outcome=row.get("outcome_status"),
            check_in=row.get("outcome_check_in"),
            blocker=row.get("blocked_on"),
            **{name: row.get(name) for name in ("next_step", "restore_step")},
            **shared(row),
        )
    for row in tables.get("patterns", ()):
        owner = row.get("applies_to")
        fields = shared(row) | {"project": None if owner in (None, "all") or "," in owner else owner}
        found.add(
            row.get("description") or row.get("title"),
            kind="workflow",
            why=row.get("example"),
            cues=[row["title"]] if row.get("title") else None,
            **fields,
        )
    for row in tables.get("preferences", ()):
        found.add(f"{row.get('key')}: {row.get('value')}", kind="preference", **shared(row))
    return found


def session_memory(tables: Tables) -> Found:
    found = Found("claude-session-memory")
    paths: dict[Any, list[str]] = {}
    for row in tables.get("decision_files", ()):
        paths.setdefault(row.get("decision_id"), []).append(row["file_path"])
    for row in tables["decisions"]:
        found.add(
            row.get("title") or row.get("decision"),
            kind="decision",
            key=row.get("id"),
            successor=row.get("superseded_by"),
            active=is_active(row.get("status")),
            why=joined(beyond(row.get("title"), row.get("decision")), row.get("rationale"), row.get("context")),
            alternatives=words(row.get("alternatives")),
            trade_offs=[row["consequences"]] if row.get("consequences") else None,
            paths=paths.get(row.get("id")) or words(row.get("files"), ";"),
            tags=words(row.get("tags")),
            **{name: row.get(name) for name in ("created_at", "confidence")},
        )
    _summaries(found, tables.get("sessions", []), "started_at")
    return found


def amp_mem(tables: Tables) -> Found:
    found = Found("amp-mem")
    for row in tables["observations"]:
        found.add(
            row.get("topic") or row.get("summary"),
            kind=row.get("type") if row.get("type") in _KINDS else "fact",
            why=beyond(row.get("topic") or row.get("summary"), row.get("summary")),
            tags=words(row.get("tags")),
            paths=[row["file_path"]] if row.get("file_path") else None,
            private=True if row.get("private") not in (None, 0, "0", False) else None,
            created_at=row.get("ts"),
            accessCount=row.get("access_count"),
            lastAccessed=row.get("last_accessed"),
            **{name: row.get(name) for name in ("project", "confidence")},
        )
    _summaries(found, tables.get("sessions", []), "started_at")
    found.skipped += [
        f"{len(tables[name])} rows of {name}: they restate the observations"
        for name in ("summaries", "distillations")
        if tables.get(name)
    ]
    return found


def _summaries(found: Found, sessions: list[Row], date: str) -> None:
    found.entries += [
        {"text": row["summary"], "date": row.get(date), "project": row.get("project_path")}
        for row in sessions
        if row.get("summary")
    ]


def server_memory(rows: list[Row]) -> Found:
    found = Found("MCP server-memory")
    for row in rows:
        if row.get("type") == "relation":
            found.add(
                f"{row.get('from')} {str(row.get('relationType')).replace('_', ' ')} {row.get('to')}", kind="fact"
            )
        is_project = row.get("entityType") == "project"
        for observation in items(row.get("observations")):
            text = observation if is_project else f"{row.get('name')}: {observation}"
            found.add(text, kind="fact", project=row.get("name") if is_project else None)
    return found
