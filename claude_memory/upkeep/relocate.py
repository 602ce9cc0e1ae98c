"""Moves everything that was remembered under another path or project name to the current project, and undoes that."""

import json
import os
from typing import NamedTuple

from claude_memory.core import files, known_projects, projects, remotes
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.core.known_projects import strip_repository_id
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, with_repository
from claude_memory.learn import ledger
from claude_memory.learn.ledger import PRINTED_PAGES_FILE
from claude_memory.rules import rule_storage
from claude_memory.store.change import Change
from claude_memory.store.history import HistoryRecord, MovedToProject
from claude_memory.store.index import rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY, NEW, EntryFilter
from claude_memory.store.index.filters import EVERYTHING
from claude_memory.store.receipt import Receipt, make_receipt
from claude_memory.store.store import Store


class Relocated(NamedTuple):
    """The result of `relocate`."""

    outcome: str  # "moved" or "retired"
    patterns: int
    entries: int
    projects: list[str]  # the old projects that were found
    left_alone: list[str]  # other repositories that lie, or lay, under an old path
    unmatched: list[str]  # the old paths and names for which nothing was found
    receipt: Receipt


class _OldLocationMatches(NamedTuple):
    """What the store has under the old paths and project names that the user gave."""

    projects: set[str]
    other_repositories: set[str]  # These lie, or lay, under an old path, but are projects of their own.
    stray_entries: list[str]  # These were recorded under an old path, but count for a project that stays.
    unmatched_locations: list[str]


def relocate(store: Store, old_locations: list[str], retire: bool = False, exact: bool = False) -> Relocated:
    """Move the patterns, private rules and diary entries of old paths or project names to the current project.

    With `retire`, deactivate their patterns instead. With `exact`, a path does not include the folders inside it.
    """
    if retire:
        outcome = "retired"
        new_project = ""
    else:
        outcome = "moved"
        new_project = _require_current_project(store)

    with store:
        diary = Diary(store)
        with Change(store, "relocate") as change:
            catalog = Catalog(store, all_projects=True)
            projects_with_mutes = _find_projects_with_mutes(change)
            stored_projects = {
                *catalog.project_names(),
                *diary.count_and_latest_by_project(EVERY_ENTRY),
                *projects_with_mutes,
            } - {""}
            other_projects = stored_projects - set(known_projects.load().all_names(new_project))
            matches = _match_old_locations(diary, old_locations, other_projects, exact=exact)
            left_alone = sorted(matches.other_repositories - matches.projects)
            pattern_ids = _pattern_ids_of_projects(catalog, matches.projects)

            if retire:
                for pattern_id in pattern_ids:
                    _retire_pattern(change, pattern_id)
                entry_count = 0
                has_moved_mutes = False
            else:
                for pattern_id in pattern_ids:
                    move_pattern(change, pattern_id, new_project)
                entries = [listing.name for listing in diary.select(EVERY_ENTRY) if listing.project in matches.projects]
                entry_count = move_entries(change, diary, dict.fromkeys(entries + matches.stray_entries, new_project))
                move_mutes_rules_and_pages(change, matches.projects, new_project)
                has_moved_mutes = bool(matches.projects & projects_with_mutes)

            if not pattern_ids and not entry_count and not has_moved_mutes:
                raise _nothing_found_error(old_locations, left_alone, retire=retire)

    return Relocated(
        outcome=outcome,
        patterns=len(pattern_ids),
        entries=entry_count,
        projects=sorted(matches.projects),
        left_alone=left_alone,
        unmatched=matches.unmatched_locations,
        receipt=make_receipt(change, []),
    )


def _require_current_project(store: Store) -> str:
    """Return the key of the current project. Raise an error if the folder is no project, or is excluded."""
    if not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this in the project's new place.")
    store.refuse_if_excluded(store.folder)
    return store.project_key


