"""`claude-memory check --against`: applies the guards of checked-in rules to what has changed since a commit."""

import json
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import clock, files, guard_fields, holding
from claude_memory.core.errors import Unusable
from claude_memory.core.events import ToolCall
from claude_memory.core.finding import Finding
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.models import Guard
from claude_memory.core.places import RuleLocation
from claude_memory.core.projects import Checkout
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.rules import targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.sharing.team.whole_change import WholeChange, judges_whole_change
from claude_memory.text import plain

# The kind of finding that only asks a reviewer to look, since no code can tell whether the rule is broken.
SECOND_LOOK_KIND = "second-look"

# These fix the form of the diff, whatever the user's git configuration says.
_DIFF_OPTIONS = (
    "-U0",
    "--text",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--find-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--inter-hunk-context=0",
)
# "@@ -OLD,COUNT +NEW,COUNT @@". The group is NEW, the number of the hunk's first line in the new file.
_HUNK_HEADER = r"(?m)^@@ -[\d,]+ \+(\d+)[\d,]* @@.*\n"
# "+++ b/PATH". The group is "b/PATH", in quotes if git has quoted it.
_NEW_FILE_HEADER = r'(?m)^\+\+\+ ("b/.*"|b/[^\t\n]*)'


class _AddedLines(NamedTuple):
    """Consecutive lines that were added to one file."""

    path: str
    first_line_number: int
    lines: list[str]


class _FilesAtBaseCommit(GuardContext):
    """Shows guards the repository as it was at the base commit."""

    def __init__(self, project: Checkout, base_commit: str) -> None:
        super().__init__(project.root)
        names = (project.git("ls-tree", "-r", "-z", "--name-only", base_commit) or "").split("\0")
        self._paths_at_base = {os.path.normpath(os.path.join(project.root, name)) for name in names}

    def exists(self, path: str) -> bool:
        """True if the file existed at the base commit."""
        return os.path.normpath(path) in self._paths_at_base

    def read_text(self, path: str) -> str:
        """Return "" as every file's earlier text, since all the lines that are checked are new."""
        return ""


def find_guard_violations(project: Checkout, rules_file: RulesFile, base_commit: str) -> Iterator[Finding]:
    """Yield a finding for each change since `base_commit` that breaks a checked-in rule's guard."""
    guards = _find_guards_in_force(rules_file)
    # The rules file and its blocks quote what the rules forbid.
    exempt_paths = {RULES_PATH, *(project.relative_path(target.path) for target in targets.find_targets(rules_file))}

    guards_of_whole_change = [(rule_id, guard) for rule_id, guard in guards if judges_whole_change(guard)]
    if guards_of_whole_change:
        change = WholeChange(project, base_commit, exempt_paths)
        for rule_id, guard in guards_of_whole_change:
            yield from _judge_whole_change(change, rules_file, rule_id, guard)

    guards_of_lines = [(rule_id, guard) for rule_id, guard in guards if _judges_added_lines(guard)]
    if guards_of_lines:
        yield from _judge_added_lines(project, rules_file, base_commit, guards_of_lines, exempt_paths)


def _judge_whole_change(change: WholeChange, rules_file: RulesFile, rule_id: str, guard: Guard) -> Iterator[Finding]:
    rule_text = plain.one_line(rules_file.rules[rule_id]["rule"])
    kind = "violation"
    message = f"Breaks the rule: {rule_text}"
    edit_globs = guard_fields.requirements_of(guard).edit_globs
    if edit_globs:
        message += f" (nothing changed in {' or '.join(edit_globs)})"
    elif guard_fields.is_second_look(guard):
        kind = SECOND_LOOK_KIND
        message = f"Check this against the rule: {rule_text}"

    try:
        for place in change.find_breaches(guard):
            yield Finding(kind, message, id=rule_id, file=place.path, line=place.line_number)
    except TimeoutError:
        message = "The guard's `content` timed out. Simplify it."
        yield Finding("guard", message, id=rule_id, file=RULES_PATH, line=rules_file.line_of_rule(rule_id))


