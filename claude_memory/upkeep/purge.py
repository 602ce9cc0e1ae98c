"""Erases one pattern and its own sources from every file that we keep."""

import contextlib
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, cast

from claude_memory.core import clock, files
from claude_memory.core.errors import NotFound
from claude_memory.core.models import Pattern
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.guards.cache import GuardCache
from claude_memory.learn import ledger
from claude_memory.rules import membership
from claude_memory.rules.publish import publish_changed
from claude_memory.store import archive, conflict_copies, history, sync_folder, tombstones
from claude_memory.store.change import Change
from claude_memory.store.history import Record
from claude_memory.store.index import database, rows
from claude_memory.store.index.entries import NEW
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store
from claude_memory.upkeep.purge_matching import Eraser, Traces, Version, quotes_of, wordings_of

# A shorter sentence, such as "No.", is said too often to be kept out of other sessions.
_DISTINCTIVE_CHARACTERS = 16


class ErasedPassage(NamedTuple):
    file: str
    text: str


class Purged(NamedTuple):
    purged: str
    text: str  # only a dry run repeats it
    passages: list[ErasedPassage]  # likewise
    still_in_patterns: list[str]
    still_in_files: list[str]  # that are not ours to change
    was_checked_in: bool
    receipt: Receipt


def purge(store: Store, identifier: str, dry_run: bool = False, at: str | None = None) -> Purged:
    """Erases a pattern and its own sources. `at` is when another machine purged it."""
    with store:
        diary = Diary(store)
        with Change(store, None, dry_run) as change:
            pattern = _subject(change, identifier)
            key = pattern["id"]
            holders = membership.holders(change, pattern)
            versions = [pattern, *(file.rules[key] for file in holders), *_past_versions(store, key)]
            traces = Traces(key, cast(list[Version], versions))
            eraser = Eraser(traces, _cited_entries(change, diary, traces))

            membership.withdraw(change, pattern)
            _drop_uncounted_lines(change, key)
            change.delete(key)
            moves = publish_changed(change)
            marks = _clean_diary(change, diary, eraser)
            for name in store.names_in("reflections"):
                _clean_file(change, name, eraser)
            passages = _passages(diary, eraser) if dry_run else []
            _clean_archives(change, eraser)
            _clean_history(change, eraser)
            _leave_tombstones(change, eraser, marks, at or clock.stamp())
            for path, data in sync_folder.without(store, key).items():
                change.write(path, data)
            mentioning = _mentioning(change, traces)
        if not dry_run:
            _clear_cache(change, key)
            if not at:  # A sync is still using it, and discards it when it is done.
                sync_folder.discard_git(store)
            moves = [move._replace(rule=tombstones.PURGED) if move.id == key else move for move in moves]
    text = pattern["pattern"] if dry_run else tombstones.PURGED
    was_checked_in = any(file.root for file in holders)
    # No diff: one of history would show other patterns.
    return Purged(
        key,
        text,
        passages,
        mentioning,
        _copies_holding(store, key, versions),
        was_checked_in,
        Receipt(moves, change.written, dry_run),
    )


def _copies_holding(store: Store, key: str, versions: list[Any]) -> list[str]:
    """Conflict copies, backups and whatever else lies beside the store's own files."""
    own = {store.patterns_file, store.rules_file, store.path(history.FILE_NAME), store.path(tombstones.FILE_NAME)}
    names = {name for folder in ("", "patterns", "rules") for name in store.names_in(folder)}
    paths = {store.path(name) for name in names | {name for name, _ in conflict_copies.find(store)}} - own
    texts = {key, *(text for one in versions for text in wordings_of(dict(one)))}
    wanted = [text.encode(errors="replace") for text in texts if text == key or len(text) >= _DISTINCTIVE_CHARACTERS]
    return sorted(
        path for path in paths - {store.path("lock")} if any(map((files.read(path) or b"").__contains__, wanted))
    )