def _find_projects_with_mutes(change: Change) -> set[str]:
    """Return the names of the projects in which any pattern is muted."""
    project_names: set[str] = set()
    for pattern in rows.every_pattern(change.db):
        project_names.update(pattern.get("muted", ()))
    return project_names


def _pattern_ids_of_projects(catalog: Catalog, project_names: set[str]) -> list[str]:
    """Return the sorted ids of all the patterns of these projects, active or not."""
    pattern_ids: set[str] = set()
    for project in project_names:
        memories = catalog.select(EVERYTHING._replace(project=project))
        pattern_ids.update(memory.id for memory in memories)
    return sorted(pattern_ids)


def _nothing_found_error(old_locations: list[str], left_alone: list[str], *, retire: bool) -> NotFound:
    """Return the error that says that these old paths or names have nothing to move or to retire."""
    if retire:
        action = "retire"
    else:
        action = "move here"

    if left_alone:
        fix = f"Other repositories were left alone: {', '.join(left_alone)}. To take one, give it by that name."
    else:
        fix = "`claude-memory list-patterns --all-projects` shows each pattern's project."
    return NotFound(f"Nothing of {', '.join(old_locations)} is left to {action}. {fix}")


def _match_old_locations(
    diary: Diary, old_locations: list[str], stored_projects: set[str], *, exact: bool
) -> _OldLocationMatches:
    """Find the stored projects and diary entries that the user means by these project names, URLs or paths."""
    matches = _OldLocationMatches(set(), set(), [], [])
    for location in dict.fromkeys(old_locations):
        if not location.strip():
            raise BadInput("Give a path, or a project's name.")

        named_projects = _find_projects_by_name(location, stored_projects)
        if named_projects:
            matches.projects.update(named_projects)
            continue

        path = os.path.realpath(os.path.expanduser(location))
        if not projects.key_for_non_git_folder(path):
            raise BadInput(f"All of your projects lie under {path}. Name the folder where this one was.")
        stray_entries = _find_stray_entries(diary, path, stored_projects, exact=exact)
        matches.stray_entries.extend(stray_entries)

        projects_at_path = _find_projects_at_path(path, stored_projects, exact=exact)
        for project in projects_at_path:
            if _is_separate_repository(project, path):
                matches.other_repositories.add(project)
            else:
                matches.projects.add(project)

        if not stray_entries and not projects_at_path:
            matches.unmatched_locations.append(location)
    return matches


def _find_projects_by_name(name_or_url: str, stored_projects: set[str]) -> set[str]:
    """Return the stored projects that a project's name or a remote's URL refers to, now or under a former name."""
    if os.path.isabs(name_or_url):
        return set()
    if ":" in name_or_url:
        url = name_or_url
    else:
        url = f"https://{name_or_url}"

    registry = known_projects.load()
    wanted_names = {registry.current_name(name_or_url), registry.current_name(remotes.name_from_url(url))}
    return {project for project in stored_projects if registry.current_name(project) in wanted_names}


def _find_projects_at_path(path: str, stored_projects: set[str], *, exact: bool) -> list[str]:
    """Return the stored projects that are, or once were, at this path or, unless `exact`, under it."""
    matching_projects = []
    for project in stored_projects:
        if any(_matches_path(folder, path, exact=exact) for folder in _folders_of_project(project)):
            matching_projects.append(project)
    return matching_projects


def _folders_of_project(project: str) -> list[str]:
    """Return the folders in which a project is, or once was, on this machine."""
    if os.path.isabs(project):
        return [project, strip_repository_id(project)]
    registry = known_projects.load()
    return registry.folders(registry.current_name(project))


def _matches_path(folder: str, path: str, *, exact: bool) -> bool:
    """True if the folder is the path or, unless `exact`, lies under it."""
    if exact:
        return folder == path
    return projects.is_within(folder, path)


