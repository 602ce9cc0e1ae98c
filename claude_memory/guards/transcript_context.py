"""The context in which a replay judges a past call."""

import os
from functools import cache

from claude_memory.core import clock, projects
from claude_memory.guards import git_commands
from claude_memory.guards.context import GuardContext
from claude_memory.guards.judge import Judge
from claude_memory.guards.repository import GitStatus, Repository
from claude_memory.guards.user_requests import TurnRequests, UserRequest


class TranscriptContext(GuardContext):
    """The files, the branch and the user's requests as the transcript shows them, up to the call that is judged.

    git is asked only what it can say of the past: when a file was first committed, and whether it is ignored.
    """

    def __init__(self) -> None:
        super().__init__(None)
        self.call_time = ""
        self.recorded_branch = ""
        self.requests = TurnRequests()
        self.known_files: set[str] = set()
        self._text_by_path: dict[str, str] = {}  # what the session wrote, which may be only parts of the file
        # The session's edits, as ordered sets.
        self._uncommitted_paths: dict[str, None] = {}
        self._staged_paths: dict[str, None] = {}
        self._unpushed_paths: dict[str, None] = {}

    def branch(self, folder: str) -> str:
        """Return the branch that the transcript last recorded, whatever the folder."""
        return self.recorded_branch

    def exists(self, path: str) -> bool:
        """True if the transcript has shown the file so far. The client reads a file before it changes one."""
        return os.path.normpath(path) in self.known_files

    def read_text(self, path: str) -> str:
        """Return what the session has written to the file."""
        return self._text_by_path.get(os.path.normpath(path), "")

    def expand_wildcards(self, path: str) -> list[str]:
        return [path]

    def user_asked_for(self, request: UserRequest) -> bool:
        return self.requests.has_request(request)

    def is_committed(self, path: str) -> bool:
        """True if git's history has the file from before the call."""
        if not self.root or not self.call_time:
            return False
        commit_time = _first_commit_time(self.root, os.path.normpath(path))
        return commit_time is not None and commit_time <= clock.parse(self.call_time).timestamp()

    def without_ignored(self, paths: list[str]) -> list[str]:
        """Return the paths that git does not ignore today."""
        if not self.root or not paths:
            return paths
        return [path for path in paths if not _is_ignored(self.root, os.path.normpath(path))]

    def status(self, folder: str, pathspecs: list[str] | None = None) -> GitStatus:
        """Return the session's uncommitted edits, or those of them under the pathspecs."""
        paths = list(self._uncommitted_paths)
        if pathspecs:
            paths = [path for path in paths if any(projects.is_within(path, pathspec) for pathspec in pathspecs)]
        staged_paths = [path for path in paths if path in self._staged_paths]
        return GitStatus(head="", staged=staged_paths, unstaged=paths, untracked=[])

    def paths_changed_on_branch(self, folder: str) -> list[str]:
        """Return none. The session's own edits are recorded with its checks, and earlier ones are not known."""
        return []

    def unpushed_paths(self, folder: str, revisions: list[str]) -> list[str]:
        """Return the files that the session has committed since its last push."""
        return list(self._unpushed_paths)

    def default_push_branch(self, folder: str) -> str | None:
        return None

    def local_branches(self, folder: str) -> list[str]:
        return []

    def apply_call(self, judge: Judge) -> None:
        """Record what a successful call did to the files: its edits, and then any commit or push."""
        for edit in judge.edits.all:
            path = os.path.normpath(edit.path)
            if edit.removes:
                self.known_files.discard(path)
                self._text_by_path.pop(path, None)
            else:
                self.known_files.add(path)
                self._text_by_path[path] = judge.edits.change_of(edit).file_after
            if self.paths_in_project(path):
                self._uncommitted_paths[path] = None

        for addition in judge.command.find_invocations("git add"):
            added = self.status(judge.call.cwd, git_commands.pathspecs_of(addition, judge.call.cwd))
            self._staged_paths |= dict.fromkeys(added.unstaged)
        for commit in judge.command.find_invocations("git commit"):
            for path in git_commands.carried_paths(commit, judge.edits):
                self._uncommitted_paths.pop(path, None)
                self._staged_paths.pop(path, None)
                self._unpushed_paths[path] = None
        if judge.command.find_invocations("git push"):
            self._unpushed_paths = {}


# These are kept for the whole process, since many sessions edit the same files.


@cache
def _repository_at(root: str) -> Repository | None:
    checkout = projects.find_checkout(root)
    if not checkout:
        return None
    return Repository(checkout)


@cache
def _first_commit_time(root: str, path: str) -> int | None:
    repository = _repository_at(root)
    if not repository:
        return None
    return repository.first_commit_time(path)


@cache
def _tracked_paths(root: str) -> frozenset[str]:
    repository = _repository_at(root)
    if not repository:
        return frozenset()
    return frozenset(repository.tracked_paths() or ())


@cache
def _is_ignored(root: str, path: str) -> bool:
    repository = _repository_at(root)
    if not repository or path in _tracked_paths(root):
        return False
    return bool(repository.ignored_among([path]))
