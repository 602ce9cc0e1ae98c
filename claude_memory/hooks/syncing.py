"""Starts background syncs from hooks. In a fresh container, the first session waits a little for its rules."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from claude_memory.core import files, remotes
from claude_memory.core.events import HookAnswer, HookEvent
from claude_memory.hooks import background
from claude_memory.store import sync_folder
from claude_memory.store.session import Session
from claude_memory.store.store import Store

_FIRST_SYNC_WAIT_SECONDS = 8
_LATE_NOTICE = "claude-memory: your rules are still on their way from the remote. They apply as soon as they arrive."
_FAILED_NOTICE = "claude-memory: your rules could not be fetched, so none is in force. See: !claude-memory doctor"
_VARIABLE_IGNORED_NOTICE = (
    f"claude-memory: {sync_folder.URL_VARIABLE} is ignored, since this store has memory or a remote of its own. "
    "To send it there: !claude-memory sync-store URL"
)


def run_handler_with_sync(
    store: Store, event: HookEvent, handler: Callable[[Store], HookAnswer | None]
) -> HookAnswer | None:
    """Run a hook's handler and return its answer, and start a sync of the store if the event calls for one.

    A sync runs as a session starts and ends, and after a turn that changed memory, since a container may just vanish.
    """
    if event.kind == "session_start":
        return _start_session_with_sync(store, event, handler)

    if event.kind == "turn_end":
        # The handler ends the turn, which forgets what the turn saved.
        has_saved = bool(Session(store, event.session).ids_saved_this_turn)
        answer = handler(store)
        needs_sync = has_saved or bool(answer and answer.notice)
    else:
        answer = handler(store)
        needs_sync = event.kind == "session_end"

    if needs_sync and _is_sync_enabled(store):
        background.start_sync(store.folder)
    return answer


def _start_session_with_sync(
    store: Store, event: HookEvent, handler: Callable[[Store], HookAnswer | None]
) -> HookAnswer:
    """Run the session-start handler, and sync: before the handler if this is the store's first sync, else after it."""
    if _may_adopt_remote_from_variable(store):
        _save_remote_from_variable(store)
        is_enabled = True
    else:
        is_enabled = _is_sync_enabled(store)
    is_first_sync = is_enabled and bool(os.environ.get(sync_folder.URL_VARIABLE)) and not sync_folder.has_synced(store)

    sync_notice = ""
    if is_first_sync:
        sync_notice = _run_first_sync(store)
    elif not is_enabled:
        sync_notice = _VARIABLE_IGNORED_NOTICE

    # The store is opened anew, since a first sync has changed its files.
    answer = handler(store.for_folder(store.folder)) or HookAnswer()

    if sync_notice == _LATE_NOTICE:
        Session(store, event.session).record_brief_preceded_first_sync()
    if is_enabled and not is_first_sync:
        background.start_sync(store.folder)
    return answer._replace(notice=sync_notice or answer.notice)


def _run_first_sync(store: Store) -> str:
    """Start a sync and wait a few seconds for it. Return a notice that says whether it worked, failed or is late."""
    remote_name = remotes.name_from_url(os.environ[sync_folder.URL_VARIABLE])
    try:
        exit_code = background.start_sync(store.folder).wait(_FIRST_SYNC_WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        return _LATE_NOTICE

    if exit_code:
        return _FAILED_NOTICE
    return (
        f"claude-memory now syncs all of this machine's memory with {remote_name}, as {sync_folder.URL_VARIABLE} says."
    )


def _may_adopt_remote_from_variable(store: Store) -> bool:
    """True if CLAUDE_MEMORY_SYNC is set, and the store is empty and has no remote of its own.

    A repository's settings can set the variable, so it must never send away a store that was there before it.
    """
    if not os.environ.get(sync_folder.URL_VARIABLE) or not _is_store_empty(store):
        return False

    remote = sync_folder.read_remote_file(store)
    if not remote.get("url"):
        return True
    # A remote that came from the variable and never worked, as after a typo, may be replaced.
    return bool(remote.get("by_variable")) and not sync_folder.has_synced(store)


def _save_remote_from_variable(store: Store) -> None:
    """Save the URL in CLAUDE_MEMORY_SYNC as the remote that the store syncs with."""
    remote = {"url": sync_folder.absolute_url(os.environ[sync_folder.URL_VARIABLE]), "by_variable": True}
    files.make_private_folder(store.home)
    files.write_best_effort(store.path(sync_folder.REMOTE_FILE), files.encode_json_line(remote))


def _is_store_empty(store: Store) -> bool:
    """True if the store has no history, no diary entry and no pattern."""
    if os.path.exists(store.path("history.jsonl")) or store.list_files("diary"):
        return False
    return not os.path.exists(store.patterns_file) or os.path.getsize(store.patterns_file) == 0


def _is_sync_enabled(store: Store) -> bool:
    """True if the `auto_sync` setting is on, or if CLAUDE_MEMORY_SYNC names the remote that the store already has."""
    if store.settings["auto_sync"]:
        return True

    variable_url = os.environ.get(sync_folder.URL_VARIABLE)
    stored_url = sync_folder.read_remote_file(store).get("url")
    if not variable_url or not stored_url:
        return False
    return remotes.name_from_url(stored_url) == remotes.name_from_url(sync_folder.absolute_url(variable_url))
