"""Links between two rules: one replaces the other, is an exception to it, or holds alongside it."""

from collections.abc import Iterable
from typing import cast

from claude_memory.core import clock, decay, known_projects, projects, stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import (
    LINK_FIELDS,
    as_string_list,
    as_users_own,
    is_users_own,
    linked_ids_of,
    wider_rule_ids_of,
)
from claude_memory.core.models import Pattern
from claude_memory.rules import promotion, rule_storage
from claude_memory.store.change import Change
from claude_memory.store.receipt import RuleMove
from claude_memory.text import globs

# The `doubt` of a lesson whose quote is sound, and which waits only for the user to choose one of these links.
MAY_CONTRADICT_DOUBT = "it may contradict another rule"


def replace_or_make_exception(change: Change, old_id: str, new_id: str) -> list[RuleMove]:
    """Make the new rule supersede the old: replace it, or become an exception to it if the new rule is narrower.

    If either is a claim, the old one is always replaced. Return the moves in rules files that result.
    """
    if old_id == new_id:
        raise BadInput("A rule can't replace itself. To reword it, use `claude-memory edit`.")
    _clear_possible_contradiction(change, new_id, other_id=old_id)
    _clear_possible_contradiction(change, old_id, other_id=new_id)

    old = rule_storage.load_pattern(change, old_id)
    new = rule_storage.load_pattern(change, new_id)
    if not is_users_own(old) or not is_users_own(new) or covers_whole_reach(change, new, old):
        return replace_pattern(change, old, new)
    _make_exception(change, old, new)
    return []


def mark_as_compatible(change: Change, first_id: str, second_id: str) -> None:
    """Record that two rules both hold and don't contradict, and remove any supersede or exception link between them."""
    if first_id == second_id:
        raise BadInput("A rule can't hold alongside itself. Name the other one.")
    for pattern_id, other_id in ((first_id, second_id), (second_id, first_id)):
        _clear_possible_contradiction(change, pattern_id, other_id)
        _remove_link(change, pattern_id, other_id)

    first = change.catalog.resolve(first_id)
    second = change.catalog.resolve(second_id)
    if first.is_checked_in and not second.is_checked_in:
        # The team's file has no use for the id of a personal rule, so the personal rule holds the link.
        _save_alongside_link(change, second.id, first.id)
    else:
        _save_alongside_link(change, first.id, second.id)


def _save_alongside_link(change: Change, pattern_id: str, other_id: str) -> None:
    """Add `other_id` to a pattern's `alongside` field, and save the pattern."""
    pattern = rule_storage.load_pattern(change, pattern_id)
    rule_storage.save_pattern(change, with_ids_added(pattern, "alongside", [other_id]))


def apply_pending_supersedes(change: Change, pattern_id: str) -> list[RuleMove]:
    """Make a newly confirmed pattern supersede the active rules that it named while it was in doubt.

    Until it is confirmed, such a pattern keeps the ids of those rules in `exception_to`.
    """
    named_ids = as_string_list(rule_storage.load_pattern(change, pattern_id).get("exception_to"))
    active_ids = [memory.id for memory in change.catalog.get_many(named_ids) if memory.is_active]
    moves = []
    for old_id in active_ids:
        moves += replace_or_make_exception(change, old_id, pattern_id)
    return moves


def may_share_a_project(change: Change, first: Pattern, second: Pattern) -> bool:
    """True if two patterns can hold in the same place: one is global, or they share a project or this workspace."""
    project_keys = {_project_key_of(change, first), _project_key_of(change, second)} - {None}
    return len(project_keys) < 2 or project_keys <= set(change.store.scopes)


def covers_whole_reach(change: Change, new: Pattern, old: Pattern) -> bool:
    """True if the new pattern holds in all the projects, stacks, days and paths in which the old one does."""
    if _project_key_of(change, new) not in (None, _project_key_of(change, old)):
        return False
    if "project" not in new and stacks.tagged_stacks(new) and stacks.tagged_stacks(new) != stacks.tagged_stacks(old):
        return False
    if decay.is_temporary(new) and not decay.is_temporary(old):
        return False
    if _ends_earlier(new, old):
        return False
    return globs.covers_all_paths_of(new.get("paths", []), old.get("paths", []))


