"""Finishes a merge, rebase or cherry-pick of the rules from git's stages, and renders the blocks."""

import re
from typing import Any

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move, receipt
from claude_memory.core import files, limits
from claude_memory.core.errors import Unusable
from claude_memory.core.projects import Checkout, confine
from claude_memory.rules import block, publish, render, targets
from claude_memory.rules.targets import Target
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store
from claude_memory.team import driver, merging, repository
from claude_memory.team.repository import RULES_PATH

_STAGES = (":1", ":2", ":3")
_MARKER = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}|>{7} ).*\n?")


def resolve(store: Store, project: Checkout, prefer: str | None = None) -> dict[str, Any]:
    """With no merge under way, it only renders. Who is left out of the block is never decided anew."""
    unmerged = set((project.git("diff", "--name-only", "--diff-filter=U", "-z") or "").split("\0")) - {""}
    unstaged = set((project.git("diff", "--name-only", "-z") or "").split("\0")) - unmerged
    sides = [repository.rules_at(project, stage) for stage in _STAGES] if RULES_PATH in unmerged else []
    moves: list[Move] = []
    settled = set()
    with Change(store, None) as change:
        data, conflicts = _merged(
            project, change.read(confine(project.rules_file, project.root), limits.RULES_BYTES), sides, prefer
        )
        if conflicts or data is None:
            change.write(project.rules_file, data)
        else:
            file = RulesFile(project.rules_file, data, project.root).require_valid()
            # A rule typed by hand gets its id now, so that a later rewording is the same rule.
            change.write(file.path, file.render() if any("id" not in rule for rule in file.rules.values()) else data)
            known = {render.line(rule) for one in (file, *sides) for rule in one.rules.values()}
            for target in targets.of(file):
                output, lines = _rendered(change, project, target, project.relative(target.path) in unmerged)
                moves += publish.rescue(change, file, target.path, [line for line in lines if line not in known])
                change.write(target.path, output)
            settled = {
                project.relative(path) or "" for path in change.originals if not files.conflict_line(change.read(path))
            }
    # Whether a file that one side deleted should live on is the user's to say.
    settled -= {
        name
        for name in unmerged
        if any(repository.blob(project, stage, name) is None for stage in _STAGES[1:]) and "claude-memory-" not in name
    }
    staged = sorted(
        settled & (unmerged | {project.relative(path) for path in change.written if unmerged}) - unstaged - {""}
    )
    if staged and project.git("add", "--all", "--", *staged) is None:
        raise Unusable(f"The files are merged, but `git add` failed. Run: git add {' '.join(staged)}")
    return {
        "resolved": sorted(settled & unmerged),
        "conflicts": conflicts,
        "left_to_you": sorted(unmerged - settled),
        "receipt": receipt(change, moves),
    }


def _merged(
    project: Checkout, data: bytes | None, sides: list[RulesFile], prefer: str | None
) -> tuple[bytes | None, list[dict[str, Any]]]:
    if not data or not files.conflict_line(data):
        return data, []
    if not sides:
        raise Unusable(f"{RULES_PATH} holds conflict markers, but git has no conflict on record. Edit the markers out.")
    base, ours, theirs = sides
    if merging.OUR_MARKER in data:
        # These markers are ours, and the user may have settled some of them.
        ours, theirs = (RulesFile(project.rules_file, side, project.root) for side in merging.sides_of(data))
    elif {line.strip(b" \t\r,") for line in _MARKER.sub(b"", data).splitlines()} - {
        line.strip(b" \t\r,") for side in sides for line in (side.data or b"").splitlines()
    }:
        raise Unusable(
            f"{RULES_PATH} is partly merged by hand. Finish that, or start again with `git checkout -m {RULES_PATH}`."
        )
    return merging.merge(base, ours, theirs, prefer, like=data)


def _rendered(change: Change, project: Checkout, target: Target, is_unmerged: bool) -> tuple[bytes | None, list[str]]:
    """The target's new bytes, and the lines of the blocks that they replace."""
    data = change.read(target.path, limits.TARGET_BYTES)
    try:
        parts = block.split(data or b"", target.path)
        if parts and parts.body.count(b"<<<<<<< ") != parts.body.count(b">>>>>>> "):
            raise Unusable(
                f"{target.path}:{parts.line}: a conflict crosses the edge of the block. Edit its markers out."
            )
    except Unusable:
        if not is_unmerged:
            raise
        versions = [repository.blob(project, stage, project.relative(target.path) or "") or b"" for stage in _STAGES]
        if data and b"\r\n" in data:
            versions = [version.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for version in versions]
        return driver.merge_around(versions, target)[0], [
            line for version in versions[1:] for line in publish.body_lines(version, target.path)
        ]
    without_markers = parts and parts.head + _MARKER.sub(b"", parts.body) + parts.tail
    return publish.updated(data, target), publish.body_lines(without_markers or None, target.path)