def _subject(change: Change, identifier: str) -> Pattern:
    """The pattern to purge. After an undo or a hand edit, history may be the only place that still holds it."""
    try:
        return membership.local(change, identifier)
    except NotFound:
        latest: dict[str, Pattern] = {}
        for record in _every_record(change.store, identifier):
            for step in record["patterns"]:
                if step["id"].startswith(identifier):
                    latest.setdefault(step["id"], step["after"] or step["before"])
        gone = [pattern for key, pattern in latest.items() if not change.stored(key) and _may_name(change, pattern)]
        if len(gone) != 1 or not identifier:
            raise
        return gone[0]


def _may_name(change: Change, pattern: Pattern) -> bool:
    return not change.store.actor.is_agent or change.store.may_show_record(pattern)


def _every_record(store: Store, mentioning: str) -> Iterator[Record]:
    yield from history.newest_first(store, mentioning)
    for name in reversed(store.names_in(archive.FOLDER)):
        dropped, _ = archive.unpack(store.read(name) or b"").get(history.FILE_NAME, ("", ""))
        yield from history.records(reversed(archive.as_bytes(dropped).split(b"\n")), mentioning)


def _past_versions(store: Store, key: str) -> Iterator[Version]:
    for record in _every_record(store, key):
        for step in history.steps(record):
            if step["id"] == key:
                yield from filter(None, (step["before"], step["after"]))


def _cited_entries(change: Change, diary: Diary, traces: Traces) -> dict[str, list[str]]:
    """The entries that it cites, each with the wordings and quotes of the other patterns that cite that entry."""
    cited: dict[str, list[str]] = {}
    names_by_source = {}
    for listed in diary.whole_listing():
        sources = listed.source, listed.name, listed.session, f"session:{listed.session}"
        if traces.sources.intersection(sources):
            cited[listed.name] = []
            names_by_source.update(dict.fromkeys(sources, listed.name))
    for other in rows.every_pattern(change.db) if cited else ():
        if other["id"] != traces.id:
            for source in names_by_source.keys() & set(other.get("source_diaries", ())):
                cited[names_by_source[source]] += wordings_of(dict(other)) + quotes_of(dict(other))
    return cited


def _drop_uncounted_lines(change: Change, key: str) -> None:
    """Drops the pattern's lines that the index lacks: those that a later one shadows, or that can't be read."""
    path, row = change.store.patterns_file, rows.row(change.db, key)
    names_it = re.compile(b'"id": ?' + re.escape(files.json_line(key)))

    def is_uncounted(line: bytes) -> bool:
        is_counted = row and line.removeprefix(files.BOM).strip() == row.raw
        return bool(names_it.search(line)) and not is_counted

    if data := change.read(path):
        change.write(path, b"\n".join(line for line in data.split(b"\n") if not is_uncounted(line)))


def _clean_file(change: Change, name: str, eraser: Eraser) -> tuple[str, str]:
    """Cleans one file, and returns its text before and after. The change holds on to it only if they differ."""
    before = archive.as_text(change.store.read(name) or b"")
    after = eraser.cleaned(name, before) if name.lower().endswith(".md") else before
    if after != before:
        change.write(change.store.path(name), archive.as_bytes(after))
    return before, after


def _clean_diary(change: Change, diary: Diary, eraser: Eraser) -> list[str]:
    """Erases the pattern from the diary, and returns the marks of the user's lines that lost a sentence."""
    marks, states = [], []
    for listed in diary.whole_listing():
        before, after = _clean_file(change, os.path.join("diary", listed.name), eraser)
        if after == before:
            continue
        cleaned = Entry(listed.name, after)
        kept = {(line.mark, line.text) for line in cleaned.prompts}
        said = Entry(listed.name, before).prompts
        marks += [line.mark for line in said if line.mark and (line.mark, line.text) not in kept]
        if listed.reflected != NEW:
            states.append((listed.name, cleaned.digest, listed.reflected))
    if states:
        ledger.log_reflected(change, states, "purge")
    return marks


