"""Reads and writes files: bytes, text and JSON, with their fingerprints."""

from __future__ import annotations

import contextlib
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Sequence

from claude_memory.core.errors import Unusable
from claude_memory.core.limits import MB
from claude_memory.light_typing import Any, TypeVar

BOM = b"\xef\xbb\xbf"
JOURNALS = "journal.staging", "journal.committed"
# Seconds to wait for another process to close a file. A hook can spare only a moment.
PATIENCE, MOMENT = 3.0, 0.05
T = TypeVar("T")


def may_be_in_use(error: BaseException) -> bool:
    """Whether Windows may have refused because the file is open, as in an editor, a virus scanner or a hook."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def _when_free(action: Callable[[], T], patience: float) -> T:
    deadline = time.monotonic() + patience
    while True:
        try:
            return action()
        except OSError as error:
            if not may_be_in_use(error) or time.monotonic() >= deadline:
                raise
        time.sleep(0.01)


def replace(source: str, target: str, patience: float = PATIENCE) -> None:
    try:
        _when_free(lambda: os.replace(source, target), patience)
    except OSError as error:
        if may_be_in_use(error):
            # The error names the source, which is only our temporary file.
            raise PermissionError(error.errno, "another program has it open, or it is read-only", target) from None
        raise


def remove(path: str, patience: float = PATIENCE) -> None:
    _when_free(lambda: os.remove(path), patience)


def read(path: str, limit: int | None = None) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise Unusable(f"{path} is a folder or device, where a file is needed.")
    if limit is not None and status.st_size > limit:
        raise Unusable(f"{path} is larger than the limit of {limit // MB} MB. Split or shorten it.")
    # Windows also refuses a reader, for the instant in which the file is replaced.
    with _when_free(lambda: open(path, "rb"), MOMENT) as file:
        return file.read()


def refuse_utf16(data: bytes, path: str) -> None:
    if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in data[:4]:
        raise Unusable(f"{path} is UTF-16 or binary, not UTF-8. Save it as UTF-8.")


def decode(data: bytes, path: str, allow_utf16: bool = False) -> str:
    """Text with plain newlines. PowerShell's `>` writes UTF-16, which is safe in a file that we never add to."""
    if allow_utf16 and data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        with contextlib.suppress(UnicodeDecodeError):
            data = data.decode("utf-16").encode()
    refuse_utf16(data, path)
    try:
        return data.decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unusable(f"{path}:{line}: not UTF-8. Save the file as UTF-8.") from None


def conflict_line(data: bytes | None) -> int:
    """The line of git's first conflict marker, or 0."""
    head, found, _ = (b"\n" + (data or b"")).partition(b"\n<<<<<<< ")
    return head.count(b"\n") + 1 if found else 0


def refuse_conflict(data: bytes | None, path: str, lines_above: int = 0) -> None:
    if line := conflict_line(data):
        raise Unusable(f"{path}:{lines_above + line}: git conflict markers. Run `claude-memory resolve`.")


def parse_object(data: bytes | None, path: str) -> dict[str, Any]:
    """A JSON file's object. A missing or emptied file is an empty one."""
    text = decode(data or b"", path)

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """The pairs as a dict. Refuses a repeated key, since writing the file back would drop its earlier value."""
        if len(whole := dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            twice = next(name for at, name in enumerate(names) if name in names[:at])
            line = text.count("\n", 0, max(text.find(json.dumps(dict(pairs[::-1])[twice])[:40]), 0)) + 1
            raise Unusable(f"{path}:{line}: the key {twice!r} is given twice in one object. Remove one.")
        return whole

    try:
        parsed = json.loads(text, object_pairs_hook=unique) if text.strip() else {}
    except RecursionError:
        raise Unusable(f"{path}:1: nested too deeply. Mend the file.") from None
    except json.JSONDecodeError as error:
        refuse_conflict(data, path)
        raise Unusable(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Mend that line.") from None
    if not isinstance(parsed, dict):
        raise Unusable(f"{path}:1: must hold one JSON object. Mend the file.")
    return parsed


def refuse_newer_format(document: dict[str, Any], path: str, known: Sequence[int] = (1,)) -> None:
    if document.get("format", 1) not in (*known, "1", None):
        reads = f"up to {known[-1]}" if known[1:] else "1"
        raise Unusable(
            f"{path} has format {document['format']}, and this release reads {reads}. Upgrade claude-memory."
        )


def json_line(value: object) -> bytes:
    # backslashreplace writes a lone surrogate as its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def json_file(value: object, like: bytes | None = None) -> bytes:
    """Indented JSON, with the BOM and line endings of the file that it replaces."""
    data = (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")
    if like and b"\r\n" in like:
        data = data.replace(b"\n", b"\r\n")
    return BOM + data if like and like.startswith(BOM) else data


def fingerprint(path: str) -> str:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def private_folder(path: str) -> None:
    """Makes the folder and its missing parents, each for the user alone."""
    if not os.path.isdir(path):
        private_folder(os.path.dirname(path))
        os.makedirs(path, mode=0o700, exist_ok=True)


def is_settled(fingerprint: str) -> bool:
    """Whether a further edit would have to show in the file's times, which tick coarsely."""
    if fingerprint == "absent":
        return True
    changed, modified = map(int, fingerprint.split()[:2])
    tick = 50_000_000 if changed % 10**9 and modified % 10**9 else 2_500_000_000
    return all(abs(time.time_ns() - moment) > tick for moment in (changed, modified))


def keep(path: str, data: bytes) -> None:
    """Replaces a file of the cache, if that can be done just now."""
    temporary = f"{path}.{os.getpid()}.{time.monotonic_ns()}"
    with contextlib.suppress(OSError):
        private_folder(os.path.dirname(path))
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(data)
            replace(temporary, path, MOMENT)
        finally:
            os.remove(temporary)


def append(path: str, data: bytes, limit: int) -> int:
    """Appends in one write, so that parallel hooks' lines do not mix. Returns the size, which stops at `limit`."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileNotFoundError:
        private_folder(os.path.dirname(path))
        descriptor = os.open(path, flags, 0o600)
    try:
        size = os.fstat(descriptor).st_size
        return size + os.write(descriptor, data) if size < limit else size
    finally:
        os.close(descriptor)


def safe_name(text: str) -> str:
    """A file name made from an id that a client gave."""
    return "".join(letter for letter in text if letter.isalnum() or letter == "-")[:80] or "-"


def remove_tree(folder: str) -> None:
    """Also its read-only files, such as git's objects, which Windows would not delete."""
    import shutil

    for parent, _, names in os.walk(folder) if sys.platform == "win32" else ():
        for name in names:
            with contextlib.suppress(OSError):
                os.chmod(os.path.join(parent, name), stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)  # Another process may be writing in it.
