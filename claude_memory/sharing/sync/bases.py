"""The base: what this machine and the remote last had in common.

A push is recorded before it is made, under a number that it also puts in the remote. So after a kill, the remote
tells whether that push is the base, and no count is added twice.
"""

import json
import os
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import TypedDict, cast

from claude_memory.core import files
from claude_memory.sharing.sync.snapshot import Codec, Mark, Snapshot, as_bytes, as_text
from claude_memory.store import history, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.store import Store

_PUSHES_KEPT = 5
_IN_ONE_SECOND = 50  # changes, at most


class Base(TypedDict, total=False):
    """base.json, and each push that may have landed."""

    data: dict[str, str]  # the text of each data file
    documents: dict[str, str]  # the blob of each entry and report
    since: tuple[str, str] | None  # a change and its time
    in_that_second: Sequence[str]  # apart from `since`, which 0.3.0 reads as a pair


def load(store: Store, codec: Codec, name: str = sync_folder.BASE) -> Snapshot:
    kept = cast(Base, files.parse_object(store.read(name), store.path(name)))
    data = {path: as_bytes(text) for path, text in kept.get("data", {}).items()}
    base = codec.decode(data, kept.get("documents", {}), is_ours=True)
    if since := kept.get("since"):
        base.since = Mark(*since, kept.get("in_that_second", ()))
    return base


def packed(data: dict[str, bytes], documents: dict[str, str], since: Mark | None) -> bytes:
    texts = {path: as_text(one) for path, one in data.items()}
    base = Base(data=texts, documents=documents, since=None)
    if since:
        base |= {"since": (since.change, since.at), "in_that_second": since.in_that_second}
    return json.dumps(base).encode()


def latest_change(store: Store) -> Mark | None:
    records = history.newest_first(store)
    latest = next(records, None)
    if latest is None:
        return None
    same_second = takewhile(lambda record: record["at"] == latest["at"], islice(records, _IN_ONE_SECOND))
    return Mark(latest["change"], latest["at"], [record["change"] for record in same_second])


def next_number(store: Store, landed: int) -> int:
    return max([landed, *sync_folder.pushes(store)]) + 1


def record_push(change: Change, number: int, data: bytes) -> None:
    store = change.store
    for _, name in sorted(sync_folder.pushes(store).items())[:-_PUSHES_KEPT]:
        change.write(store.path(name), None)
    change.write(store.path(f"{sync_folder.SENT}{number}.json"), data)


def confirm(store: Store, number: int) -> None:
    """Makes a push that is in the remote the base, and drops its rivals, whose lease is spent."""
    with store:
        pushes = sync_folder.pushes(store)
        if landed := pushes.pop(number, None):
            for name in pushes.values():
                os.remove(store.path(name))
            files.replace(store.path(landed), store.path(sync_folder.BASE))


def precedes(base: Snapshot, remote: Snapshot) -> bool:
    """Whether the remote comes from the base. If it was emptied, replaced or put back, no one deleted what it lacks."""
    return all(remote.machines.get(machine, 0) >= number for machine, number in base.machines.items())
