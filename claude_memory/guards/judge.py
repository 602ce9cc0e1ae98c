"""Tests a guard's fields against a tool call, for hooks, replays, `check` and `preflight`. Nothing in a guard is run.

`Judge._judge_acts` picks the method for the kind of guard: `_judge_commands`, `_judge_tool_use`, `_judge_finish` or
`_judge_edit`. Each of those tests the fields that go with its kind.
"""

from __future__ import annotations

import os
from enum import IntEnum
from fnmatch import fnmatchcase

from claude_memory.core import guard_fields
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import STRICT_MODES, as_string_list
from claude_memory.core.reach import Reach
from claude_memory.guards import content, edits, triggers, user_requests
from claude_memory.guards.context import GuardContext
from claude_memory.guards.edits import CallEdits, Edit
from claude_memory.guards.shell.command import Command
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import digest
from claude_memory.text import source_code

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.command_place import CommandPlace
    from claude_memory.guards.shell.command import Invocation
    from claude_memory.guards.snapshots import FileChange


class Verdict(IntEnum):
    """What a guard makes of a call. Of several verdicts on one call, the greatest counts."""

    NOT_APPLICABLE = 0
    PASSED = 1  # The guard is about such calls, and this one is fine or was asked for.
    UNDECIDED = 2  # Reading the call took too long.
    LOCATION_UNKNOWN = 3  # The guard fires if the command acts within its reach, which only the shell knows.
    CHECK_UNPROVEN = 4  # The guard fires, though its required check did run, since the result was hidden.
    FIRED = 5


