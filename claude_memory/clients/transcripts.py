"""The transcripts of all clients. This module is their `Transcripts`: it hands each file to the one that wrote it."""

from __future__ import annotations

import os
import re

from claude_memory.clients import reading
from claude_memory.core.errors import NotFound
from claude_memory.core.transcript import Act, Given, Transcript
from claude_memory.light_typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from typing import Protocol

    class Format(Protocol):
        """One client's module `transcripts`."""

        def history(self) -> list[str]: ...
        def of_session(self, session: str) -> str | None: ...
        def session_of(self, path: str) -> str: ...
        def is_subagents(self, path: str) -> bool: ...
        def of_subagents(self, path: str, since: float) -> list[str]: ...
        def reader(self, path: str, words: bool, in_full: bool) -> reading.Reader: ...
        def growth(self, path: str, offset: int) -> int: ...
        def given(self, path: str) -> list[Given]: ...
        def may_be_scripted(self, path: str) -> bool: ...


LAG_SECONDS = 0.5  # A client writes a prompt to its transcript a moment after it has sent it.
_TAILS = (1 << 18, 1 << 21, 1 << 24)
_PACKAGES = ("claude_code", "codex", "gemini", "copilot")
_OPENINGS = {
    "codex": rb'\{[^{]*"type": ?"session_meta"',
    "gemini": rb'\{[^{]*"projectHash":',
    "copilot": rb'\{[^{]*"type": ?"session\.start"',
}


def _module(package: str) -> Format:
    return cast("Format", __import__(f"claude_memory.clients.{package}.transcripts", fromlist=["reader"]))


def _format(path: str) -> Format:
    head = reading.part(path, size=300)
    is_claudes = b'"parentUuid"' in head
    return _module(
        next((name for name in _OPENINGS if not is_claudes and re.match(_OPENINGS[name], head)), _PACKAGES[0])
    )


def find(paths: list[str] | None = None, subagents: bool = True) -> list[str]:
    found = [] if paths else [path for package in _PACKAGES for path in _module(package).history()]
    for path in paths or ():
        if not os.path.exists(path):
            raise NotFound(f"{path} does not exist. Give a transcript or a folder of them, or no path for all history.")
        found += reading.files_under(path, reading.is_transcript) if os.path.isdir(path) else [path]
    wanted = {path for path in found if os.path.isfile(path) and (subagents or not _format(path).is_subagents(path))}
    return sorted(wanted, key=lambda path: (os.path.getmtime(path), path))


def of_session(session: str) -> str | None:
    return next(filter(None, (_module(package).of_session(os.path.basename(session)) for package in _PACKAGES)), None)


def session_of(path: str) -> str:
    return _format(path).session_of(path)


def of_subagents(path: str, since: float = 0) -> list[str]:
    """The transcripts of a session's subagents that were written to after that time."""
    return _format(path).of_subagents(path, since)


def read(
    path: str,
    offset: int = 0,
    *,
    words: bool = True,
    calls: bool = False,
    deadline: float | None = None,
    in_bulk: bool = False,
) -> Transcript:
    return reading.read(_format(path).reader(path, words, calls), offset, deadline, in_bulk)


def latest_acts(path: str) -> list[Act]:
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    acts: list[Act] = []
    for tail in _TAILS if size else ():
        acts = read(path, max(size - tail, 0), calls=True).acts
        if tail >= size or any(act.opens_turn for act in acts[1:]):
            break
    start = max((position for position, act in enumerate(acts) if act.opens_turn), default=0)
    return [act for act in acts[:start] if act.kind == "replied"][-1:] + acts[start:]


def growth(path: str, offset: int) -> int:
    return _format(path).growth(path, offset)


def given(path: str) -> list[Given]:
    return _format(path).given(path)


def may_be_scripted(path: str) -> bool:
    return _format(path).may_be_scripted(path)
