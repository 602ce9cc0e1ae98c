"""Reads history.jsonl: one line for each change, with what each record was before and after."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.changes import change
from claude_memory.core import files
from claude_memory.store.store import Store

FILE_NAME = change.HISTORY
Record = dict[str, Any]


class Happening(NamedTuple):
    """What one change did to one pattern."""

    change: str
    at: str
    by: str
    action: str
    detail: str


def newest_first(store: Store, mentioning: str = "") -> Iterator[Record]:
    import jsonlines

    data = store.read(FILE_NAME) or b""
    needle = files.json_line(mentioning)[1:-1]
    lines = (line for line in reversed(data.split(b"\n")) if needle in line)
    # A torn line is no change that was acknowledged.
    for record in jsonlines.Reader(lines).iter(type=dict, skip_empty=True, skip_invalid=True):
        if record.keys() >= {"change", "at", "action", "by"}:
            yield {"patterns": [], "rules": [], "appended": []} | record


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
