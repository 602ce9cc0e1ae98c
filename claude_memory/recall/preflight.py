"""What memory knows about a task before it starts, and how risky that makes it."""

from math import log2
from typing import Any

from claude_memory import standing
from claude_memory.models import View
from claude_memory.recall import delivery, guards, relevance, triggers
from claude_memory.search import query
from claude_memory.store.catalog import Catalog
from claude_memory.store.change import record_access
from claude_memory.store.home import Store
from claude_memory.store.settings import DEFAULTS
from claude_memory.text import terms

LEVELS = ("low", "medium", "high", "critical")

_SEVERITY = {"low": 0.5, "medium": 1.0, "high": 2.0, "critical": 4.0}
_MAX_MATCHES = 8
_BAR = 0.7
_CLOSE_IN_MEANING = 0.45


def assess(store: Store, task: str) -> dict[str, Any]:
    query.check_length(task)
    matches: list[dict[str, Any]] = []
    found = _matches(Catalog(store), task)
    stale = delivery.stale(store, [view for view, _, _ in found])
    for view, match, reason in found:
        if view["id"] in stale:
            reason += f"; may be stale: {stale[view['id']]}"
        factors = {
            "match": round(match, 2),
            "severity": _SEVERITY[view.get("severity", "medium")],
            "occurrences": round(1 + log2(min(max(view["occurrences"], 1), 16)) / 2, 2),
            "standing": standing.trust(view),
        }
        risk = factors["match"] * factors["severity"] * factors["occurrences"] * factors["standing"]
        matches.append(
            {**view, "risk": round(risk, 3), "factors": factors, "matched": reason, "standing": standing.label(view)}
        )
    matches = sorted(matches, key=lambda one: -one["risk"])[:_MAX_MATCHES]
    score = round(sum(one["risk"] for one in matches), 2)
    if not store.in_memory:
        record_access(store, [one["id"] for one in matches])
    level = LEVELS[sum(score >= start for start in (DEFAULTS | store.settings)["risk_levels"])]
    return {"task": task, "score": score, "level": level, "matches": matches}


def _matches(catalog: Catalog, task: str) -> list[tuple[View, float, str]]:
    found: dict[str, tuple[View, float, str]] = {}
    if query.by_meaning():
        from claude_memory.search import semantic

        for identifier, closeness in semantic.nearest(catalog, task, _MAX_MATCHES).items():
            view = catalog.get(identifier)
            if view and closeness >= _CLOSE_IN_MEANING and delivery.applies_here(catalog.store, view):
                found[identifier] = view, closeness, "close in meaning"
    for match in relevance.matches(catalog, task, 2 * _MAX_MATCHES, _BAR):
        words = [token for token in dict.fromkeys(terms.tokens(task)) if set(terms.expand(token)) & set(match.shared)]
        found[match.view["id"]] = match.view, min(1.0, match.strength), "shares the words " + ", ".join(words)
    for word in [word.strip("`'\",.;:()") for word in task.split() if "/" in word or "." in word[:-1]][:50]:
        for view in triggers.for_path(catalog, "path", word) + triggers.for_path(catalog, "write", word):
            found[view["id"]] = view, 1.0, f"covers {word}"
    for view in triggers.for_command(catalog, "command", task):
        if guards.stops_command(view["guard"], guards.Command(task), ()):
            found[view["id"]] = view, 1.0, "its guard matches this command"
    return list(found.values())
