"""Copilot CLI."""

from __future__ import annotations

import json
import os

from claude_memory.clients import prompts
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.copilot.environment import home, transcript_of
from claude_memory.clients.copilot.tools import outcome_of, tool_call
from claude_memory.clients.other_agent import OtherAgent
from claude_memory.core.events import Answer, EventKind, HookEvent, StartKind, ToolCall
from claude_memory.light_typing import Any

# A payload does not name its event. The first of these fields that it has tells.
EVENTS: dict[str, tuple[str, EventKind]] = {
    "toolResult": ("postToolUse", "after_tool"),
    "toolName": ("preToolUse", "before_tool"),
    "stopReason": ("agentStop", "turn_end"),
    "agentName": ("subagentStart", "subagent_start"),
    "prompt": ("userPromptSubmitted", "prompt"),
    "source": ("sessionStart", "session_start"),
    "reason": ("sessionEnd", "session_end"),
}
_LOADED = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md")


class Copilot(OtherAgent):
    name = "copilot"
    starts_again_after_compaction = False

    def session(self) -> str | None:
        return os.environ.get("COPILOT_AGENT_SESSION_ID")

    def own_folders(self) -> list[str]:
        return [os.path.join(home(), "session-state")]

    def instruction_files(self, root: str) -> list[str]:
        return [os.path.join(home(), "copilot-instructions.md"), *(os.path.join(root, name) for name in _LOADED)]

    def event(self, payload: dict[str, Any]) -> HookEvent | None:
        name, kind = next((found for field, found in EVENTS.items() if field in payload), ("", None))
        own, parent = text_in(payload, "sessionId"), text_in(payload, "parentAgentId")
        is_subagents = parent or (kind == "prompt" and payload.get("agentId"))
        if not kind or (is_subagents and kind in ("prompt", "turn_end")):
            return None
        session, agent = (parent, own) if parent else (own, "")
        transcript = text_in(payload, "transcriptPath") or transcript_of(session)
        event = HookEvent(kind, session, text_in(payload, "cwd"), transcript, name, agent=agent)
        if kind == "turn_end":
            from claude_memory.clients.copilot import transcripts

            is_last = payload.get("stop_hook_active") or transcripts.may_be_scripted(transcript)
            return event._replace(
                call=ToolCall.finish(event.cwd, transcripts.last_reply(transcript)), may_send_back=not is_last
            )
        if kind == "session_end":
            from claude_memory.clients.copilot import transcripts

            transcripts.wait_for_end(transcript)
        if kind in ("before_tool", "after_tool"):
            return _with_call(event, payload)
        if kind == "subagent_start":
            return event._replace(
                agent=text_in(payload, "agentId") or "subagent", agent_type=text_in(payload, "agentName")
            )
        start: StartKind = "resumed" if payload.get("source") == "resume" else "new"
        return event._replace(start=start, prompt=prompts.typed_text(text_in(payload, "prompt")))

    def output(self, event: HookEvent, answer: Answer) -> str:
        arguments = event.call.arguments if event.call else None
        fields: dict[str, Any] = {
            "additionalContext": answer.context,
            "permissionDecision": answer.decision,
            "permissionDecisionReason": answer.reason,
            "modifiedArgs": answer.command and (arguments or {}) | {"command": answer.command},
        }
        if event.kind == "turn_end":
            fields = {"decision": "block", "reason": prompts.marked(answer.context)} if answer.context else {}
        lines = [{"type": "progress", "message": line} for line in answer.notice.splitlines()]
        return "\n".join(map(json.dumps, [*lines, {name: value for name, value in fields.items() if value}]))


def _with_call(event: HookEvent, payload: dict[str, Any]) -> HookEvent:
    call = tool_call(text_in(payload, "toolName"), payload.get("toolArgs"), event.cwd)
    if event.kind == "after_tool":
        result = fields_of(payload["toolResult"])
        if call.tool == "read_bash":  # The end of a command that ran in the background.
            from claude_memory.clients.copilot import transcripts

            command = transcripts.command_of_shell(event.transcript, str((call.arguments or {}).get("shellId")))
            call = ToolCall.shell(call.cwd, command)._replace(began_earlier=True) if command else call
        outcome, output = outcome_of(call, text_in(result, "textResultForLlm"))
        call = call._replace(outcome=outcome if result.get("resultType") == "success" else "failed", output=output)
    if call.outcome == "failed":
        event = event._replace(kind="tool_failed", error=call.output)
    return event._replace(call=call)
