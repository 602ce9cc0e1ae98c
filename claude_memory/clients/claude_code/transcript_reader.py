"""Parses one of Claude Code's transcripts, from old and new clients.

Most bytes are tool output. Lines are sorted by a look at their bytes, and only those that matter are decoded.
"""

from __future__ import annotations

import re

from claude_memory.clients import prompts, reading
from claude_memory.clients.calls import TOOLS, both_ends, edits_in, file_in, tool_call
from claude_memory.clients.claude_code import environment, payloads
from claude_memory.clients.prompts import typed_text
from claude_memory.core.events import Outcome
from claude_memory.core.transcript import Act, ActKind, Transcript
from claude_memory.light_typing import Any

Record = dict[str, Any]
_FIRST_TYPE = re.compile(rb'"type": ?"([\w-]{1,60})"')
_CONVERSATION = frozenset(
    b"user assistant message text thinking tool_use tool_result image attachment queued_command".split()
)
_BOOKKEEPING = tuple(
    b"api-request queue-operation last-prompt mode permission-mode file-history call-started declined-call tools-used "
    b"cost-state atis-latch system progress summary pr-link "
    b"custom-title ai-title agent_progress bash_progress hook_progress".split()
)
_REJECTED = "The user doesn't want to proceed"
_ASKING_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_WRITING_NAMES = tuple(f'"{tool}"'.encode() for tool, kind in TOOLS.items() if kind == "write")


