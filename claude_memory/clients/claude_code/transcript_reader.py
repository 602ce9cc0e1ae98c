"""Parses a transcript that any version of Claude Code wrote.

Most of its bytes are tool output. So each line is first classified by a look at its bytes, and few are decoded.
"""

from __future__ import annotations

import re

from claude_memory.clients import prompts, reading
from claude_memory.clients.calls import (
    TOOL_KINDS,
    file_path_argument,
    parse_file_edits,
    parse_tool_call,
    truncate_middle,
)
from claude_memory.clients.claude_code import environment, payloads
from claude_memory.clients.prompts import typed_text
from claude_memory.core.events import Outcome
from claude_memory.core.transcript import Act, ActKind, Transcript
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

    # The content of a message: plain text, or a list of blocks such as {"type": "text", "text": ...}.
    MessageContent = str | list[JsonObject]

# The first "type" in a line is the record's own or that of something nested in it, depending on the order of its keys.
_TYPE_FIELD = re.compile(rb'"type": ?"([\w-]{1,60})"')
_CONVERSATION_TYPES = frozenset(
    b"user assistant message text thinking tool_use tool_result image attachment queued_command".split()
)
_BOOKKEEPING_TYPE_PREFIXES = tuple(
    b"api-request queue-operation last-prompt mode permission-mode file-history call-started declined-call tools-used "
    b"cost-state atis-latch system progress summary pr-link "
    b"custom-title ai-title agent_progress bash_progress hook_progress".split()
)
_REJECTION_PREFIX = "The user doesn't want to proceed"
_TOOLS_THAT_ASK_THE_USER = ("AskUserQuestion", "ExitPlanMode")
_QUOTED_WRITE_TOOL_NAMES = tuple(f'"{tool}"'.encode() for tool, kind in TOOL_KINDS.items() if kind == "write")
_SLASH_COMMAND_NAME = r"(?<![\w./~-])/([\w:-]*\w)(?![\w/-])"
_AGENT_ID_KEY = b'"agentId":'
_IS_ERROR_KEY = b'"is_error":'


