"""Brings a session's progress up to date with a call or a prompt, for the guards that have `requires`."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.memory import FIRM_MODES, listed
from claude_memory.guards.judge import Judge
from claude_memory.guards.progress import Progress, Result
from claude_memory.guards.triggers import is_consulting
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation


def note_call(judge: Judge, guards: list[Guard], outcome: Outcome) -> None:
    """A hook calls this before the call, with the outcome unknown, and again after it."""
    progress, call = judge.scene.progress, judge.call
    for guard in (one for one in guards if "requires" in one):
        if call.began_earlier and not progress.is_running(guard):
            continue  # A file was edited since it began.
        try:
            edits = judge.owing_edits(guard)
        except TimeoutError:
            edits = []
        if outcome == "unknown" and edits:
            # Afterwards the file has changed, and it is too late to tell what the call added.
            progress.note_pending(guard, call.identity)
        elif outcome != "unknown" and (edits or progress.is_pending(guard, call.identity)):
            progress.note_edit(guard)
        calls = [call, *(_reads_in(judge) if outcome == "ok" and guard["mode"] not in FIRM_MODES else ())]
        if any(_consults(made, one) for made in calls for one in listed(guard["requires"])):
            progress.note_result(guard, "met")
        last_edit = max((edit.position for edit in edits if not guard.get("once")), default=-1)
        runs = [run for run in judge.checks(guard) if run.position >= last_edit] if outcome != "unknown" else []
        if runs:
            progress.note_result(guard, _result(judge, runs, outcome))


def _reads_in(judge: Judge) -> list[ToolCall]:
    """`cat` shows Claude a file as Read does, unless its output goes elsewhere."""
    runs = [run for run in judge.command.running("cat") if not judge.command.is_piped(run)] if not judge.edits else []
    paths = [posixpath.join(judge.call.cwd, run.folder, name) for run in runs for name in run.act.operands]
    return [ToolCall("read", judge.call.cwd, "Read", strings=(posixpath.normpath(path),)) for path in paths]


def _result(judge: Judge, runs: list[Invocation], outcome: Outcome) -> Result:
    if outcome == "running":
        return "running"
    if outcome == "ok" and any(run.decisive for run in runs):
        return "passed"
    if outcome not in ("ok", "failed"):
        return "failed"
    from claude_memory.text import failures

    output = judge.call.output
    # A failure, or the exit code, may then be that of a later command.
    if all(map(judge.command.is_followed, runs)) and failures.shows_passing_tests(output):
        return "seen"
    if outcome == "failed" or failures.shows_failure(output):
        return "failed"
    return "seen" if output.strip() and any(map(judge.command.is_piped, runs)) else "hidden"


def note_prompt(progress: Progress, guards: list[Guard], prompt: str) -> None:
    """A skill that the user types, and a file that they attach with @, reach Claude with no call."""
    given = [("Skill", name) for name in re.findall(r"^/(\S+)", prompt)]
    given += [("Read", path.rstrip(".,;:!?")) for path in re.findall(r"(?<!\S)@(\S+)", prompt)]
    calls = [ToolCall("other", "", tool, strings=(subject,)) for tool, subject in given]
    for guard in guards:
        if any(_consults(call, one) for call in calls for one in listed(guard.get("requires"))):
            progress.note_result(guard, "met")


def _consults(call: ToolCall, required: str) -> bool:
    tool, _, subject = required.partition(" ")
    is_that_tool = is_consulting(required) and call.tool == tool
    return is_that_tool and any(fnmatchcase(text, f"*{subject}") for text in (*call.strings, ""))
