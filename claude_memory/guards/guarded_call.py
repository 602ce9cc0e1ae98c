"""The entry point of guards for hooks. Nearly every call concerns no guard, and finding that out imports little."""

from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.guards.project_guards import ProjectGuards, load_guards_for_call
from claude_memory.guards.triggers import NEEDS_EDIT_PREVIEW, TriggerMatcher
from claude_memory.store.session import Hook


class GuardedCall:
    """A tool call, or the end of a turn, that a hook is handling, with the guards of the projects that it affects."""

    def __init__(self, hook: Hook, call: ToolCall) -> None:
        self._hook = hook
        self._matcher = TriggerMatcher(call)
        self._projects: list[ProjectGuards] = []
        if hook.store.is_hook_enabled("guards"):
            self._projects = load_guards_for_call(hook.store, call.cwd, call.command)

    def check_before_running(self) -> HookAnswer:
        """Return the guards' answer to a call that is about to run: a deny, a question, reminders, or nothing."""
        answer = self._enforce_triggered_guards()
        if answer.decision != "deny":
            self._update_required_checks(has_ended=False)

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

    def record_result(self) -> None:
        """Record the edits and the runs of required checks that the finished call made, for guards with `requires`."""
        self._update_required_checks(has_ended=True)

    @property
    def result_affects_guards(self) -> bool:
        """True if, once the call has ended, its result may change the state of some guard's required check."""
        return any(self._may_affect_required_checks(project, has_ended=True) for project in self._projects)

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
            if project.has_matching_trigger(matcher, "command", "write", "called"):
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

    def _update_required_checks(self, *, has_ended: bool) -> None:
        """Record the call's edits and check runs in the session, for each project whose guards they may matter to."""
        for project in reversed(self._projects):
            if self._may_affect_required_checks(project, has_ended=has_ended):
                from claude_memory.guards import enforcing

                enforcing.track_call(self._hook, self._matcher.call, project)

    def _may_affect_required_checks(self, project: ProjectGuards, *, has_ended: bool) -> bool:
        """True if the call may run a check that the project's guards require, or edit a file that a check covers."""
        finish_triggers = project.trigger_texts("finish")
        if self._hook.session.guard_state.has_any_check_result:
            edits_matter = True  # An edit invalidates the result.
        elif has_ended:
            edits_matter = bool(finish_triggers)
        else:
            edits_matter = NEEDS_EDIT_PREVIEW in finish_triggers
        if edits_matter and self._matcher.may_write:
            return True

        if project.has_matching_trigger(self._matcher, "called"):
            return True
        return has_ended and project.has_matching_trigger(self._matcher, "required")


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
        requests += [UserRequest.for_command(command) for command in project.trigger_texts("banned")]
        for request in requests:
            if prompt_asks_for(prompt, request):
                state.record_prompt_request(request.phrases, is_command=request.is_command)

        if may_name_skill_or_file and project.trigger_texts("called"):
            from claude_memory.guards import enforcing

            enforcing.track_prompt(hook, project)