def _ends_earlier(first: Pattern, second: Pattern) -> bool:
    """True if the first pattern has a last day, and the second has a later one or none."""
    if "until" not in first:
        return False
    if "until" not in second:
        return True
    return clock.parse(first["until"]).date() < clock.parse(second["until"]).date()


def _project_key_of(change: Change, pattern: Pattern) -> str | None:
    """Return the project whose repository has this rule checked in, or else the pattern's own. None if it is global."""
    for file in rule_storage.rules_files_holding(change, pattern):
        if file.root:
            return projects.key_for_folder(file.root)
    if "project" in pattern:
        return known_projects.load().current_name(pattern["project"])
    return None


def _clear_possible_contradiction(change: Change, pattern_id: str, other_id: str) -> None:
    """Remove `other_id` from a pattern's `may_contradict`. A pattern in doubt for that reason comes into force."""
    pattern = change.stored_pattern(pattern_id)
    if not pattern or other_id not in pattern.get("may_contradict", ()):
        return
    if pattern.get("doubt") == MAY_CONTRADICT_DOUBT:
        pattern = as_users_own(pattern) | {"in_force_since": clock.iso_timestamp()}
    change.put(_with_id_removed(pattern, "may_contradict", other_id))


def _make_exception(change: Change, old: Pattern, new: Pattern) -> None:
    """Save the new rule as an exception to the old. Raise BadInput if they share no project, or links would loop."""
    if not may_share_a_project(change, old, new):
        raise BadInput(
            f"{old['id'][:8]} and {new['id'][:8]} hold in different projects, so neither can replace the other."
        )
    _remove_link(change, old["id"], new["id"])
    if new["id"] in _find_all_wider_rule_ids(change, old["id"]):
        raise BadInput(
            f"{old['id'][:8]} is an exception to an exception to {new['id'][:8]}, so the three would override "
            "each other in a circle. Nothing was saved. Forget one of them."
        )
    if not globs.may_overlap(old.get("paths", []), new.get("paths", [])):
        change.store.remarks.append(f"{old['id'][:8]} holds in other paths, so this turns it off nowhere.")

    link_field = "exception_to"
    if change.catalog.resolve(new["id"]).is_checked_in and not change.catalog.resolve(old["id"]).is_team_rule:
        # A link in a repository's rules file never turns off a personal rule, so the user's own record keeps this one.
        link_field = "own_exception_to"
    exception = with_ids_added(new, link_field, [old["id"]])
    exception = _with_id_removed(exception, "alongside", old["id"])
    rule_storage.save_pattern(change, _reactivated(exception) | {"linked_at": clock.iso_timestamp()})


def _find_all_wider_rule_ids(change: Change, pattern_id: str) -> set[str]:
    """Return the ids of the rules that this one is an exception to, directly or through a chain of exceptions."""
    wider_ids: set[str] = set()
    ids_to_visit = [pattern_id]
    while ids_to_visit:
        linked_ids = set()
        for memory in change.catalog.get_including_hidden(ids_to_visit):
            linked_ids.update(wider_rule_ids_of(memory.fields))
        ids_to_visit = sorted(linked_ids - wider_ids)
        wider_ids |= linked_ids
    return wider_ids


def _remove_link(change: Change, pattern_id: str, other_id: str) -> None:
    """If a pattern supersedes the rule `other_id` or is an exception to it, remove that link and save the pattern."""
    pattern = rule_storage.load_pattern(change, pattern_id)
    if other_id in linked_ids_of(pattern):
        rule_storage.save_pattern(change, _without_links_to(pattern, other_id))


def _without_links_to(pattern: Pattern, other_id: str) -> Pattern:
    """Return a copy of the pattern that neither supersedes the rule `other_id` nor is an exception to it."""
    for field in LINK_FIELDS:
        pattern = _with_id_removed(pattern, field, other_id)
    return pattern


