"""Finds rules that may contradict each other. That only raises a question, and never decides which rule holds."""

import re

from claude_memory.core import guard_fields
from claude_memory.core.memory import (
    Memory,
    as_string_list,
    guards_of,
    is_contradiction_resolved,
    may_both_apply,
    wider_rule_ids_of,
)
from claude_memory.core.models import Guard
from claude_memory.guards import content
from claude_memory.guards.user_requests import UserRequest, prompt_asks_for
from claude_memory.store.index import derived, full_text
from claude_memory.store.index.catalog import Catalog, ContradictingPair
from claude_memory.text import english, globs, plain, terms

_MAX_RULES_PER_GUARDED_WORD = 20
_MAX_QUOTED_CHARACTERS = 200
# Group 1 is a code span. Group 2 is a word with punctuation inside it or a slash after it, such as a.py or src/.
_CODE = re.compile(r"`([^`]+)`|([\w*.-]*\w[./_][\w*./-]*[\w*/]|[\w.-]+/)")


def find_contradicting_rules(catalog: Catalog, new_rule: Memory) -> list[Memory]:
    """Return the rules that a new rule may contradict: by opposed wording, or by a guard that stops the other rule."""
    candidates = catalog.find_contradicting(new_rule.text, new_rule.id)
    candidates += _find_rules_whose_guards_block(catalog, new_rule)
    candidates += _find_rules_blocked_by_guards_of(catalog, new_rule)

    candidates_by_id = {rule.id: rule for rule in candidates if rule.id != new_rule.id}
    return [rule for rule in candidates_by_id.values() if _both_apply_and_are_unlinked(catalog, rule, new_rule)]


def _find_rules_whose_guards_block(catalog: Catalog, new_rule: Memory) -> list[Memory]:
    """Return the stored rules with a guard that stops something which the new rule asks for."""
    requested_text = " ".join([new_rule.text, *_required_commands(new_rule)])
    return [rule for rule in catalog.find_with_guard_mentioned_in(requested_text) if _guard_blocks_rule(rule, new_rule)]


def _find_rules_blocked_by_guards_of(catalog: Catalog, new_rule: Memory) -> list[Memory]:
    """Return the rules in force that ask for something which a guard of the new rule stops."""
    blocked_rules = []
    for guard in _unconditional_blocking_guards(new_rule):
        for word in derived.guarded_words(guard):
            for rule in full_text.find_memories(catalog, terms.meaningful_terms(word), _MAX_RULES_PER_GUARDED_WORD):
                if rule.is_in_force and _guard_blocks_rule(new_rule, rule):
                    blocked_rules.append(rule)
    return blocked_rules


def find_unresolved_contradictions(catalog: Catalog) -> list[ContradictingPair]:
    """Return the pairs of rules here that may contradict each other, and that the user has not yet decided about."""
    opposed_pairs = {frozenset((clash.earlier.id, clash.later.id)): clash for clash in catalog.contradicting_pairs()}
    unresolved_pairs = {}
    for pair_ids, clash in opposed_pairs.items():
        if _both_apply_and_are_unlinked(catalog, clash.earlier, clash.later):
            unresolved_pairs[pair_ids] = clash

    # Add the pairs that were recorded in `may_contradict`.
    for later in catalog.find_flagged_as_contradicting():
        for earlier in catalog.get_listed(later.fields.get("may_contradict", ())):
            pair_ids = frozenset((earlier.id, later.id))
            has_blocking_guard = _guard_blocks_rule(earlier, later) or _guard_blocks_rule(later, earlier)
            later_overrides_earlier = earlier.overriding_rule and earlier.overriding_rule.id == later.id
            if later_overrides_earlier and pair_ids in opposed_pairs:
                # An upgrade linked these two, so the user has not decided yet.
                unresolved_pairs[pair_ids] = ContradictingPair(earlier, later, is_clear=True)
            elif has_blocking_guard and _both_apply_and_are_unlinked(catalog, earlier, later):
                unresolved_pairs.setdefault(pair_ids, ContradictingPair(earlier, later, is_clear=False))
    return list(unresolved_pairs.values())


