"""Which patterns have been seen enough to be rules, and what holds one back."""

from typing import NamedTuple

from claude_memory.changes.change import Change
from claude_memory.core import projects, stacks
from claude_memory.core.memory import Memory
from claude_memory.index import surveys
from claude_memory.rules import in_git
from claude_memory.store.rules_file import RulesFile
from claude_memory.text import sameness


class Candidate(NamedTuple):
    memory: Memory
    objection: str  # the reason to hold it back, if there is one


def candidates(change: Change, files: list[RulesFile]) -> list[Candidate]:
    """`files` are the user's rules, and then this repository's if it has any."""
    confidence = min(file.settings["min_confidence"] for file in files)
    occurrences = min(file.settings["min_occurrences"] for file in files)
    found = surveys.never_promoted(change.catalog, confidence, occurrences)
    ready = [memory for memory in found if _is_past_thresholds(memory, files[-1] if memory.project else files[0])]
    if not ready:
        return []
    judge = _Objections(change, ready, files[-1])
    return [Candidate(memory, judge.to(memory)) for memory in ready]


def _is_past_thresholds(memory: Memory, file: RulesFile) -> bool:
    is_confident = memory.confidence >= file.settings["min_confidence"]
    return is_confident and memory.fields["occurrences"] >= file.settings["min_occurrences"]


class _Objections:
    """Judges candidates in turn. One that passes counts as a rule for those after it."""

    def __init__(self, change: Change, ready: list[Memory], shared: RulesFile) -> None:
        rules = change.catalog.memories(change.catalog.rule_ids())
        self._rules = {rule.id for rule in rules}
        self._worded = {sameness.key(rule.text): rule for rule in sorted(rules, key=lambda rule: not rule.is_local)}
        self._rejected = in_git.removed_wordings(projects.find(shared.root) if shared.root else None)
        self._opposites: dict[str, list[Memory]] = {}
        for clash in change.catalog.clashes(ready):
            self._opposites.setdefault(clash.memory.id, []).append(clash.other)

    def to(self, memory: Memory) -> str:
        short, wording = memory.short, sameness.key(memory.text)
        if not memory.is_users_own:
            return f"an unverified claim; `claude-memory verify {short} --evidence user_confirmation` lifts it"
        if "ready" in memory.fields.get("declined", ()):
            return f"you declined it in review; `claude-memory promote {short}` overrides"
        if name := stacks.project_name(memory.fields):
            return f"it was imported for a project named {name}; `claude-memory promote {short}` makes it global"
        if (twin := self._worded.get(wording)) and (memory.is_local or not twin.is_local):
            return f"rule {twin.short} already says this"
        if memory.is_local and wording in self._rejected:
            return f"it was removed from the checked-in rules; `claude-memory promote {short}` overrides"
        for other in self._opposites.get(memory.id, ()):
            if other.id in self._rules:
                fix = f"claude-memory supersede {other.short} {short}"
                return f"conflicts with rule {other.short} ({other.text}); `{fix}` replaces that"
        self._rules.add(memory.id)
        self._worded[wording] = memory
        return ""
