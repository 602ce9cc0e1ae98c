"""Keeps a live session's checks up to date, for each project that a hook's call affects."""

from __future__ import annotations

from claude_memory.core.events import ToolCall
from claude_memory.guards import check_tracking
from claude_memory.guards.hook_context import HookContext
from claude_memory.guards.judge import Judge
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.guards.required_checks import RequiredChecks
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import EditEffect, Hook

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.script_edits import ScriptEdits


class CallTracker:
    """Works out what one tool call means for the checks of some projects' guards."""

    def __init__(self, hook: Hook, call: ToolCall, projects: list[ProjectGuards]) -> None:
        self._hook = hook
        self._call = call
        self._guards_by_project = {project: _guards_with_checks(project) for project in projects}
        self._judge_by_project = {project: Judge(call, HookContext(hook, project)) for project in projects}

    def effects_of_shown_edits(self) -> list[EditEffect]:
        effects = []
        for project, guards in self._guards_by_project.items():
            effects += check_tracking.find_edit_effects(self._judge_by_project[project], guards)
        return effects

    def effects_of_script(self, script_edits: ScriptEdits) -> list[EditEffect]:
        effects = []
        for project, guards in self._guards_by_project.items():
            context = HookContext(self._hook, project)
            changes = script_edits.certain_and_likely_changes
            judge = Judge.of_file_changes(self._call, context, changes, script_edits.position)
            effects += check_tracking.find_edit_effects(judge, guards)
        return effects

    def record_runs(self, effects: list[EditEffect]) -> None:
        """Record the required commands and tools that the call uses. `effects` are those of its edits."""
        for project, guards in self._guards_by_project.items():
            check_tracking.record_runs(self._judge_by_project[project], guards, self._call.outcome, effects)


def track_prompt(hook: Hook, project: ProjectGuards) -> None:
    """Record in the session which files and skills, required by the project's guards, the user's prompt supplies."""
    checks = RequiredChecks(hook.session.guard_state)
    check_tracking.record_prompt(checks, _guards_with_checks(project), hook.event.prompt)


def _guards_with_checks(project: ProjectGuards) -> list[Guard]:
    guards: list[Guard] = []
    for memory in project.guarded_rules(lambda kind, _: kind in ("required", "called", "tracked")):
        guards += filter(check_tracking.has_check, memory.active_guards)
    return guards
