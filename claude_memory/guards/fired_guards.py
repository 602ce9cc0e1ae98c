"""Has each guard that a call may concern judged, and collects those that fire."""

from __future__ import annotations

from functools import cached_property

from claude_memory.core import guard_fields
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import STRICT_MODES, Memory
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store import fault_log
from claude_memory.store.session import Hook

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.matches import MatchedText

_GIT_TIMED_OUT = "git took too long, so guards that ask it about files could not check everything"


class FiredGuard:
    """A guard that fired on a call."""

    def __init__(
        self, project: ProjectGuards, memory: Memory, guard: Guard, judge: Judge, verdict_by_act: dict[str, Verdict]
    ) -> None:
        self.project = project
        self.memory = memory
        self.guard = guard
        self._judge = judge
        self.verdict = max(verdict_by_act.values())
        self.acts = sorted(act for act, verdict in verdict_by_act.items() if verdict >= Verdict.CHECK_UNPROVEN)

        self.mode = guard["mode"]
        if self.verdict < Verdict.CHECK_UNPROVEN:
            self.mode = "ask"  # The guard can't tell whether the call breaks its rule, so the user decides.

    @property
    def is_about_files_or_text(self) -> bool:
        return bool(self.guard.keys() & {"content", *guard_fields.FILE_CONDITIONS})

    @cached_property
    def matches(self) -> list[MatchedText]:
        """What made the guard fire. A line that the agent's own call does not hold is redacted."""
        from claude_memory.guards.matches import find_matches

        matches = find_matches(self._judge, self.guard, self.acts)
        is_read_from_files = self._judge.call.kind == "finish" or self._judge.context.texts_before_call
        if not is_read_from_files or not any(match.line for match in matches):
            return matches

        from claude_memory.text import redact

        return [match._replace(line=redact.redact_text(match.line)) for match in matches]


class FiredGuards:
    """The guards that fire on one call, in all the projects that it affects."""

    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self.all: list[FiredGuard] = []
        self.notice = ""  # for the user, if some guard could not judge the call

    def in_mode(self, mode: str) -> list[FiredGuard]:
        return [fired for fired in self.all if fired.mode == mode]

    def judge(self, project: ProjectGuards, memory: Memory, guard: Guard, judge: Judge) -> None:
        """Have one guard judged, and keep it if it fires."""
        if not memory.is_project_scoped and not project.is_call_project:
            return  # A global rule is judged only once, in the call's own project.

        verdicts = judge.verdict_by_act(
            guard,
            is_project_scoped=memory.is_project_scoped,
            was_set_this_turn=memory.id in self._hook.session.ids_saved_this_turn,
        )
        verdict = max(verdicts.values(), default=Verdict.NOT_APPLICABLE)
        if verdict >= _lowest_firing_verdict(guard, judge.call):
            self.all.append(FiredGuard(project, memory, guard, judge, verdicts))

        if judge.context.has_git_timed_out:
            self.notice = self.notice or self._hook.notice_if_new(_GIT_TIMED_OUT)
        elif verdict is Verdict.UNDECIDED and not self.notice:
            message = f"guard {memory.short_id} timed out on a call, and could not judge it; simplify it"
            fault_log.log_fault(self._hook.store.home, f"PreToolUse: {message}")
            self.notice = self._hook.notice_if_new(message)


def _lowest_firing_verdict(guard: Guard, call: ToolCall) -> Verdict:
    """Return the least verdict at which the guard acts. An ask or deny guard asks about a call that it can't judge."""
    can_still_ask = call.kind != "finish" and call.outcome == "unknown"
    if guard["mode"] in STRICT_MODES and can_still_ask:
        return Verdict.UNDECIDED
    return Verdict.CHECK_UNPROVEN


def rule_ids_of(fired_guards: list[FiredGuard]) -> list[str]:
    return list(dict.fromkeys(fired.memory.id for fired in fired_guards))
