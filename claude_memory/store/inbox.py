"""What hooks leave behind: events for the next write to fold in, captures put off, and each MCP call's session."""

from __future__ import annotations

import contextlib
import json
import os
import zlib

from claude_memory.core import clock, files, places
from claude_memory.core.events import EventKind, HookEvent
from claude_memory.light_typing import Any
from claude_memory.store.store import Store

EVENTS, FOLDING = "events.jsonl", "events.folding"
FOLD_AT_BYTES = 256 * 1024
MAX_BYTES = 16 * FOLD_AT_BYTES
_PUT_OFF = "put-off"
_NEED_THE_SESSION = ("remember", "diary", "checkpoint", "brief")


def post(store: Store, **event: object) -> None:
    files.append(store.path("inbox", EVENTS), files.json_line({"at": clock.stamp(), **event}) + b"\n", MAX_BYTES)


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


def put_off(store: Store, event: HookEvent) -> None:
    """Notes a capture that is still to be done."""
    fields = {"hook_event_name": event.name, "session_id": event.session, "transcript_path": event.transcript}
    noted = fields | {"cwd": event.cwd, "has_ended": event.kind == "session_end"}
    files.keep(store.path("inbox", _PUT_OFF, files.safe_name(event.session)), files.json_line(noted))


def note_done(store: Store, session: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        files.remove(store.path("inbox", _PUT_OFF, files.safe_name(session)), files.MOMENT)


def put_off_so_far(store: Store) -> list[HookEvent]:
    # A name with a dot is still being written.
    names = [name for name in store.names_in(os.path.join("inbox", _PUT_OFF)) if "." not in os.path.basename(name)]
    return [_put_off_event(noted) for name in names if (noted := files.parse_object(store.read(name), name))]


def _put_off_event(noted: dict[str, Any]) -> HookEvent:
    kind: EventKind = "session_end" if noted.get("has_ended", True) else "turn_end"
    return HookEvent(kind, noted["session_id"], noted["cwd"], noted["transcript_path"], noted["hook_event_name"])


def note_mcp_call(tool: str, arguments: dict[str, Any], session: str) -> None:
    """Notes which session makes an MCP call. For the hook, which sees the call just before the server does."""
    name = tool.rpartition("__")[2]
    if name in _NEED_THE_SESSION and session:
        files.keep(_mcp_call_path(name), f"{_digest(arguments)} {session}".encode())


def session_of_mcp_call(name: str, arguments: dict[str, Any]) -> str:
    """The session that a hook noted for this very call, or nothing."""
    noted = files.read(_mcp_call_path(name)) if name in _NEED_THE_SESSION else None
    digest, _, session = (noted or b"").decode().partition(" ")
    return session if digest == _digest(arguments) else ""


def _mcp_call_path(name: str) -> str:
    return os.path.join(places.store_folder(), "inbox", f"mcp-{name}")


def _digest(arguments: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(arguments, sort_keys=True).encode()):08x}"
