"""The merge driver that git runs for the rules file, and for the instruction files that hold its block."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.projects import Checkout
from claude_memory.rules import block, hand_edits, publish, render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.sharing.team import merging, repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store import journal

_MAX_COMMITS_SEARCHED = 200


class FileVersions(NamedTuple):
    """The contents of one file on the three sides of a merge."""

    base: bytes
    ours: bytes
    theirs: bytes


class FileMergeResult(NamedTuple):
    data: bytes
    is_clean: bool  # it has no conflict markers


def run_merge_driver(
    project: Checkout, base_path: str, our_path: str, their_path: str, path_in_repository: str
) -> bool:
    """Merge three versions of a file for git, write the result to `our_path`, and return True if it has no conflicts.

    A file that can't be merged by rule is merged as plain text.
    """
    versions = FileVersions(files.read(base_path) or b"", files.read(our_path) or b"", files.read(their_path) or b"")
    try:
        if project.holds_personal_rules_file:
            result = _merge_as_text(versions)
        elif path_in_repository == RULES_PATH:
            result = _merge_as_rules_file(project, versions)
        else:
            target = _find_merged_target(project, path_in_repository, versions)
            result = merge_around_block(versions, target)
    except Unusable:
        result = _merge_as_text(versions)

    journal.replace_file(our_path, result.data)
    return result.is_clean


def _merge_as_rules_file(project: Checkout, versions: FileVersions) -> FileMergeResult:
    """Parse three versions of rules.json, and merge them rule by rule."""
    base, ours, theirs = (RulesFile(project.rules_file, data, project.root) for data in versions)
    merged = merging.merge_rules_files(base, ours, theirs)
    return FileMergeResult(merged.data, is_clean=not merged.conflicts)


def merge_around_block(versions: FileVersions, target: Target) -> FileMergeResult:
    """Merge three versions of an instruction file such as CLAUDE.md, whose block should hold the target's rules.

    Each version is given the final block first, so that only the user's own text is left for git to merge.
    """
    body = render.format_block_body(target.rules)
    base, ours, theirs = versions
    base_has_block, we_have_block, they_have_block = (
        bool(block.split_at_block(data, target.path)) for data in versions
    )

    # If both sides added the block to an existing file, the base gets it too, so that this is not a conflict.
    both_sides_have_block = we_have_block and they_have_block
    base_needs_block = bool(base) and both_sides_have_block
    if base_has_block or base_needs_block:
        base = block.set_block_body(base, body, target.path)
    if we_have_block:
        ours = block.set_block_body(ours, body, target.path)
    if they_have_block:
        theirs = block.set_block_body(theirs, body, target.path)
    return _merge_as_text(FileVersions(base, ours, theirs))


def _merge_as_text(versions: FileVersions) -> FileMergeResult:
    """Merge three versions of a file line by line, with `git merge-file`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in zip(("base", "ours", "theirs"), versions, strict=True):
            journal.replace_file(os.path.join(folder, name), data)
        process = subprocess.run(["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=folder, capture_output=True)

    # The exit code is the number of conflicts, up to 127. Any other is an error.
    if not 0 <= process.returncode < 128:
        raise Unusable(f"git merge-file failed: {process.stderr.decode(errors='replace').strip()}")
    return FileMergeResult(process.stdout, is_clean=process.returncode == 0)


def _guess_commits_being_merged(project: Checkout, path: str) -> Iterator[tuple[str, str]]:
    """Yield each pair of a base commit and their commit that git may now be merging into HEAD.

    git names their commit only in a real merge, in a GITHEAD_ variable. In a rebase or a cherry-pick it is one of the
    commits that touch `path` and are not in HEAD yet, and the base is its parent.
    """
    for variable in os.environ:
        if variable.startswith("GITHEAD_"):
            their_commit = variable.removeprefix("GITHEAD_")
            base_commit = (project.git("merge-base", "HEAD", their_commit) or "").strip()
            yield base_commit, their_commit

    not_in_head = ("--all", "--not", "HEAD", "--full-history", "--no-merges")
    log = project.git("log", *not_in_head, f"-n{_MAX_COMMITS_SEARCHED}", "--format=%H", "--", path)
    for their_commit in (log or "").split():
        yield f"{their_commit}^", their_commit


def _find_merged_target(project: Checkout, path: str, versions: FileVersions) -> Target:
    """Return the target that says which rules the instruction file at `path` should hold after the merge.

    Raise Unusable if the commits being merged are not found, their rules conflict, or a block was edited by hand.
    """
    for base_commit, their_commit in _guess_commits_being_merged(project, path):
        commits = (base_commit, "HEAD", their_commit)
        versions_in_commits = [repository.read_file_at(project, commit, path) or b"" for commit in commits]
        if versions_in_commits != list(versions):
            continue

        base, ours, theirs = (repository.load_rules_at(project, commit) for commit in commits)
        merged = merging.merge_rules_files(base, ours, theirs)

        # A line typed into a block is in no rules file, and rendering the block would lose it.
        block_lines = [
            *publish.parse_block_lines(versions.ours, path),
            *publish.parse_block_lines(versions.theirs, path),
        ]
        known_rules = [*base.rules.values(), *ours.rules.values(), *theirs.rules.values()]
        if hand_edits.find_unmatched_lines(block_lines, known_rules) or merged.conflicts:
            continue

        for target in targets.find_targets(RulesFile(project.rules_file, merged.data, project.root)):
            if project.relative_path(target.path) == path:
                return target
        return Target(path, [])
    raise Unusable(f"{path} can't be rendered yet.")
