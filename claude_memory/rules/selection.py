"""Decides who is left out of a block, and records that in the rules file."""

from claude_memory.core import clock, holding, stacks
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import Memory
from claude_memory.core.models import Rule
from claude_memory.core.reach import Reach
from claude_memory.rules import render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store.change import Change

REASONS: dict[str, str] = {
    "cold": "Cold: not used lately; the brief carries it while there is room",
    "overflow": "the block is full; the brief carries it while there is room",
    "faded": "temporary, and it has ended or faded",
    "conflict": "another rule of this file holds instead",
    "stack": "a lesson for one stack, which hooks deliver in such projects",
}


def select(change: Change, file: RulesFile) -> list[str]:
    """Returns the ids in the block, in order."""
    eligible = targets.eligible(file)
    standing = _standing(change, file, list(eligible))
    rules = {key: _placed(file, standing[key], rule) for key, rule in eligible.items()}
    # Teammates may have nothing but the block, so there a Cold rule only queues behind the others.
    queued = {key: rule | {"left_out": "overflow"} for key, rule in rules.items() if rule.get("left_out") == "cold"}
    chosen = set(render.fitting(targets.as_shown(file, rules | queued if file.root else rules), file.settings))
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


def _standing(change: Change, file: RulesFile, ids: list[str]) -> dict[str, Memory]:
    """For any reader of the block. So the user's mutes, and exceptions from outside the file, play no part."""
    patterns = {key: pattern for key in ids if (pattern := change.stored(key))}
    for pattern in patterns.values():
        pattern.pop("own_exception_to", None)
    records = StoredRecords(patterns, [(file.held, file.as_patterns(ids))])
    return holding.what_holds(records, Place(), clock.local_day())


def _placed(file: RulesFile, memory: Memory, rule: Rule) -> Rule:
    tier = memory.tier
    is_for_one_stack = not file.root and rule.get("kind") == "lesson" and stacks.tags_of(memory.fields)
    decided = rule.copy()
    decided.pop("left_out", None)
    decided.pop("tier", None)
    if memory.has_ended:
        decided["left_out"] = "faded"
    elif _gives_way_for_good(memory):
        decided["left_out"] = "conflict"
    elif is_for_one_stack and not rule.get("pinned"):
        decided["left_out"] = "stack"
    elif tier == "cold" and not rule.get("pinned"):
        decided["left_out"] = "cold"
    elif tier != "hot":
        decided["tier"] = "warm"
    return decided


def _gives_way_for_good(memory: Memory) -> bool:
    """One that is off only until some day stays, since nothing would put it back for a reader of the block alone."""
    if memory.off == "replaced":
        return True
    lasting = [hole for hole in memory.holes if not hole.until]
    return Reach([], holes=lasting).holes_cover(memory.reach.paths)
