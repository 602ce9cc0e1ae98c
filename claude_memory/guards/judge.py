"""Tests a guard's fields against a tool call, for hooks, replays, `check` and `preflight`. Nothing in a guard is run.

`Judge._judge_acts` picks the method for the kind of guard: `_judge_commands`, `_judge_tool_use`, `_judge_finish` or
`_judge_edit`. Each of those tests the fields that go with its kind.
"""

from __future__ import annotations

import os
import re
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property

from claude_memory.core.events import ToolCall
from claude_memory.core.memory import STRICT_MODES, as_string_list
from claude_memory.core.reach import Reach
from claude_memory.guards import content, triggers
from claude_memory.guards.command_place import CommandPlace
from claude_memory.guards.context import GuardContext
from claude_memory.guards.shell import skim
from claude_memory.guards.shell.command import Command
from claude_memory.guards.user_requests import UserRequest
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Invocation, Write

_DOCUMENTATION_SUFFIXES = (".md", ".markdown", ".rst", ".adoc")
_COMMAND_THAT_CHECKS_DOCUMENTATION = r"(?i)markdown|\bmd|docs?\b"
_FIELDS_SELECTING_EDITS = {"paths", "content", "lacks", "new_files"}


class Verdict(IntEnum):
    """What a guard makes of a call. Of several verdicts on one call, the greatest counts."""

    NOT_APPLICABLE = 0
    PASSED = 1  # The guard is about such calls, and this one is fine or was asked for.
    UNDECIDED = 2  # Reading the call took too long.
    LOCATION_UNKNOWN = 3  # The guard fires if the command acts within its reach, which only the shell knows.
    CHECK_UNPROVEN = 4  # The guard fires, though its required check did run, since the result was hidden.
    FIRED = 5


class Edit(NamedTuple):
    """A change to a file, by a writing tool or by a shell command."""

    path: str
    new_text: str | None  # None if it is not known
    old_text: str | None = ""  # None if the whole file is replaced
    position: int = 0  # of the command in its line
    may_create: bool = True
    moved_from: str = ""
    replace_all: bool = False


