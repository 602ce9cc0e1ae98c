"""What compaction took out, kept compressed so that it can be undone."""

import gzip
import json
import os

from claude_memory.core.errors import Unusable
from claude_memory.store import history
from claude_memory.store.change import Change

FOLDER = "archive"
# A file's name in the store: its text before, and after. For history, the lines that were dropped.
Contents = dict[str, list[str]]


def pack(contents: Contents) -> bytes:
    return gzip.compress(json.dumps(contents).encode(), mtime=0)


def unpack(data: bytes) -> Contents:
    return dict(json.loads(gzip.decompress(data)))


def as_text(data: bytes) -> str:
    """Decodes so that bytes that are not UTF-8 survive the way back."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def restore(change: Change, name: str) -> None:
    """Puts back what an archive holds. The archive stays, so that this can be undone in turn."""
    for file, (before, after) in _contents(change, name).items():
        path = change.store.path(file)
        if file == history.FILE_NAME:
            change.write(path, as_bytes(before) + (change.read(path) or b""))
        else:
            _replace(change, path, after, before, name)


def apply_again(change: Change, name: str) -> None:
    for file, (before, after) in _contents(change, name).items():
        path = change.store.path(file)
        if file == history.FILE_NAME:
            change.write(path, (change.read(path) or b"").removeprefix(as_bytes(before)))
        else:
            _replace(change, path, before, after, name)


def _contents(change: Change, name: str) -> Contents:
    path = change.store.path(FOLDER, os.path.basename(name))
    if not (data := change.read(path)):
        raise Unusable(f"{path} was deleted, so that compaction can't be undone.")
    return unpack(data)


def _replace(change: Change, path: str, expected: str, text: str, name: str) -> None:
    if (change.read(path) or b"") != as_bytes(expected):
        kept_in = change.store.path(FOLDER, name)
        raise Unusable(f"{path} has changed since it was compacted. Nothing was undone; its old text is in {kept_in}.")
    change.write(path, as_bytes(text))