def _is_separate_repository(project: str, old_path: str) -> bool:
    """True if a project found under the old path is a repository of its own, which must not be moved with the rest."""
    if os.path.isabs(project):
        checkout = projects.find_checkout(strip_repository_id(project))
        if not checkout:
            return False
        return checkout.root != old_path and projects.is_within(checkout.root, old_path)

    # A project named after a remote is separate even with no clone left, unless the user gave its very folder.
    if old_path not in _folders_of_project(project):
        return True
    current_name = known_projects.load().current_name(project)
    return bool(projects.checkout_of(current_name))


def _find_stray_entries(diary: Diary, path: str, stored_projects: set[str], *, exact: bool) -> list[str]:
    """Return the names of a deleted folder's diary entries that now count for the repository around that folder."""
    if os.path.exists(path):
        return []
    enclosing_checkout = projects.find_checkout(path)
    if not enclosing_checkout or enclosing_checkout.key not in stored_projects:
        return []

    entry_names = []
    for listing in diary.select(EntryFilter(project=enclosing_checkout.key)):
        if listing.problem:
            continue
        entry = diary.read_unfiltered(listing.name)
        if not entry.repository and _matches_path(entry.folder, path, exact=exact):
            entry_names.append(entry.name)
    return entry_names


def _retire_pattern(change: Change, pattern_id: str) -> None:
    """Deactivate a pattern, and remove its rule from the user's own rules file."""
    pattern = rule_storage.load_pattern(change, pattern_id)
    private_rules = change.load_rules_file().rules
    change.put(pattern | {"active": False})
    private_rules.pop(pattern_id, None)


def move_pattern(change: Change, pattern_id: str, new_project: str, moved_from: str = "") -> None:
    """Assign a pattern, and its rule in the user's own rules file, to another project."""
    pattern = rule_storage.load_pattern(change, pattern_id) | {"project": new_project}
    private_rules = change.load_rules_file().rules
    if moved_from:
        pattern["moved_from"] = moved_from
    change.put(pattern)

    if pattern_id in private_rules:
        private_rules[pattern_id] = private_rules[pattern_id] | {"project": new_project}


def move_entries(change: Change, diary: Diary, new_project_by_entry: dict[str, str]) -> int:
    """Assign diary entries to new projects by rewriting their Repository lines. Return how many entries changed."""
    listing_by_name = {listing.name: listing for listing in diary.list_including_excluded()}
    history_steps = []
    reflection_states = []
    for name, new_project in new_project_by_entry.items():
        old_text = _read_entry_text(change, name)
        new_text = with_repository(old_text, new_project)
        if new_text == old_text:
            continue
        change.write(change.store.path("diary", name), new_text.encode(errors="surrogateescape"))
        history_steps.append(MovedToProject(name=name, before=Entry(name, old_text).repository, after=new_project))

        # The heading is part of the digest, but a new heading is no reason to reflect on the entry again.
        listing = listing_by_name[name]
        new_digest = Entry(name, new_text).content_hash
        if listing.reflected != NEW and new_digest != listing.digest:
            reflection_states.append((name, new_digest, listing.reflected))

    if reflection_states:
        ledger.log_entry_read_states(change, reflection_states, "-", undoable=False)
    if history_steps:
        change.history_notes["rehomed_entries"] = history_steps
    return len(history_steps)


def move_mutes_rules_and_pages(change: Change, old_projects: set[str], new_project: str) -> None:
    """Assign the old projects' mutes, remaining private rules and /reflect pages to the new project."""
    move_mutes(change, old_projects, new_project)

    # These are the rules that have no pattern.
    private_rules = change.load_rules_file().rules
    for rule_id, rule in list(private_rules.items()):
        if rule.get("project") in old_projects:
            private_rules[rule_id] = rule | {"project": new_project}

    # A page that was shown before the move can then still be answered.
    old_pages = [page for page, project in _read_project_by_page(change).items() if project in old_projects]
    _move_pages(change, dict.fromkeys(old_pages, new_project))


