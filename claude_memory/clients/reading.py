"""What the transcript readers of all clients share: their base class, the loop over a file, and file helpers."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Callable

from claude_memory.clients import prompts
from claude_memory.core import files
from claude_memory.core.events import FileEdit, Outcome, ToolCall
from claude_memory.core.transcript import Act, Transcript, is_piped
from claude_memory.light_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from claude_memory.core.json_data import JsonObject

_CHECK_COMMAND_WORDS = ("lint", "test", "build", "check", "tsc", "mypy")
_MAX_FIRST_RECORD_BYTES = 1024 * 1024
_CHUNK_BYTES = 256 * 1024
# Reported as the growth of a conversation that was compacted. It exceeds any threshold, so the brief is sent again.
_GROWTH_AFTER_COMPACTION = 10**12


class TranscriptReader:
    """Turns the records of a transcript file into the acts of a `Transcript`. Each client has a subclass."""

    # For a client that records the session's folder only when it may have changed: the types of those records.
    FOLDER_RECORD_TYPES: tuple[bytes, ...] = ()

    def __init__(self, transcript: Transcript, *, include_words: bool, include_full_calls: bool) -> None:
        self.transcript = transcript
        self.include_words = include_words  # prompts and replies
        self.include_full_calls = include_full_calls  # each call's `ToolCall`, in `Act.call`
        self.call_acts: dict[str, Act] = {}  # by the call's id
        self.last_reply: Act | None = None  # None if a call came after it
        self.start_offset = 0
        # These two are as of the latest record.
        self.cwd = ""
        self.scripted_by = ""

    def start_at(self, offset: int) -> None:
        """Prepare to read the file from this byte offset. The part before it is skipped."""
        self.transcript.from_start = offset == 0
        self.start_offset = offset
        if offset and self.FOLDER_RECORD_TYPES:
            self.cwd = self.find_folder_at(offset)

    def folder_set_by(self, record: JsonObject) -> str | None:
        """Return the folder that a record puts the session in, or None if it is another type of record."""
        return None

    def find_folder_at(self, offset: int) -> str:
        """Return the folder that the session was in when its transcript was `offset` bytes long."""
        folders_by_offset = {-1: self.transcript.cwd}
        for record_type in self.FOLDER_RECORD_TYPES:
            quoted_type = b'"' + record_type + b'"'
            for record_offset, record in read_records_backwards(self.transcript.path, offset, quoted_type):
                folder = self.folder_set_by(record)
                if folder:
                    folders_by_offset[record_offset] = folder
                    break
        return folders_by_offset[max(folders_by_offset)]

    def apply_record(self, record: JsonObject) -> None:
        """Follow a record that sets the session's folder, or add the acts of any other record."""
        folder = self.folder_set_by(record)
        if folder is None:
            self.add_record(record)
            self.transcript.known_count += 1
        elif folder:
            self.cwd = folder

    def needs_decoding(self, line: bytes) -> bool:
        """True if the line may hold something that is wanted. This look at its bytes spares decoding most lines."""
        raise NotImplementedError

    def add_record(self, record: JsonObject) -> None:
        """Add the acts in one decoded line to the transcript."""
        raise NotImplementedError

    def finish(self) -> None:
        """Complete the transcript after its last line was read."""
        self.end_turn()

    def end_turn(self) -> None:
        """Mark the agent's last reply, if no call came after it, as the end of its turn."""
        if self.last_reply:
            self.last_reply.ends_turn = True
        self.last_reply = None

    def update_time_range(self, timestamp: str) -> None:
        """Update the transcript's `started` and `updated` times with a record's timestamp."""
        if not self.transcript.started:
            self.transcript.started = timestamp
        if timestamp > self.transcript.updated:
            self.transcript.updated = timestamp

    def add_prompt(self, uuid: str, timestamp: str, prompt: str) -> None:
        """End the agent's turn, and add an act for the part of the prompt that the user typed."""
        self.end_turn()
        if not self.include_words or self.transcript.is_subagent:
            return
        typed_text = prompts.typed_text(prompt)
        if not typed_text:
            return

        if prompts.is_bare_or_our_slash_command(typed_text):
            act = Act("commanded", uuid, timestamp, self.cwd, typed_text)
        else:
            act = Act("said", uuid, timestamp, self.cwd, typed_text)
        act.scripted_by = self.scripted_by
        self.transcript.acts.append(act)

    def add_reply(self, uuid: str, timestamp: str, text: str) -> None:
        """Add an act for a reply of the main agent, unless the reply is blank."""
        if self.include_words and not self.transcript.is_subagent and text.strip():
            self.last_reply = Act("replied", uuid, timestamp, self.cwd, text)
            self.transcript.acts.append(self.last_reply)

    def add_call(self, call_id: str, timestamp: str, call: ToolCall) -> None:
        """Add an act for a tool call. A patch gives an act for each file, and only the first carries the call."""
        self.last_reply = None
        edits_by_path: dict[str, list[FileEdit]] = {}
        for edit in call.edits:
            edits_by_path.setdefault(edit.path, []).append(edit)
        if not edits_by_path:
            edits_by_path[call.path] = []

        for path, edits in edits_by_path.items():
            act = Act("call", call_id, timestamp, call.cwd, call.command)
            if path and not call.command:
                act.text = os.path.normpath(os.path.join(call.cwd, path))
            act.tool = call.tool
            act.tool_kind = call.kind
            act.branch = self.transcript.branch
            act.content = summarize_edits(edits)
            if call_id in self.call_acts:
                act.uuid = f"{call_id} {path}"
            elif self.include_full_calls:
                act.call = call
            self.call_acts[act.uuid] = act
            self.transcript.acts.append(act)

    def add_result(self, call_id: str, outcome: Outcome, output: str) -> None:
        """Store a tool call's outcome and output on the acts that were added for that call."""
        first_act = self.call_acts.get(call_id)
        if not first_act:
            return
        acts = [first_act]
        if first_act.tool_kind == "write" and outcome != "ok":
            # A patch that fails does so for all of its files.
            acts += [act for act_id, act in self.call_acts.items() if act_id.startswith(f"{call_id} ")]

        for act in acts:
            act.outcome = outcome
            if outcome != "ok":
                act.error = output
            elif act.tool_kind == "shell" and is_piped_check(act.text):
                act.error = output_if_it_shows_failure(output)
            else:
                act.error = ""
            if act.call:
                act.call = act.call._replace(output=output)


