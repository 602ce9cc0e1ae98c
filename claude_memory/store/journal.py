"""Writes several files as one change.

The plan is written to `journal.staging`, then the appends and the temporary files. Renaming the plan to
`journal.committed` decides the change. After a crash, `recover` undoes a staged change or finishes a
committed one, and in both cases leaves alone a file that someone has edited since.
"""

from __future__ import annotations

import json
import os
import sys

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import Any

Plan = dict[str, Any]


STAGING, COMMITTED = files.JOURNALS
_PIECE = 1 << 20
_RECOGNISED_BY = 1 << 20  # so much of an append is kept in the plan, to tell it from an edit


def commit(home: str, replaced: dict[str, bytes | None], appended: dict[str, bytearray], seen: dict[str, str]) -> None:
    """Writes all the files or none. `None` deletes one. `seen` holds their fingerprints from when they were read."""
    plan: Plan = {
        "replace": {path: [seen.get(path) or files.fingerprint(path), data is None] for path, data in replaced.items()},
        "append": {
            path: [_size(path), data[:_RECOGNISED_BY].decode("latin-1"), len(data)] for path, data in appended.items()
        },
    }
    # A temporary file in a repository may be cleaned away before recovery, so the plan holds its bytes too.
    plan["copies"] = {
        path: data.decode("latin-1") for path, data in replaced.items() if data is not None and not _is_in(home, path)
    }
    staging = os.path.join(home, STAGING)
    journalled = len(replaced) > 1 or bool(appended)
    try:
        if journalled:
            _write(staging, _as_line(plan), os.O_TRUNC, 0o600)
        for path, data in replaced.items():
            if data is not None:
                _stage(path, data, private=_is_in(home, path))
        for path, addition in appended.items():
            _write(path, addition, os.O_APPEND, 0o600)
        for path, (fingerprint, _) in plan["replace"].items():
            if files.fingerprint(path) != fingerprint:
                raise Unusable(f"{path} was edited while this command ran. Nothing was saved; run it again.")
        if journalled:
            files.replace(staging, os.path.join(home, COMMITTED))
    except BaseException as error:
        if journalled and os.path.exists(os.path.join(home, COMMITTED)):
            raise  # Interrupted just after the change was decided: the next command finishes it.
        _undo(plan)
        _remove(staging)
        if isinstance(error, OSError):
            where = error.filename or home
            raise Unusable(f"Nothing was saved: {where}: {error.strerror}. Mend that and run this again.") from None
        raise
    try:
        if journalled:
            _sync_folder(home)
        _finish(plan)
        _remove(os.path.join(home, COMMITTED))
    except OSError as error:
        if not journalled and files.may_be_in_use(error):
            _undo(plan)  # Without a journal, no later command would finish it.
            raise Unusable(f"Nothing was saved: {error.filename}: {error.strerror}. Run this again.") from None
        raise Unusable(
            f"{error.filename or home}: {error.strerror}. The change is staged, and the next command finishes it; "
            "do not repeat it."
        ) from None


def replace(path: str, data: bytes | None, private: bool = False) -> None:
    """Replaces one file, outside any change. `None` deletes it."""
    if data is None:
        _remove(path)
        return
    try:
        _stage(path, data, private)
        files.replace(_temporary(path), os.path.realpath(path))
    finally:
        _remove(_temporary(path))


def recover(home: str, patience: float = files.PATIENCE) -> list[str]:
    """Finishes or undoes an interrupted change. Returns the files that it did not reach, as they had been edited."""
    skipped = []
    for name in (STAGING, COMMITTED):
        path = os.path.join(home, name)
        data = files.read(path) or b""
        # A plan that was cut short was never acted on.
        if data.endswith(b"\n") and name == STAGING:
            _undo(json.loads(data))
        elif data.endswith(b"\n"):
            plan = json.loads(data)
            for target, (fingerprint, _) in plan["replace"].items():
                copy = plan["copies"][target].encode("latin-1") if target in plan["copies"] else None
                if files.fingerprint(target) != fingerprint:
                    is_unfinished = os.path.exists(_temporary(target)) or (
                        copy is not None and files.read(target) != copy
                    )
                    skipped += [target] if is_unfinished else []
                elif copy is not None and os.path.isdir(os.path.dirname(target)):
                    _stage(target, copy, private=False)
            _finish(plan, patience)
        _remove(path, patience)
    return skipped


def _as_line(plan: Plan) -> bytearray:
    """Built piece by piece, since the plan of an import holds every diary entry."""
    line = bytearray()
    for piece in json.JSONEncoder().iterencode(plan):
        line += piece.encode()
    line += b"\n"
    return line


def _is_in(folder: str, path: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _stage(path: str, data: bytes, private: bool) -> None:
    temporary = _temporary(path)
    exists = os.path.exists(path)
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(13, "the file is read-only", path)
    _remove(temporary)
    _write(temporary, data, os.O_EXCL, 0o600 if private or exists else 0o666)
    if exists:
        os.chmod(temporary, os.stat(path).st_mode & 0o7777)


def _write(path: str, data: bytes | bytearray, flag: int, mode: int) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    flags = os.O_RDWR | os.O_CREAT | flag | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags, mode), "r+b") as file:
        start = file.seek(0, os.SEEK_END)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.seek(start)
        pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
        if any(file.read(len(piece)) != piece for piece in pieces):
            raise OSError(5, "what was written did not read back", path)


def _finish(plan: Plan, patience: float = files.PATIENCE) -> None:
    for path, (fingerprint, deleted) in plan["replace"].items():
        if files.fingerprint(path) != fingerprint:
            _remove(_temporary(path))
        elif deleted:
            _remove(path, patience)
        elif os.path.exists(_temporary(path)):
            files.replace(_temporary(path), os.path.realpath(path), patience)
    for folder in {os.path.dirname(os.path.realpath(path)) for path in (*plan["replace"], *plan["append"])}:
        _sync_folder(folder)


def _undo(plan: Plan) -> None:
    for path in plan["replace"]:
        _remove(_temporary(path))
    for path, (size, text, *length) in plan["append"].items():
        opening, start = text.encode("latin-1"), size or 0
        # A plan of format 1 holds the whole text, and no length.
        if start < (_size(path) or 0) <= start + (length[0] if length else len(opening)):
            with open(path, "r+b") as file:
                file.seek(start)
                if opening.startswith(file.read(len(opening))):
                    file.truncate(start)
        if size is None and _size(path) == 0:
            _remove(os.path.realpath(path))


def _temporary(path: str) -> str:
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name}.claude-memory.tmp")


def _size(path: str) -> int | None:
    return os.path.getsize(path) if os.path.exists(path) else None


def _remove(path: str, patience: float = files.PATIENCE) -> None:
    if os.path.lexists(path):
        files.remove(path, patience)


def _sync_folder(folder: str) -> None:
    if sys.platform != "win32" and os.path.isdir(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
