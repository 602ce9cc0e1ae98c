"""history.jsonl: one line for each change, with what each record was before and after.

`HistoryRecord` is the type of a line. `Change` writes the lines, and this module reads them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from claude_memory import __version__
from claude_memory.core import clock, files
from claude_memory.light_typing import Any, BinaryIO, NamedTuple, NotRequired, TypedDict, cast
from claude_memory.store.store import Store

FILE_NAME = "history.jsonl"
SYNC_ACTION = "sync-store"  # the action of a change that came from another machine
_BLOCK_BYTES = 256 * 1024


class HistoryStep(TypedDict):
    """What a change did to one pattern or rule. `before` or `after` is None if the record did not exist then."""

    id: str
    before: Any
    after: Any
    file: NotRequired[str]  # for a rule: the source name of its rules file


class AppendedText(TypedDict):
    """Text that a change appended to a file in the store."""

    name: str
    text: str


class BlockAdded(TypedDict):
    """A block that a change added to an instruction file."""

    path: str
    opening: str
    new: bool  # the change created the file too


class SettingChanged(TypedDict):
    name: str
    before: Any
    after: Any
    project: str | None


class MovedToProject(TypedDict):
    """A diary entry or a reflection page that was moved to another project.

    Its text is not copied into history, since an entry may grow before the move is undone.
    """

    name: str
    before: str
    after: str


class HistoryNotes(TypedDict, total=False):
    """The optional fields of a history line, which only some actions write."""

    undoes: str  # the id of the change that this one undoes
    redo: bool
    final: bool  # the change can't be undone
    rescued: list[str]  # the ids of the patterns that were made from lines of a block
    blocks_added: list[BlockAdded]
    setting: SettingChanged
    removed: list[AppendedText]  # text that the change took out of a file, as an undo or a sync does
    archive: str  # the name of the archive that holds what the change compacted
    restored: str  # the name of the archive that the change restored
    rehomed_entries: list[MovedToProject]
    rehomed_pages: list[MovedToProject]


class HistoryHeader(TypedDict):
    """The fields that open a history line: which change it is, and who made it, when and where."""

    change: str  # the change's id
    at: str
    action: str
    by: str
    session: NotRequired[str]  # if an agent made the change
    release: NotRequired[str]
    folder: NotRequired[str]  # the main working tree of the repository in which the change was made


class HistoryRecord(HistoryHeader, HistoryNotes):
    """One line of history.jsonl."""

    patterns: list[HistoryStep]
    rules: list[HistoryStep]
    appended: list[AppendedText]


class PatternHistoryEvent(NamedTuple):
    """What one change did to one pattern, in words."""

    change: str
    at: str
    by: str
    action: str
    detail: str


def make_header(store: Store, action: str) -> HistoryHeader:
    """Return the header of the history line for a change made now, with a new random id."""
    new_header = HistoryHeader(
        change=os.urandom(6).hex(), at=clock.iso_timestamp(), action=action, by=store.actor.name, release=__version__
    )
    if store.actor.is_agent:
        new_header["session"] = store.actor.session
    if store.checkout and not store.is_excluded(store.folder):
        new_header["folder"] = store.checkout.main_root
    return new_header


def read_raw_lines(store: Store) -> Iterator[bytes]:
    """Yield the unparsed lines of history.jsonl, oldest first."""
    path = store.path(FILE_NAME)
    with store:
        if os.path.exists(path):
            with open(path, "rb") as file:
                yield from file


def read_newest_first(store: Store, mentioning: str = "") -> Iterator[HistoryRecord]:
    """Yield the history records whose line contains the text `mentioning`, newest first."""
    path = store.path(FILE_NAME)
    with store:
        if os.path.exists(path):
            with open(path, "rb") as file:
                yield from parse_records(_read_lines_backwards(file), mentioning)


def _read_lines_backwards(file: BinaryIO) -> Iterator[bytes]:
    """Yield a file's lines from last to first, reading a block at a time."""
    position = file.seek(0, os.SEEK_END)
    partial_line = b""
    while position:
        # The block grows with the partial line, since the line of an import can be many blocks long.
        block_size = min(position, max(_BLOCK_BYTES, len(partial_line)))
        position = file.seek(position - block_size)
        partial_line, *whole_lines = (file.read(block_size) + partial_line).split(b"\n")
        yield from reversed(whole_lines)
    yield partial_line


def parse_records(raw_lines: Iterable[bytes], mentioning: str = "") -> Iterator[HistoryRecord]:
    """Parse the history lines that contain the text `mentioning`, and skip those that are not valid records."""
    import jsonlines

    escaped_text = files.encode_json_line(mentioning)[1:-1]  # as JSON spells it, without the quotes
    matching_lines = (line for line in raw_lines if escaped_text in line)
    # A line that a crash cut short belongs to a change that was never acknowledged.
    for record in jsonlines.Reader(matching_lines).iter(type=dict, skip_empty=True, skip_invalid=True):
        if record.keys() >= {"change", "at", "action", "by"}:
            list_fields = {name: record.get(name, []) for name in ("patterns", "rules", "appended")}
            yield cast(HistoryRecord, record | list_fields)


def parse_record(line: bytes) -> HistoryRecord | None:
    """Parse one line of history. Return None if it is not a valid record."""
    return next(parse_records([line]), None)


def all_steps(record: HistoryRecord) -> list[HistoryStep]:
    """Return a history record's steps for patterns, followed by its steps for rules."""
    return [*record["patterns"], *record["rules"]]


def without_steps(record: HistoryRecord, is_dropped: Callable[[HistoryStep], bool]) -> HistoryRecord:
    """Return a copy of a history record without the steps for which `is_dropped` is true."""
    filtered = record.copy()
    for field in ("patterns", "rules"):
        filtered[field] = [step for step in record[field] if not is_dropped(step)]
    return filtered


def events_of_pattern(store: Store, identifier: str) -> list[PatternHistoryEvent]:
    """Return what each change in history did to the pattern and the rule with this id, oldest first."""
    events = []
    for record in read_newest_first(store, identifier):
        details = [_describe_step(step, "pattern") for step in record["patterns"] if step["id"] == identifier]
        details += [_describe_step(step, "rule") for step in record["rules"] if step["id"] == identifier]
        if details:
            events.append(
                PatternHistoryEvent(record["change"], record["at"], record["by"], record["action"], "; ".join(details))
            )
    return events[::-1]


def changed_fields(step: HistoryStep) -> list[str]:
    """Return the names of the fields whose values differ between a history step's `before` and `after`."""
    before = step["before"] or {}
    after = step["after"] or {}
    return [field for field in {**before, **after} if before.get(field) != after.get(field)]


def _describe_step(step: HistoryStep, record_kind: str) -> str:
    """Describe a history step in a few words, such as "rule added". `record_kind` is "pattern" or "rule"."""
    if not step["after"]:
        return f"{record_kind} removed"
    if not step["before"]:
        return f"{record_kind} added"

    text_field = record_kind  # A pattern's text is in the field "pattern", and a rule's is in "rule".
    changes = []
    for field in changed_fields(step):
        if field == text_field:
            changes.append(f'reworded from "{step["before"].get(field)}"')
        else:
            changes.append(field)
    return f"{record_kind}: {', '.join(changes)}"
