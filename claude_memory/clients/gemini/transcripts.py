"""Finds and reads Gemini's chat files. A record is written again as it grows, and much that is `user` was not typed."""

from __future__ import annotations

import json
import os
import re
from functools import lru_cache

from claude_memory.clients import prompts, reading
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.gemini.environment import home
from claude_memory.clients.gemini.tools import outcome_of, tool_call
from claude_memory.clients.reading import Record
from claude_memory.core import files
from claude_memory.core.transcript import Act, Given, Transcript

_SCRIPTED_BY = "gemini-p"
_NOT_TYPED = ("I ran the following shell command", "<state_snapshot", "System: ")
_OWN_RECORD = rb'"content": ?\[\{"text": ?"<hook_context>(?:[^"\\]|\\.)*+(?<=</hook_context>)"\}\]\}'


def history() -> list[str]:
    root = os.path.join(home(), "tmp")
    folders = (os.path.join(root, name, "chats") for name in (os.listdir(root) if os.path.isdir(root) else ()))
    return [path for folder in folders for path in reading.files_under(folder, reading.is_transcript)]


def of_session(session: str) -> str | None:
    named = (path for path in history() if path.endswith(f"-{session[:8]}.jsonl") and session_of(path) == session)
    return max(named, key=os.path.getmtime, default=None)


def session_of(path: str) -> str:
    return text_in(reading.first_record(path), "sessionId")


def is_subagents(path: str) -> bool:
    return reading.first_record(path).get("kind") == "subagent"


def of_subagents(path: str, since: float) -> list[str]:
    folder = os.path.join(os.path.dirname(path), session_of(path) or "-")
    return reading.written_since(reading.files_under(folder, reading.is_transcript), since)


def _beside_chats(path: str, name: str) -> str:
    return os.path.join(os.path.abspath(path).rpartition(f"{os.sep}chats{os.sep}")[0] or os.path.dirname(path), name)


def _typed(path: str) -> set[str]:
    """What was typed in the session's UI. A run under `-p` has none."""
    log = _beside_chats(path, "logs.json")
    return _typed_by_session(log, files.fingerprint(log)).get(session_of(path), set())


@lru_cache(maxsize=4)
def _typed_by_session(log: str, _: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    try:
        for one in json.loads(reading.part(log, size=-1)):
            found.setdefault(one["sessionId"], set()).add(prompts.typed_text(one["message"]))
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    return found


def may_be_scripted(path: str) -> bool:
    """In the UI, a hook's context at the start is a record by itself. Under `-p` it opens the prompt."""
    return not _typed(path) and not re.search(_OWN_RECORD, reading.part(path))


def growth(path: str, offset: int) -> int:
    return reading.growth(path, offset, rb'"tokens": ?(\{[^{}]*)', rb'"input": ?(\d+)', compacted=b'"removeIds"')


def given(path: str) -> list[Given]:
    texts = "\n".join(_text_of(one.get("content")) for one in reading.records_holding(path, b"<hook_context>"))
    found = re.findall(r"(?s)<hook_context>(.*?)</hook_context>", texts)
    return [Given("", text.replace("&lt;", "<").replace("&gt;", ">")) for text in found]


def _text_of(content: object) -> str:
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(text_in(fields_of(part), "text") for part in parts)


def reader(path: str, words: bool, in_full: bool) -> reading.Reader:
    session, parent = session_of(path), os.path.basename(os.path.dirname(path))
    transcript = Transcript(path, "Gemini", *((parent, session) if is_subagents(path) else ()))
    transcript.session = transcript.session or session
    transcript.cwd = os.fsdecode(reading.part(_beside_chats(path, ".project_root"))).strip()
    made = GeminiReader(transcript, words, in_full)
    made.cwd = transcript.cwd
    if words:
        made.typed, made.scripted_by = _typed(path), _SCRIPTED_BY if may_be_scripted(path) else ""
    return made


class GeminiReader(reading.Reader):
    def __init__(self, transcript: Transcript, words: bool, in_full: bool) -> None:
        super().__init__(transcript, words, in_full)
        self.typed: set[str] = set()
        self._seen: set[str] = set()
        self._rewritten_from: int | None = None

    def matters(self, line: bytes) -> bool:
        if line.startswith((b'{"$set":{"sessionId"', b'{"$patch"')):
            self._note_rewrite(line)
        if line.startswith(b'{"$') or b'"functionResponse"' in line[:160]:
            return False
        if b'"toolCalls"' in line:
            return b'"result"' in line
        return self.words and b'"content":""' not in line[:160] and b'"type"' in line[:120]

    def _note_rewrite(self, line: bytes) -> None:
        """A compaction writes what it keeps again, all at once and under new ids, between these two records."""
        acts = self.transcript.acts
        if line.startswith(b'{"$set"'):
            self._rewritten_from = len(acts)
        elif b'"removeIds"' in line and self._rewritten_from is not None:
            if len({act.at[:19] for act in acts[self._rewritten_from :] if act.is_users}) <= 2:
                del acts[self._rewritten_from :]
            self._rewritten_from = None

    def take(self, record: Record) -> None:
        uuid, at = str(record["id"]), self.note_time(text_in(record, "timestamp"))
        if uuid not in self._seen:
            self._seen.add(uuid)
            if record["type"] == "user":
                self._user(uuid, at, record)
            elif record["type"] == "gemini":
                self.note_reply(uuid, at, _text_of(record.get("content")))
        for made in record.get("toolCalls", ()):
            if made.get("result") and made["id"] not in self.calls:
                self._call(made, at)

    def _user(self, uuid: str, at: str, record: Record) -> None:
        if "<claude-memory>" in (sent := _text_of(record["content"]))[:40]:
            return  # A stop hook's reason shows as the earlier prompt.
        text = prompts.typed_text(_text_of(record.get("displayContent") or record["content"]))
        if sent.startswith(_NOT_TYPED) and prompts.typed_text(sent) not in self.typed:
            return
        if not self.typed or text in self.typed:
            self.note_prompt(uuid, at, text)
        elif text and self.in_full:  # as a command's own text is
            self.transcript.acts.append(Act("approved", uuid, at, self.cwd, text))

    def _call(self, made: Record, at: str) -> None:
        call, response = (
            tool_call(made["name"], made["args"], self.cwd),
            made["result"][0]["functionResponse"]["response"],
        )
        self.note_call(made["id"], at, call)
        outcome, output = outcome_of(call, text_in(response, "output"))
        if made["status"] != "success":
            output = text_in(response, "error") or output
            is_blocked = output.startswith("Tool execution blocked")
            outcome = "rejected" if made["status"] == "cancelled" else "blocked" if is_blocked else "failed"
        self.note_result(made["id"], outcome, output)
