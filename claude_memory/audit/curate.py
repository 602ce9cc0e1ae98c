"""Regenerates the blocks, and lists what needs a person's decision."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from claude_memory.audit import drift
from claude_memory.audit.drift import Finding
from claude_memory.changes.change import Change
from claude_memory.changes.receipt import receipt
from claude_memory.core import clock
from claude_memory.core.memory import Memory
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.index.catalog import Catalog
from claude_memory.rules import promotion
from claude_memory.rules.publish import publish
from claude_memory.store.store import Store
from claude_memory.text import needles, plain

_MAX_FINDINGS = 10
_RULES_REVIEWED = 200
_FORBIDS = r"(?i)\b(?:never|don't|do not) "
_CODE = r"`?((?:git|npm|pnpm|yarn|pip|docker|kubectl|terraform|rm)(?: [a-z]+)?(?: --?[\w-]+)+)`?"


def curate(store: Store, dry_run: bool = False) -> dict[str, Any]:
    with Change(store, "curate", dry_run) as change:
        moves = [move for file in promotion.own_files(change) for move in publish(change, file)]
    findings = drift.find(store)
    return receipt(change, moves) | {
        "decisions": decisions(store),
        "findings": findings[:_MAX_FINDINGS],
        "more_findings": max(len(findings) - _MAX_FINDINGS, 0),
    }


def decisions(store: Store) -> list[Finding]:
    with Change(store, None, dry_run=True) as change:
        ready = promotion.ready(change)
    found: list[Finding] = [
        {
            "kind": "held-back" if objection else "ready",
            "id": pattern["id"],
            "message": f'"{plain.line(pattern["pattern"], 200)}" was seen {plain.count(pattern["occurrences"], "time")}'
            + (f", but is held back: {objection}." if objection else "."),
            "fix": f"claude-memory promote {pattern['id'][:8]}",
        }
        for pattern, objection in ready
    ]
    catalog = Catalog(store)
    return [*_of_rules(catalog), *_across_projects(catalog), *found]


def _of_rules(catalog: Catalog) -> Iterator[Finding]:
    for memory in catalog.memories(catalog.rule_ids(limit=_RULES_REVIEWED)):
        short, text = memory.short, plain.line(memory.text, 200)
        since = clock.seconds(memory.since or clock.stamp())
        if repeats := sum(clock.seconds(seen["at"]) > since for seen in memory.fields.get("sightings", ())):
            again = plain.count(repeats, "more time")
            message = f'"{text}" was said {again} since it came into force. Reword it, or guard it.'
            yield {
                "kind": "still-broken",
                "id": memory.id,
                "message": message,
                "fix": f"claude-memory edit {short} --text TEXT",
            }
        if "guard" not in memory.fields and (guard := suggested_guard(memory.text)):
            values = {
                "command": guard.get("command"),
                "unless": guard.get("unless"),
                "requires": guard.get("requires"),
                "path": guard.get("paths"),
            }
            flags = [f"--{flag}={value}" for flag, given in values.items() for value in needles.listed(given)]
            yield {
                "kind": "guard",
                "id": memory.id,
                "message": f'"{text}" can be checked. {describing.describe(guard)}',
                "fix": f"claude-memory guard {short} {shlex.join(flags)}",
            }


def suggested_guard(text: str) -> Guard | None:
    """For the few wordings that spell out their own check. Claude proposes the rest in /curate."""
    if found := re.search(rf"{_FORBIDS}(?:run |use |call )?(?:`([a-z][\w.-]*(?: [\w.=/-]+)+)`|{_CODE})", text):
        return {"mode": "remind", "command": found[1] or found[2]}
    if found := re.search(r"(?i)\brun `?([\w-]+)`? with `?(--?[\w-]+)", text):
        return None if re.search(_FORBIDS, text) else {"mode": "remind", "command": found[1], "unless": found[2]}
    if found := re.search(
        rf"{_FORBIDS}(?:edit|modify|touch|change) (?:files in |anything in )?`?([\w.*-]+/[\w./*-]*[\w*/]|[\w.*-]+/)",
        text,
    ):
        return {"mode": "remind", "paths": [found[1]]}
    if found := re.search(r"(?i)^(?:always )?run `([a-z][\w .:-]*)` before (?:every |each |you )?(commit|push)", text):
        return {"mode": "remind", "command": f"git {found[2].lower()}", "requires": found[1]}
    return None


def _across_projects(catalog: Catalog) -> Iterator[Finding]:
    sql = (
        "SELECT json_group_array(id) FROM wordings CROSS JOIN items "
        "USING (n) WHERE source = 'patterns' AND live AND kind != 'todo' "
        "AND crc IN (SELECT crc FROM wordings GROUP BY crc HAVING count(*) > 1) "
        "GROUP BY crc HAVING count(DISTINCT scope) > 1 AND min(scope) != ''"
    )
    offered = set()
    for (ids,) in catalog.cache.rows(sql):
        memories = catalog.memories(json.loads(ids))
        best = next(filter(_is_confirmed, memories), None)
        if best and best.id not in offered:
            offered.add(best.id)
            message = f'"{plain.line(best.text, 200)}" was seen in {len(memories)} projects, and is confirmed in one.'
            yield {
                "kind": "global",
                "id": best.id,
                "message": message,
                "fix": f"claude-memory promote {best.short} --global",
            }


def _is_confirmed(memory: Memory) -> bool:
    """What the user said or typed needs no further confirming."""
    return memory.fields.get("status", "confirmed") == "confirmed" and not memory.is_private