def _judge_added_lines(
    project: Checkout,
    rules_file: RulesFile,
    base_commit: str,
    guards: list[tuple[str, Guard]],
    exempt_paths: set[str | None],
) -> Iterator[Finding]:
    base_files = _FilesAtBaseCommit(project, base_commit)
    for added in _find_added_lines(project, base_commit):
        if added.path in exempt_paths:
            continue
        for rule_id, guard in guards:
            if "lacks" in guard and base_files.exists(os.path.join(project.root, added.path)):
                continue  # The required text may be in the lines that did not change.

            verdict = _judge_write(project, base_files, guard, added.path, "\n".join(added.lines))
            if verdict is Verdict.UNDECIDED:
                message = f"The guard's `content` timed out on {added.path}. Simplify it."
                yield Finding("guard", message, id=rule_id, file=RULES_PATH, line=rules_file.line_of_rule(rule_id))
                return
            if verdict is Verdict.FIRED:
                message = f"Breaks the rule: {plain.one_line(rules_file.rules[rule_id]['rule'])}"
                for line_number in _find_violating_line_numbers(project, base_files, guard, added):
                    yield Finding("violation", message, id=rule_id, file=added.path, line=line_number)


def _find_guards_in_force(rules_file: RulesFile) -> list[tuple[str, Guard]]:
    """Return the rule's id and the guard, for each guard in force today."""
    records = StoredRecords({}, [(RuleLocation.THIS_REPOSITORY, rules_file.as_patterns(rules_file.rules))])
    guards = []
    for memory in holding.evaluate_rules(records, Place(), clock.local_today()).values():
        guards += [(memory.id, guard) for guard in memory.active_guards]
    return guards


def _judges_added_lines(guard: Guard) -> bool:
    """True if the guard looks only at written text or new files. A diff does not show commands or prompts."""
    if guard.keys() & {*guard_fields.SUBJECTS, "requires", "unless_asked"} or judges_whole_change(guard):
        return False
    return any(guard.get(name) for name in ("content", "lacks", "new_files"))


def _judge_write(project: Checkout, base_files: _FilesAtBaseCommit, guard: Guard, path: str, text: str) -> Verdict:
    """Return the guard's verdict on an imagined tool call that writes `text` to `path`."""
    return Judge(ToolCall.write(project.root, path, text), base_files).verdict(guard)


def _find_violating_line_numbers(
    project: Checkout, base_files: _FilesAtBaseCommit, guard: Guard, added: _AddedLines
) -> list[int]:
    """Return the numbers of the added lines that each trigger the guard alone, or else the first line's number."""
    line_numbers = []
    if "content" in guard:
        for line_number, line in enumerate(added.lines, added.first_line_number):
            if _judge_write(project, base_files, guard, added.path, line) is Verdict.FIRED:
                line_numbers.append(line_number)
    return line_numbers or [added.first_line_number]


def _find_added_lines(project: Checkout, base_commit: str) -> Iterator[_AddedLines]:
    """Yield each run of lines that was added since `base_commit`, in tracked files and then in untracked files."""
    diff_output = project.git("diff", *_DIFF_OPTIONS, base_commit, "--")
    if diff_output is None:
        raise Unusable(f"`git diff {base_commit[:12]}` failed. Run it to see why.")
    yield from _parse_added_lines(diff_output)
    yield from _read_untracked_text_files(project)


def _parse_added_lines(diff_output: str) -> Iterator[_AddedLines]:
    """Yield the added lines of each hunk in the output of `git diff`. Binary and deleted files are skipped."""
    for file_diff in re.split(r"(?m)^diff --git ", diff_output)[1:]:
        if "\0" in file_diff:
            continue
        header, *numbers_and_bodies = re.split(_HUNK_HEADER, file_diff)
        new_file = re.search(_NEW_FILE_HEADER, header)
        if not new_file:
            continue

        path = _unquote_git_path(new_file[1])[len("b/") :]
        for first_line_number, body in zip(numbers_and_bodies[::2], numbers_and_bodies[1::2], strict=True):
            lines = [line[1:].rstrip("\r") for line in body.split("\n") if line.startswith("+")]
            yield _AddedLines(path, int(first_line_number), lines)


def _read_untracked_text_files(project: Checkout) -> Iterator[_AddedLines]:
    """Yield all the lines of each text file that git neither tracks nor ignores, unless the file is too large."""
    for path in repository.list_paths(project, "ls-files", "--others", "--exclude-standard"):
        full_path = os.path.join(project.root, path)
        if project.relative_path(path) != path:
            continue  # It is a link to somewhere else.
        if not os.path.isfile(full_path) or os.path.getsize(full_path) > files.MAX_TARGET_BYTES:
            continue
        data = files.read(full_path) or b""
        if b"\0" not in data:
            yield _AddedLines(path, 1, [line.decode(errors="replace") for line in data.splitlines()])


def _unquote_git_path(path: str) -> str:
    """Remove the quotes and escapes with which git prints an unusual file name."""
    if not path.startswith('"'):
        return path
    try:
        return str(json.loads(path))
    except ValueError:
        return path[1:-1]
