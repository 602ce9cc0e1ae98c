"""Runs a guard's own tests: the examples in its `stops` and `allows`."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import cast

from claude_memory.core import guard_fields
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import as_string_list
from claude_memory.core.models import Guard
from claude_memory.guards import describing, triggers
from claude_memory.guards.content import has_regex
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.repository import GitStatus
from claude_memory.guards.shell.command import Command
from claude_memory.text import globs

_PROJECT_ROOT = os.path.abspath("/project")
_ORDINARY_COMMIT_BODY = " -m 'The total was rounded twice, and so it was a cent out on long orders.'"
_MAX_TEXTS_SHOWN = 10


class _EmptyProject(GuardContext):
    """A project with no files, in which examples are judged."""

    def exists(self, path: str) -> bool:
        """False, since the project has no files."""
        return False

    def read_text(self, path: str) -> str:
        """Return "", since the project has no files."""
        return ""

    def expand_wildcards(self, path: str) -> list[str]:
        return [path]

    def repository(self, path: str) -> None:
        """Return None, so that git is never started."""

    def is_committed(self, path: str) -> bool:
        """True, since an example can't show that a file is new."""
        return True

    def status(self, folder: str, pathspecs: list[str] | None = None) -> GitStatus:
        """Return each file that an example's `git add` or `git commit` names as changed."""
        return GitStatus("", [], pathspecs or [], [])


def describe_failing_examples(guard: Guard) -> Iterator[str]:
    """Yield a sentence for each of the guard's own examples that it gets wrong or times out on."""
    examples = [(example, True) for example in guard.get("stops", ())]
    examples += [(example, False) for example in guard.get("allows", ())]

    for example, must_stop in examples:
        # No example shows whether its file is new or committed, so a near miss is taken to be of the other kind.
        is_about_kind_of_file = guard.get("new_files") or guard.get("committed_files")
        if not must_stop and is_about_kind_of_file and not has_regex(guard):
            continue

        try:
            verdict = _judge_example(guard, example)
        except TimeoutError:
            verdict = Verdict.UNDECIDED

        is_stopped = verdict >= Verdict.CHECK_UNPROVEN
        if verdict is Verdict.UNDECIDED:
            yield f"It timed out on {_as_code(example)}."
        elif must_stop and not is_stopped:
            yield f"It must stop {_as_code(example)}, but lets it through: {_explain_comparison(guard, example)}."
        elif is_stopped and not must_stop:
            yield f"It must allow {_as_code(example)}, but stops it: {_explain_comparison(guard, example)}."


def wrongly_matches_commit_body(guard: Guard) -> bool:
    """True if a guard that is meant for commit subjects would stop a good commit for a line of its body.

    That happens when `content` starts with `^`, which matches at every line.
    """
    if not guard.get("content", "").startswith("^"):
        return False
    subject_only_guard: Guard = guard | {"content": r"\A" + guard["content"].removeprefix("^")}

    def is_stopped_only_for_body(commit_command: str) -> bool:
        return _judge_example(guard, commit_command) > _judge_example(subject_only_guard, commit_command)

    good_commits = [example for example in guard.get("allows", ()) if Command(example).find_invocations("git commit")]
    if not any(is_stopped_only_for_body(commit + _ORDINARY_COMMIT_BODY) for commit in good_commits):
        return False

    is_meant_for_bodies = any(is_stopped_only_for_body(example) for example in guard.get("stops", ()))
    return not is_meant_for_bodies


def _judge_example(guard: Guard, example: str) -> Verdict:
    """Return the guard's verdict on one of its examples, without the conditions that an example can't show."""
    ignored_fields = set(guard_fields.CIRCUMSTANCES)
    if _shows_where_it_pushes(example):
        ignored_fields.remove("branch")
    if has_regex(guard) and "command" not in guard:
        ignored_fields |= guard_fields.FILE_CONDITIONS  # An example of text shows no file.
    elif guard_fields.is_about_carried_files(guard) and not _shows_files_carried(example):
        ignored_fields.add("paths")
    testable_guard = cast(Guard, {name: value for name, value in guard.items() if name not in ignored_fields})
    if guard_fields.is_second_look(guard):
        testable_guard.setdefault("paths", ["**"])  # Without a condition on files, it would be about the reply.
    judges = [Judge(call, _EmptyProject(_PROJECT_ROOT)) for call in _example_as_calls(guard, example)]

    if guard_fields.judges_edits_of_turn(guard):
        # Such a guard's examples are the edits after which it is owed. What it requires is no such edit.
        is_owed = any(judge.edits.that_owe(testable_guard) for judge in judges)
        is_met = any(_meets_requirement(judge, testable_guard) for judge in judges)
        if is_owed and not is_met:
            return Verdict.FIRED
        return Verdict.PASSED

    return max(judge.verdict(testable_guard) for judge in judges)


def _meets_requirement(judge: Judge, guard: Guard) -> bool:
    return bool(judge.runs_of_required_check(guard) or judge.edits.that_meet_requirement(guard))


