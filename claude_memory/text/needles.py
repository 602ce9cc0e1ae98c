"""Text that a call must hold if a guard is to concern it. Looking for these spares most calls all other work."""

from collections.abc import Mapping
from typing import Any

from claude_memory.text import globs

COMMAND, REQUIRED, WRITE, NOTE = "command", "required", "write", "note"


def of(guard: Mapping[str, Any]) -> list[tuple[str, str]]:
    commands = listed(guard.get("command"))
    found = [(COMMAND, program(command.split()[0].strip("'\""))) for command in commands]
    found += [(REQUIRED, program(command.split()[0].strip("'\""))) for command in listed(guard.get("requires"))]
    return found if commands else [(WRITE, globs.literal(glob)) for glob in guard.get("paths") or [""]]


def of_note(paths: object) -> list[tuple[str, str]]:
    """`paths` is as written, and may not be valid."""
    return [(NOTE, globs.literal(str(glob))) for glob in (paths if isinstance(paths, list) else [paths])]


def listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def program(word: str) -> str:
    """`./bin/tsc.exe` and `tsc@5` are tsc."""
    name = word.rpartition("/")[2]
    return (name.partition("@")[0] or name).removesuffix(".exe")
