"""Whether the sessions of a folder that is gone were work on a given repository."""

import os
import re
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from claude_memory.core.projects import Checkout
from claude_memory.store.entry import Entry

# One strong sign, or two weak ones.
WEAK, STRONG = 1, 2
_COMMITS, _GIT_SECONDS = 20_000, 10
_USUAL_BRANCHES = {"", "head", "main", "master", "trunk", "dev", "develop", "development", "staging", "production"}
# A file with such a name is found in unrelated repositories, unless it lies deep.
_USUAL_STEMS = {
    "__init__", "__main__", "app", "cli", "config", "conftest", "globals", "index", "layout", "lib", "main", "mod",
    "models", "page", "server", "settings", "types", "utils", "views",
}  # fmt: skip
_DEEP = 4
_TELLING_WORDS = 4  # "Initial commit" and "Fix a typo" are everywhere
_SEVERAL = 3


class Sign(NamedTuple):
    weight: int  # negative if it speaks against
    text: str


class Repository:
    """What git knows. Each question is put once, and only if an entry raises it."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.names = {os.path.basename(name).lower() for name in (checkout.main, checkout.remote) if name}

    def _ask(self, *arguments: str) -> str:
        return self._checkout.git(*arguments, timeout=_GIT_SECONDS) or ""

    @cached_property
    def _messages(self) -> list[str]:
        return self._ask("log", "--all", "--no-show-signature", f"--max-count={_COMMITS}", "--format=%B").split("\n")

    @cached_property
    def subjects(self) -> set[str]:
        """Every line of a message, since a squash lists the subjects that it replaced."""
        return set(map(_subject, self._messages))

    @cached_property
    def branches(self) -> set[str]:
        refs = self._ask("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
        # A branch that was deleted is still named by its merge.
        merges = (re.match(r"Merge (?:branch '([^']+)'|pull request \S+ from [^/]+/(\S+))", m) for m in self._messages)
        merged = {found[1] or found[2] for found in merges if found}
        return merged | {re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in refs}

    @cached_property
    def files(self) -> set[str]:
        return set(self._ask("ls-files", "-z").split("\0")) - {""}


def signs(repository: Repository, folder: str, entries: list[Entry]) -> list[Sign]:
    found = (
        _by_commits(repository, entries),
        _by_files(repository, folder, entries),
        _by_branches(repository, entries),
        _by_name(repository, folder),
    )
    return [sign for sign in found if sign]


def is_named_in(repository: Repository, folder: str) -> bool:
    """As in `shop-2`, `shop.worktrees/fix` and `workspaces/shop/lisbon`."""
    names = "|".join(map(re.escape, repository.names))
    return bool(re.search(rf"(?<![^\W_])(?:{names})(?![^\W_])", folder.lower()))


def _subject(text: str) -> str:
    return re.sub(r" \(#\d+\)$", "", text.strip().removeprefix("* "))


def _by_commits(repository: Repository, entries: list[Entry]) -> Sign | None:
    """A commit that is missing says nothing: it may never have been pushed."""
    made = {_subject(line.text) for entry in entries for line in entry.of("committed")}
    telling = {subject for subject in made if len(subject.split()) >= _TELLING_WORDS}
    here = len(telling & repository.subjects) if telling else 0
    if not here:
        return None
    is_strong = here > 1 and here * 4 >= len(telling)
    return Sign(STRONG if is_strong else WEAK, f"{here} of {len(telling)} commits are here")


def _by_files(repository: Repository, folder: str, entries: list[Entry]) -> Sign | None:
    edited = {PurePath(line.text) for entry in entries for line in entry.of("edited")}
    telling = [path for path in edited if _is_telling(path)]
    if not telling or not repository.files:
        return None
    # The sessions may have been started in a subfolder, which their paths then leave out.
    parts = PurePath(folder).parts
    starts = [PurePath(*parts[at:]) for at in range(1, len(parts) + 1)]
    here = max(sum((start / path).as_posix() in repository.files for path in telling) for start in starts)
    text = f"{here} of {len(telling)} edited files are here"
    if here * 2 >= len(telling):
        return Sign(STRONG if here >= _SEVERAL else WEAK, text)
    if here * 5 < len(telling):
        return Sign(-WEAK, f"only {text}") if len(telling) >= _SEVERAL else None
    return Sign(WEAK, text) if here >= _SEVERAL else None


def _is_telling(path: PurePath) -> bool:
    """Files at the top, and those of tools, have the same names everywhere."""
    if path.is_absolute() or len(path.parts) < 2 or path.parts[0].startswith("."):
        return False
    return len(path.parts) >= _DEEP or path.name.partition(".")[0].lower() not in _USUAL_STEMS


def _by_branches(repository: Repository, entries: list[Entry]) -> Sign | None:
    own = {entry.branch for entry in entries if entry.branch.lower() not in _USUAL_BRANCHES}
    here = len(own & repository.branches) if own else 0
    return Sign(WEAK, f"{here} of {len(own)} branches are here") if here else None


def _by_name(repository: Repository, folder: str) -> Sign | None:
    if os.path.basename(folder).lower() in repository.names:
        return Sign(STRONG, "it has this repository's name")
    return Sign(WEAK, "its path holds this repository's name") if is_named_in(repository, folder) else None