def describe_effects_of_confirming(catalog: Catalog, claim: Memory) -> list[str]:
    """Return a clause for each rule that a claim in doubt would supersede or leave in force, were it confirmed."""
    if "doubt" not in claim.fields:
        return []

    clauses = []
    for rule in catalog.get_many(wider_rule_ids_of(claim.fields)):
        if rule.applies_ignoring_mutes_and_exceptions:
            clause = f'"{plain.one_line(rule.text, _MAX_QUOTED_CHARACTERS)}" would give way to it'
            if "guard" in rule.fields:
                clause += ", and so would its guard"
            clauses.append(clause)

    for rule in catalog.get_many(claim.fields.get("may_contradict", ())):
        if rule.is_in_force:
            clauses.append(f'"{plain.one_line(rule.text, _MAX_QUOTED_CHARACTERS)}" would still hold')
    return clauses


def _both_apply_and_are_unlinked(catalog: Catalog, old_rule: Memory, new_rule: Memory) -> bool:
    """True if two rules can apply to the same file of one project, and nobody has said how they relate."""
    if not catalog.can_apply_in_same_project(old_rule, new_rule):
        return False
    if not may_both_apply(old_rule, new_rule):
        return False
    return not is_contradiction_resolved(old_rule.fields, new_rule.fields)


def _unconditional_blocking_guards(rule: Memory) -> list[Guard]:
    """Return the rule's guards that stop every matching call: they do more than remind, and have no condition."""
    blocking_guards = [guard for guard in rule.active_guards if guard["mode"] != "remind"]
    return [guard for guard in blocking_guards if guard_fields.ALLOW_SOME_USES.isdisjoint(guard)]


def _guard_blocks_rule(guarded_rule: Memory, other_rule: Memory) -> bool:
    """True if a guard of the first rule stops a command, a path or some code that the other rule asks for."""
    for guard in _unconditional_blocking_guards(guarded_rule):
        if "command" not in guard:
            if _guard_blocks_code_in_text(guard, other_rule.text):
                return True
        elif "content" not in guard:
            if any(_rule_asks_for_command(other_rule, command) for command in as_string_list(guard["command"])):
                return True
    return False


def _required_commands(rule: Memory) -> list[str]:
    """Return the commands in the `requires` field of each of the rule's guards."""
    commands = []
    for guard in guards_of(rule.fields):
        commands += as_string_list(guard.get("requires"))
    return commands


def _rule_asks_for_command(rule: Memory, command: str) -> bool:
    """True if the rule's text asks for the command to be run, or one of its guards requires the command."""
    command_words = command.split()
    for required_command in _required_commands(rule):
        if required_command.split()[: len(command_words)] == command_words:
            return True

    for guard in guards_of(rule.fields):
        if command in as_string_list(guard.get("command")):
            return False  # The rule guards that command too.
    return prompt_asks_for(rule.text, UserRequest.for_command(command))


def _guard_blocks_code_in_text(guard: Guard, rule_text: str) -> bool:
    """True if a guard on paths or content would stop a path or some code that the rule's text asks for."""
    requested_code = _find_requested_code(rule_text)
    if "content" not in guard:
        # Each name is tried as a folder, with a made-up file called "-" in it.
        sample_files = [f"{path.rstrip('/')}/-" for path in requested_code]
        return any(globs.matches_path(guard["paths"], sample_file) for sample_file in sample_files)

    try:
        return any(content.texts_violate(guard, [code, f"{code}()"]) for code in requested_code)
    except TimeoutError:
        return False


def _find_requested_code(rule_text: str) -> list[str]:
    """Return the code spans, paths and identifiers that a rule's text asks for, as opposed to those that it bans."""
    wanted_text = english.parse_wants_and_bans(rule_text).wanted.lower()
    requested_code = []
    for code_span, punctuated_word in _CODE.findall(rule_text):
        code = code_span or punctuated_word
        if code.lower().strip("/") in wanted_text:
            requested_code.append(code)
    return requested_code
