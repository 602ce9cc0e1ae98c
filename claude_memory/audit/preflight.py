"""What memory knows about a task before it starts, and how risky that makes it."""

from math import log2
from typing import Any, NamedTuple

from claude_memory.core import json_data
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import Memory
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.scene import Scene
from claude_memory.guards.watchlist import Watchlist
from claude_memory.recall import delivery, relevance, search
from claude_memory.store.change import record_access
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import terms

LEVELS = ("low", "medium", "high", "critical")
_SEVERITY = {"low": 0.5, "medium": 1.0, "high": 2.0, "critical": 4.0}
_MAX_MATCHES, _MAX_PATHS = 8, 50
_BAR = 0.7
_CLOSE_IN_MEANING = 0.45


class Factors(NamedTuple):
    match: float
    severity: float
    occurrences: float
    standing: float


class Risk(NamedTuple):
    memory: Memory
    factors: Factors
    matched: str  # how, in words

    @property
    def risk(self) -> float:
        return round(self.factors.match * self.factors.severity * self.factors.occurrences * self.factors.standing, 3)

    def as_data(self) -> dict[str, Any]:
        return {
            **self.memory.as_data(),
            "risk": self.risk,
            "factors": json_data.plain(self.factors),
            "matched": self.matched,
        }


class Assessment(NamedTuple):
    task: str
    score: float
    level: str
    matches: list[Risk]


def assess(store: Store, task: str) -> Assessment:
    search.check_length(task)
    catalog = Catalog(store)
    found = {
        one.memory.id: one for one in (*_by_meaning(catalog, task), *_by_words(catalog, task), *_by_acts(catalog, task))
    }
    for identifier, reason in delivery.stale(catalog, [one.memory for one in found.values()]).items():
        found[identifier] = found[identifier]._replace(matched=f"{found[identifier].matched}; may be stale: {reason}")
    matches = sorted(found.values(), key=lambda one: -one.risk)[:_MAX_MATCHES]
    score = round(sum(one.risk for one in matches), 2)
    if not store.is_read_only:
        record_access(store, [one.memory.id for one in matches])
    return Assessment(task, score, LEVELS[sum(score >= start for start in store.settings["risk_levels"])], matches)


def _risk(memory: Memory, strength: float, matched: str) -> Risk:
    occurrences = 1 + log2(min(max(memory.fields["occurrences"], 1), 16)) / 2
    severity = _SEVERITY[memory.fields.get("severity", "medium")]
    return Risk(memory, Factors(round(strength, 2), severity, round(occurrences, 2), memory.trust), matched)


def _by_meaning(catalog: Catalog, task: str) -> list[Risk]:
    if not search.by_meaning():
        return []
    from claude_memory.recall import semantic

    closeness = semantic.nearest(catalog, task, _MAX_MATCHES)
    return [
        _risk(memory, closeness[memory.id], "close in meaning")
        for memory in catalog.memories(list(closeness))
        if closeness[memory.id] >= _CLOSE_IN_MEANING and memory.is_told
    ]


def _by_words(catalog: Catalog, task: str) -> list[Risk]:
    found = []
    for match in relevance.matches(catalog, task, 2 * _MAX_MATCHES, _BAR):
        words = [token for token in dict.fromkeys(terms.tokens(task)) if set(terms.expand(token)) & set(match.shared)]
        found.append(_risk(match.memory, min(1.0, match.strength), f"shares the words {', '.join(words)}"))
    return found


def _by_acts(catalog: Catalog, task: str) -> list[Risk]:
    """The task is read as a command, and each path in it as a write."""
    store, found = catalog.store, []
    root = store.root
    paths = [word.strip("`'\",;:()").rstrip(".") for word in task.split() if "/" in word or "." in word[:-1]][
        :_MAX_PATHS
    ]
    calls = {f"covers {path}": ToolCall.write(root, path) for path in paths}
    calls["its guard matches this command"] = ToolCall.shell(store.folder, task)
    with store:
        guarded = catalog.memories([memory.id for memory in Watchlist(store).memories()])
    for matched, call in calls.items():
        judge = Judge(call, Scene(root))
        # What would be written is not known, so a guard on the path is enough.
        telling = {Verdict.FIRED, Verdict.PASSED} if call.path else {Verdict.FIRED}
        concerned = [
            one for one in guarded if any(judge.verdict(guard, one.is_local) in telling for guard in one.guards)
        ]
        noted = catalog.about_path(call.path) if call.path else []
        found += [_risk(memory, 1.0, matched) for memory in (*noted, *concerned)]
    return found
