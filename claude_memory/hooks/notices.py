"""The notices that hooks show the user: what was learned, and what needs their attention.

A function that returns a notice returns "" if there is nothing to say, and records the notice as shown.
"""

import os

from claude_memory.core import clock, files, finding, known_projects
from claude_memory.core.memory import Memory, explain_doubt_to_user
from claude_memory.diary.diary import Diary
from claude_memory.recall import expiry
from claude_memory.store import fault_log
from claude_memory.store.index import freshness
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import MAY_HOLD_LESSONS
from claude_memory.store.session import (
    Hook,
    PendingSaveNotices,
    ProjectNotices,
    SaveNotice,
    SyncNotices,
    UpgradeNotices,
)
from claude_memory.text import plain

_MAX_QUOTED_CHARACTERS = 160
_MAX_LISTED = 5

# /reflect is suggested for many unread sessions, or for a few if any of them is old.
_MANY_SESSIONS = 10
_FEW_SESSIONS = 3
_OLD_SESSION_DAYS = 7

_HOW_TO_MAKE_GLOBAL = "For all of them: /rules make it global."
_HOW_TO_CHANGE = 'To change it: /rules, or say "forget that".'
_HOW_TO_CONFIRM = "To confirm it: /rules"
_HOW_TO_TURN_ON = "To change that: /rules"
_ADVICE_IN_ORDER = (_HOW_TO_MAKE_GLOBAL, _HOW_TO_CHANGE, _HOW_TO_CONFIRM, _HOW_TO_TURN_ON)

_PHRASE_BY_CAUSE = {
    "replaced": ", in place of {}",
    "excepted": ", as an exception to {}",
    "resumed": ", and {} holds again",
}


def session_start_notice(hook: Hook) -> str:
    """Return the single most pressing notice to show the user as a session starts, or "" if there is none."""
    if not hook.store.is_hook_enabled("notices"):
        return ""

    project_notices = ProjectNotices(hook.store)
    return (
        _fault_notice(hook, project_notices)
        or _upgrade_notice(hook)
        or _sync_removal_notice(hook)
        or pop_learned_notice(hook, project_notices.save_notices)
        or _expired_rules_notice(hook)
        or _dropped_by_team_notice(hook, project_notices)
        or _former_remote_notice(hook, project_notices)
        or _moved_clone_notice(hook, project_notices)
        or _missing_folder_notice(hook, project_notices)
        or _reflect_suggestion(hook, project_notices)
    )


def pop_learned_notice(hook: Hook, pending_notices: PendingSaveNotices) -> str:
    """Empty the queue of save notices, and return a "Learned" line for each saved pattern that is still active."""
    save_notices = pending_notices.pop_all()
    if not save_notices or not hook.store.is_hook_enabled("notices"):
        return ""

    catalog = Catalog(hook.store)
    lines = []
    advice: set[str] = set()
    for save_notice in save_notices:
        memory = catalog.get(save_notice.pattern_id)
        if memory and memory.is_active:
            line, advice_for_line = _format_learned_line(catalog, memory, save_notice)
            lines.append(line)
            advice.update(advice_for_line)
    return _join_with_advice(lines, advice)


def _format_learned_line(catalog: Catalog, memory: Memory, save_notice: SaveNotice) -> tuple[str, list[str]]:
    """Return the line that says what was saved and where it holds, or why it is not in force, and advice for it."""
    text = _quote(memory.text)
    doubt = memory.fields.get("doubt")
    if doubt:
        return f"Not in force yet: {text}, since {explain_doubt_to_user(doubt)}.", [_HOW_TO_CONFIRM]
    if memory.is_expired_or_overridden:
        return f"Not in force: {text} ({_shorten(memory.off_reason_text)}).", [_HOW_TO_TURN_ON]

    scope = _describe_scope(catalog, memory)
    guards = _describe_guards(memory)
    if save_notice.outcome == "reinforced" and not save_notice.cause_by_rule_id:
        return " ".join([f"Learned before, and said again: {text} {scope}.", *guards]), []

    effect = _describe_effect_on_other_rules(catalog, memory, save_notice.cause_by_rule_id)
    sentences = [f"Learned: {text} {scope}{effect}.", *guards]
    advice = [_HOW_TO_CHANGE]
    if memory.is_checked_in:
        sentences.append("It is shared with the team.")
    if memory.is_project_scoped and _is_in_force_in_another_project(catalog, memory.text):
        sentences.append("You said it in another project too.")
        advice.append(_HOW_TO_MAKE_GLOBAL)
    return " ".join(sentences), advice


