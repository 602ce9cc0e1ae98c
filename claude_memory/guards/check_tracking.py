"""Updates the state of the guards' required checks from a tool call or a prompt: edits, runs and files read."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.memory import STRICT_MODES, as_string_list
from claude_memory.guards.judge import Judge
from claude_memory.guards.required_checks import RequiredChecks
from claude_memory.guards.triggers import is_tool_requirement
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation
    from claude_memory.store.session import CheckResult


def record_call(judge: Judge, guards: list[Guard], outcome: Outcome) -> None:
    """Record what the judge's tool call means for the required check of each guard that has one.

    A hook does this before the call, with the outcome "unknown", and again after it.
    """
    for guard in guards:
        if "requires" not in guard:
            continue
        if judge.call.began_earlier and not judge.context.required_checks.is_running(guard):
            continue  # This ends a background command, and a file was edited since it began.
        _record_call_for_guard(judge, guard, outcome)


def _record_call_for_guard(judge: Judge, guard: Guard, outcome: Outcome) -> None:
    """Record whether a tool call edits files that the guard's check covers, and whether it does what is required."""
    call = judge.call
    checks = judge.context.required_checks
    try:
        edits = judge.edits_needing_check(guard)
    except TimeoutError:
        edits = []

    if outcome == "unknown":
        # Afterwards the file has changed, and it is too late to tell what the call added.
        if edits:
            checks.record_pending_edit(guard, call.identity)
    elif edits or checks.has_pending_edit(guard, call.identity):
        checks.record_edit(guard)

    tool_calls = [call]
    if outcome == "ok" and guard["mode"] not in STRICT_MODES:
        tool_calls += _cat_as_read_calls(judge)
    if _uses_required_tool(tool_calls, guard):
        checks.mark_permanently_met(guard)

    if outcome == "unknown":
        return
    runs = judge.runs_of_required_check(guard)
    if edits and not guard.get("once"):
        last_edit_position = max(edit.position for edit in edits)
        runs = [run for run in runs if run.position >= last_edit_position]
    if runs:
        checks.record_result(guard, _infer_check_result(judge, runs, outcome))


def _cat_as_read_calls(judge: Judge) -> list[ToolCall]:
    """Return a Read call for each file that the judge's command shows to the agent with `cat`.

    `cat` shows nothing if its output is piped, or if the command line writes to a file.
    """
    if judge.edits:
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
    if outcome == "failed" or failures.shows_failure(output):
        return "failed"
    if output.strip() and any(judge.command.is_piped(run) for run in runs):
        return "seen"
    return "hidden"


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
    for requirement in as_string_list(guard.get("requires")):
        tool, _, argument_glob = requirement.partition(" ")
        for call in calls:
            if call.tool != tool or not is_tool_requirement(requirement):
                continue
            # The empty text lets a call with no arguments meet a requirement that names only the tool.
            if any(fnmatchcase(text, f"*{argument_glob}") for text in (*call.strings, "")):
                return True
    return False
