"""Finds and reads Codex's transcripts, which it calls rollout files.

Acts are taken only from `item_completed` records, since those are the same for every model.
"""

from __future__ import annotations

import json
import os
import re
import time

from claude_memory.clients import reading
from claude_memory.clients.calls import dict_or_empty, get_string, parse_tool_call, truncate_middle
from claude_memory.clients.other_agent import codex_home
from claude_memory.core.events import FileEdit, Outcome, ToolCall
from claude_memory.core.transcript import Act, InjectedText, Transcript
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

_ITEM_TYPE_FIELD = re.compile(rb'"item": ?\{"type": ?"(\w+)"')
_CALL_ITEM_TYPES = (b"CommandExecution", b"FileChange", b"McpToolCall")
_MESSAGE_ITEM_TYPES = (b"UserMessage", b"AgentMessage")
_OUTCOME_BY_STATUS: dict[str, Outcome] = {"completed": "ok", "declined": "rejected", "in_progress": "running"}
_UNATTENDED_MARKER = rb'"source": ?"exec"|"originator": ?"codex_(?:exec|sdk)'
# `workdir: "path"` in JSON or in JavaScript. The group is the path, which must have no escapes.
_WORKDIR_ARGUMENT = r"""\bworkdir["']?: *["']([^"'\\]+)["']"""
# Codex writes a command's record just after it starts the hook for that command.
_RETRY_DELAYS_SECONDS = (0, 0.01, 0.03, 0.06, 0.1, 0.3)
# How much of a transcript's end is searched for a call, and for a result, which includes the command's output.
_CALL_TAIL_BYTES = 128 * 1024
_RESULT_TAIL_BYTES = 1024 * 1024


def find_all_transcripts() -> list[str]:
    return reading.find_transcripts_under(os.path.join(codex_home(), "sessions"))


def find_session_transcript(session: str) -> str | None:
    """Return the path of the Codex transcript with this session id."""
    for path in find_all_transcripts():
        if path.endswith(f"-{session}.jsonl"):
            return path
    return None


def _read_session_metadata(path: str) -> JsonObject:
    """Return the details of the session from the first record of a Codex transcript."""
    return dict_or_empty(reading.read_first_record(path).get("payload"))


def transcript_session_id(path: str) -> str:
    return get_string(_read_session_metadata(path), "id")


def is_subagent_transcript(path: str) -> bool:
    return _read_session_metadata(path).get("thread_source") == "subagent"


def find_subagent_transcripts(path: str, since: float) -> list[str]:
    """Return the transcripts of a session's subagents that were modified at or after the time `since`.

    Codex has a folder for each day, and only that of the day on which the session began is searched.
    """
    session_id = transcript_session_id(path).encode()
    subagent_paths = []
    for candidate in reading.find_transcripts_modified_since(os.path.dirname(path), since):
        if candidate == path:
            continue
        if session_id in reading.read_chunk(candidate, size=1024) and is_subagent_transcript(candidate):
            subagent_paths.append(candidate)
    return subagent_paths


def unattended_entrypoint(path: str) -> str:
    """Return "codex_exec" if the transcript is of a run under `codex exec` or the SDK, and otherwise ""."""
    if re.search(_UNATTENDED_MARKER, reading.read_chunk(path, size=4096)):
        return "codex_exec"
    return ""


def may_be_scripted(path: str) -> bool:
    """True if the transcript is of a run under `codex exec` or the SDK."""
    return bool(unattended_entrypoint(path))


def tokens_added_since(path: str, offset: int) -> int:
    """Return by how many tokens the conversation has grown since its transcript was `offset` bytes long."""
    return reading.measure_token_growth(
        path, offset, usage_regex=rb'"last_token_usage": ?(\{[^{}]*)', tokens_regex=rb'"input_tokens": ?(\d+)'
    )


def read_injected_texts(path: str) -> list[InjectedText]:
    """Return the context that our hooks added to a Codex session, which it records as `developer` messages."""
    injected_texts = []
    for record in reading.read_records_containing(path, b"<claude-memory>"):
        message = dict_or_empty(record.get("payload"))
        if message.get("role") == "developer":
            injected_texts.append(InjectedText("", _text_of_content(message.get("content"))))
    return injected_texts


def _find_last_payload(path: str, quoted_type: bytes, containing: str, tail_bytes: int) -> JsonObject:
    """Return the payload of the last record of this type that contains a text, or {} if the file's tail has none."""
    if not containing:
        return {}
    wanted_bytes = containing.encode(errors="replace")
    tail = reading.read_chunk(path, -tail_bytes, size=-1)

    for line in reversed(tail.split(b"\n")):
        if quoted_type in line and wanted_bytes in line:
            try:
                return dict_or_empty(json.loads(line)["payload"])
            except (ValueError, KeyError, TypeError):
                return {}
    return {}


def wait_for_command_outcome(transcript_path: str, call_id: str) -> Outcome:
    """Wait briefly for a shell command's result to appear in the transcript, and return its outcome.

    If it does not appear the outcome is "cancelled", since a command with no exit code must not count as passed.
    """
    if not os.path.isfile(transcript_path):
        return "cancelled"
    for delay in _RETRY_DELAYS_SECONDS:
        time.sleep(delay)
        payload = _find_last_payload(transcript_path, b'"CommandExecution"', call_id, _RESULT_TAIL_BYTES)
        item = dict_or_empty(payload.get("item"))
        if item:
            return _call_outcome(item)
    return "cancelled"


