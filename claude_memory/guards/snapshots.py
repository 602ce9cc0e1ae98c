"""Finds what changed in a project while a script ran, by a snapshot before the call and a second look at git after it.

git holds the earlier text of every clean file. The snapshot holds that of the others, and of the files that the script
names. It lies in the temporary folder, where only the user can read it, until the call or the turn ends.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable

from claude_memory.core import files, projects
from claude_memory.guards.repository import GitStatus, Repository, read_source_file
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple, TypedDict

if TYPE_CHECKING:
    from claude_memory.guards.shell.scripts import Scripts

_MAX_CHARACTERS_COPIED = 16 * files.MB
_MAX_FILES_COPIED = 300
# Of more changed files than this, a guard sees only the paths.
_MAX_CHANGED_FILES_READ = 2_000


class ScriptSnapshot(TypedDict):
    """How things were before a call that runs a script, and what its line shows."""

    scripts: Scripts
    commits: bool  # the line runs `git commit`
    shown_paths: dict[str, bool]  # the files that the line shows a write to, and whether it shows the text too
    head_by_root: dict[str, str]  # for each checkout that git answered for
    fingerprints: dict[str, str]  # of the uncommitted files, and of those that the script names
    texts: dict[str, str]  # of the same files, unless they are missing or too large


class FileChange(NamedTuple):
    path: str
    existed: bool
    exists: bool
    text_before: str | None  # None if the file was missing, or is too large or no text
    text_after: str | None


class Changes(NamedTuple):
    files: list[FileChange]
    has_head_moved: bool
    has_git_failed: bool


def begin_statuses(roots: Iterable[str]) -> list[Repository]:
    """Return the repositories at these roots, with `git status` already running in each."""
    repositories = []
    for root in roots:
        checkout = projects.find_checkout(root)
        if checkout and checkout.root == root:
            repositories.append(Repository(checkout))
            repositories[-1].begin_status()
    return repositories


def record_files(snapshot: ScriptSnapshot, named_paths: list[str], repositories: list[Repository]) -> None:
    """Add to the snapshot the named files, and the uncommitted files of the repositories."""
    paths = list(named_paths)
    for repository in repositories:
        status = repository.status()
        if status:
            snapshot["head_by_root"][repository.checkout.root] = status.head
            paths += status.changed_paths

    characters_left = _MAX_CHARACTERS_COPIED
    for path in dict.fromkeys(paths):
        fingerprint = _fingerprint(path)
        snapshot["fingerprints"][path] = fingerprint
        has_room = characters_left > 0 and len(snapshot["texts"]) < _MAX_FILES_COPIED
        if has_room and fingerprint != files.MISSING_FILE_FINGERPRINT:
            text = read_source_file(path)
            if text is not None:
                snapshot["texts"][path] = text
                characters_left -= len(text)


def save(snapshot: ScriptSnapshot) -> str:
    """Write the snapshot to a new temporary file, and return its path."""
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="claude-memory-")
    with open(descriptor, "wb") as file:
        file.write(files.encode_json_line(snapshot))
    return path


def load_and_delete(path: str) -> ScriptSnapshot | None:
    """Return the snapshot that was saved at the path, or None if it is gone."""
    with contextlib.suppress(OSError, ValueError):
        data = files.read(path) or b""
        os.remove(path)
        snapshot: ScriptSnapshot = json.loads(data)
        return snapshot
    return None


def find_changes(snapshot: ScriptSnapshot, repositories: list[Repository]) -> Changes:
    """Return the files that differ from the snapshot, whoever changed them."""
    changes = [_change_since_snapshot(snapshot, path) for path in snapshot["fingerprints"]]
    has_head_moved = False
    has_git_failed = False

    for repository in repositories:
        status = repository.status()
        old_head = snapshot["head_by_root"][repository.checkout.root]
        if status:
            has_head_moved = has_head_moved or status.head != old_head
            changes += _changes_to_clean_files(snapshot, repository, old_head, status)
        else:
            has_git_failed = True
    return Changes([change for change in changes if change], has_head_moved, has_git_failed)


def _change_since_snapshot(snapshot: ScriptSnapshot, path: str) -> FileChange | None:
    old_fingerprint = snapshot["fingerprints"][path]
    fingerprint = _fingerprint(path)
    text_before = snapshot["texts"].get(path)
    if fingerprint == old_fingerprint and (text_before is None or files.is_fingerprint_reliable(fingerprint)):
        return None

    text_after = read_source_file(path)
    if (text_after is not None and text_after == text_before) or os.path.isdir(path):
        return None
    existed = old_fingerprint != files.MISSING_FILE_FINGERPRINT
    return FileChange(path, existed, fingerprint != files.MISSING_FILE_FINGERPRINT, text_before, text_after)


def _changes_to_clean_files(
    snapshot: ScriptSnapshot, repository: Repository, old_head: str, status: GitStatus
) -> list[FileChange]:
    """Return the changes to the checkout's files that were as committed when the snapshot was taken."""
    # After a checkout or a pull, what came with the new commit is no change.
    base_commit = status.head
    paths = status.changed_paths
    if snapshot["commits"] and old_head and status.head != old_head:
        base_commit = old_head
        paths += repository.paths_changed_between(old_head, status.head) or []
    paths = [path for path in dict.fromkeys(paths) if path not in snapshot["fingerprints"] and not os.path.isdir(path)]

    text_after_by_path = {path: read_source_file(path) for path in paths[:_MAX_CHANGED_FILES_READ]}
    untracked_paths = set(status.untracked)
    # A file that is too large now is not read from git either.
    wanted_paths = [
        path
        for path, text in text_after_by_path.items()
        if path not in untracked_paths and (text is not None or not os.path.lexists(path))
    ]
    text_before_by_path = repository.texts_at(base_commit, wanted_paths)
    absent_from_commit = set(wanted_paths) - text_before_by_path.keys()
    if repository.has_timed_out:
        absent_from_commit = set()

    changes = []
    for path in paths:
        existed = path not in untracked_paths and path not in absent_from_commit
        text_before = text_before_by_path.get(path)
        text_after = text_after_by_path.get(path)
        if text_before is None or text_before != text_after:
            changes.append(FileChange(path, existed, os.path.lexists(path), text_before, text_after))
    return changes


def _fingerprint(path: str) -> str:
    try:
        return files.fingerprint(path)
    except (OSError, ValueError):  # A script's word may be too long to be a path.
        return files.MISSING_FILE_FINGERPRINT
