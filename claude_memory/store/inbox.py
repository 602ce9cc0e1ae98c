"""What hooks leave for the next write to fold in, and what they remember within a session."""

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
MAX_SESSIONS = 200
NEWS = "news "
_PUT_OFF = "put-off"


def _append(path: str, data: bytes, limit: int) -> int:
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
    _append(store.path("inbox", EVENTS), files.json_line({"at": clock.stamp(), **event}) + b"\n", MAX_BYTES)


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
            os.replace(store.path("inbox", EVENTS), folding)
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
    path = store.path("inbox", _PUT_OFF, _file_name(session))
    if payload:
        files.keep(path, files.json_line(payload))
    else:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def put_off_so_far(store: Store) -> list[dict[str, str]]:
    # A name with a dot is still being written.
    names = [name for name in store.names_in(os.path.join("inbox", _PUT_OFF)) if "." not in os.path.basename(name)]
    return [payload for name in names if (payload := files.parse_object(store.read(name), name))]


def _file_name(session: str) -> str:
    return "".join(letter for letter in session if letter.isalnum() or letter == "-")[:80] or "-"


def log_fault(home: str, message: str) -> None:
    from claude_memory.text import plain, redact

    path = os.path.join(home, "inbox", FAULTS)
    files.private_folder(home)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {plain.line(redact.text(message), 400)}\n"
    if _append(path, line.encode(errors="replace"), FOLD_AT_BYTES) > FOLD_AT_BYTES // 4:
        os.replace(path, path + ".old")


class Session:
    """Flags that last for one session, such as which advice each agent has had."""

    def __init__(self, store: Store, identifier: str) -> None:
        self._folder = store.path("inbox", "sessions")
        self._path = os.path.join(self._folder, _file_name(identifier))
        self.flags: set[str] = set()
        for line in (files.read(self._path) or b"").decode(errors="replace").split("\n"):
            self._apply(line)

    def _apply(self, line: str) -> None:
        if line.startswith("-"):
            self.flags = {flag for flag in self.flags if not flag.startswith(line[1:])}
        elif line:
            self.flags.add(line)

    def _record(self, lines: list[str]) -> None:
        for line in lines:
            self._apply(line)
        if lines:
            with contextlib.suppress(OSError):  # A read-only home must not stop delivery.
                _append(self._path, "".join(f"{line}\n" for line in lines).encode(errors="replace"), MAX_BYTES)

    def add(self, flags: list[str]) -> None:
        self._record([flag for flag in flags if flag not in self.flags])

    def clear(self, prefix: str) -> None:
        self._record([f"-{prefix}"] if any(flag.startswith(prefix) for flag in self.flags) else [])

    def under(self, prefix: str) -> list[str]:
        """What follows `prefix` in each flag that has it."""
        return sorted(flag.removeprefix(prefix) for flag in self.flags if flag.startswith(prefix))

    def is_first(self, flag: str) -> bool:
        """True once in a session."""
        is_new = flag not in self.flags
        self.add([flag])
        return is_new

    def announce(self, outcome: str, identifier: str) -> None:
        """Leaves news of a pattern for the next hook that can show the user a line."""
        self.add([f"{NEWS}{outcome} {identifier}"])

    def prune_others(self) -> None:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        if len(names) > MAX_SESSIONS:
            paths = sorted((os.path.join(self._folder, name) for name in names), key=os.path.getmtime)
            for path in paths[: -MAX_SESSIONS // 2]:
                os.remove(path)
