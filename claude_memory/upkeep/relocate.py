"""Gives this project all that was remembered under another path or name, and takes that back."""

import json
import os
from typing import Any, NamedTuple, cast

from claude_memory.core import files, known_projects, projects, remotes
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.core.known_projects import folder_of
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, with_repository
from claude_memory.learn import ledger
from claude_memory.learn.ledger import PAGES
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.store.history import Record, Rehomed
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY, NEW, Entries
from claude_memory.store.index.filters import EVERYTHING
from claude_memory.store.receipt import Receipt, receipt
from claude_memory.store.store import Store


class Relocated(NamedTuple):
    outcome: str
    patterns: int
    entries: int
    projects: list[str]
    left_alone: list[str]  # other repositories that lie, or lay, under an old path
    unmatched: list[str]
    receipt: Receipt


class _Belongings(NamedTuple):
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
            muting = {name for one in rows.every_pattern(change.db) for name in one.get("muted", ())}
            stored = {*catalog.projects(), *diary.by_project(EVERY_ENTRY), *muting} - {""}
            others = stored - set(known_projects.load().names(new))
            found = {old: _find(diary, old, others, exact) for old in olds}
            moved = {name for one in found.values() for name in one.projects}
            left = sorted({name for one in found.values() for name in one.left} - moved)
            ids = {memory.id for name in moved for memory in catalog.select(EVERYTHING._replace(project=name))}
            for identifier in sorted(ids):
                move_pattern(change, identifier, new)
            entries = 0
            if not retire:
                names = [listed.name for listed in diary.select(EVERY_ENTRY) if listed.project in moved]
                names += [name for one in found.values() for name in one.entries]
                entries = move_entries(change, diary, dict.fromkeys(names, new))
                move_the_rest(change, moved, new)
            if not (ids or entries or (moved & muting and not retire)):
                raise _nothing_found(olds, left, retire)
    unmatched = [old for old, one in found.items() if not any(one)]
    outcome = "retired" if retire else "moved"
    return Relocated(outcome, len(ids), entries, sorted(moved), left, unmatched, receipt(change, []))


def _destination(store: Store) -> str:
    if not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this in the project's new place.")
    store.refuse_if_excluded(store.folder)
    return store.project_key


def _find(diary: Diary, old: str, stored: set[str], exact: bool) -> _Belongings:
    known = known_projects.load()
    if not old.strip():
        raise BadInput("Give a path, or a project's name.")
    if not os.path.isabs(old):
        meant = {known.current(old), known.current(remotes.name(old if ":" in old else f"https://{old}"))}
        if named := {name for name in stored if known.current(name) in meant}:
            return _Belongings(named, set(), [])
    path = os.path.realpath(os.path.expanduser(old))
    if not projects.plain_folder(path):
        raise BadInput(f"All of your projects lie under {path}. Name the folder where this one was.")
    found = _Belongings(set(), set(), _strays(diary, path, stored, exact))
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
    """The entries of a folder that is gone, which now count for whichever repository lies around that folder."""
    around = None if os.path.exists(path) else projects.find(path)
    if not around or around.key not in stored:
        return []
    entries = (diary.read_whole(one.name) for one in diary.select(Entries(project=around.key)) if not one.problem)
    return [one.name for one in entries if not one.repository and _is_meant(one.folder, path, exact)]


def move_pattern(change: Change, identifier: str, new: str, moved_from: str = "") -> None:
    """Gives a pattern and its private rule to the new project. With none, it is retired."""
    pattern, rules = membership.local(change, identifier), change.rules().rules
    if not new:
        change.put(pattern | {"active": False})
        rules.pop(identifier, None)
        return
    change.put(pattern | {"project": new} | cast(Any, {"moved_from": moved_from} if moved_from else {}))
    if identifier in rules:
        rules[identifier] = rules[identifier] | {"project": new}


def _nothing_found(olds: list[str], left: list[str], retire: bool) -> NotFound:
    fix = "`claude-memory list-patterns --all-projects` shows each pattern's project."
    if left:
        fix = f"Other repositories were left alone: {', '.join(left)}. To take one, give it by that name."
    return NotFound(f"Nothing of {', '.join(olds)} is left to {'retire' if retire else 'move here'}. {fix}")


