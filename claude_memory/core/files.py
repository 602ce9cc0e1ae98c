"""Reading and writing files as bytes, text and JSON, detecting changes to them, and the limits on sizes."""

from __future__ import annotations

import contextlib
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Sequence

from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

T = TypeVar("T")

# Input past these limits is refused.
MB = 1024 * 1024
MAX_PATTERN_CHARACTERS = 2_000
MAX_QUERY_CHARACTERS = 20_000
MAX_RECORD_BYTES = MB
MAX_DIARY_BYTES = 10 * MB
MAX_TARGET_BYTES = 10 * MB  # a file that holds a block, such as CLAUDE.md
MAX_RULES_BYTES = 100 * MB
MAX_IMPORT_BYTES = 500 * MB
MAX_HOOK_INPUT_BYTES = 50 * MB
MAX_TRANSCRIPT_LINE_BYTES = 32 * MB
# In a larger file, a guard sees only the edit.
MAX_GUARDED_FILE_BYTES = MB
# The size of the brief, unless the `brief_tokens` setting says otherwise.
DEFAULT_BRIEF_TOKENS = 2_200

BOM = b"\xef\xbb\xbf"
MISSING_FILE_FINGERPRINT = "absent"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
# The names of the journal's plan, before and after the change is decided.
JOURNAL_NAMES = "journal.staging", "journal.committed"

# How long to wait for another process to close a file. A hook can afford only the short wait.
LONG_WAIT_SECONDS = 3.0
SHORT_WAIT_SECONDS = 0.05

# Upper bounds on one tick of a file system's clock, in nanoseconds: with fractions of a second, and without.
_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_500_000_000


def is_file_in_use_error(error: BaseException) -> bool:
    """True if Windows may have raised this error because an editor, a virus scanner or a hook has the file open."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def _retry_while_file_in_use(action: Callable[[], T], timeout: float) -> T:
    """Run `action`, retrying for up to `timeout` seconds while Windows says that another process has the file open."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return action()
        except OSError as error:
            if not is_file_in_use_error(error) or time.monotonic() >= deadline:
                raise
        time.sleep(0.01)


def replace(source: str, target: str, timeout: float = LONG_WAIT_SECONDS) -> None:
    """Rename `source` over `target`. On Windows, wait up to `timeout` seconds for other processes to close it."""
    try:
        _retry_while_file_in_use(lambda: os.replace(source, target), timeout)
    except OSError as error:
        if is_file_in_use_error(error):
            # The original error names the source, which is only a temporary file.
            raise PermissionError(error.errno, "another program has it open, or it is read-only", target) from None
        raise


def remove(path: str, timeout: float = LONG_WAIT_SECONDS) -> None:
    """Delete a file. On Windows, wait up to `timeout` seconds for other processes to close it."""
    _retry_while_file_in_use(lambda: os.remove(path), timeout)


def read(path: str, limit: int | None = None) -> bytes | None:
    """Return a file's bytes, or None if it is missing. Raise Unusable if it is no regular file or exceeds `limit`."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise Unusable(f"{path} is a folder or device, where a file is needed.")
    if limit is not None and status.st_size > limit:
        raise Unusable(f"{path} is larger than the limit of {limit // MB} MB. Split or shorten it.")

    # Windows also refuses a reader, for the instant in which the file is replaced.
    with _retry_while_file_in_use(lambda: open(path, "rb"), SHORT_WAIT_SECONDS) as file:
        return file.read()


def refuse_utf16(data: bytes, path: str) -> None:
    """Raise Unusable if a file's bytes look like UTF-16 or binary data."""
    if data[:2] in _UTF16_BOMS or b"\0" in data[:4]:
        raise Unusable(f"{path} is UTF-16 or binary, not UTF-8. Save it as UTF-8.")


def decode(data: bytes, path: str, allow_utf16: bool = False) -> str:
    """Decode a file's bytes as UTF-8, dropping a BOM and normalising line endings. Raise Unusable if that fails.

    PowerShell's `>` writes UTF-16. Allow that only for a file that this program never adds to.
    """
    if allow_utf16 and data[:2] in _UTF16_BOMS:
        with contextlib.suppress(UnicodeDecodeError):
            data = data.decode("utf-16").encode()
    refuse_utf16(data, path)

    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise Unusable(f"{path}:{line_number}: not UTF-8. Save the file as UTF-8.") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def find_conflict_marker_line(data: bytes | None) -> int:
    """Return the line number of the first git conflict marker in a file's bytes, or 0 if there is none."""
    before_marker, marker, _ = (b"\n" + (data or b"")).partition(b"\n<<<<<<< ")
    if not marker:
        return 0
    return before_marker.count(b"\n") + 1


def refuse_conflict_markers(data: bytes | None, path: str, lines_above: int = 0) -> None:
    """Raise Unusable if `data` holds git conflict markers. `lines_above` counts the file's lines before `data`."""
    line_number = find_conflict_marker_line(data)
    if line_number:
        raise Unusable(f"{path}:{lines_above + line_number}: git conflict markers. Run `claude-memory resolve`.")


