"""Works out what a tool call or a prompt means for the guards' checks: its edits, its runs and the files it reads."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from fnmatch import fnmatchcase

from claude_memory.core import guard_fields
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.memory import STRICT_MODES
from claude_memory.guards import edits
from claude_memory.guards.judge import Judge
from claude_memory.guards.required_checks import RequiredChecks, check_id
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import EditEffect, digest

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation
    from claude_memory.store.session import CheckResult

_MAX_LINES_KEPT_FOR_AN_EDIT = 50
_EXIT_CODE_VARIABLES = ("$?", "PIPESTATUS", "$LASTEXITCODE")
_ANY_VARIABLE = r"\$\?|\$\w+|\$\{[^}]*\}"


def has_check(guard: Guard) -> bool:
    """True if the guard depends on what the session did earlier."""
    return "requires" in guard or guard_fields.is_second_look(guard)


def find_edit_effects(judge: Judge, guards: list[Guard], *, with_scripts: bool = False) -> list[EditEffect]:
    """Return what the edits of the judge's call mean for the check of each guard that has one.

    `with_scripts` counts the edits that an inline script seems to make, for a replay, in which git can't be asked.
    """
    effects = []
    for guard in filter(has_check, guards):
        with contextlib.suppress(TimeoutError):
            effects += _edit_effects_for_guard(judge, guard, with_scripts=with_scripts)
    return effects


def _edit_effects_for_guard(judge: Judge, guard: Guard, *, with_scripts: bool) -> list[EditEffect]:
    guard_check_id = check_id(guard)
    effects = []
    for edit in judge.edits.that_meet_requirement(guard, with_scripts=with_scripts)[:1]:
        if "on" in guard and not guard.get("once"):
            effects.append(EditEffect(guard_check_id, "meets_for_turn", edit.path, edit.position))
        else:
            effects.append(EditEffect(guard_check_id, "meets_for_session", edit.path, edit.position))

    owing_edits = judge.edits.that_owe(guard, with_scripts=with_scripts)
    if judge.context.required_checks.has_result(guard):
        # Asking git takes time, so it waits until the answer can save a pass.
        owing_edits = judge.edits.without_ignored(guard, owing_edits)

    for edit in owing_edits:
        path = os.path.normpath(edit.path)
        if guard_fields.requirements_of(guard).commands and not guard.get("once"):
            effects.append(EditEffect(guard_check_id, "voids", path, edit.position))
        if "on" in guard and not judge.edits.takes_back_a_breach(edit):
            lines = judge.edits.matching_lines(guard, edit)[:_MAX_LINES_KEPT_FOR_AN_EDIT]
            effect = EditEffect(guard_check_id, "owes", path, 0, [digest(line.strip()) for line in lines])
            effect = effect._replace(creates=edit.may_create and not judge.context.exists(path), removes=edit.removes)
            if path in judge.context.texts_before_call:
                effect = effect._replace(text_digest_before=judge.context.text_digest(path))
            effects.append(effect)
    return effects


def record_runs(judge: Judge, guards: list[Guard], outcome: Outcome, effects: list[EditEffect]) -> None:
    """Record which required commands and tools the judge's call used. `effects` are those of its edits."""
    checks = judge.context.required_checks
    for guard in guards:
        if "requires" not in guard:
            continue
        if judge.call.began_earlier and not checks.is_running(guard):
            continue  # This ends a background command, and a file was edited since it began.

        tool_calls = [judge.call]
        if outcome == "ok" and guard["mode"] not in STRICT_MODES and guard_fields.requirements_of(guard).tool_uses:
            tool_calls += _cat_as_read_calls(judge)
        if _uses_required_tool(tool_calls, guard):
            checks.mark_permanently_met(guard)

        if outcome != "unknown":
            runs = _runs_after_last_edit(judge, guard, effects)
            if runs:
                checks.record_result(guard, _infer_check_result(judge, runs, outcome))


