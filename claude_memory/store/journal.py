"""Writes several files as one all-or-nothing change.

The plan is written to `journal.staging`, then the appends and the temporary files. Renaming the plan to
`journal.committed` commits the change. After a crash, `recover` undoes a staged change or finishes a
committed one, and in both cases leaves alone a file that someone has edited since.
"""

from __future__ import annotations

import errno
import json
import os
import sys

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TypedDict

STAGING, COMMITTED = files.JOURNAL_NAMES
_READ_BACK_CHUNK_BYTES = 1 << 20
_APPEND_PREFIX_BYTES = 1 << 20  # The plan keeps this much of an append, to tell it from someone else's edit.

# The file's fingerprint before the change, and whether the change deletes the file.
PlannedReplacement = tuple[str, bool]
# The file's size before the change (None if it was missing), the first appended bytes, and how many there are.
PlannedAppend = tuple[int | None, str, int]


class JournalPlan(TypedDict):
    """What a change will do to each path: enough to finish or undo it. Bytes are held as Latin-1 text."""

    replace: dict[str, PlannedReplacement]
    append: dict[str, PlannedAppend]
    # The new content of each file outside the store. A temporary file in a repository may be deleted before recovery.
    copies: dict[str, str]


def commit(
    home: str, replaced: dict[str, bytes | None], appended: dict[str, bytearray], fingerprints_when_read: dict[str, str]
) -> None:
    """Replace and append to all of these files, or to none of them. A replacement of None deletes the file.

    Raise Unusable if a write fails, or if a file to replace was edited after it was read. `home` is the store's folder.
    """
    plan = _make_plan(home, replaced, appended, fingerprints_when_read)
    staging_path = os.path.join(home, STAGING)
    committed_path = os.path.join(home, COMMITTED)
    uses_journal = len(replaced) > 1 or bool(appended)  # Replacing a single file is atomic by itself.

    try:
        if uses_journal:
            _write_and_verify(staging_path, _encode_plan(plan), os.O_TRUNC, 0o600)
        _write_temporary_files_and_appends(home, replaced, appended)
        _raise_if_any_file_was_edited(plan)
        if uses_journal:
            files.replace(staging_path, committed_path)
    except BaseException as error:
        if uses_journal and os.path.exists(committed_path):
            raise  # Interrupted just after the change was committed: the next command finishes it.
        _undo_plan(plan)
        _remove_if_exists(staging_path)
        if isinstance(error, OSError):
            failed_path = error.filename or home
            raise Unusable(
                f"Nothing was saved: {failed_path}: {error.strerror}. Mend that and run this again."
            ) from None
        raise

    try:
        if uses_journal:
            _fsync_folder(home)
        _finish_plan(plan)
        _remove_if_exists(committed_path)
    except OSError as error:
        if not uses_journal and files.is_file_in_use_error(error):
            _undo_plan(plan)  # Without a journal, no later command would finish the change.
            raise Unusable(f"Nothing was saved: {error.filename}: {error.strerror}. Run this again.") from None
        raise Unusable(
            f"{error.filename or home}: {error.strerror}. The change is staged, and the next command finishes it; "
            "do not repeat it."
        ) from None


def replace_file(path: str, data: bytes | None, private: bool = False) -> None:
    """Replace one file atomically, outside any change. If `data` is None, delete the file."""
    if data is None:
        _remove_if_exists(path)
        return
    try:
        _write_temporary_file(path, data, private=private)
        files.replace(_temporary_path(path), os.path.realpath(path))
    finally:
        _remove_if_exists(_temporary_path(path))


def recover(home: str, timeout: float = files.LONG_WAIT_SECONDS) -> list[str]:
    """Undo an interrupted change that was only staged, or finish one that was committed.

    Return the paths that were left without the change, because someone has edited them since.
    """
    staging_path = os.path.join(home, STAGING)
    staged_plan = _read_plan(staging_path)
    if staged_plan is not None:
        _undo_plan(staged_plan)
    _remove_if_exists(staging_path, timeout)

    skipped_paths = []
    committed_path = os.path.join(home, COMMITTED)
    committed_plan = _read_plan(committed_path)
    if committed_plan is not None:
        skipped_paths = _finish_interrupted_plan(committed_plan, timeout)
    _remove_if_exists(committed_path, timeout)
    return skipped_paths


def _make_plan(
    home: str, replaced: dict[str, bytes | None], appended: dict[str, bytearray], fingerprints_when_read: dict[str, str]
) -> JournalPlan:
    """Return the journal's plan for these writes, which holds what is needed to finish or undo them after a crash."""
    plan: JournalPlan = {"replace": {}, "append": {}, "copies": {}}
    for path, data in replaced.items():
        fingerprint = fingerprints_when_read.get(path) or files.fingerprint(path)
        plan["replace"][path] = (fingerprint, data is None)
        if data is not None and not _is_inside_folder(path, home):
            plan["copies"][path] = data.decode("latin-1")

    for path, addition in appended.items():
        prefix = addition[:_APPEND_PREFIX_BYTES].decode("latin-1")
        plan["append"][path] = (_file_size(path), prefix, len(addition))
    return plan


def _encode_plan(plan: JournalPlan) -> bytearray:
    """Return the plan as a line of JSON. It is built piece by piece, since an import's plan holds every diary entry."""
    line = bytearray()
    for piece in json.JSONEncoder().iterencode(plan):
        line += piece.encode()
    line += b"\n"
    return line


def _read_plan(journal_path: str) -> JournalPlan | None:
    """Return the plan in a journal file, or None if the file is missing or was cut short."""
    data = files.read(journal_path) or b""
    if not data.endswith(b"\n"):
        return None  # A plan that was cut short was never acted on.
    plan: JournalPlan = json.loads(data)
    return plan


