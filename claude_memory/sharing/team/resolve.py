"""Finishes a merge, rebase or cherry-pick of the rules from git's stages, and renders the blocks."""

import re
from typing import NamedTuple

from claude_memory.core import files, limits
from claude_memory.core.errors import Unusable
from claude_memory.core.projects import Checkout, confine
from claude_memory.rules import block, hand_edits, publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.sharing.team import driver, merging, repository
from claude_memory.sharing.team.merging import Conflict
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move, Receipt, receipt
from claude_memory.store.store import Store

_STAGES = (":1", ":2", ":3")
_MARKER = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}|>{7} ).*\n?")


class Resolved(NamedTuple):
    resolved: list[str]
    conflicts: list[Conflict]
    left_to_you: list[str]
    receipt: Receipt


def resolve(store: Store, project: Checkout, prefer: str | None = None) -> Resolved:
    """Settles the rules and renders the blocks; with no merge, only renders. Who is left out is never decided anew."""
    repository.refuse_own_rules(project)
    unmerged = set(repository.paths_from(project, "diff", "--name-only", "--diff-filter=U"))
    unstaged = set(repository.paths_from(project, "diff", "--name-only")) - unmerged
    sides = [repository.rules_at(project, stage) for stage in _STAGES] if RULES_PATH in unmerged else []
    moves: list[Move] = []
    settled: set[str] = set()
    with Change(store, None) as change:
        found = change.read(confine(project.rules_file, project.root), limits.RULES_BYTES)
        data, conflicts = _merged(project, found, sides, prefer)
        change.write(project.rules_file, data)
        if data is not None and not conflicts:
            file = RulesFile(project.rules_file, data, project.root).require_valid()
            moves = _publish(change, project, file, sides, unmerged)
            settled = _names(project, [path for path in change.originals if not files.conflict_line(change.read(path))])
    settled -= {name for name in unmerged if _is_the_users_choice(project, name)}
    if unmerged:
        touched = unmerged | _names(project, change.written)
        _stage(project, sorted((settled & touched) - unstaged))
    return Resolved(sorted(settled & unmerged), conflicts, sorted(unmerged - settled), receipt(change, moves))


def _publish(
    change: Change, project: Checkout, file: RulesFile, sides: list[RulesFile], unmerged: set[str]
) -> list[Move]:
    def rendered(target: Target) -> tuple[bytes | None, list[str]]:
        return _rendered(change, project, target, project.relative(target.path) in unmerged)

    merged_rules = [rule for side in sides for rule in side.rules.values()]
    moves = []
    for target in targets.of(file, chosen=[]):
        _, lines = rendered(target)
        moves += hand_edits.keep(change, file, target, hand_edits.unknown(lines, merged_rules))
    # A rule typed by hand gets its id now, so that a later rewording is the same rule.
    if file.changed or any("id" not in rule for rule in file.rules.values()):
        change.write(file.path, file.render())
    for target in targets.of(file):
        output, _ = rendered(target)
        change.write(target.path, output)
        hand_edits.remember(change, file, target.rules)
    return moves


def _names(project: Checkout, paths: list[str]) -> set[str]:
    return {name for path in paths if (name := project.relative(path))}


def _is_the_users_choice(project: Checkout, name: str) -> bool:
    """Whether one side deleted a file that we did not name. If so, the user says whether it lives on."""
    was_deleted = any(repository.blob(project, stage, name) is None for stage in _STAGES[1:])
    return was_deleted and "claude-memory-" not in name


def _stage(project: Checkout, names: list[str]) -> None:
    if names and project.git("add", "--all", "--", *names) is None:
        raise Unusable(f"The files are merged, but `git add` failed. Run: git add {' '.join(names)}")


def _bare_lines(data: bytes | None) -> set[bytes]:
    return {line.strip(b" \t\r,") for line in (data or b"").splitlines()}


def _merged(
    project: Checkout, data: bytes | None, sides: list[RulesFile], prefer: str | None
) -> tuple[bytes | None, list[Conflict]]:
    if not data or not files.conflict_line(data):
        return data, []
    if not sides:
        raise Unusable(f"{RULES_PATH} holds conflict markers, but git has no conflict on record. Edit the markers out.")
    base, ours, theirs = sides
    if merging.OUR_MARKER in data:
        # These markers are ours, and the user may have settled some of them.
        ours, theirs = (RulesFile(project.rules_file, side, project.root) for side in merging.sides_of(data))
    elif _bare_lines(_MARKER.sub(b"", data)).difference(*(_bare_lines(side.data) for side in sides)):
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
        lines = [line for version in versions[1:] for line in publish.body_lines(version, target.path)]
        merged, _ = driver.merge_around(versions, target)
        return merged, lines
    without_markers = parts.head + _MARKER.sub(b"", parts.body) + parts.tail if parts else None
    return publish.updated(data, target), publish.body_lines(without_markers, target.path)
