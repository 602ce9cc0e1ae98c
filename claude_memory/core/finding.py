"""What a check finds, and the commands that it suggests."""

from __future__ import annotations

import shlex

from claude_memory.light_typing import NamedTuple


class Finding(NamedTuple):
    kind: str
    message: str
    fix: str = ""  # a command, or a sentence
    id: str | None = None  # of the pattern, entry or project
    file: str | None = None
    line: int | None = None


def command(*words: str) -> str:
    return shlex.join(["claude-memory", *words])


def confirming(*ids: str) -> str:
    return command("verify", *ids, "--evidence", "user_confirmation")
