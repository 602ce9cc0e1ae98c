"""What guards ask git about a checkout. Nothing here writes to .git, and a slow git is given up on."""

from __future__ import annotations

import os

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.projects import Checkout, GitRun
from claude_memory.light_typing import NamedTuple

_GIT_SECONDS_IN_A_HOOK = 2.0
_MAX_COMMITS = 500
_USUAL_BASE_BRANCHES = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
)
_STATUS_OPTIONS = (
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=all",
)
# In the output of `git status`, how many fields stand before the path: of a changed file, and of an unmerged one.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}


class GitStatus(NamedTuple):
    """How a working tree differs from its latest commit. The paths are absolute."""

    head: str  # the commit's id, or "" before the first commit
    staged: list[str]
    unstaged: list[str]
    untracked: list[str]

    @property
    def changed_paths(self) -> list[str]:
        return list(dict.fromkeys([*self.staged, *self.unstaged, *self.untracked]))


class Repository:
    """One checkout. Paths are absolute. A method returns None if git fails or is too slow."""

    def __init__(self, checkout: Checkout, max_seconds: float = _GIT_SECONDS_IN_A_HOOK) -> None:
        self._max_seconds = max_seconds
        self.checkout = checkout
        self.has_timed_out = False
        self._begun_status: GitRun | None = None

    def begin_status(self) -> None:
        """Start git for a later `status()` of all files. That can take as long as the rest of a hook."""
        self._begun_status = GitRun(self.checkout.root, ["status", *_STATUS_OPTIONS])

    def status(self, pathspecs: list[str] | None = None) -> GitStatus | None:
        """Return the uncommitted changes: all of them, or those that match the pathspecs."""
        if self._begun_status and not pathspecs:
            output = self._wait_for(self._begun_status)
            self._begun_status = None
        else:
            output = self._git("status", *_STATUS_OPTIONS, "--", *(pathspecs or ()))
        if output is None:
            return None

        head = ""
        staged, unstaged, untracked = [], [], []
        for entry in output.split("\0"):
            if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
                head = entry.removeprefix("# branch.oid ")
            elif entry.startswith("? "):
                untracked.append(self._absolute(entry[2:]))
            elif entry[:1] in _FIELDS_BEFORE_PATH:
                path = self._absolute(entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1])
                if entry[2] != ".":
                    staged.append(path)
                if entry[3] != ".":
                    unstaged.append(path)
        return GitStatus(head, staged, unstaged, untracked)

    def ignored_among(self, paths: list[str]) -> set[str]:
        """Return those of the paths that git ignores. If it can't say, that is none."""
        path_by_question = {}
        for path in paths:
            relative_path = self.checkout.relative_path(path)
            if relative_path:
                path_by_question[f"./{relative_path}"] = path
                if not os.path.lexists(path):
                    path_by_question[f"./{relative_path}/"] = path  # It may have been a folder.
        if not path_by_question:
            return set()

        output = self._git("check-ignore", "-z", "--stdin", stdin="\0".join(path_by_question)) or ""
        return {path_by_question[answer] for answer in output.split("\0") if answer in path_by_question}

    def is_committed(self, path: str) -> bool | None:
        """True if the latest commit holds the file or folder."""
        relative_path = self.checkout.relative_path(path)
        if not relative_path:
            return False
        if "*" in relative_path and not os.path.lexists(path):
            output = self._git("ls-files", "--with-tree=HEAD", "--", relative_path)
        else:
            output = self._git("ls-tree", "--name-only", "HEAD", "--", f"./{relative_path}")
        if self.has_timed_out:
            return None
        return bool(output)

    def first_commit_time(self, path: str) -> int | None:
        """Return when the file was first committed on any branch, in seconds since 1970. None if it never was."""
        relative_path = self.checkout.relative_path(path)
        if not relative_path:
            return None
        options = ("--all", "--format=%at", "--diff-filter=A", "--no-renames")
        times = self._git("log", *options, "--", f":(literal){relative_path}") or ""
        return min(map(int, times.split()), default=None)

    def tracked_paths(self) -> list[str] | None:
        return self._list_paths("ls-files", "-z")

    def texts_at(self, commit: str, paths: list[str]) -> dict[str, str]:
        """Return what each of the files held in a commit. One that the commit lacks is left out."""
        paths = [path for path in paths if "\n" not in path]
        if not commit or not paths:
            return {}
        names = [os.path.relpath(path, self.checkout.root).replace(os.sep, "/") for path in paths]
        output = self._git("cat-file", "--batch", stdin="".join(f"{commit}:{name}\n" for name in names))
        if output is None:
            return {}

        # Each answer is a line "ID TYPE SIZE" and that many bytes, or a line that ends with "missing".
        data = output.encode(errors="surrogateescape")
        text_by_path = {}
        offset = 0
        for path in paths:
            header_end = data.index(b"\n", offset)
            size = data[offset:header_end].rpartition(b" ")[2]
            offset = header_end + 1
            if size.isdigit():
                text_by_path[path] = _decode_source(data[offset : offset + int(size)])
                offset += int(size) + 1
        return text_by_path

    def paths_changed_between(self, old_commit: str, new_commit: str) -> list[str] | None:
        return self._list_paths("diff-tree", "-r", "-z", "--name-only", old_commit, new_commit)

    def paths_committed_on_branch(self) -> list[str] | None:
        """Return the files of the current branch's own commits. On the main branch, those are the unpushed ones."""
        base_refs = (self._git("for-each-ref", "--format=%(refname)", *_USUAL_BASE_BRANCHES) or "").split()
        base_refs = [ref for ref in base_refs if ref != f"refs/heads/{self.checkout.branch}"]
        if not base_refs:
            return []
        return self._paths_in_commits("HEAD", "--not", *base_refs)

    def unpushed_paths(self, revisions: list[str]) -> list[str] | None:
        """Return the files of the commits that these revisions have and no remote has."""
        return self._paths_in_commits(*revisions, "--not", "--remotes")

    def default_push_branch(self) -> str | None:
        """Return the remote's branch to which a bare `git push` goes, if git's settings name one."""
        ref = (self._git("rev-parse", "--symbolic-full-name", "@{push}") or "").strip()
        if not ref.startswith("refs/remotes/"):
            return None
        return ref.split("/", 3)[-1]

    def local_branches(self) -> list[str]:
        return (self._git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads") or "").split()

    def _paths_in_commits(self, *revisions: str) -> list[str] | None:
        options = (f"--max-count={_MAX_COMMITS}", "-z", "--name-only", "--no-renames", "--no-show-signature")
        return self._list_paths("log", *options, "--format=", *revisions, "--")

    def _list_paths(self, *arguments: str) -> list[str] | None:
        output = self._git(*arguments)
        if output is None:
            return None
        return [self._absolute(name) for name in dict.fromkeys(output.split("\0")) if name]

    def _absolute(self, relative_path: str) -> str:
        return os.path.normpath(os.path.join(self.checkout.root, relative_path))

    def _git(self, *arguments: str, stdin: str = "") -> str | None:
        """Run git and return what it printed. After one timeout it is not run again, since a hook has few seconds."""
        if self.has_timed_out:
            return None
        return self._wait_for(GitRun(self.checkout.root, arguments), stdin)

    def _wait_for(self, run: GitRun, stdin: str = "") -> str | None:
        output = run.wait(self._max_seconds, stdin)
        self.has_timed_out = run.has_timed_out
        return output


def read_source_file(path: str) -> str | None:
    """Return a file's text, or None if it is missing, unreadable or too large."""
    try:
        data = files.read(path, files.MAX_GUARDED_FILE_BYTES)
    except (OSError, ValueError, Unusable):
        return None
    if data is None:
        return None
    return _decode_source(data)


def _decode_source(data: bytes) -> str:
    """Return a file's text as guards see it: with no BOM, and with plain line breaks."""
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
