"""Shrinks old history and reflected entries."""

import os
from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.diary import entry as entries
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, Line
from claude_memory.learn import ledger
from claude_memory.store import archive, history
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.store.index.entries import DONE, Entries
from claude_memory.store.store import Store
from claude_memory.text import plain


class Compacted(NamedTuple):
    entries: int
    history_records: int
    archive: str | None
    files: list[str]
    dry_run: bool


def compact(store: Store, days: int, dry_run: bool = False) -> Compacted:
    """Moves old history, and all but the cited lines of old reflected entries, to one compressed file."""
    cutoff = clock.day_of(clock.now().timestamp() - days * clock.DAY)
    diary, contents, name = Diary(store), archive.Contents(), None
    with Change(store, "compact", dry_run) as change:
        shrunk = _shrink_entries(change, diary, cutoff, contents)
        dropped = _drop_history(change, cutoff, contents)
        if contents:
            name = change.notes["archive"] = f"{clock.today()}-{os.urandom(3).hex()}.json.gz"
            change.write(store.path(archive.FOLDER, name), archive.pack(contents))
    return Compacted(shrunk, dropped, name, change.written, dry_run)


def _shrink_entries(change: Change, diary: Diary, cutoff: str, contents: archive.Contents) -> int:
    quotes, states = _cited_quotes(change), []
    for listed in diary.select(Entries(all_projects=True, states=(DONE,), before=cutoff)):
        entry = diary.read_whole(listed.name)
        cited = [line for line in entry.prompts if _holds_any(line, quotes.get(listed.source, []))]
        heading = entries.heading(
            entry.started or entry.updated, entry.session, entry.folder, entry.branch, entry.agent
        )
        heading = entries.with_repository(heading, entry.repository)
        after = entries.extended(heading, cited, entry.offset, entry.updated, is_open=False)
        before = archive.as_text(diary.raw(listed.name))
        if len(after) < len(before):
            name = os.path.join("diary", listed.name)
            contents[name] = [before, after]
            change.write(change.store.path(name), after.encode())
            states.append((listed.name, Entry(name, after).digest, DONE))
    if states:
        ledger.log_reflected(change, states, "compact")
    return len(states)


def _holds_any(line: Line, quotes: list[str]) -> bool:
    said = plain.line(line.text.replace(entries.NEWLINE, " ")).casefold()
    return any(quote in said for quote in quotes)


def _cited_quotes(change: Change) -> dict[str, list[str]]:
    """The quotes that patterns cite, by source. Private patterns count too, whoever compacts."""
    quotes: dict[str, list[str]] = {}
    for pattern in rows.every_pattern(change.db):
        for seen in pattern.get("sightings", ()):
            if "quote" in seen:
                quote = plain.line(seen["quote"]).casefold().strip(" .!\"'…")
                quotes.setdefault(seen.get("source", ""), []).append(quote)
    return quotes


def _drop_history(change: Change, cutoff: str, contents: archive.Contents) -> int:
    old = []
    for line in history.lines(change.store):
        record = history.parsed(line)
        if record and record["at"] >= cutoff:
            break
        old.append(line)
    if old:
        path, dropped = change.store.path(history.FILE_NAME), b"".join(old)
        contents[history.FILE_NAME] = [archive.as_text(dropped), ""]
        change.write(path, (change.read(path) or b"").removeprefix(dropped))
    return len(old)
