"""What holds here. `what_holds` is the only code that decides it, and every door shows its result.

1. A rule has one owner: a rules file in reach, or else its pattern.
2. It holds in its projects, paths and days, less its holes. A hole is a mute or an exception.
3. Only a link that names it makes it give way. Its wording never matters.

The result for a rule depends only on its own records and on those that link to it, so a caller may pass just those.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date

from claude_memory.core import clock, decay
from claude_memory.core.memory import (
    LINK_FIELDS,
    Memory,
    Reason,
    excepted_by,
    guards_of,
    is_copy,
    is_users_own,
    with_guards_added,
    with_rule,
)
from claude_memory.core.places import Held
from claude_memory.core.reach import Reach
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern

# The fields by which `what_holds` can turn off an active pattern in its own project, or another one.
_CONDITIONS = frozenset(("doubt", "adopted", "until", "tags", "private", "status", "inferred", "muted", *LINK_FIELDS))


class StoredRecords(NamedTuple):
    """Each by its id. Rules are in a pattern's shape, and the first file that has an id owns it."""

    patterns: Mapping[str, Pattern]
    rules: Sequence[tuple[Held, Mapping[str, Pattern]]] = ()

    def only(self, ids: Collection[str]) -> StoredRecords:
        def among(records: Mapping[str, Pattern]) -> dict[str, Pattern]:
            return {identifier: records[identifier] for identifier in ids if identifier in records}

        return StoredRecords(among(self.patterns), [(held, among(rules)) for held, rules in self.rules])


class Place(NamedTuple):
    projects: Collection[str] = ()  # the names of this project, and of the others in its workspace
    excludes: Callable[[str | None], bool] = lambda project: False
    fits_tags: Callable[[Pattern], bool] = lambda record: True  # of a global rule that names a stack or a project


def what_holds(records: StoredRecords, place: Place, day: date) -> dict[str, Memory]:
    """Each rule by its id, with its guards and its reach, or the reason why it is off."""
    memories = _from_owners(records, place)
    linking = []
    for memory in memories.values():
        memory.off = _why_gone(memory, place, day)
        if not memory.off:
            memory.off = _why_untold(memory, place)
            if "muted" in memory.fields:
                _add_mutes(memory, place, day)
        if memory.links:
            linking.append(memory)
    _retire_replaced(linking, memories, place)
    _add_exceptions(linking, memories)
    return memories


def is_unconditional(pattern: Pattern) -> bool:
    """Whether it holds throughout its project, unless a rules file has it or another record links to it."""
    return pattern["active"] and pattern.get("kind") != "todo" and _CONDITIONS.isdisjoint(pattern)


def _from_owners(records: StoredRecords, place: Place) -> dict[str, Memory]:
    memories = {identifier: Memory(pattern, pattern) for identifier, pattern in records.patterns.items()}
    for held, rules in records.rules:
        for identifier, rule in rules.items():
            owned = memories.get(identifier)
            if not owned or not owned.is_rule:
                pattern = records.patterns.get(identifier)
                memories[identifier] = Memory(_rule_view(pattern, rule, held, place), pattern, held, rule)
            elif "guard" in rule:
                # The same words, typed into two files by hand, have one id. Neither file turns off the other's guard.
                owned.fields = owned.fields | {"guard": with_guards_added(guards_of(owned.fields), guards_of(rule))}
    return memories


def _rule_view(pattern: Pattern | None, rule: Pattern, held: Held, place: Place) -> Pattern:
    if pattern is None:
        return rule
    if pattern.get("private") or place.excludes(pattern.get("project")):
        # The rule may be shown, and the quotes of its pattern may not.
        return rule | {"muted": pattern["muted"]} if "muted" in pattern else rule
    view = with_rule(pattern, rule, held)
    view["active"] = True
    return rule | view  # with the fields that only a rule has


def _why_gone(memory: Memory, place: Place, day: date) -> Reason:
    """A reason that turns off both its text and its guards."""
    fields = memory.fields
    if not fields["active"]:
        return "retired"
    if "project" in fields and not memory.is_checked_in and fields["project"] not in place.projects:
        return "elsewhere"
    if not memory.is_rule:
        if "doubt" in fields:
            return "in doubt"
        if "adopted" in fields and is_copy(fields):
            return "not yours"
    if "until" in fields and clock.is_over(fields["until"], day):
        return "ended"
    if "tags" in fields and decay.faded(fields, day) and not fields.get("pinned"):
        return "faded"
    return ""


