"""What compaction took out, kept compressed so that it can be undone."""

import gzip
import json
import os

from claude_memory.changes import history
from claude_memory.changes.change import Change
from claude_memory.core.errors import Unusable

FOLDER = "archive"
# A file's name in the store: its text before, and after. For history, the lines that were dropped.
Contents = dict[str, list[str]]


def pack(contents: Contents) -> bytes:
    return gzip.compress(json.dumps(contents).encode(), mtime=0)


def unpack(data: bytes) -> Contents:
    return dict(json.loads(gzip.decompress(data)))


def restore(change: Change, name: str) -> None:
    path = change.store.path(FOLDER, os.path.basename(name))
    if not (data := change.read(path)):
        raise Unusable(f"{path} was deleted, so that compaction can't be undone.")
    for file, sides in unpack(data).items():
        target, (before, after) = (change.store.path(file), (side.encode(errors="surrogateescape") for side in sides))
        current = change.read(target) or b""
        if file != history.FILE_NAME and current != after:
            raise Unusable(
                f"{target} has changed since it was compacted. Nothing was undone; its old text is in {path}."
            )
        change.write(target, before + current if file == history.FILE_NAME else before)
    change.write(path, None)
