"""The one reader of Claude Code's transcripts, from old and new clients.

Most bytes are tool output. Lines are sorted by a look at their bytes, and only those that matter are decoded.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

from claude_memory.claude_code import attendance, tool_calls
from claude_memory.claude_code.tool_calls import written_by
from claude_memory.core import limits
from claude_memory.core.calls import SHELL_TOOLS, WRITING_TOOLS, ToolCall

Record = dict[str, Any]
LAG_SECONDS = 0.5  # The client writes a prompt to its transcript a moment after it has sent it.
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
    "Stop hook feedback", "Base directory for this skill", "The user wants to clarify", "Operation stopped by hook",
    '{"task_id"', "Tool loaded.",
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
_OWN_COMMAND = r"/(?:(?:tell-once|memory|claude-memory):)?(?:diary|reflect|curate)"
# The client wraps what it writes in elements with such names, and keeps adding new ones.
_OPENING_ELEMENT = r"(?s)\s*<([a-z]+(?:-[a-z]+)+)[\s>].*?</\1>"
_ASKING_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_CHECKS = ("lint", "test", "build", "check", "tsc", "mypy")
_WRITING_NAMES = tuple(f'"{tool}"'.encode() for tool in WRITING_TOOLS)
_TAILS = (1 << 18, 1 << 21, 1 << 24)
_OUTPUT_CHARACTERS = 3_000  # at each end


class Event:
    """`kind` is said, objected (a reason for a rejection), replied, call or delegated (a subagent's edit)."""

    __slots__ = (
        "at", "branch", "call", "content", "cwd", "ends_turn", "error", "is_queued", "kind", "outcome", "question",
        "scripted_by", "text", "tool", "uuid",
    )  # fmt: skip

    def __init__(self, kind: str, uuid: str, at: str, cwd: str, text: str, tool: str = "", content: str = "") -> None:
        self.kind, self.uuid, self.at, self.cwd = kind, uuid, at, cwd
        self.text = text  # the words, or a call's command or path
        self.tool, self.content = tool, content
        self.outcome = "ok"  # or failed, rejected, blocked, interrupted, cancelled
        self.error = ""  # also of an "ok" call, if a pipe hid its failure
        self.call: ToolCall | None = None  # in full, if that was asked for
        self.branch = ""
        self.question = ""  # that these words answer
        self.is_queued = False  # typed mid-turn, and known only from the queue
        self.scripted_by = ""  # of words: the entrypoint, if the run was unattended
        self.ends_turn = False  # of a reply

    @property
    def has_failed(self) -> bool:
        return self.outcome == "failed" or (self.outcome == "ok" and bool(self.error))


def parent_session(path: str) -> str:
    """The session whose subagent wrote this file, if one did."""
    folder, found, _ = os.path.abspath(path).rpartition(f"{os.sep}subagents{os.sep}")
    return os.path.basename(folder) if found else ""


def is_transcript(name: str) -> bool:
    return name.endswith(".jsonl") and name != "journal.jsonl"  # a workflow's own log


def of_subagents(path: str, since: float = 0) -> list[str]:
    """The transcripts of a session's subagents that were written to after that time."""
    walk = os.walk(os.path.join(path.removesuffix(".jsonl"), "subagents"))
    found = (os.path.join(folder, name) for folder, _, names in walk for name in names if is_transcript(name))
    return sorted(file for file in found if os.path.isfile(file) and os.path.getmtime(file) >= since)


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path
        self.session = parent_session(path)
        self.is_subagent = bool(self.session)
        self.agents: set[str] = set()  # the subagents that older clients wrap in `progress` records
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
        while element := re.match(_OPENING_ELEMENT, text):
            text = "" if element[1].endswith("-notification") else text[element.end() :]
    return text.strip()


def read(
    path: str,
    offset: int = 0,
    *,
    words: bool = True,
    content: bool = False,
    deadline: float | None = None,
    loads: Callable[[bytes], Any] = json.loads,
) -> Transcript:
    """`words` asks for what was said, and `content` for each call in full."""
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
    reader.finish()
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
        self.piped: set[str] = set()  # checks whose exit code will say nothing
        self.queued: list[Event] = []
        self.reply: Event | None = None  # the latest, unless a call came after it
        self.names_origins = False
        self.cwd = self.scripted_by = ""  # the latest, since the queue's records have neither

    def finish(self) -> None:
        self._end_turn()
        # Clients that say who wrote a prompt record every queued one again, and their queue holds notices too.
        if self.names_origins:
            self._unqueue(self.queued)
        for event in self.queued:
            event.scripted_by = self.scripted_by

    def matters(self, line: bytes) -> bool:
        first = _FIRST_TYPE.search(line)
        if not first:
            self.transcript.invalid += bool(line.strip())
            return False
        kind = first[1]
        if kind == b"queue-operation":
            return self.words and b'"content"' in line
        if kind in (b"progress", b"agent_progress"):
            return self._progress_matters(line)
        if kind not in _CONVERSATION:
            if not kind.startswith(_BOOKKEEPING) and line.find(b'"attachment":', 0, first.start()) < 0:
                self.transcript.unknown += 1
            return False
        if kind in (b"user", b"tool_result") and line.find(b'"tool_result"', first.start(), first.end() + 200) >= 0:
            return self._result_matters(line)
        if kind == b"attachment":
            return self.words and b'"queued_command"' in line
        if not self.transcript.started or b'"input":' in line:
            return True
        return self.words and (kind in (b"user", b"queued_command") or b'"text"' in line or b'"user"' in line)

    def _result_matters(self, line: bytes) -> bool:
        """Output is decoded only if it may hold a failure or the user's words."""
        if self.words and (b'"answers":' in line or b'"text":' in line):
            return True
        return _holds_error(line) or any(call.encode(errors="replace") in line for call in self.piped)

    def _progress_matters(self, line: bytes) -> bool:
        at = line.rfind(b'"agentId":')
        if at < 0:
            return False
        self.transcript.agents.add(line[at + 10 : at + 80].lstrip(b' "').partition(b'"')[0].decode(errors="replace"))
        return self.words and (any(name in line for name in _WRITING_NAMES) or _holds_error(line))

    def take(self, record: Record) -> None:
        transcript, kind = self.transcript, record.get("type")
        if kind == "queue-operation":
            self._queue(record)
        elif kind == "progress":
            self._progress(record)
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
        self.cwd = cwd or self.cwd
        transcript.branch = str(record.get("gitBranch") or transcript.branch)
        if not transcript.is_subagent:
            transcript.session = str(record.get("sessionId") or transcript.session)
        speaks = self.words and not record.get("isSidechain")
        if speaks:
            self.scripted_by = attendance.scripted_by(
                str(record.get("entrypoint") or ""), record.get("promptSource") == "sdk"
            )
        if kind == "attachment":
            queued = record["attachment"]
            self._arrived(_text_of(queued.get("prompt") or ""))
            human = (queued.get("origin") or {}).get("kind", "human") == "human" and queued.get(
                "commandMode", "prompt"
            ) == "prompt"
            if speaks and human and queued.get("type") == "queued_command":
                self._say("said", uuid, at, cwd, queued["prompt"])
            return
        blocks = record["message"]["content"]
        if kind == "assistant":
            is_own = not record.get("isApiErrorMessage")
            blocks = blocks if isinstance(blocks, list) else [{"type": "text", "text": blocks}]
            self._assistant(blocks, uuid, at, cwd, speaks and is_own)
        elif isinstance(blocks, list) and any(block.get("type") == "tool_result" for block in blocks):
            for block in blocks:
                self._result(record, block, uuid, at, cwd)
            if speaks and _is_from_person(record):
                self._beside_results(record, blocks, uuid, at, cwd)
        elif speaks:
            self._end_turn()
            self.names_origins |= "origin" in record or "promptSource" in record
            text = _text_of(blocks)
            text = _slash_command(text) or text
            self._arrived(text)
            if _is_from_person(record):
                self._say("said", uuid, at, cwd, text)

    def _end_turn(self) -> None:
        if self.reply:
            self.reply.ends_turn = True
        self.reply = None

    def _queue(self, record: Record) -> None:
        text, at = _text_of(record["content"]).strip(), str(record.get("timestamp") or "")
        if record.get("operation") == "popAll":  # taken back to be edited
            self._arrived(text)
        elif record.get("operation") == "enqueue":
            self._arrived(text)
            if event := self._say("said", f"{at} {text[:100]}", at, self.cwd, text):
                event.is_queued = True
                self.queued.append(event)

    def _arrived(self, text: str) -> None:
        """A queued text gives way to the later record that holds it."""
        if self.queued:
            lines = f"\n{typed_text(text)}\n"
            self._unqueue([event for event in self.queued if f"\n{event.text}\n" in lines])

    def _unqueue(self, events: list[Event]) -> None:
        for event in list(events):
            self.queued.remove(event)
            self.transcript.events.remove(event)

    def _progress(self, record: Record) -> None:
        at, cwd = str(record.get("timestamp") or ""), str(record.get("cwd") or "")
        blocks = record["data"]["message"]["message"]["content"]
        for block in blocks if isinstance(blocks, list) else ():
            if block.get("name") in WRITING_TOOLS:
                path, _ = written_by(block["name"], block["input"])
                edit = Event("delegated", str(block.get("id")), at, cwd, path, block["name"])
                self.calls[edit.uuid] = edit
                self.transcript.events.append(edit)
            elif block.get("is_error") and (call := self.calls.get(block.get("tool_use_id", ""))):
                call.outcome = "failed"

    def _beside_results(self, record: Record, blocks: list[Record], uuid: str, at: str, cwd: str) -> None:
        result = record.get("toolUseResult")
        # Another tool's output could hold "answers" too. A call made before this read is not known.
        call = self.calls.get(blocks[0].get("tool_use_id", ""))
        if isinstance(result, dict) and (call.tool == "AskUserQuestion" if call else "questions" in result):
            for number, (question, answer) in enumerate((result.get("answers") or {}).items()):
                if event := self._say("said", f"{uuid or at} answer {number}", at, cwd, str(answer)):
                    event.question = question
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                self._arrived(block["text"])
                self._say("said", f"{uuid or at} beside {number}", at, cwd, block["text"])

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
                    call.call, call.branch = tool_calls.of(tool, given, cwd), self.transcript.branch
                elif content or tool == "Read":
                    # Enough to tell one edit, or one part of a file, from another.
                    call.content = f"{len(content)} {content[:40]} {given.get('offset')}"
                self.calls[call.uuid] = call
                self.transcript.events.append(call)
                if tool in SHELL_TOOLS and is_piped(call.text) and any(check in call.text for check in _CHECKS):
                    self.piped.add(call.uuid)
                if tool in _ASKING_TOOLS:
                    self._end_turn()
                self.reply = None
            elif speaks and block.get("type") == "text" and block["text"].strip():
                self.reply = Event("replied", uuid, at, cwd, block["text"])
                self.transcript.events.append(self.reply)

    def _result(self, record: Record, block: Record, uuid: str, at: str, cwd: str) -> None:
        call = self.calls.get(block.get("tool_use_id", ""))
        if block.get("is_error"):
            text = _text_of(block.get("content") or "")
            outcome = _outcome(record, text)
            if call:
                call.outcome, call.error = outcome, _ends(text)
            if self.words and (text.startswith(_REJECTED) or record.get("toolDenialKind") == "user-rejected"):
                reason = record.get("userFeedback") or text.partition("the user said:")[2].partition("\n\nNote: ")[0]
                self._say("objected", uuid, at, cwd, reason)
        elif call and call.uuid in self.piped:
            from claude_memory.claude_code import failures

            output = _ends(_text_of(block.get("content") or ""))
            call.error = output if failures.shows_failure(output) else ""
        if call:
            self.piped.discard(call.uuid)

    def _say(self, kind: str, uuid: str, at: str, cwd: str, content: Any) -> Event | None:
        text = typed_text(_text_of(content))
        if not text or (kind == "said" and _is_idle_command(text)):
            return None
        event = Event(kind, uuid, at, cwd, text)
        event.scripted_by = self.scripted_by
        self.transcript.events.append(event)
        return event


def is_piped(command: str) -> bool:
    """Whether its exit code may be another program's."""
    return "|" in command


def _holds_error(line: bytes) -> bool:
    at = line.find(b'"is_error":')
    while at >= 0 and b"true" not in line[at + 11 : at + 16]:
        is_last = line[at : at + 100].partition(b"}")[2].startswith(b"]")
        at = -1 if is_last else line.find(b'"is_error":', at + 11)
    return at >= 0


def _outcome(record: Record, error: str) -> str:
    source = (record.get("permissionDecision") or {}).get("source")
    if source == "hook" or (error.startswith("PreToolUse:") and "hook" in error[:60]):
        return "blocked"
    if error.startswith(_REJECTED) or "toolDenialKind" in record:
        return "rejected"
    if error.removeprefix("<tool_use_error>").startswith(("Sibling tool call", "Cancelled: parallel")):
        return "cancelled"
    if record.get("toolCallEnded") == "stopped_during_run" or "[Request interrupted" in error[:60]:
        return "interrupted"
    return "failed"


def _ends(output: str) -> str:
    if len(output) <= 2 * _OUTPUT_CHARACTERS:
        return output
    return f"{output[:_OUTPUT_CHARACTERS]}\n{output[-_OUTPUT_CHARACTERS:]}"


def _slash_command(text: str) -> str:
    """As it was typed, if this is the client's record of one."""
    if not text.lstrip().startswith("<command-"):
        return ""
    name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip().lstrip("/")
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    return f"/{name} {arguments}" if name and arguments else ""


def _is_idle_command(text: str) -> bool:
    """A slash command with no arguments, or one of ours, says nothing of the user's."""
    name, *arguments = text.split(maxsplit=1)
    if not name.startswith("/") or "/" in name[1:]:
        return False
    return not arguments or bool(re.fullmatch(_OWN_COMMAND, name))


def _is_from_person(record: Record) -> bool:
    if any(record.get(flag) for flag in ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")):
        return False
    return bool((record.get("origin") or {}).get("kind", "human") == "human" and record.get("promptSource") != "system")


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")


def latest_words(path: str) -> Event | None:
    """What the user said last, read from the end of the transcript."""
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    for tail in _TAILS if size else ():
        events = read(path, max(size - tail, 0)).events
        if said := [event for event in events if event.kind in ("said", "objected")]:
            return said[-1]
        if tail >= size:
            break
    return None
