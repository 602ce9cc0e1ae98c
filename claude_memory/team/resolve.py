"""Finishes a merge, rebase or cherry-pick of the rules: as git's merge driver, or afterwards from its stages."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

from claude_memory import limits
from claude_memory.errors import Unusable
from claude_memory.rules import block, publish, render, targets
from claude_memory.rules.targets import Target
from claude_memory.store import files, journal
from claude_memory.store.project import Project, confine
from claude_memory.store.rules_file import RulesFile
from claude_memory.team import merging, repository
from claude_memory.team.repository import RULES_PATH

_STAGES = (":1", ":2", ":3")
_MARKERS = (b"<<<<<<< ", b"||||||| ", b"=======", b">>>>>>> ")
_VERSIONS_SEARCHED = 100


def _has_markers(data: bytes | None) -> bool:
    return b"\n<<<<<<< " in b"\n" + (data or b"")


def resolve(project: Project, prefer: str | None = None) -> dict[str, Any]:
    """With no merge under way, it only renders the blocks from the rules file."""
    unmerged = set((project.git("diff", "--name-only", "--diff-filter=U", "-z") or "").split("\0")) - {""}
    unstaged = set((project.git("diff", "--name-only", "-z") or "").split("\0")) - unmerged
    data = files.read(confine(project.rules_file, project.root), limits.RULES_BYTES)
    outputs: dict[str, bytes | None] = {}
    sides = [repository.rules_at(project, stage) for stage in _STAGES] if RULES_PATH in unmerged else []
    if sides and _has_markers(data):
        data, conflicts = merging.merge(sides[0], sides[1], sides[2], prefer)
        if conflicts:
            journal.replace(project.rules_file, data)
            return {
                "resolved": [],
                "files": [project.rules_file],
                "conflicts": conflicts,
                "left_to_you": sorted(unmerged),
                "kept_lines": [],
            }
        outputs[project.rules_file] = data
    elif _has_markers(data):
        raise Unusable(
            f"{RULES_PATH} holds conflict markers, but git has no conflict on record. Check out a good version, "
            "or edit the markers out."
        )
    file = RulesFile(project.rules_file, data, project.root).require_valid()
    known = {render.line(rule) for one in (file, *sides, *_committed(project, 3)) for rule in one.rules.values()}
    kept: list[str] = []
    for target in targets.of(file):
        outputs[target.path] = _resolved(
            project, target, (project.relative(target.path) or "") in unmerged, known, kept
        )
    written = [path for path, output in outputs.items() if output != files.read(path)]
    for path in written:
        journal.replace(path, outputs[path])
    clean = {
        project.relative(path) or "" for path in (project.rules_file, *outputs) if not _has_markers(files.read(path))
    }
    staged = sorted(clean & (unmerged | {project.relative(path) for path in written if unmerged}) - unstaged)
    if staged and project.git("add", "--all", "--", *staged) is None:
        raise Unusable(f"The files are merged, but `git add` failed. Run: git add {' '.join(staged)}")
    return {
        "resolved": sorted(clean & unmerged),
        "files": written,
        "conflicts": [],
        "left_to_you": sorted(unmerged - clean),
        "kept_lines": kept,
    }


def _resolved(project: Project, target: Target, is_unmerged: bool, known: set[str], kept: list[str]) -> bytes | None:
    data = files.read(target.path, limits.TARGET_BYTES)
    try:
        parts = block.split(data or b"", target.path)
        if parts and parts.body.count(b"<<<<<<< ") != parts.body.count(b">>>>>>> "):
            raise Unusable(
                f"{target.path}:{parts.line}: a conflict crosses the edge of the block. Edit its markers out."
            )
    except Unusable:
        if not is_unmerged:
            raise
        name = project.relative(target.path) or ""
        versions = [repository.blob(project, stage, name) or b"" for stage in _STAGES]
        if data and b"\r\n" in data:
            versions = [version.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for version in versions]
        strays = [line for version in versions[1:] for line in _strays(version, target, known)]
        data = _merge_around(versions, target)[0]
    else:
        strays = _strays(data, target, known)
        data = publish.updated(data, target)
    if strays and (parts := block.split(data or b"", target.path)):
        # With no store at hand, a line that someone typed into the block is kept just below it.
        kept += [line.decode(errors="replace").strip() for line in dict.fromkeys(strays)]
        end, *rest = parts.tail.splitlines(keepends=True)
        data = (
            parts.head
            + parts.body
            + end
            + (b"" if end.endswith(b"\n") else b"\n")
            + b"".join([*dict.fromkeys(strays), *rest])
        )
    return data


def _strays(data: bytes | None, target: Target, known: set[str]) -> list[bytes]:
    parts = block.split(data or b"", target.path)
    ours = known | {"", *render.frame().splitlines()}
    return [
        line
        for line in (parts.body.splitlines(keepends=True) if parts else ())
        if not line.startswith(_MARKERS) and line.decode(errors="replace").strip() not in ours
    ]


def _merge_around(versions: list[bytes], target: Target) -> tuple[bytes, bool]:
    """Gives every version the final block, so that only the user's own text is left for git to merge."""
    body = render.body(target.rules)
    added_by_both = all(block.split(version, target.path) for version in versions[1:])
    return _merge_text(
        [
            block.with_body(version, body, target.path)
            if added_by_both and version or block.split(version, target.path)
            else version
            for version in versions
        ]
    )


