"""Finds and reads Gemini's transcripts, which it calls chats.

Gemini writes a record again each time that it grows, and many of its `user` records were not typed by the user.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from functools import lru_cache

from claude_memory.clients import prompts, reading
from claude_memory.clients.calls import dict_or_empty, get_string
from claude_memory.clients.gemini.tools import parse_gemini_call, parse_outcome_and_output
from claude_memory.clients.other_agent import gemini_home
from claude_memory.core import files
from claude_memory.core.transcript import Act, InjectedText, Transcript
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

_UNATTENDED_ENTRYPOINT = "gemini-p"
_MACHINE_WRITTEN_PREFIXES = ("I ran the following shell command", "<state_snapshot", "System: ")
# A record whose whole content is one JSON string that starts with <hook_context> and ends with </hook_context>.
_HOOK_CONTEXT_ONLY_RECORD = rb'"content": ?\[\{"text": ?"<hook_context>(?:[^"\\]|\\.)*+(?<=</hook_context>)"\}\]\}'


def find_all_transcripts() -> list[str]:
    projects_folder = os.path.join(gemini_home(), "tmp")
    if not os.path.isdir(projects_folder):
        return []
    paths = []
    for project_name in os.listdir(projects_folder):
        paths += reading.find_transcripts_under(os.path.join(projects_folder, project_name, "chats"))
    return paths


def find_session_transcript(session: str) -> str | None:
    """Return the path of the most recently modified Gemini transcript with this session id."""
    name_ending = f"-{session[:8]}.jsonl"
    candidates = [path for path in find_all_transcripts() if path.endswith(name_ending)]
    session_paths = [path for path in candidates if transcript_session_id(path) == session]
    return max(session_paths, key=os.path.getmtime, default=None)


def transcript_session_id(path: str) -> str:
    return get_string(reading.read_first_record(path), "sessionId")


def is_subagent_transcript(path: str) -> bool:
    return reading.read_first_record(path).get("kind") == "subagent"


def find_subagent_transcripts(path: str, since: float) -> list[str]:
    """Return the transcripts of a session's subagents that were modified at or after the time `since`."""
    # With no session id, "-" names a folder that does not exist, where "" would name the folder of all chats.
    subagents_folder = os.path.join(os.path.dirname(path), transcript_session_id(path) or "-")
    return reading.find_transcripts_modified_since(subagents_folder, since)


def _path_beside_chats_folder(transcript_path: str, file_name: str) -> str:
    """Return the path of a file beside the `chats` folder that holds a transcript, or else beside the transcript."""
    project_folder = os.path.abspath(transcript_path).rpartition(f"{os.sep}chats{os.sep}")[0]
    return os.path.join(project_folder or os.path.dirname(transcript_path), file_name)


def _load_typed_prompts(transcript_path: str) -> set[str]:
    """Return the prompts that the user typed in a session's UI, from Gemini's log. A run under `-p` has none."""
    log_path = _path_beside_chats_folder(transcript_path, "logs.json")
    prompts_by_session = _load_typed_prompts_by_session(log_path, files.fingerprint(log_path))
    return prompts_by_session.get(transcript_session_id(transcript_path), set())


@lru_cache(maxsize=4)
def _load_typed_prompts_by_session(log_path: str, _log_fingerprint: str) -> dict[str, set[str]]:
    """Return the prompts in Gemini's logs.json, by session id. The fingerprint serves only as a key for the cache."""
    prompts_by_session: dict[str, set[str]] = {}
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
        for log_item in json.loads(reading.read_chunk(log_path, size=-1)):
            session_prompts = prompts_by_session.setdefault(log_item["sessionId"], set())
            session_prompts.add(prompts.typed_text(log_item["message"]))
    return prompts_by_session


def may_be_scripted(path: str) -> bool:
    """True if the transcript looks like that of a run under `gemini -p`."""
    if _load_typed_prompts(path):
        return False
    # In the UI, a hook's context at the start is a record by itself. Under `-p` it is the first part of the prompt.
    return not re.search(_HOOK_CONTEXT_ONLY_RECORD, reading.read_chunk(path))


def tokens_added_since(path: str, offset: int) -> int:
    """Return by how many tokens the conversation has grown since its transcript was `offset` bytes long."""
    return reading.measure_token_growth(
        path,
        offset,
        usage_regex=rb'"tokens": ?(\{[^{}]*)',
        tokens_regex=rb'"input": ?(\d+)',
        compaction_marker=b'"removeIds"',
    )


def read_injected_texts(path: str) -> list[InjectedText]:
    """Return the context that hooks added to a Gemini session, which it wraps in <hook_context> and escapes."""
    records = reading.read_records_containing(path, b"<hook_context>")
    record_texts = [_text_of_content(record.get("content")) for record in records]

    injected_texts = []
    for escaped_context in re.findall(r"(?s)<hook_context>(.*?)</hook_context>", "\n".join(record_texts)):
        context = escaped_context.replace("&lt;", "<").replace("&gt;", ">")
        injected_texts.append(InjectedText("", context))
    return injected_texts


