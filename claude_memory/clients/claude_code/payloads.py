"""Turns Claude Code's hook payloads, tool inputs and prompts into core types, and an answer into a hook's output."""

from __future__ import annotations

import json

from claude_memory.clients.calls import both_ends, fields_of, text_in, tool_call
from claude_memory.clients.claude_code import environment
from claude_memory.clients.prompts import typed_text
from claude_memory.core.events import Answer, EventKind, HookEvent, Outcome, StartKind, ToolCall
from claude_memory.light_typing import Any

EVENTS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "SubagentStart": "subagent_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "tool_failed",
    "Stop": "turn_end",
    "PreCompact": "before_compact",
    "SessionEnd": "session_end",
}
_STARTS: dict[str, StartKind] = {
    "startup": "new",
    "clear": "cleared",
    "compact": "compacted",
    "resume": "resumed",
    "fork": "resumed",
}


def event(payload: dict[str, Any]) -> HookEvent | None:
    name = text_in(payload, "hook_event_name")
    if not (kind := EVENTS.get(name)):
        return None
    error = text_in(payload, "error")
    return HookEvent(
        kind,
        name=name,
        session=text_in(payload, "session_id"),
        cwd=text_in(payload, "cwd"),
        transcript=text_in(payload, "transcript_path"),
        scripted_by=environment.scripted_by(),
        agent=text_in(payload, "agent_id"),
        agent_type=text_in(payload, "agent_type"),
        start=_STARTS.get(text_in(payload, "source"), "unknown"),
        prompt=typed_text(text_in(payload, "prompt")),
        call=_call_in(payload, kind),
        error=error.partition("\n")[2] if error.startswith("Exit code") else error,
        # In a scripted run the next reply would replace the answer.
        may_send_back=not (payload.get("stop_hook_active") or environment.scripted_by()),
    )


def output(event: HookEvent, answer: Answer) -> str:
    arguments = event.call.arguments if event.call else None
    fields = {
        "additionalContext": answer.context,
        "permissionDecision": answer.decision,
        "permissionDecisionReason": answer.reason,
        "updatedInput": answer.command and (arguments or {}) | {"command": answer.command},
    }
    printed: dict[str, object] = {"systemMessage": answer.notice} if answer.notice else {}
    if given := {name: value for name, value in fields.items() if value}:
        printed["hookSpecificOutput"] = {"hookEventName": event.name, **given}
    return json.dumps(printed)


def _call_in(payload: dict[str, Any], kind: EventKind) -> ToolCall | None:
    cwd = text_in(payload, "cwd")
    if kind == "turn_end":
        return ToolCall.finish(cwd, text_in(payload, "last_assistant_message"))
    if kind not in ("before_tool", "after_tool", "tool_failed"):
        return None
    call = tool_call(text_in(payload, "tool_name"), fields_of(payload.get("tool_input")), cwd)
    output = both_ends(text_in(payload, "error")) if kind == "tool_failed" else output_in(payload.get("tool_response"))
    return call._replace(id=text_in(payload, "tool_use_id"), outcome=_outcome(payload, kind), output=output)


def _outcome(payload: dict[str, Any], kind: EventKind) -> Outcome:
    given, response = fields_of(payload.get("tool_input")), fields_of(payload.get("tool_response"))
    if kind == "before_tool":
        return "unknown"
    if payload.get("is_interrupt") or response.get("interrupted"):
        return "interrupted"
    if kind == "after_tool" and (response.get("backgroundTaskId") or given.get("run_in_background")):
        return "running"
    # The client takes exit 1 for a success if the line ends in grep or the like, even if an earlier part failed.
    return "failed" if kind == "tool_failed" or response.get("returnCodeInterpretation") else "ok"


def output_in(response: object) -> str:
    """What a command printed."""
    return both_ends("\n".join(text_in(fields_of(response), name) for name in ("stdout", "stderr")))
