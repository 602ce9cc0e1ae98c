"""Saves one lesson within a change. Without the user's consent it only adds, or replaces a note that it reverses."""

import json
from typing import Any, NamedTuple, cast

from claude_memory.core import clock, known_projects
from claude_memory.core.memory import (
    FIRM_MODES,
    Memory,
    adds_a_guard,
    adds_a_limit,
    guards_of,
    is_narrower,
    is_users_own,
)
from claude_memory.core.models import Pattern
from claude_memory.learn import quotes
from claude_memory.patterns import adding, editing, muting
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.text import conflicts, globs, orders, sameness, shared_words

_SAME_LESSON = 0.6
_SHOWN_TO_A_MODEL = ("why", "alternatives", "guard")
_NARROWING = ("paths", "until", "tags", "kind")  # Each can keep a pattern from a session.


class Saved(NamedTuple):
    outcome: adding.Outcome
    pattern: Pattern
    replaced: list[Memory]
    left_alone: list[str]  # the fields that were given, and need the user's consent


def save(
    change: Change, text: str, project: str | None, seen: adding.Seen, fields: dict[str, Any], same_as: str | None
) -> Saved:
    """`same_as` is the pattern that this already is."""
    stored = change.catalog.resolve(same_as) if same_as else None
    if stored and not _may_count_for(change, stored, text, project, seen):
        stored = None
    if stored and project and _would_limit_everywhere(change, stored, fields):
        stored = next((one for one in adding.same_words(change, text, project) if one.is_local), None)
    left_alone = _needing_consent(change, stored, project, fields) if stored else []
    if stored and seen.quote and not is_users_own(stored.fields):
        # The quote was checked against `text`, so it can't put other words into force.
        change.put(membership.local(change, stored.id) | {"pattern": text})
    own = cast(dict[str, Any], stored.fields if stored else {})
    allowed = {name: one for name, one in fields.items() if name not in left_alone and _would_change(own, name, one)}
    outcome, pattern = adding.add(change, text, project, seen, allowed, stored.id if stored else None)
    if stored and (stored.is_off or seen.is_for_good) and _is_said_anew(stored, seen):
        before, pattern = pattern, _on_again(change, stored, pattern, project, seen)
        outcome = outcome if pattern == before and not stored.is_off else "reinforced"
    opposites = _reversed_by(change, pattern) if seen.quote and pattern["active"] else []
    replaced = [old for old in opposites if not is_narrower(pattern, old.fields)]
    for old in replaced:
        editing.replace(change, membership.local(change, old.id), pattern)
    return Saved(outcome, pattern, replaced, left_alone)


def _would_limit_everywhere(change: Change, stored: Memory, fields: dict[str, Any]) -> bool:
    """One project's limits are none on a global pattern."""
    return adds_a_limit(fields, stored.fields) and not stored.is_local and change.store.actor.speaks_for_user


def _is_said_anew(stored: Memory, seen: adding.Seen) -> bool:
    is_later = clock.seconds(seen.at) > clock.seconds(stored.fields.get("last_seen"))
    return seen.revives and not seen.claim and (is_later or not (seen.quote and quotes_the_same(stored, seen)))


def _on_again(change: Change, was: Memory, pattern: Pattern, project: str | None, seen: adding.Seen) -> Pattern:
    """To say again what has ended, or was muted, is to want it back. But only the team extends the team's rule."""
    has_consent = change.store.actor.speaks_for_user
    if not has_consent and any(guard["mode"] in FIRM_MODES for guard in guards_of(pattern)):
        return pattern  # It could lock their work, so the notice sends them to /rules.
    if was.is_muted:
        pattern = change.put(muting.unmuted(change.store, pattern, keeps_folders=True))
    outlives = "until" in pattern and (seen.is_for_good or clock.is_over(pattern["until"]))
    if outlives and (has_consent or is_note(change, was, project)):
        pattern = editing.apply(change, membership.local(change, pattern["id"]), {"until": None})
    return pattern


