"""What hooks leave for the next write to fold in, and what they remember within a session."""

from __future__ import annotations

import json
import os
import time

from claude_memory import clock
from claude_memory.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_memory.store.home import Store

EVENTS, FOLDING, FAULTS = "events.jsonl", "events.folding", "faults.log"
FOLD_AT_BYTES = 256 * 1024
MAX_BYTES = 16 * FOLD_AT_BYTES
MAX_SESSIONS = 200
NEWS = "news "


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


def post(store: Store, **event: object) -> bool:
    """Returns whether the inbox is due to be folded in."""
    line = files.json_line({"at": clock.stamp(), **event}) + b"\n"
    return _append(store.path("inbox", EVENTS), line, MAX_BYTES) > FOLD_AT_BYTES


def waiting(store: Store) -> bool:
    return any(os.path.exists(store.path("inbox", name)) for name in (EVENTS, FOLDING))


def claim(store: Store) -> list[dict[str, Any]]:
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


def log_fault(home: str, message: str) -> None:
    from claude_memory.text import plain, redact

    path = os.path.join(home, "inbox", FAULTS)
    files.private_folder(home)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {plain.line(redact.text(message), 400)}\n"
    if _append(path, line.encode(errors="replace"), FOLD_AT_BYTES) > FOLD_AT_BYTES // 4:
        os.replace(path, path + ".old")


class Session:
    """Marks that last for one session, such as which advice each agent has had."""

    def __init__(self, store: Store, identifier: str) -> None:
        self._folder = store.path("inbox", "sessions")
        self._path = os.path.join(self._folder, "".join(c for c in identifier if c.isalnum() or c == "-")[:80] or "-")
        self.marks: set[str] = set()
        for line in (files.read(self._path) or b"").decode(errors="replace").split("\n"):
            self._apply(line)

    def _apply(self, line: str) -> None:
        if line.startswith("-"):
            self.marks = {mark for mark in self.marks if not mark.startswith(line[1:])}
        elif line:
            self.marks.add(line)

    def _record(self, lines: list[str]) -> None:
        for line in lines:
            self._apply(line)
        if lines:
            try:  # noqa: SIM105 - a read-only home must not stop delivery
                _append(self._path, "".join(f"{line}\n" for line in lines).encode(errors="replace"), MAX_BYTES)
            except OSError:
                pass

    def add(self, marks: list[str]) -> None:
        self._record([mark for mark in marks if mark not in self.marks])

    def clear(self, prefix: str) -> None:
        self._record([f"-{prefix}"] if any(mark.startswith(prefix) for mark in self.marks) else [])

    def under(self, prefix: str) -> list[str]:
        """What follows `prefix` in each mark that has it."""
        return sorted(mark.removeprefix(prefix) for mark in self.marks if mark.startswith(prefix))

    def announce(self, outcome: str, identifier: str) -> None:
        """Leaves news of a pattern for the next hook that can show the user a line."""
        self.add([f"{NEWS}{outcome} {identifier}"])

    def prune_others(self) -> None:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        if len(names) > MAX_SESSIONS:
            paths = sorted((os.path.join(self._folder, name) for name in names), key=os.path.getmtime)
            for path in paths[: -MAX_SESSIONS // 2]:
                os.remove(path)
