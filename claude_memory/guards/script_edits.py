"""Treats an inline script as an edit tool: takes a snapshot before its call, and returns its edits afterwards."""

from __future__ import annotations

import os

from claude_memory.core.events import ToolCall
from claude_memory.guards import snapshots
from claude_memory.guards.attribution import ScriptText
from claude_memory.guards.repository import read_source_file
from claude_memory.guards.shell import scripts
from claude_memory.guards.shell.command import Command
from claude_memory.guards.snapshots import FileChange, ScriptSnapshot
from claude_memory.light_typing import NamedTuple
from claude_memory.store.session import GuardState

_ONLY_NAMED_FILES = "so guards see a script's edits only in files that it names"
OUTSIDE_GIT = f"this folder is in no git repository, {_ONLY_NAMED_FILES}"
GIT_FAILED = f"`git status` failed or took too long, {_ONLY_NAMED_FILES}"
IN_BACKGROUND = "a script runs in the background, and guards do not see what it edits from now on"
SNAPSHOT_LOST = "a temporary file could not be kept, so guards did not see what a script edited"


class ScriptEdits(NamedTuple):
    changes: list[FileChange]  # those that it made
    likely_changes: list[FileChange]  # those that it may have made, which break no rule
    position: int  # of the script in its line
    shown_paths: set[str]  # those of the files whose paths were judged before the call, as with `sed -i`
    unchecked: str  # what could not be checked, in words for the user

    @property
    def certain_and_likely_changes(self) -> list[FileChange]:
        return [*self.changes, *self.likely_changes]


def take_snapshot(call: ToolCall, agent: str, state: GuardState, roots: list[str]) -> str:
    """If the call runs a script, save how the checkouts at these roots are now. Return what can't be checked, or ""."""
    repositories = snapshots.begin_statuses(roots)

    def real_path(path: str) -> str:
        return os.path.realpath(os.path.join(call.cwd, path))

    def read_own_file(path: str) -> str | None:
        script_path = real_path(os.path.expandvars(path))  # It may lie in $TMPDIR.
        if state.wrote_file(script_path):
            return read_source_file(script_path)
        return None

    command = Command(call.command, is_powershell=call.is_powershell)
    found = scripts.find_scripts(command, read_own_file)
    if not found:
        return ""

    snapshot = ScriptSnapshot(
        scripts=found,
        commits=bool(command.find_invocations("git commit")),
        shown_paths={real_path(write.path): bool(write.content) for write in command.writes if "$" not in write.path},
        head_by_root={},
        fingerprints={},
        texts={},
    )
    snapshots.record_files(snapshot, ScriptText(found, call.cwd).named_paths(), repositories)

    # The same call may have been refused a moment ago.
    unused_path = state.pop_snapshot_path(call.identity)
    if unused_path:
        snapshots.load_and_delete(unused_path)
    try:
        state.record_snapshot(call.identity, agent, snapshots.save(snapshot))
    except OSError:
        return SNAPSHOT_LOST

    if not roots:
        return OUTSIDE_GIT
    if len(snapshot["head_by_root"]) < len(roots):
        return GIT_FAILED
    return ""


def find_script_edits(call: ToolCall, state: GuardState) -> ScriptEdits:
    """Return what the script of a finished call has changed since its snapshot."""
    snapshot = snapshots.load_and_delete(state.pop_snapshot_path(call.identity) or "")
    if not snapshot:
        return ScriptEdits([], [], 0, set(), SNAPSHOT_LOST)

    repositories = snapshots.begin_statuses(snapshot["head_by_root"])
    __import__("claude_memory.guards.hook_tracking")  # Most scripts edit a file, so the judge loads while git runs.

    changes = snapshots.find_changes(snapshot, repositories)
    shown_paths = snapshot["shown_paths"]
    # A write whose text the line shows was judged in full before the call.
    unjudged_changes = [change for change in changes.files if not shown_paths.get(change.path)]

    found = scripts.Scripts(*snapshot["scripts"])
    attribution = ScriptText(found, call.cwd).attribute(unjudged_changes, has_head_moved=changes.has_head_moved)

    unchecked = ""
    if changes.has_git_failed:
        unchecked = GIT_FAILED
    elif call.outcome == "running" and not attribution.certain:
        unchecked = IN_BACKGROUND
    return ScriptEdits(attribution.certain, attribution.likely, found.position, set(shown_paths), unchecked)