class ClaudeReader(reading.Reader):
    def __init__(self, transcript: Transcript, words: bool, in_full: bool) -> None:
        super().__init__(transcript, words, in_full)
        self.seen: set[str] = set()
        self.awaited: set[str] = set()  # the calls whose output matters even if they succeed
        self.queued: list[Act] = []
        self.names_origins = False

    def finish(self) -> None:
        self.end_turn()
        # Clients that say who wrote a prompt record every queued one again, and their queue holds notices too.
        if self.names_origins:
            self._unqueue(self.queued)
        for act in self.queued:
            act.scripted_by = self.scripted_by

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
        return _holds_error(line) or any(call.encode(errors="replace") in line for call in self.awaited)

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
            self.scripted_by = environment.if_scripted(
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
            self.end_turn()
            self.names_origins |= "origin" in record or "promptSource" in record
            text = _text_of(blocks)
            text = _slash_command(text) or text
            self._arrived(text)
            said = self._say("said", uuid, at, cwd, text) if _is_from_person(record) else None
            if self.in_full and not said and (act := self._request(record, text, uuid, at, cwd)):
                transcript.acts.append(act)

    def _request(self, record: Record, text: str, uuid: str, at: str, cwd: str) -> Act | None:
        """What asks for something, or opens a turn, though nobody typed it as a prompt."""
        if command := re.search(r"<(command-name|bash-input)>(.*?)</\1>", text):
            return Act("commanded", uuid, at, cwd, command[2])
        if record.get("planContent") or text.startswith(("/", "Implement the following plan")):
            return Act("commanded", uuid, at, cwd, text)
        if not record.get("isMeta"):
            return None
        if record.get("promptSource") == "system":
            return Act("woke", uuid, at, cwd, typed_text(text)) if typed_text(text) else None
        is_its_text = any(act.opens_turn and act.text.startswith("/") for act in self.transcript.acts[-1:])
        return Act("approved", uuid, at, cwd, text) if is_its_text else None

    def _queue(self, record: Record) -> None:
        text, at = _text_of(record["content"]).strip(), str(record.get("timestamp") or "")
        if record.get("operation") == "popAll":  # taken back to be edited
            self._arrived(text)
        elif record.get("operation") == "enqueue":
            self._arrived(text)
            if act := self._say("said", f"{at} {text[:100]}", at, self.cwd, text):
                act.is_queued = True
                self.queued.append(act)

    def _arrived(self, text: str) -> None:
        """A queued text gives way to the later record that holds it."""
        if self.queued:
            lines = f"\n{typed_text(text)}\n"
            self._unqueue([act for act in self.queued if f"\n{act.text}\n" in lines])

    def _unqueue(self, acts: list[Act]) -> None:
        for act in list(acts):
            self.queued.remove(act)
            self.transcript.acts.remove(act)

    def _progress(self, record: Record) -> None:
        at, cwd = str(record.get("timestamp") or ""), str(record.get("cwd") or "")
        blocks = record["data"]["message"]["message"]["content"]
        for block in blocks if isinstance(blocks, list) else ():
            if TOOLS.get(block.get("name")) == "write":
                edit = Act("delegated", str(block.get("id")), at, cwd, file_in(block["input"]))
                edit.tool, edit.tool_kind = block["name"], "write"
                self.calls[edit.uuid] = edit
                self.transcript.acts.append(edit)
            elif block.get("is_error") and (call := self.calls.get(block.get("tool_use_id", ""))):
                call.outcome = "failed"

    def _beside_results(self, record: Record, blocks: list[Record], uuid: str, at: str, cwd: str) -> None:
        result = record.get("toolUseResult")
        # Another tool's output could hold "answers" too. A call made before this read is not known.
        call = self.calls.get(blocks[0].get("tool_use_id", ""))
        if isinstance(result, dict) and (call.tool == "AskUserQuestion" if call else "questions" in result):
            for number, (question, answer) in enumerate((result.get("answers") or {}).items()):
                if act := self._say("said", f"{uuid or at} answer {number}", at, cwd, str(answer)):
                    act.question = question
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                self._arrived(block["text"])
                self._say("said", f"{uuid or at} beside {number}", at, cwd, block["text"])

    def _assistant(self, blocks: list[Record], uuid: str, at: str, cwd: str, speaks: bool) -> None:
        for block in blocks:
            if block.get("type") == "tool_use":
                self._call(str(block["name"]), block["input"], str(block.get("id") or uuid), at, cwd)
            elif speaks and block.get("type") == "text" and block["text"].strip():
                self.reply = Act("replied", uuid, at, cwd, block["text"])
                self.transcript.acts.append(self.reply)

    def _call(self, tool: str, given: Record, uuid: str, at: str, cwd: str) -> None:
        call = Act("call", uuid, at, cwd, str(given.get("command") or file_in(given) or given.get("pattern") or ""))
        call.tool, call.tool_kind = tool, TOOLS.get(tool, "other")
        if self.in_full:
            call.call, call.branch = tool_call(tool, given, cwd), self.transcript.branch
        elif call.tool_kind == "write":
            call.content = " ".join(f"{len(edit.new)} {edit.new[:40]}" for edit in edits_in(given))
        elif call.tool_kind == "read":
            call.content = str(given.get("offset"))
        self.calls[uuid] = call
        self.transcript.acts.append(call)
        if call.tool_kind == "shell" and reading.may_hide_a_failure(call.text):
            self.awaited.add(uuid)
        if self.in_full and (tool == "ExitPlanMode" or (call.tool_kind == "shell" and re.search(r"[|;\n]", call.text))):
            self.awaited.add(uuid)
        if call.call and given.get("run_in_background"):
            call.call = call.call._replace(outcome="running")
        if tool in _ASKING_TOOLS:
            self.end_turn()
        self.reply = None

    def _result(self, record: Record, block: Record, uuid: str, at: str, cwd: str) -> None:
        call = self.calls.get(block.get("tool_use_id", ""))
        if block.get("is_error"):
            text = _text_of(block.get("content") or "")
            outcome = _outcome(record, text)
            if call:
                call.outcome, call.error = outcome, both_ends(text)
            if call and call.call:
                call.call = call.call._replace(output=call.error)
            if self.words and (text.startswith(_REJECTED) or record.get("toolDenialKind") == "user-rejected"):
                reason = record.get("userFeedback") or text.partition("the user said:")[2].partition("\n\nNote: ")[0]
                self._say("objected", uuid, at, cwd, reason)
        elif call and call.call and call.tool == "ExitPlanMode":
            plan = [*call.call.strings, _text_of(block.get("content") or "")]
            self.transcript.acts.append(Act("approved", uuid, at, cwd, "\n".join(plan)))
        elif call and call.uuid in self.awaited:
            from claude_memory.text import failures

            output = both_ends(_text_of(block.get("content") or ""))
            call.error = output if failures.shows_failure(output) else ""
            if call.call:
                result = record.get("toolUseResult")
                call.call = call.call._replace(
                    output=payloads.output_in(result) if isinstance(result, dict) else output
                )
        if call:
            self.awaited.discard(call.uuid)

    def _say(self, kind: ActKind, uuid: str, at: str, cwd: str, content: Any) -> Act | None:
        text = typed_text(_text_of(content))
        if not text or (kind == "said" and prompts.is_idle_command(text)):
            return None
        act = Act(kind, uuid, at, cwd, text)
        act.scripted_by = self.scripted_by
        self.transcript.acts.append(act)
        return act


def _holds_error(line: bytes) -> bool:
    at = line.find(b'"is_error":')
    while at >= 0 and b"true" not in line[at + 11 : at + 16]:
        is_last = line[at : at + 100].partition(b"}")[2].startswith(b"]")
        at = -1 if is_last else line.find(b'"is_error":', at + 11)
    return at >= 0


def _outcome(record: Record, error: str) -> Outcome:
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


def _slash_command(text: str) -> str:
    """As it was typed, if this is the client's record of one."""
    if not text.lstrip().startswith("<command-"):
        return ""
    name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip().lstrip("/")
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    return f"/{name} {arguments}" if name and arguments else ""


def _is_from_person(record: Record) -> bool:
    if any(record.get(flag) for flag in ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")):
        return False
    return bool((record.get("origin") or {}).get("kind", "human") == "human" and record.get("promptSource") != "system")


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")
