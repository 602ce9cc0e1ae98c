"""Gives this project all that was remembered under another path or name."""

import os
from typing import NamedTuple

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Receipt, receipt
from claude_memory.core import known_projects, projects, remotes
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.known_projects import folder_of
from claude_memory.index import surveys
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import EVERY_ENTRY, Diary, Entries
from claude_memory.index.filters import EVERYTHING
from claude_memory.rules import membership
from claude_memory.store.store import Store
from claude_memory.upkeep import rehoming


class Relocated(NamedTuple):
    outcome: str
    patterns: int
    entries: int
    projects: list[str]
    left_alone: list[str]  # other repositories that lie, or lay, under an old path
    unmatched: list[str]
    receipt: Receipt


class _Found(NamedTuple):
    projects: set[str]
    left: set[str]
    entries: list[str]  # beside those of `projects`


def relocate(store: Store, olds: list[str], retire: bool = False, exact: bool = False) -> Relocated:
    """Moves the patterns, private rules and diary of the projects in `olds`, or retires their patterns."""
    new = "" if retire else _destination(store)
    with store:
        diary = Diary(store)
        with Change(store, "relocate") as change:
            catalog = Catalog(store, all_projects=True)
            stored = {*surveys.project_names(catalog), *diary.by_project(EVERY_ENTRY)} - {""}
            others = stored - set(known_projects.load().names(new))
            found = {old: _find(diary, old, others, exact) for old in olds}
            moved = {name for one in found.values() for name in one.projects}
            left = sorted({name for one in found.values() for name in one.left} - moved)
            ids = {memory.id for name in moved for memory in catalog.select(EVERYTHING._replace(project=name))}
            for identifier in sorted(ids):
                _move_pattern(change, identifier, new)
            entries = 0
            if not retire:
                names = [listed.name for listed in diary.select(EVERY_ENTRY) if listed.project in moved]
                names += [name for one in found.values() for name in one.entries]
                entries = rehoming.entries(change, diary, dict.fromkeys(names, new))
                rehoming.pages(change, moved, new)
            if not (ids or entries):
                raise _nothing_found(olds, left, retire)
    unmatched = [old for old, one in found.items() if not any(one)]
    outcome = "retired" if retire else "moved"
    return Relocated(outcome, len(ids), entries, sorted(moved), left, unmatched, receipt(change, []))


def _destination(store: Store) -> str:
    if not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this in the project's new place.")
    store.refuse_if_excluded(store.folder)
    return store.project_key


def _find(diary: Diary, old: str, stored: set[str], exact: bool) -> _Found:
    known = known_projects.load()
    if not old.strip():
        raise BadInput("Give a path, or a project's name.")
    if not os.path.isabs(old):
        meant = {known.current(old), known.current(remotes.name(old if ":" in old else f"https://{old}"))}
        if named := {name for name in stored if known.current(name) in meant}:
            return _Found(named, set(), [])
    path = os.path.realpath(os.path.expanduser(old))
    if not projects.plain_folder(path):
        raise BadInput(f"All of your projects lie under {path}. Name the folder where this one was.")
    found = _Found(set(), set(), _strays(diary, path, stored, exact))
    for name in stored:
        folders = [name, folder_of(name)] if os.path.isabs(name) else known.folders(known.current(name))
        if any(_is_meant(folder, path, exact) for folder in folders):
            (found.left if _is_another_repository(name, folders, path) else found.projects).add(name)
    return found


def _is_meant(folder: str, path: str, exact: bool) -> bool:
    return folder == path if exact else projects.is_within(folder, path)


def _is_another_repository(name: str, folders: list[str], path: str) -> bool:
    if not os.path.isabs(name):
        # Its remote says what it is, even with no clone left, unless its very folder is named.
        return path not in folders or bool(projects.checkout_of(known_projects.load().current(name)))
    living = projects.find(folder_of(name))
    return bool(living and living.root != path and projects.is_within(living.root, path))


def _strays(diary: Diary, path: str, stored: set[str], exact: bool) -> list[str]:
    """With its folder gone, an entry counts for whichever repository lies around that folder."""
    around = None if os.path.exists(path) else projects.find(path)
    if not around or around.key not in stored:
        return []
    entries = (diary.read_whole(one.name) for one in diary.select(Entries(project=around.key)) if not one.problem)
    return [one.name for one in entries if not one.repository and _is_meant(one.folder, path, exact)]


def _move_pattern(change: Change, identifier: str, new: str) -> None:
    """With no new project, it is retired."""
    pattern, rules = membership.local(change, identifier), change.rules().rules
    if not new:
        change.put(pattern | {"active": False})
        rules.pop(identifier, None)
        return
    change.put(pattern | {"project": new})
    if identifier in rules:
        rules[identifier] = rules[identifier] | {"project": new}


def _nothing_found(olds: list[str], left: list[str], retire: bool) -> NotFound:
    fix = "`claude-memory list-patterns --all-projects` shows each pattern's project."
    if left:
        fix = f"Other repositories were left alone: {', '.join(left)}. To take one, give it by that name."
    return NotFound(f"Nothing of {', '.join(olds)} is left to {'retire' if retire else 'move here'}. {fix}")
