"""Reads history.jsonl: one line for each change, with what each record was before and after."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from claude_memory.changes import change
from claude_memory.core import files
from claude_memory.store.store import Store

FILE_NAME = change.HISTORY
Record = dict[str, Any]
_BLOCK_BYTES = 1 << 18


class Happening(NamedTuple):
    """What one change did to one pattern."""

    change: str
    at: str
    by: str
    action: str
    detail: str


def lines(store: Store) -> Iterator[bytes]:
    """As they are written, oldest first."""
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

    needle = files.json_line(mentioning)[1:-1]
    wanted = (line for line in written if needle in line)
    # A torn line is no change that was acknowledged.
    for record in jsonlines.Reader(wanted).iter(type=dict, skip_empty=True, skip_invalid=True):
        if record.keys() >= {"change", "at", "action", "by"}:
            yield record | {name: record.get(name, []) for name in ("patterns", "rules", "appended")}


def parsed(line: bytes) -> Record | None:
    return next(records([line]), None)


def steps(record: Record) -> list[Record]:
    """Each has the `id` of a pattern or a rule, and what that was `before` and `after`."""
    return [*record["patterns"], *record["rules"]]


def of_pattern(store: Store, identifier: str) -> list[Happening]:
    """What happened to one pattern and its rule, oldest first."""
    events = []
    for record in newest_first(store, identifier):
        details = [
            _describe(step, noun)
            for key, noun in (("patterns", "pattern"), ("rules", "rule"))
            for step in record.get(key, ())
            if step["id"] == identifier
        ]
        if details:
            events.append(Happening(record["change"], record["at"], record["by"], record["action"], "; ".join(details)))
    return events[::-1]


def changed_fields(step: Record) -> list[str]:
    before, after = step["before"] or {}, step["after"] or {}
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def _describe(step: Record, noun: str) -> str:
    if not (step["before"] and step["after"]):
        return f"{noun} {'added' if step['after'] else 'removed'}"
    return f"{noun}: " + ", ".join(
        f'reworded from "{step["before"].get(name)}"' if name == noun else name for name in changed_fields(step)
    )
