"""Finds and reads Codex's rollout files. Only their items are read, which are the same for every model."""

from __future__ import annotations

import json
import os
import re
import time

from claude_memory.clients import calls, reading
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.codex.environment import home
from claude_memory.clients.reading import Record
from claude_memory.core.events import FileEdit, Outcome, ToolCall
from claude_memory.core.transcript import Act, Given, Transcript

_ITEM = re.compile(rb'"item": ?\{"type": ?"(\w+)"')
_CALLS, _WORDS = (b"CommandExecution", b"FileChange", b"McpToolCall"), (b"UserMessage", b"AgentMessage")
_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "declined": "rejected", "in_progress": "running"}
_WAITS = (0, 0.01, 0.03, 0.06, 0.1, 0.3)  # for a record that is written just after its hook starts
_LATEST_BYTES = 1 << 17


def history() -> list[str]:
    return reading.files_under(os.path.join(home(), "sessions"), reading.is_transcript)


def of_session(session: str) -> str | None:
    return next((path for path in history() if path.endswith(f"-{session}.jsonl")), None)


def _meta(path: str) -> Record:
    return fields_of(reading.first_record(path).get("payload"))


def session_of(path: str) -> str:
    return text_in(_meta(path), "id")


def is_subagents(path: str) -> bool:
    return _meta(path).get("thread_source") == "subagent"


def of_subagents(path: str, since: float) -> list[str]:
    """Those of the day on which it began."""
    own = session_of(path)
    near = reading.written_since(reading.files_under(os.path.dirname(path), reading.is_transcript), since)
    sign = own.encode()
    return [one for one in near if one != path and sign in reading.part(one, size=1024) and is_subagents(one)]


def scripted_by(path: str) -> str:
    return (
        "codex_exec"
        if re.search(rb'"source": ?"exec"|"originator": ?"codex_(?:exec|sdk)', reading.part(path, size=4096))
        else ""
    )


def may_be_scripted(path: str) -> bool:
    return bool(scripted_by(path))


def growth(path: str, offset: int) -> int:
    return reading.growth(path, offset, rb'"last_token_usage": ?(\{[^{}]*)', rb'"input_tokens": ?(\d+)')


def given(path: str) -> list[Given]:
    messages = (fields_of(one.get("payload")) for one in reading.records_holding(path, b"<claude-memory>"))
    return [Given("", _text_of(one.get("content"))) for one in messages if one.get("role") == "developer"]


def _latest(path: str, sign: str, kind: bytes) -> Record:
    """The payload of the last record of this kind that names something."""
    data = (
        reading.part(path, -8 * _LATEST_BYTES, -1) if kind.startswith(b'"Comm') else reading.part(path, -_LATEST_BYTES)
    )
    for line in reversed(data.split(b"\n") if sign else ()):
        if kind in line and sign.encode(errors="replace") in line:
            try:
                return fields_of(json.loads(line)["payload"])
            except (ValueError, KeyError, TypeError):
                break
    return {}


def outcome_of_call(path: str, call_id: str) -> Outcome:
    for wait in _WAITS if os.path.isfile(path) else ():
        time.sleep(wait)
        if item := fields_of(_latest(path, call_id, b'"CommandExecution"').get("item")):
            return _outcome(item)
    return "cancelled"  # With no exit code, it has not passed.


def folder_of_call(path: str, call_id: str, command: str) -> str:
    """The model's `workdir`, which hooks are not told. Newer models give it in a line of JavaScript."""
    source = text_in(_latest(path, call_id, b'"function_call"'), "arguments")
    if not source:
        script = text_in(_latest(path, "exec_command", b'"custom_tool_call"'), "input")
        source = next((one for one in script.split("exec_command(") if json.dumps(command)[1:-1] in one), "")
    return "".join(re.findall(r"""\bworkdir["']?: *["']([^"'\\]+)["']""", source)[:1])


def _outcome(item: Record) -> Outcome:
    return "failed" if item.get("exit_code") else _OUTCOMES.get(text_in(item, "status"), "failed")


def _text_of(content: object) -> str:
    return "\n".join(text_in(fields_of(one), "text") for one in (content if isinstance(content, list) else ())).strip()


def reader(path: str, words: bool, in_full: bool) -> reading.Reader:
    meta = _meta(path)
    is_child = meta.get("thread_source") == "subagent"
    transcript = Transcript(path, "Codex", *((text_in(meta, "session_id"), text_in(meta, "id")) if is_child else ()))
    transcript.session = transcript.session or text_in(meta, "id")
    transcript.cwd, transcript.branch = text_in(meta, "cwd"), text_in(fields_of(meta.get("git")), "branch")
    made = CodexReader(transcript, words, in_full)
    made.cwd, made.scripted_by = transcript.cwd, scripted_by(path)
    return made


class CodexReader(reading.Reader):
    def matters(self, line: bytes) -> bool:
        item = _ITEM.search(line, 60, 400) if b"item_completed" in line[:160] else None
        return bool(item and (item[1] in _CALLS or (self.words and item[1] in _WORDS)))

    def take(self, record: Record) -> None:
        item, at = record["payload"]["item"], self.note_time(text_in(record, "timestamp"))
        kind, uuid = item["type"], f"{self.transcript.session[-12:]} {at} {text_in(item, 'id')}"
        if kind == "UserMessage":
            self.note_prompt(uuid, at, _text_of(item["content"]))
        elif kind == "AgentMessage":
            self.note_reply(uuid, at, _text_of(item["content"]))
        elif item.get("source") == "user_shell":
            self.transcript.acts.append(Act("commanded", uuid, at, self.cwd, str(item["command"][-1])))
        else:
            self.note_call(uuid, at, self._call(item))
            self.note_result(uuid, _outcome(item), calls.both_ends(text_in(item, "aggregated_output")))

    def _call(self, item: Record) -> ToolCall:
        from claude_memory.clients import patches

        if item["type"] == "McpToolCall":
            return calls.tool_call(f"mcp__{item['server']}__{item['tool']}", fields_of(item.get("arguments")), self.cwd)
        if item["type"] == "CommandExecution":
            folder = text_in(item, "cwd").removeprefix("file://")
            if "%" in folder:
                from urllib.parse import unquote

                folder = unquote(folder)
            return ToolCall.shell(folder or self.cwd, str(item["command"][-1]))
        edits = []
        for path, change in item["changes"].items():
            is_new = change.get("type") == "add"
            edits += (
                [FileEdit(path, text_in(change, "content"))]
                if is_new
                else patches.hunks(path, text_in(change, "unified_diff"))
            )
        return patches.of_edits(self.cwd, edits)