def _text_of_content(content: object) -> str:
    """Return a message's content as one string, joining the texts of its parts if it is a list."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(get_string(dict_or_empty(part), "text") for part in content)
    return ""


def create_reader(path: str, *, include_words: bool, include_full_calls: bool) -> reading.TranscriptReader:
    """Return a reader for the Gemini transcript at this path, of a main session or of a subagent."""
    session_id = transcript_session_id(path)
    if is_subagent_transcript(path):
        parent_session = os.path.basename(os.path.dirname(path))
        transcript = Transcript(path, "Gemini", parent_session, session_id)
    else:
        transcript = Transcript(path, "Gemini")
    transcript.session = transcript.session or session_id
    project_root = reading.read_chunk(_path_beside_chats_folder(path, ".project_root"))
    transcript.cwd = os.fsdecode(project_root).strip()

    reader = GeminiReader(transcript, include_words=include_words, include_full_calls=include_full_calls)
    reader.cwd = transcript.cwd
    if include_words:
        reader.typed_prompts = _load_typed_prompts(path)
        if may_be_scripted(path):
            reader.scripted_by = _UNATTENDED_ENTRYPOINT
    return reader


class GeminiReader(reading.TranscriptReader):
    """Turns the records of a Gemini transcript into acts."""

    def __init__(self, transcript: Transcript, *, include_words: bool, include_full_calls: bool) -> None:
        super().__init__(transcript, include_words=include_words, include_full_calls=include_full_calls)
        self.typed_prompts: set[str] = set()  # according to Gemini's log of its UI
        self._seen_uuids: set[str] = set()
        self._compaction_start: int | None = None  # the number of acts when a compaction may have begun

    def needs_decoding(self, line: bytes) -> bool:
        """True if a transcript line holds finished tool calls or, if words are wanted, a message with text.

        Also track compactions, which write the messages that they keep again, between a `$set` and a `$patch` line.
        """
        if line.startswith(b'{"$'):
            if line.startswith(b'{"$set":{"sessionId"'):
                self._compaction_start = len(self.transcript.acts)
            elif line.startswith(b'{"$patch"') and b'"removeIds"' in line:
                self._drop_acts_repeated_by_compaction()
            return False

        head = line[:160]
        if b'"functionResponse"' in head:
            return False
        if b'"toolCalls"' in line:
            return b'"result"' in line
        return self.include_words and b'"content":""' not in head and b'"type"' in line[:120]

    def _drop_acts_repeated_by_compaction(self) -> None:
        """Drop the acts read since a compaction began, which are copies of earlier ones under new ids."""
        if self._compaction_start is None:
            return
        acts = self.transcript.acts

        # Copies are written all at once, so prompts with more than two distinct times, to the second, are new.
        distinct_seconds = {act.at[:19] for act in acts[self._compaction_start :] if act.is_user_message}
        if len(distinct_seconds) <= 2:
            del acts[self._compaction_start :]
        self._compaction_start = None

    def add_record(self, record: JsonObject) -> None:
        """Add the message and the finished tool calls in one record, except what an earlier copy of it has added."""
        uuid = str(record["id"])
        timestamp = get_string(record, "timestamp")
        self.update_time_range(timestamp)

        if uuid not in self._seen_uuids:
            self._seen_uuids.add(uuid)
            if record["type"] == "user":
                self._add_user_message(uuid, timestamp, record)
            elif record["type"] == "gemini":
                self.add_reply(uuid, timestamp, _text_of_content(record.get("content")))

        for call_record in record.get("toolCalls", ()):
            if call_record.get("result") and call_record["id"] not in self.call_acts:
                self._add_finished_call(call_record, timestamp)

    def _add_user_message(self, uuid: str, timestamp: str, record: JsonObject) -> None:
        """Add an act for a `user` record, unless Gemini or our own hook wrote its text."""
        sent_text = _text_of_content(record["content"])
        if "<claude-memory>" in sent_text[:40]:
            return  # This is our stop hook's reason, whose `displayContent` repeats the earlier prompt.
        if sent_text.startswith(_MACHINE_WRITTEN_PREFIXES) and prompts.typed_text(sent_text) not in self.typed_prompts:
            return

        displayed_content = record.get("displayContent") or record["content"]
        text = prompts.typed_text(_text_of_content(displayed_content))
        if not self.typed_prompts or text in self.typed_prompts:
            self.add_prompt(uuid, timestamp, text)
        elif text and self.include_full_calls:  # It was not typed, so it may be the text of a slash command.
            self.transcript.acts.append(Act("approved", uuid, timestamp, self.cwd, text))

    def _add_finished_call(self, call_record: JsonObject, timestamp: str) -> None:
        """Add an act for one item of a record's `toolCalls`, with its outcome and output."""
        call = parse_gemini_call(call_record["name"], call_record["args"], self.cwd)
        response = call_record["result"][0]["functionResponse"]["response"]
        self.add_call(call_record["id"], timestamp, call)

        outcome, output = parse_outcome_and_output(call, get_string(response, "output"))
        if call_record["status"] != "success":
            output = get_string(response, "error") or output
            if call_record["status"] == "cancelled":
                outcome = "rejected"
            elif output.startswith("Tool execution blocked"):
                outcome = "blocked"
            else:
                outcome = "failed"
        self.add_result(call_record["id"], outcome, output)