class Judge:
    """Gives the verdicts of guards on one tool call.

    An "act" is one thing that the call does: a program's run, a file's edit, or a tool's use.
    `is_project_scoped` says that the guard belongs to one project, and so applies only within it.
    """

    def __init__(self, call: ToolCall, context: GuardContext, found_edits: list[Edit] | None = None) -> None:
        """`found_edits` are those that git found after the call. They are judged in place of those that it shows."""
        self.call = call
        self.context = context
        self.command = Command(call.command, is_powershell=call.is_powershell)
        self.edits = CallEdits(call, self.command, context, found_edits)
        self._carried_paths_by_run: dict[Invocation, list[str]] = {}

    @classmethod
    def of_file_changes(
        cls, call: ToolCall, context: GuardContext, changes: list[FileChange], position: int = 0
    ) -> Judge:
        """Return a judge that takes changes which git found for the call's edits, and sees the files as they were."""
        for change in changes:
            context.texts_before_call[change.path] = None
            if change.existed:
                context.texts_before_call[change.path] = change.text_before or ""
        return cls(call, context, edits.edits_for_file_changes(changes, position))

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

        if any(map(self.context.user_asked_for, user_requests.requests_that_excuse(guard))):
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
                if self.context.user_asked_for(user_requests.UserRequest.for_command(banned_command, subcommands)):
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
            for path in self.guarded_reads(guard, is_project_scoped=is_project_scoped):
                act_verdicts.append((f"Read {path}", self._fire_unless_requirement_met(guard)))
        elif guard.get("on"):
            act_verdicts = [("", self._judge_finish(guard))]
        else:
            act_verdicts = []
            for edit in self.edits.all:
                act_verdicts.append((edit.path, self._judge_edit(guard, edit, is_project_scoped=is_project_scoped)))

        is_applicable = any(verdict is not Verdict.NOT_APPLICABLE for _, verdict in act_verdicts)
        if not is_applicable or not self.is_on_guarded_branch(guard):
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
        from claude_memory.guards.command_place import CommandPlace

        return CommandPlace(invocation, self.command, self.call.cwd, self.context)

    def _judge_invocation_within_reach(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on one run of a guarded command, or NOT_APPLICABLE if it acts outside the rule's paths."""
        if "reach" not in guard and "paths" not in guard:
            return self._judge_invocation(guard, invocation)

        if self._carried_paths(invocation):
            if self.guarded_carried_paths(guard, invocation):
                return self._judge_invocation(guard, invocation)
            return Verdict.NOT_APPLICABLE
        if "paths" in guard:
            if self.context.has_git_timed_out:
                return Verdict.UNDECIDED
            return Verdict.NOT_APPLICABLE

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

    def _carried_paths(self, invocation: Invocation) -> list[str]:
        """Return the files that a commit or a push would carry, asking git only once. [] for any other command."""
        if invocation.act.name not in guard_fields.COMMANDS_THAT_CARRY_FILES:
            return []
        if invocation not in self._carried_paths_by_run:
            from claude_memory.guards import git_commands

            paths = git_commands.carried_paths(invocation, self.edits)
            self._carried_paths_by_run[invocation] = list(dict.fromkeys(paths))
        return self._carried_paths_by_run[invocation]

    def guarded_carried_paths(self, guard: Guard, invocation: Invocation) -> list[str]:
        """Return the files of a commit or a push that lie in the guard's paths and its rule's."""
        paths = self._carried_paths(invocation)
        return [path for path in paths if self.context.guard_covers(guard, path, is_project_scoped=False)]

    def _judge_invocation(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on one run of a guarded command, by `branch`, `unless`, `content`, `lacks`, `requires`."""
        if not self.is_on_guarded_branch(guard, invocation):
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
            verdict = self._judge_requirement_in_line(guard, invocation)
            if verdict > Verdict.PASSED and self._carries_nothing_that_owes(guard, invocation):
                return Verdict.PASSED
            return verdict
        return Verdict.FIRED

    def _carries_nothing_that_owes(self, guard: Guard, invocation: Invocation) -> bool:
        """True if a pause or remind guard requires a check of code, and the commit or push carries only prose."""
        is_about_code = not guard.get("once") and not guard_fields.requirements_of(guard).tool_uses
        if guard["mode"] in STRICT_MODES or not is_about_code or edits.counts_prose(guard):
            return False
        paths = self.guarded_carried_paths(guard, invocation)
        return bool(paths) and all(map(source_code.is_prose, paths))

    def _read_message_files(self, invocation: Invocation) -> list[str]:
        """Return the non-empty texts of the files that a command takes its message from, as `git commit -F` does."""
        texts = [self.context.read_text(self._absolute_path(path)) for path in invocation.message_files]
        return [text for text in texts if text]

    def _judge_requirement_in_line(self, guard: Guard, invocation: Invocation) -> Verdict:
        """Return the verdict on a guarded command, by whether `requires` is met when the shell line reaches it.

        On its way there, the same line may run the required check, or edit a file and so invalidate an earlier pass.
        """
        meeting_edits = self.edits.that_meet_requirement(guard, with_scripts=True)
        if any(edit.position < invocation.position for edit in meeting_edits):
            return Verdict.PASSED

        edit_positions = []
        if not guard.get("once") and guard_fields.requirements_of(guard).commands:
            owing_edits = self.edits.that_owe(guard, with_scripts=True)
            earlier_edits = [edit for edit in owing_edits if edit.position < invocation.position]
            edit_positions = [edit.position for edit in self.edits.without_ignored(guard, earlier_edits)]
        last_edit_position = max(edit_positions, default=-1)

        all_check_runs = self.runs_of_required_check(guard)
        check_runs = [run for run in all_check_runs if last_edit_position <= run.position < invocation.position]
        # After `check &&`, the guarded command runs only if the check passes.
        if any(run in invocation.depends_on for run in check_runs):
            return Verdict.PASSED

        if edit_positions:
            verdict = Verdict.FIRED
        else:
            verdict = self._fire_unless_requirement_met(guard, invocation.known_folder)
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
            if not call.path or not self.context.guard_covers(guard, path, is_project_scoped=is_project_scoped):
                return Verdict.NOT_APPLICABLE
        if "reach" in guard:
            if call.names_a_file:
                is_within_reach = self.context.guard_covers(guard, path, is_project_scoped=is_project_scoped)
            else:
                is_within_reach = self.context.reach_covers_any(Reach.from_guard(guard), [path])
            if not is_within_reach:
                return Verdict.NOT_APPLICABLE

        if not content.texts_violate(guard, call.strings):
            return Verdict.PASSED
        return self._fire_unless_requirement_met(guard)

    def guarded_reads(self, guard: Guard, *, is_project_scoped: bool) -> list[str]:
        """Return the files of a guard on `Read` that the call shows in another way: with the shell, or a search."""
        if not triggers.guards_reading(guard):
            return []

        named_paths = self.command.read_paths
        if self.call.tool == "Grep" and (self.call.path or self.call.file_glob):
            named_paths = [os.path.join(self.call.path, self.call.file_glob.removeprefix("**/")).rstrip("/")]
        paths = []
        for named_path in named_paths:
            paths += self.context.expand_wildcards(self._absolute_path(named_path))

        paths = [path for path in paths if self.context.guard_covers(guard, path, is_project_scoped=is_project_scoped)]
        return [os.path.normpath(path) for path in paths if content.texts_violate(guard, [path])]

    def _judge_finish(self, guard: Guard) -> Verdict:
        """Return the verdict of a guard on the end of a turn: by the turn's edits, or else by the agent's reply."""
        if guard_fields.judges_edits_of_turn(guard):
            if not self.context.required_checks.owing_edits(guard):
                return Verdict.NOT_APPLICABLE
            verdict = self._fire_unless_requirement_met(guard)
            if verdict > Verdict.PASSED and not self.owing_lines_by_path(guard):
                return Verdict.NOT_APPLICABLE
            return verdict

        if "reach" in guard and not self.context.reach_covers_any(Reach.from_guard(guard), [self.call.cwd]):
            return Verdict.NOT_APPLICABLE
        if content.texts_violate(guard, self.call.strings):
            return Verdict.FIRED
        return Verdict.PASSED

    def owing_lines_by_path(self, guard: Guard) -> dict[str, list[str]]:
        """Return the files whose edits in this turn owe the guard, each with the matching lines that it still has."""
        effects = self.context.required_checks.owing_edits(guard)
        created_paths = {effect.path for effect in effects if effect.creates}
        temporary_paths = {effect.path for effect in effects if effect.removes and effect.path in created_paths}

        digests_by_path: dict[str, set[str]] = {}
        for effect in effects:
            if effect.path in temporary_paths and not self.context.exists(effect.path):
                continue
            if effect.text_digest_before and effect.text_digest_before == self.context.text_digest(effect.path):
                continue
            digests_by_path.setdefault(effect.path, set()).update(effect.line_digests)

        lines_by_path = {}
        for path in edits.without_ignored_files(guard, list(digests_by_path), self.context):
            digests = digests_by_path[path]
            text = ""
            if digests:
                text = self.context.read_text(path)
            lines = [line for line in dict.fromkeys(text.split("\n")) if digest(line.strip()) in digests]

            is_gone = not self.context.exists(path) or (text and not lines)
            if not (is_gone and guard_fields.is_second_look(guard)):
                lines_by_path[path] = lines
        return lines_by_path

    # Guards on edits

    def _judge_edit(self, guard: Guard, edit: Edit, *, is_project_scoped: bool) -> Verdict:
        """Return the verdict of a guard on one edit of a file, by the file's path and by what the edit writes."""
        if edit.new_text is None and content.has_regex(guard):
            return Verdict.NOT_APPLICABLE
        if not self.context.guard_covers(guard, edit.path, is_project_scoped=is_project_scoped):
            return Verdict.NOT_APPLICABLE
        # What lies in a temporary folder or among the client's own files is not the user's work.
        if not is_project_scoped and self.context.is_scratch(edit.path):
            return Verdict.NOT_APPLICABLE

        if not self.edits.meets_conditions(guard, edit) or self.edits.takes_back_a_breach(edit):
            return Verdict.PASSED
        if self.edits.that_meet_requirement(guard):
            return Verdict.PASSED
        if triggers.only_bans_new_files(guard):
            if any(map(self.context.user_asked_for, user_requests.requests_for_new_file(edit.path))):
                return Verdict.PASSED
        return self._fire_unless_requirement_met(guard)

    # Fields that several kinds of guard have

    def is_on_guarded_branch(self, guard: Guard, invocation: Invocation | None = None) -> bool:
        """True if the guard has no `branch`, or that matches the branch which the call is on, or a push goes to."""
        if not guard.get("branch"):
            return True

        if not invocation:
            branches = [self.context.branch(self.call.cwd)]
        elif invocation.act.name == "git push":
            from claude_memory.guards import git_commands

            folder = self._absolute_path(invocation.known_folder)
            branches = git_commands.push_destinations(invocation, folder, self.context)
        else:
            branches = [invocation.branch or self.context.branch(self._absolute_path(invocation.known_folder))]
        return any(fnmatchcase(branch, branch_glob) for branch in branches for branch_glob in guard["branch"])

    def _fire_unless_requirement_met(self, guard: Guard, folder: str = "") -> Verdict:
        """Return the verdict on a call that a guard matches: FIRED, unless what it `requires` has happened."""
        if "requires" not in guard:
            return Verdict.FIRED

        checks = self.context.required_checks
        if checks.is_met(guard, needs_exit_code=guard["mode"] in STRICT_MODES):
            return Verdict.PASSED
        if "on" not in guard and guard_fields.requirements_of(guard).edit_globs:
            changed_paths = self.context.paths_changed_on_branch(self._absolute_path(folder))
            if any(edits.is_required_file(guard, path, self.context) for path in changed_paths):
                return Verdict.PASSED
        if checks.has_run_without_exit_code(guard):
            return Verdict.CHECK_UNPROVEN
        return Verdict.FIRED

    def runs_of_required_check(self, guard: Guard) -> list[Invocation]:
        """Return the real runs, in the call's shell line, of the commands that the guard `requires`."""
        if not self.call.command:
            return []

        runs = []
        for required_command in guard_fields.requirements_of(guard).commands:
            runs += self.command.find_real_runs(required_command)
        return runs

    def _absolute_path(self, path: str) -> str:
        return edits.absolute_path(self.call, path)


def _most_severe_by_act(act_verdicts: list[tuple[str, Verdict]]) -> dict[str, Verdict]:
    """Return a dict of each act's greatest verdict, from (act, verdict) pairs in which an act may come twice."""
    # A later pair overwrites an earlier one.
    return dict(sorted(act_verdicts, key=lambda pair: pair[1]))