def summarize_edits(edits: Iterable[FileEdit]) -> str:
    """Return the length and the start of each edit's new text, which is enough to tell one write from another."""
    return " ".join([f"{len(edit.new)} {edit.new[:40]}" for edit in edits])


def is_piped_check(command: str) -> bool:
    """True if the command runs a test, linter or build in a pipeline, whose exit code may hide a failure."""
    return is_piped(command) and any(word in command for word in _CHECK_COMMAND_WORDS)


def output_if_it_shows_failure(output: str) -> str:
    """Return a command's output if its text reports a failure, and otherwise ""."""
    from claude_memory.text import failures

    if failures.shows_failure(output):
        return output
    return ""


def read_transcript(reader: TranscriptReader, offset: int, deadline: float | None, *, in_bulk: bool) -> Transcript:
    """Feed the reader its file's lines from byte `offset` until the end or the deadline, and return its transcript.

    `in_bulk` takes a JSON parser that is faster, but slow to import.
    """
    transcript = reader.transcript
    parse_json: Callable[[bytes], Any] = json.loads
    if in_bulk:
        from pydantic_core import from_json

        parse_json = from_json

    with open(transcript.path, "rb", buffering=_CHUNK_BYTES) as file:
        if offset > os.fstat(file.fileno()).st_size:
            offset = 0  # The file has been rewritten.
        file.seek(offset)
        reader.start_at(offset)

        while line := file.readline(files.MAX_TRANSCRIPT_LINE_BYTES):
            if not line.endswith(b"\n") and _is_still_being_written(line):
                break
            offset += len(line)
            if not reader.needs_decoding(line):
                continue
            try:
                reader.apply_record(_parse_json_leniently(line, parse_json))
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                transcript.invalid_count += 1
            if deadline and time.monotonic() > deadline:
                break

    reader.finish()
    transcript.offset = offset
    return transcript


def _parse_json_leniently(line: bytes, parse_json: Callable[[bytes], Any]) -> Any:
    """Parse a line with `parse_json`, and fall back on the standard library's parser if that refuses the line."""
    try:
        return parse_json(line)
    except ValueError:
        # Claude Code cuts text in the middle of a surrogate pair, which strict parsers refuse.
        return json.loads(line)


