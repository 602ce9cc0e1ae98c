"""The one place where a hook reads, prints and fails. Whatever happens, the exit code is 0."""

from __future__ import annotations

import json
import os
import sys

from claude_memory import limits
from claude_memory.claude_code import locations
from claude_memory.core import actor
from claude_memory.store import home, inbox
from claude_memory.store import project as projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_memory.hooks.call import Answer

# Event: the module and function that handle it. Only that module is imported.
EVENTS = {
    "SessionStart": ("sessions", "start"),
    "SubagentStart": ("sessions", "start"),
    "UserPromptSubmit": ("advice", "recall"),
    "PreToolUse": ("tools", "before"),
    "PostToolUse": ("tools", "after"),
    "PostToolUseFailure": ("advice", "known_fix"),
    "Stop": ("sessions", "record"),
    "PreCompact": ("sessions", "record"),
    "SessionEnd": ("sessions", "record"),
}


def run() -> None:
    event = "hook"
    try:
        if os.environ.get(locations.NESTED) or sys.stdin is None or sys.stdin.isatty():
            return
        data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
        if len(data) > limits.HOOK_INPUT_BYTES:
            raise ValueError(f"the input is over the limit of {limits.HOOK_INPUT_BYTES // limits.MB} MB")
        payload = json.loads(data) if data.strip() else {}
        event = str(payload.get("hook_event_name"))
        if event in EVENTS and (answer := respond(payload)) and any(answer):
            sys.stdout.write(json.dumps(_as_output(event, answer)))
            sys.stdout.flush()
    except Exception as error:
        try:  # noqa: SIM105 - nowhere is left to report to
            inbox.log_fault(home.location(), f"{event}: {type(error).__name__}: {error}")
        except Exception:
            pass


def _as_output(event: str, answer: Answer) -> dict[str, object]:
    fields = {
        "additionalContext": answer.context,
        "permissionDecision": answer.decision,
        "permissionDecisionReason": answer.reason,
    }
    output: dict[str, object] = {"systemMessage": answer.notice} if answer.notice else {}
    if given := {name: value for name, value in fields.items() if value}:
        output["hookSpecificOutput"] = {"hookEventName": event, **given}
    return output


def respond(payload: dict[str, Any]) -> Answer | None:
    from claude_memory.hooks.call import Call

    module, name = EVENTS[payload["hook_event_name"]]
    handler = getattr(__import__(f"claude_memory.hooks.{module}", fromlist=[name]), name)
    answer: Answer | None = home.use(
        actor.HOOK, lambda store: handler(Call(store, payload)), _folder(payload), hurried=True
    )
    return answer


def _folder(payload: dict[str, Any]) -> str | None:
    """Whose rules apply: those of the file being written, else of the working folder, else of the launch folder."""
    cwd, given = str(payload.get("cwd") or ""), payload.get("tool_input")
    path = (given.get("file_path") or given.get("notebook_path")) if isinstance(given, dict) else None
    choices = (path and os.path.dirname(os.path.join(cwd, str(path))), cwd, os.environ.get("CLAUDE_PROJECT_DIR"))
    return next((folder for folder in choices if folder and projects.find(folder)), cwd or None)
