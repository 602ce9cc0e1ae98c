"""Stores, as links, the exceptions and the winners that 0.3.0 worked out from the wording whenever it read the rules.

The tests of wording below are those of 0.3.0, so that the same rules stay in force. Nothing else may use them.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from claude_memory.core import actor, clock
from claude_memory.core.memory import Memory, guards_of, has_firm_guard
from claude_memory.guards.asking import Request, asks
from claude_memory.guards.triggers import banned_commands
from claude_memory.patterns import links, patterns_file
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.store.index import database
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import globs


class Link(NamedTuple):
    exception: Memory
    wider: Memory
    is_open: bool = False  # `drift` listed the two as a conflict, and goes on doing so until the user settles it


def upgrade(store: Store) -> list[str]:
    """Does the user's own records once, and the checked-in rules of each repository once.

    Returns the ids of the ask and deny rules that a checked-in exception now lifts, which only the team can change.
    """
    mark = store.read_totals().get(patterns_file.LINKS)
    if not isinstance(mark, dict):
        found = _OldReading(store)
        _write(store, found.inferred, found.void)
        return found.opened
    is_opted_in = bool(store.checkout and store.checkout.opted_in)
    if not is_opted_in or "upgraded_at" not in mark or store.project_digest in mark.get("projects", ()):
        return []
    found = _OldReading(store)

    def is_due(link: Link) -> bool:
        is_of_team = link.exception.is_the_teams or link.wider.is_the_teams
        return is_of_team and all(_added_at(memory) <= clock.seconds(mark["upgraded_at"]) for memory in link[:2])

    done_here = mark | {"projects": sorted({*mark.get("projects", ()), store.project_digest})}
    _write(store, list(filter(is_due, found.inferred)), list(filter(is_due, found.void)), done_here)
    return found.opened


def upgrade_arrivals(store: Store, ids: Collection[str]) -> None:
    """For records that have come from a backup or a remote that an earlier release wrote."""
    found = _OldReading(store)
    inferred = [link for link in found.inferred if link.exception.id in ids or link.wider.id in ids]
    void = [link for link in found.void if link.exception.id in ids]
    has_work_elsewhere = any(identifier in ids for identifier in found.shared_elsewhere)
    only_done_here = {"upgraded_at": clock.stamp(), "projects": [store.project_digest]}
    _write(store, inferred, void, only_done_here if has_work_elsewhere else None)


def _added_at(memory: Memory) -> float:
    return clock.seconds(memory.fields.get("promoted_at") if memory.is_checked_in else memory.fields.get("created_at"))


def _write(seen_by: Store, inferred: list[Link], void: list[Link], mark: Mapping[str, object] | None = None) -> None:
    if not (inferred or void or mark):
        return
    store = seen_by.as_actor(seen_by.actor._replace(is_agent=False))  # Private patterns are upgraded too.
    try:
        with Change(store, None) as change:
            for link in inferred:
                _store_link(change, link)
            for link in void:
                _take_back(change, link.exception, link.wider)
            change.write_totals(mark)
    finally:
        database.close(store)


def _store_link(change: Change, link: Link) -> None:
    exception, wider = link.exception, link.wider
    record = membership.local(change, exception.id)
    if link.is_open:
        record = links.with_names_added(record, "may_contradict", [wider.id])
    # An upgrade writes no tracked file.
    field = "own_exception_to" if exception.is_checked_in else "exception_to"
    membership.save(change, links.with_names_added(record, field, [wider.id]))


def _take_back(change: Change, exception: Memory, wider: Memory) -> None:
    if not exception.is_checked_in:
        links.keep_both(change, exception.id, wider.id)
    elif pattern := change.stored(exception.id):
        # Without the author's own link, the checked-in one does not reach their personal rule.
        change.put(links.with_names(pattern, "exception_to", []))


class _OldReading:
    """What 0.3.0 made of the records, in every project, hidden ones too."""

    def __init__(self, seen_by: Store) -> None:
        store = seen_by.as_actor(actor.person())
        store.excluded = []
        self._store = store
        try:
            catalog = Catalog(store, all_projects=True)
            self._meet = catalog.share_a_project
            current = [memory for memory in catalog.everything() if memory.is_current]
            self._current = {memory.id: memory for memory in current if self._counts(memory)}
            self.shared_elsewhere = [memory.id for memory in current if not self._counts(memory)]
            self._opposed = [
                (earlier, later)
                for earlier, later, is_clear in catalog.clashes()
                if is_clear and self._counts(earlier) and self._counts(later) and self._meet(earlier, later)
            ]
        finally:
            database.close(store)
        candidates = [*self._winners(), *self._in_folders(), *self._only_in_patterns()]
        self.inferred = [link for link in candidates if _is_new(link) and not has_firm_guard(link.wider.fields)]
        # No exception lifted an ask or a deny, and now one does.
        on_firm = [link for link in self._named() if has_firm_guard(link.wider.fields)]
        self.void = [link for link in on_firm if not (link.exception.is_checked_in and link.wider.is_checked_in)]
        self.opened = [link.wider.id for link in on_firm if link not in self.void]

    def _counts(self, memory: Memory) -> bool:
        """A shared rule of another repository waits for a run there, where its rules file says how it stands."""
        return memory.is_current and (self._store.is_here(memory) or not memory.is_the_teams)

    def _named(self) -> Iterator[Link]:
        for memory in self._current.values():
            name = memory.fields.get("exception_to")
            if isinstance(name, str) and name in self._current and "linked_at" not in memory.fields:
                yield Link(memory, self._current[name])

    def _winners(self) -> Iterator[Link]:
        """Of two opposites for the same paths, one held."""
        for earlier, later in self._opposed:
            is_waived = any("conflict" in memory.fields.get("waive", ()) for memory in (earlier, later))
            if set(earlier.reach.paths) == set(later.reach.paths) and not is_waived:
                loser, winner = sorted((earlier, later), key=_precedence)
                if _is_own_word(winner):
                    yield Link(winner, loser, is_open=("until" in winner.fields) == ("until" in loser.fields))

    def _in_folders(self) -> Iterator[Link]:
        """A rule for a folder held there over a wider one that it opposed, or whose guard it went against."""
        for pair in self._opposed:
            for narrow, wide in (pair, pair[::-1]):
                if _is_own_word(narrow) and _is_narrower(narrow.reach.paths, wide.reach.paths):
                    yield Link(narrow, wide)
        banning = [memory for memory in self._current.values() if _banned(memory)]
        for narrow in self._current.values():
            if "paths" not in narrow.fields or not _is_own_word(narrow):
                continue
            for wide in banning:
                goes_against = self._meet(narrow, wide) and _goes_against(narrow, wide)
                if goes_against and _is_narrower(narrow.reach.paths, wide.reach.paths):
                    yield Link(narrow, wide)

    def _only_in_patterns(self) -> Iterator[Link]:
        """A pattern's link counted although its rule lacked it."""
        for memory in self._current.values():
            name = memory.pattern.get("exception_to") if memory.pattern else None
            if "exception_to" not in memory.fields and isinstance(name, str) and name in self._current:
                yield Link(memory, self._current[name])