def known(change: Change, text: str, project: str | None, seen: adding.Seen) -> str | None:
    """The id of the pattern that has these words."""
    same = adding.same_words(change, text, project)
    return next((one.id for one in same if _may_count_for(change, one, text, project, seen)), None)


def earlier_try(change: Change, text: str, project: str | None, seen: adding.Seen) -> str | None:
    """The claim that this session left for the same lesson, or the bare order that its sentence gave."""
    order = orders.read(seen.quote or "")
    for memory in citing(change, seen) if seen.quote else ():
        is_the_order = order and sameness.key(order.text) == sameness.key(memory.text)
        is_candidate = memory.is_active and (is_the_order or not memory.is_users_own)
        if is_candidate and memory.project in _names(project) and say_the_same(text, memory.text):
            return memory.id
    return None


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


def _names(project: str | None) -> list[str | None]:
    return [*known_projects.load().names(project)] if project else [None]


def say_the_same(one: str, other: str) -> bool:
    differ = conflicts.clash(conflicts.stance(one), conflicts.stance(other))
    return not differ and shared_words.overlap(one, other) >= _SAME_LESSON


def is_note(change: Change, memory: Memory, project: str | None) -> bool:
    # From outside its repository, a checked-in rule looks like a note.
    return memory.is_note_of(_names(project)) and not membership.holders(change, memory.fields)


def _may_count_for(change: Change, stored: Memory, text: str, project: str | None, seen: adding.Seen) -> bool:
    """Words said in one project put nothing in force in another, and bring back only what they are about."""
    comes_into_force = not seen.claim and (not is_users_own(stored.fields) if stored.is_active else seen.revives)
    if not comes_into_force or not seen.quote:
        return True
    is_unrelated = not shared_words.shares_a_telling_word(stored.text, f"{text} {seen.quote}")
    if is_unrelated and (not stored.is_active or "doubt" in stored.fields):
        return False
    # A claim's other fields were never checked against the user's words.
    details = json.dumps([stored.fields.get(name) for name in _SHOWN_TO_A_MODEL], ensure_ascii=False)
    if not is_users_own(stored.fields) and not seen.is_agreed and shared_words.brings_an_address(details, seen.quote):
        return False
    return not change.store.actor.is_agent or is_note(change, stored, project)


def _needing_consent(change: Change, stored: Memory, project: str | None, fields: dict[str, Any]) -> list[str]:
    if change.store.actor.speaks_for_user or not (stored.is_users_own or stored.is_rule):
        return []
    own = cast(dict[str, Any], stored.fields)
    changed = [name for name, value in fields.items() if _would_change(own, name, value)]
    if not project or not is_note(change, stored, project):
        return changed
    changed = [name for name in changed if not _widens(own, name, fields[name])]
    return [name for name in changed if name in _NARROWING or (name in own and isinstance(own[name], str))]


def _widens(own: dict[str, Any], name: str, value: Any) -> bool:
    if name == "paths":
        return bool(globs.including(own.get(name, []))) and not globs.excluding(value)
    return name == "until" and name in own and value > own[name]


def _would_change(own: dict[str, Any], name: str, value: Any) -> bool:
    if name == "guard":
        return adds_a_guard({name: value}, own)
    return not set(value) <= set(own.get(name, ())) if isinstance(value, list) else value != own.get(name)


def _reversed_by(change: Change, pattern: Pattern) -> list[Memory]:
    """Earlier notes of the same project. All else is for the user to lift."""
    memory, project = change.catalog.get(pattern["id"]), pattern.get("project")
    if not memory or not (project or change.store.actor.speaks_for_user):
        return []
    said_at = clock.seconds(pattern.get("last_seen"))
    return [
        clash.other
        for clash in change.catalog.clashes([memory], scope=project or "")
        if is_note(change, clash.other, project) and clock.seconds(clash.other.fields.get("last_seen")) <= said_at
    ]
