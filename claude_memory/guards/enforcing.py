"""Enforces guards in a hook: judges a call, and turns the guards that fire into a deny, ask, pause or reminder.

Only reminders use the index, so stopping a call never depends on it.
"""

from __future__ import annotations

import os
from functools import cached_property

from claude_memory.core import projects
from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.core.memory import STRICT_MODES, Memory, as_string_list
from claude_memory.guards import check_tracking
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.guards.required_checks import RequiredChecks
from claude_memory.guards.triggers import TriggerMatcher, is_tool_requirement
from claude_memory.guards.user_requests import TurnRequests, UserRequest
from claude_memory.light_typing import TYPE_CHECKING, Literal
from claude_memory.store import fault_log
from claude_memory.store.session import Hook
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.core.transcript import Act
    from claude_memory.store.index.catalog import Catalog

_MAX_RULES_SHOWN = 5
_HEADING_BY_MODE = {
    "deny": "Blocked by {who}'s rule:",
    "ask": "{who}'s rule asks for approval first:",
    "pause": "Paused by {who}'s rule:",
}
# A pause reaches the client as a deny, and the client tells the model never to retry a call that was denied.
_HOW_TO_OVERRIDE_A_PAUSE = (
    "The user has not declined this call: a saved rule paused it. Follow the rule. But if they have asked for this "
    "very thing, even just this once, or the rule does not apply here, make the same call again and it will run."
)


class FiredGuard:
    """A guard that fired on a call."""

    def __init__(
        self, project: ProjectGuards, memory: Memory, guard: Guard, verdict_by_act: dict[str, Verdict]
    ) -> None:
        self.project = project
        self.memory = memory
        self.guard = guard
        self.verdict = max(verdict_by_act.values())
        self.acts = sorted(act for act, verdict in verdict_by_act.items() if verdict >= Verdict.CHECK_UNPROVEN)

        self.mode = guard["mode"]
        if self.verdict < Verdict.CHECK_UNPROVEN:
            self.mode = "ask"  # The guard can't tell whether the call breaks its rule, so the user decides.


def enforce_before_call(
    hook: Hook,
    matcher: TriggerMatcher,
    guarding_projects: list[ProjectGuards],
    projects_with_notes: list[ProjectGuards],
) -> HookAnswer:
    """Judge a tool call, and return the answer of the strongest guard that fires: deny, ask, pause, or else remind."""
    fired_guards, timeout_notice = _find_fired_guards(hook, matcher, guarding_projects)

    for mode in ("deny", "ask"):
        stopping_guards = [fired for fired in fired_guards if fired.mode == mode]
        if stopping_guards:
            return _stop_call(hook, mode, stopping_guards)._replace(notice=timeout_notice)

    pause_guards = [fired for fired in fired_guards if fired.mode == "pause"]
    pausing_guards = _pause_or_record_override(hook, matcher.call, pause_guards)
    if pausing_guards:
        return _stop_call(hook, "pause", pausing_guards)._replace(notice=timeout_notice)

    remind_guards = [fired for fired in fired_guards if fired.mode == "remind"]
    reminders = _deliver_reminders(hook, matcher.call, remind_guards, projects_with_notes)
    return HookAnswer(context=reminders, notice=timeout_notice)


def enforce_before_finish(hook: Hook, matcher: TriggerMatcher, guarding_projects: list[ProjectGuards]) -> str:
    """Judge the end of a turn, and return the message that sends the agent back to work, or "" if no guard fires."""
    fired_guards, _ = _find_fired_guards(hook, matcher, guarding_projects)
    if not fired_guards:
        return ""

    lines = _explain_fired_guards(hook, "Before you finish, {who} has a rule:", fired_guards)
    message = "\n".join([*lines, "See to it now, or say why it does not apply."])

    rule_ids = _unique_rule_ids(fired_guards)
    hook.record_usage(message, used_ids=rule_ids, paused=rule_ids)
    return message


def track_call(hook: Hook, call: ToolCall, project: ProjectGuards) -> None:
    """Record in the session what a tool call means for the checks that the project's guards require."""
    judge = Judge(call, _HookContext(hook, project))
    check_tracking.record_call(judge, _guards_that_may_require_checks(project), call.outcome)


def track_prompt(hook: Hook, project: ProjectGuards) -> None:
    """Record in the session which files and skills, required by the project's guards, the user's prompt supplies."""
    checks = RequiredChecks(hook.session.guard_state)
    check_tracking.record_prompt(checks, _guards_that_may_require_checks(project), hook.event.prompt)


def _guards_that_may_require_checks(project: ProjectGuards) -> list[Guard]:
    """Return the guards of the project's rules that have a trigger for a required command or for a tool."""
    guards = []
    for memory in project.guarded_rules(lambda kind, _: kind in ("required", "called")):
        guards += memory.active_guards
    return guards