class Judge:
    """Gives the verdicts of guards on one tool call.

    An "act" is one thing that the call does: a program's run, a file's edit, or a tool's use.
    `is_project_scoped` says that the guard belongs to one project, and so applies only within it.
    """

    def __init__(self, call: ToolCall, context: GuardContext) -> None:
        self.call = call
        self.context = context
        self.command = Command(call.command, is_powershell=call.is_powershell)

    def verdict(self, guard: Guard, is_project_scoped: bool = False) -> Verdict:
        """Return the guard's most severe verdict on anything that the tool call does."""
        return max(
            self.verdict_by_act(guard, is_project_scoped=is_project_scoped).values(), default=Verdict.NOT_APPLICABLE
        )

    def verdict_by_act(
        self, guard: Guard, *, is_project_scoped: bool, was_set_this_turn: bool = False
    ) -> dict[str, Verdict]:
        """Return the guard's verdict on each command, edit or tool use in the call. What the user asked for passes."""
        try:
            verdicts = self._judge_acts(guard, is_project_scoped=is_project_scoped)
        except TimeoutError:
            return {"": Verdict.UNDECIDED}

        may_fire = any(verdict >= Verdict.LOCATION_UNKNOWN for verdict in verdicts.values())
        if not may_fire:
            return verdicts

        if any(self.context.user_asked_for(UserRequest.for_words(words)) for words in guard.get("unless_asked", ())):
            return dict.fromkeys(verdicts, Verdict.PASSED)
        # In the turn that set the guard, the prompt names the command to ban it, not to ask for it.
        if not was_set_this_turn:
            for act in self._banned_acts_asked_for(guard):
                verdicts[act] = Verdict.PASSED
        return verdicts

    def _banned_acts_asked_for(self, guard: Guard) -> list[str]:
        """Return the call's commands that the guard simply bans, but that the user has asked for in this turn."""
        acts = []
        for banned_command in triggers.banned_commands(guard):
            for invocation in self.command.find_invocations(banned_command):
                subcommands = (*invocation.words[1:2], *invocation.act.command)
                if self.context.user_asked_for(UserRequest.for_command(banned_command, subcommands)):
                    acts.append(invocation.act.canonical_form)
        return acts

    def _judge_acts(self, guard: Guard, *, is_project_scoped: bool) -> dict[str, Verdict]:
        """Return the verdict on each act of the call, by the kind of guard: on commands, tools, finishing or edits."""
        is_finish_call = self.call.kind == "finish"
        is_finish_guard = "on" in guard
        if is_finish_call != is_finish_guard:
            return {}

        if guard.get("command"):
            # Each command has its own folder, and so its own branch.
            return _most_severe_by_act(self._judge_commands(guard, is_project_scoped=is_project_scoped))

        if guard.get("tool"):
            act = f"{self.call.tool} {self.call.path or self.call.strings}"
            act_verdicts = [(act, self._judge_tool_use(guard, is_project_scoped=is_project_scoped))]
        elif guard.get("on"):
            act_verdicts = [("", self._judge_finish(guard))]
        else:
            act_verdicts = [
                (edit.path, self._judge_edit(guard, edit, is_project_scoped=is_project_scoped)) for edit in self.edits
            ]

        is_applicable = any(verdict is not Verdict.NOT_APPLICABLE for _, verdict in act_verdicts)
        if not is_applicable or not self._is_on_guarded_branch(guard, self.call.cwd):
            return {}
        return _most_severe_by_act(act_verdicts)

    # Guards with `command`

    def _judge_commands(self, guard: Guard, *, is_project_scoped: bool) -> list[tuple[str, Verdict]]:
        """Return each run of the guard's `command` in the call's shell line, with the verdict on that run."""
        if not self.call.command:
            return []

        invocations = []
        for guarded_command in as_string_list(guard["command"]):
            invocations += self.command.find_invocations(guarded_command)
        if is_project_scoped:
            is_strict = guard["mode"] in STRICT_MODES
            invocations = [run for run in invocations if self._place_of(run).is_in_project(is_strict_guard=is_strict)]

        if not invocations and not self.command.is_fully_parsed:
            return [("", Verdict.UNDECIDED)]
        return [(run.act.canonical_form, self._judge_invocation_within_reach(guard, run)) for run in invocations]

    def _place_of(self, invocation: Invocation) -> CommandPlace:
        return CommandPlace(invocation, self.command, self.call.cwd, self.context)

    def _judge_invocation_within_reach(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on one run of a guarded command, or NOT_APPLICABLE if it acts outside the rule's paths."""
        if "reach" not in guard:
            return self._judge_invocation(guard, invocation)

        place = self._place_of(invocation)
        reach = Reach.from_guard(guard)
        if guard["mode"] not in STRICT_MODES:
            if place.mainly_acts_in(reach):
                return self._judge_invocation(guard, invocation)
        elif place.touches(reach):
            return self._judge_invocation(guard, invocation)
        elif place.may_touch_after_expansion(reach):
            return min(self._judge_invocation(guard, invocation), Verdict.LOCATION_UNKNOWN)
        return Verdict.NOT_APPLICABLE

    def _judge_invocation(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on one run of a guarded command, by `branch`, `unless`, `content`, `lacks`, `requires`."""
        if not self._is_on_guarded_branch(guard, self._absolute_path(invocation.known_folder), invocation.branch):
            return Verdict.NOT_APPLICABLE

        messages_in_files = []
        if content.has_regex(guard) and not invocation.inputs:
            messages_in_files = self._read_message_files(invocation)
        if "lacks" in guard and invocation.has_unseen_message and not messages_in_files:
            return Verdict.NOT_APPLICABLE

        if any(self.command.matches_exemption(invocation, excuse) for excuse in as_string_list(guard.get("unless"))):
            return Verdict.PASSED
        if not content.texts_violate(guard, [*invocation.searchable_texts, *messages_in_files]):
            return Verdict.PASSED
        if "requires" in guard:
            return self._judge_requirement_in_line(guard, invocation)
        return Verdict.FIRED

    def _read_message_files(self, invocation: Invocation) -> list[str]:
        """Return the non-empty texts of the files that a command takes its message from, as `git commit -F` does."""
        texts = [self.context.read_text(self._absolute_path(path)) for path in invocation.message_files]
        return [text for text in texts if text]

    def _judge_requirement_in_line(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on a guarded command, by whether `requires` is met when the shell line reaches it.

        On its way there, the same line may run the required check, or edit a file and so invalidate an earlier pass.
        """
        edit_positions = []
        if not guard.get("once"):
            edits = self.edits_needing_check(guard)
            edit_positions = [edit.position for edit in edits if edit.position < invocation.position]
        last_edit_position = max(edit_positions, default=-1)

        all_check_runs = self.runs_of_required_check(guard)
        check_runs = [run for run in all_check_runs if last_edit_position <= run.position < invocation.position]
        # After `check &&`, the guarded command runs only if the check passes.
        if any(run in invocation.depends_on for run in check_runs):
            return Verdict.PASSED

        if edit_positions:
            verdict = Verdict.FIRED
        else:
            verdict = self._fire_unless_requirement_met(guard)
        if check_runs:
            return min(verdict, Verdict.CHECK_UNPROVEN)
        return verdict

    # Guards with `tool`, and guards on the end of a turn

    def _judge_tool_use(self, guard: Guard, *, is_project_scoped: bool) -> Verdict:
        """Return the verdict of a guard with `tool` on the call, by the tool's name, its path and its arguments."""
        call = self.call
        if not any(fnmatchcase(call.tool, tool_glob) for tool_glob in as_string_list(guard["tool"])):
            return Verdict.NOT_APPLICABLE

        path = self._absolute_path(call.path)
        if "paths" in guard:
            if not call.path or not self._guard_covers_path(guard, path, is_project_scoped=is_project_scoped):
                return Verdict.NOT_APPLICABLE
        if "reach" in guard:
            if call.names_a_file:
                is_within_reach = self._guard_covers_path(guard, path, is_project_scoped=is_project_scoped)
            else:
                is_within_reach = self.context.reach_covers_any(Reach.from_guard(guard), [path])
            if not is_within_reach:
                return Verdict.NOT_APPLICABLE

        if not content.texts_violate(guard, call.strings):
            return Verdict.PASSED
        return self._fire_unless_requirement_met(guard)

    def _judge_finish(self, guard: Guard) -> Verdict:
        """Return the verdict of a guard on the end of a turn: by its required check, or else by the agent's reply."""
        if "requires" in guard:
            if not self.context.required_checks.is_due(guard):
                return Verdict.NOT_APPLICABLE
            return self._fire_unless_requirement_met(guard)

        if "reach" in guard and not self.context.reach_covers_any(Reach.from_guard(guard), [self.call.cwd]):
            return Verdict.NOT_APPLICABLE
        if content.texts_violate(guard, self.call.strings):
            return Verdict.FIRED
        return Verdict.PASSED

    # Guards on writing files

    def _judge_edit(self, guard: Guard, edit: Edit, *, is_project_scoped: bool) -> Verdict:
        """Return the verdict of a guard on one edit of a file, by the file's path and by what the edit writes."""
        if edit.new_text is None and content.has_regex(guard):
            return Verdict.NOT_APPLICABLE
        if not self._guard_covers_path(guard, edit.path, is_project_scoped=is_project_scoped):
            return Verdict.NOT_APPLICABLE
        # What lies in a temporary folder or among the client's own files is not the user's work.
        if not is_project_scoped and self.context.is_scratch(edit.path):
            return Verdict.NOT_APPLICABLE

        if not self._edit_meets_conditions(guard, edit) or self._is_new_file_asked_for(guard, edit):
            return Verdict.PASSED
        return self._fire_unless_requirement_met(guard)

    def _edit_meets_conditions(self, guard: Guard, edit: Edit) -> bool:
        """True if the edit is of the kind that the guard's `new_files`, `content` and `lacks` describe."""
        if guard.get("new_files") and not self._creates_new_file(guard, edit):
            return False
        if not content.has_regex(guard):
            return True
        if edit.new_text is None:
            return False

        file_text = self.context.read_text(edit.path)
        change = content.apply_edit(file_text, edit.old_text, edit.new_text, replace_all=edit.replace_all)
        return content.edit_violates(guard, change)

    def _creates_new_file(self, guard: Guard, edit: Edit) -> bool:
        """True if the edit creates a file. Renaming a file that the guard already covers creates none."""
        if edit.moved_from and self._guard_covers_path(
            guard, edit.moved_from, is_project_scoped=bool(self.context.root)
        ):
            return False
        return edit.may_create and not self.context.exists(edit.path)

    def _is_new_file_asked_for(self, guard: Guard, edit: Edit) -> bool:
        """True if a pause or remind guard simply bans new files, and the user named this file in this turn."""
        only_bans_new_files = guard.get("new_files") and "requires" not in guard and not content.has_regex(guard)
        if not only_bans_new_files or guard["mode"] in STRICT_MODES:
            return False
        return self.context.user_asked_for(UserRequest.for_words(os.path.basename(edit.path)))

    @cached_property
    def edits(self) -> list[Edit]:
        """The edits of files that the call makes, whether with a writing tool or with a shell command."""
        if self.call.edits:
            return [
                Edit(self._absolute_path(edit.path), edit.new, edit.old, replace_all=edit.replaces_all)
                for edit in self.call.edits
            ]
        if not skim.may_write_files(self.call.command):
            return []
        # Only the shell knows where a variable leads.
        return [self._shell_write_as_edit(write) for write in self.command.writes if not write.path.startswith("$")]

    def _shell_write_as_edit(self, write: Write) -> Edit:
        """Convert a shell command's write, move or removal of a file to an Edit with absolute paths."""
        moved_from = ""
        if write.moved_from:
            moved_from = self._absolute_path(write.moved_from)
        return Edit(
            self._absolute_path(write.path),
            new_text=write.content or None,
            old_text=None if write.replaces else "",
            position=write.position,
            may_create=not (write.removes or write.in_place),
            moved_from=moved_from,
        )

    # Fields that several kinds of guard have

    def _is_on_guarded_branch(self, guard: Guard, folder: str, branch_switched_to: str = "") -> bool:
        """True if the guard has no `branch`, or it matches the branch that the command switched to or the folder's."""
        if not guard.get("branch"):
            return True
        branch = branch_switched_to or self.context.branch(folder)
        return any(fnmatchcase(branch, branch_glob) for branch_glob in guard["branch"])

    def _guard_covers_path(self, guard: Guard, path: str, *, is_project_scoped: bool) -> bool:
        """True if the path matches the guard's `paths` and its rule's reach. A local guard covers only its project."""
        if is_project_scoped:
            path_forms = self.context.paths_in_project(path)
        else:
            path_forms = self.context.paths_for_matching(path)
        if self.call.command and os.path.isdir(path):
            # Removing a folder removes what is in it, for which a file named "-" stands.
            path_forms += [f"{form}/-" for form in path_forms]

        reach = self.context.reach_at(Reach.from_guard(guard), path)
        forms_within_reach = [form for form in path_forms if reach.covers(form)]
        if not guard.get("paths"):
            return bool(forms_within_reach)
        return any(globs.matches_path(guard["paths"], form) for form in forms_within_reach)

    def _fire_unless_requirement_met(self, guard: Guard) -> Verdict:
        """Return the verdict on a call that a guard matches: FIRED, unless the session has run what it `requires`."""
        if "requires" not in guard:
            return Verdict.FIRED

        checks = self.context.required_checks
        if checks.is_met(guard, needs_exit_code=guard["mode"] in STRICT_MODES):
            return Verdict.PASSED
        if checks.has_run_without_exit_code(guard):
            return Verdict.CHECK_UNPROVEN
        return Verdict.FIRED

    def runs_of_required_check(self, guard: Guard) -> list[Invocation]:
        """Return the real runs, in the call's shell line, of the commands that the guard `requires`."""
        if not self.call.command:
            return []

        runs = []
        for requirement in as_string_list(guard.get("requires")):
            if not triggers.is_tool_requirement(requirement):
                runs += self.command.find_real_runs(requirement)
        return runs

    def edits_needing_check(self, guard: Guard) -> list[Edit]:
        """Return the call's edits after which the guard's required check has to run again."""
        edits = [edit for edit in self.edits if self._is_project_file(edit.path)]

        if "on" in guard:
            edits = [edit for edit in edits if self._guard_covers_path(guard, edit.path, is_project_scoped=False)]
            edits = [edit for edit in edits if self._edit_meets_conditions(guard, edit)]
            if guard.keys() & _FIELDS_SELECTING_EDITS:
                return edits

        requirements = as_string_list(guard.get("requires"))
        if any(re.search(_COMMAND_THAT_CHECKS_DOCUMENTATION, requirement) for requirement in requirements):
            return edits
        return [edit for edit in edits if not edit.path.lower().endswith(_DOCUMENTATION_SUFFIXES)]

    def _is_project_file(self, path: str) -> bool:
        """True unless the path is a scratch file or lies outside the project, where an edit makes no test stale."""
        if self.context.root and not self.context.paths_in_project(path):
            return False
        return not self.context.is_scratch(path)

    def _absolute_path(self, path: str) -> str:
        """Return the path with `~` expanded, joined to the call's working folder."""
        return os.path.join(self.call.cwd, os.path.expanduser(path))


def _most_severe_by_act(act_verdicts: list[tuple[str, Verdict]]) -> dict[str, Verdict]:
    """Return a dict of each act's greatest verdict, from (act, verdict) pairs in which an act may come twice."""
    # A later pair overwrites an earlier one.
    return dict(sorted(act_verdicts, key=lambda pair: pair[1]))
