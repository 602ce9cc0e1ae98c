"""Shrinks old history and reflected entries."""

import os
import re
from typing import Any

from claude_memory.changes import archive, history, processed
from claude_memory.changes.change import Change
from claude_memory.core import clock
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import DONE, Diary
from claude_memory.store import entry as entries
from claude_memory.store.entry import Entry
from claude_memory.store.store import Store
from claude_memory.text import plain


def compact(store: Store, days: int, dry_run: bool = False) -> dict[str, Any]:
    """Moves old history, and all but the cited lines of old reflected entries, to one compressed file."""
    cutoff = clock.day_of(clock.now().timestamp() - days * clock.DAY)
    diary, contents, states = Diary(store), archive.Contents(), []
    with Change(store, "compact", dry_run) as change:
        quotes = _cited_quotes(Catalog(store, all_projects=True))
        for one in diary.listed(f"reflected = '{DONE}' AND updated != '' AND updated < ?", cutoff):
            entry, name = diary.read(one["name"]), os.path.join("diary", one["name"])
            cited = [
                line
                for line in entry.words
                if any(
                    quote in plain.line(line.text.replace(entries.NEWLINE, " ")).casefold()
                    for quote in quotes.get(f"diary/{one['name']}", ())
                )
            ]
            heading = entries.heading(entry.started or entry.updated, entry.session, entry.folder, entry.branch)
            text = entries.extended(heading, cited, entry.offset, entry.updated, False)
            before = (change.read(store.path(name)) or b"").decode(errors="surrogateescape")
            if len(text) < len(before):
                contents[name] = [before, text]
                change.write(store.path(name), text.encode())
                states.append((one["name"], Entry(name, text).digest, DONE))
        lines = (change.read(store.path(history.FILE_NAME)) or b"").splitlines(keepends=True)
        old = next(
            (
                at
                for at, line in enumerate(lines)
                if (when := re.search(rb'"at": "([\d-]{10})', line)) and when[1].decode() >= cutoff
            ),
            len(lines),
        )
        if old:
            contents[history.FILE_NAME] = [b"".join(lines[:old]).decode(errors="surrogateescape"), ""]
            change.write(store.path(history.FILE_NAME), b"".join(lines[old:]))
        if contents:
            change.notes["archive"] = f"{clock.today()}-{os.urandom(3).hex()}.json.gz"
            change.write(store.path(archive.FOLDER, change.notes["archive"]), archive.pack(contents))
        if states:
            processed.log(change, states, "compact")
    return {
        "entries": len(states),
        "history_records": old,
        "archive": change.notes.get("archive"),
        "files": change.written,
        "dry_run": dry_run,
    }


def _cited_quotes(catalog: Catalog) -> dict[str, list[str]]:
    quotes: dict[str, list[str]] = {}
    for memory in catalog.scan("""instr(doc_text, '"quote"')"""):
        for seen in memory.fields.get("sightings", ()):
            if "quote" in seen:
                quotes.setdefault(seen.get("source", ""), []).append(
                    plain.line(seen["quote"]).casefold().strip(" .!\"'…")
                )
    return quotes