class ClaudeReader(reading.TranscriptReader):
    """Turns the records of a Claude Code transcript into acts."""

    def __init__(self, transcript: Transcript, *, include_words: bool, include_full_calls: bool) -> None:
        super().__init__(transcript, include_words=include_words, include_full_calls=include_full_calls)
        self._seen_uuids: set[str] = set()
        self._calls_awaiting_output: set[str] = set()  # the ids of calls whose output is needed even if they succeed
        self._queued_prompts: list[Act] = []  # typed in the middle of a turn, and so far known only from the queue
        self._records_have_origin = False  # Newer versions of Claude Code say who wrote each prompt.

    def finish(self) -> None:
        """End the last turn, and keep or drop the prompts that are known only from Claude Code's queue."""
        self.end_turn()
        # Versions that say who wrote a prompt record every queued one again, and their queue holds notices too.
        if self._records_have_origin:
            self._drop_queued_prompts(list(self._queued_prompts))
        for act in self._queued_prompts:
            act.scripted_by = self.scripted_by

    def needs_decoding(self, line: bytes) -> bool:
        """True if a transcript line may hold something that is wanted. Also count invalid and unknown lines."""
        type_field = _TYPE_FIELD.search(line)
        if not type_field:
            if line.strip():
                self.transcript.invalid_count += 1
            return False
        first_type = type_field[1]

        if first_type == b"queue-operation":
            return self.include_words and b'"content"' in line
        if first_type in (b"progress", b"agent_progress"):
            return self._scan_progress_line(line)
        if first_type not in _CONVERSATION_TYPES:
            if not first_type.startswith(_BOOKKEEPING_TYPE_PREFIXES):
                is_type_of_attachment = line.find(b'"attachment":', 0, type_field.start()) >= 0
                if not is_type_of_attachment:
                    self.transcript.unknown_count += 1
            return False

        if first_type in (b"user", b"tool_result"):
            is_tool_result = line.find(b'"tool_result"', type_field.start(), type_field.end() + 200) >= 0
            if is_tool_result:
                return self._tool_result_needs_decoding(line)
        if first_type == b"attachment":
            return self.include_words and b'"queued_command"' in line

        # The first message gives the session's start time and folder, and "input" is the sign of a tool call.
        if not self.transcript.started or b'"input":' in line:
            return True
        if not self.include_words:
            return False
        if first_type in (b"user", b"queued_command"):
            return True
        return b'"text"' in line or b'"user"' in line

    def _tool_result_needs_decoding(self, line: bytes) -> bool:
        """True if a line with a tool's result may hold the user's words, an error, or output that is awaited."""
        if self.include_words and (b'"answers":' in line or b'"text":' in line):
            return True
        if _has_error_result(line):
            return True
        for call_id in self._calls_awaiting_output:
            if call_id.encode(errors="replace") in line:
                return True
        return False

    def _scan_progress_line(self, line: bytes) -> bool:
        """Add the subagent that a progress line names to the transcript. Return True if the line needs decoding.

        It does if it may hold one of the subagent's edits, or an error.
        """
        key_start = line.rfind(_AGENT_ID_KEY)
        if key_start < 0:
            return False
        after_key = line[key_start + len(_AGENT_ID_KEY) : key_start + 80]
        agent_id = after_key.lstrip(b' "').partition(b'"')[0]
        self.transcript.agents.add(agent_id.decode(errors="replace"))

        if not self.include_words:
            return False
        return any(name in line for name in _QUOTED_WRITE_TOOL_NAMES) or _has_error_result(line)

    def add_record(self, record: JsonObject) -> None:
        """Add the acts in one decoded record to the transcript. A record that was seen before is skipped."""
        record_type = record.get("type")
        if record_type not in ("user", "assistant", "attachment"):
            if record_type == "queue-operation":
                self._apply_queue_operation(record)
            elif record_type == "progress":
                self._add_subagent_edits(record)
            return

        uuid = str(record.get("uuid") or "")
        if uuid in self._seen_uuids:
            return
        if uuid:
            self._seen_uuids.add(uuid)

        timestamp = str(record.get("timestamp") or "")
        cwd = str(record.get("cwd") or "")
        self._update_session_details(record, timestamp, cwd)

        wants_words = self.include_words and not record.get("isSidechain")  # A sidechain is a subagent's conversation.
        if wants_words:
            entrypoint = str(record.get("entrypoint") or "")
            is_from_sdk = record.get("promptSource") == "sdk"
            self.scripted_by = environment.entrypoint_if_unattended(entrypoint, is_marked_unattended=is_from_sdk)

        if record_type == "attachment":
            self._add_prompt_in_attachment(record["attachment"], uuid, timestamp, cwd, wants_words=wants_words)
            return

        content = record["message"]["content"]
        if record_type == "assistant":
            wants_reply = wants_words and not record.get("isApiErrorMessage")
            self._add_assistant_message(content, uuid, timestamp, cwd, wants_reply=wants_reply)
        elif _has_tool_result_block(content):
            for block in content:
                self._add_tool_result(record, block, uuid, timestamp, cwd)
            if wants_words and _is_written_by_person(record):
                self._add_answers_to_questions(record, content[0], uuid, timestamp, cwd)
                self._add_text_beside_results(content, uuid, timestamp, cwd)
        elif wants_words:
            self._add_user_message(record, content, uuid, timestamp, cwd)

    def _update_session_details(self, record: JsonObject, timestamp: str, cwd: str) -> None:
        """Update the transcript's time range, folder, branch and session id from a record."""
        transcript = self.transcript
        if timestamp:
            if timestamp > transcript.updated:
                transcript.updated = timestamp
            if timestamp < transcript.started or not transcript.started:
                transcript.started = timestamp
        if cwd:
            self.cwd = cwd
            if not transcript.cwd:
                transcript.cwd = cwd
        transcript.branch = str(record.get("gitBranch") or transcript.branch)
        if not transcript.is_subagent:
            transcript.session = str(record.get("sessionId") or transcript.session)

    def _add_user_message(
        self, record: JsonObject, content: MessageContent, uuid: str, timestamp: str, cwd: str
    ) -> None:
        """End the agent's turn, and add an act for a `user` record that holds a prompt and no tool results."""
        self.end_turn()
        if "origin" in record or "promptSource" in record:
            self._records_have_origin = True

        raw_text = _text_of_content(content)
        text = _reconstruct_slash_command(raw_text) or raw_text
        self._drop_queued_prompts_in(text)

        typed_act = None
        if _is_written_by_person(record):
            typed_act = self._add_typed_words("said", uuid, timestamp, cwd, text)
        if self.include_full_calls and not typed_act:
            request = self._parse_untyped_request(record, text, uuid, timestamp, cwd)
            if request:
                self.transcript.acts.append(request)

    def _parse_untyped_request(self, record: JsonObject, text: str, uuid: str, timestamp: str, cwd: str) -> Act | None:
        """Return an act for a `user` record that asks the agent for something, although nobody typed it as a prompt.

        That is a command that the user ran, a plan to carry out, a scheduled prompt, or the text of a slash command.
        """
        command = re.search(r"<(command-name|bash-input)>(.*?)</\1>", text)
        if command:
            return Act("commanded", uuid, timestamp, cwd, command[2])
        if record.get("planContent") or text.startswith(("/", "Implement the following plan")):
            return Act("commanded", uuid, timestamp, cwd, text)
        if not record.get("isMeta"):
            return None

        if record.get("promptSource") == "system":
            scheduled_prompt = typed_text(text)
            if not scheduled_prompt:
                return None
            return Act("woke", uuid, timestamp, cwd, scheduled_prompt)

        if self._follows_skill_that_user_named():
            return Act("approved", uuid, timestamp, cwd, text)
        return None

    def _follows_skill_that_user_named(self) -> bool:
        """True if the last act is a prompt with a slash command, or loads a skill that the turn's prompt names."""
        acts = self.transcript.acts
        prompt = next((act for act in reversed(acts) if act.opens_turn), None)
        if not prompt:
            return False

        # A plugin's skill may be named with or without the plugin.
        named_skills = {name.rpartition(":")[2] for name in re.findall(_SLASH_COMMAND_NAME, prompt.text)}
        last_call = acts[-1].call
        if last_call and last_call.tool == "Skill":
            return any(text.rpartition(":")[2] in named_skills for text in last_call.strings)
        return acts[-1] is prompt and bool(named_skills)

    def _add_typed_words(
        self, kind: ActKind, uuid: str, timestamp: str, cwd: str, content: MessageContent
    ) -> Act | None:
        """Add and return an act for what the user typed in a message. Return None if they typed nothing to keep."""
        text = typed_text(_text_of_content(content))
        if not text:
            return None
        if kind == "said" and prompts.is_bare_or_our_slash_command(text):
            return None

        act = Act(kind, uuid, timestamp, cwd, text)
        act.scripted_by = self.scripted_by
        self.transcript.acts.append(act)
        return act

    def _add_prompt_in_attachment(
        self, attachment: JsonObject, uuid: str, timestamp: str, cwd: str, *, wants_words: bool
    ) -> None:
        """Add an act for a prompt that the user typed during a turn, which Claude Code delivers as an attachment."""
        self._drop_queued_prompts_in(_text_of_content(attachment.get("prompt") or ""))

        is_typed_prompt = _has_human_origin(attachment) and attachment.get("commandMode", "prompt") == "prompt"
        if wants_words and is_typed_prompt and attachment.get("type") == "queued_command":
            self._add_typed_words("said", uuid, timestamp, cwd, attachment["prompt"])

    def _apply_queue_operation(self, record: JsonObject) -> None:
        """Add an act for a prompt that the user queued during a turn, or drop the prompts that they took back."""
        text = _text_of_content(record["content"]).strip()
        operation = record.get("operation")
        if operation == "popAll":  # The user took the queued prompts back to edit them.
            self._drop_queued_prompts_in(text)
        elif operation == "enqueue":
            self._drop_queued_prompts_in(text)
            timestamp = str(record.get("timestamp") or "")
            made_up_uuid = f"{timestamp} {text[:100]}"
            act = self._add_typed_words("said", made_up_uuid, timestamp, self.cwd, text)
            if act:
                act.is_queued = True
                self._queued_prompts.append(act)

    def _drop_queued_prompts_in(self, later_text: str) -> None:
        """Drop each queued prompt that a later record's text repeats as whole lines, so that none counts twice."""
        if self._queued_prompts:
            later_lines = f"\n{typed_text(later_text)}\n"
            self._drop_queued_prompts([act for act in self._queued_prompts if f"\n{act.text}\n" in later_lines])

    def _drop_queued_prompts(self, acts: list[Act]) -> None:
        """Remove these acts from the queue and from the transcript."""
        for act in acts:
            self._queued_prompts.remove(act)
            self.transcript.acts.remove(act)

    def _add_subagent_edits(self, progress_record: JsonObject) -> None:
        """Add an act for each file edit in a subagent's progress record, and mark the edits that it reports failed."""
        blocks = progress_record["data"]["message"]["message"]["content"]
        if not isinstance(blocks, list):
            return
        timestamp = str(progress_record.get("timestamp") or "")
        cwd = str(progress_record.get("cwd") or "")

        for block in blocks:
            if TOOL_KINDS.get(block.get("name")) == "write":
                edit = Act("delegated", str(block.get("id")), timestamp, cwd, file_path_argument(block["input"]))
                edit.tool = block["name"]
                edit.tool_kind = "write"
                self.call_acts[edit.uuid] = edit
                self.transcript.acts.append(edit)
            elif block.get("is_error"):
                failed_act = self.call_acts.get(block.get("tool_use_id", ""))
                if failed_act:
                    failed_act.outcome = "failed"

    def _add_answers_to_questions(
        self, record: JsonObject, result_block: JsonObject, uuid: str, timestamp: str, cwd: str
    ) -> None:
        """Add an act for each of the user's answers, if the record holds the result of AskUserQuestion."""
        call_act = self.call_acts.get(result_block.get("tool_use_id", ""))
        result = record.get("toolUseResult")
        if not isinstance(result, dict):
            return

        # Another tool's output could have "answers" too.
        if call_act:
            is_from_question_tool = call_act.tool == "AskUserQuestion"
        else:  # The call lies before the offset at which this read began.
            is_from_question_tool = "questions" in result
        if not is_from_question_tool:
            return

        answer_by_question = result.get("answers") or {}
        for number, (question, answer) in enumerate(answer_by_question.items()):
            act = self._add_typed_words("said", f"{uuid or timestamp} answer {number}", timestamp, cwd, str(answer))
            if act:
                act.question = question

    def _add_text_beside_results(self, blocks: list[JsonObject], uuid: str, timestamp: str, cwd: str) -> None:
        """Add an act for each text that the user typed and that was sent in the same message as tool results."""
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                self._drop_queued_prompts_in(block["text"])
                self._add_typed_words("said", f"{uuid or timestamp} beside {number}", timestamp, cwd, block["text"])

    def _add_assistant_message(
        self, content: MessageContent, uuid: str, timestamp: str, cwd: str, *, wants_reply: bool
    ) -> None:
        """Add an act for each tool call in a message of Claude's and, if `wants_reply`, for each text in it."""
        if isinstance(content, list):
            blocks = content
        else:
            blocks = [{"type": "text", "text": content}]

        for block in blocks:
            if block.get("type") == "tool_use":
                self._add_tool_use(str(block["name"]), block["input"], str(block.get("id") or uuid), timestamp, cwd)
            elif wants_reply and block.get("type") == "text" and block["text"].strip():
                self.last_reply = Act("replied", uuid, timestamp, cwd, block["text"])
                self.transcript.acts.append(self.last_reply)

    def _add_tool_use(self, tool: str, arguments: JsonObject, call_id: str, timestamp: str, cwd: str) -> None:
        """Add an act for one of Claude's tool calls, and remember whether its output will be needed."""
        subject = arguments.get("command") or file_path_argument(arguments) or arguments.get("pattern")
        act = Act("call", call_id, timestamp, cwd, str(subject or ""))
        act.tool = tool
        act.tool_kind = TOOL_KINDS.get(tool, "other")

        if self.include_full_calls:
            act.call = parse_tool_call(tool, arguments, cwd)
            if arguments.get("run_in_background"):
                act.call = act.call._replace(outcome="running")
            act.branch = self.transcript.branch
        elif act.tool_kind == "write":
            act.content = reading.summarize_edits(parse_file_edits(arguments))
        elif act.tool_kind == "read":
            act.content = str(arguments.get("offset"))
        self.call_acts[call_id] = act
        self.transcript.acts.append(act)

        if self._needs_output_on_success(act):
            self._calls_awaiting_output.add(call_id)
        if tool in _TOOLS_THAT_ASK_THE_USER:
            self.end_turn()
        self.last_reply = None

    def _needs_output_on_success(self, call_act: Act) -> bool:
        """True if a call's output must be read even if it succeeds: it may hide a failure, or hold an approved plan."""
        if call_act.tool_kind != "shell":
            return self.include_full_calls and call_act.tool == "ExitPlanMode"
        if reading.is_piped_check(call_act.text):
            return True
        # After a pipe, a semicolon or a line break, the exit code is only that of the last command.
        return self.include_full_calls and bool(re.search(r"[|;\n]", call_act.text))

    def _add_tool_result(self, record: JsonObject, block: JsonObject, uuid: str, timestamp: str, cwd: str) -> None:
        """Apply a `tool_result` block to the act of its call. An approved plan becomes an act of its own."""
        call_act = self.call_acts.get(block.get("tool_use_id", ""))
        if block.get("is_error"):
            self._add_error_result(record, block, call_act, uuid, timestamp, cwd)
        elif not call_act:
            return
        elif call_act.call and call_act.tool == "ExitPlanMode":
            plan_parts = [*call_act.call.strings, _text_of_content(block.get("content") or "")]
            self.transcript.acts.append(Act("approved", uuid, timestamp, cwd, "\n".join(plan_parts)))
        elif call_act.uuid in self._calls_awaiting_output:
            _store_successful_output(call_act, record, block)

        if call_act:
            self._calls_awaiting_output.discard(call_act.uuid)

    def _add_error_result(
        self, record: JsonObject, block: JsonObject, call_act: Act | None, uuid: str, timestamp: str, cwd: str
    ) -> None:
        """Store a tool's error on the act of its call. If the user rejected the call, add an act for their reason."""
        error = _text_of_content(block.get("content") or "")
        outcome = _classify_tool_error(record, error)
        if call_act:
            call_act.outcome = outcome
            call_act.error = truncate_middle(error)
            if call_act.call:
                call_act.call = call_act.call._replace(output=call_act.error)

        is_rejected_by_user = error.startswith(_REJECTION_PREFIX) or record.get("toolDenialKind") == "user-rejected"
        if self.include_words and is_rejected_by_user:
            reason = record.get("userFeedback") or error.partition("the user said:")[2].partition("\n\nNote: ")[0]
            self._add_typed_words("objected", uuid, timestamp, cwd, reason)


