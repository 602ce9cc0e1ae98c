"""What every client's transcript reader shares: the pass over the file, and how acts are noted."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Callable

from claude_memory.clients import prompts
from claude_memory.core import limits
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.transcript import Act, Transcript, is_piped
from claude_memory.light_typing import Any

Record = dict[str, Any]
_CHECKS = ("lint", "test", "build", "check", "tsc", "mypy")
_HEAD_BYTES, _WINDOW = 1 << 20, 1 << 18
FORGOTTEN = 10**12  # as a growth: the conversation was compacted, and the brief is gone


class Reader:
    def __init__(self, transcript: Transcript, words: bool, in_full: bool) -> None:
        self.transcript, self.words, self.in_full = transcript, words, in_full
        self.calls: dict[str, Act] = {}
        self.reply: Act | None = None  # the latest, unless a call came after it
        self.cwd = self.scripted_by = ""  # the latest

    def matters(self, line: bytes) -> bool:
        """By a look at its bytes, which spares decoding most of a file."""
        raise NotImplementedError

    def take(self, record: Record) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        self.end_turn()

    def end_turn(self) -> None:
        if self.reply:
            self.reply.ends_turn = True
        self.reply = None

    def note_time(self, at: str) -> str:
        self.transcript.started = self.transcript.started or at
        self.transcript.updated = max(self.transcript.updated, at)
        return at

    def note_prompt(self, uuid: str, at: str, text: str) -> None:
        self.end_turn()
        if self.words and not self.transcript.is_subagent and (typed := prompts.typed_text(text)):
            act = Act("commanded" if prompts.is_idle_command(typed) else "said", uuid, at, self.cwd, typed)
            act.scripted_by = self.scripted_by
            self.transcript.acts.append(act)

    def note_reply(self, uuid: str, at: str, text: str) -> None:
        if self.words and not self.transcript.is_subagent and text.strip():
            self.reply = Act("replied", uuid, at, self.cwd, text)
            self.transcript.acts.append(self.reply)

    def note_call(self, uuid: str, at: str, call: ToolCall) -> None:
        """A patch gives an act for each file, and the first carries the call."""
        self.reply = None
        for path in dict.fromkeys(edit.path for edit in call.edits) or [call.path]:
            text = call.command or (path and os.path.normpath(os.path.join(call.cwd, path)))
            act = Act("call", uuid if uuid not in self.calls else f"{uuid} {path}", at, call.cwd, text)
            act.tool, act.tool_kind, act.branch = call.tool, call.kind, self.transcript.branch
            act.content = " ".join(f"{len(one.new)} {one.new[:40]}" for one in call.edits if one.path == path)
            act.call = call if self.in_full and uuid not in self.calls else None
            self.calls[act.uuid] = act
            self.transcript.acts.append(act)

    def note_result(self, uuid: str, outcome: Outcome, output: str) -> None:
        acts = [self.calls[uuid]] if uuid in self.calls else []
        if acts and acts[0].tool_kind == "write" and outcome != "ok":
            acts += [act for name, act in self.calls.items() if name.startswith(f"{uuid} ")]
        for act in acts:
            act.outcome, act.error = outcome, output if outcome != "ok" else ""
            if outcome == "ok" and act.tool_kind == "shell" and may_hide_a_failure(act.text):
                from claude_memory.text import failures

                act.error = output if failures.shows_failure(output) else ""
            if act.call:
                act.call = act.call._replace(output=output)


def may_hide_a_failure(command: str) -> bool:
    return is_piped(command) and any(check in command for check in _CHECKS)


def read(reader: Reader, offset: int, deadline: float | None, in_bulk: bool) -> Transcript:
    transcript, loads = reader.transcript, _fast_loads() if in_bulk else json.loads
    with open(transcript.path, "rb", buffering=1 << 18) as file:
        offset = file.seek(offset if offset <= os.fstat(file.fileno()).st_size else 0)
        transcript.from_start = not offset
        while line := file.readline(limits.TRANSCRIPT_LINE_BYTES):
            if not line.endswith(b"\n") and len(line) < limits.TRANSCRIPT_LINE_BYTES and not _is_whole(line):
                break  # still being written
            offset += len(line)
            if reader.matters(line):
                try:
                    reader.take(_decoded(line, loads))
                    transcript.known += 1
                except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                    transcript.invalid += 1
                if deadline and time.monotonic() > deadline:
                    break
    reader.finish()
    transcript.offset = offset
    return transcript


def _fast_loads() -> Callable[[bytes], Any]:
    from pydantic_core import from_json

    return from_json


def _decoded(line: bytes, loads: Callable[[bytes], Any]) -> Any:
    try:
        return loads(line)
    except ValueError:
        # The client cuts text in the middle of a surrogate pair, which strict parsers refuse.
        return json.loads(line)


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def first_record(path: str) -> Record:
    try:
        with open(path, "rb") as file:
            return dict(json.loads(file.readline(_HEAD_BYTES)))
    except (OSError, ValueError, TypeError):
        return {}


def part(path: str, offset: int = 0, size: int = _WINDOW) -> bytes:
    """A negative offset counts from the end. A file that is not there is empty."""
    try:
        with open(path, "rb") as file:
            file.seek(offset if offset >= 0 else max(file.seek(0, 2) + offset, 0))
            return file.read(size)
    except (OSError, ValueError):
        return b""


def growth(path: str, offset: int, usage: bytes, count: bytes, compacted: bytes = b"") -> int:
    """From the first request after `offset` to the last, in tokens.

    `usage` finds a record's figures, `count` those of them to add up, and `compacted` is the sign of a compaction.
    """

    def sizes(data: bytes) -> list[int]:
        found = (sum(map(int, re.findall(count, figures))) for figures in re.findall(usage, data))
        return [size for size in found if size]

    if compacted and compacted in part(path, offset, -1):
        return FORGOTTEN
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    last = sizes(part(path, max(offset, size - _WINDOW)))[-1:]
    for start in range(offset, size, _WINDOW) if last else ():
        if first := sizes(part(path, start)):
            return last[0] - first[0]
    return 0


def files_under(folder: str, is_wanted: Callable[[str], bool]) -> list[str]:
    return [os.path.join(at, name) for at, _, names in os.walk(folder) for name in names if is_wanted(name)]


def is_transcript(name: str) -> bool:
    return name.endswith(".jsonl") and name != "journal.jsonl"  # a workflow's own log


def written_since(paths: list[str], since: float) -> list[str]:
    return sorted(path for path in paths if os.path.isfile(path) and os.path.getmtime(path) >= since)


def records_holding(path: str, *signs: bytes) -> list[Record]:
    found = []
    with open(path, "rb") as file:
        for line in (line for line in file if any(sign in line for sign in signs)):
            with contextlib.suppress(ValueError, TypeError):
                found.append(dict(json.loads(line)))
    return found
