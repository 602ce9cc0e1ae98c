"""Gives diary entries and printed pages to another project, and takes that back."""

import json
from typing import Any

from claude_memory.changes import processed
from claude_memory.changes.change import Change
from claude_memory.changes.history import Record, Rehomed
from claude_memory.core import files, known_projects
from claude_memory.core.errors import Unusable
from claude_memory.index.diary import NEW, Diary
from claude_memory.learn.ledger import PAGES
from claude_memory.store.entry import Entry, with_repository


def entries(change: Change, diary: Diary, keys: dict[str, str]) -> int:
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
        processed.log(change, still_read, "-", undoable=False)
    if steps:
        change.notes["rehomed_entries"] = steps
    return len(steps)


def pages(change: Change, moved: set[str], key: str) -> None:
    """So that a page that was printed before the move can still be answered."""
    _set_pages(change, {page: key for page, project in _page_projects(change).items() if project in moved})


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
    entries(change, diary, keys)
    _set_pages(change, {step["name"]: step["before"] for step in record.get("rehomed_pages", ())})


def is_in(record: Record) -> bool:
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
