"""Enforces guards in a hook: judges a call, and turns the guards that fire into a deny, ask, pause or reminder.

Only reminders use the index, so stopping a call never depends on it.
"""

from __future__ import annotations

import os

from claude_memory.core import guard_fields
from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.core.memory import STRICT_MODES, Memory
from claude_memory.guards import content, explaining
from claude_memory.guards.context import GuardContext
from claude_memory.guards.fired_guards import FiredGuard, FiredGuards, rule_ids_of
from claude_memory.guards.hook_context import HookContext
from claude_memory.guards.judge import Judge
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.guards.triggers import TriggerMatcher
from claude_memory.light_typing import TYPE_CHECKING, Literal
from claude_memory.store.session import Hook

if TYPE_CHECKING:
    from claude_memory.guards.script_edits import ScriptEdits
    from claude_memory.store.index.catalog import Catalog


def enforce_before_call(
    hook: Hook,
    matcher: TriggerMatcher,
    guarding_projects: list[ProjectGuards],
    projects_with_notes: list[ProjectGuards],
) -> HookAnswer:
    """Judge a tool call, and return the answer of the strongest guard that fires: deny, ask, pause, or else remind."""
    fired = _find_fired_guards(hook, matcher, guarding_projects)

    for mode in ("deny", "ask"):
        if fired.in_mode(mode):
            return _stop_call(hook, mode, fired.in_mode(mode))._replace(notice=fired.notice)

    pausing_guards = _pause_or_record_override(hook, matcher.call, fired.in_mode("pause"))
    if pausing_guards:
        return _stop_call(hook, "pause", pausing_guards)._replace(notice=fired.notice)

    reminders = _deliver_reminders(hook, matcher.call, fired.in_mode("remind"), projects_with_notes)
    return HookAnswer(context=reminders, notice=fired.notice)


def enforce_before_finish(hook: Hook, matcher: TriggerMatcher, guarding_projects: list[ProjectGuards]) -> str:
    """Judge the end of a turn, and return the message that sends the agent back to work, or "" if no guard fires."""
    fired_guards = _find_fired_guards(hook, matcher, guarding_projects).all
    if not fired_guards:
        return ""

    message = explaining.explain_send_back(hook, fired_guards)
    rule_ids = rule_ids_of(fired_guards)
    hook.record_usage(message, used_ids=rule_ids, paused=rule_ids)
    return message


def enforce_after_script(
    hook: Hook, call: ToolCall, script_edits: ScriptEdits, projects: list[ProjectGuards]
) -> HookAnswer:
    """Judge the edits that a script has made, and return what tells the agent to take back those that break a rule."""
    fired = _find_guards_fired_by_script(hook, call, script_edits, projects)
    reminders = _deliver_reminders(hook, call, fired.in_mode("remind"), projects_with_notes=[])

    state = hook.session.guard_state
    strict_breaches = [breach for breach in fired.all if breach.mode in STRICT_MODES]
    breaches = list(strict_breaches)
    for breach in fired.in_mode("pause"):
        if not state.are_acts_allowed(hook.event.agent, breach.memory.id, breach.acts):
            breaches.append(breach)
    if not breaches:
        return HookAnswer(context=reminders, notice=fired.notice)

    for change in script_edits.changes:
        is_known = change.text_before is not None or not change.existed
        if is_known and any(change.path in breach.acts for breach in breaches):
            state.allow_taking_back(change.path, change.text_after, change.text_before)

    message = explaining.explain_script_breach(hook, breaches)
    hook.record_usage(message, used_ids=rule_ids_of(breaches), broken_by_script=rule_ids_of(breaches))
    notice = fired.notice
    if strict_breaches:
        notice = explaining.script_breach_notice(hook, strict_breaches)
    return HookAnswer(context=f"{message}\n{reminders}".strip(), notice=notice)


def _find_fired_guards(hook: Hook, matcher: TriggerMatcher, guarding_projects: list[ProjectGuards]) -> FiredGuards:
    fired = FiredGuards(hook)
    for project in guarding_projects:
        judge = Judge(matcher.call, HookContext(hook, project))
        for memory in project.guarded_rules(matcher.matches):
            for guard in memory.active_guards:
                fired.judge(project, memory, guard, judge)
    return fired


def _find_guards_fired_by_script(
    hook: Hook, call: ToolCall, script_edits: ScriptEdits, projects: list[ProjectGuards]
) -> FiredGuards:
    """Return the guards on edits that fire on a script's changes, without those that were judged before the call."""
    unshown_changes = [change for change in script_edits.changes if change.path not in script_edits.shown_paths]

    fired = FiredGuards(hook)
    for project in projects:
        judge_of_texts = Judge.of_file_changes(call, HookContext(hook, project), script_edits.changes)
        judge_of_paths = Judge.of_file_changes(call, HookContext(hook, project), unshown_changes)
        for memory in project.guarded_rules(lambda kind, _: kind == "write"):
            for guard in memory.active_guards:
                if guard.keys() & guard_fields.SUBJECTS:
                    continue
                if content.has_regex(guard):
                    fired.judge(project, memory, guard, judge_of_texts)
                else:
                    fired.judge(project, memory, guard, judge_of_paths)
    return fired


