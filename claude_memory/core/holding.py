"""Decides which rules are in force in one project on one day. No other code decides that.

1. A rule has one owner: a rules file that is available here, or else its pattern.
2. A rule holds in its projects, paths and days, less its holes. A hole is a mute or an exception.
3. A rule is overridden only by a link that names its id. Its wording never matters.

The result for a rule depends only on its own records and on those that link to it, so a caller may pass just those.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date

from claude_memory.core import clock, decay
from claude_memory.core.memory import (
    FIELDS_THAT_MAY_TURN_OFF,
    Memory,
    Reason,
    add_or_strengthen_guards,
    guards_of,
    is_unendorsed_copy,
    is_users_own,
    merge_rule_into_pattern,
    wider_rule_ids_of,
)
from claude_memory.core.places import RuleLocation
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern


class StoredRecords(NamedTuple):
    """The user's patterns, and the rules of each rules file, all by id."""

    patterns: Mapping[str, Pattern]
    # For each rules file: whose it is, and its rules in a pattern's shape. The first file that has an id owns it.
    rules: Sequence[tuple[RuleLocation, Mapping[str, Pattern]]] = ()

    def filter_by_ids(self, ids: Collection[str]) -> StoredRecords:
        """Return only the patterns and rules that have these ids."""
        rules = [(location, _select_by_id(file_rules, ids)) for location, file_rules in self.rules]
        return StoredRecords(_select_by_id(self.patterns, ids), rules)


def _select_by_id(records: Mapping[str, Pattern], ids: Collection[str]) -> dict[str, Pattern]:
    return {record_id: records[record_id] for record_id in ids if record_id in records}


class Place(NamedTuple):
    """The project for which to decide what is in force."""

    projects: Collection[str] = ()  # the names of this project, and of the others in its workspace
    # True for a project that the `exclude_projects` setting names.
    is_project_excluded: Callable[[str | None], bool] = lambda project: False
    # False for a global rule whose tags name another stack or another project than this one.
    fits_tags: Callable[[Pattern], bool] = lambda record: True


def evaluate_rules(records: StoredRecords, place: Place, day: date) -> dict[str, Memory]:
    """Decide which patterns and rules are in force in a project on a day.

    Return a Memory for each id, with its guards and its reach, or with the reason why it is off.
    """
    memories = _build_memories(records, place)

    linking_memories = []
    for memory in memories.values():
        memory.off_reason = _reason_fully_off(memory, place, day)
        if not memory.off_reason:
            memory.off_reason = _reason_only_text_is_off(memory, place)
            if "muted" in memory.fields:
                _apply_mutes(memory, place, day)
        if memory.linked_ids:
            linking_memories.append(memory)

    _turn_off_replaced_team_rules(linking_memories, memories, place)
    _apply_exceptions(linking_memories, memories)
    return memories


def is_unconditional(pattern: Pattern) -> bool:
    """True if the pattern is active, is no todo, and has no field that could turn it or another pattern off.

    Such a pattern holds throughout its project, unless a rules file has it or another record links to it.
    """
    return pattern["active"] and pattern.get("kind") != "todo" and FIELDS_THAT_MAY_TURN_OFF.isdisjoint(pattern)


def _build_memories(records: StoredRecords, place: Place) -> dict[str, Memory]:
    """Return a Memory for each id, merging a pattern with its rule in the first rules file that has that id."""
    memories = {pattern_id: Memory(pattern, pattern) for pattern_id, pattern in records.patterns.items()}
    for location, rules in records.rules:
        for rule_id, rule in rules.items():
            existing = memories.get(rule_id)
            if not existing or not existing.is_rule:
                pattern = records.patterns.get(rule_id)
                fields = _merged_rule_fields(pattern, rule, location, place)
                memories[rule_id] = Memory(fields, pattern, location, rule)
            elif "guard" in rule:
                # The same words, typed into two files by hand, have one id. Neither file turns off the other's guard.
                guards = add_or_strengthen_guards(guards_of(existing.fields), guards_of(rule))
                existing.fields = existing.fields | {"guard": guards}
    return memories


def _merged_rule_fields(pattern: Pattern | None, rule: Pattern, location: RuleLocation, place: Place) -> Pattern:
    """Return a rule's fields merged with those of the user's pattern for it. A hidden pattern adds only its mutes."""
    if pattern is None:
        return rule

    if pattern.get("private") or place.is_project_excluded(pattern.get("project")):
        # The rule may be shown, but the quotes in its pattern may not.
        if "muted" in pattern:
            return rule | {"muted": pattern["muted"]}
        return rule

    merged = merge_rule_into_pattern(pattern, rule, location)
    merged["active"] = True
    return rule | merged  # This adds the fields that only a rule has.


def _reason_fully_off(memory: Memory, place: Place, day: date) -> Reason:
    """Return the reason why both a rule's text and its guards are off here on this day, or "" if there is none."""
    fields = memory.fields
    if not fields["active"]:
        return "retired"
    if "project" in fields and not memory.is_checked_in and fields["project"] not in place.projects:
        return "elsewhere"
    if not memory.is_rule:
        if "doubt" in fields:
            return "in doubt"
        if "adopted" in fields and is_unendorsed_copy(fields):
            return "not yours"
    if "until" in fields and clock.has_day_passed(fields["until"], day):
        return "ended"
    if "tags" in fields and decay.has_faded(fields, day) and not fields.get("pinned"):
        return "faded"
    return ""


