"""The one place where a hook reads, prints and fails. Whatever happens, the exit code is 0."""

import contextlib
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from claude_memory.claude_code import locations
from claude_memory.core import actor, limits, places, projects
from claude_memory.hooks.call import Answer, Call
from claude_memory.store import inbox
from claude_memory.store.session import Session
from claude_memory.store.store import Pace, Store
from claude_memory.upkeep import upgrade

# Event: the module and function that handle it. Only that module is imported.
EVENTS = {
    "SessionStart": ("session_start", "respond"),
    "SubagentStart": ("session_start", "respond"),
    "UserPromptSubmit": ("recall", "for_prompt"),
    "PreToolUse": ("before_tool", "respond"),
    "PostToolUse": ("after_tool", "respond"),
    "PostToolUseFailure": ("recall", "for_failure"),
    "Stop": ("turn_end", "respond"),
    "PreCompact": ("turn_end", "respond"),
    "SessionEnd": ("turn_end", "respond"),
}
# These run on every tool call, and open the index only if they must.
_WITHOUT_INDEX = ("PreToolUse", "PostToolUse")


def run() -> None:
    if os.environ.get(locations.NESTED) or sys.stdin is None or sys.stdin.isatty():
        return
    payload: dict[str, Any] = {}
    try:
        payload = _read()
        answer = respond(payload) if payload.get("hook_event_name") in EVENTS else None
    except Exception as error:
        answer = _failed(payload, error)
    if answer and any(answer):
        with contextlib.suppress(OSError):
            sys.stdout.write(json.dumps(_as_output(payload["hook_event_name"], answer)))
            sys.stdout.flush()


def _read() -> dict[str, Any]:
    data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
    if len(data) > limits.HOOK_INPUT_BYTES:
        raise ValueError(f"the input is over the limit of {limits.HOOK_INPUT_BYTES // limits.MB} MB")
    return dict(json.loads(data)) if data.strip() else {}


def respond(payload: dict[str, Any]) -> Answer | None:
    event = payload["hook_event_name"]
    module, name = EVENTS[event]
    handler: Callable[[Call], Answer | None] = getattr(
        __import__(f"claude_memory.hooks.{module}", fromlist=[name]), name
    )
    store = Store(actor.HOOK, _folder(payload), Pace.HOOK)
    upgrade.ensure(store)
    if event in _WITHOUT_INDEX:
        return handler(Call(store, payload))
    from claude_memory.index import opening

    answer = opening.use(store, lambda _: handler(Call(store, payload)))
    if event in ("SessionStart", "SessionEnd") and store.settings["auto_sync"]:
        from claude_memory.hooks import background

        background.start(store.folder, "sync-store", "--background")
    return answer


def _failed(payload: dict[str, Any], error: Exception) -> Answer | None:
    """Logs the fault. If a call went unchecked for it, the user is told, once in a session."""
    event = payload.get("hook_event_name", "hook")
    with contextlib.suppress(Exception):  # Nowhere is left to report to.
        inbox.log_fault(places.store_folder(), f"{event}: {type(error).__name__}: {error}")
    with contextlib.suppress(Exception):
        session = Session(Store(actor.HOOK, os.sep, Pace.HOOK), str(payload.get("session_id")))
        if event == "PreToolUse" and session.is_first("unchecked"):
            return Answer(
                notice="claude-memory: a call could not be checked against your guards. See: claude-memory doctor"
            )
    return None


def _as_output(event: str, answer: Answer) -> dict[str, object]:
    fields = {
        "additionalContext": answer.context,
        "permissionDecision": answer.decision,
        "permissionDecisionReason": answer.reason,
        "updatedInput": answer.updated_input,
    }
    output: dict[str, object] = {"systemMessage": answer.notice} if answer.notice else {}
    if given := {name: value for name, value in fields.items() if value}:
        output["hookSpecificOutput"] = {"hookEventName": event, **given}
    return output


def _folder(payload: dict[str, Any]) -> str | None:
    """Whose rules apply: those of the file being written, else of the working folder, else of the launch folder."""
    cwd, given = str(payload.get("cwd") or ""), payload.get("tool_input")
    path = (given.get("file_path") or given.get("notebook_path")) if isinstance(given, dict) else None
    choices = (path and os.path.dirname(os.path.join(cwd, str(path))), cwd, os.environ.get("CLAUDE_PROJECT_DIR"))
    return next((folder for folder in choices if folder and projects.find(folder)), cwd or None)
