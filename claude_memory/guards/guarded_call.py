"""The entry point of guards for hooks. Nearly every call concerns no guard, and finding that out imports little."""

from __future__ import annotations

import os

from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.guards.project_guards import ProjectGuards, load_guards_for_call
from claude_memory.guards.shell import skim
from claude_memory.guards.triggers import TriggerKind, TriggerMatcher
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import Hook

if TYPE_CHECKING:
    from claude_memory.guards.hook_tracking import CallTracker
    from claude_memory.guards.script_edits import ScriptEdits

_MAX_WRITTEN_FILES_RECORDED = 20


class GuardedCall:
    """A tool call, or the end of a turn, that a hook is handling, with the guards of the projects that it affects."""

    def __init__(self, hook: Hook, call: ToolCall) -> None:
        self._hook = hook
        self._call = call
        self._state = hook.session.guard_state
        self._matcher = TriggerMatcher(call)
        self._projects: list[ProjectGuards] = []
        if hook.store.is_hook_enabled("guards"):
            self._projects = load_guards_for_call(hook.store, call.cwd, call.command)

    def check_before_running(self) -> HookAnswer:
        """Return the guards' answer to a call that is about to run: a deny, a question, reminders, or nothing."""
        answer = self._enforce_triggered_guards()
        if answer.decision != "deny":
            self._preview_edits()
            self._remember_written_files()
            unchecked = self._snapshot_before_script()
            answer = answer._replace(notice=answer.notice or self._hook.notice_if_new(unchecked))

        new_problems = self._record_new_problems()
        if new_problems:
            notice = f"claude-memory: {new_problems[0]} Guards last read from it still hold, but no newer ones."
            return answer._replace(notice=notice)
        return answer

    def check_before_finishing(self) -> str:
        """Return what a guard demands of the agent before it ends its turn, or "" if the turn may end."""
        guarding_projects = [project for project in self._projects if project.trigger_texts("finish")]
        if not guarding_projects:
            return ""

        from claude_memory.guards import enforcing

        return enforcing.enforce_before_finish(self._hook, self._matcher, guarding_projects)

    def check_after_running(self) -> HookAnswer:
        """Record the finished call's edits and checks. Return the guards' answer to what a script in it has edited."""
        if not self._state.has_snapshot(self._call.identity):
            self._record_edits_and_runs(script_edits=None)
            return HookAnswer()

        from claude_memory.guards.script_edits import find_script_edits

        script_edits = find_script_edits(self._call, self._state)
        self._record_edits_and_runs(script_edits)

        answer = HookAnswer()
        guarding_projects = self._projects_guarding_any([change.path for change in script_edits.changes])
        if guarding_projects:
            from claude_memory.guards import enforcing

            answer = enforcing.enforce_after_script(self._hook, self._call, script_edits, guarding_projects)
        return answer._replace(notice=answer.notice or self._hook.notice_if_new(script_edits.unchecked))

    @property
    def result_affects_guards(self) -> bool:
        """True if the hook after the call has something to record or to judge."""
        identity = self._call.identity
        # Passes were voided before the call. If one is recorded meanwhile, the hook runs in any case.
        effects = [effect for effect in self._state.previewed_effects(identity) or () if effect.kind != "voids"]
        if effects or self._state.has_snapshot(identity):
            return True
        return self._matches_any_project("required", "called")

    @property
    def guard_source_paths(self) -> list[str]:
        """The paths of the patterns files and rules files that this call's guards come from."""
        paths = []
        for project in self._projects:
            paths += [source.path for source in project.store.sources]
        return paths

    def _enforce_triggered_guards(self) -> HookAnswer:
        """Return the answer of the guards and path notes whose triggers match the call, or an empty one if none do."""
        matcher = self._matcher
        guarding_projects = []
        projects_with_notes = []
        for project in self._projects:
            if project.has_matching_trigger(matcher, "command", "write", "read", "called"):
                guarding_projects.append(project)
            if matcher.call.kind == "write" and project.has_matching_trigger(matcher, "note"):
                projects_with_notes.append(project)
        if not guarding_projects and not projects_with_notes:
            return HookAnswer()

        from claude_memory.guards import enforcing

        return enforcing.enforce_before_call(self._hook, matcher, guarding_projects, projects_with_notes)

    def _record_new_problems(self) -> list[str]:
        """Return the problems in the guards' files that this session has not been warned of, and mark them as shown."""
        new_problems = []
        for project in self._projects:
            for problem in project.problems:
                if self._hook.session.shown_warnings.add_if_new(problem):
                    new_problems.append(problem)
        return new_problems

    def _matches_any_project(self, *kinds: TriggerKind) -> bool:
        return any(project.has_matching_trigger(self._matcher, *kinds) for project in self._projects)

    def _any_project_has(self, *kinds: TriggerKind) -> bool:
        return any(project.trigger_texts(kind) for project in self._projects for kind in kinds)

    # Checks

    def _tracker(self) -> CallTracker:
        from claude_memory.guards.hook_tracking import CallTracker

        return CallTracker(self._hook, self._call, self._projects)

    def _shown_edits_matter(self) -> bool:
        """True if the call may edit a file, and that may void a check, make one due or meet one."""
        if not self._projects or not self._matcher.may_write:
            return False
        return self._state.has_any_check_result or self._matches_any_project("tracked")

    def _preview_edits(self) -> None:
        """Work out what the call's edits will mean for the guards' checks, while the files are still unchanged."""
        if self._shown_edits_matter():
            effects = self._tracker().effects_of_shown_edits()
            self._state.record_preview(self._call.identity, effects)
            # Passes are voided this early so that a command in the same reply of the agent can't count on them.
            self._state.apply_edit_effects(effect for effect in effects if effect.kind == "voids")
        if self._matches_any_project("called"):
            self._tracker().record_runs(effects=[])  # No hook follows a tool such as Read.

    def _record_edits_and_runs(self, script_edits: ScriptEdits | None) -> None:
        """Record what the finished call means for the guards' checks."""
        if self._call.kind == "write" and self._call.outcome == "failed":
            return
        effects = self._state.previewed_effects(self._call.identity)
        may_run_a_check = self._matches_any_project("required", "called")
        needs_shown_edits = effects is None and (may_run_a_check or self._shown_edits_matter())
        has_script_edits = script_edits and script_edits.certain_and_likely_changes
        needs_script_edits = has_script_edits and self._any_project_has("tracked", "required")
        effects = effects or []
        if not (may_run_a_check or needs_shown_edits or needs_script_edits):
            self._state.apply_edit_effects(effects)
            return

        tracker = self._tracker()
        if needs_shown_edits:
            effects += tracker.effects_of_shown_edits()
        if script_edits:
            # Of an edit such as `sed -i`, git shows more than the line did.
            found_paths = {change.path for change in script_edits.certain_and_likely_changes}
            effects = [effect for effect in effects if effect.path not in found_paths]
            effects += tracker.effects_of_script(script_edits)
        self._state.apply_edit_effects(effects)
        tracker.record_runs(effects)

    # Scripts

    def _remember_written_files(self) -> None:
        """Record the files that the call writes whole, since the agent may run one as a script later."""
        call = self._call
        paths = [edit.path for edit in call.edits if edit.old is None]
        if call.command and self._matcher.may_write:
            for folder in ("", *skim.find_cd_targets(call.command)[:2]):
                paths += [os.path.join(folder, target) for target in skim.find_redirect_targets(call.command)]

        if paths and self._any_project_has("write", "tracked", "required"):
            for path in paths[:_MAX_WRITTEN_FILES_RECORDED]:
                expanded_path = os.path.expandvars(os.path.expanduser(path))
                self._state.record_written_file(os.path.realpath(os.path.join(call.cwd, expanded_path)))

    def _snapshot_before_script(self) -> str:
        """Take a snapshot if the call runs a script whose edits would matter. Return what can't be checked, or ""."""
        command = self._call.command
        if not command or not self._projects:
            return ""
        if not self._any_project_has("write", "tracked") and not self._state.has_any_check_result:
            return ""
        if not skim.may_hold_inline_script(command) and not self._may_run_own_file():
            return ""

        from claude_memory.guards import script_edits

        roots = [project.store.checkout.root for project in self._projects if project.store.checkout]
        return script_edits.take_snapshot(self._call, self._hook.event.agent, self._state, roots)

    def _may_run_own_file(self) -> bool:
        command = self._call.command
        return self._state.wrote_file_named_by(skim.possible_words(command)) and skim.may_run_a_file(command)

    def _projects_guarding_any(self, changed_paths: list[str]) -> list[ProjectGuards]:
        """Return the projects with a guard on edits that may concern one of these files."""
        if not changed_paths:
            return []
        paths_as_text = os.path.normcase("\n".join(changed_paths))
        guarding_projects = []
        for project in self._projects:
            if any(os.path.normcase(text) in paths_as_text for text in project.trigger_texts("write")):
                guarding_projects.append(project)
        return guarding_projects


def record_prompt_for_guards(hook: Hook) -> None:
    """Record which guarded acts the user's prompt asks for, and which required files or skills it supplies.

    Guards read requests from the transcript, but that may lag behind. The prompt's text is never stored.
    """
    from claude_memory.guards.user_requests import UserRequest, prompt_asks_for
    from claude_memory.text import english

    state = hook.session.guard_state
    prompt = hook.event.prompt
    state.replace_latest_prompt(prompt)
    if english.is_yes(prompt):
        state.prompt_is_yes.set()

    may_name_skill_or_file = prompt.startswith("/") or "@" in prompt
    for project in load_guards_for_call(hook.store, hook.event.cwd):
        requests = [UserRequest.for_words(words) for words in project.trigger_texts("asked")]
        requests += [UserRequest.for_words(words, names_a_thing=True) for words in project.trigger_texts("wanted")]
        requests += [UserRequest.for_command(command) for command in project.trigger_texts("banned")]
        for request in requests:
            if prompt_asks_for(prompt, request):
                state.record_prompt_request(request.key)

        if may_name_skill_or_file and project.trigger_texts("called"):
            from claude_memory.guards import hook_tracking

            hook_tracking.track_prompt(hook, project)