def _join_with_advice(lines: list[str], advice: set[str]) -> str:
    """Return the lines as one notice, which ends with its advice, given once however many rules it lists."""
    if not advice:
        return "\n".join(lines)
    if len(lines) == 1:
        return " ".join([*lines, *(sentence for sentence in _ADVICE_IN_ORDER if sentence in advice)])

    last_line = "To change one: /rules"
    if _HOW_TO_CONFIRM in advice:
        last_line = "To confirm or change one: /rules"
    if _HOW_TO_MAKE_GLOBAL in advice:
        last_line += ", which can also make it hold in every project."
    return "\n".join([*lines, last_line])


def _describe_scope(catalog: Catalog, memory: Memory) -> str:
    """Return a phrase for where the rule holds, such as "for this project (in src/)"."""
    if not memory.is_project_scoped:
        projects = "every project"
    elif memory.is_checked_in or memory.project in catalog.store.scopes:
        projects = "this project"
    else:
        projects = str(memory.project)

    if memory.limits_text:
        return f"for {projects} ({_shorten(memory.limits_text)})"
    return f"for {projects}"


def _describe_guards(memory: Memory) -> list[str]:
    """Return a sentence for each of the rule's guards, cut to a readable length."""
    from claude_memory.guards import describing

    descriptions = [describing.describe(guard, by_example=True) for guard in memory.active_guards]
    return [plain.one_line(description, 2 * _MAX_QUOTED_CHARACTERS) for description in descriptions]


def _describe_effect_on_other_rules(catalog: Catalog, saved_rule: Memory, cause_by_rule_id: dict[str, str]) -> str:
    """Return phrases such as `, in place of "..."` for the rules that a save replaced, made a hole in or resumed."""
    phrases = []
    for rule in catalog.get_many(cause_by_rule_id):
        if rule.id == saved_rule.id:
            continue
        cause = cause_by_rule_id[rule.id]
        # A global rule has absorbed the same words in another project, which is not worth a mention.
        if cause == "replaced" and rule.text == saved_rule.text:
            continue
        phrases.append(_PHRASE_BY_CAUSE[cause].format(_quote(rule.text)))
    return "".join(phrases[:_MAX_LISTED])


def _is_in_force_in_another_project(catalog: Catalog, rule_text: str) -> bool:
    other_projects = [project for project in catalog.project_names() if project not in catalog.store.scopes]
    if not other_projects:
        return False
    return any(memory.is_in_force for memory in catalog.find_with_same_wording(rule_text, other_projects))