def move_mutes(change: Change, old_projects: set[str], new_project: str, *, keep_in_old_projects: bool = False) -> None:
    """Mute in the new project each pattern that is muted in one of the old projects."""
    muted_pattern_ids = [
        pattern["id"] for pattern in rows.every_pattern(change.db) if old_projects & pattern.get("muted", {}).keys()
    ]
    for pattern_id in muted_pattern_ids:
        pattern = change.stored_pattern(pattern_id) or rule_storage.load_pattern(change, pattern_id)
        old_mutes_by_project = pattern.get("muted", {})
        existing_mutes = old_mutes_by_project.get(new_project, [])

        added_mutes = []
        new_mutes_by_project = {}
        for project, mutes in old_mutes_by_project.items():
            if project in old_projects:
                added_mutes += [mute for mute in mutes if mute not in existing_mutes]
            if project not in old_projects or keep_in_old_projects:
                new_mutes_by_project[project] = mutes
        new_mutes_by_project[new_project] = existing_mutes + added_mutes
        change.put(pattern | {"muted": new_mutes_by_project})


def has_moved_entries_or_pages(record: HistoryRecord) -> bool:
    """True if the change in this history record assigned diary entries or /reflect pages to another project."""
    return "rehomed_entries" in record or "rehomed_pages" in record


def undo_entry_and_page_moves(change: Change, diary: Diary, record: HistoryRecord) -> None:
    """Give the diary entries and /reflect pages that a past change moved back to their former projects."""
    registry = known_projects.load()
    former_project_by_entry = {}
    for step in record.get("rehomed_entries", ()):
        text = _read_entry_text(change, step["name"])
        if not text:
            continue  # The entry has been deleted since.
        present_project = registry.current_name(Entry(step["name"], text).repository)
        if present_project not in (registry.current_name(step["before"]), registry.current_name(step["after"])):
            raise Unusable(
                f"diary/{step['name']} has been given to another project since then. Nothing was undone. "
                "Undo the later change first."
            )
        former_project_by_entry[step["name"]] = step["before"]
    move_entries(change, diary, former_project_by_entry)

    former_project_by_page = {step["name"]: step["before"] for step in record.get("rehomed_pages", ())}
    _move_pages(change, former_project_by_page)


def _read_entry_text(change: Change, entry_name: str) -> str:
    """Return the text of a diary entry, or "" if it does not exist."""
    data = change.read(change.store.path("diary", entry_name)) or b""
    return data.decode(errors="surrogateescape")


def _read_page_log_lines(change: Change) -> list[bytes]:
    """Return the lines of the file that lists the pages that /reflect has shown."""
    data = change.read(change.store.path(PRINTED_PAGES_FILE)) or b""
    return data.split(b"\n")


def _parse_page_log_line(line: bytes) -> JsonObject | None:
    """Return the record of a /reflect page in this JSON line, or None if it is invalid or lacks a page or project."""
    try:
        record = json.loads(line)
    except ValueError:
        return None
    if isinstance(record, dict) and "page" in record and "project" in record:
        return record
    return None


def _read_project_by_page(change: Change) -> dict[str, str]:
    """Return the project of each page that /reflect has shown, by the page's id."""
    project_by_page = {}
    for line in _read_page_log_lines(change):
        record = _parse_page_log_line(line)
        if record:
            project_by_page[str(record["page"])] = record["project"]
    return project_by_page


def _move_pages(change: Change, new_project_by_page: dict[str, str]) -> None:
    """Assign /reflect pages to new projects, and note their former projects in history for undo."""
    new_lines = []
    history_steps = []
    for line in _read_page_log_lines(change):
        record = _parse_page_log_line(line)
        if not record or str(record["page"]) not in new_project_by_page:
            new_lines.append(line)
            continue
        page = str(record["page"])
        new_project = new_project_by_page[page]
        history_steps.append(MovedToProject(name=page, before=record["project"], after=new_project))
        new_lines.append(files.encode_json_line(record | {"project": new_project}))

    if history_steps:
        change.write(change.store.path(PRINTED_PAGES_FILE), b"\n".join(new_lines))
        change.history_notes["rehomed_pages"] = history_steps
