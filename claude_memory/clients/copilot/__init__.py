"""The client for Copilot CLI."""

from __future__ import annotations

import json
import os

from claude_memory.clients import prompts
from claude_memory.clients.calls import arguments_with_command, dict_or_empty, get_string
from claude_memory.clients.copilot.tools import parse_copilot_call, parse_outcome_and_output
from claude_memory.clients.other_agent import OtherAgent, copilot_home, copilot_transcript_path
from claude_memory.core.events import EventKind, HookAnswer, HookEvent, StartKind, ToolCall
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

# A payload does not name its event, so the first of these fields that it has decides.
# Each value is Copilot's name for the event, and our kind for it.
EVENT_BY_PAYLOAD_FIELD: dict[str, tuple[str, EventKind]] = {
    "toolResult": ("postToolUse", "after_tool"),
    "toolName": ("preToolUse", "before_tool"),
    "stopReason": ("agentStop", "turn_end"),
    "agentName": ("subagentStart", "subagent_start"),
    "prompt": ("userPromptSubmitted", "prompt"),
    "source": ("sessionStart", "session_start"),
    "reason": ("sessionEnd", "session_end"),
}
_PROJECT_INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md")


class Copilot(OtherAgent):
    name = "copilot"
    starts_again_after_compaction = False

    def current_session_id(self) -> str | None:
        """Return the id of the Copilot session that started this process, if any."""
        return os.environ.get("COPILOT_AGENT_SESSION_ID")

    def own_folders(self) -> list[str]:
        """Return the folder in which Copilot keeps its plans and notes."""
        return [os.path.join(copilot_home(), "session-state")]

    def instruction_files(self, root: str) -> list[str]:
        """Return the paths at which Copilot looks for the user's and the project's instruction files."""
        user_path = os.path.join(copilot_home(), "copilot-instructions.md")
        project_paths = [os.path.join(root, name) for name in _PROJECT_INSTRUCTION_FILES]
        return [user_path, *project_paths]

    def parse_event(self, payload: JsonObject) -> HookEvent | None:
        """Parse the payload of a Copilot hook. Return None for an event that we do not handle."""
        event = _parse_common_fields(payload)
        if not event or _is_subagent_prompt_or_turn_end(event.kind, payload):
            return None

        if event.kind in ("before_tool", "after_tool"):
            return _complete_tool_event(event, payload)
        if event.kind == "turn_end":
            return _complete_turn_end_event(event, payload)
        if event.kind == "subagent_start":
            agent_id = get_string(payload, "agentId") or "subagent"
            return event._replace(agent=agent_id, agent_type=get_string(payload, "agentName"))
        if event.kind == "session_end":
            from claude_memory.clients.copilot import transcripts

            transcripts.wait_for_session_end_record(event.transcript)

        start: StartKind = "new"
        if payload.get("source") == "resume":
            start = "resumed"
        return event._replace(start=start, prompt=prompts.typed_text(get_string(payload, "prompt")))

    def format_answer(self, event: HookEvent, answer: HookAnswer) -> str:
        """Format our answer as the JSON lines that Copilot expects: one for each line of the notice, then a result."""
        messages = [{"type": "progress", "message": line} for line in answer.notice.splitlines()]
        messages.append(_result_fields(event, answer))
        return "\n".join(json.dumps(message) for message in messages)


def _result_fields(event: HookEvent, answer: HookAnswer) -> JsonObject:
    """Return the JSON object that tells Copilot a hook's context, its decision and any replacement command."""
    if event.kind == "turn_end":
        if not answer.context:
            return {}
        return {"decision": "block", "reason": prompts.wrap_in_our_tag(answer.context)}

    fields: JsonObject = {}
    if answer.context:
        fields["additionalContext"] = answer.context
    if answer.decision:
        fields["permissionDecision"] = answer.decision
    if answer.reason:
        fields["permissionDecisionReason"] = answer.reason
    if answer.command:
        fields["modifiedArgs"] = arguments_with_command(event.call, answer.command)
    return fields


def _identify_event(payload: JsonObject) -> tuple[str, EventKind] | None:
    """Return Copilot's name and our kind for a payload's event, judging by which fields the payload has."""
    for field, name_and_kind in EVENT_BY_PAYLOAD_FIELD.items():
        if field in payload:
            return name_and_kind
    return None


def _parse_common_fields(payload: JsonObject) -> HookEvent | None:
    """Return an event with the fields that every Copilot payload has, or None if its kind is unknown."""
    name_and_kind = _identify_event(payload)
    if not name_and_kind:
        return None
    event_name, kind = name_and_kind

    parent_session = get_string(payload, "parentAgentId")
    if parent_session:
        session = parent_session
        agent_id = get_string(payload, "sessionId")
    else:
        session = get_string(payload, "sessionId")
        agent_id = ""

    transcript_path = get_string(payload, "transcriptPath") or copilot_transcript_path(session)
    return HookEvent(kind, session, get_string(payload, "cwd"), transcript_path, event_name, agent=agent_id)


def _is_subagent_prompt_or_turn_end(kind: EventKind, payload: JsonObject) -> bool:
    has_parent = bool(get_string(payload, "parentAgentId"))
    if kind == "prompt":
        return has_parent or bool(payload.get("agentId"))
    return kind == "turn_end" and has_parent


def _complete_turn_end_event(event: HookEvent, payload: JsonObject) -> HookEvent:
    """Return the event with the agent's last reply, and with whether the agent may be made to continue."""
    from claude_memory.clients.copilot import transcripts

    may_send_back = not payload.get("stop_hook_active") and not transcripts.may_be_scripted(event.transcript)
    last_reply = transcripts.read_last_reply(event.transcript)
    return event._replace(call=ToolCall.finish(event.cwd, last_reply), may_send_back=may_send_back)


def _complete_tool_event(event: HookEvent, payload: JsonObject) -> HookEvent:
    """Return the event with the tool call in a Copilot payload and, after the call, its outcome and output."""
    call = parse_copilot_call(get_string(payload, "toolName"), payload.get("toolArgs"), event.cwd)
    if event.kind == "before_tool":
        return event._replace(call=call)

    if call.tool == "read_bash":
        call = _resolve_background_command(call, event.transcript)
    result = dict_or_empty(payload["toolResult"])
    outcome, output = parse_outcome_and_output(call, get_string(result, "textResultForLlm"))
    if result.get("resultType") != "success":
        outcome = "failed"

    if outcome == "failed":
        event = event._replace(kind="tool_failed", error=output)
    return event._replace(call=call._replace(outcome=outcome, output=output))


def _resolve_background_command(read_bash_call: ToolCall, transcript_path: str) -> ToolCall:
    """Return a call for the background command whose output `read_bash` reads, or the same call if none is found."""
    from claude_memory.clients.copilot import transcripts

    arguments = read_bash_call.arguments or {}
    command = transcripts.find_background_command(transcript_path, str(arguments.get("shellId")))
    if not command:
        return read_bash_call
    return ToolCall.shell(read_bash_call.cwd, command)._replace(began_earlier=True)