def _shows_files_carried(example: str) -> bool:
    """True if the example is a path, or is a command line that names the files which it adds or commits."""
    line = Command(example)
    git_runs = [*line.find_invocations("git add"), *line.find_invocations("git commit")]
    return _may_be_path(example) or any(set(run.act.operands) - {"."} for run in git_runs)


def _may_be_path(example: str) -> bool:
    first_word, *other_words = example.split()
    return not other_words or "/" in first_word.removeprefix("./")


def _shows_where_it_pushes(example: str) -> bool:
    """True if the example is a `git push` that names what it pushes, other than the current branch."""
    for push in Command(example).find_invocations("git push"):
        if push.act.refspecs and "HEAD" not in push.act.operands:
            return True
        if not push.act.refspecs and "--tags" in push.act.options:
            return True
    return False


def _example_as_calls(guard: Guard, example: str) -> list[ToolCall]:
    """Return the tool calls that an example may stand for, given what kind of call the guard watches."""
    may_be_path = _may_be_path(example)
    as_command = ToolCall.shell(_PROJECT_ROOT, example)

    if "command" in guard:
        if "paths" in guard and may_be_path and not _is_required_command(guard, example):
            return [_commit_of(guard, example)]
        return [as_command]
    if "on" in guard and not guard_fields.judges_edits_of_turn(guard):
        return [ToolCall.finish(_PROJECT_ROOT, example)]

    if "tool" in guard:
        if triggers.guards_reading(guard) and not may_be_path:
            return [as_command]
        if has_regex(guard) or "paths" in guard:
            tool_name = as_string_list(guard["tool"])[0]
        else:
            tool_name = example
        return [ToolCall("other", _PROJECT_ROOT, tool_name, path=example, strings=(example,))]

    if has_regex(guard):
        return [ToolCall.write(_PROJECT_ROOT, _sample_file_name(guard), example)]

    # For a guard on paths, an example is a command that writes a file, or the file's path.
    if may_be_path:
        return [as_command, ToolCall.write(_PROJECT_ROOT, example)]
    return [as_command]


def _is_required_command(guard: Guard, example: str) -> bool:
    return any(map(Command(example).find_real_runs, guard_fields.requirements_of(guard).commands))


def _commit_of(guard: Guard, path: str) -> ToolCall:
    """Return a call that changes and commits only this file, and then runs the guard's command."""
    quoted_path = shlex.quote(path)
    command = as_string_list(guard["command"])[0]
    if command.split()[1] == "commit":
        return ToolCall.shell(_PROJECT_ROOT, f"touch {quoted_path} && git add {quoted_path} && {command}")
    return ToolCall.shell(_PROJECT_ROOT, f"touch {quoted_path} && git commit {quoted_path} && {command}")


def _sample_file_name(guard: Guard) -> str:
    """Return a name with the suffix of the guard's first path, which tells `code_only` the language of an example."""
    for glob in globs.positive_globs(guard.get("paths", [])):
        suffix = re.search(r"\.\{?(\w+)[\w,]*\}?$", glob)
        if suffix and guard.get("code_only"):
            return f"example.{suffix[1]}"
    return "file"


def _explain_comparison(guard: Guard, example: str) -> str:
    """Return a phrase that says how an example was read, and which of the guard's fields it was compared with."""
    if "command" in guard:
        return _explain_command_comparison(guard, example)
    if has_regex(guard):
        explanation = f"it was compared, as text, with {_format_fields(guard, 'content', 'lacks')}"
        if guard.get("code_only"):
            explanation += ", after its comments and strings were blanked"
        return explanation
    if "paths" in guard:
        return f"it was compared, as a path, with {_format_fields(guard, 'paths')}"
    if "tool" in guard:
        return f"it was compared, as a tool's name, with {_format_fields(guard, 'tool')}"
    return "it was compared, as a path, with any file"


def _explain_command_comparison(guard: Guard, example: str) -> str:
    """Return a phrase that says which guarded command an example runs, and what its arguments were compared with."""
    command_line = Command(example)
    invocations = []
    for guarded_command in as_string_list(guard["command"]):
        invocations += command_line.find_invocations(guarded_command)
    if not invocations:
        return f"it does not run {_format_fields(guard, 'command')}"

    explanation = f"it runs {_as_code(' '.join(invocations[0].words))}"
    conditions = _format_fields(guard, "unless", "content", "lacks", "requires", "paths")
    if not conditions:
        return explanation

    texts = []
    for invocation in invocations:
        texts += invocation.searchable_texts[:_MAX_TEXTS_SHOWN]
    return f"{explanation}; each of {', '.join(map(_as_code, texts))} was compared with {conditions}"


def _format_fields(guard: Guard, *field_names: str) -> str:
    """Return those of the named fields that the guard has, in words, such as "content `a` and lacks `b`"."""
    value_by_name = cast(dict[str, str | list[str]], guard)
    phrases = []
    for name in field_names:
        if name in value_by_name:
            values = [_as_code(value) for value in as_string_list(value_by_name[name])]
            phrases.append(f"{name} {' or '.join(values)}")
    return " and ".join(phrases)


def _as_code(text: str) -> str:
    """Return the text shortened to one line, in backticks."""
    return f"`{describing.example_on_one_line(text)}`"