def _runs_after_last_edit(judge: Judge, guard: Guard, effects: list[EditEffect]) -> list[Invocation]:
    """Return the runs of the guard's required check that no later edit in the same line has voided."""
    guard_check_id = check_id(guard)
    voiding_edits = [effect for effect in effects if effect.kind == "voids" and effect.check_id == guard_check_id]

    runs = []
    for run in judge.runs_of_required_check(guard):
        later_paths = [edit.path for edit in voiding_edits if edit.position > run.position]
        if not edits.without_ignored_files(guard, later_paths, judge.context):
            runs.append(run)
    return runs


def _cat_as_read_calls(judge: Judge) -> list[ToolCall]:
    """Return a Read call for each file that the judge's command shows to the agent with `cat`.

    `cat` shows nothing if its output is piped, or if the command line writes to a file.
    """
    if judge.edits.all:
        return []

    read_calls = []
    for run in judge.command.find_invocations("cat"):
        if judge.command.is_piped(run):
            continue
        for operand in run.act.operands:
            path = posixpath.normpath(posixpath.join(judge.call.cwd, run.known_folder, operand))
            read_calls.append(ToolCall("read", judge.call.cwd, "Read", strings=(path,)))
    return read_calls


def _infer_check_result(judge: Judge, runs: list[Invocation], outcome: Outcome) -> CheckResult:
    """Return what a command line's outcome and output say about the runs of a required check within that line."""
    if outcome == "running":
        return "running"
    if outcome == "ok" and any(run.decides_status for run in runs):
        return "passed"
    if outcome not in ("ok", "failed"):
        return "failed"

    from claude_memory.text import failures

    output = judge.call.output
    # If other commands follow the check, a failure or the exit code may be theirs.
    if all(judge.command.is_followed_by_command(run) for run in runs) and failures.shows_passing_tests(output):
        return "seen"
    if failures.shows_failure(output):
        return "failed"

    if outcome == "failed":
        # In `tsc | grep error`, the exit code is that of grep, which found nothing.
        only_filter_failed = all(judge.command.is_piped(run) and not run.decides_status for run in runs)
        if not only_filter_failed or output.removeprefix("Exit code 1").strip():
            return "failed"
    if _line_prints_a_failure(judge, runs[-1]):
        return "failed"
    return "seen"


def _line_prints_a_failure(judge: Judge, run: Invocation) -> bool:
    """True if an `echo` after the check's `||` was printed, or the line takes an exit code that is not shown as 0."""
    printed_lines = [line.strip() for line in judge.call.output.splitlines()]
    texts_on_success = []
    for later_run in judge.command.invocations:
        text = later_run.known_output.strip()
        if later_run.position <= run.position or not text:
            continue
        if run in later_run.is_fallback_for:
            if any(line.startswith(text.partition("$")[0] or text) for line in printed_lines):
                return True
        elif "$" in text:
            texts_on_success.append(re.sub(_ANY_VARIABLE, "0", text))

    takes_exit_code = any(variable in judge.call.command for variable in _EXIT_CODE_VARIABLES)
    return takes_exit_code and bool(texts_on_success) and not any(text in printed_lines for text in texts_on_success)


def record_prompt(checks: RequiredChecks, guards: list[Guard], prompt: str) -> None:
    """Mark a guard's `requires` as met if the prompt invokes the required /skill or attaches the required @file.

    Both reach the agent with no tool call.
    """
    implied_calls = []
    for skill in re.findall(r"^/(\S+)", prompt):
        implied_calls.append(ToolCall("other", "", "Skill", strings=(skill,)))
    for path in re.findall(r"(?<!\S)@(\S+)", prompt):
        implied_calls.append(ToolCall("other", "", "Read", strings=(path.rstrip(".,;:!?"),)))

    for guard in guards:
        if _uses_required_tool(implied_calls, guard):
            checks.mark_permanently_met(guard)


def _uses_required_tool(calls: list[ToolCall], guard: Guard) -> bool:
    """True if any of the calls is a use of a tool that the guard `requires`, such as "Read CONTRIBUTING.md"."""
    for requirement in guard_fields.requirements_of(guard).tool_uses:
        tool, _, argument_glob = requirement.partition(" ")
        for call in calls:
            if call.tool != tool:
                continue
            # The empty text lets a call with no arguments meet a requirement that names only the tool.
            if any(fnmatchcase(text, f"*{argument_glob}") for text in (*call.strings, "")):
                return True
    return False
