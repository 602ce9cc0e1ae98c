"""Finds the past sessions whose folder is gone, and offers those that were work on this repository."""

import os
import shlex
from typing import NamedTuple

from claude_memory.core import projects
from claude_memory.core.known_projects import folder_of
from claude_memory.index.diary import EVERY_ENTRY, PENDING, Diary, Entries
from claude_memory.store.store import Store
from claude_memory.upkeep import kinship
from claude_memory.upkeep.kinship import STRONG, WEAK, Repository, Sign

_ENTRIES_READ = 50  # of each folder, the latest


class Candidate(NamedTuple):
    folder: str
    entries: int
    evidence: list[str]


class Offer(NamedTuple):
    candidates: list[Candidate]
    command: str | None
    unplaced: int  # entries that wait in other folders that are gone


def offer(store: Store) -> Offer:
    diary = Diary(store)
    gone = {name: count for name, (count, _) in diary.by_project(EVERY_ENTRY).items() if _is_gone(store, name)}
    candidates, command = [], None
    if gone and store.checkout and not store.excludes(store.folder):
        repository = Repository(store.checkout)
        if kin := _kin(repository, {name: _signs(diary, repository, name) for name in gone}):
            candidates = [Candidate(name, gone[name], [sign.text for sign in kin[name]]) for name in kin]
            candidates.sort(key=lambda one: (-one.entries, one.folder))
            command = _command([one.folder for one in candidates], [name for name in gone if name not in kin])
    others = gone.keys() - {one.folder for one in candidates}
    waiting = diary.by_project(EVERY_ENTRY._replace(states=PENDING))
    return Offer(candidates, command, sum(count for name, (count, _) in waiting.items() if name in others))


def _is_gone(store: Store, name: str) -> bool:
    """A project that has a remote's name is found again by any clone."""
    return os.path.isabs(name) and name not in store.scopes and not os.path.exists(folder_of(name))


def _signs(diary: Diary, repository: Repository, name: str) -> list[Sign]:
    latest = diary.select(Entries(project=name), limit=_ENTRIES_READ)
    return kinship.signs(repository, folder_of(name), [diary.read(one.name) for one in latest if not one.problem])


def _is_enough(signs: list[Sign]) -> bool:
    return sum(sign.weight for sign in signs) >= STRONG


def _kin(repository: Repository, signs: dict[str, list[Sign]]) -> dict[str, list[Sign]]:
    """A session that only talked leaves no sign, so its folder's neighbours speak for it."""
    sure = [name for name in signs if _is_enough(signs[name])]
    # Lying side by side in ~/code means nothing. In `worktrees/shop` it does.
    parents = {parent for parent in map(os.path.dirname, sure) if kinship.is_named_in(repository, parent)}
    for name in signs.keys() - sure:
        if any(projects.is_within(name, other) for other in sure):
            signs[name].append(Sign(WEAK, "it lay inside another of these"))
        elif os.path.dirname(name) in parents:
            signs[name].append(Sign(WEAK, "it lay beside another of these"))
    return {name: found for name, found in signs.items() if _is_enough(found)}


def _command(folders: list[str], others: list[str]) -> str:
    if any(projects.is_within(other, folder) for other in others for folder in folders):
        return shlex.join(["claude-memory", "relocate", "--exact", *folders])
    tops = [one for one in folders if not any(one != other and projects.is_within(one, other) for other in folders)]
    return shlex.join(["claude-memory", "relocate", *tops])
