"""Starts a sync beside a session. In a fresh container, the first session waits a little for its rules."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from claude_memory.core import files, remotes
from claude_memory.core.events import Answer, HookEvent
from claude_memory.hooks import background
from claude_memory.store import sync_folder
from claude_memory.store.session import Session
from claude_memory.store.store import Store

_WAIT_SECONDS = 8
_LATE = "claude-memory: your rules are still on their way from the remote. They apply as soon as they arrive."
_FAILED = "claude-memory: your rules could not be fetched, so none is in force. See: !claude-memory doctor"
_NOT_FOLLOWED = (
    f"claude-memory: {sync_folder.VARIABLE} is ignored, since this store has memory or a remote of its own. "
    "To send it there: !claude-memory sync-store URL"
)


def around(store: Store, event: HookEvent, answer: Callable[[Store], Answer | None]) -> Answer | None:
    """Syncs as a session starts and ends, and after a turn that changed memory, since a container may just vanish."""
    if event.kind == "session_start":
        return _at_start(store, event, answer)
    has_saved = event.kind == "turn_end" and Session(store, event.session).values("turn saved")
    answered = answer(store)
    has_news = has_saved or (event.kind == "turn_end" and answered and answered.notice)
    if (has_news or event.kind == "session_end") and _is_wanted(store):
        background.sync(store.folder)
    return answered


def _at_start(store: Store, event: HookEvent, answer: Callable[[Store], Answer | None]) -> Answer | None:
    is_wanted = _is_wanted(store, may_adopt=True)
    must_wait = is_wanted and os.environ.get(sync_folder.VARIABLE) and not sync_folder.has_synced(store)
    line = _first_sync(store) if must_wait else "" if is_wanted else _NOT_FOLLOWED
    answered = answer(store.at(store.folder)) or Answer()
    if line == _LATE:
        Session(store, event.session).add("briefed", "early")
    if is_wanted and not must_wait:
        background.sync(store.folder)
    return answered._replace(notice=line or answered.notice)


def _first_sync(store: Store) -> str:
    try:
        name = remotes.name(os.environ[sync_folder.VARIABLE])
        done = f"claude-memory now syncs all of this machine's memory with {name}, as {sync_folder.VARIABLE} says."
        return _FAILED if background.sync(store.folder).wait(_WAIT_SECONDS) else done
    except subprocess.TimeoutExpired:
        return _LATE


def _is_wanted(store: Store, may_adopt: bool = False) -> bool:
    """A repository's settings can set the variable, so it never sends away a store that was there before it."""
    url = os.environ.get(sync_folder.VARIABLE, "")
    remote = sync_folder.remote(store)
    kept = remote.get("url")
    is_empty = not os.path.exists(store.path("history.jsonl")) and not store.names_in("diary")
    is_empty = is_empty and not (os.path.exists(store.patterns_file) and os.path.getsize(store.patterns_file))
    is_free = not kept or (remote.get("by_variable") and not sync_folder.has_synced(store))  # as after a slip in it
    if url and is_empty and is_free and may_adopt:
        kept = sync_folder.address(url)
        files.private_folder(store.home)
        files.keep(store.path(sync_folder.REMOTE), files.json_line({"url": kept, "by_variable": True}))
    return store.settings["auto_sync"] or bool(
        url and kept and remotes.name(kept) == remotes.name(sync_folder.address(url))
    )
