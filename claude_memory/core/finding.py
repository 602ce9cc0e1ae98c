"""A problem that a check reports, and helpers that format the commands suggested to fix it."""

from __future__ import annotations

from claude_memory.light_typing import NamedTuple


class Finding(NamedTuple):
    """One problem that a check found."""

    kind: str
    message: str
    fix: str = ""  # a command, or a sentence
    id: str | None = None  # of the pattern, entry or project
    file: str | None = None
    line: int | None = None
    keep_both: str | None = None  # for two rules that may contradict: the command that says that both hold


def format_command(*arguments: str) -> str:
    """Return the `claude-memory` command line with these arguments, quoted for a shell."""
    import shlex

    return shlex.join(["claude-memory", *arguments])


def format_confirm_command(*pattern_ids: str) -> str:
    """Return the command line by which the user confirms these patterns."""
    return format_command("verify", *pattern_ids, "--evidence", "user_confirmation")
