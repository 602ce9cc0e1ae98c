"""Gemini CLI."""

from __future__ import annotations

import json
import os
import re

from claude_memory.clients import calls, prompts
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.other_agent import OtherAgent
from claude_memory.core import files, places
from claude_memory.core.events import Answer, EventKind, HookEvent, Outcome, StartKind, ToolCall
from claude_memory.light_typing import Any

EVENTS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "turn_end",
    "SessionEnd": "session_end",
}
_TOOLS = {
    "run_shell_command": "Bash",
    "write_file": "Write",
    "replace": "Edit",
    "read_file": "Read",
    "grep_search": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "activate_skill": "Skill",
}
_STARTS: dict[str, StartKind] = {"startup": "new", "clear": "cleared", "resume": "resumed"}
_NOBODY_TO_ASK = "This needs the user's approval, and nobody attends this run."


def home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def tool_call(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    call = calls.renamed(tool, given, cwd, _TOOLS, {"allow_multiple": "replace_all"})
    folder = text_in(given, "dir_path")
    if folder and call.kind == "shell":
        return call._replace(cwd=os.path.join(cwd, folder))
    return call._replace(path=folder) if folder else call


def outcome_of(call: ToolCall, output: str) -> tuple[Outcome, str]:
    """Of a call that ran, with what it printed. An exit code is given only if it is not 0."""
    body = re.sub(r"</?untrusted_context>|(?m:^Process Group PGID: \S+$)", "", output).strip().removeprefix("Output: ")
    if call.kind != "shell":
        return "ok", ""
    if (call.arguments or {}).get("is_background") or body.startswith("Command moved to background"):
        return "running", ""
    has_failed = re.search(r"(?m)^(?:Exit Code: (?!0$)|Signal: )", body[-400:]) or body.startswith("Command was ")
    return "failed" if has_failed else "ok", calls.both_ends(re.sub(r"\nExit Code: \d+$", "", body))


def _session_file() -> str:
    return os.path.join(places.store_folder(), "inbox", "gemini-session")


class Gemini(OtherAgent):
    name = "gemini"
    takes_context_before_a_call = False
    starts_again_after_compaction = False
    may_save_unasked = True

    def session(self) -> str | None:
        """Its shell does not say, so the hook before each call of ours notes it."""
        return (files.read(_session_file()) or b"").decode(errors="replace") or None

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
        files.keep(_session_file(), event.session.encode(errors="replace"))
    if event.kind == "after_tool":
        response = fields_of(payload.get("tool_response"))
        outcome, output = outcome_of(call, text_in(response, "llmContent"))
        call = call._replace(outcome="failed" if response.get("error") else outcome, output=output)
    if call.outcome == "failed":
        event = event._replace(kind="tool_failed", error=call.output)
    return event._replace(call=call, cwd=call.cwd)
