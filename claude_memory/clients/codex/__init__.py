"""Codex CLI. Its payloads have Claude Code's field names."""

from __future__ import annotations

import json
import os

from claude_memory.clients import calls, prompts
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.claude_code import payloads
from claude_memory.clients.codex.environment import home
from claude_memory.clients.other_agent import OtherAgent
from claude_memory.core.events import Answer, HookEvent, ToolCall
from claude_memory.light_typing import Any

_CANNOT_ASK = "This needs the user's approval, which Codex cannot ask for here. Tell them; they can run it themselves"


class Codex(OtherAgent):
    name = "codex"
    may_save_unasked = True
    saving_hint = (
        "Put text that holds an apostrophe in double quotes. Any other claude-memory command that writes needs "
        "sandbox_permissions: require_escalated."
    )
    loaded_bytes = 16 * 1024  # It cuts them all off at 32 KiB.

    def session(self) -> str | None:
        return os.environ.get("CODEX_SESSION_ID") or os.environ.get("CODEX_THREAD_ID")

    def own_folders(self) -> list[str]:
        return [os.path.join(home(), "memories")]

    def instruction_files(self, root: str) -> list[str]:
        overrides = (os.path.join(folder, "AGENTS.override.md") for folder in (home(), root))
        return [path if os.path.isfile(path) else path.replace("AGENTS.override.md", "AGENTS.md") for path in overrides]

    def event(self, payload: dict[str, Any]) -> HookEvent | None:
        if not (event := payloads.event(payload)):
            return None
        event = event._replace(scripted_by="", agent_type=event.agent_type or "default")
        if event.kind in ("session_start", "turn_end"):
            from claude_memory.clients.codex import transcripts

            scripted_by = transcripts.scripted_by(event.transcript)
            return event._replace(
                scripted_by=scripted_by, may_send_back=not (payload.get("stop_hook_active") or scripted_by)
            )
        return _with_call(event, event.call, payload) if event.call else event

    def output(self, event: HookEvent, answer: Answer) -> str:
        notice = answer.notice.replace("/rules", "$rules").replace("/reflect", "$reflect")
        if event.kind == "turn_end":
            back = {"decision": "block", "reason": prompts.marked(answer.context)} if answer.context else {}
            return json.dumps(back | ({"systemMessage": notice} if notice else {}))
        if answer.decision == "ask":  # It would run the call.
            how = f", by typing: !{answer.command}" if answer.command else "."
            answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{_CANNOT_ASK}{how}")
        elif answer.decision == "allow":  # It would report a failed hook.
            answer = answer._replace(decision=None, reason="")
        return payloads.output(event, answer._replace(notice=notice, command=""))


def _with_call(event: HookEvent, call: ToolCall, payload: dict[str, Any]) -> HookEvent:
    from claude_memory.clients.codex import transcripts

    output = calls.both_ends(text_in(payload, "tool_response"))
    if call.tool == "apply_patch":
        from claude_memory.clients import patches

        call = patches.call(call.cwd, text_in(fields_of(payload.get("tool_input")), "command"))._replace(
            outcome=call.outcome
        )
    elif call.kind == "shell":
        folder = transcripts.folder_of_call(event.transcript, call.id, call.command)
        call = call._replace(cwd=os.path.join(call.cwd, folder) if folder else call.cwd)
        if event.kind == "after_tool":  # The payload has no exit code.
            call = call._replace(outcome=transcripts.outcome_of_call(event.transcript, call.id), output=output)
    if call.outcome == "failed":
        event = event._replace(kind="tool_failed", error=output)
    return event._replace(call=call, cwd=call.cwd)
