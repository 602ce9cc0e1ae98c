"""Moves old history, and most of each old diary entry that has been reflected on, into a compressed archive."""

import os
from typing import NamedTuple

from claude_memory.core import clock
from claude_memory.diary import entry as entry_format
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry, Line
from claude_memory.learn import ledger
from claude_memory.store import archive, history
from claude_memory.store.change import Change
from claude_memory.store.index import rows
from claude_memory.store.index.entries import DONE, EntryFilter
from claude_memory.store.store import Store
from claude_memory.text import plain


class Compacted(NamedTuple):
    """The result of `compact`."""

    entries: int  # how many were shortened
    history_records: int  # how many were archived
    archive: str | None  # the new archive's file name
    files: list[str]
    dry_run: bool


def compact(store: Store, days: int, dry_run: bool = False) -> Compacted:
    """Archive the history older than `days`, and all but the quoted prompts of the reflected entries of that age."""
    cutoff_day = clock.utc_date_of(clock.now().timestamp() - days * clock.SECONDS_PER_DAY)
    diary = Diary(store)
    archive_contents = archive.ArchiveContents()
    archive_name = None

    with Change(store, "compact", dry_run) as change:
        entry_count = _shorten_old_entries(change, diary, cutoff_day, archive_contents)
        record_count = _archive_old_history(change, cutoff_day, archive_contents)
        if archive_contents:
            archive_name = f"{clock.utc_today()}-{os.urandom(3).hex()}.json.gz"
            change.history_notes["archive"] = archive_name
            change.write(store.path(archive.FOLDER, archive_name), archive.pack(archive_contents))
    return Compacted(entry_count, record_count, archive_name, change.written_paths, dry_run)


def _shorten_old_entries(
    change: Change, diary: Diary, cutoff_day: str, archive_contents: archive.ArchiveContents
) -> int:
    """Cut each old, reflected diary entry down to the prompts that patterns quote, and return how many were cut.

    Each entry's old and new text is added to `archive_contents`.
    """
    quotes_by_source = _load_quotes_by_source(change)
    reflection_states = []
    for listing in diary.select(EntryFilter(all_projects=True, states=(DONE,), before=cutoff_day)):
        entry = diary.read_unfiltered(listing.name)
        new_text = _format_shortened_entry(entry, quotes_by_source.get(listing.source, []))
        old_text = archive.decode_losslessly(diary.read_bytes(listing.name))
        if len(new_text) >= len(old_text):
            continue

        name_in_store = os.path.join("diary", listing.name)
        archive_contents[name_in_store] = [old_text, new_text]
        change.write(change.store.path(name_in_store), new_text.encode())
        reflection_states.append((listing.name, Entry(name_in_store, new_text).content_hash, DONE))

    # With its new digest in the log, a shortened entry does not count as new for /reflect.
    if reflection_states:
        ledger.log_entry_read_states(change, reflection_states, "compact")
    return len(reflection_states)


def _format_shortened_entry(entry: Entry, quotes: list[str]) -> str:
    """Return the text of a diary entry with only its heading and the prompts that contain one of the quotes."""
    quoted_prompts = [prompt for prompt in entry.prompts if _contains_any_quote(prompt, quotes)]
    started = entry.started or entry.updated
    heading = entry_format.format_entry_header(started, entry.session, entry.folder, entry.branch, entry.agent)
    heading = entry_format.with_repository(heading, entry.repository)
    return entry_format.with_captured_lines(heading, quoted_prompts, entry.offset, entry.updated, is_open=False)


def _contains_any_quote(prompt: Line, casefolded_quotes: list[str]) -> bool:
    text = plain.one_line(prompt.text.replace(entry_format.NEWLINE_SYMBOL, " ")).casefold()
    return any(quote in text for quote in casefolded_quotes)


def _load_quotes_by_source(change: Change) -> dict[str, list[str]]:
    """Return the casefolded quotes of all patterns, private ones too, by the diary entry that each came from."""
    quotes_by_source: dict[str, list[str]] = {}
    for pattern in rows.every_pattern(change.db):
        for sighting in pattern.get("sightings", ()):
            if "quote" in sighting:
                quote = plain.one_line(sighting["quote"]).casefold().strip(" .!\"'…")
                quotes_by_source.setdefault(sighting.get("source", ""), []).append(quote)
    return quotes_by_source


def _archive_old_history(change: Change, cutoff_day: str, archive_contents: archive.ArchiveContents) -> int:
    """Move the lines of history from before the cutoff into `archive_contents`, and return how many there were."""
    old_lines = []
    for line in history.read_raw_lines(change.store):
        record = history.parse_record(line)
        if record and record["at"] >= cutoff_day:
            break
        old_lines.append(line)
    if not old_lines:
        return 0

    old_data = b"".join(old_lines)
    archive_contents[history.FILE_NAME] = [archive.decode_losslessly(old_data), ""]
    history_path = change.store.path(history.FILE_NAME)
    whole_history = change.read(history_path) or b""
    change.write(history_path, whole_history.removeprefix(old_data))
    return len(old_lines)
