"""Runs a hook: reads the event, calls its handler and prints the answer. Whatever happens, the exit code is 0.

No other module reads a hook's input, prints its output or catches its failures.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable

from claude_memory import clients
from claude_memory.core import actor, files, places, projects
from claude_memory.core.events import EventKind, HookAnswer, HookEvent
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store import fault_log
from claude_memory.store.session import Hook, Session
from claude_memory.store.store import RunMode, Store
from claude_memory.upkeep import opening, upgrade

if TYPE_CHECKING:
    from claude_memory.core.client import Client
    from claude_memory.core.json_data import JsonObject

# The module in this package, and the function in it, that handles each event. Only that module is imported.
_HANDLERS: dict[EventKind, tuple[str, str]] = {
    "session_start": ("session", "handle_session_start"),
    "subagent_start": ("session", "handle_subagent_start"),
    "prompt": ("prompt", "handle_prompt"),
    "before_tool": ("tool", "handle_before_tool"),
    "after_tool": ("tool", "handle_after_tool"),
    "tool_failed": ("tool", "handle_tool_failed"),
    "turn_end": ("turn", "handle_turn_end"),
    "before_compact": ("turn", "handle_before_compact"),
    "session_end": ("turn", "handle_session_end"),
}
# These run on every tool call, so their handlers open the index only if they must.
_EVENTS_WITHOUT_INDEX: tuple[EventKind, ...] = ("before_tool", "after_tool")


def run_hook(client_name: str) -> None:
    """Read one hook event from stdin, handle it, and print any answer in the client's format."""
    client = clients.client_named(client_name)
    if client.is_started_by_us() or sys.stdin is None or sys.stdin.isatty():
        return

    event = None
    try:
        event = client.parse_event(_read_payload())
        if not event:
            return
        answer = _handle_event(client, event)
    except Exception as error:
        _log_failure(event, error)
        if not event or event.kind != "before_tool":
            return
        answer = _warn_once_of_unchecked_call(client, event)

    if answer and any(answer):
        with contextlib.suppress(OSError):
            sys.stdout.write(client.format_answer(event, answer))
            sys.stdout.flush()


def _read_payload() -> JsonObject:
    """Read the hook's JSON input from stdin. Raise ValueError if it is too large."""
    data = sys.stdin.buffer.read(files.MAX_HOOK_INPUT_BYTES + 1)
    if len(data) > files.MAX_HOOK_INPUT_BYTES:
        raise ValueError(f"the input is over the limit of {files.MAX_HOOK_INPUT_BYTES // files.MB} MB")
    if not data.strip():
        return {}
    return dict(json.loads(data))


def _handle_event(client: Client, event: HookEvent) -> HookAnswer | None:
    """Open the store, call the event's handler and return its answer. Sync the store too, if syncing is on."""
    handler = _import_handler(event.kind)
    store = Store(actor.HOOK, client, _choose_project_folder(client, event), RunMode.HOOK)

    if event.kind in _EVENTS_WITHOUT_INDEX:
        upgrade.ensure_upgraded(store)
        return handler(Hook(store, event))

    def run_handler_with_index(store: Store) -> HookAnswer | None:
        return opening.run_with_upkeep(store, lambda _: handler(Hook(store, event)))

    if store.settings["auto_sync"] or os.environ.get("CLAUDE_MEMORY_SYNC"):
        from claude_memory.hooks import syncing

        return syncing.run_handler_with_sync(store, event, run_handler_with_index)
    return run_handler_with_index(store)


def _import_handler(event_kind: EventKind) -> Callable[[Hook], HookAnswer | None]:
    module_name, function_name = _HANDLERS[event_kind]
    module = __import__(f"claude_memory.hooks.{module_name}", fromlist=[function_name])
    handler: Callable[[Hook], HookAnswer | None] = getattr(module, function_name)
    return handler


def _choose_project_folder(client: Client, event: HookEvent) -> str | None:
    """Return the folder whose project's rules apply to the event.

    It is the first of these that lies in a project: the folder of the file that is read or written, the working folder,
    and the folder in which the client was launched. If none does, it is the working folder.
    """
    file_folder = None
    if event.call and event.call.names_a_file:
        file_folder = os.path.dirname(os.path.join(event.cwd, event.call.path))

    for folder in (file_folder, event.cwd, client.launch_folder()):
        if folder and projects.find_checkout(folder):
            return folder
    return event.cwd or None


def _log_failure(event: HookEvent | None, error: Exception) -> None:
    """Add a hook's exception to the fault log."""
    hook_name = event.name if event else "hook"
    with contextlib.suppress(Exception):  # Nowhere is left to report to.
        fault_log.log_fault(places.store_folder(), f"{hook_name}: {type(error).__name__}: {error}")


def _warn_once_of_unchecked_call(client: Client, event: HookEvent) -> HookAnswer | None:
    """Return a notice that a tool call could not be checked against guards, or None if the session already had one."""
    notice = "claude-memory: a call could not be checked against your guards. See: !claude-memory doctor"
    with contextlib.suppress(Exception):
        store = Store(actor.HOOK, client, os.sep, RunMode.HOOK)
        if Session(store, event.session).shown_warnings.add_if_new("unchecked"):
            return HookAnswer(notice=notice)
    return None
