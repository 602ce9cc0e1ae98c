"""Upgrades the exceptions between rules that release 0.3.0 inferred from their wording, by storing them as links.

The tests of wording here are those of 0.3.0, so that the same rules stay in force. Nothing else may use them.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from claude_memory.core import actor, clock
from claude_memory.core.memory import Memory, guards_of, has_strict_guard
from claude_memory.guards.triggers import banned_commands
from claude_memory.guards.user_requests import UserRequest, prompt_asks_for
from claude_memory.patterns import links, patterns_file
from claude_memory.rules import rule_storage
from claude_memory.store.change import Change
from claude_memory.store.index import database
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import globs


class ExceptionLink(NamedTuple):
    """Says that one rule holds in place of a wider one."""

    exception: Memory
    wider: Memory
    is_unresolved_conflict: bool = False  # `drift` listed the two as a conflict, and will until the user resolves it

    @property
    def involves_team_rule(self) -> bool:
        """True if the exception or the wider rule is one of the team's."""
        return self.exception.is_team_rule or self.wider.is_team_rule

    def predates(self, timestamp: str) -> bool:
        """True if both rules of the link were added at or before this time."""
        limit = clock.epoch_seconds(timestamp)
        return _time_added(self.exception) <= limit and _time_added(self.wider) <= limit


def upgrade_exception_links(store: Store) -> list[str]:
    """Store 0.3.0's inferred exceptions as links: once for the user's own records, and once for each repository's.

    Return the ids of the ask and deny rules that a checked-in exception now lifts, which only the team can change.
    """
    progress = store.read_index_json().get(patterns_file.LINKS_MARKER)
    if not isinstance(progress, dict):
        old_links = _OldLinkFinder(store)
        _write_links(store, old_links.to_add, old_links.to_remove)
        return old_links.lifted_strict_rule_ids

    # The user's own records are done. The checked-in rules of this repository may not be.
    if not store.checkout or not store.checkout.has_team_rules_file or "upgraded_at" not in progress:
        return []
    upgraded_projects = progress.get("projects", ())
    if store.project_digest in upgraded_projects:
        return []

    old_links = _OldLinkFinder(store)
    upgraded_at = progress["upgraded_at"]
    to_add = [link for link in old_links.to_add if link.involves_team_rule and link.predates(upgraded_at)]
    to_remove = [link for link in old_links.to_remove if link.involves_team_rule and link.predates(upgraded_at)]
    new_progress = progress | {"projects": sorted({*upgraded_projects, store.project_digest})}
    _write_links(store, to_add, to_remove, new_progress)
    return old_links.lifted_strict_rule_ids


def upgrade_links_of_imported_records(store: Store, ids: Collection[str]) -> None:
    """Store 0.3.0's inferred exceptions as links for these records, which came from an old backup or remote."""
    old_links = _OldLinkFinder(store)
    to_add = [link for link in old_links.to_add if link.exception.id in ids or link.wider.id in ids]
    to_remove = [link for link in old_links.to_remove if link.exception.id in ids]

    new_progress = None
    if any(rule_id in ids for rule_id in old_links.other_repositories_rule_ids):
        # Every other repository must be upgraded again when it is next used.
        new_progress = {"upgraded_at": clock.iso_timestamp(), "projects": [store.project_digest]}
    _write_links(store, to_add, to_remove, new_progress)


def _time_added(memory: Memory) -> float:
    """Return when a checked-in rule was promoted, or when any other pattern was created, in seconds."""
    if memory.is_checked_in:
        return clock.epoch_seconds(memory.fields.get("promoted_at"))
    return clock.epoch_seconds(memory.fields.get("created_at"))


def _write_links(
    callers_store: Store,
    to_add: list[ExceptionLink],
    to_remove: list[ExceptionLink],
    upgrade_progress: Mapping[str, object] | None = None,
) -> None:
    """Add and remove exception links in one change that history does not list, and record the upgrade's progress."""
    if not to_add and not to_remove and not upgrade_progress:
        return

    # Private patterns, which an agent may not see, are upgraded too.
    store = callers_store.for_actor(callers_store.actor._replace(is_agent=False))
    try:
        with Change(store, None) as change:
            for link in to_add:
                _add_exception_link(change, link)
            for link in to_remove:
                _remove_exception_link(change, link)
            change.write_index_json(upgrade_progress)
    finally:
        database.close(store)


def _add_exception_link(change: Change, link: ExceptionLink) -> None:
    """Write the wider rule's id into the user's own record of the exception."""
    record = rule_storage.load_pattern(change, link.exception.id)
    if link.is_unresolved_conflict:
        record = links.with_ids_added(record, "may_contradict", [link.wider.id])

    if link.exception.is_checked_in:
        field = "own_exception_to"  # An upgrade must not write a file that git tracks.
    else:
        field = "exception_to"
    rule_storage.save_pattern(change, links.with_ids_added(record, field, [link.wider.id]))


