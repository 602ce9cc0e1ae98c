"""Turns Claude Code's hook payloads, tool inputs and prompts into core types, and an answer into a hook's output."""

from __future__ import annotations

import json
import re

from claude_memory.clients.claude_code import environment
from claude_memory.core.events import Answer, EventKind, FileEdit, HookEvent, Outcome, StartKind, ToolCall, ToolKind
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
TOOLS: dict[str, ToolKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Edit": "write",
    "Write": "write",
    "MultiEdit": "write",
    "NotebookEdit": "write",
    "Read": "read",
}
_STARTS: dict[str, StartKind] = {
    "startup": "new",
    "clear": "cleared",
    "compact": "compacted",
    "resume": "resumed",
    "fork": "resumed",
}
_OUTPUT_CHARACTERS = 3_000  # at each end
_MACHINE_WRITTEN = (
    "<task-notification", "<command-", "<local-command", "<bash-", "<teammate-message", "<user-prompt-submit-hook",
    "[Request interrupted", "Implement the following plan", "This session is being continued", "Caveat: The messages",
    "Stop hook feedback", "Base directory for this skill", "The user wants to clarify", "Operation stopped by hook",
    '{"task_id"', "Tool loaded.",
)  # fmt: skip
_NOT_TYPED = (
    "system-reminder",
    "pasted_content",
    "claude-memory",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
)
# The client wraps what it writes in elements with such names, and keeps adding new ones.
_OPENING_ELEMENT = r"(?s)\s*<([a-z]+(?:-[a-z]+)+)[\s>].*?</\1>"


def event(payload: dict[str, Any]) -> HookEvent | None:
    name = _text(payload, "hook_event_name")
    if not (kind := EVENTS.get(name)):
        return None
    error = _text(payload, "error")
    return HookEvent(
        kind,
        name=name,
        session=_text(payload, "session_id"),
        cwd=_text(payload, "cwd"),
        transcript=_text(payload, "transcript_path"),
        scripted_by=environment.scripted_by(),
        agent=_text(payload, "agent_id"),
        agent_type=_text(payload, "agent_type"),
        start=_STARTS.get(_text(payload, "source"), "unknown"),
        prompt=typed_text(_text(payload, "prompt")),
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


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _call_in(payload: dict[str, Any], kind: EventKind) -> ToolCall | None:
    cwd = _text(payload, "cwd")
    if kind == "turn_end":
        return ToolCall.finish(cwd, _text(payload, "last_assistant_message"))
    if kind not in ("before_tool", "after_tool", "tool_failed"):
        return None
    call = tool_call(_text(payload, "tool_name"), _fields(payload.get("tool_input")), cwd)
    output = both_ends(_text(payload, "error")) if kind == "tool_failed" else output_in(payload.get("tool_response"))
    return call._replace(id=_text(payload, "tool_use_id"), outcome=_outcome(payload, kind), output=output)


def _outcome(payload: dict[str, Any], kind: EventKind) -> Outcome:
    given, response = _fields(payload.get("tool_input")), _fields(payload.get("tool_response"))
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
    return both_ends("\n".join(_text(_fields(response), name) for name in ("stdout", "stderr")))


def both_ends(output: str) -> str:
    if len(output) <= 2 * _OUTPUT_CHARACTERS:
        return output
    return f"{output[:_OUTPUT_CHARACTERS]}\n{output[-_OUTPUT_CHARACTERS:]}"


def tool_call(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    kind = TOOLS.get(tool, "other")
    command = str(given.get("command") or "") if kind == "shell" else ""
    return ToolCall(
        kind,
        cwd,
        tool,
        command,
        is_powershell=tool == "PowerShell",
        path=file_in(given) or _text(given, "path"),  # Grep and Glob say `path`.
        names_a_file=bool(file_in(given)),
        edits=edits_in(given) if kind == "write" else (),
        strings=(command,) if command else _strings(given),
        leaves_sandbox=bool(given.get("dangerouslyDisableSandbox")),
        arguments=given,
    )


def file_in(given: dict[str, Any]) -> str:
    return _text(given, "file_path") or _text(given, "notebook_path")


def edits_in(given: dict[str, Any]) -> tuple[FileEdit, ...]:
    path, several = file_in(given), given.get("edits")
    parts = [_fields(part) for part in several] if isinstance(several, list) and several else [given]
    return tuple(_edit(path, part) for part in parts) if path else ()


def _edit(path: str, given: dict[str, Any]) -> FileEdit:
    if "content" in given:
        return FileEdit(path, _text(given, "content"))
    new = _text(given, "new_string") or _text(given, "new_source")
    return FileEdit(path, new, _text(given, "old_string"), everywhere=bool(given.get("replace_all")))


def _strings(given: dict[str, Any]) -> tuple[str, ...]:
    found: list[object] = [given]
    for value in found:
        if isinstance(value, dict | list):
            found += value.values() if isinstance(value, dict) else value
    return tuple(value for value in found if isinstance(value, str))


def typed_text(text: str) -> str:
    """What a person typed in a prompt: no pastes, notices or text that was injected."""
    if text.lstrip().startswith(_MACHINE_WRITTEN):
        return ""
    if "<" in text:
        for opening, closing in (
            *((f"<{tag}", f"</{tag}") for tag in _NOT_TYPED),
            ("<!-- claude-memory:begin", "<!-- claude-memory:end"),
        ):
            head, *rests = text.split(opening)
            text = head + "".join(rest.partition(closing)[2].partition(">")[2] for rest in rests)
        while element := re.match(_OPENING_ELEMENT, text):
            text = "" if element[1].endswith("-notification") else text[element.end() :]
    return text.strip()
