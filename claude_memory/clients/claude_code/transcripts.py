"""Finds Claude Code's transcripts, and answers questions about one that need no full parse."""

from __future__ import annotations

import os
import re

from claude_memory.clients import reading
from claude_memory.clients.calls import dict_or_empty, get_string
from claude_memory.clients.claude_code import environment
from claude_memory.core.transcript import InjectedText, Transcript

_UNATTENDED_MARKER = rb'"promptSource": ?"sdk"|"entrypoint": ?"(?:sdk|claude-code-github)'
_BYTES_SEARCHED_FOR_MARKER = 64 * 1024


def find_all_transcripts() -> list[str]:
    return reading.find_transcripts_under(environment.transcripts_folder())


def find_session_transcript(session: str) -> str | None:
    """Return the path of the Claude Code transcript with this session id, in whichever project it is."""
    root = environment.transcripts_folder()
    if not os.path.isdir(root):
        return None
    for project_folder in os.listdir(root):
        path = os.path.join(root, project_folder, f"{session}.jsonl")
        if os.path.isfile(path):
            return path
    return None


def transcript_session_id(path: str) -> str:
    """Return the session id of a Claude Code transcript, which is its file name."""
    return os.path.basename(path).removesuffix(".jsonl")


def _parent_session_id(path: str) -> str:
    """Return the <session> in a transcript's path `<session>/subagents/...`, or "" if it is not a subagent's."""
    session_folder, separator, _ = os.path.abspath(path).rpartition(f"{os.sep}subagents{os.sep}")
    if not separator:
        return ""
    return os.path.basename(session_folder)


def is_subagent_transcript(path: str) -> bool:
    return bool(_parent_session_id(path))


def find_subagent_transcripts(path: str, since: float) -> list[str]:
    """Return the transcripts of a session's subagents that were modified at or after the time `since`."""
    subagents_folder = os.path.join(path.removesuffix(".jsonl"), "subagents")
    return reading.find_transcripts_modified_since(subagents_folder, since)


def create_reader(path: str, *, include_words: bool, include_full_calls: bool) -> reading.TranscriptReader:
    """Return a reader for the Claude Code transcript at this path, of a main session or of a subagent."""
    from claude_memory.clients.claude_code.transcript_reader import ClaudeReader

    parent_session = _parent_session_id(path)
    agent_id = ""
    if parent_session:
        agent_id = transcript_session_id(path).removeprefix("agent-")
    transcript = Transcript(path, "Claude Code", parent_session, agent_id)
    return ClaudeReader(transcript, include_words=include_words, include_full_calls=include_full_calls)


def may_be_scripted(path: str) -> bool:
    """True if the start of a transcript shows a run under `claude -p`, the SDK or CI."""
    head = reading.read_chunk(path, size=_BYTES_SEARCHED_FOR_MARKER)
    return bool(re.search(_UNATTENDED_MARKER, head))


def tokens_added_since(path: str, offset: int) -> int:
    """Return by how many tokens the conversation has grown since its transcript was `offset` bytes long."""
    # The second expression also matches the two counts of cached input tokens.
    return reading.measure_token_growth(
        path, offset, usage_regex=rb'"usage": ?(\{[^{}]*)', tokens_regex=rb'input_tokens": ?(\d+)'
    )


def read_injected_texts(path: str) -> list[InjectedText]:
    """Return the instruction files and the hooks' context that a Claude Code transcript records."""
    injected_texts = []
    for record in reading.read_records_containing(path, b'"hook_additional_context"', b'"instructions"'):
        attachment = dict_or_empty(record.get("attachment"))
        for file in attachment.get("files") or ():
            injected_texts.append(InjectedText(get_string(file, "path"), get_string(file, "content")))
        for hook_context in attachment.get("content") or ():
            if isinstance(hook_context, str):
                injected_texts.append(InjectedText("", hook_context))
    return injected_texts
