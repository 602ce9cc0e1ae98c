"""Finds and reads Copilot's transcripts, which are logs of events. A subagent's events are in its parent's log."""

from __future__ import annotations

import json
import os
import re
import time

from claude_memory.clients import reading
from claude_memory.clients.calls import dict_or_empty, get_string
from claude_memory.clients.copilot.tools import parse_copilot_call, parse_outcome_and_output
from claude_memory.clients.other_agent import copilot_home, copilot_transcript_path
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.transcript import Act, InjectedText, Transcript
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

_MAX_WAIT_FOR_SESSION_END_SECONDS = 2.0
_UNATTENDED_ENTRYPOINT = "copilot-p"
_TYPE_FIELD = re.compile(rb'\{"type": ?"([\w.]+)"')
_CALL_RECORD_TYPES = (b"tool.execution_start", b"tool.execution_complete")
_MESSAGE_RECORD_TYPES = (b"user.message", b"assistant.message", b"tool.user_requested")
_OUTCOME_BY_ERROR_CODE: dict[str, Outcome] = {"denied": "blocked", "rejected": "rejected"}


def find_all_transcripts() -> list[str]:
    sessions_folder = os.path.join(copilot_home(), "session-state")
    if not os.path.isdir(sessions_folder):
        return []
    paths = [copilot_transcript_path(session) for session in os.listdir(sessions_folder)]
    return [path for path in paths if os.path.isfile(path)]


def find_session_transcript(session: str) -> str | None:
    """Return the path of the Copilot transcript with this session id, if it exists."""
    path = copilot_transcript_path(session)
    if os.path.isfile(path):
        return path
    return None


def _read_session_metadata(path: str) -> JsonObject:
    """Return the details of the session from the first record of a Copilot transcript."""
    return dict_or_empty(reading.read_first_record(path).get("data"))


def transcript_session_id(path: str) -> str:
    return get_string(_read_session_metadata(path), "sessionId")


def is_subagent_transcript(path: str) -> bool:
    """Always False, since Copilot's subagents have no transcripts of their own."""
    return False


def find_subagent_transcripts(path: str, since: float) -> list[str]:
    """Return no paths, since Copilot's subagents have no transcripts of their own."""
    return []


def may_be_scripted(path: str) -> bool:
    """True if the transcript is of a run under `copilot -p`. Only the start of its system prompt shows that."""
    head = reading.read_chunk(path)
    system_prompt_start = head.find(b'"system.message"')
    if system_prompt_start < 0:
        return False
    system_prompt = head[system_prompt_start : head.find(b"\n", system_prompt_start)]
    return b"running in non-interactive mode" in system_prompt[:2000]


def tokens_added_since(path: str, offset: int) -> int:
    """Return by how many tokens the conversation has grown since its transcript was `offset` bytes long."""
    return reading.measure_token_growth(
        path,
        offset,
        usage_regex=rb'"session.usage_record"([^\n]{0,300})',
        tokens_regex=rb'"inputTokens": ?(\d+)',
        compaction_marker=b'"session.compaction_complete"',
    )


def read_injected_texts(path: str) -> list[InjectedText]:
    """Return the context that each hook added to a Copilot session."""
    injected_texts = []
    for record in reading.read_records_containing(path, b'"hook.end"'):
        data = dict_or_empty(record.get("data"))
        hook_output = dict_or_empty(data.get("output"))
        injected_texts.append(InjectedText("", get_string(hook_output, "additionalContext")))
    return injected_texts


def wait_for_session_end_record(path: str) -> None:
    """Wait briefly until Copilot has written its transcript up to the end of the session.

    Copilot writes its events with a delay, and no later hook would read the session's last ones.
    """
    deadline = time.monotonic() + _MAX_WAIT_FOR_SESSION_END_SECONDS
    while True:
        last_lines = reading.read_chunk(path, -16 * 1024).splitlines()[-2:]
        if b'"sessionEnd"' in b"".join(last_lines):
            return
        # The test is for the folder, since after a short session the file may not exist yet.
        if time.monotonic() > deadline or not os.path.isdir(os.path.dirname(path)):
            return
        time.sleep(0.02)


def read_last_reply(path: str) -> str:
    """Return the text of the agent's last message in a Copilot transcript, or "" if there is none near its end."""
    tail_lines = reading.read_chunk(path, -128 * 1024).split(b"\n")
    reply_lines = [line for line in tail_lines if line.startswith(b'{"type":"assistant.message"')]
    try:
        return get_string(json.loads(reply_lines[-1])["data"], "content")
    except (LookupError, ValueError):
        return ""


def find_background_command(transcript_path: str, shell_id: str) -> str:
    """Return the command that was last left running in the shell with this id, or "" if there is none."""
    records = reading.read_records_containing(transcript_path, b'"tool.execution_')
    tool_events = [dict_or_empty(record.get("data")) for record in records]

    command_by_call_id = {}
    for event in tool_events:
        if event.get("toolName") == "bash" and "arguments" in event:
            command_by_call_id[event.get("toolCallId")] = get_string(dict_or_empty(event["arguments"]), "command")

    # The result of such a command ends with a status in angle brackets that names the shell.
    status_regex = rf"<[^<]*shellId: {re.escape(shell_id)}\b[^<]*$"
    for event in reversed(tool_events):
        call_id = event.get("toolCallId")
        result_text = get_string(dict_or_empty(event.get("result")), "content")
        if call_id in command_by_call_id and re.search(status_regex, result_text):
            return command_by_call_id[call_id]
    return ""


