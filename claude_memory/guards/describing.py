"""A guard in words, and as options."""

from __future__ import annotations

from typing import TYPE_CHECKING

from claude_memory.core.memory import listed
from claude_memory.guards.triggers import is_consulting
from claude_memory.text import globs, plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_VERBS = {"deny": "Blocks", "ask": "Asks before", "pause": "Pauses before", "remind": "Reminds the agent on"}


def describe(guard: Guard, by_example: bool = False) -> str:
    """`by_example` gives one of its own tests in place of a regular expression, which few can read at a glance."""
    example = guard.get("stops", [])[:1] if by_example and guard.keys() & {"content", "lacks"} else []
    parts = [_subject(guard)]
    if guard.get("unless"):
        parts.append(f"without {_either(guard['unless'])}")
    parts += [f"in cases such as `{on_one_line(one)}`" for one in example]
    if "content" in guard and not example:
        parts.append(f"with text that matches `{guard['content']}`")
    if "lacks" in guard and not example:
        parts.append(f"with no text that matches `{guard['lacks']}`")
    if guard.get("branch"):
        parts.append(f"on the branch {_either(guard['branch'])}")
    if required := listed(guard.get("requires")):
        passed = "passed once" if guard.get("once") else "passed since the last edit"
        parts.append(f"until {_either(required)} has {'been used' if all(map(is_consulting, required)) else passed}")
    unless_asked = f", unless the user asks with {_either(guard['unless_asked'])}" if guard.get("unless_asked") else ""
    return f"{' '.join(parts)}{unless_asked}."


def examples(guard: Guard) -> list[str]:
    """A line for each of its own tests."""
    labelled = (("Stops", guard.get("stops", ())), ("Allows", guard.get("allows", ())))
    return [f"{label}: {on_one_line(one)}" for label, some in labelled for one in some]


def on_one_line(example: str) -> str:
    return plain.line(example.replace("\n", " ↵ "), 200)


def _subject(guard: Guard) -> str:
    verb, paths = _VERBS[guard["mode"]], _paths(guard.get("paths", []))
    if guard.get("command"):
        return f"{verb} running {_either(guard['command'])}"
    if guard.get("tool"):
        return f"{verb} using {_either(guard['tool'])}" + (f" on {paths}" if paths else "")
    if guard.get("on"):
        edited = (
            f" that {'created' if guard.get('new_files') else 'edited'} {paths or 'a file'}"
            if "requires" in guard
            else ""
        )
        return f"Sends the agent back, once, from ending a turn{edited}"
    return f"{verb} {'creating' if guard.get('new_files') else 'writing to'} {paths or 'any file'}"


def _paths(given: list[str]) -> str:
    excluded = _either([glob[1:] for glob in given if glob.startswith("!")])
    wanted = _either(globs.including(given))
    return f"{wanted or 'any file'} but {excluded}" if excluded else wanted


def _either(values: str | list[str] | None) -> str:
    return " or ".join(f"`{value}`" for value in listed(values))


def options(guard: Guard) -> list[str]:
    """What `claude-memory guard ID` takes to set it."""
    found = []
    for name, value in guard.items():
        option = "--path" if name == "paths" else f"--{name.replace('_', '-')}"
        if value is True:
            found.append(option)
        elif isinstance(value, str | list) and (name, value) != ("mode", "remind"):
            found += [f"{option}={one}" for one in listed(value)]
    return found