def parse_json_object(data: bytes | None, path: str) -> JsonObject:
    """Parse a JSON file that holds one object. A missing or blank file gives {}. Raise Unusable if it is invalid."""
    text = decode(data or b"", path)
    if not text.strip():
        return {}

    def dict_without_repeated_keys(pairs: list[tuple[str, Any]]) -> JsonObject:
        """Return the pairs as a dict. Raise on a repeated key, since writing the file back would drop a value."""
        json_object = dict(pairs)
        if len(json_object) < len(pairs):
            raise _repeated_key_error(pairs, text, path)
        return json_object

    try:
        parsed = json.loads(text, object_pairs_hook=dict_without_repeated_keys)
    except RecursionError:
        raise Unusable(f"{path}:1: nested too deeply. Mend the file.") from None
    except json.JSONDecodeError as error:
        refuse_conflict_markers(data, path)
        raise Unusable(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Mend that line.") from None
    if not isinstance(parsed, dict):
        raise Unusable(f"{path}:1: must hold one JSON object. Mend the file.")
    return parsed


def _repeated_key_error(pairs: list[tuple[str, Any]], file_text: str, path: str) -> Unusable:
    """Return an error that names the first key that is repeated in a JSON object, and the line of its first value."""
    first_values: JsonObject = {}
    for key, value in pairs:
        if key in first_values:
            break
        first_values[key] = value

    # The parser gives no positions, so search for the start of the value. Line 1 is named if it is not found.
    offset = file_text.find(json.dumps(first_values[key])[:40])
    line_number = file_text.count("\n", 0, max(offset, 0)) + 1
    return Unusable(f"{path}:{line_number}: the key {key!r} is given twice in one object. Remove one.")


def refuse_newer_format(document: JsonObject, path: str, readable_formats: Sequence[int] = (1,)) -> None:
    """Raise Unusable if a JSON document's `format` number is one that this release can't read."""
    if document.get("format", 1) in (*readable_formats, "1", None):
        return
    readable = "1"
    if len(readable_formats) > 1:
        readable = f"up to {readable_formats[-1]}"
    raise Unusable(f"{path} has format {document['format']}, and this release reads {readable}. Upgrade claude-memory.")


def encode_json_line(value: object) -> bytes:
    """Encode a value as one line of UTF-8 JSON, without a line ending."""
    # backslashreplace writes a lone surrogate as its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def encode_json_file(value: object, previous_data: bytes | None = None) -> bytes:
    """Encode a value as an indented JSON file. It gets the BOM and line endings of the file that it replaces."""
    data = (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")
    if previous_data and b"\r\n" in previous_data:
        data = data.replace(b"\n", b"\r\n")
    if previous_data and previous_data.startswith(BOM):
        data = BOM + data
    return data


def fingerprint(path: str) -> str:
    """Return a string that changes when the file does: its times, size and inode, or MISSING_FILE_FINGERPRINT."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING_FILE_FINGERPRINT
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def is_fingerprint_reliable(fingerprint: str) -> bool:
    """True if a fingerprint's times are old enough that any further edit of the file would change them.

    File times tick coarsely, so two edits within one tick can leave the same fingerprint.
    """
    if fingerprint == MISSING_FILE_FINGERPRINT:
        return True

    ctime_ns, mtime_ns = map(int, fingerprint.split()[:2])
    has_fractions_of_seconds = ctime_ns % 10**9 and mtime_ns % 10**9
    if has_fractions_of_seconds:
        tick_ns = _FINE_TICK_NS
    else:
        tick_ns = _COARSE_TICK_NS
    return all(abs(time.time_ns() - file_time) > tick_ns for file_time in (ctime_ns, mtime_ns))


def make_private_folder(path: str) -> None:
    """Create a folder and its missing parents, each accessible only to the user."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        os.makedirs(path, mode=0o700, exist_ok=True)


def write_best_effort(path: str, data: bytes) -> None:
    """Replace a file atomically, and ignore any failure. Use it for caches and other files that can be rebuilt."""
    temporary_path = f"{path}.{os.getpid()}.{time.monotonic_ns()}"
    with contextlib.suppress(OSError):
        make_private_folder(os.path.dirname(path))
        try:
            with open(os.open(temporary_path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(data)
            replace(temporary_path, path, SHORT_WAIT_SECONDS)
        finally:
            os.remove(temporary_path)


def append(path: str, data: bytes, limit: int) -> int:
    """Append to a file, unless it already has `limit` bytes. Return its size afterwards.

    The data goes in a single write, so that the lines of parallel hooks do not mix.
    """
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileNotFoundError:
        make_private_folder(os.path.dirname(path))
        descriptor = os.open(path, flags, 0o600)

    try:
        size = os.fstat(descriptor).st_size
        if size < limit:
            size += os.write(descriptor, data)
        return size
    finally:
        os.close(descriptor)


def safe_file_name(client_id: str) -> str:
    """Turn an id that a client gave into a safe file name: at most 80 letters, digits and hyphens."""
    safe_characters = [character for character in client_id if character.isalnum() or character == "-"]
    return "".join(safe_characters)[:80] or "-"


def remove_tree(folder: str) -> None:
    """Delete a folder and all that is in it, ignoring errors."""
    import shutil

    if sys.platform == "win32":
        # Windows does not delete read-only files, such as git's objects.
        for parent, _, names in os.walk(folder):
            for name in names:
                with contextlib.suppress(OSError):
                    os.chmod(os.path.join(parent, name), stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)  # Another process may be writing in it.