def _store_successful_output(call_act: Act, record: JsonObject, result_block: JsonObject) -> None:
    """Store the output of a command that exited with 0 on its act, also as an error if the text shows a failure."""
    output = truncate_middle(_text_of_content(result_block.get("content") or ""))
    call_act.error = reading.output_if_it_shows_failure(output)
    if not call_act.call:
        return

    structured_result = record.get("toolUseResult")
    if isinstance(structured_result, dict):
        call_act.call = call_act.call._replace(output=payloads.stdout_and_stderr(structured_result))
    else:
        call_act.call = call_act.call._replace(output=output)


def _has_tool_result_block(content: MessageContent) -> bool:
    if isinstance(content, list):
        for block in content:
            if block.get("type") == "tool_result":
                return True
    return False


def _has_error_result(line: bytes) -> bool:
    """True if an undecoded transcript line has a tool result with `"is_error": true`."""
    key_start = line.find(_IS_ERROR_KEY)
    while key_start >= 0:
        value_start = key_start + len(_IS_ERROR_KEY)
        if b"true" in line[value_start : value_start + 5]:
            return True
        # Stopping at the last block of the list spares searching the long output that follows it.
        after_block = line[key_start : key_start + 100].partition(b"}")[2]
        if after_block.startswith(b"]"):
            return False
        key_start = line.find(_IS_ERROR_KEY, value_start)
    return False


