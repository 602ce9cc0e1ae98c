"""Finds Claude Code's transcripts. This module is its `Transcripts`."""

import contextlib
import json
import os
import re

from claude_memory.clients import token_counts
from claude_memory.clients.claude_code import environment
from claude_memory.clients.claude_code.transcript_reader import parent_session
from claude_memory.clients.claude_code.transcript_reader import read as read
from claude_memory.core.errors import NotFound
from claude_memory.core.transcript import Act, Given

LAG_SECONDS = 0.5  # The client writes a prompt to its transcript a moment after it has sent it.
_TAILS = (1 << 18, 1 << 21, 1 << 24)
_UNATTENDED = rb'"promptSource": ?"sdk"|"entrypoint": ?"(?:sdk|claude-code-github)'
_HEAD_BYTES = 1 << 16


def find(paths: list[str] | None = None, subagents: bool = True) -> list[str]:
    found = []
    for path in paths or [environment.transcripts_folder()]:
        if os.path.isdir(path):
            found += [
                os.path.join(folder, name)
                for folder, _, names in os.walk(path)
                for name in names
                if _is_transcript(name)
            ]
        elif os.path.isfile(path):
            found.append(path)
        elif paths:
            raise NotFound(f"{path} does not exist. Give a transcript or a folder of them, or no path for all history.")
    wanted = {path for path in found if os.path.isfile(path) and (subagents or not parent_session(path))}
    return sorted(wanted, key=lambda path: (os.path.getmtime(path), path))


def of_session(session: str) -> str | None:
    root, name = environment.transcripts_folder(), f"{os.path.basename(session)}.jsonl"
    paths = (os.path.join(root, folder, name) for folder in (os.listdir(root) if os.path.isdir(root) else ()))
    return next(filter(os.path.isfile, paths), None)


def session_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _is_transcript(name: str) -> bool:
    return name.endswith(".jsonl") and name != "journal.jsonl"  # a workflow's own log


def of_subagents(path: str, since: float = 0) -> list[str]:
    """The transcripts of a session's subagents that were written to after that time."""
    walk = os.walk(os.path.join(path.removesuffix(".jsonl"), "subagents"))
    found = (os.path.join(folder, name) for folder, _, names in walk for name in names if _is_transcript(name))
    return sorted(file for file in found if os.path.isfile(file) and os.path.getmtime(file) >= since)


def latest_acts(path: str) -> list[Act]:
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    acts: list[Act] = []
    for tail in _TAILS if size else ():
        acts = read(path, max(size - tail, 0), calls=True).acts
        if tail >= size or any(act.opens_turn for act in acts[1:]):
            break
    start = max((position for position, act in enumerate(acts) if act.opens_turn), default=0)
    return [act for act in acts[:start] if act.kind == "replied"][-1:] + acts[start:]


def may_be_scripted(path: str) -> bool:
    with open(path, "rb") as file:
        return bool(re.search(_UNATTENDED, file.read(_HEAD_BYTES)))


def growth(path: str, offset: int) -> int:
    """Each reply records the size of its request."""
    first, last = token_counts.at_both_ends(path, offset, rb'"usage": ?(\{[^{}]*)', rb'input_tokens": ?(\d+)')
    return last - first


def given(path: str) -> list[Given]:
    found = []
    with open(path, "rb") as file:
        for line in file:
            if b'"hook_additional_context"' in line or b'"instructions"' in line:
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                    attachment = json.loads(line)["attachment"]
                    found += [Given(one["path"], one["content"]) for one in attachment.get("files", ())]
                    found += [Given("", text) for text in attachment.get("content", ()) if isinstance(text, str)]
    return found
