"""Parses the payloads of Claude Code's hooks into `HookEvent`s, and formats an `HookAnswer` as a hook's output."""

from __future__ import annotations

import json

from claude_memory.clients.calls import (
    arguments_with_command,
    dict_or_empty,
    get_string,
    parse_tool_call,
    truncate_middle,
)
from claude_memory.clients.claude_code import environment
from claude_memory.clients.prompts import typed_text
from claude_memory.core.events import EventKind, HookAnswer, HookEvent, Outcome, StartKind, ToolCall
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

EVENT_KINDS: dict[str, EventKind] = {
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
_START_KIND_BY_SOURCE: dict[str, StartKind] = {
    "startup": "new",
    "clear": "cleared",
    "compact": "compacted",
    "resume": "resumed",
    "fork": "resumed",
}


def parse_payload(payload: JsonObject) -> HookEvent | None:
    """Parse the payload of a Claude Code hook. Return None for an event that we do not handle."""
    event_name = get_string(payload, "hook_event_name")
    kind = EVENT_KINDS.get(event_name)
    if not kind:
        return None

    error = get_string(payload, "error")
    if error.startswith("Exit code"):
        error = error.partition("\n")[2]

    scripted_by = environment.current_unattended_entrypoint()
    return HookEvent(
        kind,
        name=event_name,
        session=get_string(payload, "session_id"),
        cwd=get_string(payload, "cwd"),
        transcript=get_string(payload, "transcript_path"),
        scripted_by=scripted_by,
        agent=get_string(payload, "agent_id"),
        agent_type=get_string(payload, "agent_type"),
        start=_START_KIND_BY_SOURCE.get(get_string(payload, "source"), "unknown"),
        prompt=typed_text(get_string(payload, "prompt")),
        call=_parse_call_in_payload(payload, kind),
        error=error,
        # In an unattended run, a further reply would replace the answer that the script waits for.
        may_send_back=not payload.get("stop_hook_active") and not scripted_by,
    )


def _parse_call_in_payload(payload: JsonObject, kind: EventKind) -> ToolCall | None:
    """Return the tool call that a hook's payload is about, if any. The end of a turn counts as a `finish` call."""
    cwd = get_string(payload, "cwd")
    if kind == "turn_end":
        return ToolCall.finish(cwd, get_string(payload, "last_assistant_message"))
    if kind not in ("before_tool", "after_tool", "tool_failed"):
        return None

    if kind == "tool_failed":
        output = truncate_middle(get_string(payload, "error"))
    else:
        output = stdout_and_stderr(payload.get("tool_response"))
    call = parse_tool_call(get_string(payload, "tool_name"), dict_or_empty(payload.get("tool_input")), cwd)
    return call._replace(id=get_string(payload, "tool_use_id"), outcome=_call_outcome(payload, kind), output=output)


def _call_outcome(payload: JsonObject, kind: EventKind) -> Outcome:
    """Return how the tool call in a hook's payload ended, or that it has not started or is still running."""
    if kind == "before_tool":
        return "unknown"

    arguments = dict_or_empty(payload.get("tool_input"))
    response = dict_or_empty(payload.get("tool_response"))
    if payload.get("is_interrupt") or response.get("interrupted"):
        return "interrupted"
    if kind == "tool_failed":
        return "failed"
    if response.get("backgroundTaskId") or arguments.get("run_in_background"):
        return "running"
    # Claude Code takes exit 1 for a success if the line ends in grep or the like, even if an earlier part failed.
    if response.get("returnCodeInterpretation"):
        return "failed"
    return "ok"


def stdout_and_stderr(tool_response: object) -> str:
    """Return what a shell command printed on both streams, shortened if it is long."""
    streams = dict_or_empty(tool_response)
    stdout = get_string(streams, "stdout")
    stderr = get_string(streams, "stderr")
    return truncate_middle(f"{stdout}\n{stderr}")


def format_hook_output(event: HookEvent, answer: HookAnswer) -> str:
    """Format our answer to an event as the JSON that Claude Code expects a hook to print."""
    specific_output: JsonObject = {}
    if answer.context:
        specific_output["additionalContext"] = answer.context
    if answer.decision:
        specific_output["permissionDecision"] = answer.decision
    if answer.reason:
        specific_output["permissionDecisionReason"] = answer.reason
    if answer.command:
        specific_output["updatedInput"] = arguments_with_command(event.call, answer.command)

    output: JsonObject = {}
    if answer.notice:
        output["systemMessage"] = answer.notice
    if specific_output:
        output["hookSpecificOutput"] = {"hookEventName": event.name, **specific_output}
    return json.dumps(output)