def create_reader(path: str, *, include_words: bool, include_full_calls: bool) -> reading.TranscriptReader:
    """Return a reader for the Copilot transcript at this path, with the session's details from its first record."""
    metadata = _read_session_metadata(path)
    context = dict_or_empty(metadata.get("context"))
    transcript = Transcript(path, "Copilot")
    transcript.session = get_string(metadata, "sessionId")
    transcript.cwd = get_string(context, "cwd")
    transcript.branch = get_string(context, "branch")

    reader = CopilotReader(transcript, include_words=include_words, include_full_calls=include_full_calls)
    reader.cwd = transcript.cwd
    if include_words and may_be_scripted(path):
        reader.scripted_by = _UNATTENDED_ENTRYPOINT
    return reader


class CopilotReader(reading.TranscriptReader):
    """Turns the records of a Copilot transcript into acts."""

    FOLDER_RECORD_TYPES = (b"session.context_changed", b"session.resume")

    def __init__(self, transcript: Transcript, *, include_words: bool, include_full_calls: bool) -> None:
        super().__init__(transcript, include_words=include_words, include_full_calls=include_full_calls)
        self._running_calls: dict[str, ToolCall] = {}  # by id

    def folder_set_by(self, record: JsonObject) -> str | None:
        """Return the folder that a record moves the session to, or resumes it in."""
        data = dict_or_empty(record.get("data"))
        if record.get("type") == "session.context_changed":
            return get_string(data, "cwd")
        if record.get("type") == "session.resume":
            return get_string(dict_or_empty(data.get("context")), "cwd")
        return None

    def needs_decoding(self, line: bytes) -> bool:
        """True if a transcript line is about a tool call or a change of folder or, if words are wanted, a message."""
        type_field = _TYPE_FIELD.match(line)
        if not type_field:
            return False
        if type_field[1] in _CALL_RECORD_TYPES or type_field[1] in self.FOLDER_RECORD_TYPES:
            return True
        return self.include_words and type_field[1] in _MESSAGE_RECORD_TYPES

    def add_record(self, record: JsonObject) -> None:
        """Apply one record to the transcript: a message, or the start or end of a tool call."""
        record_type = record["type"]
        data = record["data"]
        uuid = str(record["id"])
        timestamp = get_string(record, "timestamp")
        self.update_time_range(timestamp)
        is_from_subagent_or_system = record.get("agentId") or data.get("agentId") or data.get("source")

        if record_type == "user.message" and not is_from_subagent_or_system:
            self.add_prompt(uuid, timestamp, data["content"])
        elif record_type == "assistant.message" and not is_from_subagent_or_system:
            self.add_reply(uuid, timestamp, get_string(data, "content"))
        elif record_type == "tool.user_requested":
            command = get_string(data["arguments"], "command")
            self.transcript.acts.append(Act("commanded", uuid, timestamp, self.cwd, command))
        elif record_type == "tool.execution_start":
            self._start_call(record, self.cwd)
        elif record_type == "tool.execution_complete":
            self._finish_running_call(data["toolCallId"], data)

    def finish(self) -> None:
        """Complete the transcript. A call whose end has not been written yet does not count as a success."""
        for call_id in self._running_calls:
            self.add_result(call_id, "unknown", "")
        super().finish()

    def _start_call(self, start_record: JsonObject, cwd: str) -> None:
        data = start_record["data"]
        call = parse_copilot_call(data["toolName"], data.get("arguments"), cwd)
        self._running_calls[data["toolCallId"]] = call
        self.add_call(data["toolCallId"], get_string(start_record, "timestamp"), call)

    def _start_call_from_earlier_part(self, call_id: str) -> None:
        """Find a call's start in the part of the file that this read skipped, and add the call."""
        earlier_records = reading.read_records_backwards(self.transcript.path, self.start_offset, call_id.encode())
        for offset, record in earlier_records:
            if record.get("type") == "tool.execution_start" and record["data"]["toolCallId"] == call_id:
                self._add_call_that_began_earlier(record, offset)
                return

    def _add_call_that_began_earlier(self, start_record: JsonObject, record_offset: int) -> None:
        """Add a call whose start this read skipped. A reply that came before its end can still end the turn."""
        began_before_a_reply = self._has_reply_since(record_offset)
        last_reply = self.last_reply
        act_count = len(self.transcript.acts)
        self._start_call(start_record, self.find_folder_at(record_offset))
        for act in self.transcript.acts[act_count:]:
            act.began_before_a_reply = began_before_a_reply
        self.last_reply = last_reply

    def _has_reply_since(self, skipped_offset: int) -> bool:
        """True if the agent has replied between an offset in the skipped part and the record being read."""
        if any(act.kind == "replied" for act in self.transcript.acts):
            return True
        skipped_bytes = reading.read_chunk(self.transcript.path, skipped_offset, self.start_offset - skipped_offset)
        return b'"assistant.message"' in skipped_bytes

    def _finish_running_call(self, call_id: str, completion: JsonObject) -> None:
        """Store the outcome and output of a tool call that has ended, unless the file lacks its start."""
        if call_id not in self._running_calls and not self.transcript.from_start:
            # Copilot writes its events with a delay, so the last capture may have stopped in the middle of this call.
            self._start_call_from_earlier_part(call_id)
        if call_id not in self._running_calls:
            return
        call = self._running_calls.pop(call_id)

        if completion.get("success"):
            result_text = get_string(dict_or_empty(completion.get("result")), "content")
            outcome, output = parse_outcome_and_output(call, result_text)
        else:
            error = dict_or_empty(completion.get("error"))
            outcome = _OUTCOME_BY_ERROR_CODE.get(get_string(error, "code"), "failed")
            output = get_string(error, "message")
        self.add_result(call_id, outcome, output)
