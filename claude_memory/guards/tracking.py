"""Brings a session's progress up to date with one call."""

from __future__ import annotations

from enum import Enum
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from claude_memory.guards.evaluator import Judge
from claude_memory.index.needles import is_consulting

if TYPE_CHECKING:
    from claude_memory.core.models import Guard


class Exit(Enum):
    SUCCESS = "success"
    FAILURE = "failure"
    UNKNOWN = "unknown"  # it has not ended, or has not begun


def track(judge: Judge, guards: list[Guard], ended: Exit) -> None:
    progress, edits = judge.scene.progress, judge.edits_inside
    if edits:
        finishing = [guard for guard in guards if "on" in guard and "requires" in guard]
        covering = [guard for guard in finishing if any(judge.covers(guard, edit.path, False) for edit in edits)]
        progress.edited([(guard["requires"], guard.get("paths")) for guard in covering])
    last_edit = max((edit.position for edit in edits), default=-1)
    for required in {guard["requires"] for guard in guards if "requires" in guard}:
        if is_consulting(required):
            if _consults(judge, required):
                progress.consulted(required)
            continue
        runs = judge.command.attempts(required) if judge.call.command and ended is not Exit.UNKNOWN else []
        if not any(run.position >= last_edit for run in runs):
            continue
        if ended is Exit.FAILURE:
            progress.failed(required)
        elif judge.command.proves(required):
            progress.passed(required)
        else:
            progress.ran_unseen(required)


def _consults(judge: Judge, required: str) -> bool:
    tool, _, subject = required.partition(" ")
    return judge.call.tool == tool and any(fnmatchcase(text, f"*{subject}") for text in (*judge.call.strings, ""))