def _find_fired_guards(
    hook: Hook, matcher: TriggerMatcher, guarding_projects: list[ProjectGuards]
) -> tuple[list[FiredGuard], str]:
    """Return the projects' guards that fire on the matcher's call, and a notice for the user if any timed out."""
    fired_guards = []
    timeout_notice = ""
    for project in guarding_projects:
        judge = Judge(matcher.call, _HookContext(hook, project))
        for memory in project.guarded_rules(matcher.matches):
            if not memory.is_project_scoped and not project.is_call_project:
                continue  # A global rule is judged only once, in the call's own project.

            was_set_this_turn = memory.id in hook.session.ids_saved_this_turn
            for guard in memory.active_guards:
                verdicts = judge.verdict_by_act(
                    guard, is_project_scoped=memory.is_project_scoped, was_set_this_turn=was_set_this_turn
                )
                verdict = max(verdicts.values(), default=Verdict.NOT_APPLICABLE)
                if verdict >= _lowest_firing_verdict(guard, matcher.call):
                    fired_guards.append(FiredGuard(project, memory, guard, verdicts))
                if verdict is Verdict.UNDECIDED and not timeout_notice:
                    timeout_notice = _report_timeout(hook, memory)
    return fired_guards, timeout_notice


def _lowest_firing_verdict(guard: Guard, call: ToolCall) -> Verdict:
    """Return the least verdict at which the guard acts. An ask or deny guard acts even on a call it can't judge."""
    if guard["mode"] in STRICT_MODES and call.kind != "finish":
        return Verdict.UNDECIDED
    return Verdict.CHECK_UNPROVEN


def _report_timeout(hook: Hook, memory: Memory) -> str:
    """Log that the rule's guard timed out, and return a notice for the user, or "" if this session already had it."""
    message = f"guard {memory.short_id} timed out on a call, and could not judge it; simplify it"
    fault_log.log_fault(hook.store.home, f"PreToolUse: {message}")
    if hook.session.shown_warnings.add_if_new(message):
        return f"claude-memory: {message}."
    return ""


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
    reason = "\n".join(_explain_fired_guards(hook, _HEADING_BY_MODE[mode], fired_guards))
    rule_ids = _unique_rule_ids(fired_guards)

    if mode == "pause":
        reason += f"\n{_HOW_TO_OVERRIDE_A_PAUSE}"
        hook.record_usage(reason, used_ids=rule_ids, paused=rule_ids)
        return HookAnswer(decision="deny", reason=reason)

    hook.record_usage(reason, used_ids=rule_ids, blocked=rule_ids)
    return HookAnswer(decision=mode, reason=reason)


def _unique_rule_ids(fired_guards: list[FiredGuard]) -> list[str]:
    return list(dict.fromkeys(fired.memory.id for fired in fired_guards))


def _explain_fired_guards(hook: Hook, heading_template: str, fired_guards: list[FiredGuard]) -> list[str]:
    """Return the lines that explain a stop: the rules, why they exist, and how to satisfy them.

    The rules come first, since the user sees only the first line. A private rule's text is left out.
    """
    shown_guards = [fired for fired in fired_guards if hook.store.may_show(fired.memory)][:_MAX_RULES_SHOWN]
    if not shown_guards:
        return [f"{_format_heading(heading_template, fired_guards[0].memory)} a private one."]

    rules = [fired.memory for fired in shown_guards]
    lines = [f"{_format_heading(heading_template, rule)} {plain.one_line(rule.text, 600)}" for rule in rules]
    lines += [f"Why: {plain.one_line(rule.fields['why'], 200)}" for rule in rules if "why" in rule.fields]
    for fired in shown_guards:
        lines += [plain.one_line(hint, 400) for hint in _hints_to_satisfy(fired)]
    return list(dict.fromkeys(lines))


def _format_heading(heading_template: str, rule: Memory) -> str:
    """Return the heading, capitalized, with `{who}` replaced by the rule's owner: the user or this repository."""
    if rule.is_worded_by_team:
        return heading_template.format(who="this repository").capitalize()
    return heading_template.format(who="the user").capitalize()


def _hints_to_satisfy(fired: FiredGuard) -> list[str]:
    """Return sentences that tell the agent why the guard could not pass the call, or what would make it pass."""
    guard = fired.guard
    hints = []
    if fired.verdict is Verdict.UNDECIDED:
        hints.append("This call could not be checked against the rule in time.")
    elif fired.verdict is Verdict.LOCATION_UNKNOWN:
        hints.append("The rule holds only in some folders, and this call does not say where it acts.")
    elif as_string_list(guard.get("requires")):
        hints.append(_hint_for_required_check(guard, fired.verdict))

    if "lacks" in guard:
        hints.append(f"The text must match `{guard['lacks']}`.")
    if guard.get("unless_asked"):
        hints.append("It is fine once the user asks for it.")
    return hints


def _hint_for_required_check(guard: Guard, verdict: Verdict) -> str:
    """Return a sentence that tells the agent to use the tool, or run the command, that the guard `requires`."""
    requirements = as_string_list(guard["requires"])
    if all(is_tool_requirement(requirement) for requirement in requirements):
        return f"First use {' or '.join(requirements)}."

    commands = " or ".join(f"`{requirement}`" for requirement in requirements)
    if verdict is Verdict.CHECK_UNPROVEN:
        return (
            f"The exit code of {commands} was hidden by a pipe or a later command. "
            "Run it again alone, or after `set -o pipefail;` with only && between it and what follows."
        )

    instruction = f"First run {commands}"
    if guard["mode"] in STRICT_MODES:
        instruction += ", with no pipe after it"
    if guard.get("once"):
        return f"{instruction}; it must pass."
    return f"{instruction}; it must pass after the last edit."


