"""Erases one pattern, and the sentences that it came from, from every file of the store."""

import contextlib
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from claude_memory.core import clock, files
from claude_memory.core.errors import NotFound
from claude_memory.core.json_data import Fields
from claude_memory.core.models import Pattern
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.guards.cache import GuardCache
from claude_memory.learn import ledger
from claude_memory.rules import rule_storage
from claude_memory.rules.publish import publish_changed
from claude_memory.store import archive, conflict_copies, history, sync_folder, tombstones
from claude_memory.store.change import Change
from claude_memory.store.history import HistoryRecord
from claude_memory.store.index import database, rows
from claude_memory.store.index.entries import NEW
from claude_memory.store.receipt import Receipt, RuleMove
from claude_memory.store.store import Store
from claude_memory.upkeep.purge_matching import PatternEraser, PatternTraces, quotes_of, wordings_of

# A shorter sentence, such as "No.", is said too often to be kept out of other sessions.
_MIN_DISTINCTIVE_CHARACTERS = 16


class ErasedPassage(NamedTuple):
    file: str
    text: str


class Purged(NamedTuple):
    """The result of `purge`."""

    purged: str  # the pattern's id
    text: str  # the pattern's text in a dry run, and otherwise a placeholder
    passages: list[ErasedPassage]  # listed only in a dry run
    still_in_patterns: list[str]  # the ids of other patterns that contain its words
    still_in_files: list[str]  # files that contain it, but are not ours to change
    was_checked_in: bool
    receipt: Receipt


def purge(store: Store, identifier: str, dry_run: bool = False, purged_elsewhere_at: str | None = None) -> Purged:
    """Erase a pattern, and the sentences that it came from, from every file of the store. This can't be undone.

    `purged_elsewhere_at` is given by a sync, and is the time at which another machine purged the pattern.
    """
    with store:
        diary = Diary(store)
        with Change(store, None, dry_run) as change:
            pattern = _find_pattern_to_purge(change, identifier)
            pattern_id = pattern["id"]
            rules_files = rule_storage.rules_files_holding(change, pattern)

            versions = [dict(pattern)]
            versions += [dict(rules_file.rules[pattern_id]) for rules_file in rules_files]
            versions += _versions_in_history(store, pattern_id)
            traces = PatternTraces(pattern_id, versions)
            eraser = PatternEraser(traces, _other_patterns_texts_by_cited_entry(change, diary, traces))

            rule_storage.remove_from_rules_files(change, pattern)
            _delete_unindexed_pattern_lines(change, pattern_id)
            change.delete(pattern_id)
            moves = publish_changed(change)

            erased_prompt_marks = _erase_from_diary(change, diary, eraser)
            for name in store.list_files("reflections"):
                _erase_from_markdown_file(change, name, eraser)
            passages = []
            if dry_run:
                passages = _list_visible_erased_passages(diary, eraser)
            _erase_from_archives(change, eraser)
            _erase_from_history(change, eraser)
            _write_tombstones(change, eraser, erased_prompt_marks, purged_elsewhere_at or clock.iso_timestamp())
            for path, data in sync_folder.files_without_pattern(store, pattern_id).items():
                change.write(path, data)
            still_in_patterns = _find_patterns_containing_wording(change, traces)

        if dry_run:
            shown_text = pattern["pattern"]
        else:
            shown_text = tombstones.PURGED
            moves = [_hide_purged_rule_text(move, pattern_id) for move in moves]
            _erase_from_caches(change, pattern_id)
            if not purged_elsewhere_at:  # A sync is still using its git folder, and discards it when it is done.
                sync_folder.delete_git_cache(store)

    return Purged(
        purged=pattern_id,
        text=shown_text,
        passages=passages,
        still_in_patterns=still_in_patterns,
        still_in_files=_find_stray_files_containing(store, traces),
        was_checked_in=any(rules_file.root for rules_file in rules_files),
        # It has no diff: that of history would show other patterns.
        receipt=Receipt(moves, change.written_paths, dry_run),
    )