def _pause_or_record_override(hook: Hook, call: ToolCall, pause_guards: list[FiredGuard]) -> list[FiredGuard]:
    """Return those of the fired pause guards that stop the call, and record the pauses that the call overrides.

    An agent overrides a pause by repeating the call in the same turn. It may then do those acts until the turn ends.
    """
    acts_by_rule_id: dict[str, list[str]] = {}
    for fired in pause_guards:
        acts_by_rule_id.setdefault(fired.memory.id, []).extend(fired.acts)

    state = hook.session.guard_state
    agent = hook.event.agent
    paused_ids = []
    overridden_ids = []
    for rule_id, acts in acts_by_rule_id.items():
        if state.are_acts_allowed(agent, rule_id, acts):
            continue
        if state.record_pause_if_new(agent, rule_id, call.identity):
            paused_ids.append(rule_id)
        else:
            state.allow_acts(agent, rule_id, acts)
            overridden_ids.append(rule_id)

    if overridden_ids:
        hook.record_usage("", overridden=overridden_ids)
    return [fired for fired in pause_guards if fired.memory.id in paused_ids]


def _stop_call(hook: Hook, mode: Literal["deny", "ask", "pause"], fired_guards: list[FiredGuard]) -> HookAnswer:
    """Return the answer that denies, pauses or asks about a call, with the rules as its reason, and count the stop."""
    reason = explaining.explain_stopped_call(hook, mode, fired_guards)
    rule_ids = rule_ids_of(fired_guards)

    if mode == "pause":
        hook.record_usage(reason, used_ids=rule_ids, paused=rule_ids)
        return HookAnswer(decision="deny", reason=reason)

    hook.record_usage(reason, used_ids=rule_ids, blocked=rule_ids)
    return HookAnswer(decision=mode, reason=reason)


def _deliver_reminders(
    hook: Hook, call: ToolCall, remind_guards: list[FiredGuard], projects_with_notes: list[ProjectGuards]
) -> str:
    """Return context for the agent with the rules of the fired remind guards, and the notes on the written file.

    Each agent is reminded of a rule once in a turn.
    """
    reminded_ids = hook.session.guard_state.reminded_ids
    guards_by_project: dict[ProjectGuards, list[FiredGuard]] = {project: [] for project in projects_with_notes}
    for fired in remind_guards:
        if reminded_ids.add_if_new(f"{hook.event.agent} {fired.memory.id}"):
            guards_by_project.setdefault(fired.project, []).append(fired)

    texts = []
    for project, fired_guards in guards_by_project.items():
        project_hook = Hook(project.store, hook.event, hook.session)
        with_path_notes = project in projects_with_notes
        text = _deliver_project_reminders(project_hook, project, call, fired_guards, with_path_notes=with_path_notes)
        if text:
            texts.append(text)
    return "\n".join(texts)


def _deliver_project_reminders(
    hook: Hook, project: ProjectGuards, call: ToolCall, fired_guards: list[FiredGuard], *, with_path_notes: bool
) -> str:
    """Return context for the agent with these rules of one project and, if wanted, its notes on the call's file."""
    from claude_memory.recall import advice
    from claude_memory.store.index import database
    from claude_memory.store.index.catalog import Catalog

    rule_ids = rule_ids_of(fired_guards)
    matches = explaining.list_matches(
        "Matched:", [fired for fired in fired_guards if hook.store.may_show(fired.memory)]
    )

    def deliver_reminders_from_index(_store: object) -> str:
        catalog = Catalog(hook.store)
        path_notes = []
        if with_path_notes:
            path_notes = _find_notes_about_path(catalog, HookContext(hook, project), os.path.join(call.cwd, call.path))
        memory_by_id = {memory.id: memory for memory in (*catalog.get_many(rule_ids), *path_notes)}

        # This is the moment that a reminder is for, so it is sent even if the brief had the rule.
        for rule_id in rule_ids:
            hook.session.forget_delivery(hook.event.agent, rule_id)

        memories = list(memory_by_id.values())
        return advice.deliver_notes(hook, catalog, explaining.REMINDER_TITLE, memories, closing_lines=matches).context

    return database.run_with_repair(hook.store, deliver_reminders_from_index)


def _find_notes_about_path(catalog: Catalog, context: GuardContext, path: str) -> list[Memory]:
    """Return the patterns whose own `paths` match the file. For a file outside the project, only global ones."""
    notes: list[Memory] = []
    for path_form in context.paths_for_matching(path):
        notes += catalog.find_covering_path(path_form)

    if context.paths_in_project(path):
        return notes
    return [note for note in notes if not note.is_project_scoped]
