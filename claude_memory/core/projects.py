"""Which project a folder belongs to, found without starting git."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cached_property

from claude_memory.core import files, known_projects, places, remotes
from claude_memory.core.errors import Unusable
from claude_memory.core.known_projects import KnownProjects

RULES_FILE = os.path.join(".claude", "memory", "rules", "rules.json")
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false")
_PATH_AS_PROJECT = rb'"project": ?("(?:/|\w:)(?:[^"\\]|\\.)*")'


class Checkout:
    def __init__(self, root: str, git_folder: str, main: str, shared_folder: str) -> None:
        self.root, self.git_folder = root, git_folder  # of this working tree
        self.main, self.shared_folder = main, shared_folder  # the same, of the one that all worktrees share
        self.rules_file = os.path.join(root, RULES_FILE)

    @cached_property
    def key(self) -> str:
        """The project: its remote's name, or without one its path."""
        return known_projects.load().key(self.main, self.remote, self.birth, self.resolved_remote)

    @cached_property
    def remote(self) -> str:
        """As it is spelt here."""
        url = remotes.origin(self.shared_folder)
        return url if url == remotes.INCLUDED else remotes.name(url, self.main)

    def resolved_remote(self) -> str:
        from claude_memory.core import remote_aliases

        def ask_git() -> str:
            return (self.git("remote", "get-url", "origin", timeout=5) or "").strip()

        others = [one.name or one.remote for one in known_projects.load().checkouts.values()]
        return remote_aliases.resolved(remotes.origin(self.shared_folder), self.main, ask_git, others)

    @property
    def birth(self) -> str:
        """Tells a repository whose remote changed from another that took its place. git writes this file only once."""
        try:
            return str(os.stat(os.path.join(self.shared_folder, "description")).st_mtime_ns)
        except OSError:
            return str(os.stat(self.shared_folder).st_ino) if os.path.isdir(self.shared_folder) else ""

    @property
    def enclosing(self) -> Checkout | None:
        """The repository in which this one is a submodule, or is nested."""
        above = os.path.dirname(self.root)
        return find(above) if above != self.root else None

    @property
    def opted_in(self) -> bool:
        return os.path.lexists(self.rules_file) and not self.holds_the_store

    @property
    def holds_the_store(self) -> bool:
        """Whether its rules file is the user's own, which is never a team's. As when ~/.claude links into dotfiles."""
        own = os.path.join(places.store_folder(), "rules", "rules.json")
        return os.path.realpath(self.rules_file) == os.path.realpath(own)

    @property
    def branch(self) -> str:
        head = _first_line(os.path.join(self.git_folder, "HEAD"))
        if head == "ref: refs/heads/.invalid":  # A reftable repository keeps HEAD elsewhere.
            return (self.git("symbolic-ref", "--quiet", "--short", "HEAD", timeout=5) or "").strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""

    def relative(self, path: str) -> str | None:
        return relative(path, self.root)

    def git(self, *arguments: str, timeout: float = 60) -> str | None:
        """What git printed, or None if it failed."""
        import subprocess

        try:
            done = subprocess.run(
                [*_GIT, *arguments], cwd=self.root, capture_output=True, timeout=timeout, stdin=subprocess.DEVNULL
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return done.stdout.decode(errors="surrogateescape") if done.returncode == 0 else None

    def commit(self, name: str) -> str | None:
        """The full id of the commit that `name` stands for, if there is one."""
        found = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return found and found.strip()


def find(folder: str) -> Checkout | None:
    if "\0" in folder:
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    root = os.path.realpath(folder)
    while True:
        marker = os.path.join(root, ".git")
        if os.path.normcase(root) == os.path.normcase(home):
            return None
        if os.path.exists(os.path.join(marker, "HEAD")):
            return Checkout(root, marker, root, marker)
        if (link := _first_line(marker)).startswith("gitdir: "):
            git_folder = os.path.join(root, link.removeprefix("gitdir: "))
            common = _first_line(os.path.join(git_folder, "commondir"))
            shared = os.path.realpath(os.path.join(git_folder, common))
            main = root if not common else os.path.dirname(shared) if os.path.basename(shared) == ".git" else shared
            return Checkout(root, git_folder, main, shared)
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)


def key_for(folder: str) -> str | None:
    """The project of something said in `folder`. A folder that is gone can't be assumed to be global."""
    if not folder:
        return None
    found = find(folder)
    return found.key if found else plain_folder(folder)


def named(name: str) -> str | None:
    """The project that a stored or typed name stands for: a remote, or a path as it was when it was first seen."""
    known = known_projects.load()
    if name in known.renamed or not os.path.isabs(name) or "\0" in name:
        return known.current(name) or None
    return key_for(name)


def checkout_of(key: str) -> Checkout | None:
    """One of the project's repositories on this machine."""
    found = (find(folder) for folder in known_projects.load().folders(key))
    return next((one for one in found if one and one.key == key), None)


def plain_folder(folder: str) -> str | None:
    """The project of a folder without git: its real path. The home folder, and those above it, are none."""
    real, home = os.path.realpath(folder), os.path.realpath(os.path.expanduser("~"))
    return None if is_within(home, real) else real


def plain_folders_up_from(folder: str) -> list[str]:
    """The folder and those above it that can be projects, since what was said in a folder holds below it."""
    found: list[str] = []
    while (key := plain_folder(folder)) and key not in found:
        found.append(key)
        folder = os.path.dirname(key)
    return found


def relative(path: str, root: str) -> str | None:
    """`path` from `root` with forward slashes, or None if it leads outside."""
    real, prefix = os.path.realpath(os.path.join(root, path)), os.path.join(root, "")
    return (
        real[len(prefix) :].replace(os.sep, "/")
        if os.path.normcase(real).startswith(os.path.normcase(prefix))
        else None
    )


def confine(path: str, root: str) -> str:
    """Returns `path`, or raises if it leads out of the repository or into .git: a repository is untrusted input."""
    inside = relative(path, root)
    if inside is None or ".git" in inside.lower().split("/"):
        raise Unusable(f"{path} leads outside the repository's files. Replace the link or path with one inside {root}.")
    return path


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is the folder or lies in it. On Windows, whatever the case and whichever slash."""
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def note_checkout(checkout: Checkout, sources: list[str], is_excluded: Callable[[str], bool]) -> None:
    """Records the checkout's remote, and those of other clones that records in `sources` still name by their paths.

    It takes no lock, as a guard may be waiting. A note that a race loses is made again by the next call.
    """
    import re

    paths = {path for source in sources for path in re.findall(_PATH_AS_PROJECT, files.read(source) or b"")}
    folders = sorted(json.loads(path.decode(errors="replace"), strict=False) for path in paths)
    known = KnownProjects(files.read(known_projects.path()))
    # Another clone of this remote may have left it since it was last used.
    related = {checkout.key, known.current(checkout.remote)}
    folders += [path for path, one in known.checkouts.items() if not one.name or known.key_of(one) in related]
    others = [found for folder in folders if (found := find(folder)) and found.main == folder]
    for one in (*others, checkout):
        if one.remote and not is_excluded(one.main) and not known.knows(one.main, one.remote, one.birth):
            known.note(one.main, one.remote, one.birth, one.resolved_remote())
    if known.checkouts != known_projects.load().checkouts:
        files.keep(known_projects.path(), known.render())
