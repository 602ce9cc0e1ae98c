"""Saves one lesson within a change: once for each sentence, and in place of what it reverses."""

from typing import Any, NamedTuple

from claude_memory.changes.change import Change
from claude_memory.changes.receipt import Move
from claude_memory.core import clock, known_projects
from claude_memory.core.memory import Memory, is_users_own
from claude_memory.core.models import Pattern, Sighting
from claude_memory.learn import quotes
from claude_memory.patterns import adding, editing
from claude_memory.rules import membership
from claude_memory.store.entry import Line
from claude_memory.text import conflicts, grounding

_SAME_LESSON = 0.6


class Saved(NamedTuple):
    outcome: adding.Outcome
    pattern: Pattern
    replaced: list[Memory]
    moves: list[Move]


def save(
    change: Change,
    text: str,
    project: str | None,
    seen: adding.Seen,
    fields: dict[str, Any],
    same_as: str | None = None,
    spares_rules: bool = False,
) -> Saved:
    same_as = same_as or known(change, text, project, seen)
    if seen.quote and same_as:
        same_as = _vouch_only_for(change, membership.local(change, same_as), text, seen.quote)
    outcome, pattern = adding.add(change, text, project, seen, fields, same_as)
    replaced = _reversed_by(change, pattern) if seen.quote and pattern["active"] else []
    replaced = [old for old in replaced if not (spares_rules and old.is_rule)]
    moves = [move for old in replaced for move in editing.replace(change, membership.local(change, old.id), pattern)]
    return Saved(outcome, pattern, replaced, moves)


def known(change: Change, text: str, project: str | None, seen: adding.Seen) -> str | None:
    """The id of the pattern that this lesson already is."""
    same = adding.find_same(change, text, project)
    return same or (_saved_already(change, text, project, seen) if seen.quote else None)


def citing(change: Change, seen: adding.Seen) -> list[Memory]:
    """The patterns that were learned from the same session."""
    return change.catalog.citing([source for source in (seen.source, *seen.aliases) if source])


def quotes_the_same(memory: Memory, seen: adding.Seen) -> bool:
    ours = quotes.comparable(seen.quote or "")
    theirs = [
        quotes.comparable(one["quote"])
        for one in memory.fields.get("sightings", ())
        if "quote" in one and one.get("source") in (seen.source, *seen.aliases)
    ]
    return any(ours in quote or quote in ours for quote in theirs)


def is_quoted_from(sighting: Sighting, line: Line) -> bool:
    return "quote" in sighting and quotes.comparable(sighting["quote"]) in quotes.comparable(line.text)


def _saved_already(change: Change, text: str, project: str | None, seen: adding.Seen) -> str | None:
    """The pattern that this sentence gave in other words, or the claim that an earlier try at it left."""
    names: list[str | None] = [*known_projects.load().names(project)] if project else [None]
    for memory in citing(change, seen):
        is_candidate = quotes_the_same(memory, seen) or not memory.is_users_own
        if is_candidate and memory.is_active and memory.project in names and _say_the_same(text, memory.text):
            return memory.id
    return None


def _say_the_same(one: str, other: str) -> bool:
    differ = conflicts.clash(conflicts.stance(one), conflicts.stance(other))
    return not differ and grounding.overlap(one, other) >= _SAME_LESSON


def _vouch_only_for(change: Change, stored: Pattern, text: str, quote: str) -> str | None:
    """The quote was checked against `text`, so it can't put other words into force."""
    if not is_users_own(stored) and stored["pattern"] != text:
        change.put(stored | {"pattern": text})
    elif not stored["active"] and not grounding.shares_a_telling_word(stored["pattern"], f"{text} {quote}"):
        return None
    return stored["id"]


def _reversed_by(change: Change, pattern: Pattern) -> list[Memory]:
    """Earlier words of the same scope. A team's rule and a firm guard are for the user to lift."""
    memory = change.catalog.get(pattern["id"])
    others = (
        [clash.other for clash in change.catalog.clashes([memory], scope=pattern.get("project", ""))] if memory else []
    )
    return [
        other
        for other in others
        if not other.is_checked_in
        and not other.firm_guards
        and clock.seconds(other.fields.get("last_seen")) <= clock.seconds(pattern.get("last_seen"))
    ]
