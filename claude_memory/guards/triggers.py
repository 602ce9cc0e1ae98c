"""A cheap first look at a call, which says which guards it may concern. It spares most calls all other work."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property

from claude_memory.core.events import ToolCall
from claude_memory.guards.shell import skim
from claude_memory.light_typing import Any, Literal

# `called` is a tool's name; `note` is a path of a pattern's own; a prompt may ask for `asked` and `banned`.
TriggerKind = Literal["command", "required", "called", "write", "note", "finish", "asked", "banned"]
# The text that a call of that kind must hold, if the guard is to concern it.
Trigger = tuple[TriggerKind, str]

# `requires` may name one of these in place of a command, as in "Read CONTRIBUTING.md".
_CONSULTING_TOOLS = ("Read", "Skill", "WebFetch", "WebSearch", "Grep", "Glob")
_AROUND_PATHS = str.maketrans(dict.fromkeys("\"'<>;|&()\0", " "))
_WORDS_TRIED = 50
# The text of a `finish` trigger whose guard must see an edit before it is made.
BY_CHANGE = "by change"
_ABOUT_THE_CHANGE = {"content", "lacks", "new_files"}
_MORE_THAN_A_BAN = {"requires", "content", "lacks", "unless", "branch", "unless_asked"}


def of_guard(guard: Mapping[str, Any]) -> list[Trigger]:
    from claude_memory.core.memory import listed
    from claude_memory.text import globs

    found: list[Trigger] = [("asked", words) for words in guard.get("unless_asked", ())]
    found += [("banned", command) for command in banned_commands(guard)]
    for required in listed(guard.get("requires")):
        found.append(("called", required.split()[0]) if is_consulting(required) else ("required", _spellings(required)))
        found += [("required", "cat")] if required.startswith("Read ") else []
    if guard.get("command"):
        found += [("command", _spellings(command)) for command in listed(guard["command"])]
    elif guard.get("tool"):
        found += [("called", globs.literal(tool)) for tool in listed(guard["tool"])]
    elif guard.get("on"):
        found.append(("finish", BY_CHANGE if "requires" in guard and guard.keys() & _ABOUT_THE_CHANGE else ""))
    else:
        found += [("write", globs.literal(glob)) for glob in globs.including(guard.get("paths", [])) or [""]]
    return found


def banned_commands(guard: Mapping[str, Any]) -> list[str]:
    """Those of a pause or a reminder that does nothing but ban them. It stands aside when one is asked for."""
    from claude_memory.core.memory import FIRM_MODES, listed

    is_a_soft_ban = guard["mode"] not in FIRM_MODES and not guard.keys() & _MORE_THAN_A_BAN
    return listed(guard.get("command")) if is_a_soft_ban else []


def of_note(paths: object) -> list[Trigger]:
    """`paths` is as written, and may not be valid."""
    from claude_memory.text import globs

    return [
        ("note", globs.literal(glob))
        for glob in globs.including(list(map(str, paths if isinstance(paths, list) else [paths])))
    ]


def is_consulting(required: str) -> bool:
    return required.split()[0] in _CONSULTING_TOOLS or required.startswith("mcp__")


def _spellings(command: str) -> str:
    """A line for each word that the command needs, with the ways to spell it."""
    from claude_memory.guards.shell import matching

    return "\n".join("\t".join(group) for group in matching.needed_words(command))


class FirstLook:
    def __init__(self, call: ToolCall) -> None:
        self.call = call

    def finds(self, kind: TriggerKind, text: str) -> bool:
        if kind in ("command", "required"):
            groups = (line.split("\t") for line in text.splitlines())
            return bool(self.call.command) and not any(map(self._words.isdisjoint, groups))
        if kind in ("write", "note"):
            return bool(self._written) and os.path.normcase(text) in os.path.normcase(self._written)
        if kind == "finish":
            return self.call.kind == "finish"
        return kind == "called" and text in self.call.tool

    @cached_property
    def may_write(self) -> bool:
        return self.call.kind == "write" or skim.may_write(self.call.command)

    @cached_property
    def _words(self) -> set[str]:
        return skim.words_in(self.call.command)

    @cached_property
    def _written(self) -> str:
        """A text that holds the path of any file that the call writes."""
        call = self.call
        if call.kind == "write":
            paths = {os.path.join(call.cwd, edit.path) for edit in call.edits}
            return "\n".join(f"{os.path.normpath(path)}\n{os.path.realpath(path)}" for path in paths)
        if not self.may_write:
            return ""
        # A link may lead to a guarded file that the line never names.
        words = call.command.translate(_AROUND_PATHS).split(maxsplit=_WORDS_TRIED)[:_WORDS_TRIED]
        named = {os.path.join(call.cwd, word) for word in words}
        links = [path for path in named if os.path.islink(path) or os.path.islink(os.path.dirname(path))]
        return "\n".join([call.command, call.cwd, *map(os.path.realpath, links)])
