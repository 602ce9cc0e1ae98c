"""Finds the git checkout and the project that a folder belongs to, without starting git, and compares paths."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from functools import cached_property

from claude_memory.core import files, known_projects, places, remotes
from claude_memory.core.errors import Unusable
from claude_memory.core.known_projects import KnownProjects

RULES_FILE = os.path.join(".claude", "memory", "rules", "rules.json")
_GIT_COMMAND = ("git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false")
# A record's `project` field whose value starts with / or a drive letter. The group is that JSON string, with quotes.
_PROJECT_FIELD_WITH_PATH = rb'"project": ?("(?:/|\w:)(?:[^"\\]|\\.)*")'


class GitRun:
    """One run of git, which starts at once. The caller may do other work before it waits for the result."""

    def __init__(self, folder: str, arguments: Sequence[str]) -> None:
        import subprocess

        pipe = subprocess.PIPE
        self._process = None
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                [*_GIT_COMMAND, *arguments], cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        self.has_timed_out = False

    def wait(self, timeout: float, stdin: str = "") -> str | None:
        """Return what git printed, or None if it failed or took more than `timeout` further seconds."""
        import subprocess

        if not self._process:
            return None
        with self._process as process:
            try:
                output, _ = process.communicate(os.fsencode(stdin), timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                self.has_timed_out = True
                return None
        if process.returncode != 0:
            return None
        return output.decode(errors="surrogateescape")


class Checkout:
    """A git working tree."""

    def __init__(self, root: str, git_folder: str, main_root: str, shared_git_folder: str) -> None:
        self.root = root
        self.git_folder = git_folder
        # In a linked worktree, these two are the main working tree's. Otherwise they equal the two above.
        self.main_root = main_root
        self.shared_git_folder = shared_git_folder
        self.rules_file = os.path.join(root, RULES_FILE)

    @cached_property
    def key(self) -> str:
        """Return the key of this checkout's project: its remote's name, or without a remote its path."""
        return known_projects.load().key_for_checkout(
            self.main_root, self.remote, self.repository_id, self.resolve_remote
        )

    @cached_property
    def remote(self) -> str:
        """Return the name of the `origin` remote as this checkout spells it, which may be an alias. "" if none."""
        url = remotes.read_origin_url(self.shared_git_folder)
        if url == remotes.IN_INCLUDED_CONFIG:
            return url
        return remotes.name_from_url(url, self.main_root)

    def resolve_remote(self) -> str:
        """Return the name of the `origin` remote with any alias resolved. This may start git."""
        from claude_memory.core import remote_aliases

        def ask_git_for_origin_url() -> str:
            return (self.git("remote", "get-url", "origin", timeout=5) or "").strip()

        known_remotes = [checkout.name or checkout.remote for checkout in known_projects.load().checkouts.values()]
        url = remotes.read_origin_url(self.shared_git_folder)
        return remote_aliases.resolve_remote_name(url, self.main_root, ask_git_for_origin_url, known_remotes)

    @property
    def repository_id(self) -> str:
        """Return an id that survives a change of remote, but differs for a new repository in the same folder.

        It is the modification time of .git/description, which git writes only once, or else the inode of .git.
        """
        try:
            return str(os.stat(os.path.join(self.shared_git_folder, "description")).st_mtime_ns)
        except OSError:
            if os.path.isdir(self.shared_git_folder):
                return str(os.stat(self.shared_git_folder).st_ino)
            return ""

    @property
    def enclosing_checkout(self) -> Checkout | None:
        """Return the repository in which this one is a submodule or is nested, or None."""
        parent_folder = os.path.dirname(self.root)
        if parent_folder == self.root:
            return None
        return find_checkout(parent_folder)

    @property
    def has_team_rules_file(self) -> bool:
        """True if the repository has a rules file for its team."""
        return os.path.lexists(self.rules_file) and not self.holds_personal_rules_file

    @property
    def holds_personal_rules_file(self) -> bool:
        """True if the repository's rules file is the user's personal one, as when ~/.claude links into dotfiles."""
        personal_rules_file = os.path.join(places.store_folder(), "rules", "rules.json")
        return os.path.realpath(self.rules_file) == os.path.realpath(personal_rules_file)

    @property
    def branch(self) -> str:
        """Return the name of the current branch, or "" if HEAD is detached."""
        head = _read_first_line(os.path.join(self.git_folder, "HEAD"))
        if head == "ref: refs/heads/.invalid":  # A reftable repository keeps HEAD elsewhere.
            return (self.git("symbolic-ref", "--quiet", "--short", "HEAD", timeout=5) or "").strip()
        if head.startswith("ref: "):
            return head.removeprefix("ref: refs/heads/")
        return ""

    def relative_path(self, path: str) -> str | None:
        """Return `path` relative to the checkout's root, with forward slashes, or None if it leads outside."""
        return relative_to_root(path, self.root)

    def git(self, *arguments: str, timeout: float = 60, stdin: str = "") -> str | None:
        """Run git in this checkout, and return what it printed, or None if it failed."""
        return GitRun(self.root, arguments).wait(timeout, stdin)

    def is_ignored(self, path: str) -> bool:
        """True if git ignores the file. It never ignores one that it already tracks."""
        return bool(self.git("check-ignore", "--", path))

    def resolve_commit(self, revision: str) -> str | None:
        """Return the full id of the commit that a revision names, or None if there is no such commit."""
        output = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if output is None:
            return None
        return output.strip()


