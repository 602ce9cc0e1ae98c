"""Finds and reads Copilot's event logs. A subagent's events are in its parent's."""

from __future__ import annotations

import json
import os
import re
import time

from claude_memory.clients import reading
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.copilot.environment import home, transcript_of
from claude_memory.clients.copilot.tools import outcome_of, tool_call
from claude_memory.clients.reading import Record
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.transcript import Act, Given, Transcript

_END_SECONDS = 2.0
_SCRIPTED_BY = "copilot-p"
_TYPE = re.compile(rb'\{"type": ?"([\w.]+)"')
_CALLS = (b"tool.execution_start", b"tool.execution_complete", b"session.context_changed")
_WORDS = (b"user.message", b"assistant.message", b"tool.user_requested")
_REFUSALS: dict[str, Outcome] = {"denied": "blocked", "rejected": "rejected"}


def history() -> list[str]:
    root = os.path.join(home(), "session-state")
    return list(filter(os.path.isfile, map(transcript_of, os.listdir(root) if os.path.isdir(root) else ())))


def of_session(session: str) -> str | None:
    return path if os.path.isfile(path := transcript_of(session)) else None


def session_of(path: str) -> str:
    return text_in(fields_of(reading.first_record(path).get("data")), "sessionId")


def is_subagents(path: str) -> bool:
    return False


def of_subagents(path: str, since: float) -> list[str]:
    return []


def may_be_scripted(path: str) -> bool:
    """Only the opening of the system prompt tells."""
    head = reading.part(path)
    start = head.find(b'"system.message"')
    return start >= 0 and b"running in non-interactive mode" in head[start : head.find(b"\n", start)][:2000]


def growth(path: str, offset: int) -> int:
    usage, compacted = rb'"session.usage_record"([^\n]{0,300})', b'"session.compaction_complete"'
    return reading.growth(path, offset, usage, rb'"inputTokens": ?(\d+)', compacted)


def given(path: str) -> list[Given]:
    ends = (fields_of(fields_of(one.get("data")).get("output")) for one in reading.records_holding(path, b'"hook.end"'))
    return [Given("", text_in(output, "additionalContext")) for output in ends]


def wait_for_end(path: str) -> None:
    """Copilot writes its events behind its work, and no later hook would read the session's last ones."""
    deadline = time.monotonic() + _END_SECONDS
    while b'"sessionEnd"' not in b"".join(reading.part(path, -(1 << 14)).splitlines()[-2:]):
        # After a short session, only the file's folder exists so far.
        if time.monotonic() > deadline or not os.path.isdir(os.path.dirname(path)):
            return
        time.sleep(0.02)


def last_reply(path: str) -> str:
    lines = [
        line for line in reading.part(path, -(1 << 17)).split(b"\n") if line.startswith(b'{"type":"assistant.message"')
    ]
    try:
        return text_in(json.loads(lines[-1])["data"], "content")
    except (LookupError, ValueError):
        return ""


def command_of_shell(path: str, shell: str) -> str:
    """The one that was last left running under this id."""
    records = [fields_of(one.get("data")) for one in reading.records_holding(path, b'"tool.execution_')]
    commands = {
        one.get("toolCallId"): text_in(fields_of(one.get("arguments")), "command")
        for one in records
        if one.get("toolName") == "bash" and "arguments" in one
    }
    results = ((one.get("toolCallId"), text_in(fields_of(one.get("result")), "content")) for one in reversed(records))
    naming = rf"<[^<]*shellId: {re.escape(shell)}\b[^<]*$"
    return next((commands[call] for call, text in results if call in commands and re.search(naming, text)), "")


def reader(path: str, words: bool, in_full: bool) -> reading.Reader:
    start = fields_of(reading.first_record(path).get("data"))
    transcript, context = Transcript(path, "Copilot"), fields_of(start.get("context"))
    transcript.session, transcript.cwd, transcript.branch = (
        text_in(start, "sessionId"),
        text_in(context, "cwd"),
        text_in(context, "branch"),
    )
    made = CopilotReader(transcript, words, in_full)
    made.cwd, made.scripted_by = transcript.cwd, _SCRIPTED_BY if words and may_be_scripted(path) else ""
    return made


class CopilotReader(reading.Reader):
    def __init__(self, transcript: Transcript, words: bool, in_full: bool) -> None:
        super().__init__(transcript, words, in_full)
        self._running: dict[str, ToolCall] = {}

    def matters(self, line: bytes) -> bool:
        found = _TYPE.match(line)
        return bool(found and (found[1] in _CALLS or (self.words and found[1] in _WORDS)))

    def take(self, record: Record) -> None:
        kind, data, uuid, at = (
            record["type"],
            record["data"],
            str(record["id"]),
            self.note_time(text_in(record, "timestamp")),
        )
        is_own = not (record.get("agentId") or data.get("agentId") or data.get("source"))
        if kind == "user.message" and is_own:
            self.note_prompt(uuid, at, data["content"])
        elif kind == "assistant.message" and is_own:
            self.note_reply(uuid, at, text_in(data, "content"))
        elif kind == "tool.user_requested":
            self.transcript.acts.append(Act("commanded", uuid, at, self.cwd, text_in(data["arguments"], "command")))
        elif kind == "session.context_changed":
            self.cwd = text_in(data, "cwd") or self.cwd
        elif kind == "tool.execution_start":
            call = self._running[data["toolCallId"]] = tool_call(data["toolName"], data.get("arguments"), self.cwd)
            self.note_call(data["toolCallId"], at, call)
        elif kind == "tool.execution_complete" and data["toolCallId"] in self._running:
            call, error = self._running.pop(data["toolCallId"]), fields_of(data.get("error"))
            outcome, output = outcome_of(call, text_in(fields_of(data.get("result")), "content"))
            if not data.get("success"):
                outcome, output = _REFUSALS.get(text_in(error, "code"), "failed"), text_in(error, "message")
            self.note_result(data["toolCallId"], outcome, output)
