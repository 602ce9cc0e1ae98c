"""Decides which rules are left out of a block, and records that in the rules file."""

from claude_memory.core import clock, holding, stacks
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import Memory
from claude_memory.core.models import Rule
from claude_memory.core.reach import Reach
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change

# What the user is told for each value of a rule's `left_out`.
LEFT_OUT_EXPLANATIONS: dict[str, str] = {
    "cold": "not used lately; sessions are still told while there is room",
    "overflow": "it is full; sessions are still told while there is room",
    "faded": "temporary, and it has ended or faded",
    "conflict": "another rule of this file holds instead",
    "stack": "it is for one kind of project, whose sessions are told",
}


def select_rules_for_block(change: Change, file: RulesFile) -> list[str]:
    """Choose the rules for a file's block, and return their ids in order. Every other rule gets a `left_out` reason."""
    eligible_rules = targets.rules_eligible_for_block(file)
    memories = _evaluate_for_any_reader(change, file, list(eligible_rules))
    rules = {rule_id: _with_placement(file, memories[rule_id], rule) for rule_id, rule in eligible_rules.items()}

    candidates = dict(rules)
    if file.root:
        # Teammates may have nothing but the block, so in a checked-in file a Cold rule only queues behind the others.
        for rule_id, rule in rules.items():
            if rule.get("left_out") == "cold":
                candidates[rule_id] = rule | {"left_out": "overflow"}
    chosen_ids = set(render.ids_that_fit_in_block(targets.exclude_exception_paths(file, candidates), file.settings))

    for rule_id, rule in rules.items():
        if rule_id in chosen_ids:
            rule.pop("left_out", None)
        else:
            rule.setdefault("left_out", "overflow")
        # A checked-in file would change whenever someone's rule cooled, so only the user's own records the tier.
        if file.root or rule_id not in chosen_ids:
            rule.pop("tier", None)
        file.rules[rule_id] = rule

    chosen_rules = {rule_id: rules[rule_id] for rule_id in chosen_ids}
    return render.sort_rule_ids(chosen_rules, file.settings["sort_by"])


def _evaluate_for_any_reader(change: Change, file: RulesFile, rule_ids: list[str]) -> dict[str, Memory]:
    """Work out which of a file's rules are in force today, ignoring the user's mutes and exceptions from outside it."""
    patterns = {}
    for rule_id in rule_ids:
        pattern = change.stored_pattern(rule_id)
        if pattern:
            pattern.pop("own_exception_to", None)
            patterns[rule_id] = pattern

    records = StoredRecords(patterns, [(file.rule_location, file.as_patterns(rule_ids))])
    return holding.evaluate_rules(records, Place(), clock.local_today())


def _with_placement(file: RulesFile, memory: Memory, rule: Rule) -> Rule:
    """Return a copy of the rule with `left_out` set if it doesn't belong in the block, or else `tier` if it is Warm."""
    tier = memory.tier
    is_personal_stack_lesson = not file.root and rule.get("kind") == "lesson" and stacks.tagged_stacks(memory.fields)

    updated = rule.copy()
    updated.pop("left_out", None)
    updated.pop("tier", None)
    if memory.has_ended:
        updated["left_out"] = "faded"
    elif _is_permanently_overridden(memory):
        updated["left_out"] = "conflict"
    elif is_personal_stack_lesson and not rule.get("pinned"):
        updated["left_out"] = "stack"
    elif tier == "cold" and not rule.get("pinned"):
        updated["left_out"] = "cold"
    elif tier != "hot":
        updated["tier"] = "warm"
    return updated


def _is_permanently_overridden(memory: Memory) -> bool:
    """True if a rule was replaced, or holes with no last day cover all of its paths.

    A rule that is off only until some day stays in the block. Teammates may have only the block, and nothing would add
    the rule back on that day.
    """
    if memory.off_reason == "replaced":
        return True
    permanent_holes = [hole for hole in memory.holes if not hole.until]
    return Reach([], holes=permanent_holes).holes_cover(memory.reach.paths)