def find_checkout(folder: str) -> Checkout | None:
    """Return the git checkout that contains `folder`, or None. The search upwards stops before the home folder."""
    if "\0" in folder:
        return None

    home = os.path.realpath(os.path.expanduser("~"))
    root = os.path.realpath(folder)
    while os.path.normcase(root) != os.path.normcase(home):
        dot_git = os.path.join(root, ".git")
        if os.path.exists(os.path.join(dot_git, "HEAD")):
            return Checkout(root, dot_git, root, dot_git)

        first_line = _read_first_line(dot_git)
        if first_line.startswith("gitdir: "):
            return _linked_checkout(root, os.path.join(root, first_line.removeprefix("gitdir: ")))

        if root == os.path.dirname(root):
            break
        root = os.path.dirname(root)
    return None


def _linked_checkout(root: str, git_folder: str) -> Checkout:
    """Return the Checkout for a worktree or submodule, whose `.git` is a file that points to `git_folder`."""
    common_dir = _read_first_line(os.path.join(git_folder, "commondir"))
    shared_git_folder = os.path.realpath(os.path.join(git_folder, common_dir))
    if not common_dir:  # a submodule
        main_root = root
    elif os.path.basename(shared_git_folder) == ".git":
        main_root = os.path.dirname(shared_git_folder)
    else:  # a worktree of a bare repository
        main_root = shared_git_folder
    return Checkout(root, git_folder, main_root, shared_git_folder)


def _read_first_line(path: str) -> str:
    """Return a file's first line, stripped, or "" if the file can't be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""


def key_for_folder(folder: str) -> str | None:
    """Return the key of the project that a folder belongs to, or None if it is in no project.

    A folder that no longer exists still gets a key, since what was said there can't be assumed to be global.
    """
    if not folder:
        return None
    checkout = find_checkout(folder)
    if checkout:
        return checkout.key
    return key_for_non_git_folder(folder)


def key_for_name(name: str) -> str | None:
    """Return the current key of the project that a stored or typed name means. The name is a remote or a path."""
    known = known_projects.load()
    if name in known.renamed or not os.path.isabs(name) or "\0" in name:
        return known.current_name(name) or None
    return key_for_folder(name)


def checkout_of(key: str) -> Checkout | None:
    """Return one of a project's checkouts on this machine, or None if it has none."""
    for folder in known_projects.load().folders(key):
        checkout = find_checkout(folder)
        if checkout and checkout.key == key:
            return checkout
    return None


def key_for_non_git_folder(folder: str) -> str | None:
    """Return the project key of a folder without git: its real path. None for the home folder and those above it."""
    real_folder = os.path.realpath(folder)
    home = os.path.realpath(os.path.expanduser("~"))
    if is_within(home, real_folder):
        return None
    return real_folder


def keys_for_folder_and_parents(folder: str) -> list[str]:
    """Return the project keys of a folder without git and of its parents. What is said in a folder holds below it."""
    keys: list[str] = []
    key = key_for_non_git_folder(folder)
    while key and key not in keys:
        keys.append(key)
        key = key_for_non_git_folder(os.path.dirname(key))
    return keys


def is_within(path: str, folder: str) -> bool:
    """True if `path` is the folder or lies inside it. On Windows, case and the kind of slash don't matter."""
    path_with_slash = os.path.normcase(os.path.join(path, ""))
    folder_with_slash = os.path.normcase(os.path.join(folder, ""))
    return path_with_slash.startswith(folder_with_slash)


def relative_to_root(path: str, root: str) -> str | None:
    """Return `path` relative to `root`, with links resolved and forward slashes, or None if it leads outside."""
    real_path = os.path.realpath(os.path.join(root, path))
    root_with_slash = os.path.join(root, "")
    if not os.path.normcase(real_path).startswith(os.path.normcase(root_with_slash)):
        return None
    return real_path[len(root_with_slash) :].replace(os.sep, "/")


def require_inside_repository(path: str, root: str) -> str:
    """Return `path` unchanged, or raise Unusable if it leads out of the repository or into .git.

    A repository's links and settings are untrusted input.
    """
    relative_path = relative_to_root(path, root)
    if relative_path is None or ".git" in relative_path.lower().split("/"):
        raise Unusable(f"{path} leads outside the repository's files. Replace the link or path with one inside {root}.")
    return path


def record_checkout(checkout: Checkout, record_files: list[str], is_excluded: Callable[[str], bool]) -> None:
    """Record in projects.json the remote of this checkout, and of other clones whose entry may be missing or stale.

    It takes no lock, as a guard may be waiting. An entry that is lost in a race is made again by the next call.
    """
    folders = _find_projects_named_by_path(record_files)
    known = KnownProjects(files.read(known_projects.file_path()))

    # Another clone of this remote may have changed its remote since it was last used.
    related_keys = {checkout.key, known.current_name(checkout.remote)}
    for folder, recorded in known.checkouts.items():
        if not recorded.name or known.key_of(recorded) in related_keys:
            folders.append(folder)

    other_clones = []
    for folder in folders:
        clone = find_checkout(folder)
        if clone and clone.main_root == folder:
            other_clones.append(clone)

    for clone in (*other_clones, checkout):
        if (
            clone.remote
            and not is_excluded(clone.main_root)
            and not known.is_recorded(clone.main_root, clone.remote, clone.repository_id)
        ):
            known.record_checkout(clone.main_root, clone.remote, clone.repository_id, clone.resolve_remote())

    if known.checkouts != known_projects.load().checkouts:
        files.write_best_effort(known_projects.file_path(), known.serialize())


def _find_projects_named_by_path(record_files: list[str]) -> list[str]:
    """Return, sorted, the absolute paths that records in these JSON files have as their `project`."""
    import re

    json_strings = set()
    for path in record_files:
        json_strings.update(re.findall(_PROJECT_FIELD_WITH_PATH, files.read(path) or b""))
    project_paths = [json.loads(string.decode(errors="replace"), strict=False) for string in json_strings]
    return sorted(project_paths)