def _reason_only_text_is_off(memory: Memory, place: Place) -> Reason:
    """Return the reason why a rule's text is not in force although its guards stay on, or "" if there is none."""
    fields = memory.fields
    if fields.get("private"):
        return "private"
    if "project" in fields and place.is_project_excluded(fields["project"]):
        return "excluded"
    if fields.get("kind") == "todo":
        return "todo"
    if "tags" in fields and not memory.is_project_scoped:
        if not memory.is_in_block and not place.fits_tags(fields):
            return "other stack"
    if not is_users_own(fields):
        return "claim"
    return ""


def _apply_mutes(memory: Memory, place: Place, day: date) -> None:
    """Add a hole to the rule for each of its mutes that is for this project and has not expired."""
    for project, mutes in memory.fields["muted"].items():
        for mute in mutes:
            if project in place.projects and not clock.has_day_passed(mute.get("until"), day):
                _add_hole(memory, Reach.from_record(mute), "muted")


def _add_hole(memory: Memory, hole: Reach, reason: Reason) -> None:
    """Add a hole to the rule. If its holes then cover all of its paths, turn the rule off for this reason."""
    memory.holes = [*memory.holes, hole]
    if memory.has_guards_on and memory.reach.holes_cover(memory.reach.paths):
        memory.off_reason = reason


def _turn_off_replaced_team_rules(linking_memories: list[Memory], memories: dict[str, Memory], place: Place) -> None:
    """Mark each team rule that another rule's `supersedes` field names as "replaced".

    A superseded personal rule is retired in its own record. A team rule lives on with its author and on other branches.
    """
    # Checked-in rules go first, so that the rules file decides where two rules name each other, as after a revert.
    for successor in sorted(linking_memories, key=lambda memory: not memory.is_checked_in):
        if not successor.is_users_own or successor.off_reason in ("retired", "elsewhere", "in doubt", "replaced"):
            continue
        if successor.is_private or place.is_project_excluded(successor.project):
            continue  # It is sent to no session, so it can take no rule's place.

        for old_id in successor.fields.get("supersedes", ()):
            old_rule = memories.get(old_id)
            if old_rule is None or old_rule is successor:
                continue
            if old_rule.applies_ignoring_mutes_and_exceptions and old_rule.is_team_rule:
                old_rule.off_reason = "replaced"
                old_rule.overriding_rule = successor


def _apply_exceptions(linking_memories: list[Memory], memories: dict[str, Memory]) -> None:
    """For each exception that is in force, add a hole to the wider rules that it is an exception to."""
    successors_by_id = _successors_by_superseded_id(linking_memories)
    exceptions = {memory.id: memory for memory in linking_memories if memory.is_in_force}
    wider_rules_by_id = {}
    for exception_id, exception in exceptions.items():
        wider_rules_by_id[exception_id] = _find_wider_rules(exception, memories, successors_by_id)

    # A mute can expire without any change that the user could be asked about, so record now the holes it will uncover.
    for memory in linking_memories:
        if memory.off_reason == "muted" and memory.is_users_own:
            dormant_hole = Reach.from_record(memory.fields)._replace(exception_id=memory.id)
            for wider_rule in _find_wider_rules(memory, memories, successors_by_id):
                wider_rule.dormant_holes = [*wider_rule.dormant_holes, dormant_hole]

    # All holes are computed before any is added, so that an exception to an exception doesn't restore the widest rule.
    holes = {memory.id: memory.reach._replace(exception_id=memory.id) for memory in exceptions.values()}
    for exception_id in sorted(exceptions):
        for wider_rule in wider_rules_by_id[exception_id]:
            if _has_exception_chain(wider_rule.id, exception_id, wider_rules_by_id):
                continue  # A cycle of links, as after a merge, would turn off every rule in it, so it is ignored.
            _add_hole(wider_rule, holes[exception_id], "excepted")
            if wider_rule.off_reason == "excepted" and not wider_rule.overriding_rule:
                wider_rule.overriding_rule = exceptions[exception_id]


def _successors_by_superseded_id(memories: list[Memory]) -> dict[str, list[Memory]]:
    """Map the id of each superseded rule to the rules that supersede it."""
    successors_by_id: dict[str, list[Memory]] = {}
    for successor in memories:
        for old_id in successor.fields.get("supersedes", ()):
            successors_by_id.setdefault(old_id, []).append(successor)
    return successors_by_id


def _find_wider_rules(
    exception: Memory, memories: dict[str, Memory], successors_by_id: dict[str, list[Memory]]
) -> list[Memory]:
    """Return the rules that an exception overrides: those that it names, and the rules that have superseded those."""
    wider_rules = []
    for linked_id in wider_rule_ids_of(exception.fields):
        for rule in (memories.get(linked_id), *successors_by_id.get(linked_id, ())):
            if rule is None or rule is exception:
                continue
            if rule.applies_ignoring_mutes_and_exceptions and _may_override(exception, rule, linked_id):
                wider_rules.append(rule)
    return list(dict.fromkeys(wider_rules))


def _may_override(exception: Memory, rule: Memory, linked_id: str) -> bool:
    """True if an exception's link to `linked_id` is allowed to turn off this rule.

    Anyone may edit a repository's rules, so those override a personal rule only if the user made the link.
    """
    if not exception.is_checked_in or rule.is_team_rule:
        return True
    return linked_id in exception.ids_linked_by_user


def _has_exception_chain(start_id: str, goal_id: str, wider_rules_by_id: dict[str, list[Memory]]) -> bool:
    """True if following "is an exception to" links from the rule `start_id` arrives at the rule `goal_id`."""
    ids_to_visit = [start_id]
    seen_ids = {start_id}
    while ids_to_visit:
        rule_id = ids_to_visit.pop()
        if rule_id == goal_id:
            return True
        new_ids = {rule.id for rule in wider_rules_by_id.get(rule_id, ())} - seen_ids
        seen_ids |= new_ids
        ids_to_visit += new_ids
    return False
