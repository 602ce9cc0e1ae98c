"""Brings what earlier releases stored under today's rules of what is in force. Doing it again changes nothing.

A file in the cache says that it was done, so that all a hook pays is one look at that.
"""

import contextlib
import os
from collections.abc import Callable

from claude_memory.core import files, known_projects, places
from claude_memory.core.errors import Refusal
from claude_memory.store.store import Store

NOTICES = "upgrade"  # in place of a session: what the user has yet to be told
_DONE = os.path.join("cache", places.cache_name("upgraded"))


def ensure(store: Store) -> None:
    """Upgrades old records once in each project, since only its repository can tell what became of its rules."""
    if known_projects.load().departures and os.access(store.home, os.W_OK):
        from claude_memory.upkeep import changed_remote

        _try(store, changed_remote.follow)
    done = store.path(_DONE, store.project_digest)
    if os.path.exists(done) or not os.access(store.home, os.W_OK):
        return
    # A teammate may have no pattern, and still have been told what 0.3.0 made of the team's rules.
    if os.path.exists(store.patterns_file) or os.path.exists(store.path(places.INDEX_OF_0_3_0)):
        from claude_memory.store.session import Session
        from claude_memory.upkeep import old_links, old_records

        def step(own: Store) -> None:
            Session(own, NOTICES).add("narrowed", *old_records.narrowed(own))
            Session(own, NOTICES).add("news", *old_records.hold_back(own))
            Session(own, NOTICES).add("opened", *old_links.upgrade(own))

        _try(store, step, done)


def mark_scripted_prompts(store: Store) -> None:
    """Marks old scripted prompts, once. It is apart as only /reflect needs it, and it may read many transcripts."""
    if not os.path.exists(done := store.path(_DONE, "diary")):
        from claude_memory.upkeep import old_records

        _try(store, old_records.mark_scripted_prompts, done)


def again(store: Store) -> None:
    """Upgrades anew, after records have come in from a backup or another machine."""
    files.remove_tree(store.path(_DONE))
    ensure(store)


def _try(store: Store, step: Callable[[Store], None], done: str = "") -> None:
    """Runs a step and notes it as done, or leaves it to the next call.

    A locked or damaged store must not stop the work, which will name the fault.
    """
    from claude_memory.store.index import repair

    with contextlib.suppress(Refusal):
        repair.run(store.at(store.folder), step)
        if done:
            files.keep(done, b"")
