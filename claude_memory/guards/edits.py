"""The edits of files that one tool call makes, and which of them a guard is about."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from functools import cached_property

from claude_memory.core import guard_fields
from claude_memory.core.events import ToolCall
from claude_memory.guards import content
from claude_memory.guards.content import TextChange
from claude_memory.guards.context import GuardContext
from claude_memory.guards.shell import skim
from claude_memory.guards.shell.command import Command
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import globs, source_code

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.guards.shell.command import Write
    from claude_memory.guards.snapshots import FileChange

_COMMAND_THAT_CHECKS_DOCUMENTATION = r"(?i)markdown|\bmd|docs?\b"


class Edit(NamedTuple):
    """A change to a file, by a writing tool, a shell command or a script."""

    path: str
    new_text: str | None  # None if it is not known
    old_text: str | None = ""  # None if the whole file is replaced
    position: int = 0  # of the command in its line
    may_create: bool = True
    removes: bool = False
    moved_from: str = ""
    replace_all: bool = False


class CallEdits:
    """The edits that a call shows or, if they are given, those that git found after it."""

    def __init__(self, call: ToolCall, command: Command, context: GuardContext, found: list[Edit] | None) -> None:
        self.call = call
        self.command = command
        self.context = context
        self._found = found
        self._change_by_edit: dict[Edit, TextChange] = {}
        self._is_only_comments_by_edit: dict[Edit, bool] = {}

    @cached_property
    def all(self) -> list[Edit]:
        if self._found is not None:
            return self._found
        if self.call.edits:
            return [
                Edit(absolute_path(self.call, edit.path), edit.new, edit.old, replace_all=edit.replaces_all)
                for edit in self.call.edits
            ]
        if not skim.may_write_files(self.call.command):
            return []
        # Only the shell knows where a variable leads.
        return [self._shell_write_as_edit(write) for write in self.command.writes if not write.path.startswith("$")]

    @cached_property
    def likely_by_scripts(self) -> list[Edit]:
        """The edits that inline scripts seem to make. Only git can confirm them, so they break no rule."""
        if self._found is not None or not skim.may_hold_inline_script(self.call.command):
            return []

        from claude_memory.guards.attribution import ScriptText
        from claude_memory.guards.shell.scripts import find_scripts

        scripts = find_scripts(self.command)
        if not scripts:
            return []
        paths = ScriptText(scripts, self.call.cwd).likely_targets()
        return [Edit(path, new_text=None, position=scripts.position) for path in paths]

    def _shell_write_as_edit(self, write: Write) -> Edit:
        """Convert a shell command's write, move or removal of a file to an Edit with absolute paths."""
        moved_from = ""
        if write.moved_from:
            moved_from = absolute_path(self.call, write.moved_from)
        return Edit(
            absolute_path(self.call, write.path),
            new_text=write.content or None,
            old_text=None if write.replaces else "",
            position=write.position,
            may_create=not (write.removes or write.in_place),
            removes=write.removes,
            moved_from=moved_from,
        )

    def change_of(self, edit: Edit) -> TextChange:
        """Return the file's text before and after an edit whose new text is known."""
        if edit not in self._change_by_edit:
            file_text = self.context.read_text(edit.path)
            self._change_by_edit[edit] = content.apply_edit(
                file_text, edit.old_text, edit.new_text or "", replace_all=edit.replace_all
            )
        return self._change_by_edit[edit]

    # What narrows a guard

    def meets_conditions(self, guard: Guard, edit: Edit) -> bool:
        """True if the edit is of the kind that the guard's conditions on files and text describe, `paths` aside."""
        if guard.get("new_files") and not self._creates_new_file(guard, edit):
            return False
        if content.has_regex(guard):
            if edit.new_text is None or not content.edit_violates(guard, self.change_of(edit), edit.path):
                return False
        # This comes last, since it starts git.
        return not guard.get("committed_files") or self.context.is_committed(edit.path)

    def matching_lines(self, guard: Guard, edit: Edit) -> list[str]:
        """Return the lines that the edit adds and that match the guard's `content`."""
        if "content" not in guard or edit.new_text is None:
            return []
        return content.added_lines_that_match(guard, self.change_of(edit), edit.path)

    def _creates_new_file(self, guard: Guard, edit: Edit) -> bool:
        """True if the edit creates a file. Renaming a file that the guard already covers creates none."""
        is_in_a_project = bool(self.context.root)
        if edit.moved_from and self.context.guard_covers(guard, edit.moved_from, is_project_scoped=is_in_a_project):
            return False
        return edit.may_create and not self.context.exists(edit.path)

    def takes_back_a_breach(self, edit: Edit) -> bool:
        """True if the edit leaves the file just as it was before a script broke a rule in it."""
        state = self.context.state
        if not state.has_breaches_to_take_back:
            return False

        text_now = None
        if self.context.exists(edit.path):
            text_now = self.context.read_text(edit.path)
        if edit.removes:
            return state.takes_back_a_breach(os.path.realpath(edit.path), text_now, None)
        if edit.new_text is None:
            return False
        return state.takes_back_a_breach(os.path.realpath(edit.path), text_now, self.change_of(edit).file_after)

    # What a guard requires

    def _known_and_likely(self, with_scripts: bool) -> list[Edit]:
        if with_scripts:
            return [*self.all, *self.likely_by_scripts]
        return self.all

    def that_meet_requirement(self, guard: Guard, *, with_scripts: bool = False) -> list[Edit]:
        """Return the edits that are what the guard `requires`, as a test is for `Edit tests/**`."""
        if not guard_fields.requirements_of(guard).edit_globs:
            return []
        edits = [
            edit for edit in self._known_and_likely(with_scripts) if is_required_file(guard, edit.path, self.context)
        ]
        # Deleting a test adds none, but it may go with the code that it tested.
        if not any(edit.removes for edit in set(self.all).difference(edits)):
            edits = [edit for edit in edits if not edit.removes]

        if self.call.command:
            return self.without_ignored(guard, edits)  # A log or a cache beside the tests is no change to them.
        return edits

    def without_ignored(self, guard: Guard, edits: list[Edit]) -> list[Edit]:
        """Return the edits without those of files that git ignores, unless the guard names the file."""
        kept_paths = set(without_ignored_files(guard, [edit.path for edit in edits], self.context))
        return [edit for edit in edits if edit.path in kept_paths]

    def that_owe(self, guard: Guard, *, with_scripts: bool = False) -> list[Edit]:
        """Return the edits after which the guard's requirement, or its second look, is owed again.

        Files that git ignores are still among them. `without_ignored` takes those out, where it matters.
        """
        context = self.context
        edits = [edit for edit in self._known_and_likely(with_scripts) if _is_project_file(edit.path, context)]
        edits = [edit for edit in edits if not is_required_file(guard, edit.path, context)]

        if "on" in guard or guard_fields.is_about_carried_files(guard):
            edits = [edit for edit in edits if context.guard_covers(guard, edit.path, is_project_scoped=False)]
        if "on" in guard:
            edits = [edit for edit in edits if self.meets_conditions(guard, edit)]
            if guard_fields.is_second_look(guard):
                return [edit for edit in edits if not edit.removes]
            if content.has_regex(guard):
                return edits

        if not counts_prose(guard):
            edits = [edit for edit in edits if not source_code.is_prose(edit.path)]
        return [edit for edit in edits if not self._changes_only_comments(edit)]

    def _changes_only_comments(self, edit: Edit) -> bool:
        if edit.new_text is None:
            return False
        if edit not in self._is_only_comments_by_edit:
            change = self.change_of(edit)
            self._is_only_comments_by_edit[edit] = source_code.differs_only_in_comments(
                change.file_before, change.file_after, edit.path
            )
        return self._is_only_comments_by_edit[edit]