def _is_new(link: Link) -> bool:
    """Whether no release has yet linked the two, or asked about them."""
    for memory, other in ((link.exception, link.wider), (link.wider, link.exception)):
        named = [*memory.links, *memory.fields.get("alongside", ()), *memory.fields.get("may_contradict", ())]
        if other.id in named:
            return False
    return True


def _is_own_word(memory: Memory) -> bool:
    return memory.is_users_own and not memory.is_private and memory.fields.get("kind") != "todo"


def _precedence(memory: Memory) -> tuple[object, ...]:
    said_at = clock.seconds(memory.fields.get("last_seen"))
    is_firm = has_firm_guard(memory.fields)
    return is_firm, _is_own_word(memory), memory.is_local, memory.in_block, memory.is_rule, said_at


def _is_narrower(paths: list[str], than: list[str]) -> bool:
    """A folder counted as a part of where `*.ts` holds."""
    if _by_ending(than) == {True} and _by_ending(paths) == {False}:
        return True
    return bool(paths) and (not than or (_is_part(paths, than) and not _is_part(than, paths)))


def _by_ending(paths: list[str]) -> set[bool]:
    return {bool(re.fullmatch(r"(\*\*/)?\*[^/]*", glob)) for glob in globs.including(paths)}


def _is_part(paths: list[str], whole: list[str]) -> bool:
    samples = [f"{glob.removeprefix('./').strip('/')}/-" for glob in globs.including(paths)]
    return bool(samples) and all(globs.matches(whole, sample) for sample in samples)


def _goes_against(narrow: Memory, wide: Memory) -> bool:
    if _calls_for(narrow, _banned(wide)):
        return True
    narrow_programs, wide_programs = ([command.split()[0] for command in _banned(memory)] for memory in (narrow, wide))
    return _calls_for(wide, narrow_programs) and _calls_for(narrow, wide_programs)


def _banned(memory: Memory) -> list[str]:
    return [command for guard in guards_of(memory.fields) for command in banned_commands(guard | {"mode": "pause"})]


def _calls_for(memory: Memory, commands: list[str]) -> bool:
    text = memory.text.lower()
    named = [command for command in commands if any(word.strip("-*") in text for word in command.lower().split())]
    allowed = [command for command in named if command not in _banned(memory)]
    # With `then`, "run npm audit" calls for no other use of npm.
    return any(asks(memory.text, Request.for_command(command, then=["-"])) for command in allowed)
