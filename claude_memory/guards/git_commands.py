"""What a `git commit` or a `git push` would carry, and to which branches a push would go."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from claude_memory.guards.context import GuardContext
from claude_memory.guards.edits import CallEdits
from claude_memory.guards.shell.command import Command, Invocation

_OPTIONS_THAT_PUSH_EVERY_BRANCH = {"--all", "--mirror"}


def push_destinations(push: Invocation, folder: str, context: GuardContext) -> list[str]:
    """Return the remote's branches that a `git push` would change. A tag is not among them."""
    act = push.act
    current_branch = push.branch or context.branch(folder)
    if act.options.keys() & _OPTIONS_THAT_PUSH_EVERY_BRANCH:
        return [current_branch, *context.local_branches(folder)]

    if not act.refspecs:
        if "--tags" in act.options:
            return []
        if push.branch:
            return [current_branch]
        return [context.default_push_branch(folder) or current_branch]

    destinations = []
    refspecs = iter(act.refspecs)
    for refspec in refspecs:
        destination = refspec.lstrip("+").rpartition(":")[2]
        destination = re.sub(r"^(?:refs/)?heads/", "", destination) or "*"  # A lone `:` pushes all matching branches.
        if refspec == "tag":
            next(refspecs, None)  # `tag NAME` pushes that tag.
        elif destination in ("HEAD", "@") or _is_filled_in_by_shell(destination):
            destinations.append(current_branch)
        elif "*" in destination:
            destinations += [name for name in context.local_branches(folder) if fnmatchcase(name, destination)]
        elif not destination.startswith("refs/"):
            destinations.append(destination)
    return destinations


def carried_paths(invocation: Invocation, call_edits: CallEdits) -> list[str]:
    """Return the files that a commit or a push would carry. For any other command, or if git can't say, return [].

    If only the shell knows in which folder it runs, that is taken to be in the call's own repository.
    """
    if invocation.act.name == "git commit":
        return _paths_in_commit(invocation, call_edits)
    if invocation.act.name != "git push":
        return []

    folder = os.path.join(call_edits.call.cwd, invocation.known_folder)
    paths = call_edits.context.unpushed_paths(folder, _pushed_revisions(invocation))
    for commit in _earlier_runs(call_edits.command, "git commit", invocation):
        paths += _paths_in_commit(commit, call_edits)
    return paths


def _paths_in_commit(commit: Invocation, call_edits: CallEdits) -> list[str]:
    """Return the files that are staged by the time that the line reaches the commit, or that the commit names."""
    line = call_edits.command
    cwd = call_edits.call.cwd
    context = call_edits.context
    folder = os.path.join(cwd, commit.known_folder)
    named_paths = pathspecs_of(commit, cwd)
    if named_paths and "--include" not in commit.act.options:
        return context.status(folder, named_paths).changed_paths

    status = context.status(folder)
    paths = list(status.staged)
    additions = _earlier_runs(line, "git add", commit)
    if "--all" in commit.act.options:
        paths += status.unstaged
    for addition in additions:
        pathspecs = pathspecs_of(addition, cwd)
        added = status
        if pathspecs:
            added = context.status(folder, pathspecs)
        paths += added.unstaged
        if "--force" in addition.act.options:
            paths += pathspecs  # git lists no file that it ignores.
        if "--update" not in addition.act.options:
            paths += added.untracked

    # git has yet to see what the line itself writes, moves or removes.
    stages_own_writes = additions or _earlier_runs(line, "git rm", commit) or _earlier_runs(line, "git mv", commit)
    if stages_own_writes or "--all" in commit.act.options:
        edits = [*call_edits.all, *call_edits.likely_by_scripts]
        written = [edit.path for edit in edits if edit.position < commit.position]
        paths += context.without_ignored([path for path in written if context.paths_in_project(path)])
    return paths


def pathspecs_of(invocation: Invocation, cwd: str) -> list[str]:
    """Return the paths that a git command names, made absolute. If only the shell knows one, return []: any file."""
    operands = invocation.act.operands
    if any(map(_is_filled_in_by_shell, [invocation.folder_as_written, *operands])) or any(
        operand.startswith(":") for operand in operands
    ):
        return []
    folder = os.path.realpath(os.path.join(cwd, invocation.known_folder))
    return [os.path.normpath(os.path.join(folder, os.path.expanduser(operand))) for operand in operands]


def _pushed_revisions(push: Invocation) -> list[str]:
    """Return git's names for the local commits that a push sends."""
    if push.act.options.keys() & _OPTIONS_THAT_PUSH_EVERY_BRANCH:
        return ["--branches"]
    if "--delete" in push.act.options:
        return []

    sources = [refspec.lstrip("+").partition(":")[0] for refspec in push.act.refspecs if refspec != "tag"]
    # A branch that this line makes does not exist yet. No source may be read as an option.
    known_sources = [name for name in sources if name != push.branch and name[:1].isalnum()]
    if not sources or len(known_sources) < len(sources):
        known_sources.append("HEAD")
    return known_sources


def _earlier_runs(line: Command, command: str, later_run: Invocation) -> list[Invocation]:
    return [run for run in line.find_invocations(command) if run.position < later_run.position]


def _is_filled_in_by_shell(word: str) -> bool:
    return "$" in word or "`" in word or "{" in word
