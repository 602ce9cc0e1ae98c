"""The client for Codex CLI. Its hook payloads have Claude Code's field names."""

from __future__ import annotations

import json
import os

from claude_memory.clients import prompts
from claude_memory.clients.calls import dict_or_empty, get_string, truncate_middle
from claude_memory.clients.claude_code import payloads
from claude_memory.clients.other_agent import OtherAgent, codex_home
from claude_memory.core.events import HookAnswer, HookEvent, ToolCall
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

_CANNOT_ASK = "This needs the user's approval, which Codex cannot ask for here. Tell them; they can run it themselves"


class Codex(OtherAgent):
    name = "codex"
    may_save_unasked = True
    saving_hint = (
        "Put text that holds an apostrophe in double quotes. Any other claude-memory command that writes needs "
        "sandbox_permissions: require_escalated."
    )
    max_instruction_file_bytes = 16 * 1024  # Codex cuts its instruction files off at 32 KiB in all.

    def current_session_id(self) -> str | None:
        """Return the id of the Codex session that started this process, if any."""
        return os.environ.get("CODEX_SESSION_ID") or os.environ.get("CODEX_THREAD_ID")

    def own_folders(self) -> list[str]:
        """Return the folder in which Codex keeps its own notes."""
        return [os.path.join(codex_home(), "memories")]

    def instruction_files(self, root: str) -> list[str]:
        """Return the paths of the user's and the project's AGENTS.md, or of an AGENTS.override.md in its place."""
        paths = []
        for folder in (codex_home(), root):
            override_path = os.path.join(folder, "AGENTS.override.md")
            if os.path.isfile(override_path):
                paths.append(override_path)
            else:
                paths.append(os.path.join(folder, "AGENTS.md"))
        return paths

    def parse_event(self, payload: JsonObject) -> HookEvent | None:
        """Parse the payload of a Codex hook. Return None for an event that we do not handle."""
        event = payloads.parse_payload(payload)
        if not event:
            return None
        # Claude Code's variables say nothing about whether a Codex run is attended.
        event = event._replace(scripted_by="", agent_type=event.agent_type or "default")

        if event.kind in ("session_start", "turn_end"):
            from claude_memory.clients.codex import transcripts

            scripted_by = transcripts.unattended_entrypoint(event.transcript)
            may_send_back = not payload.get("stop_hook_active") and not scripted_by
            return event._replace(scripted_by=scripted_by, may_send_back=may_send_back)
        if event.call:
            return _complete_tool_event(event, event.call, payload)
        return event

    def format_answer(self, event: HookEvent, answer: HookAnswer) -> str:
        """Format our answer to an event as the JSON that Codex expects a hook to print."""
        # In Codex our slash commands are skills, which are invoked with "$".
        notice = answer.notice.replace("/rules", "$rules").replace("/reflect", "$reflect")
        if event.kind == "turn_end":
            return _format_turn_end_output(answer.context, notice)

        if answer.decision == "ask":  # Codex would run the call without asking.
            if answer.command:
                advice = f"{_CANNOT_ASK}, by typing: !{answer.command}"
            else:
                advice = f"{_CANNOT_ASK}."
            answer = answer._replace(decision="deny", reason=f"{answer.reason}\n{advice}")
        elif answer.decision == "allow":  # Codex would report a failed hook.
            answer = answer._replace(decision=None, reason="")
        return payloads.format_hook_output(event, answer._replace(notice=notice, command=""))


def _format_turn_end_output(context: str, notice: str) -> str:
    """Format the JSON for Codex's Stop hook. Any context makes the agent continue, and the notice goes to the user."""
    output = {}
    if context:
        output["decision"] = "block"
        output["reason"] = prompts.wrap_in_our_tag(context)
    if notice:
        output["systemMessage"] = notice
    return json.dumps(output)


def _complete_tool_event(event: HookEvent, call: ToolCall, payload: JsonObject) -> HookEvent:
    """Return the tool event with what is peculiar to Codex added: a patch's edits, a command's folder and outcome."""
    from claude_memory.clients.codex import transcripts

    output = truncate_middle(get_string(payload, "tool_response"))
    if call.tool == "apply_patch":
        from claude_memory.clients import patches

        patch = get_string(dict_or_empty(payload.get("tool_input")), "command")
        call = patches.parse_patch_call(call.cwd, patch)._replace(outcome=call.outcome)
    elif call.kind == "shell":
        workdir = transcripts.find_command_workdir(event.transcript, call.id, call.command)
        if workdir:
            call = call._replace(cwd=os.path.join(call.cwd, workdir))
        if event.kind == "after_tool":  # The payload has no exit code.
            outcome = transcripts.wait_for_command_outcome(event.transcript, call.id)
            call = call._replace(outcome=outcome, output=output)

    if call.outcome == "failed":
        event = event._replace(kind="tool_failed", error=output)
    return event._replace(call=call, cwd=call.cwd)
