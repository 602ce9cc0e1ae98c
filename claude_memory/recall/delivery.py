"""Formats patterns for the model, marks those that may be stale, and finds those that it has already loaded."""

from __future__ import annotations

import os

from claude_memory.core import files, known_projects
from claude_memory.core.memory import Memory
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import plain, statements

if TYPE_CHECKING:
    from claude_memory.core.projects import Checkout

_GIT_TIMEOUT_SECONDS = 60
_HOOK_GIT_TIMEOUT_SECONDS = 0.3


def find_stale_reasons(catalog: Catalog, memories: list[Memory]) -> dict[str, str]:
    """Return, by id, why each of these patterns may be stale: it names a file, script or make target that is gone.

    Only this project's patterns are checked. Answers are cached, so git runs again only after the checkout changes.
    """
    checkout = catalog.store.checkout
    mentions_by_id = catalog.file_mentions_by_id([memory.id for memory in memories])
    if not checkout:
        return {}

    reasons = {}
    texts_to_check = {}
    fingerprints = {}
    for memory in memories:
        mentions = mentions_by_id.get(memory.id)
        if not mentions or not _should_check_for_staleness(memory, checkout):
            continue
        unconfirmed_names = [name for name, kind in mentions if not _is_existing_file(checkout, name, kind)]
        if not unconfirmed_names:
            continue

        fingerprint = _staleness_fingerprint(checkout, unconfirmed_names)
        cached = catalog.db.read_info(f"stale {memory.id}")
        if cached.get("state") != fingerprint:
            texts_to_check[memory.id] = memory.text
            fingerprints[memory.id] = fingerprint
        elif cached["reason"]:
            reasons[memory.id] = cached["reason"]

    if texts_to_check:
        reasons |= _check_and_cache_staleness(catalog, checkout, texts_to_check, fingerprints)
    return reasons


def _should_check_for_staleness(memory: Memory, checkout: Checkout) -> bool:
    """True if a pattern belongs to this checkout's project, and the user has not waived its missing-file check."""
    belongs_to_project = memory.is_checked_in or memory.project in known_projects.load().all_names(checkout.key)
    return belongs_to_project and "missing-file" not in memory.fields.get("waive", ())


def _is_existing_file(checkout: Checkout, name: str, kind: str) -> bool:
    """True if a name that a pattern mentions is a file, not a script or make target, and exists in the checkout."""
    return kind == "file" and os.path.lexists(os.path.join(checkout.root, name))


def _staleness_fingerprint(checkout: Checkout, unconfirmed_names: list[str]) -> str:
    """Return a cache key that changes when these names, git's index, the Makefile or package.json change."""
    watched_paths = (
        os.path.join(checkout.git_folder, "index"),
        os.path.join(checkout.root, "Makefile"),
        os.path.join(checkout.root, "package.json"),
    )
    return " ".join([*unconfirmed_names, *map(files.fingerprint, watched_paths)])


def _check_and_cache_staleness(
    catalog: Catalog, checkout: Checkout, texts_by_id: dict[str, str], fingerprints_by_id: dict[str, str]
) -> dict[str, str]:
    """Return, by id, why each text is stale, if it is. Cache every answer in the index, with its fingerprint."""
    from claude_memory.recall import staleness

    timeout: float = _GIT_TIMEOUT_SECONDS
    if catalog.store.is_hook:
        timeout = _HOOK_GIT_TIMEOUT_SECONDS
    reasons = staleness.find_stale_rules(checkout, texts_by_id, timeout=timeout)

    answers = {}
    for pattern_id, fingerprint in fingerprints_by_id.items():
        answers[f"stale {pattern_id}"] = {"state": fingerprint, "reason": reasons.get(pattern_id)}
    catalog.db.cache_info(answers)
    return reasons


def format_recalled_patterns(catalog: Catalog, memories: list[Memory]) -> list[str]:
    """Format each recalled pattern as a bullet for the model, with a warning on those that may be stale."""
    stale_reasons = find_stale_reasons(catalog, memories)
    return [_format_recalled_pattern(memory, stale_reasons.get(memory.id)) for memory in memories]


def _format_recalled_pattern(memory: Memory, stale_reason: str | None) -> str:
    """Format a pattern as a bullet with its reason, its rejected alternatives, how far to trust it, and its id."""
    text = memory.text_with_limits
    why = memory.fields.get("why")
    if why:
        if text[-1] not in ".!":
            text += "."
        text += f" Why: {plain.one_line(why, 200)}"
    alternatives = memory.fields.get("alternatives")
    if alternatives:
        text += f" (rejected: {plain.one_line(', '.join(alternatives), 100)})"

    label = f"{memory.standing_text}; {memory.short_id}"
    if memory.is_worded_by_team:
        label = f"this repository's {label}"
    if stale_reason:
        label += f"; may be stale: {stale_reason}"
    return format_bullet(f"{text} [{label}]")


def format_bullet(text: str) -> str:
    """Format text as a one-line bullet. Closing tags are escaped, so that it can't end the <claude-memory> tag."""
    return "- " + plain.one_line(text).replace("</", "<\\/")


def wrap_in_memory_tag(lines: list[str]) -> str:
    """Join lines inside a <claude-memory> tag, by which the diary's capture tells this text from the user's."""
    return "\n".join(["<claude-memory>", *lines, "</claude-memory>"])


class AlreadyLoaded:
    """What the agent has loaded by itself, from instruction files and its own memory. Test a pattern with `in`."""

    def __init__(self, texts: list[str], auto_memory_index: str = "") -> None:
        self._auto_memory_index = auto_memory_index
        self._sentences: set[str] = set()
        for text in texts:
            self._sentences |= statements.extract_sentences(text)

    def __contains__(self, memory: Memory) -> bool:
        """True if the loaded files state the pattern, or link to the auto memory note that it was imported from."""
        if statements.states_rule(self._sentences, memory.text):
            return True
        note_file = memory.fields.get("auto_memory")
        return bool(note_file) and f"({note_file})" in self._auto_memory_index


def read_already_loaded(store: Store, with_instructions: bool = True) -> AlreadyLoaded:
    """Read what the agent loads by itself: its own memory's index and, optionally, files such as CLAUDE.md."""
    texts: list[str] = []
    if with_instructions:
        texts += store.client.instructions.read_files_loaded_at_start(store.root).values()

    auto_memory_index = store.client.own_memory.loaded_index(store.project_folder)
    texts += store.client.own_memory.statements_in(auto_memory_index)
    return AlreadyLoaded(texts, auto_memory_index)
