"""Loads and saves the base: the snapshot that this machine and the remote last had in common.

Before a push is made, it is saved as a pending base, under a number that the push also writes to the remote. So if the
process is killed, the remote tells the next sync whether that push arrived, and no count is added twice.
"""

import json
import os
from collections.abc import Sequence
from itertools import islice
from typing import TypedDict, cast

from claude_memory.core import files
from claude_memory.sharing.sync.snapshot import (
    HistoryPosition,
    Snapshot,
    SnapshotCodec,
    decode_losslessly,
    encode_losslessly,
)
from claude_memory.store import history, sync_folder
from claude_memory.store.change import Change
from claude_memory.store.store import Store

_PENDING_PUSHES_KEPT = 5
_MAX_CHANGES_IN_ONE_SECOND = 50


class _BaseFile(TypedDict, total=False):
    """The contents of base.json, and of the file of each pending push."""

    data: dict[str, str]  # by path, the text of each data file
    documents: dict[str, str]  # by path, the blob id of each entry and report
    since: tuple[str, str] | None  # the id and the time of the last change that the base includes
    in_that_second: Sequence[str]  # the changes before it in that second; separate, as 0.3.0 reads `since` as a pair


def load_base(store: Store, codec: SnapshotCodec) -> Snapshot:
    """Read the snapshot that this machine and the remote last had in common. It is empty before the first sync."""
    base_file = cast(
        _BaseFile, files.parse_json_object(store.read(sync_folder.BASE_FILE), store.path(sync_folder.BASE_FILE))
    )
    data_files = {path: encode_losslessly(text) for path, text in base_file.get("data", {}).items()}
    base = codec.decode(data_files, base_file.get("documents", {}), is_trusted=True)

    id_and_time = base_file.get("since")
    if id_and_time:
        base.last_change = HistoryPosition(*id_and_time, base_file.get("in_that_second", ()))
    return base


def serialize_base(
    data_files: dict[str, bytes], documents: dict[str, str], last_change: HistoryPosition | None
) -> bytes:
    """Return the contents of base.json for an encoded snapshot."""
    texts = {path: decode_losslessly(data) for path, data in data_files.items()}
    base_file = _BaseFile(data=texts, documents=documents, since=None)
    if last_change:
        base_file["since"] = (last_change.change_id, last_change.at)
        base_file["in_that_second"] = last_change.earlier_ids_in_same_second
    return json.dumps(base_file).encode()


def find_latest_change(store: Store) -> HistoryPosition | None:
    """Return the position of the newest change in the store's history, or None if history is empty."""
    records = history.read_newest_first(store)
    latest = next(records, None)
    if latest is None:
        return None

    ids_in_same_second = []
    for record in islice(records, _MAX_CHANGES_IN_ONE_SECOND):
        if record["at"] != latest["at"]:
            break
        ids_in_same_second.append(record["change"])
    return HistoryPosition(latest["change"], latest["at"], ids_in_same_second)


def next_push_number(store: Store, last_number_in_remote: int) -> int:
    """Return a number greater than that of this machine's last push to arrive, and of every pending push."""
    return max([last_number_in_remote, *sync_folder.unconfirmed_push_files(store)]) + 1


def save_pending_push(change: Change, push_number: int, serialized_base: bytes) -> None:
    """Save the base that will hold once this push arrives, and delete the oldest pending pushes."""
    store = change.store
    earlier_pushes = sorted(sync_folder.unconfirmed_push_files(store).items())
    for _, file_name in earlier_pushes[:-_PENDING_PUSHES_KEPT]:
        change.write(store.path(file_name), None)
    change.write(store.path(f"{sync_folder.PUSH_FILE_PREFIX}{push_number}.json"), serialized_base)


def confirm_push(store: Store, push_number: int) -> None:
    """Make a pending push that has arrived in the remote the new base. Do nothing if it is not pending.

    The other pending pushes are deleted: the remote has moved on, so they can no longer arrive.
    """
    with store:
        pending_files = sync_folder.unconfirmed_push_files(store)
        confirmed_file = pending_files.pop(push_number, None)
        if not confirmed_file:
            return
        for file_name in pending_files.values():
            os.remove(store.path(file_name))
        files.replace(store.path(confirmed_file), store.path(sync_folder.BASE_FILE))


def is_ancestor_of_remote(base: Snapshot, remote: Snapshot) -> bool:
    """True if the remote includes every push that the base does.

    Otherwise the remote was emptied, replaced or rolled back, and what it lacks was not deleted by anyone.
    """
    return all(remote.machines.get(machine, 0) >= push_number for machine, push_number in base.machines.items())
