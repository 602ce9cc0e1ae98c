"""The one judge of whether a guard fires, for hooks, replays, `check` and `preflight`. Nothing in a guard is run."""

from __future__ import annotations

import os
import re
from enum import Enum
from typing import TYPE_CHECKING

from claude_memory.core import projects
from claude_memory.core.calls import SHELL_TOOLS, WRITING_TOOLS, ToolCall
from claude_memory.guards import commands
from claude_memory.text import globs
from claude_memory.text.needles import listed

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

REGEX_SECONDS = 0.1


class Verdict(Enum):
    UNCONCERNED = "unconcerned"
    PASSED = "passed"  # it is about such calls, and this one is fine
    FIRED = "fired"
    UNDECIDED = "undecided"  # its expression took too long


class Judge:
    """For one call."""

    def __init__(self, call: ToolCall, root: str | None, passed: set[str]) -> None:
        """`root` is the project's folder, and `passed` the required commands that have passed since the last edit."""
        self.call, self.root, self.passed = call, root, passed
        self.command = commands.Command(call.command)

    def verdict(self, guard: Guard, is_local: bool = False) -> Verdict:
        """A local guard speaks only of files within the project."""
        if guard.get("command"):
            return self._on_command(guard) if self.call.tool in SHELL_TOOLS else Verdict.UNCONCERNED
        if self.call.tool not in WRITING_TOOLS or not self._covers(guard.get("paths"), is_local):
            return Verdict.UNCONCERNED
        try:
            return Verdict.FIRED if _holds(guard.get("content"), self.call.content) else Verdict.PASSED
        except TimeoutError:
            return Verdict.UNDECIDED

    def proves(self, guards: list[Guard]) -> set[str]:
        """The required commands that have passed, if this call has."""
        return {guard["requires"] for guard in guards if "requires" in guard and self.command.proves(guard["requires"])}

    def _on_command(self, guard: Guard) -> Verdict:
        running = [found for wanted in listed(guard.get("command")) for found in self.command.running(wanted)]
        if not running:
            return Verdict.UNCONCERNED
        if (required := guard.get("requires")) in self.passed:
            return Verdict.PASSED
        for found in running:
            is_excused = any(commands.is_excused(found, excuse) for excuse in listed(guard.get("unless")))
            if not is_excused and not (required and commands.follows(found, required)):
                return Verdict.FIRED
        return Verdict.PASSED

    def _covers(self, paths: list[str] | None, is_local: bool) -> bool:
        names = names_of(self.call, self.root, only_inside=is_local)
        return any(not paths or globs.matches(paths, name) for name in names)


def names_of(call: ToolCall, root: str | None, only_inside: bool) -> list[str]:
    """The call's file from the project's root: as it was named, and where a link leads."""
    if not call.path:
        return []
    given = os.path.join(call.cwd, call.path)
    spellings = os.path.join(os.path.realpath(os.path.dirname(given)), os.path.basename(given)), os.path.realpath(given)
    base = os.path.realpath(root or call.cwd)
    inside = [os.path.relpath(path, base) for path in spellings if projects.is_within(path, base)]
    names = inside or ([] if only_inside else [path.lstrip(os.sep) for path in spellings])
    return [name.replace(os.sep, "/") for name in dict.fromkeys(names)]


def _holds(expression: str | None, content: str) -> bool:
    if not expression:
        return True
    if _required_text(expression) not in content:
        return False
    import regex

    return regex.search(expression, content, regex.MULTILINE, timeout=REGEX_SECONDS) is not None


def _required_text(expression: str) -> str:
    """Letters that any match must hold, so that most writes are spared loading the regex library."""
    if set(expression) & set("|([{") or re.search(r"\\[^sSwWdDb\W]", expression):
        return ""
    return str(max(re.findall(r"\\.|(\w+)(?![?*])", expression), key=len, default=""))