def _hide_purged_rule_text(move: RuleMove, purged_id: str) -> RuleMove:
    """Return a receipt's line about a rule, with a placeholder for the rule's text if it is the purged one."""
    if move.id == purged_id:
        return move._replace(rule=tombstones.PURGED)
    return move


def _find_pattern_to_purge(change: Change, identifier: str) -> Pattern:
    """Return the pattern with this id or id prefix. After an undo or a hand edit, it may be left only in history."""
    try:
        return rule_storage.load_pattern(change, identifier)
    except NotFound:
        deleted_patterns = _find_deleted_patterns_in_history(change, identifier)
        if len(deleted_patterns) != 1 or not identifier:
            raise
        return deleted_patterns[0]


def _find_deleted_patterns_in_history(change: Change, id_prefix: str) -> list[Pattern]:
    """Return the last version of each deleted pattern whose id has this prefix, except those hidden from an agent."""
    store = change.store
    last_version_by_id: dict[str, Pattern] = {}
    for record in _history_including_archives(store, id_prefix):
        for step in record["patterns"]:
            if step["id"].startswith(id_prefix):
                last_version_by_id.setdefault(step["id"], step["after"] or step["before"])

    deleted_patterns = []
    for pattern_id, pattern in last_version_by_id.items():
        if change.stored_pattern(pattern_id):
            continue
        if not store.actor.is_agent or store.may_show_record(pattern):
            deleted_patterns.append(pattern)
    return deleted_patterns


def _history_including_archives(store: Store, containing: str) -> Iterator[HistoryRecord]:
    """Yield the history records that contain a text, newest first, and then those that `compact` has archived."""
    yield from history.read_newest_first(store, containing)
    for name in reversed(store.list_files(archive.FOLDER)):
        archived_history = archive.history_lines_in(archive.unpack(store.read(name) or b""))
        lines = archive.encode_losslessly(archived_history).split(b"\n")
        yield from history.parse_records(reversed(lines), containing)


def _versions_in_history(store: Store, pattern_id: str) -> list[Fields]:
    """Return every version of a pattern, and of its rule, that history or an archive holds."""
    versions = []
    for record in _history_including_archives(store, pattern_id):
        for step in history.all_steps(record):
            if step["id"] == pattern_id:
                versions += [version for version in (step["before"], step["after"]) if version]
    return versions


def _other_patterns_texts_by_cited_entry(change: Change, diary: Diary, traces: PatternTraces) -> dict[str, list[str]]:
    """For each diary entry that the purged pattern cites, return the wordings and quotes of others that cite it too."""
    texts_by_entry: dict[str, list[str]] = {}
    entry_by_source = {}
    for listing in diary.list_including_excluded():
        ways_to_cite = (listing.source, listing.name, listing.session, f"session:{listing.session}")
        if traces.sources.intersection(ways_to_cite):
            texts_by_entry[listing.name] = []
            for source in ways_to_cite:
                entry_by_source[source] = listing.name
    if not texts_by_entry:
        return {}

    for pattern in rows.every_pattern(change.db):
        if pattern["id"] == traces.id:
            continue
        for source in entry_by_source.keys() & set(pattern.get("source_diaries", ())):
            texts_by_entry[entry_by_source[source]] += wordings_of(dict(pattern)) + quotes_of(dict(pattern))
    return texts_by_entry


def _delete_unindexed_pattern_lines(change: Change, pattern_id: str) -> None:
    """Delete the lines of the patterns file that have this id but are not in the index: duplicates or invalid ones."""
    indexed_row = rows.find_pattern_row(change.db, pattern_id)
    path = change.store.patterns_file
    data = change.read(path)
    if not data:
        return

    id_field = re.compile(b'"id": ?' + re.escape(files.encode_json_line(pattern_id)))
    kept_lines = []
    for line in data.split(b"\n"):
        is_indexed_line = indexed_row and line.removeprefix(files.BOM).strip() == indexed_row.raw
        if is_indexed_line or not id_field.search(line):
            kept_lines.append(line)
    change.write(path, b"\n".join(kept_lines))


