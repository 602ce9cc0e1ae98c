"""The client for Gemini CLI."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import zlib

from claude_memory.clients import prompts
from claude_memory.clients.calls import dict_or_empty, get_string
from claude_memory.clients.gemini.tools import parse_gemini_call, parse_outcome_and_output
from claude_memory.clients.other_agent import OtherAgent, gemini_home
from claude_memory.core import files, places
from claude_memory.core.events import EventKind, HookAnswer, HookEvent, StartKind, ToolCall
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

EVENT_KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "turn_end",
    "SessionEnd": "session_end",
}
_START_KIND_BY_SOURCE: dict[str, StartKind] = {"startup": "new", "clear": "cleared", "resume": "resumed"}
_MAX_LOGGED_CALLS = 20
_NOBODY_TO_ASK = "This needs the user's approval, and nobody attends this run."


class Gemini(OtherAgent):
    name = "gemini"
    takes_context_before_a_call = False
    starts_again_after_compaction = False
    may_save_unasked = True

    def current_session_id(self) -> str | None:
        """Return the id of the Gemini session that started this process, or else of the last that ran claude-memory.

        Gemini's shell has no variable for it, so the hook before each claude-memory command logs the session.
        """
        logged_calls = [words for words in _read_call_log() if words]
        if not logged_calls:
            return None

        own_checksum = _checksum_of_first_arguments(sys.argv[1:])
        matching_calls = [words for words in logged_calls if words[-1] == own_checksum]
        latest_call = (matching_calls or logged_calls)[-1]
        return latest_call[0]

    def own_folders(self) -> list[str]:
        """Return the folder in which Gemini keeps its plans and notes."""
        return [os.path.join(gemini_home(), "tmp")]

    def instruction_files(self, root: str) -> list[str]:
        """Return the paths of the user's and the project's GEMINI.md, or none if a setting changes that file name."""
        for settings_folder in (gemini_home(), os.path.join(root, ".gemini")):
            settings = files.read(os.path.join(settings_folder, "settings.json")) or b""
            if b'"fileName"' in settings:
                return []
        return [os.path.join(gemini_home(), "GEMINI.md"), os.path.join(root, "GEMINI.md")]

    def parse_event(self, payload: JsonObject) -> HookEvent | None:
        """Parse the payload of a Gemini hook. Return None for an event that we do not handle."""
        event_name = get_string(payload, "hook_event_name")
        kind = EVENT_KINDS.get(event_name)
        if not kind:
            return None
        event = HookEvent(
            kind,
            session=get_string(payload, "session_id"),
            cwd=get_string(payload, "cwd"),
            transcript=get_string(payload, "transcript_path"),
            name=event_name,
        )

        if kind == "turn_end":
            may_send_back = not payload.get("stop_hook_active") and not _is_unattended_run(event)
            finish_call = ToolCall.finish(event.cwd, get_string(payload, "prompt_response"))
            return event._replace(call=finish_call, may_send_back=may_send_back)
        if kind in ("before_tool", "after_tool"):
            return _complete_tool_event(event, payload)

        start = _START_KIND_BY_SOURCE.get(get_string(payload, "source"), "unknown")
        return event._replace(start=start, prompt=prompts.typed_text(get_string(payload, "prompt")))

    def format_answer(self, event: HookEvent, answer: HookAnswer) -> str:
        """Format our answer to an event as the JSON that Gemini expects a hook to print."""
        if answer.decision == "ask" and _is_unattended_run(event):  # Gemini would wait for an answer for ever.
            answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{_NOBODY_TO_ASK}", command="")

        output: JsonObject = {}
        if answer.decision in ("ask", "deny"):
            output = {"decision": answer.decision, "reason": answer.reason}
        elif event.kind == "turn_end" and answer.context:
            output = {"decision": "block", "reason": prompts.wrap_in_our_tag(answer.context)}

        message_for_user = _message_for_user(answer)
        if message_for_user:
            output["systemMessage"] = message_for_user

        specific_output: JsonObject = {}
        if answer.command:
            specific_output["tool_input"] = {"command": answer.command}
        if answer.context and event.kind != "turn_end":
            specific_output["additionalContext"] = answer.context
        if specific_output:
            output["hookSpecificOutput"] = {"hookEventName": event.name, **specific_output}
        return json.dumps(output)


def _is_unattended_run(event: HookEvent) -> bool:
    """True if the event's transcript looks like that of a run under `gemini -p`."""
    from claude_memory.clients.gemini import transcripts

    return transcripts.may_be_scripted(event.transcript)


def _message_for_user(answer: HookAnswer) -> str:
    """Return the answer's notice and, for an ask or deny, the reason's first line. Gemini shows the user no reason."""
    lines = []
    if answer.notice:
        lines.append(answer.notice)
    if answer.decision in ("ask", "deny"):
        first_line_of_reason = answer.reason.partition("\n")[0]
        if first_line_of_reason:
            lines.append(first_line_of_reason)
    return "\n".join(lines)


def _complete_tool_event(event: HookEvent, payload: JsonObject) -> HookEvent:
    """Return the event with the tool call in a Gemini payload and, after the call, its outcome and output.

    A claude-memory command that is about to run is also logged, so that it can find its session.
    """
    mcp_context = dict_or_empty(payload.get("mcp_context"))
    if mcp_context:
        tool = f"mcp__{mcp_context.get('server_name')}__{mcp_context.get('tool_name')}"
    else:
        tool = get_string(payload, "tool_name")
    call = parse_gemini_call(tool, dict_or_empty(payload.get("tool_input")), event.cwd)

    if event.kind == "before_tool":
        if "claude-memory" in call.command:
            _append_to_call_log(event.session, call.command)
        return event._replace(call=call, cwd=call.cwd)

    response = dict_or_empty(payload.get("tool_response"))
    outcome, output = parse_outcome_and_output(call, get_string(response, "llmContent"))
    if response.get("error"):
        outcome = "failed"

    if outcome == "failed":
        event = event._replace(kind="tool_failed", error=output)
    return event._replace(call=call._replace(outcome=outcome, output=output), cwd=call.cwd)


def _call_log_path() -> str:
    """Return the path of the file that lists which Gemini sessions ran the latest claude-memory commands."""
    return os.path.join(places.store_folder(), "inbox", "gemini-calls")


def _read_call_log() -> list[list[str]]:
    """Return [session id, checksum of arguments] for each of Gemini's latest claude-memory commands, oldest first."""
    data = files.read(_call_log_path()) or b""
    return [line.split() for line in data.decode(errors="replace").splitlines()]


def _append_to_call_log(session: str, command: str) -> None:
    """Log that a Gemini session is about to run this claude-memory command. Only the latest few are kept."""
    import shlex

    with contextlib.suppress(ValueError):  # The command has unbalanced quotes.
        logged_calls = _read_call_log()
        arguments = shlex.split(command.partition("claude-memory")[2])
        logged_calls.append([session, _checksum_of_first_arguments(arguments)])

        lines = [" ".join(words) for words in logged_calls[-_MAX_LOGGED_CALLS:]]
        files.write_best_effort(_call_log_path(), "\n".join(lines).encode(errors="replace"))


def _checksum_of_first_arguments(arguments: list[str]) -> str:
    """Return a checksum of a command's first two arguments, which stay the same if an approval appends --yes."""
    first_arguments = " ".join(arguments[:2]).encode(errors="replace")
    return f"{zlib.crc32(first_arguments):08x}"