def _remove_exception_link(change: Change, link: ExceptionLink) -> None:
    """Edit the user's own records so that the exception no longer lifts the wider rule."""
    if not link.exception.is_checked_in:
        links.mark_as_compatible(change, link.exception.id, link.wider.id)
        return

    # Without the author's own link, the checked-in one does not reach their personal rule.
    pattern = change.stored_pattern(link.exception.id)
    if pattern:
        change.put(links.with_ids_set(pattern, "exception_to", []))


class _OldLinkFinder:
    """Finds the links to add and to remove so that the same rules hold as in 0.3.0, in all projects, hidden or not."""

    def __init__(self, callers_store: Store) -> None:
        """Load the rules, and fill `to_add`, `to_remove` and `lifted_strict_rule_ids`."""
        self._store = callers_store.for_actor(actor.current_person())
        self._store.excluded_folders = []
        self._memory_by_id: dict[str, Memory] = {}
        self._contradicting_pairs: list[tuple[Memory, Memory]] = []  # the earlier rule first
        self.other_repositories_rule_ids: list[str] = []
        try:
            self._catalog = Catalog(self._store, all_projects=True)
            self._load_memories_and_contradictions()
        finally:
            database.close(self._store)

        inferred_links = [
            *self._links_between_rules_for_same_paths(),
            *self._links_from_narrower_contradicting_rules(),
            *self._links_from_narrower_rules_against_guards(),
            *self._links_stored_only_in_patterns(),
        ]
        # In 0.3.0 no exception lifted a rule with a strict (ask or deny) guard. Now a link does.
        self.to_add = [
            link for link in inferred_links if _is_new_link(link) and not has_strict_guard(link.wider.fields)
        ]
        self.to_remove: list[ExceptionLink] = []
        self.lifted_strict_rule_ids: list[str] = []
        for link in self._links_stored_by_old_release():
            if not has_strict_guard(link.wider.fields):
                continue
            if link.exception.is_checked_in and link.wider.is_checked_in:
                self.lifted_strict_rule_ids.append(link.wider.id)
            else:
                self.to_remove.append(link)

    def _load_memories_and_contradictions(self) -> None:
        """Load the current rules that can be upgraded here, and the pairs of them that clearly contradict."""
        for memory in self._catalog.all_listed():
            if self._can_upgrade_here(memory):
                self._memory_by_id[memory.id] = memory
            elif memory.applies_ignoring_mutes_and_exceptions:
                self.other_repositories_rule_ids.append(memory.id)

        for earlier, later, is_clear in self._catalog.contradicting_pairs():
            if is_clear and self._can_upgrade_here(earlier) and self._can_upgrade_here(later):
                if self._catalog.can_apply_in_same_project(earlier, later):
                    self._contradicting_pairs.append((earlier, later))

    def _can_upgrade_here(self, memory: Memory) -> bool:
        """True if a rule is current, and is not a team rule of another repository, whose rules file is only there."""
        if not memory.applies_ignoring_mutes_and_exceptions:
            return False
        return self._store.is_in_scope(memory) or not memory.is_team_rule

    def _links_stored_by_old_release(self) -> Iterator[ExceptionLink]:
        """Yield the links that 0.3.0 wrote itself: an `exception_to` with a single id, and no `linked_at`."""
        for memory in self._memory_by_id.values():
            wider_id = memory.fields.get("exception_to")
            if isinstance(wider_id, str) and wider_id in self._memory_by_id and "linked_at" not in memory.fields:
                yield ExceptionLink(memory, self._memory_by_id[wider_id])

    def _links_between_rules_for_same_paths(self) -> Iterator[ExceptionLink]:
        """For each two contradicting rules with the same paths, yield a link from the one that won in 0.3.0."""
        for earlier, later in self._contradicting_pairs:
            if set(earlier.reach.paths) != set(later.reach.paths):
                continue
            if any("conflict" in memory.fields.get("waive", ()) for memory in (earlier, later)):
                continue

            loser, winner = sorted((earlier, later), key=_old_precedence)
            if _could_override_others(winner):
                # If only one of the two has an end date, they make a temporary exception, and no conflict.
                is_conflict = ("until" in winner.fields) == ("until" in loser.fields)
                yield ExceptionLink(winner, loser, is_unresolved_conflict=is_conflict)

    def _links_from_narrower_contradicting_rules(self) -> Iterator[ExceptionLink]:
        """Yield a link from each rule for narrower paths to the wider rule that it contradicts."""
        for earlier, later in self._contradicting_pairs:
            for narrow, wide in ((earlier, later), (later, earlier)):
                if _could_override_others(narrow) and _are_narrower_paths(narrow.reach.paths, wide.reach.paths):
                    yield ExceptionLink(narrow, wide)

    def _links_from_narrower_rules_against_guards(self) -> Iterator[ExceptionLink]:
        """Yield a link from each rule for narrower paths to a wider rule whose guard bans what it asks for."""
        rules_with_bans = [memory for memory in self._memory_by_id.values() if _commands_banned_by(memory)]
        for narrow in self._memory_by_id.values():
            if "paths" not in narrow.fields or not _could_override_others(narrow):
                continue
            for wide in rules_with_bans:
                if not self._catalog.can_apply_in_same_project(narrow, wide):
                    continue
                if _conflicts_with_guard(narrow, wide) and _are_narrower_paths(narrow.reach.paths, wide.reach.paths):
                    yield ExceptionLink(narrow, wide)

    def _links_stored_only_in_patterns(self) -> Iterator[ExceptionLink]:
        """Yield the links that a pattern has but its promoted rule lacks. 0.3.0 followed those too."""
        for memory in self._memory_by_id.values():
            if not memory.stored_pattern or "exception_to" in memory.fields:
                continue
            wider_id = memory.stored_pattern.get("exception_to")
            if isinstance(wider_id, str) and wider_id in self._memory_by_id:
                yield ExceptionLink(memory, self._memory_by_id[wider_id])


