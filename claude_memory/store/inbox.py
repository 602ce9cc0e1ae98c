"""The inbox/ folder, in which hooks leave things for later without taking the store's lock.

They leave usage events for the next change to apply, captures that were deferred, and the session of each MCP call.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib

from claude_memory.core import clock, files, places
from claude_memory.core.events import EventKind, HookEvent
from claude_memory.light_typing import TYPE_CHECKING, NotRequired, TypedDict, cast
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

EVENTS_FILE = "events.jsonl"
TAKEN_EVENTS_FILE = "events.folding"  # the events that a change is applying
APPLY_AT_BYTES = 256 * 1024
_MAX_EVENTS_BYTES = 16 * APPLY_AT_BYTES
_DEFERRED_CAPTURES_FOLDER = "put-off"
_MCP_TOOLS_NEEDING_SESSION = ("remember", "diary", "checkpoint", "brief")


class InboxEvent(TypedDict):
    """One line of events.jsonl: what one hook call or search did."""

    at: str
    # The ids of the patterns that were used, or were sent to the agent.
    accessed: NotRequired[list[str]]
    delivered: NotRequired[list[str]]
    # The ids of the patterns whose guard blocked a call, paused a call, or had its pause overridden.
    blocked: NotRequired[list[str]]
    paused: NotRequired[list[str]]
    overridden: NotRequired[list[str]]
    broken_by_script: NotRequired[list[str]]  # the ids of those whose guard fired on what a script had edited
    # Amounts to add to the totals of the same names in usage.json.
    sessions: NotRequired[int]
    prompts: NotRequired[int]
    recalls: NotRequired[int]
    tokens: NotRequired[int]


class _DeferredCaptureFile(TypedDict):
    """The parts of a hook's event that are saved so that its session can be captured later."""

    hook_event_name: str
    session_id: str
    transcript_path: str
    cwd: str
    has_ended: NotRequired[bool]


# Usage events


def post_event(store: Store, **event: object) -> None:
    """Append a usage event to the inbox, stamped with the current time. The keywords are fields of `InboxEvent`."""
    line = files.encode_json_line({"at": clock.iso_timestamp(), **event}) + b"\n"
    files.append(store.path("inbox", EVENTS_FILE), line, _MAX_EVENTS_BYTES)


def needs_emptying(store: Store) -> bool:
    """True if the inbox's file of events has grown so large that even a hook should apply them."""
    path = store.path("inbox", EVENTS_FILE)
    return os.path.exists(path) and os.path.getsize(path) > APPLY_AT_BYTES


def has_events(store: Store) -> bool:
    """True if the inbox holds usage events that no change has applied yet."""
    return any(os.path.exists(store.path("inbox", name)) for name in (EVENTS_FILE, TAKEN_EVENTS_FILE))


def take_events(store: Store) -> list[InboxEvent]:
    """Move the inbox's events to a file that hooks do not append to, and return them.

    The change that applies them deletes that file. If an interrupted change left one, its events are returned instead.
    """
    taken_path = store.path("inbox", TAKEN_EVENTS_FILE)
    if not os.path.exists(taken_path):
        try:
            files.replace(store.path("inbox", EVENTS_FILE), taken_path, files.SHORT_WAIT_SECONDS)
        except OSError:
            return []
    return _read_events(taken_path)


def peek_events(store: Store) -> list[InboxEvent]:
    """Return all the usage events in the inbox, and leave them there."""
    return _read_events(store.path("inbox", TAKEN_EVENTS_FILE)) + _read_events(store.path("inbox", EVENTS_FILE))


def _read_events(path: str) -> list[InboxEvent]:
    """Parse a file of usage events, skipping lines that are not JSON or have no valid time."""
    events = []
    for line in (files.read(path) or b"").split(b"\n"):
        try:
            event = json.loads(line)
            clock.parse(event["at"])
        except (ValueError, TypeError, KeyError):
            continue  # A hook was killed while it wrote this line.
        events.append(event)
    return events


# Deferred captures


def defer_capture(store: Store, event: HookEvent) -> None:
    """Save a hook's event in the inbox, so that its session is captured into the diary later."""
    capture: _DeferredCaptureFile = {
        "hook_event_name": event.name,
        "session_id": event.session,
        "transcript_path": event.transcript,
        "cwd": event.cwd,
        "has_ended": event.kind == "session_end",
    }
    files.write_best_effort(_deferred_capture_path(store, event.session), files.encode_json_line(capture))


def remove_deferred_capture(store: Store, session: str) -> None:
    """Remove a session's deferred capture from the inbox, if it has one."""
    with contextlib.suppress(FileNotFoundError):
        files.remove(_deferred_capture_path(store, session), files.SHORT_WAIT_SECONDS)


def deferred_captures(store: Store) -> list[HookEvent]:
    """Return the hook event of each session whose capture was deferred and is still to be done."""
    events = []
    for name in store.list_files(os.path.join("inbox", _DEFERRED_CAPTURES_FOLDER)):
        is_being_written = "." in os.path.basename(name)
        if is_being_written:
            continue
        capture = files.parse_json_object(store.read(name), name)
        if capture:
            events.append(_hook_event_from(cast(_DeferredCaptureFile, capture)))
    return events


def _deferred_capture_path(store: Store, session_id: str) -> str:
    return store.path("inbox", _DEFERRED_CAPTURES_FOLDER, files.safe_file_name(session_id))


def _hook_event_from(capture: _DeferredCaptureFile) -> HookEvent:
    """Rebuild the hook event that was saved when a capture was deferred."""
    kind: EventKind = "turn_end"
    if capture.get("has_ended", True):
        kind = "session_end"
    return HookEvent(
        kind, capture["session_id"], capture["cwd"], capture["transcript_path"], capture["hook_event_name"]
    )


# The session of an MCP call


def save_session_of_mcp_call(tool: str, arguments: JsonObject, session: str) -> None:
    """Save which session is making an MCP call, for the server to read. A hook sees the call just before the server."""
    tool_name = tool.rpartition("__")[2]  # without the prefix that names the server
    if tool_name in _MCP_TOOLS_NEEDING_SESSION and session:
        files.write_best_effort(_mcp_call_path(tool_name), f"{_arguments_checksum(arguments)} {session}".encode())


def session_of_mcp_call(name: str, arguments: JsonObject) -> str:
    """Return the session id that a hook saved for a call to this MCP tool with these arguments, or "" if none."""
    if name not in _MCP_TOOLS_NEEDING_SESSION:
        return ""

    saved = files.read(_mcp_call_path(name)) or b""
    checksum, _, session_id = saved.decode().partition(" ")
    if checksum != _arguments_checksum(arguments):
        return ""
    return session_id


def _mcp_call_path(tool_name: str) -> str:
    """Return the path of the inbox file that says which session last called this MCP tool."""
    return os.path.join(places.store_folder(), "inbox", f"mcp-{tool_name}")


def _arguments_checksum(arguments: JsonObject) -> str:
    """Return the CRC-32 of a tool call's arguments in hex. The order of their keys makes no difference."""
    canonical_json = json.dumps(arguments, sort_keys=True)
    return f"{zlib.crc32(canonical_json.encode()):08x}"
