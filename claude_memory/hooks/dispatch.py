"""The one place where a hook reads, prints and fails. Whatever happens, the exit code is 0."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable

from claude_memory import clients
from claude_memory.core import actor, limits, places, projects
from claude_memory.core.events import Answer, EventKind, HookEvent
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store import fault_log
from claude_memory.store.session import Hook, Session
from claude_memory.store.store import Pace, Store
from claude_memory.upkeep import opening, upgrade

if TYPE_CHECKING:
    from claude_memory.core.client import Client

# The module that handles each event, in a function of the event's name. Only that module is imported.
_MODULES: dict[EventKind, str] = {
    "session_start": "session",
    "subagent_start": "session",
    "prompt": "prompt",
    "before_tool": "tool",
    "after_tool": "tool",
    "tool_failed": "tool",
    "turn_end": "turn",
    "before_compact": "turn",
    "session_end": "turn",
}
# These run on every tool call, and open the index only if they must.
_WITHOUT_INDEX: tuple[EventKind, ...] = ("before_tool", "after_tool")


def run(client_name: str) -> None:
    client = clients.named(client_name)
    if client.is_ours() or sys.stdin is None or sys.stdin.isatty():
        return
    event = None
    try:
        event = client.event(_read())
        answer = _respond(client, event) if event else None
    except Exception as error:
        answer = _failed(client, event, error)
    if event and answer and any(answer):
        with contextlib.suppress(OSError):
            sys.stdout.write(client.output(event, answer))
            sys.stdout.flush()


def _read() -> dict[str, Any]:
    data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
    if len(data) > limits.HOOK_INPUT_BYTES:
        raise ValueError(f"the input is over the limit of {limits.HOOK_INPUT_BYTES // limits.MB} MB")
    return dict(json.loads(data)) if data.strip() else {}


def _respond(client: Client, event: HookEvent) -> Answer | None:
    module = __import__(f"claude_memory.hooks.{_MODULES[event.kind]}", fromlist=[event.kind])
    handler: Callable[[Hook], Answer | None] = getattr(module, event.kind)
    store = Store(actor.HOOK, client, _folder(client, event), Pace.HOOK)
    if event.kind in _WITHOUT_INDEX:
        upgrade.ensure(store)
        return handler(Hook(store, event))

    if store.settings["auto_sync"] or os.environ.get("CLAUDE_MEMORY_SYNC"):
        from claude_memory.hooks import syncing

        return syncing.around(store, event, lambda own: opening.run(own, lambda _: handler(Hook(own, event))))
    return opening.run(store, lambda _: handler(Hook(store, event)))


def _failed(client: Client, event: HookEvent | None, error: Exception) -> Answer | None:
    """Logs the fault. If a call went unchecked for it, the user is told, once in a session."""
    with contextlib.suppress(Exception):  # Nowhere is left to report to.
        fault_log.add(places.store_folder(), f"{event.name if event else 'hook'}: {type(error).__name__}: {error}")
    if event and event.kind == "before_tool":
        with contextlib.suppress(Exception):
            session = Session(Store(actor.HOOK, client, os.sep, Pace.HOOK), event.session)
            if session.is_first("warned", "unchecked"):
                return Answer(
                    notice="claude-memory: a call could not be checked against your guards. See: !claude-memory doctor"
                )
    return None


def _folder(client: Client, event: HookEvent) -> str | None:
    """Whose rules apply: those of the file that is read or written, else of the working or the launch folder."""
    call = event.call
    of_file = os.path.dirname(os.path.join(event.cwd, call.path)) if call and call.names_a_file else None
    choices = (of_file, event.cwd, client.launch_folder())
    return next((folder for folder in choices if folder and projects.find(folder)), event.cwd or None)
