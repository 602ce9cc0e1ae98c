"""Finds the past sessions whose folder is gone, and offers those that were work on this repository."""

import os
import re
import shlex
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from claude_memory.core import projects
from claude_memory.core.known_projects import folder_of
from claude_memory.core.projects import Checkout
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, Entries
from claude_memory.store.store import Store

_ENTRIES_READ = 50  # of each folder, the latest
# One strong piece of evidence, or two weak ones.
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


class Indication(NamedTuple):
    weight: int  # negative if it speaks against
    text: str


class _GitFacts:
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
        """Commit subjects, from every line of a message, since a squash lists the subjects that it replaced."""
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


class GoneFolder(NamedTuple):
    folder: str
    entries: int
    evidence: list[str]


class Offer(NamedTuple):
    candidates: list[GoneFolder]
    command: str | None
    unplaced: int  # entries that wait in other folders that are gone


def offer(store: Store) -> Offer:
    diary = Diary(store)
    gone = {name: count for name, (count, _) in diary.by_project(EVERY_ENTRY).items() if _is_gone(store, name)}
    candidates, command = [], None
    if gone and store.checkout and not store.excludes(store.folder):
        repository = _GitFacts(store.checkout)
        if belonging := _belonging(repository, {name: _evidence_for(diary, repository, name) for name in gone}):
            candidates = [GoneFolder(name, gone[name], [piece.text for piece in belonging[name]]) for name in belonging]
            candidates.sort(key=lambda one: (-one.entries, one.folder))
            command = _command([one.folder for one in candidates], [name for name in gone if name not in belonging])
    others = gone.keys() - {one.folder for one in candidates}
    waiting = diary.by_project(EVERY_ENTRY._replace(states=PENDING))
    return Offer(candidates, command, sum(count for name, (count, _) in waiting.items() if name in others))


def _is_gone(store: Store, name: str) -> bool:
    """Whether the project is a folder that is gone. One that has a remote's name is found again by any clone."""
    return os.path.isabs(name) and name not in store.scopes and not os.path.exists(folder_of(name))


def _evidence_for(diary: Diary, repository: _GitFacts, name: str) -> list[Indication]:
    latest = diary.select(Entries(project=name), limit=_ENTRIES_READ)
    return _weigh(repository, folder_of(name), [diary.read(one.name) for one in latest if not one.problem])


def _is_enough(evidence: list[Indication]) -> bool:
    return sum(piece.weight for piece in evidence) >= STRONG


def _belonging(repository: _GitFacts, evidence: dict[str, list[Indication]]) -> dict[str, list[Indication]]:
    """The folders with enough evidence. A session that only talked leaves none, so neighbouring folders count too."""
    sure = [name for name in evidence if _is_enough(evidence[name])]
    # Lying side by side in ~/code means nothing. In `worktrees/shop` it does.
    parents = {parent for parent in map(os.path.dirname, sure) if is_named_in(repository, parent)}
    for name in evidence.keys() - sure:
        if any(projects.is_within(name, other) for other in sure):
            evidence[name].append(Indication(WEAK, "it lay inside another of these"))
        elif os.path.dirname(name) in parents:
            evidence[name].append(Indication(WEAK, "it lay beside another of these"))
    return {name: found for name, found in evidence.items() if _is_enough(found)}


def _command(folders: list[str], others: list[str]) -> str:
    if any(projects.is_within(other, folder) for other in others for folder in folders):
        return shlex.join(["claude-memory", "relocate", "--exact", *folders])
    tops = [one for one in folders if not any(one != other and projects.is_within(one, other) for other in folders)]
    return shlex.join(["claude-memory", "relocate", *tops])


def _weigh(repository: _GitFacts, folder: str, entries: list[Entry]) -> list[Indication]:
    found = (
        _by_commits(repository, entries),
        _by_files(repository, folder, entries),
        _by_branches(repository, entries),
        _by_name(repository, folder),
    )
    return [piece for piece in found if piece]


def is_named_in(repository: _GitFacts, folder: str) -> bool:
    """Whether the path names the repository, as in `shop-2`, `shop.worktrees/fix` and `workspaces/shop/lisbon`."""
    names = "|".join(map(re.escape, repository.names))
    return bool(re.search(rf"(?<![^\W_])(?:{names})(?![^\W_])", folder.lower()))


def _subject(text: str) -> str:
    return re.sub(r" \(#\d+\)$", "", text.strip().removeprefix("* "))


def _by_commits(repository: _GitFacts, entries: list[Entry]) -> Indication | None:
    """Evidence from the entries' commits that are here. A missing one says nothing: it may never have been pushed."""
    made = {_subject(line.text) for entry in entries for line in entry.of("committed")}
    telling = {subject for subject in made if len(subject.split()) >= _TELLING_WORDS}
    here = len(telling & repository.subjects) if telling else 0
    if not here:
        return None
    is_strong = here > 1 and here * 4 >= len(telling)
    return Indication(STRONG if is_strong else WEAK, f"{here} of {len(telling)} commits are here")


def _by_files(repository: _GitFacts, folder: str, entries: list[Entry]) -> Indication | None:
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
        return Indication(STRONG if here >= _SEVERAL else WEAK, text)
    if here * 5 < len(telling):
        return Indication(-WEAK, f"only {text}") if len(telling) >= _SEVERAL else None
    return Indication(WEAK, text) if here >= _SEVERAL else None


def _is_telling(path: PurePath) -> bool:
    """Whether the path can tell projects apart. Top-level files and those of tools are named alike everywhere."""
    if path.is_absolute() or len(path.parts) < 2 or path.parts[0].startswith("."):
        return False
    return len(path.parts) >= _DEEP or path.name.partition(".")[0].lower() not in _USUAL_STEMS


def _by_branches(repository: _GitFacts, entries: list[Entry]) -> Indication | None:
    own = {entry.branch for entry in entries if entry.branch.lower() not in _USUAL_BRANCHES}
    here = len(own & repository.branches) if own else 0
    return Indication(WEAK, f"{here} of {len(own)} branches are here") if here else None


def _by_name(repository: _GitFacts, folder: str) -> Indication | None:
    if os.path.basename(folder).lower() in repository.names:
        return Indication(STRONG, "it has this repository's name")
    return Indication(WEAK, "its path holds this repository's name") if is_named_in(repository, folder) else None
