"""Finds Claude Code's transcripts."""

from __future__ import annotations

import os
import re

from claude_memory.clients import reading
from claude_memory.clients.calls import fields_of, text_in
from claude_memory.clients.claude_code import environment
from claude_memory.core.transcript import Given, Transcript

_UNATTENDED = rb'"promptSource": ?"sdk"|"entrypoint": ?"(?:sdk|claude-code-github)'
_HEAD_BYTES = 1 << 16


def history() -> list[str]:
    return reading.files_under(environment.transcripts_folder(), reading.is_transcript)


def of_session(session: str) -> str | None:
    root, name = environment.transcripts_folder(), f"{session}.jsonl"
    paths = (os.path.join(root, folder, name) for folder in (os.listdir(root) if os.path.isdir(root) else ()))
    return next(filter(os.path.isfile, paths), None)


def session_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _parent_session(path: str) -> str:
    folder, found, _ = os.path.abspath(path).rpartition(f"{os.sep}subagents{os.sep}")
    return os.path.basename(folder) if found else ""


def is_subagents(path: str) -> bool:
    return bool(_parent_session(path))


def of_subagents(path: str, since: float) -> list[str]:
    folder = os.path.join(path.removesuffix(".jsonl"), "subagents")
    return reading.written_since(reading.files_under(folder, reading.is_transcript), since)


def reader(path: str, words: bool, in_full: bool) -> reading.Reader:
    from claude_memory.clients.claude_code.transcript_reader import ClaudeReader

    parent = _parent_session(path)
    agent = session_of(path).removeprefix("agent-") if parent else ""
    return ClaudeReader(Transcript(path, "Claude Code", parent, agent), words, in_full)


def may_be_scripted(path: str) -> bool:
    return bool(re.search(_UNATTENDED, reading.part(path, size=_HEAD_BYTES)))


def growth(path: str, offset: int) -> int:
    return reading.growth(path, offset, rb'"usage": ?(\{[^{}]*)', rb'input_tokens": ?(\d+)')


def given(path: str) -> list[Given]:
    found = []
    for record in reading.records_holding(path, b'"hook_additional_context"', b'"instructions"'):
        attachment = fields_of(record.get("attachment"))
        found += [Given(text_in(one, "path"), text_in(one, "content")) for one in attachment.get("files") or ()]
        found += [Given("", text) for text in attachment.get("content") or () if isinstance(text, str)]
    return found
