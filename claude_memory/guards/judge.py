"""Decides whether a guard fires on a call, for hooks, replays, `check` and `preflight`. Nothing in a guard is run."""

from __future__ import annotations

import os
import re
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property

from claude_memory.core.events import ToolCall
from claude_memory.core.memory import FIRM_MODES, listed
from claude_memory.core.reach import Reach
from claude_memory.guards import content, triggers
from claude_memory.guards.asking import Request
from claude_memory.guards.command_place import CommandPlace
from claude_memory.guards.scene import Scene
from claude_memory.guards.shell import skim
from claude_memory.guards.shell.command import Command
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation

_PROSE = (".md", ".markdown", ".rst", ".adoc")
_CHECK_OF_PROSE = r"(?i)markdown|\bmd|docs?\b"


class Verdict(IntEnum):
    """Of several on one call, the greatest counts."""

    UNCONCERNED = 0
    PASSED = 1  # it is about such calls, and this one is fine or was asked for
    UNDECIDED = 2  # reading the call took too long
    UNPLACED = 3  # it fires if it acts within the guard's reach, which only the shell knows
    UNPROVEN = 4  # it fires, but what it requires did run, with its result hidden
    FIRED = 5


class Edit(NamedTuple):
    path: str
    new: str | None  # None if it is not known
    old: str | None = ""  # None if it replaces the whole file
    position: int = 0  # in a command line
    may_create: bool = True
    moved_from: str = ""
    everywhere: bool = False


