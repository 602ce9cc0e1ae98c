"""git's merge driver for the rules file and the files rendered from it."""

import os
import subprocess
import tempfile
from collections.abc import Iterator

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.projects import Checkout
from claude_memory.rules import block, hand_edits, publish, render, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.sharing.team import merging, repository
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store import journal

_COMMITS_SEARCHED = 200


def drive(project: Checkout, base: str, ours: str, theirs: str, name: str) -> bool:
    """Leaves the result in `ours`, and returns whether it is clean. What it can't merge, git merges as text."""
    versions = [files.read(path) or b"" for path in (base, ours, theirs)]
    try:
        if project.holds_the_store:
            result = _merge_text(versions)
        elif name == RULES_PATH:
            was, mine, other = (RulesFile(project.rules_file, version, project.root) for version in versions)
            data, conflicts = merging.merge(was, mine, other)
            result = data, not conflicts
        else:
            result = merge_around(versions, _merged_target(project, name, versions))
    except Unusable:
        result = _merge_text(versions)
    journal.replace(ours, result[0])
    return result[1]


def merge_around(versions: list[bytes], target: Target) -> tuple[bytes, bool]:
    """Gives every version the final block, so that only the user's own text is left for git to merge."""
    base, ours, theirs = versions
    body = render.body(target.rules)
    has_block = [bool(block.split(version, target.path)) for version in versions]
    if base and block.split(ours, target.path) and block.split(theirs, target.path):
        has_block[0] = True  # Both sides started the block, which must not count as a conflict.
    pairs = zip(versions, has_block, strict=True)
    return _merge_text([block.with_body(version, body, target.path) if has else version for version, has in pairs])


def _merge_text(versions: list[bytes]) -> tuple[bytes, bool]:
    with tempfile.TemporaryDirectory() as folder:
        for name, version in zip(("base", "ours", "theirs"), versions, strict=True):
            journal.replace(os.path.join(folder, name), version)
        done = subprocess.run(["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=folder, capture_output=True)
    if not 0 <= done.returncode < 128:
        raise Unusable(f"git merge-file failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout, done.returncode == 0


def _candidates(project: Checkout, name: str) -> Iterator[tuple[str, str]]:
    """Pairs of base and theirs. git names the other commit only in a merge; a pick is a commit and its parent."""
    for variable in os.environ:
        if variable.startswith("GITHEAD_"):
            head = variable.removeprefix("GITHEAD_")
            yield (project.git("merge-base", "HEAD", head) or "").strip(), head
    not_yet_here = "--all", "--not", "HEAD", "--full-history", "--no-merges"
    log = project.git("log", *not_yet_here, f"-n{_COMMITS_SEARCHED}", "--format=%H", "--", name)
    yield from ((f"{commit}^", commit) for commit in (log or "").split())


def _merged_target(project: Checkout, name: str, versions: list[bytes]) -> Target:
    for base, theirs in _candidates(project, name):
        commits = base, "HEAD", theirs
        if [repository.blob(project, commit, name) or b"" for commit in commits] != versions:
            continue
        was, mine, other = sides = [repository.rules_at(project, commit) for commit in commits]
        merged = merging.merge(was, mine, other)
        # A line typed into a block is in no rules file, and rendering would lose it.
        lines = [line for version in versions[1:] for line in publish.body_lines(version, name)]
        rules = [rule for side in sides for rule in side.rules.values()]
        if not hand_edits.unknown(lines, rules) and not merged.conflicts:
            found = targets.of(RulesFile(project.rules_file, merged.data, project.root))
            return next((target for target in found if project.relative(target.path) == name), Target(name, []))
    raise Unusable(f"{name} can't be rendered yet.")