def _fault_notice(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return a notice if a file of the store is damaged, or if a hook has failed since the last such notice."""
    store = hook.store
    problems = freshness.unreadable_file_errors(store) + freshness.skipped_record_problems(store)
    if problems:
        return f"claude-memory: {plain.one_line(problems[0], 300)} See: !claude-memory doctor"

    fingerprint = files.fingerprint(fault_log.log_path(store.home))
    if fingerprint == files.MISSING_FILE_FINGERPRINT:
        return ""

    # Storing the log's fingerprint keeps the same failures from being reported again.
    has_new_failure = project_notices.reported_fault_log_fingerprint.replace_if_different(fingerprint)
    if has_new_failure:
        return "claude-memory: a hook failed. See: !claude-memory doctor"
    return ""


def _upgrade_notice(hook: Hook) -> str:
    """Return a notice of all that an upgrade changed in the user's rules, and that the user has not seen yet."""
    if hook.is_unattended:
        return ""

    upgrade_notices = UpgradeNotices(hook.store)
    lines = [
        *_demoted_rule_lines(hook, upgrade_notices),
        *_narrowed_guard_lines(hook, upgrade_notices),
        *_lifted_guard_lines(hook, upgrade_notices),
    ]
    if not lines:
        return ""
    return "claude-memory was upgraded. " + "\n".join(lines)


def _demoted_rule_lines(hook: Hook, upgrade_notices: UpgradeNotices) -> list[str]:
    """Return, once, lines that list the rules that an upgrade demoted to claims, and say how to confirm them."""
    new_claim_ids = upgrade_notices.new_claim_ids.sorted_values()
    if not new_claim_ids:
        return []

    memories = Catalog(hook.store).get_many(new_claim_ids)
    claims = [memory for memory in memories if memory.is_active and "doubt" in memory.fields]
    upgrade_notices.new_claim_ids.clear()
    if not claims:
        return []

    listed_claims = claims[:_MAX_LISTED]
    lines = ["These are not in force until you confirm them:"]
    for claim in listed_claims:
        lines.append(f"  {claim.short_id}  {_quote(claim.text)}: {explain_doubt_to_user(claim.fields['doubt'])}")
    if len(claims) > _MAX_LISTED:
        lines.append(f"  and {len(claims) - _MAX_LISTED:,} more: claude-memory list --status claim --all-projects")
    confirm_command = finding.format_confirm_command(*(claim.short_id for claim in listed_claims))
    lines.append(f"To put them in force: /rules, or {confirm_command}")
    return lines


def _narrowed_guard_lines(hook: Hook, upgrade_notices: UpgradeNotices) -> list[str]:
    """Return, once, lines that list the rules whose guards an upgrade has confined to the rule's paths."""
    reported_ids = upgrade_notices.reported_narrowed_guard_ids
    narrowed_ids = upgrade_notices.narrowed_guard_ids.sorted_values()
    rules = Catalog(hook.store).get_many([rule_id for rule_id in narrowed_ids if rule_id not in reported_ids])
    if not rules:
        return []

    reported_ids.add(*(rule.id for rule in rules))
    title = "These rules' guards now act only in the rule's paths. To change that: /rules"
    return [title, *map(_format_rule_with_limits, rules)]


def _lifted_guard_lines(hook: Hook, upgrade_notices: UpgradeNotices) -> list[str]:
    """Return, once, lines that list the rules whose ask or deny guards a team's exception lifts since an upgrade."""
    rules = Catalog(hook.store).get_listed(upgrade_notices.lifted_guard_ids.sorted_values())
    if not rules:
        return []

    for rule in rules:
        upgrade_notices.lifted_guard_ids.remove_starting_with(rule.id)
    title = "The team's exceptions now also lift the ask and deny guards of these rules:"
    return [title, *map(_format_rule_with_limits, rules)]


def _format_rule_with_limits(rule: Memory) -> str:
    return f"  {_quote(rule.text)}: {_shorten(rule.limits_text)}"


def _sync_removal_notice(hook: Hook) -> str:
    """Return, once, a notice of how many rules and guards background syncs have removed, and how to undo that."""
    if hook.is_unattended:
        return ""
    removals = SyncNotices(hook.store).pop_removals()
    if not removals:
        return ""

    removed_count = sum(count for _, count in removals)
    removed = plain.format_count(removed_count, "rule or guard", "rules or guards")
    undo_commands = "; ".join(f"!claude-memory undo {change_id}" for change_id, _ in removals[:_MAX_LISTED])
    return f"claude-memory: a sync removed {removed}, as on another machine. To get that back: {undo_commands}"


def _expired_rules_notice(hook: Hook) -> str:
    """Return, once, a notice that lists the user's rules whose last day has passed."""
    if hook.is_unattended:
        return ""
    expired_rules = expiry.find_unreported_expired_rules(Catalog(hook.store), "session")[:_MAX_LISTED]
    if not expired_rules:
        return ""

    expiry.mark_expired_rules_reported(hook.store, expired_rules, "session")
    texts = ", ".join(_quote(rule.text) for rule in expired_rules)
    return f"Ended, and now off: {texts}. To change that: /rules"


def _dropped_by_team_notice(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return, once, a notice that the team has dropped or replaced rules that this user had shared with it."""
    checkout = hook.store.checkout
    if not checkout or hook.is_unattended:
        return ""

    missing_rules = [
        rule for rule in Catalog(hook.store).memories_needing_full_load() if rule.is_missing_from_team_file
    ]
    unreported = [
        rule for rule in missing_rules if not project_notices.was_dropped_rule_reported(rule.id, rule.off_reason)
    ]
    if not unreported:
        return ""

    # A missing rule may only be waiting on another branch. git is asked again once something has changed.
    rules_fingerprint = files.fingerprint(checkout.rules_file)
    unreported_ids = [rule.id for rule in unreported]
    if not project_notices.record_git_check_if_new(
        clock.utc_today(), checkout.branch, rules_fingerprint, unreported_ids
    ):
        return ""

    from claude_memory.rules import git_history

    replaced_rules = [rule for rule in unreported if rule.off_reason == "replaced"]
    rules_in_force = {rule.id: rule for rule in unreported if rule.is_in_force}
    text_by_id = {rule.id: rule.text for rule in rules_in_force.values()}
    dropped_rules = [rules_in_force[rule_id] for rule_id in git_history.find_dropped_rule_ids(checkout, text_by_id)]

    for rule in (*replaced_rules, *dropped_rules):
        project_notices.mark_dropped_rule_reported(rule.id, rule.off_reason)
    return _format_dropped_by_team(replaced_rules, dropped_rules)


def _format_dropped_by_team(replaced_rules: list[Memory], dropped_rules: list[Memory]) -> str:
    """Return a line for each rule that the team replaced, and one line that lists those that it dropped."""
    lines = [f"The team's rule {_quote(rule.text)} was {_shorten(rule.off_reason_text)}." for rule in replaced_rules]
    if dropped_rules:
        texts = ", ".join(_quote(rule.text) for rule in dropped_rules[:_MAX_LISTED])
        if len(dropped_rules) > _MAX_LISTED:
            texts += f" and {len(dropped_rules) - _MAX_LISTED:,} more"
        lines.append(f"Dropped by the team, and still in force for you: {texts}. To change that: /rules")
    return "\n".join(lines)


def _former_remote_notice(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return, once, a notice that rules are still filed under a git remote that this folder used to have."""
    current_project = hook.store.project_key or ""
    for former_remote, ids_by_new_project in known_projects.load().unassigned_pattern_ids.items():
        memories = Catalog(hook.store).get_many(ids_by_new_project.get(current_project, []))
        rules = [memory for memory in memories if memory.is_active and memory.project == former_remote]
        if rules and project_notices.reported_former_remotes.add_if_new(former_remote):
            return (
                f"claude-memory: {plain.format_count(len(rules), 'rule')} stayed with this folder's earlier remote. "
                f"If this is the same project: {_relocate_command(former_remote)}"
            )
    return ""


def _moved_clone_notice(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return, once, a notice that this project's rules followed another clone of it to a new git remote."""
    moved_rules = Catalog(hook.store).find_moved_to_other_project()
    if not moved_rules:
        return ""

    new_remote = str(moved_rules[0].project)
    if not project_notices.reported_moved_remotes.add_if_new(new_remote):
        return ""
    return (
        f"claude-memory: {plain.format_count(len(moved_rules), 'rule')} left with another clone, whose remote is now "
        f"{new_remote}. If this is the same project, point `origin` there."
    )


def _missing_folder_notice(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return, once, a notice that rules are filed under a folder that is gone, and may have been moved here.

    A project with no remote is known by its path, so its rules stay under the old path when its folder moves.
    """
    store = hook.store
    if not store.project_key or hook.is_unattended or store.is_excluded(store.folder):
        return ""

    catalog = Catalog(store)
    former_folders = store.recorded_repository_paths
    folder_name = os.path.basename(store.project_folder)
    for project in catalog.project_names():
        may_be_this_project = project in former_folders or os.path.basename(project) == folder_name
        if not may_be_this_project:
            continue
        is_missing_folder = os.path.isabs(project) and not os.path.exists(project)
        if not is_missing_folder or project in store.scopes:
            continue

        rules = [memory for memory in catalog.find_in_projects([project]) if memory.is_in_force]
        if rules and project_notices.reported_missing_folders.add_if_new(project):
            return (
                f"claude-memory: {plain.format_count(len(rules), 'rule')} stayed with {project}, which is gone. "
                f"If it moved here: {_relocate_command(project)}"
            )
    return ""


def _relocate_command(old_project: str) -> str:
    """Return the command that the user can type to move an old project's rules to this one.

    What the user types after ! runs in the agent's shell, and so must carry their consent as --yes.
    """
    return f"!{finding.format_command('relocate', old_project, '--yes')}"


def _reflect_suggestion(hook: Hook, project_notices: ProjectNotices) -> str:
    """Return, at most once a day, a suggestion to run /reflect if enough unread sessions may hold lessons."""
    diary = Diary(hook.store)
    session_count = diary.count(MAY_HOLD_LESSONS)
    if session_count < _FEW_SESSIONS:
        return ""

    if session_count < _MANY_SESSIONS:
        cutoff_day = clock.utc_date_of(clock.now().timestamp() - _OLD_SESSION_DAYS * clock.SECONDS_PER_DAY)
        old_session_count = diary.count(MAY_HOLD_LESSONS._replace(before=cutoff_day))
        if not old_session_count:
            return ""

    if not project_notices.reflect_suggestion_day.replace_if_different(clock.utc_today()):
        return ""
    return f"claude-memory: {plain.format_count(session_count, 'session')} may hold lessons. Run /reflect to find them."


def _shorten(text: str) -> str:
    """Return the text on one line, cut to the length that a notice allows."""
    return plain.one_line(text, _MAX_QUOTED_CHARACTERS)


def _quote(text: str) -> str:
    """Return the text shortened to one line, in double quotes."""
    return f'"{_shorten(text)}"'
