"""`preflight`: what memory knows about a task before it starts, and how risky that makes the task."""

from math import log2
from typing import NamedTuple

from claude_memory.core import json_data
from claude_memory.core.events import ToolCall
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.guards import project_guards
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.recall import delivery, relevance, search
from claude_memory.store.change import record_access
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import terms

_RISK_LEVELS = ("low", "medium", "high", "critical")
_SEVERITY_FACTORS = {"low": 0.5, "medium": 1.0, "high": 2.0, "critical": 4.0}
_MAX_MATCHES = 8
_MAX_PATHS = 50
_MAX_OCCURRENCES_COUNTED = 16
_MIN_WORD_MATCH_STRENGTH = 0.7
_MIN_SIMILARITY_IN_MEANING = 0.45


class RiskFactors(NamedTuple):
    match: float  # how well the memory matches the task
    severity: float
    occurrences: float
    standing: float  # how far the memory is to be trusted


class RiskMatch(NamedTuple):
    """A memory that is relevant to a task."""

    memory: Memory
    factors: RiskFactors
    matched: str  # how it matches the task, in words

    @property
    def risk(self) -> float:
        """This memory's part of the task's risk score: the product of its factors."""
        return round(self.factors.match * self.factors.severity * self.factors.occurrences * self.factors.standing, 3)

    def as_data(self) -> JsonObject:
        """Return a pattern that matched a planned task, with how risky it makes the task, as `--json` prints it."""
        return {
            **self.memory.as_data(),
            "risk": self.risk,
            "factors": json_data.to_json_data(self.factors),
            "matched": self.matched,
        }


class RiskAssessment(NamedTuple):
    task: str
    score: float
    level: str
    matches: list[RiskMatch]


def assess_risk(store: Store, task: str) -> RiskAssessment:
    """Find the memories that are relevant to a task, count an access to each, and rate the task's risk from them."""
    search.check_query_length(task)
    catalog = Catalog(store)

    # If a memory matches in several ways, the last and most specific way counts.
    matches_by_id = {}
    for find_matches in (_match_by_meaning, _match_by_words, _match_by_paths_and_guards):
        for match in find_matches(catalog, task):
            matches_by_id[match.memory.id] = match

    memories = [match.memory for match in matches_by_id.values()]
    for memory_id, reason in delivery.find_stale_reasons(catalog, memories).items():
        match = matches_by_id[memory_id]
        matches_by_id[memory_id] = match._replace(matched=f"{match.matched}; may be stale: {reason}")

    top_matches = sorted(matches_by_id.values(), key=lambda match: -match.risk)[:_MAX_MATCHES]
    if not store.is_read_only:
        record_access(store, [match.memory.id for match in top_matches])

    score = round(sum(match.risk for match in top_matches), 2)
    thresholds_reached = sum(score >= threshold for threshold in store.settings["risk_levels"])
    return RiskAssessment(task, score, _RISK_LEVELS[thresholds_reached], top_matches)


def _weigh_match(memory: Memory, match_strength: float, how_matched: str) -> RiskMatch:
    """Return a matching memory with its risk factors: the match's strength, its severity, occurrences and trust."""
    occurrences = min(max(memory.fields["occurrences"], 1), _MAX_OCCURRENCES_COUNTED)
    factors = RiskFactors(
        match=round(match_strength, 2),
        severity=_SEVERITY_FACTORS[memory.fields.get("severity", "medium")],
        occurrences=round(1 + log2(occurrences) / 2, 2),  # from 1 to 3
        standing=memory.trust_weight,
    )
    return RiskMatch(memory, factors, how_matched)


def _match_by_meaning(catalog: Catalog, task: str) -> list[RiskMatch]:
    """Return the memories that are close to the task in meaning. There are none if semantic search is off."""
    if not search.is_semantic_search_on():
        return []

    from claude_memory.recall import semantic

    similarity_by_id = semantic.find_nearest_patterns(catalog, task, _MAX_MATCHES)
    matches = []
    for memory in catalog.get_many(list(similarity_by_id)):
        similarity = similarity_by_id[memory.id]
        if similarity >= _MIN_SIMILARITY_IN_MEANING and memory.is_delivered:
            matches.append(_weigh_match(memory, similarity, "close in meaning"))
    return matches


def _match_by_words(catalog: Catalog, task: str) -> list[RiskMatch]:
    """Return the memories that share enough significant words with the task."""
    matches = []
    for word_match in relevance.find_relevant_patterns(catalog, task, 2 * _MAX_MATCHES, _MIN_WORD_MATCH_STRENGTH):
        task_words = dict.fromkeys(terms.tokenize(task))
        shared_words = [word for word in task_words if set(terms.terms_for_token(word)) & set(word_match.shared)]
        how_matched = f"shares the words {', '.join(shared_words)}"
        matches.append(_weigh_match(word_match.memory, min(1.0, word_match.strength), how_matched))
    return matches


def _match_by_paths_and_guards(catalog: Catalog, task: str) -> list[RiskMatch]:
    """Return the memories that would apply if the task were run as a command, or if a path in it were written to."""
    root = catalog.store.root
    calls_by_description = {f"covers {path}": ToolCall.write(root, path) for path in _path_like_words(task)}
    calls_by_description["its guard matches this command"] = ToolCall.shell(catalog.store.folder, task)
    guarded_memories = project_guards.guarded_memories(catalog)

    matches = []
    for description, call in calls_by_description.items():
        matched_by_guard = _memories_with_guard_matching(call, guarded_memories, root)
        matched_by_path = []
        if call.path:
            matched_by_path = catalog.find_covering_path(call.path)
        matches += [_weigh_match(memory, 1.0, description) for memory in (*matched_by_path, *matched_by_guard)]
    return matches


def _path_like_words(text: str) -> list[str]:
    """Return the first words of a text that have a slash or an inner dot, without the punctuation around them."""
    words = [word for word in text.split() if "/" in word or "." in word[:-1]]
    return [word.strip("`'\",;:()").rstrip(".") for word in words[:_MAX_PATHS]]


def _memories_with_guard_matching(call: ToolCall, memories: list[Memory], root: str) -> list[Memory]:
    """Return the memories with a guard that fires on a command, or that covers the path of a write."""
    judge = Judge(call, GuardContext(root))
    matching_verdicts = {Verdict.FIRED}
    if call.path:
        # What would be written is not known, so a guard on the path is enough, even if it lets an empty write pass.
        matching_verdicts.add(Verdict.PASSED)

    matching_memories = []
    for memory in memories:
        if any(judge.verdict(guard, memory.is_project_scoped) in matching_verdicts for guard in memory.active_guards):
            matching_memories.append(memory)
    return matching_memories
