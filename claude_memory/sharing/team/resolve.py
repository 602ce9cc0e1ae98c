"""`claude-memory resolve`: finishes the merge of the rules in a merge, rebase or cherry-pick, and renders blocks."""

import re
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.models import Rule
from claude_memory.core.projects import Checkout, require_inside_repository
from claude_memory.rules import block, hand_edits, publish, targets
from claude_memory.rules.rules_file import RulesFile
from claude_memory.rules.targets import Target
from claude_memory.sharing.team import driver, merging, repository
from claude_memory.sharing.team.merging import Conflict
from claude_memory.sharing.team.repository import RULES_PATH
from claude_memory.store.change import Change
from claude_memory.store.receipt import Receipt, RuleMove, make_receipt
from claude_memory.store.store import Store

# git's names for the three versions of a file that has a conflict.
_BASE_STAGE = ":1"
_OUR_STAGE = ":2"
_THEIR_STAGE = ":3"
_MERGE_STAGES = (_BASE_STAGE, _OUR_STAGE, _THEIR_STAGE)
_CONFLICT_MARKER_LINE = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}|>{7} ).*\n?")


class ResolveResult(NamedTuple):
    resolved: list[str]  # the paths whose conflicts are now resolved
    conflicts: list[Conflict]
    left_to_you: list[str]  # the paths that still have conflicts
    receipt: Receipt


class _RenderedTarget(NamedTuple):
    data: bytes | None  # what the instruction file should hold
    old_block_lines: list[str]  # the lines of the block, or of both sides' blocks, that `data` replaces


def resolve_rule_conflicts(store: Store, project: Checkout, prefer: str | None = None) -> ResolveResult:
    """Merge a conflicted rules file by rule, render its blocks, and stage the files that are now resolved.

    With no merge in progress, only render the blocks. Which rules are left out of a block is never decided anew.
    `prefer` is "ours" or "theirs", the side that wins a conflict within one rule.
    """
    repository.refuse_if_rules_file_is_personal(project)
    unmerged_paths = set(repository.list_paths(project, "diff", "--name-only", "--diff-filter=U"))
    unstaged_paths = set(repository.list_paths(project, "diff", "--name-only")) - unmerged_paths
    stages: list[RulesFile] = []
    if RULES_PATH in unmerged_paths:
        stages = [repository.load_rules_at(project, stage) for stage in _MERGE_STAGES]

    moves: list[RuleMove] = []
    clean_paths: set[str] = set()
    with Change(store, None) as change:
        current_data = change.read(require_inside_repository(project.rules_file, project.root), files.MAX_RULES_BYTES)
        merged_data, conflicts = _merge_conflicted_rules_file(project, current_data, stages, prefer)
        change.write(project.rules_file, merged_data)
        if merged_data is not None and not conflicts:
            rules_file = RulesFile(project.rules_file, merged_data, project.root).require_valid()
            moves = _publish_merged_rules(change, project, rules_file, stages, unmerged_paths)
            without_markers = [
                path for path in change.original_contents if not files.find_conflict_marker_line(change.read(path))
            ]
            clean_paths = _paths_relative_to_project(project, without_markers)

    # If one side deleted a file of the user's, it stays unresolved: the user decides whether to keep it.
    clean_paths -= {path for path in unmerged_paths if _is_users_file_deleted_on_one_side(project, path)}
    if unmerged_paths:
        touched_paths = unmerged_paths | _paths_relative_to_project(project, change.written_paths)
        _git_add(project, sorted((clean_paths & touched_paths) - unstaged_paths))

    return ResolveResult(
        resolved=sorted(clean_paths & unmerged_paths),
        conflicts=conflicts,
        left_to_you=sorted(unmerged_paths - clean_paths),
        receipt=make_receipt(change, moves),
    )


def _merge_conflicted_rules_file(
    project: Checkout, data: bytes | None, stages: list[RulesFile], prefer: str | None
) -> tuple[bytes | None, list[Conflict]]:
    """Return the rules file's bytes after a merge by rule, and the conflicts that remain.

    `data` is the file in the working tree, and is returned as it is if it has no conflict markers. `stages` holds
    git's base version, our version and their version.
    """
    if not data or not files.find_conflict_marker_line(data):
        return data, []
    if not stages:
        raise Unusable(f"{RULES_PATH} holds conflict markers, but git has no conflict on record. Edit the markers out.")

    base, ours, theirs = stages
    if merging.OUR_CONFLICT_MARKER in data:
        # We wrote these markers, and the user may have resolved some of the conflicts since.
        our_data, their_data = merging.split_conflict_sides(data)
        ours = RulesFile(project.rules_file, our_data, project.root)
        theirs = RulesFile(project.rules_file, their_data, project.root)
    elif _has_lines_typed_by_hand(data, stages):
        raise Unusable(
            f"{RULES_PATH} is partly merged by hand. Finish that, or start again with `git checkout -m {RULES_PATH}`."
        )
    return merging.merge_rules_files(base, ours, theirs, prefer, format_like=data)