def _erase_from_markdown_file(change: Change, name: str, eraser: PatternEraser) -> tuple[str, str]:
    """Erase the purged pattern from a file of the store, if it is Markdown. Return its old and its new text."""
    # Reading through the change would keep every file in memory, even those that do not change.
    old_text = archive.decode_losslessly(change.store.read(name) or b"")
    if not name.lower().endswith(".md"):
        return old_text, old_text

    new_text = eraser.erase_from_text(name, old_text)
    if new_text != old_text:
        change.write(change.store.path(name), archive.encode_losslessly(new_text))
    return old_text, new_text


def _erase_from_diary(change: Change, diary: Diary, eraser: PatternEraser) -> list[str]:
    """Erase the purged pattern from every diary entry, and return the marks of the prompts that lost a sentence."""
    changed_prompt_marks = []
    reflection_states = []
    for listing in diary.list_including_excluded():
        old_text, new_text = _erase_from_markdown_file(change, os.path.join("diary", listing.name), eraser)
        if new_text == old_text:
            continue

        new_entry = Entry(listing.name, new_text)
        remaining_prompts = {(prompt.mark, prompt.text) for prompt in new_entry.prompts}
        for prompt in Entry(listing.name, old_text).prompts:
            if prompt.mark and (prompt.mark, prompt.text) not in remaining_prompts:
                changed_prompt_marks.append(prompt.mark)

        # With its new digest in the log, an entry that was reflected on does not count as new again.
        if listing.reflected != NEW:
            reflection_states.append((listing.name, new_entry.content_hash, listing.reflected))

    if reflection_states:
        ledger.log_entry_read_states(change, reflection_states, "purge")
    return changed_prompt_marks


def _list_visible_erased_passages(diary: Diary, eraser: PatternEraser) -> list[ErasedPassage]:
    """Return the passages that have been erased so far, except private ones that the actor may not see."""
    session_by_entry = {listing.name: listing.session for listing in diary.list_including_excluded()}
    visible_passages = []
    for file_name, passages in eraser.erased_passages_by_file.items():
        entry_name = os.path.basename(file_name)
        for passage in passages:
            if not diary.private_lines.hides(passage, entry_name, session_by_entry.get(entry_name, "")):
                visible_passages.append(ErasedPassage(file_name, passage))
    return visible_passages


def _erase_from_archives(change: Change, eraser: PatternEraser) -> None:
    """Erase the purged pattern from the diary entries and the history in each archive that `compact` wrote."""
    for archive_name in change.store.list_files(archive.FOLDER):
        old_contents = archive.unpack(change.store.read(archive_name) or b"")
        new_contents = {}
        for file_name, texts in old_contents.items():
            new_contents[file_name] = [_erase_from_archived_text(file_name, text, eraser) for text in texts]
        if new_contents != old_contents:
            change.write(change.store.path(archive_name), archive.pack(new_contents))


def _erase_from_archived_text(file_name: str, text: str, eraser: PatternEraser) -> str:
    """Return the text of an archived diary entry, or of archived history, without the purged pattern."""
    if file_name != history.FILE_NAME:
        return eraser.erase_from_text(file_name, text)
    lines = archive.encode_losslessly(text).split(b"\n")
    return archive.decode_losslessly(_erase_from_history_lines(lines, eraser))


def _erase_from_history(change: Change, eraser: PatternEraser) -> None:
    """Rewrite the history file without the purged pattern, and end it with a `purge` record that can't be undone."""
    store = change.store
    purge_record = {**history.make_header(store, "purge"), "final": True}
    lines = chain(history.read_raw_lines(store), [files.encode_json_line(purge_record)])
    change.write(store.path(history.FILE_NAME), _erase_from_history_lines(lines, eraser))


def _erase_from_history_lines(lines: Iterable[bytes], eraser: PatternEraser) -> bytes:
    """Return these lines of history as one file's contents, without the purged pattern."""
    output = io.BytesIO()  # A join would hold years of history in memory twice.
    for line in lines:
        new_line = _erase_from_history_line(line.rstrip(b"\r\n"), eraser)
        if new_line:
            output.write(new_line + b"\n")
    return output.getvalue()


