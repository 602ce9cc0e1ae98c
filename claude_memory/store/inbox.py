"""What hooks leave for the next write to fold in."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import TYPE_CHECKING, Any

from claude_memory.core import clock, files

if TYPE_CHECKING:
    from claude_memory.store.store import Store


EVENTS, FOLDING, FAULTS = "events.jsonl", "events.folding", "faults.log"
FOLD_AT_BYTES = 256 * 1024
MAX_BYTES = 16 * FOLD_AT_BYTES
_PUT_OFF = "put-off"


def append(path: str, data: bytes, limit: int = MAX_BYTES) -> int:
    """One write call, so that parallel hooks' lines do not mix. Returns the file's size."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileNotFoundError:
        files.private_folder(os.path.dirname(path))
        descriptor = os.open(path, flags, 0o600)
    try:
        size = os.fstat(descriptor).st_size
        return size + os.write(descriptor, data) if size < limit else size
    finally:
        os.close(descriptor)


def post(store: Store, **event: object) -> None:
    append(store.path("inbox", EVENTS), files.json_line({"at": clock.stamp(), **event}) + b"\n")


def is_due(store: Store) -> bool:
    """Whether so much is waiting that a hook should fold it in."""
    path = store.path("inbox", EVENTS)
    return os.path.exists(path) and os.path.getsize(path) > FOLD_AT_BYTES


def waiting(store: Store) -> bool:
    return any(os.path.exists(store.path("inbox", name)) for name in (EVENTS, FOLDING))


def take(store: Store) -> list[dict[str, Any]]:
    """Sets the events aside. The change that folds them in deletes them."""
    folding = store.path("inbox", FOLDING)
    if not os.path.exists(folding):
        try:
            files.replace(store.path("inbox", EVENTS), folding, files.MOMENT)
        except OSError:
            return []
    return _events(folding)


def peek(store: Store) -> list[dict[str, Any]]:
    return _events(store.path("inbox", FOLDING)) + _events(store.path("inbox", EVENTS))


def _events(path: str) -> list[dict[str, Any]]:
    events = []
    for line in (files.read(path) or b"").split(b"\n"):
        try:
            event = json.loads(line)
            clock.parse(event["at"])
        except (ValueError, TypeError, KeyError):
            continue  # a hook that was killed as it wrote
        events.append(event)
    return events


def put_off(store: Store, session: str, payload: dict[str, str] | None) -> None:
    """Notes a capture that is still to be done, or with None, that it is."""
    path = store.path("inbox", _PUT_OFF, file_name(session))
    if payload:
        files.keep(path, files.json_line(payload))
    else:
        with contextlib.suppress(FileNotFoundError):
            files.remove(path, files.MOMENT)


def put_off_so_far(store: Store) -> list[dict[str, str]]:
    # A name with a dot is still being written.
    names = [name for name in store.names_in(os.path.join("inbox", _PUT_OFF)) if "." not in os.path.basename(name)]
    return [payload for name in names if (payload := files.parse_object(store.read(name), name))]


def file_name(session: str) -> str:
    return "".join(letter for letter in session if letter.isalnum() or letter == "-")[:80] or "-"


def log_fault(home: str, message: str) -> None:
    from claude_memory.text import plain, redact

    path = os.path.join(home, "inbox", FAULTS)
    files.private_folder(home)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {plain.line(redact.text(message), 400)}\n"
    if append(path, line.encode(errors="replace"), FOLD_AT_BYTES) > FOLD_AT_BYTES // 4:
        with contextlib.suppress(OSError):  # The next fault tries again.
            files.replace(path, path + ".old", files.MOMENT)
