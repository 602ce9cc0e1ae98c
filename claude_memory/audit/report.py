"""Whether each correction stopped."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

from claude_memory.changes import change
from claude_memory.changes import usage as totals
from claude_memory.core import clock
from claude_memory.core.memory import Memory
from claude_memory.guards import replay
from claude_memory.guards.replay import Hit, Watch
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import DONE, Diary
from claude_memory.rules import render as rendering
from claude_memory.rules import targets
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store
from claude_memory.text import plain

VERDICTS = BROKEN, HOLDING, NEVER_APPLIED, NOT_CHECKABLE = ("still broken", "holding", "never applied", "not checkable")
_COUNTERS = {"deliveries": "delivered", "blocks": "blocked", "pauses": "paused", "overrides": "overridden"}
_MENDED_AFTER_SESSIONS = 20


def report(store: Store, all_projects: bool = False, only: list[str] | None = None) -> dict[str, Any]:
    change.settle(store)
    catalog, diary, usage = Catalog(store, all_projects), Diary(store), totals.read(store)
    rules = (
        [memory for memory in catalog.scan("live") if memory.is_rule or memory.is_in_force]
        if only is None
        else catalog.memories(only)
    )
    sessions = {
        one["session"] or one["name"]: (one["project"], one["updated"]) for one in diary.listed() if one["updated"]
    }
    hits: dict[str, list[Hit]] = defaultdict(list)
    if watched := {
        memory.id: Watch(memory.fields["guard"], replay.projects_of(store, memory))
        for memory in rules
        if "guard" in memory.fields
    }:
        for result in replay.replay(watched):
            if result.updated:
                sessions.setdefault(result.session, (result.project, result.updated))
            for hit in result.hits:
                hits[hit.id].append(hit)
    times: dict[tuple[str, ...], list[str]] = {}
    rows = []
    for memory in rules:
        scope = replay.projects_of(store, memory)
        if scope not in times:
            times[scope] = sorted(updated for project, updated in sessions.values() if not scope or project in scope)
        rows.append(_row(memory, times[scope], hits[memory.id], usage))
    prompts, recalls = usage.get("prompts", 0), usage.get("recalls", 0)
    return {
        "rules": sorted(rows, key=lambda row: VERDICTS.index(row["verdict"])),
        "recall": {"prompts": prompts, "hits": recalls, "hit_rate": round(recalls / prompts, 3) if prompts else None},
        "tokens_per_session": {
            "block": _block_tokens(store),
            "hooks": round(usage.get("tokens", 0) / max(usage.get("sessions", 0), 1)),
        },
        "unreflected_entries": diary.count(f"reflected != '{DONE}' AND {diary.visible(all_projects)}"),
    }


def _block_tokens(store: Store) -> int:
    files = [RulesFile.load(path, root) for _, path, root in store.sources[1:3]]
    return sum(plain.tokens(rendering.body(file.rules[key] for key in targets.in_block(file))) for file in files)


def _row(memory: Memory, session_times: list[str], hits: list[Hit], usage: dict[str, Any]) -> dict[str, Any]:
    since = memory.since
    corrections = [clock.stamp(clock.parse(seen["at"])) for seen in memory.fields.get("sightings", ())]
    violations = [hit.at for hit in hits if hit.fired and hit.outcome in ("ok", "failed")]
    earlier = bisect_right(session_times, since)
    later = sum(at > since for at in corrections)
    before = _period(earlier, max(memory.fields["occurrences"] - later, 0), sum(at <= since for at in violations))
    after = _period(len(session_times) - earlier, later, sum(at > since for at in violations))
    counts = {name: usage.get(counter, {}).get(memory.id, 0) for name, counter in _COUNTERS.items()}
    last_breach = max((at for at in corrections + violations if at > since), default=None)
    if last_breach:
        clean_sessions = len(session_times) - bisect_right(session_times, last_breach)
        verdict = HOLDING if clean_sessions >= _MENDED_AFTER_SESSIONS else BROKEN
    elif "guard" in memory.fields:
        stopped = before["violations"] and after["sessions"]
        verdict = (
            HOLDING
            if stopped or counts["blocks"] or counts["pauses"] or any(hit.at > since for hit in hits)
            else NEVER_APPLIED
        )
    elif any("quote" in seen for seen in memory.fields.get("sightings", ())):
        # The user used to say it. It holds if it has come up since and they did not have to.
        verdict = HOLDING if counts["deliveries"] or (memory.in_block and after["sessions"]) else NEVER_APPLIED
    else:
        verdict = NOT_CHECKABLE
    return {
        "id": memory.id,
        "rule": memory.text,
        "verdict": verdict,
        "next_step": _next_step(memory) if verdict == BROKEN else None,
        "promoted_at": memory.fields.get("promoted_at"),
        "in_force_since": since or None,
        **counts,
        "before": before,
        "after": after,
    }


def _period(sessions: int, corrections: int, violations: int) -> dict[str, Any]:
    counts = {"corrections": corrections, "violations": violations}
    rates = {
        f"{name}_per_session": round(number / sessions, 2) if sessions else None for name, number in counts.items()
    }
    return {"sessions": sessions, **counts, **rates}


def _next_step(memory: Memory) -> str:
    short = memory.short
    reword = f"reword it (claude-memory edit {short} --text ...)"
    if "guard" not in memory.fields:
        return f"Add a guard (claude-memory guard {short} --mode pause --command ... or --path ...), or {reword}."
    if stronger := {"remind": "pause", "pause": "deny"}.get(memory.fields["guard"]["mode"]):
        return f"Make its guard stronger (claude-memory guard {short} --mode {stronger}), or {reword}."
    return f"Widen its guard (claude-memory guard {short}), or {reword}."