class Judge:
    """For one call."""

    def __init__(self, call: ToolCall, scene: Scene) -> None:
        self.call, self.scene = call, scene
        self.command = Command(call.command, is_powershell=call.is_powershell)

    def verdict(self, guard: Guard, is_local: bool = False) -> Verdict:
        return max(self.by_act(guard, is_local).values(), default=Verdict.UNCONCERNED)

    def by_act(self, guard: Guard, is_local: bool = False, is_new: bool = False) -> dict[str, Verdict]:
        """The verdict on each thing that the call does: a program's run, a file's edit, or a tool's use.

        A local guard speaks only of the project. A new one was set in this turn, whose prompt names the act to ban it.
        """
        try:
            verdicts = self._by_subject(guard, is_local)
        except TimeoutError:
            return {"": Verdict.UNDECIDED}
        has_fired = any(verdict >= Verdict.UNPLACED for verdict in verdicts.values())
        if has_fired and any(self.scene.was_asked(Request.for_words(one)) for one in guard.get("unless_asked", ())):
            return dict.fromkeys(verdicts, Verdict.PASSED)
        for banned in triggers.banned_commands(guard) if has_fired and not is_new else ():
            for found in self.command.running(banned):
                if self.scene.was_asked(Request.for_command(banned, (*found.words[1:2], *found.act.command))):
                    verdicts[found.act.spelling] = Verdict.PASSED
        return verdicts

    def _by_subject(self, guard: Guard, is_local: bool) -> dict[str, Verdict]:
        if (self.call.kind == "finish") != ("on" in guard):
            return {}
        if guard.get("command"):
            return _greatest(self._on_commands(guard, is_local))
        if guard.get("tool"):
            verdicts = [(f"{self.call.tool} {self.call.path or self.call.strings}", self._on_tool(guard, is_local))]
        elif guard.get("on"):
            verdicts = [("", self._on_finish(guard))]
        else:
            verdicts = [(edit.path, self._on_edit(guard, edit, is_local)) for edit in self.edits]
        is_concerned = any(verdict for _, verdict in verdicts) and self._is_on_branch(guard, self.call.cwd)
        return _greatest(verdicts) if is_concerned else {}

    def _on_commands(self, guard: Guard, is_local: bool) -> list[tuple[str, Verdict]]:
        if not self.call.command:
            return []
        running = [found for wanted in listed(guard["command"]) for found in self.command.running(wanted)]
        if is_local:
            running = [found for found in running if self._place(found).is_in_project(guard["mode"] in FIRM_MODES)]
        if not running and not self.command.is_complete:
            return [("", Verdict.UNDECIDED)]
        return [(found.act.spelling, self._within_reach(guard, found)) for found in running]

    def _place(self, found: Invocation) -> CommandPlace:
        return CommandPlace(found, self.command, self.call.cwd, self.scene)

    def _within_reach(self, guard: Guard, found: Invocation) -> Verdict:
        if "reach" not in guard:
            return self._on_invocation(guard, found)
        place, reach, is_firm = self._place(found), Reach.of_guard(guard), guard["mode"] in FIRM_MODES
        if place.touches(reach) if is_firm else place.is_in(reach):
            return self._on_invocation(guard, found)
        if is_firm and place.may_touch(reach):
            return min(self._on_invocation(guard, found), Verdict.UNPLACED)
        return Verdict.UNCONCERNED

    def _reaches(self, guard: Guard, folder: str) -> bool:
        return "reach" not in guard or self.scene.reaches(Reach.of_guard(guard), folder)

    def _on_invocation(self, guard: Guard, found: Invocation) -> Verdict:
        if not self._is_on_branch(guard, self._full(found.folder), found.branch):
            return Verdict.UNCONCERNED
        is_excused = any(self.command.is_excused(found, excuse) for excuse in listed(guard.get("unless")))
        paths = found.message_files if content.has_expression(guard) and not found.inputs else []
        in_files = [self.scene.text(self._full(path)) for path in paths]
        if "lacks" in guard and found.has_unseen_message and not any(in_files):
            return Verdict.UNCONCERNED
        if is_excused or not content.offends(guard, [*found.texts, *filter(None, in_files)]):
            return Verdict.PASSED
        return self._by_requirement(guard, found) if "requires" in guard else Verdict.FIRED

    def _by_requirement(self, guard: Guard, found: Invocation) -> Verdict:
        """The same line may run what is required, or edit a file, on its way to the guarded command."""
        edits = [edit.position for edit in self.voiding_edits(guard) if edit.position < found.position]
        runs = [run for run in self.checks(guard) if max(edits, default=-1) <= run.position < found.position]
        if any(run in found.after for run in runs):
            return Verdict.PASSED
        earlier = Verdict.FIRED if edits else self._unless_met(guard)
        return min(earlier, Verdict.UNPROVEN) if runs else earlier

    def _unless_met(self, guard: Guard) -> Verdict:
        if "requires" not in guard:
            return Verdict.FIRED
        if self.scene.progress.is_met(guard, is_strict=guard["mode"] in FIRM_MODES):
            return Verdict.PASSED
        return Verdict.UNPROVEN if self.scene.progress.has_run(guard) else Verdict.FIRED

    def _on_tool(self, guard: Guard, is_local: bool) -> Verdict:
        if not any(fnmatchcase(self.call.tool, tool) for tool in listed(guard["tool"])):
            return Verdict.UNCONCERNED
        if "paths" in guard and not (self.call.path and self._covers(guard, self._full(self.call.path), is_local)):
            return Verdict.UNCONCERNED
        path = self._full(self.call.path)
        if "reach" in guard and not (
            self._covers(guard, path, is_local) if self.call.names_a_file else self._reaches(guard, path)
        ):
            return Verdict.UNCONCERNED
        return self._unless_met(guard) if content.offends(guard, self.call.strings) else Verdict.PASSED

    def _on_finish(self, guard: Guard) -> Verdict:
        if "requires" in guard:
            return self._unless_met(guard) if self.scene.progress.is_due(guard) else Verdict.UNCONCERNED
        if not self._reaches(guard, self.call.cwd):
            return Verdict.UNCONCERNED
        return Verdict.FIRED if content.offends(guard, self.call.strings) else Verdict.PASSED

    def _on_edit(self, guard: Guard, edit: Edit, is_local: bool) -> Verdict:
        is_unknown = edit.new is None and content.has_expression(guard)
        if is_unknown or not self._covers(guard, edit.path, is_local):
            return Verdict.UNCONCERNED
        # What lies in a temporary folder or among the client's own files is not the user's work.
        if not is_local and self.scene.is_scratch(edit.path):
            return Verdict.UNCONCERNED
        if not self._offends(guard, edit) or self._is_a_new_file_asked_for(guard, edit):
            return Verdict.PASSED
        return self._unless_met(guard)

    def _is_a_new_file_asked_for(self, guard: Guard, edit: Edit) -> bool:
        """Whether a soft ban on new files stands aside: to name a file that is not there yet is to ask for it."""
        is_a_mere_ban = guard.get("new_files") and "requires" not in guard and not content.has_expression(guard)
        if not is_a_mere_ban or guard["mode"] in FIRM_MODES:
            return False
        return self.scene.was_asked(Request.for_words(os.path.basename(edit.path)))

    def _offends(self, guard: Guard, edit: Edit) -> bool:
        if guard.get("new_files"):
            is_renamed = edit.moved_from and self._covers(guard, edit.moved_from, is_local=bool(self.scene.root))
            if is_renamed or not edit.may_create or self.scene.exists(edit.path):
                return False
        if not content.has_expression(guard):
            return True
        if edit.new is None:
            return False
        return content.edit_offends(
            guard, content.change(self.scene.text(edit.path), edit.old, edit.new, edit.everywhere)
        )

    def _is_on_branch(self, guard: Guard, folder: str, switched_to: str = "") -> bool:
        if not guard.get("branch"):
            return True
        branch = switched_to or self.scene.branch(folder)
        return any(fnmatchcase(branch, wanted) for wanted in guard["branch"])

    def _covers(self, guard: Guard, path: str, is_local: bool) -> bool:
        names = self.scene.names(path, only_inside=is_local)
        # Removing a folder removes what is in it.
        names += [f"{name}/-" for name in names if self.call.command and os.path.isdir(path)]
        names = list(filter(self.scene.as_it_holds_at(Reach.of_guard(guard), path).covers, names))
        return any(not guard.get("paths") or globs.matches(guard["paths"], name) for name in names)

    def checks(self, guard: Guard) -> list[Invocation]:
        """The call's real runs of what the guard requires."""
        commands = [one for one in listed(guard.get("requires")) if not triggers.is_consulting(one)]
        return [run for one in commands for run in self.command.attempts(one)] if self.call.command else []

    def owing_edits(self, guard: Guard) -> list[Edit]:
        """The call's edits after which the guard's check has to run."""
        # A scratch file elsewhere makes no test out of date.
        edits = [one for one in self.edits if not self.scene.root or self.scene.names(one.path, only_inside=True)]
        edits = [one for one in edits if not self.scene.is_scratch(one.path)]
        if "on" in guard:
            edits = [one for one in edits if self._covers(guard, one.path, False) and self._offends(guard, one)]
            if guard.keys() & {"paths", "content", "lacks", "new_files"}:
                return edits
        checks_prose = any(re.search(_CHECK_OF_PROSE, one) for one in listed(guard.get("requires")))
        return [one for one in edits if checks_prose or not one.path.lower().endswith(_PROSE)]

    def voiding_edits(self, guard: Guard) -> list[Edit]:
        return [] if guard.get("once") else self.owing_edits(guard)

    @cached_property
    def edits(self) -> list[Edit]:
        """A shell command that writes a file is an edit too."""
        if self.call.edits:
            return [
                Edit(self._full(edit.path), edit.new, edit.old, everywhere=edit.everywhere) for edit in self.call.edits
            ]
        writes = self.command.writes if skim.may_write(self.call.command) else []
        return [
            Edit(
                self._full(one.path),
                one.content or None,
                old=None if one.replaces else "",
                position=one.position,
                may_create=not (one.removes or one.in_place),
                moved_from=one.moved_from and self._full(one.moved_from),
            )
            for one in writes
            if not one.path.startswith("$")  # Only the shell knows where a variable leads.
        ]

    def _full(self, path: str) -> str:
        return os.path.join(self.call.cwd, os.path.expanduser(path))


def _greatest(verdicts: list[tuple[str, Verdict]]) -> dict[str, Verdict]:
    return dict(sorted(verdicts, key=lambda pair: pair[1]))
