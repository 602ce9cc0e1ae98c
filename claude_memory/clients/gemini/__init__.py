"""Gemini CLI."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import zlib

from claude_memory.clients import prompts
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.gemini.environment import home
from claude_memory.clients.gemini.tools import outcome_of, tool_call
from claude_memory.clients.other_agent import OtherAgent
from claude_memory.core import files, places
from claude_memory.core.events import Answer, EventKind, HookEvent, StartKind, ToolCall
from claude_memory.light_typing import Any

EVENTS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "turn_end",
    "SessionEnd": "session_end",
}
_STARTS: dict[str, StartKind] = {"startup": "new", "clear": "cleared", "resume": "resumed"}
_CALLS_NOTED = 20
_NOBODY_TO_ASK = "This needs the user's approval, and nobody attends this run."


def _calls_noted() -> tuple[str, list[list[str]]]:
    """The file, and in it the session and the command of each of our latest calls."""
    path = os.path.join(places.store_folder(), "inbox", "gemini-calls")
    return path, [line.split() for line in (files.read(path) or b"").decode(errors="replace").splitlines()]


def _digest(words: list[str]) -> str:
    """Of a call's opening arguments, which a yes leaves as they are."""
    return f"{zlib.crc32(' '.join(words[:2]).encode(errors='replace')):08x}"


def _note_call(session: str, command: str) -> None:
    import shlex

    with contextlib.suppress(ValueError):
        path, noted = _calls_noted()
        noted.append([session, _digest(shlex.split(command.partition("claude-memory")[2]))])
        files.keep(path, "\n".join(map(" ".join, noted[-_CALLS_NOTED:])).encode(errors="replace"))


class Gemini(OtherAgent):
    name = "gemini"
    takes_context_before_a_call = False
    starts_again_after_compaction = False
    may_save_unasked = True

    def session(self) -> str | None:
        """Its shell does not say, so the hook before each call of ours notes it."""
        noted = [one for one in _calls_noted()[1] if one]
        own = [one for one in noted if one[-1] == _digest(sys.argv[1:])] or noted
        return own[-1][0] if own else None

    def own_folders(self) -> list[str]:
        return [os.path.join(home(), "tmp")]

    def instruction_files(self, root: str) -> list[str]:
        settings = (os.path.join(folder, "settings.json") for folder in (home(), os.path.join(root, ".gemini")))
        has_other_names = any(b'"fileName"' in (files.read(path) or b"") for path in settings)
        return [] if has_other_names else [os.path.join(folder, "GEMINI.md") for folder in (home(), root)]

    def event(self, payload: dict[str, Any]) -> HookEvent | None:
        name, cwd = text_in(payload, "hook_event_name"), text_in(payload, "cwd")
        if not (kind := EVENTS.get(name)):
            return None
        event = HookEvent(kind, text_in(payload, "session_id"), cwd, text_in(payload, "transcript_path"), name)
        if kind == "turn_end":
            from claude_memory.clients.gemini import transcripts

            is_last = payload.get("stop_hook_active") or transcripts.may_be_scripted(event.transcript)
            return event._replace(
                call=ToolCall.finish(cwd, text_in(payload, "prompt_response")), may_send_back=not is_last
            )
        if kind in ("before_tool", "after_tool"):
            return _with_call(event, payload)
        start = _STARTS.get(text_in(payload, "source"), "unknown")
        return event._replace(start=start, prompt=prompts.typed_text(text_in(payload, "prompt")))

    def output(self, event: HookEvent, answer: Answer) -> str:
        if answer.decision == "ask":
            from claude_memory.clients.gemini import transcripts

            if transcripts.may_be_scripted(event.transcript):  # It would wait for an answer for ever.
                answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{_NOBODY_TO_ASK}", command="")
        printed: dict[str, Any] = {}
        specific: dict[str, Any] = {"tool_input": {"command": answer.command}} if answer.command else {}
        if event.kind == "turn_end" and answer.context:
            printed = {"decision": "block", "reason": prompts.marked(answer.context)}
        elif answer.context:
            specific["additionalContext"] = answer.context
        notices = [answer.notice]
        if answer.decision in ("ask", "deny"):
            printed = {"decision": answer.decision, "reason": answer.reason}
            notices.append(answer.reason.partition("\n")[0])  # The reason is shown only to the model.
        printed |= {"systemMessage": "\n".join(filter(None, notices))} if any(notices) else {}
        return json.dumps(
            printed | ({"hookSpecificOutput": {"hookEventName": event.name, **specific}} if specific else {})
        )


def _with_call(event: HookEvent, payload: dict[str, Any]) -> HookEvent:
    server = fields_of(payload.get("mcp_context"))
    tool = f"mcp__{server.get('server_name')}__{server.get('tool_name')}" if server else text_in(payload, "tool_name")
    call = tool_call(tool, fields_of(payload.get("tool_input")), event.cwd)
    if event.kind == "before_tool" and "claude-memory" in call.command:
        _note_call(event.session, call.command)
    if event.kind == "after_tool":
        response = fields_of(payload.get("tool_response"))
        outcome, output = outcome_of(call, text_in(response, "llmContent"))
        call = call._replace(outcome="failed" if response.get("error") else outcome, output=output)
    if call.outcome == "failed":
        event = event._replace(kind="tool_failed", error=call.output)
    return event._replace(call=call, cwd=call.cwd)