def move_entries(change: Change, diary: Diary, keys: dict[str, str]) -> int:
    """Sets each named entry's Repository line, and returns how many changed."""
    listings = {listed.name: listed for listed in diary.whole_listing()}
    steps, still_read = [], []
    for name, key in keys.items():
        before = _entry_text(change, name)
        after = with_repository(before, key)
        if after == before:
            continue
        change.write(change.store.path("diary", name), after.encode(errors="surrogateescape"))
        steps.append(Rehomed(name=name, before=Entry(name, before).repository, after=key))
        # The heading is part of the digest, but a new one is nothing to reflect on again.
        listed, digest = listings[name], Entry(name, after).digest
        if listed.reflected != NEW and digest != listed.digest:
            still_read.append((name, digest, listed.reflected))
    if still_read:
        ledger.log_reflected(change, still_read, "-", undoable=False)
    if steps:
        change.notes["rehomed_entries"] = steps
    return len(steps)


def move_the_rest(change: Change, moved: set[str], key: str) -> None:
    """Gives the new project its mutes, rules that have no pattern, and pages, so that one can still be answered."""
    move_mutes(change, moved, key)
    rules = change.rules().rules
    rules |= {name: rule | {"project": key} for name, rule in rules.items() if rule.get("project") in moved}
    _set_pages(change, {page: key for page, project in _page_projects(change).items() if project in moved})


def move_mutes(change: Change, moved: set[str], key: str, keep: bool = False) -> None:
    """With `keep`, they also stay with the old project."""
    for identifier in [one["id"] for one in rows.every_pattern(change.db) if moved & one.get("muted", {}).keys()]:
        pattern = change.stored(identifier) or membership.local(change, identifier)
        mutes = pattern.get("muted", {})
        own = mutes.get(key, [])
        arriving = [one for name, some in mutes.items() if name in moved for one in some if one not in own]
        staying = {name: some for name, some in mutes.items() if keep or name not in moved}
        change.put(pattern | {"muted": staying | {key: own + arriving}})


def take_back(change: Change, diary: Diary, record: Record) -> None:
    current = known_projects.load().current
    keys = {}
    for step in record.get("rehomed_entries", ()):
        if not (text := _entry_text(change, step["name"])):
            continue  # Deleted since.
        if current(Entry(step["name"], text).repository) not in (current(step["before"]), current(step["after"])):
            raise Unusable(
                f"diary/{step['name']} has been given to another project since then. Nothing was undone. "
                "Undo the later change first."
            )
        keys[step["name"]] = step["before"]
    move_entries(change, diary, keys)
    _set_pages(change, {step["name"]: step["before"] for step in record.get("rehomed_pages", ())})


def moved_entries_or_pages(record: Record) -> bool:
    return "rehomed_entries" in record or "rehomed_pages" in record


def _entry_text(change: Change, name: str) -> str:
    return (change.read(change.store.path("diary", name)) or b"").decode(errors="surrogateescape")


def _page_lines(change: Change) -> list[tuple[bytes, dict[str, Any]]]:
    """Each line with its record, which is empty if the line can't be read."""
    lines = (change.read(change.store.path(PAGES)) or b"").split(b"\n")
    return [(line, _page(line)) for line in lines]


def _page(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) and record.keys() >= {"page", "project"} else {}


def _page_projects(change: Change) -> dict[str, str]:
    return {str(record["page"]): record["project"] for _, record in _page_lines(change) if record}


def _set_pages(change: Change, keys: dict[str, str]) -> None:
    lines, steps = [], []
    for line, record in _page_lines(change):
        if record and (page := str(record["page"])) in keys:
            steps.append(Rehomed(name=page, before=record["project"], after=keys[page]))
            lines.append(files.json_line(record | {"project": keys[page]}))
        else:
            lines.append(line)
    if steps:
        change.write(change.store.path(PAGES), b"\n".join(lines))
        change.notes["rehomed_pages"] = steps
