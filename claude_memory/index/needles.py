"""What a call must hold if a guard is to concern it. Looking for these spares most calls all other work."""

from collections.abc import Mapping
from typing import Any

from claude_memory.core.memory import listed
from claude_memory.text import globs

COMMAND, REQUIRED, TOOL, WRITE, NOTE, FINISH, ASKED = "command", "required", "tool", "write", "note", "finish", "asked"
OF_GUARDED_CALLS = (COMMAND, WRITE, TOOL)
# `requires` may name one of these in place of a command, as in "Read CONTRIBUTING.md".
_CONSULTING_TOOLS = ("Read", "Skill", "WebFetch", "WebSearch", "Grep", "Glob")


def of(guard: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Pairs of a kind and a needle."""
    found = [(ASKED, word) for word in guard.get("unless_asked", ())]
    for required in listed(guard.get("requires")):
        found.append((TOOL, required.split()[0]) if is_consulting(required) else (REQUIRED, _of_command(required)))
    if guard.get("command"):
        return found + [(COMMAND, _of_command(command)) for command in listed(guard["command"])]
    if guard.get("tool"):
        return found + [(TOOL, globs.literal(tool)) for tool in listed(guard["tool"])]
    if guard.get("on"):
        return [*found, (FINISH, "")]
    return found + [(WRITE, globs.literal(glob)) for glob in guard.get("paths") or [""]]


def of_note(paths: object) -> list[tuple[str, str]]:
    """`paths` is as written, and may not be valid."""
    return [(NOTE, globs.literal(str(glob))) for glob in (paths if isinstance(paths, list) else [paths])]


def is_consulting(required: str) -> bool:
    return required.split()[0] in _CONSULTING_TOOLS or required.startswith("mcp__")


def _of_command(wanted: str) -> str:
    from claude_memory.shell import programs

    return "\n".join("\t".join(group) for group in programs.needles(wanted))


def is_in_command(needle: str, words: set[str]) -> bool:
    """Each of its lines holds spellings, of which the command must have one."""
    return all(not words.isdisjoint(group.split("\t")) for group in needle.splitlines())
