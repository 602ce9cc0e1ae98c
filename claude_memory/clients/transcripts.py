"""Finds and reads the transcripts of all clients, by passing each file to the module of the client that wrote it.

This module implements the `Transcripts` protocol of core/client.py.
"""

from __future__ import annotations

import os
import re

from claude_memory.clients import reading
from claude_memory.core.errors import NotFound
from claude_memory.core.transcript import Act, InjectedText, Transcript
from claude_memory.light_typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from typing import Protocol

    class TranscriptFormat(Protocol):
        """The functions that each client's `transcripts` module has."""

        def find_all_transcripts(self) -> list[str]: ...
        def find_session_transcript(self, session: str) -> str | None: ...
        def transcript_session_id(self, path: str) -> str: ...
        def is_subagent_transcript(self, path: str) -> bool: ...
        def find_subagent_transcripts(self, path: str, since: float) -> list[str]: ...
        def tokens_added_since(self, path: str, offset: int) -> int: ...
        def read_injected_texts(self, path: str) -> list[InjectedText]: ...
        def may_be_scripted(self, path: str) -> bool: ...
        def create_reader(
            self, path: str, *, include_words: bool, include_full_calls: bool
        ) -> reading.TranscriptReader: ...


LAG_SECONDS = 0.5  # A client writes a prompt to its transcript a moment after it has sent it.
# How much of a transcript's end is read, in turn, to find the start of the current turn.
_TAIL_SIZES = (256 * 1024, 2 * 1024 * 1024, 16 * 1024 * 1024)
_CLIENT_PACKAGES = ("claude_code", "codex", "gemini", "copilot")
# Each matches a top-level key in the first record of that client's transcripts.
_FIRST_RECORD_REGEXES = {
    "codex": rb'\{[^{]*"type": ?"session_meta"',
    "gemini": rb'\{[^{]*"projectHash":',
    "copilot": rb'\{[^{]*"type": ?"session\.start"',
}


def _import_format(client_package: str) -> TranscriptFormat:
    """Import and return the `transcripts` module of a client's package."""
    module = __import__(f"claude_memory.clients.{client_package}.transcripts", fromlist=["create_reader"])
    return cast("TranscriptFormat", module)


def _detect_format(path: str) -> TranscriptFormat:
    """Return the module that reads this transcript, judging by its first bytes. The default is Claude Code's."""
    head = reading.read_chunk(path, size=300)
    is_from_claude_code = b'"parentUuid"' in head
    if not is_from_claude_code:
        for client_package, regex in _FIRST_RECORD_REGEXES.items():
            if re.match(regex, head):
                return _import_format(client_package)
    return _import_format("claude_code")


def find(paths: list[str] | None = None, subagents: bool = True) -> list[str]:
    """Return the transcripts in these files and folders, or with no paths those of all clients, oldest first."""
    candidates = []
    if paths:
        for path in paths:
            candidates += _transcripts_at(path)
    else:
        for client_package in _CLIENT_PACKAGES:
            candidates += _import_format(client_package).find_all_transcripts()

    transcript_paths = {path for path in candidates if os.path.isfile(path)}
    if not subagents:
        transcript_paths = {path for path in transcript_paths if not _detect_format(path).is_subagent_transcript(path)}
    return sorted(transcript_paths, key=lambda path: (os.path.getmtime(path), path))


def _transcripts_at(path: str) -> list[str]:
    """Return the transcripts under a folder, or the path itself if it is a file."""
    if not os.path.exists(path):
        raise NotFound(f"{path} does not exist. Give a transcript or a folder of them, or no path for all history.")
    if os.path.isdir(path):
        return reading.find_transcripts_under(path)
    return [path]


def find_for_session(session: str) -> str | None:
    """Return the path of the transcript of the session with this id, whichever client wrote it."""
    for client_package in _CLIENT_PACKAGES:
        path = _import_format(client_package).find_session_transcript(os.path.basename(session))
        if path:
            return path
    return None


def session_id_of(path: str) -> str:
    """Return the id of the session that a transcript records."""
    return _detect_format(path).transcript_session_id(path)


def find_for_subagents(path: str, since: float = 0) -> list[str]:
    """Return the transcripts of a session's subagents that were modified at or after the time `since`."""
    return _detect_format(path).find_subagent_transcripts(path, since)


def read(
    path: str,
    offset: int = 0,
    *,
    words: bool = True,
    calls: bool = False,
    deadline: float | None = None,
    in_bulk: bool = False,
) -> Transcript:
    """Parse any client's transcript from byte `offset`.

    `words` includes prompts and replies, and `calls` each tool call in full. `in_bulk` loads a faster JSON parser.
    """
    reader = _detect_format(path).create_reader(path, include_words=words, include_full_calls=calls)
    return reading.read_transcript(reader, offset, deadline, in_bulk=in_bulk)


def latest_acts(path: str) -> list[Act]:
    """Return the acts of a transcript's current turn, with its calls in full, preceded by the reply before it."""
    acts = _read_tail_with_turn_start(path)

    turn_start = 0
    for position, act in enumerate(acts):
        if act.opens_turn:
            turn_start = position

    earlier_replies = [act for act in acts[:turn_start] if act.kind == "replied"]
    return earlier_replies[-1:] + acts[turn_start:]


def _read_tail_with_turn_start(path: str) -> list[Act]:
    """Return the acts at the end of a transcript, reading further back until they include the start of a turn."""
    file_size = reading.file_size_or_zero(path)
    if not file_size:
        return []

    for tail_size in _TAIL_SIZES:
        acts = read(path, max(file_size - tail_size, 0), calls=True).acts
        # The first act does not count, because the reply before the turn is wanted too.
        if tail_size >= file_size or any(act.opens_turn for act in acts[1:]):
            break
    return acts


def tokens_added_since(path: str, offset: int) -> int:
    """Return by how many tokens the conversation has grown since its transcript was `offset` bytes long.

    After Gemini or Copilot has compacted it, the number is above any threshold.
    """
    return _detect_format(path).tokens_added_since(path, offset)


def read_injected_texts(path: str) -> list[InjectedText]:
    """Return the texts that hooks and instruction files added to a session, as far as its transcript records them."""
    return _detect_format(path).read_injected_texts(path)


def may_be_scripted(path: str) -> bool:
    """True if a quick look at the transcript suggests that a script, and not a person, drove the session."""
    return _detect_format(path).may_be_scripted(path)
