"""Moves a pattern, with its rule, between one project and all projects, and merges the duplicates that this makes."""

import uuid
from typing import cast

from claude_memory.core import places, stacks
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import LINK_FIELDS, Memory, adds_a_guard, is_users_own, limits_of, wider_rule_ids_of
from claude_memory.core.models import Mute, Pattern
from claude_memory.core.projects import key_for_folder
from claude_memory.rules import rule_storage
from claude_memory.store.change import Change
from claude_memory.text import sameness

# A global pattern has none of these.
_PROJECT_ONLY_FIELDS = ("project", "adopted", "endorsed")


def move_to_scope(change: Change, pattern: Pattern, scope: str) -> Pattern:
    """Make a pattern global if `scope` is "global", or else move it to the current project. Return it as stored."""
    if scope == "global":
        return make_global(change, pattern)
    return _move_to_current_project(change, pattern)


def make_global(change: Change, pattern: Pattern) -> Pattern:
    """Make a pattern hold in every project, merge its duplicates into it, and return it as stored.

    A checked-in rule stays with its team, and the user gets a global copy.
    """
    for file in rule_storage.rules_files_holding(change, pattern):
        if file.root:
            return _copy_team_rule_to_global(change, pattern, file.root)

    if "project" in pattern:
        pattern = _without_fields(pattern, *_PROJECT_ONLY_FIELDS)
    rule_storage.save_pattern(change, pattern)
    return merge_duplicates(change, pattern["id"], ["", *change.catalog.project_names()])


def _copy_team_rule_to_global(change: Change, team_rule: Pattern, repository_root: str) -> Pattern:
    """Save and return a personal, global copy of a checked-in rule, or return an equivalent one that already exists."""
    for duplicate in change.catalog.find_with_same_wording(team_rule["pattern"], [places.GLOBAL_SCOPE]):
        if duplicate.is_active and limits_of(duplicate.fields) == limits_of(team_rule):
            if not adds_a_guard(team_rule, duplicate.fields):
                return rule_storage.load_pattern(change, duplicate.id)

    copy = _without_fields(team_rule, *_PROJECT_ONLY_FIELDS, *LINK_FIELDS, "promoted_at", "shared_with")
    copy["id"] = str(uuid.uuid4())
    # In the team's repository only the team's rule should hold, so that their later edits and exceptions take effect.
    team_project = key_for_folder(repository_root) or repository_root
    mute_with_no_limits: Mute = {}
    copy["muted"] = {team_project: [mute_with_no_limits]}
    remark = f"The team's {team_rule['id'][:8]} holds in its repository. This copy is for all others."
    change.store.remarks.append(remark)
    return rule_storage.save_pattern(change, copy)


def _move_to_current_project(change: Change, pattern: Pattern) -> Pattern:
    """Make a pattern hold only in the current project, merge its duplicates there into it, and return it as stored."""
    project = change.store.project_key
    if not project:
        raise BadInput(f"{change.store.folder} is not a project. Run this inside the project. Nothing was saved.")
    change.store.refuse_if_excluded(project)
    if pattern.get("project") != project and any(
        file.root for file in rule_storage.rules_files_holding(change, pattern)
    ):
        raise BadInput(f"{pattern['id'][:8]} is a shared rule of {pattern.get('project')}, so it stays there.")

    moved_pattern = pattern | {"project": project}
    if "project" not in pattern:
        restored_occurrences = _restore_merged_duplicates(change, pattern)
        moved_pattern["occurrences"] = max(pattern["occurrences"] - restored_occurrences, 1)
    rule_storage.save_pattern(change, moved_pattern)
    return merge_duplicates(change, moved_pattern["id"], [project])


def _restore_merged_duplicates(change: Change, global_pattern: Pattern) -> int:
    """Reactivate other projects' duplicates that were merged into a global pattern. Return their total occurrences."""
    texts = [global_pattern["pattern"], *global_pattern.get("wordings", ())]
    wordings = set(map(sameness.duplicate_key, texts))

    occurrences = 0
    for replaced in change.catalog.find_superseded_by(global_pattern["id"]):
        if (
            replaced.stored_pattern
            and not change.store.is_in_scope(replaced)
            and sameness.duplicate_key(replaced.text) in wordings
        ):
            change.put(_without_fields(replaced.stored_pattern, "superseded_by") | {"active": True})
            occurrences += replaced.stored_pattern["occurrences"]
    return occurrences


def merge_duplicates(change: Change, pattern_id: str, projects: list[str]) -> Pattern:
    """Retire a pattern's duplicates in these projects, add their counts and mutes to it, and return it as stored.

    A duplicate stays if merging would lose something, such as its guard or its limits.
    """
    pattern = rule_storage.load_pattern(change, pattern_id)
    if not pattern["active"] or not is_users_own(pattern):
        return pattern

    for duplicate in change.catalog.find_with_same_wording(pattern["pattern"], projects):
        stored = change.stored_pattern(duplicate.id)
        if not stored or duplicate.id == pattern_id or not stored["active"]:
            continue
        if not _can_merge_without_loss(change, duplicate, pattern):
            continue

        pattern["occurrences"] += stored["occurrences"]
        pattern["supersedes"] = [*pattern.get("supersedes", ()), *stored.get("supersedes", ()), duplicate.id]
        if "muted" in stored:
            pattern["muted"] = stored["muted"] | pattern.get("muted", {})
        change.put(stored | {"active": False, "superseded_by": pattern_id})
    return rule_storage.save_pattern(change, pattern)


def _can_merge_without_loss(change: Change, duplicate: Memory, pattern: Pattern) -> bool:
    """True if a duplicate is no rule, and adds no exception, guard, limit, privacy or mute to what the pattern has."""
    if rule_storage.rules_files_holding(change, duplicate.fields) or duplicate.fields.get("shared_with") == "team":
        return False
    if wider_rule_ids_of(duplicate.fields) or adds_a_guard(duplicate.fields, pattern):
        return False
    if limits_of(duplicate.fields) != limits_of(pattern) or duplicate.is_private != pattern.get("private", False):
        return False
    if _is_limited_by_tags(pattern):
        if duplicate.is_project_scoped or duplicate.fields.get("tags") != pattern["tags"]:
            return False

    mutes = pattern.get("muted", {})
    duplicate_mutes = duplicate.fields.get("muted", {})
    if duplicate.project in (None, pattern.get("project")):
        return mutes == duplicate_mutes
    # The duplicate is of another project. There the pattern takes over its mutes, unless it has different ones.
    return duplicate.project not in mutes or mutes[duplicate.project] == duplicate_mutes.get(duplicate.project)


def _is_limited_by_tags(pattern: Pattern) -> bool:
    """True if a pattern is global, but its tags limit it to some stacks or to a project of some name."""
    if "project" in pattern:
        return False
    return bool(stacks.tagged_stacks(pattern) or stacks.tagged_project_name(pattern))


def _without_fields(pattern: Pattern, *field_names: str) -> Pattern:
    return cast(Pattern, {name: value for name, value in pattern.items() if name not in field_names})