def _has_lines_typed_by_hand(conflicted_data: bytes, stages: list[RulesFile]) -> bool:
    """True if a conflicted rules file has a line, other than a marker, that is in none of the versions being merged."""
    unexplained_lines = _lines_without_indent_or_comma(_CONFLICT_MARKER_LINE.sub(b"", conflicted_data))
    for stage in stages:
        unexplained_lines -= _lines_without_indent_or_comma(stage.data)
    return bool(unexplained_lines)


def _lines_without_indent_or_comma(json_data: bytes | None) -> set[bytes]:
    return {line.strip(b" \t\r,") for line in (json_data or b"").splitlines()}


def _publish_merged_rules(
    change: Change, project: Checkout, rules_file: RulesFile, stages: list[RulesFile], unmerged_paths: set[str]
) -> list[RuleMove]:
    """Write the merged rules into every block, after rescuing the lines that were typed into a block by hand.

    Return what became of those lines.
    """
    rules_of_all_stages: list[Rule] = []
    for stage in stages:
        rules_of_all_stages += stage.rules.values()

    moves = []
    for target in targets.find_targets(rules_file, chosen_ids=[]):
        block_lines = _render_target(change, project, target, unmerged_paths).old_block_lines
        typed_lines = hand_edits.find_unmatched_lines(block_lines, rules_of_all_stages)
        moves += hand_edits.save_unmatched_lines(change, rules_file, target, typed_lines)

    # A rule typed by hand gets its id now, so that it is still the same rule after a rewording.
    if rules_file.is_modified or any("id" not in rule for rule in rules_file.rules.values()):
        change.write(rules_file.path, rules_file.serialize())

    for target in targets.find_targets(rules_file):
        change.write(target.path, _render_target(change, project, target, unmerged_paths).data)
        hand_edits.cache_rendered_lines(change, rules_file, target.rules)
    return moves


def _render_target(change: Change, project: Checkout, target: Target, unmerged_paths: set[str]) -> _RenderedTarget:
    """Return what an instruction file should hold, and the lines of its old block. The file may have conflicts."""
    data = change.read(target.path, files.MAX_TARGET_BYTES)
    try:
        parts = block.split_at_block(data or b"", target.path)
        if parts and parts.body.count(b"<<<<<<< ") != parts.body.count(b">>>>>>> "):
            raise Unusable(
                f"{target.path}:{parts.line}: a conflict crosses the edge of the block. Edit its markers out."
            )
    except Unusable:
        if project.relative_path(target.path) not in unmerged_paths:
            raise
        return _render_target_from_stages(project, target, uses_crlf=b"\r\n" in (data or b""))

    without_markers = None
    if parts:
        without_markers = parts.head + _CONFLICT_MARKER_LINE.sub(b"", parts.body) + parts.tail
    return _RenderedTarget(
        publish.expected_target_bytes(data, target), publish.parse_block_lines(without_markers, target.path)
    )


def _render_target_from_stages(project: Checkout, target: Target, *, uses_crlf: bool) -> _RenderedTarget:
    """Merge an instruction file anew from git's three versions, since conflict markers have broken its block."""
    path = project.relative_path(target.path) or ""
    contents = [repository.read_file_at(project, stage, path) or b"" for stage in _MERGE_STAGES]
    if uses_crlf:
        contents = [data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for data in contents]
    versions = driver.FileVersions(*contents)

    block_lines = [
        *publish.parse_block_lines(versions.ours, target.path),
        *publish.parse_block_lines(versions.theirs, target.path),
    ]
    return _RenderedTarget(driver.merge_around_block(versions, target).data, block_lines)


def _paths_relative_to_project(project: Checkout, paths: list[str]) -> set[str]:
    """Return the paths relative to the project's root. Those outside the project are left out."""
    relative_paths = [project.relative_path(path) for path in paths]
    return {path for path in relative_paths if path}


def _is_users_file_deleted_on_one_side(project: Checkout, path: str) -> bool:
    """True if one side of the merge deleted the file, and it is not one that claude-memory generates and names."""
    was_deleted = any(repository.read_file_at(project, stage, path) is None for stage in (_OUR_STAGE, _THEIR_STAGE))
    return was_deleted and "claude-memory-" not in path


def _git_add(project: Checkout, paths: list[str]) -> None:
    """Stage the paths in git. Raise Unusable if that fails."""
    if not paths:
        return
    if project.git("add", "--all", "--", *paths) is None:
        raise Unusable(f"The files are merged, but `git add` failed. Run: git add {' '.join(paths)}")