def _is_new_link(link: ExceptionLink) -> bool:
    """True if no release has yet linked the two rules, or asked the user about them."""
    return link.wider.id not in _related_ids(link.exception) and link.exception.id not in _related_ids(link.wider)


def _related_ids(memory: Memory) -> list[str]:
    """Return the ids of the rules that this one links to, is kept alongside, or may contradict."""
    return [*memory.linked_ids, *memory.fields.get("alongside", ()), *memory.fields.get("may_contradict", ())]


def _could_override_others(memory: Memory) -> bool:
    """True if 0.3.0 let this rule override another: it is the user's own, and is neither private nor a todo."""
    return memory.is_users_own and not memory.is_private and memory.fields.get("kind") != "todo"


def _old_precedence(memory: Memory) -> tuple[object, ...]:
    """Return the sort key by which 0.3.0 chose between two contradicting rules. The greater key won."""
    return (
        has_strict_guard(memory.fields),
        _could_override_others(memory),
        memory.is_project_scoped,
        memory.is_in_block,
        memory.is_rule,
        clock.epoch_seconds(memory.fields.get("last_seen")),
    )


def _are_narrower_paths(paths: list[str], wider_paths: list[str]) -> bool:
    """True if 0.3.0 took the globs in `paths` to cover only a part of what `wider_paths` cover. No globs cover all."""
    if not paths:
        return False
    if not wider_paths:
        return True

    # A folder counted as narrower than a file type such as `*.ts`.
    wider_are_file_types = [_is_file_type_glob(glob) for glob in globs.positive_globs(wider_paths)]
    if wider_are_file_types and all(wider_are_file_types):
        included_globs = globs.positive_globs(paths)
        if included_globs and not any(_is_file_type_glob(glob) for glob in included_globs):
            return True

    return _are_covered_by(paths, wider_paths) and not _are_covered_by(wider_paths, paths)


def _is_file_type_glob(glob: str) -> bool:
    """True for a glob such as `*.ts` or `**/*.ts`, which selects files by their ending in any folder."""
    return bool(re.fullmatch(r"(\*\*/)?\*[^/]*", glob))


def _are_covered_by(inner_globs: list[str], outer_globs: list[str]) -> bool:
    """True if the outer globs match a made-up file inside each of the inner globs."""
    sample_paths = [f"{glob.removeprefix('./').strip('/')}/-" for glob in globs.positive_globs(inner_globs)]
    return bool(sample_paths) and all(globs.matches_path(outer_globs, path) for path in sample_paths)


def _conflicts_with_guard(narrow: Memory, wide: Memory) -> bool:
    """True if the narrow rule asks for a command that the wide one bans, or each asks for a program the other bans."""
    if _asks_for_any_command(narrow, _commands_banned_by(wide)):
        return True
    programs_banned_by_narrow = [command.split()[0] for command in _commands_banned_by(narrow)]
    programs_banned_by_wide = [command.split()[0] for command in _commands_banned_by(wide)]
    if not _asks_for_any_command(wide, programs_banned_by_narrow):
        return False
    return _asks_for_any_command(narrow, programs_banned_by_wide)


def _commands_banned_by(memory: Memory) -> list[str]:
    """Return the commands that a rule's guards are set against, whatever their mode."""
    commands: list[str] = []
    for guard in guards_of(memory.fields):
        commands += banned_commands(guard | {"mode": "pause"})
    return commands


def _asks_for_any_command(memory: Memory, commands: list[str]) -> bool:
    """True if a rule's text asks for one of these commands to be run, and its own guards do not ban that command."""
    lowercase_text = memory.text.lower()
    for command in commands:
        is_mentioned = any(word.strip("-*") in lowercase_text for word in command.lower().split())
        if not is_mentioned or command in _commands_banned_by(memory):
            continue
        # With `then`, "run npm audit" asks for no other use of npm.
        if prompt_asks_for(memory.text, UserRequest.for_command(command, subcommands=["-"])):
            return True
    return False