def _why_untold(memory: Memory, place: Place) -> Reason:
    """A reason that keeps it out of force, but leaves its guards on."""
    fields = memory.fields
    if fields.get("private"):
        return "private"
    if "project" in fields and place.excludes(fields["project"]):
        return "excluded"
    if fields.get("kind") == "todo":
        return "todo"
    if "tags" in fields and not memory.is_local and not memory.in_block and not place.fits_tags(fields):
        return "other stack"
    if not is_users_own(fields):
        return "claim"
    return ""


def _add_mutes(memory: Memory, place: Place, day: date) -> None:
    for project, mutes in memory.fields["muted"].items():
        for mute in mutes:
            if project in place.projects and not clock.is_over(mute.get("until"), day):
                _add_hole(memory, Reach.of(mute), "muted")


def _add_hole(memory: Memory, hole: Reach, reason: Reason) -> None:
    memory.holes = [*memory.holes, hole]
    if memory.has_guards_on and memory.reach.holes_cover(memory.reach.paths):
        memory.off = reason


def _retire_replaced(linking: list[Memory], memories: dict[str, Memory], place: Place) -> None:
    """A personal rule is retired in its own record. A shared one lives on with its author, and on other branches."""
    # Where two name each other, as after a revert, the rules file decides.
    for successor in sorted(linking, key=lambda memory: not memory.is_checked_in):
        if not successor.is_users_own or successor.off in ("retired", "elsewhere", "in doubt", "replaced"):
            continue
        if successor.is_private or place.excludes(successor.project):
            continue  # No session is told it, so it can take no rule's place.
        for name in successor.fields.get("supersedes", ()):
            old = memories.get(name)
            if old and old is not successor and old.is_current and old.is_the_teams:
                old.off, old.winner = "replaced", successor


def _add_exceptions(linking: list[Memory], memories: dict[str, Memory]) -> None:
    # An exception to a rule is also one to its successor.
    heirs: dict[str, list[Memory]] = {}
    for successor in linking:
        for name in successor.fields.get("supersedes", ()):
            heirs.setdefault(name, []).append(successor)
    exceptions = {memory.id: memory for memory in linking if memory.is_in_force}
    muted = [memory for memory in linking if memory.off == "muted" and memory.is_users_own]
    wider: dict[str, list[Memory]] = {}
    for exception in (*exceptions.values(), *muted):
        wider[exception.id] = [
            rule
            for name in excepted_by(exception.fields)
            for rule in (memories.get(name), *heirs.get(name, ()))
            if rule and rule is not exception and rule.is_current and _may_affect(exception, name, rule)
        ]
    # A mute can end by itself, with no change whose effect could be put to the user.
    for exception in muted:
        for rule in dict.fromkeys(wider.pop(exception.id)):
            rule.later_holes = [*rule.later_holes, Reach.of(exception.fields)._replace(exception=exception.id)]
    # Taken first, so that an exception to an exception does not bring the widest rule back.
    holes = {name: exception.reach._replace(exception=name) for name, exception in exceptions.items()}
    for name in sorted(exceptions):
        for rule in dict.fromkeys(wider[name]):
            if not _leads_back(rule.id, name, wider):
                _add_hole(rule, holes[name], "excepted")
                if rule.off == "excepted" and not rule.winner:
                    rule.winner = exceptions[name]


def _may_affect(exception: Memory, name: str, rule: Memory) -> bool:
    """Anyone may edit a repository's rules, so those reach a personal rule only if the user made the link."""
    return not exception.is_checked_in or rule.is_the_teams or name in exception.own_links


def _leads_back(start: str, goal: str, wider: dict[str, list[Memory]]) -> bool:
    """Links in a circle, as after a merge, would turn off every rule in it. They count for nothing."""
    waiting, seen = [start], {start}
    while waiting:
        name = waiting.pop()
        if name == goal:
            return True
        fresh = {rule.id for rule in wider.get(name, ())} - seen
        seen |= fresh
        waiting += fresh
    return False
