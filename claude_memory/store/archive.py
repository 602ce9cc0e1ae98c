"""The archive/ folder: compressed copies of what compaction removed, from which a compaction is undone or redone."""

import gzip
import json
import os

from claude_memory.core.errors import Unusable
from claude_memory.store import history
from claude_memory.store.change import Change

FOLDER = "archive"
# Maps a file's name in the store to [its text before compaction, its text after].
# For history.jsonl, the first text holds only the lines that were dropped.
ArchiveContents = dict[str, list[str]]


def pack(contents: ArchiveContents) -> bytes:
    """Return an archive's contents as gzipped JSON."""
    return gzip.compress(json.dumps(contents).encode(), mtime=0)


def unpack(data: bytes) -> ArchiveContents:
    """Return the contents of an archive, given its gzipped JSON."""
    return dict(json.loads(gzip.decompress(data)))


def history_lines_in(contents: ArchiveContents) -> str:
    """Return the lines that the archive's compaction dropped from history.jsonl, or "" if it dropped none."""
    dropped_lines, _ = contents.get(history.FILE_NAME, ("", ""))
    return dropped_lines


def decode_losslessly(data: bytes) -> str:
    """Decode bytes so that encoding the text again gives the same bytes, even if they are not UTF-8."""
    return data.decode(errors="surrogateescape")


def encode_losslessly(text: str) -> bytes:
    """Encode text as UTF-8, restoring any invalid bytes that were escaped when it was decoded."""
    return text.encode(errors="surrogateescape")


def undo_compaction(change: Change, name: str) -> None:
    """Undo a compaction by writing back the text in the named archive. The archive is kept, to allow a redo."""
    for file_name, (before, after) in _read_archive(change, name).items():
        path = change.store.path(file_name)
        if file_name == history.FILE_NAME:
            current_history = change.read(path) or b""
            change.write(path, encode_losslessly(before) + current_history)
        else:
            _replace_if_unchanged(change, path, expected_text=after, new_text=before, archive_name=name)


def redo_compaction(change: Change, name: str) -> None:
    """Redo a compaction that was undone, by removing again the text that the named archive holds."""
    for file_name, (before, after) in _read_archive(change, name).items():
        path = change.store.path(file_name)
        if file_name == history.FILE_NAME:
            current_history = change.read(path) or b""
            change.write(path, current_history.removeprefix(encode_losslessly(before)))
        else:
            _replace_if_unchanged(change, path, expected_text=before, new_text=after, archive_name=name)


def _read_archive(change: Change, archive_name: str) -> ArchiveContents:
    path = change.store.path(FOLDER, os.path.basename(archive_name))
    data = change.read(path)
    if not data:
        raise Unusable(f"{path} was deleted, so that compaction can't be undone.")
    return unpack(data)


def _replace_if_unchanged(change: Change, path: str, expected_text: str, new_text: str, archive_name: str) -> None:
    """Write `new_text` to a file, or raise Unusable if the file no longer holds `expected_text`."""
    if (change.read(path) or b"") != encode_losslessly(expected_text):
        archive_path = change.store.path(FOLDER, archive_name)
        raise Unusable(
            f"{path} has changed since it was compacted. Nothing was undone; its old text is in {archive_path}."
        )
    change.write(path, encode_losslessly(new_text))
