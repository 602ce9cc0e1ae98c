"""history.jsonl: one line for each change, with what each record was before and after."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from claude_memory import __version__
from claude_memory.core import clock, files
from claude_memory.light_typing import Any, BinaryIO, NamedTuple, NotRequired, TypedDict, cast
from claude_memory.store.store import Store

FILE_NAME = "history.jsonl"
SYNC = "sync-store"  # the action of what came from another machine
_BLOCK_BYTES = 1 << 18


class Step(TypedDict):
    """What a change did to one pattern or rule. A side is None where the record does not exist."""

    id: str
    before: Any
    after: Any
    file: NotRequired[str]  # of a rule


class Appended(TypedDict):
    name: str
    text: str


class BlockAdded(TypedDict):
    path: str
    opening: str
    new: bool  # the file too


class SettingChanged(TypedDict):
    name: str
    before: Any
    after: Any
    project: str | None


class Rehomed(TypedDict):
    """An entry or a page that was given to another project. No words are copied, and an entry may grow meanwhile."""

    name: str
    before: str
    after: str


class Notes(TypedDict, total=False):
    """What some changes record besides their steps."""

    undoes: str
    redo: bool
    final: bool  # it can't be undone
    rescued: list[str]  # ids of the patterns that were made from lines of a block
    blocks_added: list[BlockAdded]
    setting: SettingChanged
    removed: list[Appended]
    archive: str
    restored: str
    rehomed_entries: list[Rehomed]
    rehomed_pages: list[Rehomed]


class Header(TypedDict):
    change: str
    at: str
    action: str
    by: str
    session: NotRequired[str]  # of an agent
    release: NotRequired[str]
    folder: NotRequired[str]  # of the checkout in which it was made


class Record(Header, Notes):
    patterns: list[Step]
    rules: list[Step]
    appended: list[Appended]


def header(store: Store, action: str) -> Header:
    made = Header(change=os.urandom(6).hex(), at=clock.stamp(), action=action, by=store.actor.name, release=__version__)
    if store.actor.is_agent:
        made["session"] = store.actor.session
    if store.checkout and not store.excludes(store.folder):
        made["folder"] = store.checkout.main
    return made


class Happening(NamedTuple):
    """What one change did to one pattern."""

    change: str
    at: str
    by: str
    action: str
    detail: str


def lines(store: Store) -> Iterator[bytes]:
    """The lines of history as they are written, oldest first."""
    path = store.path(FILE_NAME)
    with store:
        if os.path.exists(path):
            with open(path, "rb") as file:
                yield from file


def newest_first(store: Store, mentioning: str = "") -> Iterator[Record]:
    path = store.path(FILE_NAME)
    with store:
        if os.path.exists(path):
            with open(path, "rb") as file:
                yield from records(_backwards(file), mentioning)


def _backwards(file: BinaryIO) -> Iterator[bytes]:
    position = file.seek(0, os.SEEK_END)
    unfinished = b""
    while position:
        # An import's record can be many blocks long.
        size = min(position, max(_BLOCK_BYTES, len(unfinished)))
        position = file.seek(position - size)
        unfinished, *whole = (file.read(size) + unfinished).split(b"\n")
        yield from reversed(whole)
    yield unfinished


def records(written: Iterable[bytes], mentioning: str = "") -> Iterator[Record]:
    import jsonlines

    wanted_text = files.json_line(mentioning)[1:-1]
    wanted = (line for line in written if wanted_text in line)
    # A torn line is no change that was acknowledged.
    for record in jsonlines.Reader(wanted).iter(type=dict, skip_empty=True, skip_invalid=True):
        if record.keys() >= {"change", "at", "action", "by"}:
            yield cast(Record, record | {name: record.get(name, []) for name in ("patterns", "rules", "appended")})


def parsed(line: bytes) -> Record | None:
    return next(records([line]), None)


def steps(record: Record) -> list[Step]:
    return [*record["patterns"], *record["rules"]]


def without(record: Record, is_dropped: Callable[[Step], bool]) -> Record:
    kept = record.copy()
    for name in ("patterns", "rules"):
        kept[name] = [step for step in record[name] if not is_dropped(step)]
    return kept


def of_pattern(store: Store, identifier: str) -> list[Happening]:
    """What happened to one pattern and its rule, oldest first."""
    events = []
    for record in newest_first(store, identifier):
        details = [
            _describe(step, noun)
            for own, noun in ((record["patterns"], "pattern"), (record["rules"], "rule"))
            for step in own
            if step["id"] == identifier
        ]
        if details:
            events.append(Happening(record["change"], record["at"], record["by"], record["action"], "; ".join(details)))
    return events[::-1]


def changed_fields(step: Step) -> list[str]:
    before, after = step["before"] or {}, step["after"] or {}
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def _describe(step: Step, noun: str) -> str:
    if not (step["before"] and step["after"]):
        return f"{noun} {'added' if step['after'] else 'removed'}"
    return f"{noun}: " + ", ".join(
        f'reworded from "{step["before"].get(name)}"' if name == noun else name for name in changed_fields(step)
    )
