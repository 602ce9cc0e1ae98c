"""Decides whether a guard fires on a call, for hooks, replays, `check` and `preflight`. Nothing in a guard is run."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from claude_memory.core import projects
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.core.memory import listed
from claude_memory.guards.progress import Progress
from claude_memory.guards.shell import skim
from claude_memory.guards.shell.command import Command
from claude_memory.guards.triggers import is_consulting
from claude_memory.store.session import Facts
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation


_REGEX_SECONDS = 0.1


class Verdict(IntEnum):
    """Of several on one call, the greatest counts."""

    UNCONCERNED = 0
    PASSED = 1  # it is about such calls, and this one is fine
    UNDECIDED = 2  # reading the call took too long
    UNPROVEN = 3  # it fires, but what it requires did run, with its result hidden
    FIRED = 4


class Scene:
    """This machine as it is now, in a session that has done nothing. Hooks and replays know more."""

    def __init__(self, root: str | None, facts: Facts | None = None) -> None:
        self.root = root  # the project's folder
        self.is_own = True  # whether the call is made in this project, and does not merely enter it
        self._resolved: dict[str, tuple[list[str], list[str]]] = {}
        self.facts = facts or Facts()
        self.progress = Progress(self.facts)

    def governs(self, folder: str) -> bool:
        """Whether the project's guards speak of a command that runs there. Another repository has its own."""
        if not self.root or projects.is_within(os.path.realpath(folder), os.path.realpath(self.root)):
            return True
        return self.is_own and not projects.find(folder)

    def branch(self, folder: str) -> str:
        checkout = projects.find(folder)
        return checkout.branch if checkout else ""

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def was_asked(self, words: str) -> bool:
        """By the user's latest prompt."""
        return False

    def names(self, path: str, only_inside: bool) -> list[str]:
        """A file from the project's root: as it was named, and where a link leads."""
        if path not in self._resolved:
            self._resolved[path] = self._resolve(path)
        inside, spellings = self._resolved[path]
        names = inside or ([] if only_inside else [os.path.splitdrive(one)[1].lstrip(os.sep) for one in spellings])
        return [name.replace(os.sep, "/") for name in dict.fromkeys(names)]

    def _resolve(self, path: str) -> tuple[list[str], list[str]]:
        folder, name = os.path.split(os.path.normpath(path))
        spellings = [os.path.join(os.path.realpath(folder), name), os.path.realpath(path)]
        root = os.path.realpath(self.root) if self.root else None
        return [os.path.relpath(one, root) for one in spellings if root and projects.is_within(one, root)], spellings


class Edit:
    def __init__(self, path: str, content: str | None, position: int = 0, may_create: bool = True) -> None:
        self.path, self.position, self.may_create = path, position, may_create
        self.content = content  # None if it is not known


