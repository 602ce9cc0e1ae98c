"""Decides who is left out of a block, and records that in the rules file."""

from typing import cast

from claude_memory.core import clock, decay, records, stacks
from claude_memory.core.memory import Memory, may_clash
from claude_memory.core.models import LeftOut, Pattern, Rule, Tier
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.text import conflicts

REASONS: dict[str, str] = {
    "cold": "Cold: not used lately; the brief carries it while there is room",
    "overflow": "the block is full; the brief carries it while there is room",
    "faded": "temporary, and it has ended or faded",
    "conflict": "a newer or pinned rule says the opposite",
    "stack": "a lesson for one stack, which hooks deliver in such projects",
}


def select(change: Change, file: RulesFile) -> list[str]:
    """Returns the ids in the block, in order."""
    rules = {key: _placed(change, file, key, rule) for key, rule in targets.eligible(file).items()}
    contenders = {key: rule for key, rule in rules.items() if "left_out" not in rule}
    held = {key: stance for key, stance in stances(change, file).items() if key in contenders}
    for pair in conflicts.pairs(held):
        if may_clash(*(rules[key] for key in pair)) and not any("left_out" in rules[key] for key in pair):
            loser = min(pair, key=lambda key: _precedence(key, rules[key]))
            rules[loser]["left_out"] = "conflict"
    # Teammates may have nothing but the block, so there a Cold rule only queues behind the others.
    queued = {key: rule | {"left_out": "overflow"} for key, rule in rules.items() if rule.get("left_out") == "cold"}
    chosen = set(render.fitting(rules | queued if file.root else rules, file.settings))
    for key, rule in rules.items():
        if key in chosen:
            rule.pop("left_out", None)
        else:
            rule.setdefault("left_out", "overflow")
        # A checked-in file would change whenever someone's rule cooled, so only the user's own records the tier.
        if file.root or key not in chosen:
            rule.pop("tier", None)
        file.rules[key] = rule
    return render.ordered({key: rules[key] for key in chosen}, file.settings["sort_by"])


def _precedence(key: str, rule: Rule) -> tuple[object, ...]:
    memory = Memory(None, records.as_pattern(key, rule))
    promoted_at = clock.seconds(rule.get("promoted_at"))
    return bool(memory.firm_guards), memory.is_in_force, rule.get("pinned", False), promoted_at, key


def stances(change: Change, file: RulesFile) -> dict[str, str]:
    """Each rule's packed stance, taken from the index if its words are as they were."""
    cached = rows.stances(change.db, file.source.name) if file.source in change.store.sources else {}
    return {
        key: cached[key]
        if key in cached and key in file.before and file.before[key]["rule"] == rule["rule"]
        else conflicts.stance(rule["rule"]).pack()
        for key, rule in file.rules.items()
    }


def _placed(change: Change, file: RulesFile, key: str, rule: Rule) -> Rule:
    pattern = change.stored(key)
    tier = _tier(pattern, rule)
    known = cast(Pattern, pattern or rule)
    reason: LeftOut | None = None
    if not file.root and rule.get("kind") == "lesson" and stacks.tags_of(cast(Pattern, rule)):
        reason = "stack"
    elif decay.faded(known):
        reason = "faded"
    elif tier == "cold":
        reason = "cold"
    decided = rule.copy()
    decided.pop("left_out", None)
    decided.pop("tier", None)
    if clock.is_over(rule.get("until")):
        decided["left_out"] = "faded"
    elif reason and not rule.get("pinned"):
        decided["left_out"] = reason
    elif tier != "hot":
        decided["tier"] = "warm"
    return decided


def _tier(pattern: Pattern | None, rule: Rule) -> Tier:
    if pattern and "promoted_at" in rule:
        pattern = pattern | {"promoted_at": rule["promoted_at"]}
    return decay.rule_tier(pattern, rule.get("left_out"))