def _classify_tool_error(record: JsonObject, error: str) -> Outcome:
    """Return whether a call with an error was blocked by a hook, rejected, cancelled, interrupted, or just failed."""
    permission_decision = record.get("permissionDecision") or {}
    if permission_decision.get("source") == "hook":
        return "blocked"
    if error.startswith("PreToolUse:") and "hook" in error[:60]:
        return "blocked"
    if error.startswith(_REJECTION_PREFIX) or "toolDenialKind" in record:
        return "rejected"
    if error.removeprefix("<tool_use_error>").startswith(("Sibling tool call", "Cancelled: parallel")):
        return "cancelled"
    if record.get("toolCallEnded") == "stopped_during_run" or "[Request interrupted" in error[:60]:
        return "interrupted"
    return "failed"


def _reconstruct_slash_command(text: str) -> str:
    """Turn Claude Code's markup for a slash command with arguments back into "/name arguments". Otherwise return ""."""
    if not text.lstrip().startswith("<command-"):
        return ""
    name_in_tags = text.partition("<command-name>")[2].partition("</command-name>")[0]
    name = name_in_tags.strip().lstrip("/")
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    if name and arguments:
        return f"/{name} {arguments}"
    return ""


def _is_written_by_person(record: JsonObject) -> bool:
    """True if a `user` record holds a person's message, and not one that Claude Code generated."""
    for flag in ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent"):
        if record.get(flag):
            return False
    return _has_human_origin(record) and record.get("promptSource") != "system"


def _has_human_origin(record_or_attachment: JsonObject) -> bool:
    """True if the `origin` field says that a human wrote the message, or if there is no such field."""
    origin = record_or_attachment.get("origin") or {}
    return bool(origin.get("kind", "human") == "human")


def _text_of_content(content: MessageContent) -> str:
    """Return a message's content as one string, joining its text blocks if it is a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")