class Judge:
    """For one call."""

    def __init__(self, call: ToolCall, scene: Scene) -> None:
        self.call, self.scene = call, scene
        self.command = Command(call.command, is_powershell=call.is_powershell)

    def verdict(self, guard: Guard, is_local: bool = False) -> Verdict:
        """A local guard speaks only of files within the project."""
        try:
            verdict = self._by_subject(guard, is_local)
        except TimeoutError:
            return Verdict.UNDECIDED
        if verdict >= Verdict.UNPROVEN and any(map(self.scene.was_asked, guard.get("unless_asked", ()))):
            return Verdict.PASSED
        return verdict

    def _by_subject(self, guard: Guard, is_local: bool) -> Verdict:
        if (self.call.kind == "finish") != ("on" in guard):
            return Verdict.UNCONCERNED
        if guard.get("command"):
            return self._on_commands(guard, is_local)
        if guard.get("tool"):
            verdict = self._on_tool(guard, is_local)
        elif guard.get("on"):
            verdict = self._on_finish(guard)
        else:
            verdict = max((self._on_edit(guard, edit, is_local) for edit in self.edits), default=Verdict.UNCONCERNED)
        return verdict if verdict and self._is_on_branch(guard, self.call.cwd) else Verdict.UNCONCERNED

    def _on_commands(self, guard: Guard, is_local: bool) -> Verdict:
        if not self.call.command:
            return Verdict.UNCONCERNED
        running = [found for wanted in listed(guard["command"]) for found in self.command.running(wanted)]
        if is_local:
            running = [found for found in running if self.scene.governs(self._full(found.folder))]
        otherwise = Verdict.UNCONCERNED if running or self.command.is_complete else Verdict.UNDECIDED
        return max((self._on_invocation(guard, found) for found in running), default=otherwise)

    def _on_invocation(self, guard: Guard, found: Invocation) -> Verdict:
        if not self._is_on_branch(guard, self._full(found.folder), found.branch):
            return Verdict.UNCONCERNED
        is_excused = any(self.command.is_excused(found, excuse) for excuse in listed(guard.get("unless")))
        if "lacks" in guard and found.has_unseen_message:
            return Verdict.UNCONCERNED
        if is_excused or not _offends(guard, found.texts):
            return Verdict.PASSED
        return self._by_requirement(guard["requires"], found) if "requires" in guard else Verdict.FIRED

    def _by_requirement(self, required: str, found: Invocation) -> Verdict:
        """The same line may run what is required, or edit a file, on its way to the guarded command."""
        edits = [edit.position for edit in self.edits_inside if edit.position < found.position]
        runs = [run.position for run in self.command.attempts(required) if run.position < found.position]
        if runs and max(runs) >= max(edits, default=-1):
            return Verdict.PASSED if self.command.follows(found, required) else Verdict.UNPROVEN
        return Verdict.FIRED if edits else self._unless_met(required)

    def _unless_met(self, required: str | None) -> Verdict:
        if required and self.scene.progress.is_met(required):
            return Verdict.PASSED
        return Verdict.UNPROVEN if required and self.scene.progress.is_hidden(required) else Verdict.FIRED

    def _on_tool(self, guard: Guard, is_local: bool) -> Verdict:
        if not any(fnmatchcase(self.call.tool, tool) for tool in listed(guard["tool"])):
            return Verdict.UNCONCERNED
        if "paths" in guard and not (self.call.path and self.covers(guard, self._full(self.call.path), is_local)):
            return Verdict.UNCONCERNED
        return self._unless_met(guard.get("requires")) if _offends(guard, self.call.strings) else Verdict.PASSED

    def _on_finish(self, guard: Guard) -> Verdict:
        required = guard.get("requires")
        if required and not self.scene.progress.is_owed(required, guard.get("paths")):
            return Verdict.PASSED
        return self._unless_met(required) if _offends(guard, self.call.strings) else Verdict.PASSED

    def _on_edit(self, guard: Guard, edit: Edit, is_local: bool) -> Verdict:
        if not self.covers(guard, edit.path, is_local):
            return Verdict.UNCONCERNED
        if guard.get("new_files") and (not edit.may_create or self.scene.exists(edit.path)):
            return Verdict.PASSED
        if edit.content is None and ("content" in guard or "lacks" in guard):
            return Verdict.UNCONCERNED
        offends = _offends(guard, [edit.content or ""])
        return self._unless_met(guard.get("requires")) if offends else Verdict.PASSED

    def _is_on_branch(self, guard: Guard, folder: str, switched_to: str = "") -> bool:
        if not guard.get("branch"):
            return True
        branch = switched_to or self.scene.branch(folder)
        return any(fnmatchcase(branch, wanted) for wanted in guard["branch"])

    def covers(self, guard: Guard, path: str, is_local: bool) -> bool:
        names = self.scene.names(path, only_inside=is_local)
        # Removing a folder removes what is in it.
        names += [f"{name}/-" for name in names if self.call.command and os.path.isdir(path)]
        return any(not guard.get("paths") or globs.matches(guard["paths"], name) for name in names)

    @property
    def edits(self) -> list[Edit]:
        """A shell command that writes a file is an edit too."""
        if edits := self.call.edits:
            paths = dict.fromkeys(edit.path for edit in edits)
            return [Edit(self._full(path), "\n".join(one.new for one in edits if one.path == path)) for path in paths]
        writes = self.command.writes if skim.may_write(self.call.command) else []
        known = [one for one in writes if not one.path.startswith("$")]  # only the shell knows where a variable leads
        return [
            Edit(self._full(one.path), one.content or None, one.position, not (one.removes or one.in_place))
            for one in known
        ]

    @property
    def edits_inside(self) -> list[Edit]:
        """A scratch file elsewhere makes no test out of date."""
        return [edit for edit in self.edits if not self.scene.root or self.scene.names(edit.path, only_inside=True)]

    def _full(self, path: str) -> str:
        return os.path.join(self.call.cwd, os.path.expanduser(path))


def _offends(guard: Mapping[str, Any], texts: Sequence[str]) -> bool:
    """True if the guard has neither field. Raises TimeoutError for an expression that is too slow."""
    content, lacks = guard.get("content"), guard.get("lacks")
    return (not content or _in_any(content, texts)) and not (lacks and _in_any(lacks, texts))


def _in_any(expression: str, texts: Sequence[str]) -> bool:
    needed = _required_text(expression)
    candidates = [text for text in texts if needed in text]
    if not candidates:
        return False
    import regex

    return any(regex.search(expression, text, regex.MULTILINE, timeout=_REGEX_SECONDS) for text in candidates)


def _required_text(expression: str) -> str:
    """Letters that any match must hold, so that most writes are spared loading the regex library."""
    if set(expression) & set("|([{") or re.search(r"\\[^sSwWdDb\W]", expression):
        return ""
    return str(max(re.findall(r"\\.|(\w+)(?![?*])", expression), key=len, default=""))


def track(judge: Judge, guards: list[Guard], outcome: Outcome) -> None:
    """Brings the session's progress up to date with one call."""
    progress, edits = judge.scene.progress, judge.edits_inside
    if edits:
        finishing = [guard for guard in guards if "on" in guard and "requires" in guard]
        covering = [guard for guard in finishing if any(judge.covers(guard, edit.path, False) for edit in edits)]
        progress.edited([(guard["requires"], guard.get("paths")) for guard in covering])
    last_edit = max((edit.position for edit in edits), default=-1)
    for required in {guard["requires"] for guard in guards if "requires" in guard}:
        if is_consulting(required):
            if _consults(judge, required):
                progress.consulted(required)
            continue
        runs = judge.command.attempts(required) if judge.call.command and outcome != "unknown" else []
        if not any(run.position >= last_edit for run in runs):
            continue
        if outcome != "ok":
            progress.failed(required)
        elif judge.command.proves(required):
            progress.passed(required)
        else:
            progress.ran_unseen(required)


def _consults(judge: Judge, required: str) -> bool:
    tool, _, subject = required.partition(" ")
    return judge.call.tool == tool and any(fnmatchcase(text, f"*{subject}") for text in (*judge.call.strings, ""))
