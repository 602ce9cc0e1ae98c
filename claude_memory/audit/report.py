"""Whether each correction stopped."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

from claude_memory import clock
from claude_memory.audit import replay
from claude_memory.audit.replay import Hit, Watch
from claude_memory.core import force
from claude_memory.models import View
from claude_memory.rules import render as rendering
from claude_memory.rules import targets
from claude_memory.store import change
from claude_memory.store import usage as totals
from claude_memory.store.catalog import Catalog
from claude_memory.store.diary import DONE, Diary
from claude_memory.store.home import Store
from claude_memory.store.rules_file import RulesFile
from claude_memory.text import plain

VERDICTS = BROKEN, HOLDING, NEVER_APPLIED, NOT_CHECKABLE = ("still broken", "holding", "never applied", "not checkable")
_COUNTERS = {"deliveries": "delivered", "blocks": "blocked", "pauses": "paused", "overrides": "overridden"}
_MENDED_AFTER_SESSIONS = 20


def report(store: Store, all_projects: bool = False, only: list[str] | None = None) -> dict[str, Any]:
    change.settle(store)
    catalog, diary, usage = Catalog(store, all_projects), Diary(store), totals.read(store)
    rules = (
        [view for view in catalog.scan("live") if view["promoted"] or force.is_in_force(view)]
        if only is None
        else catalog.views(only)
    )
    sessions = {
        one["session"] or one["name"]: (one["project"], one["updated"]) for one in diary.listed() if one["updated"]
    }
    hits: dict[str, list[Hit]] = defaultdict(list)
    if watched := {
        view["id"]: Watch(view["guard"], replay.projects_of(store, view)) for view in rules if "guard" in view
    }:
        for result in replay.replay(watched):
            if result.updated:
                sessions.setdefault(result.session, (result.project, result.updated))
            for hit in result.hits:
                hits[hit.id].append(hit)
    times: dict[tuple[str, ...], list[str]] = {}
    rows = []
    for view in rules:
        scope = replay.projects_of(store, view)
        if scope not in times:
            times[scope] = sorted(updated for project, updated in sessions.values() if not scope or project in scope)
        rows.append(_row(view, times[scope], hits[view["id"]], usage))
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


def _row(view: View, session_times: list[str], hits: list[Hit], usage: dict[str, Any]) -> dict[str, Any]:
    since = force.since(view)
    corrections = [clock.stamp(clock.parse(seen["at"])) for seen in view.get("sightings", ())]
    violations = [hit.at for hit in hits if hit.fired and hit.outcome in ("ok", "failed")]
    earlier = bisect_right(session_times, since)
    later = sum(at > since for at in corrections)
    before = _period(earlier, max(view["occurrences"] - later, 0), sum(at <= since for at in violations))
    after = _period(len(session_times) - earlier, later, sum(at > since for at in violations))
    counts = {name: usage.get(counter, {}).get(view["id"], 0) for name, counter in _COUNTERS.items()}
    last_breach = max((at for at in corrections + violations if at > since), default=None)
    if last_breach:
        clean_sessions = len(session_times) - bisect_right(session_times, last_breach)
        verdict = HOLDING if clean_sessions >= _MENDED_AFTER_SESSIONS else BROKEN
    elif "guard" in view:
        stopped = before["violations"] and after["sessions"]
        verdict = (
            HOLDING
            if stopped or counts["blocks"] or counts["pauses"] or any(hit.at > since for hit in hits)
            else NEVER_APPLIED
        )
    elif any("quote" in seen for seen in view.get("sightings", ())):
        # The user used to say it. It holds if it has come up since and they did not have to.
        verdict = HOLDING if counts["deliveries"] or (view.get("in_block") and after["sessions"]) else NEVER_APPLIED
    else:
        verdict = NOT_CHECKABLE
    return {
        "id": view["id"],
        "rule": view["pattern"],
        "verdict": verdict,
        "next_step": _next_step(view) if verdict == BROKEN else None,
        "promoted_at": view.get("promoted_at"),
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


def _next_step(view: View) -> str:
    short = view["id"][:8]
    reword = f"reword it (claude-memory edit {short} --text ...)"
    if "guard" not in view:
        return f"Add a guard (claude-memory guard {short} --mode pause --command ... or --path ...), or {reword}."
    if stronger := {"remind": "pause", "pause": "deny"}.get(view["guard"]["mode"]):
        return f"Make its guard stronger (claude-memory guard {short} --mode {stronger}), or {reword}."
    return f"Widen its guard (claude-memory guard {short}), or {reword}."