def _is_still_being_written(unterminated_line: bytes) -> bool:
    """True if a line without a newline is incomplete JSON, and was not merely cut at our limit on a line's length."""
    if len(unterminated_line) >= files.MAX_TRANSCRIPT_LINE_BYTES:
        return False
    try:
        json.loads(unterminated_line)
    except (ValueError, RecursionError):
        return True
    return False


def read_first_record(path: str) -> JsonObject:
    """Return the JSON object on a file's first line, or {} if it can't be read."""
    try:
        with open(path, "rb") as file:
            first_line = file.readline(_MAX_FIRST_RECORD_BYTES)
        return dict(json.loads(first_line))
    except (OSError, ValueError, TypeError):
        return {}


def read_records_containing(path: str, *substrings: bytes) -> list[JsonObject]:
    """Parse the lines of a JSON Lines file that contain any of the substrings. Invalid lines are skipped."""
    records = []
    with open(path, "rb") as file:
        for line in file:
            if any(substring in line for substring in substrings):
                with contextlib.suppress(ValueError, TypeError):
                    records.append(dict(json.loads(line)))
    return records


def read_records_backwards(path: str, before: int, containing: bytes) -> Iterator[tuple[int, JsonObject]]:
    """Yield the offset and record of each line that has the bytes `containing` before the offset `before`, last first.

    Invalid lines are skipped.
    """
    import mmap

    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while before > 0:
            match_offset = content.rfind(containing, 0, before)
            if match_offset < 0:
                return
            line_offset = content.rfind(b"\n", 0, match_offset) + 1
            content.seek(line_offset)
            before = min(line_offset, before - 1)  # Empty bytes match at `before` itself.
            try:
                record = dict(json.loads(content.readline()))
            except (ValueError, TypeError, RecursionError):
                continue
            yield line_offset, record


def read_chunk(path: str, offset: int = 0, size: int = _CHUNK_BYTES) -> bytes:
    """Return up to `size` bytes of a file from `offset`, or b"" if the file can't be read.

    A negative offset counts from the end, and a size of -1 reads to the end.
    """
    try:
        with open(path, "rb") as file:
            if offset < 0:
                file_size = file.seek(0, os.SEEK_END)
                offset = max(file_size + offset, 0)
            file.seek(offset)
            return file.read(size)
    except (OSError, ValueError):
        return b""


def file_size_or_zero(path: str) -> int:
    if os.path.isfile(path):
        return os.path.getsize(path)
    return 0


def measure_token_growth(
    path: str, offset: int, usage_regex: bytes, tokens_regex: bytes, compaction_marker: bytes = b""
) -> int:
    """Return by how many tokens the model's input grew from the first request after byte `offset` to the last.

    `usage_regex` captures a request's usage figures, and `tokens_regex` those among them that are added up.
    If `compaction_marker` occurs after the offset, the result is a very large number.
    """
    if compaction_marker and compaction_marker in read_chunk(path, offset, size=-1):
        return _GROWTH_AFTER_COMPACTION

    file_size = file_size_or_zero(path)
    last_chunk = read_chunk(path, max(offset, file_size - _CHUNK_BYTES))
    last_counts = _input_tokens_per_request(last_chunk, usage_regex, tokens_regex)
    if not last_counts:
        return 0

    for chunk_start in range(offset, file_size, _CHUNK_BYTES):
        first_counts = _input_tokens_per_request(read_chunk(path, chunk_start), usage_regex, tokens_regex)
        if first_counts:
            return last_counts[-1] - first_counts[0]
    return 0


def _input_tokens_per_request(chunk: bytes, usage_regex: bytes, tokens_regex: bytes) -> list[int]:
    """Return the number of input tokens of each model request in a chunk of a transcript, leaving out zeros."""
    counts = []
    for usage in re.findall(usage_regex, chunk):
        tokens = sum(map(int, re.findall(tokens_regex, usage)))
        if tokens:
            counts.append(tokens)
    return counts


def find_transcripts_under(folder: str) -> list[str]:
    """Return the paths of the transcript files in a folder, at any depth."""
    paths = []
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.endswith(".jsonl") and name != "journal.jsonl":  # A journal is a workflow's own log.
                paths.append(os.path.join(parent, name))
    return paths


def find_transcripts_modified_since(folder: str, since: float) -> list[str]:
    """Return the sorted paths of the transcript files under a folder that were modified at or after `since`."""
    paths = find_transcripts_under(folder)
    return sorted(path for path in paths if os.path.isfile(path) and os.path.getmtime(path) >= since)