def edits_for_file_changes(changes: list[FileChange], position: int) -> list[Edit]:
    """Return an edit for each changed file. A new file with the text of a removed one was moved."""
    removed_path_by_text = {
        change.text_before: change.path for change in changes if change.text_before and not change.exists
    }
    edits = []
    for change in changes:
        edit = Edit(change.path, change.text_after, old_text=None, position=position)
        if not change.exists:
            edit = edit._replace(may_create=False, removes=True)
        elif "\0" in (change.text_after or "") or (change.existed and change.text_before is None):
            edit = edit._replace(new_text=None)  # It is no text, or what it added is not known.
        elif not change.existed and change.text_after in removed_path_by_text:
            edit = edit._replace(new_text=None, moved_from=removed_path_by_text[change.text_after])
        edits.append(edit)
    return edits


def absolute_path(call: ToolCall, path: str) -> str:
    """Return the path with `~` expanded, joined to the call's working folder."""
    return os.path.join(call.cwd, os.path.expanduser(path))


def is_required_file(guard: Guard, path: str, context: GuardContext) -> bool:
    """True if the guard has `requires: Edit GLOB`, and the file is in the project and matches it."""
    edit_globs = guard_fields.requirements_of(guard).edit_globs
    if not edit_globs or not _is_project_file(path, context):
        return False
    return any(globs.matches_path(edit_globs, form) for form in context.paths_for_matching(path))


def counts_prose(guard: Guard) -> bool:
    """True if a change to prose owes what the guard requires: the guard selects files, or its check reads prose."""
    selects_files = "on" in guard or "command" in guard
    if selects_files and guard.keys() & guard_fields.FILE_CONDITIONS:
        return True
    commands = guard_fields.requirements_of(guard).commands
    return any(re.search(_COMMAND_THAT_CHECKS_DOCUMENTATION, command) for command in commands)


def without_ignored_files(guard: Guard, paths: list[str], context: GuardContext) -> list[str]:
    """Return the paths without those that git ignores. A file that the guard names, such as `.env`, stays."""
    own_globs = [*globs.positive_globs(guard.get("paths", [])), *guard_fields.requirements_of(guard).edit_globs]
    names = [glob.rpartition("/")[2] for glob in own_globs]
    names = [name for name in names if not name.startswith("*")]
    kept_paths = set(context.without_ignored(paths))
    return [
        path for path in paths if path in kept_paths or any(fnmatchcase(os.path.basename(path), name) for name in names)
    ]


def _is_project_file(path: str, context: GuardContext) -> bool:
    """True unless the path is a scratch file or lies outside the project, where an edit makes no test stale."""
    if context.root and not context.paths_in_project(path):
        return False
    return not context.is_scratch(path)
