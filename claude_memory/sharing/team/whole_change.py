"""For `check --against`: the guards that judge a change as a whole, or need to know what a file held before it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import guard_fields
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import as_string_list
from claude_memory.core.models import Guard
from claude_memory.core.projects import Checkout
from claude_memory.guards import content
from claude_memory.guards.context import GuardContext
from claude_memory.guards.edits import Edit
from claude_memory.guards.judge import Judge
from claude_memory.guards.repository import Repository, read_source_file
from claude_memory.guards.snapshots import FileChange
from claude_memory.sharing.team import repository

_GIT_SECONDS = 60.0


class LineInFile(NamedTuple):
    path: str  # from the repository's root
    line_number: int


def judges_whole_change(guard: Guard) -> bool:
    """True if the guard is one that this module judges, and a diff shows all that it needs."""
    requirements = guard_fields.requirements_of(guard)
    if requirements.commands or requirements.tool_uses or guard.keys() & {"tool", "unless", "unless_asked"}:
        return False
    if "command" in guard:
        # A diff shows the files of its commits, but not their options, their messages or where they go.
        has_bare_command = not set(as_string_list(guard["command"])).isdisjoint(guard_fields.COMMANDS_THAT_CARRY_FILES)
        is_about_files = "paths" in guard or bool(requirements.edit_globs)
        return has_bare_command and is_about_files and not content.has_regex(guard) and "branch" not in guard
    if requirements.edit_globs or guard_fields.is_second_look(guard):
        return True
    return "on" not in guard and bool(guard.get("committed_files") or guard.get("code_only"))


class _BaseCommitContext(GuardContext):
    def is_committed(self, path: str) -> bool:
        """True if the base commit has the file."""
        return self.exists(path)


class WholeChange:
    """All that has changed since a base commit, seen as the edits of one call."""

    def __init__(self, project: Checkout, base_commit: str, exempt_paths: set[str | None]) -> None:
        self._root = project.root
        self._context = _BaseCommitContext(project.root)

        names = repository.list_paths(project, "diff", "--name-only", "--no-renames", base_commit)
        names += repository.list_paths(project, "ls-files", "--others", "--exclude-standard")
        paths = [os.path.normpath(os.path.join(project.root, name)) for name in names if name not in exempt_paths]
        paths = [path for path in paths if not os.path.islink(path) and not os.path.isdir(path)]

        text_before_by_path = Repository(project, _GIT_SECONDS).texts_at(base_commit, paths)
        changes = []
        for path in dict.fromkeys(paths):
            text_before = text_before_by_path.get(path)
            existed = text_before is not None
            changes.append(FileChange(path, existed, os.path.exists(path), text_before, read_source_file(path)))
        self._judge = Judge.of_file_changes(ToolCall("write", project.root), self._context, changes)

    def find_breaches(self, guard: Guard) -> Iterator[LineInFile]:
        """Yield where the change breaks the guard or, for a second look, where that is due. May raise TimeoutError."""
        if not self._judge.is_on_guarded_branch(guard):
            return

        if guard_fields.requirements_of(guard).edit_globs:
            if not self._judge.edits.that_meet_requirement(guard):
                # One change is missing, however many files owe it.
                for edit in self._edits_that_owe(guard)[:1]:
                    yield self._places_in(guard, edit)[0]
            return

        for edit in self._judge.edits.all:
            if self._is_about(guard, edit):
                yield from self._places_in(guard, edit)

    def _edits_that_owe(self, guard: Guard) -> list[Edit]:
        owing_edits = self._judge.edits.that_owe(guard)
        if not guard.keys() & guard_fields.SUBJECTS:
            return [edit for edit in owing_edits if self._is_about(guard, edit)]
        return owing_edits

    def _is_about(self, guard: Guard, edit: Edit) -> bool:
        if edit.removes and ("command" in guard or "on" in guard):
            return False
        if not self._context.guard_covers(guard, edit.path, is_project_scoped=False):
            return False
        return self._judge.edits.meets_conditions(guard, edit)

    def _places_in(self, guard: Guard, edit: Edit) -> list[LineInFile]:
        """Return the lines that the edit adds and the guard matches, or else the file's first line."""
        path = os.path.relpath(edit.path, self._root).replace(os.sep, "/")
        matching_lines = set(self._judge.edits.matching_lines(guard, edit))
        lines = (edit.new_text or "").split("\n")
        places = [LineInFile(path, number) for number, line in enumerate(lines, 1) if line in matching_lines]
        return places or [LineInFile(path, 1)]