def _deliver_reminders(
    hook: Hook, call: ToolCall, remind_guards: list[FiredGuard], projects_with_notes: list[ProjectGuards]
) -> str:
    """Return context for the agent with the rules of the fired remind guards, and the notes on the written file."""
    rule_ids_by_project: dict[ProjectGuards, list[str]] = {project: [] for project in projects_with_notes}
    for fired in remind_guards:
        rule_ids_by_project.setdefault(fired.project, []).append(fired.memory.id)

    texts = []
    for project, rule_ids in rule_ids_by_project.items():
        project_hook = Hook(project.store, hook.event, hook.session)
        with_path_notes = project in projects_with_notes
        text = _deliver_project_reminders(project_hook, project, call, rule_ids, with_path_notes=with_path_notes)
        if text:
            texts.append(text)
    return "\n".join(texts)


def _deliver_project_reminders(
    hook: Hook, project: ProjectGuards, call: ToolCall, rule_ids: list[str], *, with_path_notes: bool
) -> str:
    """Return context for the agent with these rules of one project and, if wanted, its notes on the call's file."""
    from claude_memory.recall import advice
    from claude_memory.store.index import database
    from claude_memory.store.index.catalog import Catalog

    def deliver_reminders_from_index(_store: object) -> str:
        catalog = Catalog(hook.store)
        path_notes = []
        if with_path_notes:
            path_notes = _find_notes_about_path(catalog, _HookContext(hook, project), os.path.join(call.cwd, call.path))
        memory_by_id = {memory.id: memory for memory in (*catalog.get_many(rule_ids), *path_notes)}

        # This is the moment that a reminder is for, so it is sent even if the brief had the rule.
        for rule_id in rule_ids:
            if rule_id not in hook.session.used_pattern_ids:
                hook.session.forget_delivery(hook.event.agent, rule_id)

        title = "Remembered for this call. If it went against one of these, put that right:"
        return advice.deliver_notes(hook, catalog, title, list(memory_by_id.values())).context

    return database.run_with_repair(hook.store, deliver_reminders_from_index)


def _find_notes_about_path(catalog: Catalog, context: GuardContext, path: str) -> list[Memory]:
    """Return the patterns whose own `paths` match the file. For a file outside the project, only global ones."""
    notes: list[Memory] = []
    for path_form in context.paths_for_matching(path):
        notes += catalog.find_covering_path(path_form)

    if context.paths_in_project(path):
        return notes
    return [note for note in notes if not note.is_project_scoped]


class _HookContext(GuardContext):
    """The context of a call in a live session, which knows the session's state and what the user has asked for."""

    def __init__(self, hook: Hook, project: ProjectGuards) -> None:
        store = project.store
        if store.checkout:
            super().__init__(store.checkout.root, hook.session.guard_state)
        else:
            super().__init__(store.project_key, hook.session.guard_state)

        self._hook = hook
        self.is_call_project = project.is_call_project
        self.client_folders = store.client.own_folders()

        launch_folder = store.client.launch_folder() or hook.event.cwd or store.folder
        launch_checkout = projects.find_checkout(launch_folder)
        if launch_checkout:
            self.session_root = launch_checkout.root
        else:
            self.session_root = launch_folder

    def user_asked_for(self, request: UserRequest) -> bool:
        """True if the user made the request in this turn, by the transcript or, if that lags, by session state."""
        if self._turn_requests.has_request(request):
            return True
        if not self._transcript_lags:
            return False
        return self.state.has_prompt_request(request.phrases, is_command=request.is_command)

    @cached_property
    def _latest_acts(self) -> list[Act]:
        """The current turn as the transcript has it, which alone shows answers, plans and who wrote a prompt."""
        return self._hook.store.client.transcripts.latest_acts(self._hook.event.transcript)

    @cached_property
    def _transcript_lags(self) -> bool:
        """True if the transcript does not hold the user's latest prompt yet."""
        if not self.state.has_recorded_prompt:
            return False
        return not any(act.opens_turn and self.state.is_latest_prompt(act.text) for act in self._latest_acts)

    @cached_property
    def _turn_requests(self) -> TurnRequests:
        """What the user has said in the current turn, as far as the transcript and the session's state show it."""
        from claude_memory.core.transcript import Act

        if not self._transcript_lags:
            return TurnRequests(self._latest_acts)
        if self.state.prompt_is_yes.is_set:
            # The missing prompt agrees to whatever the agent last offered.
            return TurnRequests([*self._latest_acts, Act("said", "", "", "", "yes")])

        # An answer to a question, or the reason for a rejection, belongs to this turn if nothing has followed it.
        messages = [act for act in self._latest_acts if act.kind != "call"]
        if messages and messages[-1].is_user_message and not messages[-1].opens_turn:
            return TurnRequests([messages[-1]])
        return TurnRequests()
