"""The one reader of Claude Code's transcripts, from old and new clients.

Most bytes are tool output. Lines are sorted by a look at their bytes, and only those that matter are decoded.
"""

from __future__ import annotations

import json
import os
import re
import time

from claude_memory import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Record = dict[str, Any]

WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")

_FIRST_TYPE = re.compile(rb'"type": ?"([\w-]{1,60})"')
_CONVERSATION = frozenset(
    b"user assistant message text thinking tool_use tool_result image attachment queued_command".split()
)
_BOOKKEEPING = tuple(
    b"api-request queue-operation last-prompt mode permission-mode file-history call-started declined-call tools-used "
    b"cost-state atis-latch system progress summary pr-link "
    b"custom-title ai-title agent_progress bash_progress hook_progress".split()
)
_MACHINE_WRITTEN = (
    "<task-notification", "<command-", "<local-command", "<bash-", "<teammate-message", "<user-prompt-submit-hook",
    "[Request interrupted", "Implement the following plan", "This session is being continued", "Caveat: The messages",
    "Stop hook feedback", "Base directory for this skill",
)  # fmt: skip
_NOT_TYPED = (
    "system-reminder",
    "pasted_content",
    "claude-memory",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
)
_REJECTED = "The user doesn't want to proceed"


class Event:
    """`kind` is said, objected (a reason for a rejection), replied or call."""

    __slots__ = ("at", "content", "cwd", "error", "kind", "outcome", "text", "tool", "uuid")

    def __init__(self, kind: str, uuid: str, at: str, cwd: str, text: str, tool: str = "", content: str = "") -> None:
        self.kind, self.uuid, self.at, self.cwd = kind, uuid, at, cwd
        self.text = text  # the words, or a call's command or path
        self.tool, self.content = tool, content
        self.outcome = "ok"  # or failed, rejected, blocked
        self.error = ""


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path
        self.is_subagent = os.path.basename(os.path.dirname(path)) == "subagents"
        self.session = os.path.basename(os.path.dirname(os.path.dirname(path))) if self.is_subagent else ""
        self.cwd = self.branch = self.started = self.updated = ""
        self.events: list[Event] = []
        self.offset = 0  # where the next read starts
        self.known = self.unknown = self.invalid = 0
        self.from_start = True

    @property
    def is_unreadable(self) -> bool:
        """Whether it has records, but none in a shape that we know."""
        return self.from_start and not self.known and bool(self.unknown or self.invalid)


def typed_text(text: str) -> str:
    """What a person typed in a prompt: no pastes, notices or text that was injected."""
    if text.lstrip().startswith(_MACHINE_WRITTEN):
        return ""
    if "<" in text:
        for opening, closing in (
            *((f"<{tag}", f"</{tag}") for tag in _NOT_TYPED),
            ("<!-- claude-memory:begin", "<!-- claude-memory:end"),
        ):
            head, *rests = text.split(opening)
            text = head + "".join(rest.partition(closing)[2].partition(">")[2] for rest in rests)
    return text.strip()


def written_by(tool: str, given: Record) -> tuple[str, str]:
    """The path that a tool call names, and the text that it would write there."""
    path = given.get("file_path") or given.get("notebook_path")
    text = given.get("content") or given.get("new_string") or given.get("new_source") or ""
    if tool == "MultiEdit" and isinstance(edits := given.get("edits"), list):
        text = "\n".join(written_by("Edit", edit)[1] for edit in edits if isinstance(edit, dict))
    return path if isinstance(path, str) else "", text if isinstance(text, str) else ""


def read(
    path: str,
    offset: int = 0,
    *,
    words: bool = True,
    content: bool = False,
    deadline: float | None = None,
    loads: Callable[[bytes], Any] = json.loads,
) -> Transcript:
    """`words` asks for what was said, and `content` for what calls would write."""
    reader = _Reader(Transcript(path), words, content)
    transcript = reader.transcript
    with open(path, "rb", buffering=1 << 18) as file:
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
                except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
                    transcript.invalid += 1
                if deadline and time.monotonic() > deadline:
                    break
    transcript.offset = offset
    return transcript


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


