"""Says what in a call made a guard fire: the file, the line that matched, or the command."""

from __future__ import annotations

import contextlib

from claude_memory.core import guard_fields
from claude_memory.core.memory import as_string_list
from claude_memory.guards import content
from claude_memory.guards.judge import Judge
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_MAX_LINE_CHARACTERS = 160


class MatchedText(NamedTuple):
    path: str  # from the project's root, or "" if no file is concerned
    line: str = ""

    def __str__(self) -> str:
        parts = [self.path, plain.one_line(self.line, _MAX_LINE_CHARACTERS)]
        return ": ".join(part for part in parts if part)


def find_matches(judge: Judge, guard: Guard, fired_acts: list[str]) -> list[MatchedText]:
    """Return what the guard matched in those acts of the judge's call on which it fired."""
    with contextlib.suppress(TimeoutError):
        if guard_fields.judges_edits_of_turn(guard):
            return _matches_in_files(judge, judge.owing_lines_by_path(guard))
        if "command" in guard:
            return _matches_in_commands(judge, guard, fired_acts)
        if "tool" in guard or "on" in guard:
            read_paths = judge.guarded_reads(guard, is_project_scoped=False)
            return _matches_in_files(judge, {path: [] for path in read_paths}) or _matches_in_texts(
                guard, judge.call.strings
            )

        lines_by_path: dict[str, list[str]] = {}
        for edit in judge.edits.all:
            if edit.path in fired_acts:
                lines_by_path.setdefault(edit.path, []).extend(judge.edits.matching_lines(guard, edit))
        return _matches_in_files(judge, lines_by_path)
    return []


def _matches_in_files(judge: Judge, lines_by_path: dict[str, list[str]]) -> list[MatchedText]:
    matches = []
    for path, lines in lines_by_path.items():
        shown_path = next(iter(judge.context.paths_in_project(path)), path)
        matches += [MatchedText(shown_path, line) for line in lines or [""]]
    return matches


def _matches_in_commands(judge: Judge, guard: Guard, fired_acts: list[str]) -> list[MatchedText]:
    matches = []
    for guarded_command in as_string_list(guard["command"]):
        for run in judge.command.find_invocations(guarded_command):
            if run.act.canonical_form not in fired_acts:
                continue
            if "paths" in guard:
                matches += _matches_in_files(judge, {path: [] for path in judge.guarded_carried_paths(guard, run)})
            else:
                matches += _matches_in_texts(guard, tuple(run.searchable_texts)) or [
                    MatchedText("", " ".join(run.words))
                ]
    return matches


def _matches_in_texts(guard: Guard, texts: tuple[str, ...]) -> list[MatchedText]:
    matches = []
    if "content" in guard:
        for text in texts:
            matches += [MatchedText("", line) for line in content.lines_that_match(guard["content"], text)]
    return matches