def _write_temporary_files_and_appends(
    home: str, replaced: dict[str, bytes | None], appended: dict[str, bytearray]
) -> None:
    """Write each replacement to a temporary file, and append each addition to its real file. Both can be undone."""
    for path, data in replaced.items():
        if data is not None:
            _write_temporary_file(path, data, private=_is_inside_folder(path, home))
    for path, addition in appended.items():
        _write_and_verify(path, addition, os.O_APPEND, 0o600)


def _raise_if_any_file_was_edited(plan: JournalPlan) -> None:
    """Raise Unusable if a file that the plan replaces has changed since it was read."""
    for path, (fingerprint, _) in plan["replace"].items():
        if files.fingerprint(path) != fingerprint:
            raise Unusable(f"{path} was edited while this command ran. Nothing was saved; run it again.")


def _finish_interrupted_plan(plan: JournalPlan, timeout: float) -> list[str]:
    """Finish a committed change after a crash. Return the paths that were skipped because they were edited since."""
    skipped_paths = []
    for path, (fingerprint, _) in plan["replace"].items():
        new_content = None
        if path in plan["copies"]:
            new_content = plan["copies"][path].encode("latin-1")

        if files.fingerprint(path) != fingerprint:
            if not _was_already_replaced(path, new_content):
                skipped_paths.append(path)
        elif new_content is not None and os.path.isdir(os.path.dirname(path)):
            _write_temporary_file(path, new_content, private=False)

    _finish_plan(plan, timeout)
    return skipped_paths


def _was_already_replaced(path: str, new_content: bytes | None) -> bool:
    """True if a file's temporary file is gone, and the file holds `new_content` in case that is known."""
    if os.path.exists(_temporary_path(path)):
        return False
    return new_content is None or files.read(path) == new_content


def _finish_plan(plan: JournalPlan, timeout: float = files.LONG_WAIT_SECONDS) -> None:
    """Move each temporary file into place and carry out each deletion, except where the file was edited meanwhile."""
    for path, (fingerprint, is_deleted) in plan["replace"].items():
        if files.fingerprint(path) != fingerprint:
            _remove_if_exists(_temporary_path(path))
        elif is_deleted:
            _remove_if_exists(path, timeout)
        elif os.path.exists(_temporary_path(path)):
            files.replace(_temporary_path(path), os.path.realpath(path), timeout)

    folders = {os.path.dirname(os.path.realpath(path)) for path in (*plan["replace"], *plan["append"])}
    for folder in folders:
        _fsync_folder(folder)


def _undo_plan(plan: JournalPlan) -> None:
    """Delete the temporary files of an uncommitted change, and take back its appends."""
    for path in plan["replace"]:
        _remove_if_exists(_temporary_path(path))
    for path, planned_append in plan["append"].items():
        _undo_append(path, planned_append)


def _undo_append(path: str, planned_append: PlannedAppend) -> None:
    """Truncate a file to its size before an append, unless someone else has written to it since.

    If the append created the file, delete the file.
    """
    old_size, prefix_text, *recorded_length = planned_append
    prefix = prefix_text.encode("latin-1")
    if recorded_length:
        appended_length = recorded_length[0]
    else:
        appended_length = len(prefix)  # A plan of format 1 holds the whole text, and no length.

    start = old_size or 0
    current_size = _file_size(path) or 0
    if start < current_size <= start + appended_length:
        with open(path, "r+b") as file:
            file.seek(start)
            if prefix.startswith(file.read(len(prefix))):
                file.truncate(start)

    if old_size is None and _file_size(path) == 0:
        _remove_if_exists(os.path.realpath(path))


def _write_temporary_file(path: str, data: bytes, *, private: bool) -> None:
    """Write a file's new content to a temporary file beside it, with the permissions of the file if that exists.

    If the file does not exist, `private` makes it readable by the user alone.
    """
    temporary_path = _temporary_path(path)
    exists = os.path.exists(path)
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only", path)

    _remove_if_exists(temporary_path)
    if private or exists:
        permissions = 0o600
    else:
        permissions = 0o666
    _write_and_verify(temporary_path, data, os.O_EXCL, permissions)
    if exists:
        os.chmod(temporary_path, os.stat(path).st_mode & 0o7777)


def _write_and_verify(path: str, data: bytes | bytearray, open_flag: int, permissions: int) -> None:
    """Write bytes at the end of a file and sync them to disk. Raise OSError if they do not read back the same."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    flags = os.O_RDWR | os.O_CREAT | open_flag | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags, permissions), "r+b") as file:
        start = file.seek(0, os.SEEK_END)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())

        file.seek(start)
        for offset in range(0, len(data), _READ_BACK_CHUNK_BYTES):
            chunk = data[offset : offset + _READ_BACK_CHUNK_BYTES]
            if file.read(len(chunk)) != chunk:
                raise OSError(errno.EIO, "what was written did not read back", path)


def _temporary_path(path: str) -> str:
    """Return the path of the hidden file, beside this file, in which its new content is written first."""
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name}.claude-memory.tmp")


def _is_inside_folder(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _file_size(path: str) -> int | None:
    if not os.path.exists(path):
        return None
    return os.path.getsize(path)


def _remove_if_exists(path: str, timeout: float = files.LONG_WAIT_SECONDS) -> None:
    if os.path.lexists(path):
        files.remove(path, timeout)


def _fsync_folder(folder: str) -> None:
    """Flush a folder's list of files to disk, so that a rename survives a power cut. Windows has no such call."""
    if sys.platform != "win32" and os.path.isdir(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