class _Reader:
    def __init__(self, transcript: Transcript, words: bool, content: bool) -> None:
        self.transcript, self.words, self.content = transcript, words, content
        self.calls: dict[str, Event] = {}
        self.seen: set[str] = set()

    def matters(self, line: bytes) -> bool:
        first = _FIRST_TYPE.search(line)
        if not first:
            self.transcript.invalid += bool(line.strip())
            return False
        kind = first[1]
        if kind not in _CONVERSATION:
            if not kind.startswith(_BOOKKEEPING) and line.find(b'"attachment":', 0, first.start()) < 0:
                self.transcript.unknown += 1
            return False
        if kind in (b"user", b"tool_result") and line.find(b'"tool_result"', first.start(), first.end() + 200) >= 0:
            # The output is never decoded unless some result in the line is an error.
            at = line.find(b'"is_error":')
            while at >= 0 and b"true" not in line[at + 11 : at + 16]:
                is_last = line[at : at + 100].partition(b"}")[2].startswith(b"]")
                at = -1 if is_last else line.find(b'"is_error":', at + 11)
            return at >= 0
        if kind == b"attachment":
            return self.words and b'"queued_command"' in line
        if not self.transcript.started or b'"input":' in line:
            return True
        return self.words and (kind in (b"user", b"queued_command") or b'"text"' in line or b'"user"' in line)

    def take(self, record: Record) -> None:
        transcript, kind = self.transcript, record.get("type")
        if kind not in ("user", "assistant", "attachment"):
            return
        uuid = str(record.get("uuid") or "")
        if uuid in self.seen:
            return
        if uuid:
            self.seen.add(uuid)
        if at := str(record.get("timestamp") or ""):
            if at > transcript.updated:
                transcript.updated = at
            if at < transcript.started or not transcript.started:
                transcript.started = at
        cwd = str(record.get("cwd") or "")
        transcript.cwd = transcript.cwd or cwd
        transcript.branch = str(record.get("gitBranch") or transcript.branch)
        if not transcript.is_subagent:
            transcript.session = str(record.get("sessionId") or transcript.session)
        speaks = self.words and not record.get("isSidechain")
        if kind == "attachment":
            queued = record["attachment"]
            human = (queued.get("origin") or {}).get("kind", "human") == "human" and queued.get(
                "commandMode", "prompt"
            ) == "prompt"
            if speaks and human and queued.get("type") == "queued_command":
                self._say("said", uuid, at, cwd, queued["prompt"])
            return
        blocks = record["message"]["content"]
        if kind == "assistant":
            self._assistant(
                blocks if isinstance(blocks, list) else [{"type": "text", "text": blocks}], uuid, at, cwd, speaks
            )
        elif isinstance(blocks, list) and any(block.get("type") == "tool_result" for block in blocks):
            for block in blocks:
                if block.get("is_error"):
                    self._failure(record, block, uuid, at, cwd)
        elif speaks and _is_from_person(record):
            self._say("said", uuid, at, cwd, blocks)

    def _assistant(self, blocks: list[Record], uuid: str, at: str, cwd: str, speaks: bool) -> None:
        for block in blocks:
            if block.get("type") == "tool_use":
                tool, given = str(block["name"]), block["input"]
                path, content = written_by(tool, given)
                call = Event(
                    "call",
                    str(block.get("id") or uuid),
                    at,
                    cwd,
                    str(given.get("command") or path or given.get("pattern") or ""),
                    tool,
                )
                if self.content:
                    call.content = content
                elif content or tool == "Read":
                    # Enough to tell one edit, or one part of a file, from another.
                    call.content = f"{len(content)} {content[:40]} {given.get('offset')}"
                self.calls[call.uuid] = call
                self.transcript.events.append(call)
            elif speaks and block.get("type") == "text":
                self.transcript.events.append(Event("replied", uuid, at, cwd, block["text"][:600]))

    def _failure(self, record: Record, block: Record, uuid: str, at: str, cwd: str) -> None:
        text = _text_of(block.get("content") or "")
        source = (record.get("permissionDecision") or {}).get("source")
        rejected = text.startswith(_REJECTED) or record.get("toolDenialKind") == "user-rejected"
        if call := self.calls.get(block.get("tool_use_id", "")):
            blocked = source == "hook" or (text.startswith("PreToolUse:") and "hook" in text[:60])
            call.outcome = "blocked" if blocked else "rejected" if rejected or "toolDenialKind" in record else "failed"
            call.error = text if len(text) < 2000 else f"{text[:1000]}\n{text[-1000:]}"
        if rejected and self.words:
            reason = record.get("userFeedback") or text.partition("the user said:")[2].partition("\n\nNote: ")[0]
            self._say("objected", uuid, at, cwd, reason)

    def _say(self, kind: str, uuid: str, at: str, cwd: str, content: Any) -> None:
        if text := typed_text(_text_of(content)):
            self.transcript.events.append(Event(kind, uuid, at, cwd, text))


def _is_from_person(record: Record) -> bool:
    if any(record.get(flag) for flag in ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")):
        return False
    return bool((record.get("origin") or {}).get("kind", "human") == "human" and record.get("promptSource") != "system")


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")