def with_ids_set(pattern: Pattern, field: str, ids: list[str]) -> Pattern:
    """Return a copy of the pattern with a field set to these ids, without repeats or the pattern's own id.

    The field is removed if no id is left.
    """
    updated: Fields = dict(pattern)
    distinct_ids = [other_id for other_id in dict.fromkeys(ids) if other_id != pattern["id"]]
    if not distinct_ids:
        updated.pop(field, None)
    elif field == "exception_to" and len(distinct_ids) == 1:
        updated[field] = distinct_ids[0]  # Earlier releases can read this field only as a string.
    else:
        updated[field] = distinct_ids
    return cast(Pattern, updated)


def with_ids_added(pattern: Pattern, field: str, new_ids: Iterable[str]) -> Pattern:
    """Return a copy of the pattern with these ids appended to a field that lists ids."""
    return with_ids_set(pattern, field, [*_ids_in_field(pattern, field), *new_ids])


def _with_id_removed(pattern: Pattern, field: str, removed_id: str) -> Pattern:
    """Return a copy of the pattern with one id removed from a field that lists ids."""
    remaining_ids = [other_id for other_id in _ids_in_field(pattern, field) if other_id != removed_id]
    return with_ids_set(pattern, field, remaining_ids)


def _ids_in_field(pattern: Pattern, field: str) -> list[str]:
    """Return the ids in one of the pattern's fields as a list, whether it holds one id, several or none."""
    return as_string_list(cast(Fields, pattern).get(field))


def _reactivated(pattern: Pattern) -> Pattern:
    """Return a copy of the pattern that is active and has no successor."""
    active_pattern = pattern | {"active": True}
    active_pattern.pop("superseded_by", None)
    return active_pattern


def replace_pattern(change: Change, old: Pattern, new: Pattern) -> list[RuleMove]:
    """Retire the old pattern in favour of the new. If the old was in a rules file, the new takes its place there."""
    _refuse_invalid_replacement(change, old, new)
    old_rules_files = rule_storage.rules_files_holding(change, old)

    # Through these ids, exceptions to the old rule apply to the new one, and a shared rule's copies are turned off.
    superseded_ids = [*new.get("supersedes", ()), *old.get("supersedes", ()), old["id"]]
    successor = _reactivated(_without_links_to(new, old["id"]))
    successor = with_ids_set(successor, "supersedes", superseded_ids)

    old_rule = rule_storage.retire(change, old, successor_id=new["id"])
    if old_rule and old_rule.get("pinned"):
        successor["pinned"] = True
    successor = rule_storage.save_pattern(change, successor)
    if not old_rule:
        return []

    if successor.get("private"):
        raise BadInput(f"{new['id'][:8]} is private, so it can't take a shared rule's place.")
    file = promotion.add_to_rules_file(change, successor, into=old_rules_files[-1])
    if "left_out" not in old_rule:
        old_rank = max(old_rule.get("confidence", 1.0), old_rule.get("rank", 0))
        file.rules[new["id"]] = file.rules[new["id"]] | {"rank": old_rank}

    why = f"takes the place of {old['id'][:8]}"
    if "guard" in old_rule and "guard" not in new:
        why += ", whose guard is now off; set a new one with `claude-memory guard`"
    return [RuleMove("promoted", new["id"], new["pattern"], why)]


def _refuse_invalid_replacement(change: Change, old: Pattern, new: Pattern) -> None:
    """Raise BadInput if a claim would replace the user's word, or the old pattern already has another successor."""
    if new.get("status") == "claim" and old.get("status") != "claim":
        raise BadInput(
            "An unconfirmed rule can't replace what the user said. Nothing was saved; quote the user, "
            "or save it without --supersedes, ask them, and verify it with --yes."
        )
    if not change.store.actor.has_user_authority and is_users_own(old) and not is_users_own(new):
        raise BadInput(
            "Only the user's word replaces the user's word. Ask them, and record it as user_confirmation with --yes."
        )
    successor_id = old.get("superseded_by", new["id"])
    if not old["active"] and successor_id != new["id"] and change.catalog.get(successor_id):
        raise BadInput(f"{old['id'][:8]} was already superseded by {successor_id[:8]}. Supersede that one.")