def _passages(diary: Diary, eraser: Eraser) -> list[ErasedPassage]:
    sessions = {listed.name: listed.session for listed in diary.whole_listing()}
    shown = []
    for name, passages in eraser.erased.items():
        entry = os.path.basename(name)
        shown += [
            ErasedPassage(name, text)
            for text in passages
            if not diary.private_lines.hides(text, entry, sessions.get(entry, ""))
        ]
    return shown


def _clean_archives(change: Change, eraser: Eraser) -> None:
    def cleaned(file: str, text: str) -> str:
        if file != history.FILE_NAME:
            return eraser.cleaned(file, text)
        return archive.as_text(_cleaned_history(archive.as_bytes(text).split(b"\n"), eraser))

    for name in change.store.names_in(archive.FOLDER):
        before = archive.unpack(change.store.read(name) or b"")
        after = {file: [cleaned(file, side) for side in sides] for file, sides in before.items()}
        if after != before:
            change.write(change.store.path(name), archive.pack(after))


def _clean_history(change: Change, eraser: Eraser) -> None:
    store = change.store
    record = {**history.header(store, "purge"), "final": True}
    kept = _cleaned_history(chain(history.lines(store), [files.json_line(record)]), eraser)
    change.write(store.path(history.FILE_NAME), kept)


def _cleaned_history(lines: Iterable[bytes], eraser: Eraser) -> bytes:
    cleaned = (_cleaned_record(line.rstrip(b"\r\n"), eraser) for line in lines)
    kept = io.BytesIO()  # A join would hold years of history twice.
    kept.writelines(line + b"\n" for line in cleaned if line)
    return kept.getvalue()


def _cleaned_record(line: bytes, eraser: Eraser) -> bytes:
    """A history record without this pattern. Empty if the change did nothing else."""
    key = eraser.traces.id
    record = history.parsed(line)
    if record is None:
        return b"" if key.encode() in line else line
    cleaned = history.without(record, lambda step: step["id"] == key)
    for name in ("appended", "removed"):
        if name in record:
            cleaned[name] = [one | {"text": eraser.cleaned(one["name"], one["text"])} for one in record[name]]
    if cleaned == record:
        return line
    did_more = history.steps(cleaned) or cleaned["appended"] or cleaned.keys() & {"undoes", "setting"}
    return files.json_line(cleaned) if did_more else b""


def _leave_tombstones(change: Change, eraser: Eraser, marks: list[str], now: str) -> None:
    traces = eraser.traces
    sentences = [text for texts in eraser.erased.values() for text in texts if len(text) >= _DISTINCTIVE_CHARACTERS]
    stones = tombstones.Tombstones(change.store)
    for text in sorted({*traces.wordings, *traces.quotes, *sentences}):
        stones.texts[tombstones.digest(text)] = now
    stones.ids[traces.id] = now
    stones.marks += marks
    change.write(change.store.path(tombstones.FILE_NAME), files.json_file(stones.document))


def _mentioning(change: Change, traces: Traces) -> list[str]:
    """Other patterns that hold its words. Those are the user's to edit or purge, so they are named and not cut."""
    found = []
    for other in rows.every_pattern(change.db):
        texts = [*wordings_of(dict(other)), *quotes_of(dict(other)), other.get("why", "")]
        if any(map(traces.is_worded_in, texts)) and change.store.may_show_record(other):
            found.append(other["id"])
    return found


def _clear_cache(change: Change, key: str) -> None:
    """Deletes the index, where deleted rows linger, and renews the guard files, which hold the last good guards."""
    store = change.store
    database.discard(store)
    for source in {*store.sources, *(file.source for file in change.rules_files.values())}:
        GuardCache(store, source)
    for name in store.names_in(os.path.join("cache", "guards")):
        if files.json_line(key) in (store.read(name) or b""):
            with contextlib.suppress(FileNotFoundError):  # A hook may just have replaced its temporary file.
                os.remove(store.path(name))