def find_command_workdir(transcript_path: str, call_id: str, command: str) -> str:
    """Return the `workdir` that the model gave for a shell command, or "" if none. Codex does not pass it to hooks."""
    function_call = _find_last_payload(transcript_path, b'"function_call"', call_id, _CALL_TAIL_BYTES)
    arguments = get_string(function_call, "arguments") or _find_arguments_in_script(transcript_path, command)
    workdir = re.search(_WORKDIR_ARGUMENT, arguments)
    if not workdir:
        return ""
    return workdir[1]


def _find_arguments_in_script(transcript_path: str, command: str) -> str:
    """Return the source text of the arguments with which the model's last script ran a shell command, or "".

    Newer models run commands from JavaScript, as `exec_command({...})`.
    """
    script_call = _find_last_payload(transcript_path, b'"custom_tool_call"', "exec_command", _CALL_TAIL_BYTES)
    escaped_command = json.dumps(command)[1:-1]
    for arguments in get_string(script_call, "input").split("exec_command("):
        if escaped_command in arguments:
            return arguments
    return ""


def _call_outcome(call_item: JsonObject) -> Outcome:
    """Return how a tool call in a Codex transcript ended, by its exit code and its status."""
    if call_item.get("exit_code"):
        return "failed"
    return _OUTCOME_BY_STATUS.get(get_string(call_item, "status"), "failed")


def _text_of_content(content: object) -> str:
    """Join the texts in a message's list of content parts."""
    if not isinstance(content, list):
        return ""
    texts = [get_string(dict_or_empty(part), "text") for part in content]
    return "\n".join(texts).strip()


def create_reader(path: str, *, include_words: bool, include_full_calls: bool) -> reading.TranscriptReader:
    """Return a reader for the Codex transcript at this path, with the session's details from its first record."""
    metadata = _read_session_metadata(path)
    thread_id = get_string(metadata, "id")
    if metadata.get("thread_source") == "subagent":
        transcript = Transcript(path, "Codex", get_string(metadata, "session_id"), thread_id)
    else:
        transcript = Transcript(path, "Codex")
    transcript.session = transcript.session or thread_id
    transcript.cwd = get_string(metadata, "cwd")
    transcript.branch = get_string(dict_or_empty(metadata.get("git")), "branch")

    reader = CodexReader(transcript, include_words=include_words, include_full_calls=include_full_calls)
    reader.cwd = transcript.cwd
    reader.scripted_by = unattended_entrypoint(path)
    return reader


class CodexReader(reading.TranscriptReader):
    """Turns the records of a Codex transcript into acts."""

    FOLDER_RECORD_TYPES = (b"turn_context",)

    def folder_set_by(self, record: JsonObject) -> str | None:
        """Return the folder of the turn that a record opens. A session can be resumed in another folder."""
        if record.get("type") == "turn_context":
            return get_string(dict_or_empty(record.get("payload")), "cwd")
        return None

    def needs_decoding(self, line: bytes) -> bool:
        """True if a transcript line opens a turn, or is a completed tool call or, if words are wanted, message."""
        line_start = line[:160]
        if b"item_completed" not in line_start:
            return b'"turn_context"' in line_start
        type_field = _ITEM_TYPE_FIELD.search(line, 60, 400)  # The item follows a timestamp and a few ids.
        if not type_field:
            return False
        if type_field[1] in _CALL_ITEM_TYPES:
            return True
        return self.include_words and type_field[1] in _MESSAGE_ITEM_TYPES

    def add_record(self, record: JsonObject) -> None:
        """Add the prompt, reply or tool call in one `item_completed` record to the transcript."""
        item = record["payload"]["item"]
        timestamp = get_string(record, "timestamp")
        self.update_time_range(timestamp)
        item_type = item["type"]
        uuid = f"{self.transcript.session[-12:]} {timestamp} {get_string(item, 'id')}"

        if item_type == "UserMessage":
            self.add_prompt(uuid, timestamp, _text_of_content(item["content"]))
        elif item_type == "AgentMessage":
            self.add_reply(uuid, timestamp, _text_of_content(item["content"]))
        elif item.get("source") == "user_shell":
            self.transcript.acts.append(Act("commanded", uuid, timestamp, self.cwd, _shell_command(item)))
        else:
            self.add_call(uuid, timestamp, _parse_call_item(item, self.cwd))
            output = truncate_middle(get_string(item, "aggregated_output"))
            self.add_result(uuid, _call_outcome(item), output)


def _shell_command(command_item: JsonObject) -> str:
    """Return the command line from an item whose `command` is like ["bash", "-lc", "<command line>"]."""
    return str(command_item["command"][-1])


def _parse_call_item(item: JsonObject, session_cwd: str) -> ToolCall:
    """Build a `ToolCall` from a Codex item, which is an MCP call, a shell command or a change to files."""
    if item["type"] == "McpToolCall":
        tool = f"mcp__{item['server']}__{item['tool']}"
        return parse_tool_call(tool, dict_or_empty(item.get("arguments")), session_cwd)
    if item["type"] == "CommandExecution":
        cwd = _file_url_to_path(get_string(item, "cwd")) or session_cwd
        return ToolCall.shell(cwd, _shell_command(item))
    return _parse_file_changes(item["changes"], session_cwd)


def _file_url_to_path(url: str) -> str:
    path = url.removeprefix("file://")
    if "%" not in path:
        return path
    from urllib.parse import unquote

    return unquote(path)


def _parse_file_changes(change_by_path: JsonObject, cwd: str) -> ToolCall:
    """Build one `ToolCall` with the edits to all the files that a Codex FileChange item lists."""
    from claude_memory.clients import patches

    edits = []
    for path, change in change_by_path.items():
        if change.get("type") == "add":
            edits.append(FileEdit(path, get_string(change, "content")))
        else:
            edits += patches.parse_hunks(path, get_string(change, "unified_diff"))
    return patches.tool_call_for_edits(cwd, edits)
