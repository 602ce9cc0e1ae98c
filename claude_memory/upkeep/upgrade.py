"""Upgrades what earlier releases stored to today's rules of what is in force. Doing it again changes nothing.

A marker file in the cache says that an upgrade is done, so that a hook pays only for one look at that file.
"""

import contextlib
import os
from collections.abc import Callable

from claude_memory.core import files, known_projects, places
from claude_memory.core.errors import Refusal
from claude_memory.store.store import Store

_MARKER_FOLDER = os.path.join("cache", places.versioned_cache_name("upgraded"))


def ensure_upgraded(store: Store) -> None:
    """Follow any change of a project's remote, and upgrade old records unless that is already done for this project.

    Each project is upgraded separately, since only its repository can tell what became of its rules.
    """
    if known_projects.load().remote_changes and os.access(store.home, os.W_OK):
        from claude_memory.upkeep import changed_remote

        _try_upgrade_step(store, changed_remote.apply_pending_remote_changes)

    marker_path = store.path(_MARKER_FOLDER, store.project_digest)
    if os.path.exists(marker_path) or not os.access(store.home, os.W_OK):
        return

    # A teammate may have no pattern, and still have been given what 0.3.0 made of the team's rules.
    if os.path.exists(store.patterns_file) or os.path.exists(store.path(places.INDEX_OF_0_3_0)):
        _try_upgrade_step(store, _upgrade_old_records, marker_path)


def _upgrade_old_records(store: Store) -> None:
    """Upgrade old records and links, and queue notices for the user about the rules that this changes."""
    from claude_memory.store.session import UpgradeNotices
    from claude_memory.upkeep import old_links, old_records

    notices = UpgradeNotices(store)
    notices.narrowed_guard_ids.add(*old_records.find_patterns_with_narrowed_guards(store))
    notices.new_claim_ids.add(*old_records.turn_doubtful_patterns_into_claims(store))
    notices.lifted_guard_ids.add(*old_links.upgrade_exception_links(store))


def mark_scripted_prompts(store: Store) -> None:
    """Mark the prompts in old diary entries that a script sent, unless that is already done.

    This is a separate upgrade because only /reflect needs it, and it may read many transcripts.
    """
    marker_path = store.path(_MARKER_FOLDER, "diary")
    if not os.path.exists(marker_path):
        from claude_memory.upkeep import old_records

        _try_upgrade_step(store, old_records.mark_scripted_prompts, marker_path)


def upgrade_again(store: Store) -> None:
    """Forget which upgrades are done and upgrade anew, after records have come from a backup or another machine."""
    files.remove_tree(store.path(_MARKER_FOLDER))
    ensure_upgraded(store)


def _try_upgrade_step(store: Store, step: Callable[[Store], None], marker_path: str = "") -> None:
    """Run an upgrade step, then create its marker file, if it has one. A step that is refused is left for next time.

    A locked or damaged store must not stop the caller's own work, which will report the fault.
    """
    from claude_memory.store.index import database

    with contextlib.suppress(Refusal):
        database.run_with_repair(store.for_folder(store.folder), step)
        if marker_path:
            files.write_best_effort(marker_path, b"")