def _merge_text(versions: list[bytes]) -> tuple[bytes, bool]:
    with tempfile.TemporaryDirectory() as folder:
        for name, version in zip(("base", "ours", "theirs"), versions, strict=True):
            journal.replace(os.path.join(folder, name), version)
        done = subprocess.run(["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=folder, capture_output=True)
    if not 0 <= done.returncode < 128:
        raise Unusable(f"git merge-file failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout, done.returncode == 0


def _committed(project: Project, limit: int) -> Iterator[RulesFile]:
    """Versions of the rules file: those of the commits being merged, then recent ones on any branch."""
    heads = [
        "HEAD",
        *(name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")),
        "MERGE_HEAD",
        "REBASE_HEAD",
        "CHERRY_PICK_HEAD",
    ]
    recent = (
        project.git("log", "--all", "--full-history", f"-n{limit}", "--format=%H", "--", RULES_PATH) or ""
    ).split()
    for revision in heads + recent:
        try:
            if (file := repository.rules_at(project, revision)).data and not file.problems:
                yield file
        except Unusable:
            continue


def drive(project: Project, base: str, ours: str, theirs: str, name: str) -> bool:
    """git's merge driver: leaves the result in `ours`, and returns whether it is clean."""
    versions = [files.read(path) or b"" for path in (base, ours, theirs)]
    try:
        if name == RULES_PATH:
            was, mine, other = (RulesFile(name, version, project.root) for version in versions)
            data, conflicts = merging.merge(was, mine, other)
            result = data, not conflicts
        else:
            result = _merge_around(versions, _merged_target(project, name, versions))
    except Unusable:
        result = _merge_text(versions)
    journal.replace(ours, result[0])
    return result[1]


def _merged_target(project: Project, name: str, versions: list[bytes]) -> Target:
    """git does not tell a driver which commits it is merging, so each side's rules are found by their block."""

    def target_of(file: RulesFile) -> Target:
        return next((target for target in targets.of(file) if project.relative(target.path) == name), Target(name, []))

    wanted = [publish.body_lines(version, name) for version in versions]
    found: list[RulesFile | None] = [None if lines else RulesFile(name, None, project.root) for lines in wanted]
    for file in _committed(project, _VERSIONS_SEARCHED):
        lines = [render.line(rule) for rule in target_of(file).rules]
        found = [known or (file if lines == side else None) for known, side in zip(found, wanted, strict=True)]
        if all(found):
            break
    base, ours, theirs = found
    if not (base and ours and theirs) or (merged := merging.merge(base, ours, theirs)).conflicts:
        raise Unusable(f"{name} can't be rendered yet.")
    return target_of(RulesFile(name, merged.data, project.root))