def _erase_from_history_line(line: bytes, eraser: PatternEraser) -> bytes:
    """Return one line of history without the purged pattern, or b"" if that change was about nothing else."""
    pattern_id = eraser.traces.id
    record = history.parse_record(line)
    if record is None:  # The line is damaged.
        if pattern_id.encode() in line:
            return b""
        return line

    new_record = history.without_steps(record, lambda step: step["id"] == pattern_id)
    for field in ("appended", "removed"):
        if field in record:
            new_record[field] = [_erase_from_appended_text(appended, eraser) for appended in record[field]]
    if new_record == record:
        return line

    if history.all_steps(new_record) or new_record["appended"]:
        return files.encode_json_line(new_record)
    if "undoes" in new_record or "setting" in new_record:
        return files.encode_json_line(new_record)
    return b""


def _erase_from_appended_text(appended: history.AppendedText, eraser: PatternEraser) -> history.AppendedText:
    """Return history's copy of a text that a change appended to a file, without the purged pattern."""
    return appended | {"text": eraser.erase_from_text(appended["name"], appended["text"])}


def _write_tombstones(change: Change, eraser: PatternEraser, erased_prompt_marks: list[str], purged_at: str) -> None:
    """Record the purged pattern's id and digests of its texts, so that no later capture or sync brings them back."""
    traces = eraser.traces
    purged_texts = traces.wordings | traces.quotes
    for passages in eraser.erased_passages_by_file.values():
        purged_texts.update(passage for passage in passages if len(passage) >= _MIN_DISTINCTIVE_CHARACTERS)

    all_tombstones = tombstones.Tombstones(change.store)
    for text in sorted(purged_texts):
        all_tombstones.texts[tombstones.text_digest(text)] = purged_at
    all_tombstones.ids[traces.id] = purged_at
    all_tombstones.marks += erased_prompt_marks
    change.write(change.store.path(tombstones.FILE_NAME), files.encode_json_file(all_tombstones.document))


def _find_patterns_containing_wording(change: Change, traces: PatternTraces) -> list[str]:
    """Return the ids of the visible patterns that contain the purged one's words. It is for the user to edit them."""
    pattern_ids = []
    for pattern in rows.every_pattern(change.db):
        texts = [*wordings_of(dict(pattern)), *quotes_of(dict(pattern)), pattern.get("why", "")]
        if any(traces.has_wording_in(text) for text in texts) and change.store.may_show_record(pattern):
            pattern_ids.append(pattern["id"])
    return pattern_ids


def _find_stray_files_containing(store: Store, traces: PatternTraces) -> list[str]:
    """Return the conflict copies, backups and other stray files in the store that contain the pattern's id or text."""
    names = {name for name, _ in conflict_copies.find_conflict_copies(store)}
    for folder in ("", "patterns", "rules"):
        names.update(store.list_files(folder))
    own_paths = {store.patterns_file, store.rules_file}
    own_paths.update(store.path(name) for name in (history.FILE_NAME, tombstones.FILE_NAME, "lock"))
    stray_paths = {store.path(name) for name in names} - own_paths

    distinctive_wordings = [text for text in traces.wordings if len(text) >= _MIN_DISTINCTIVE_CHARACTERS]
    search_strings = [text.encode(errors="replace") for text in (traces.id, *distinctive_wordings)]

    matching_paths = []
    for path in sorted(stray_paths):
        data = files.read(path) or b""
        if any(search_string in data for search_string in search_strings):
            matching_paths.append(path)
    return matching_paths


def _erase_from_caches(change: Change, pattern_id: str) -> None:
    """Delete the index, in which deleted rows linger, and every cached guard file that still has the pattern."""
    store = change.store
    database.delete_index_files(store)

    changed_sources = [rules_file.source for rules_file in change.rules_files.values()]
    for source in {*store.sources, *changed_sources}:
        GuardCache(store, source)  # Loading the cache writes it again, without the purged guards.

    quoted_id = files.encode_json_line(pattern_id)
    for name in store.list_files(os.path.join("cache", "guards")):
        if quoted_id in (store.read(name) or b""):
            with contextlib.suppress(FileNotFoundError):  # A hook may just have replaced its temporary file.
                os.remove(store.path(name))
