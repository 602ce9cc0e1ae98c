"""Records that a pattern was seen: as a new pattern, or as one more occurrence of a stored one."""

from dataclasses import dataclass, field
from typing import Literal, cast

from claude_memory.core import clock, files, records
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import (
    Memory,
    add_or_strengthen_guards,
    adds_a_guard,
    as_users_own,
    guards_of,
    is_users_own,
    mark_endorsed,
    timestamps_for_new_version,
)
from claude_memory.core.models import Pattern, Sighting
from claude_memory.rules import rule_storage
from claude_memory.store.change import Change
from claude_memory.text import plain, redact, sameness

Outcome = Literal["added", "reinforced", "unchanged"]
_MAX_SIGHTINGS = 50
_FIRST_SIGHTINGS_KEPT = 3


@dataclass
class Occurrence:
    """Where, when and on whose word a pattern was seen."""

    source: str | None = None
    aliases: list[str] = field(default_factory=list)  # other names for the same source
    at: str = field(default_factory=clock.iso_timestamp)
    quote: str | None = None
    is_claim: bool = False  # it is not known to be the user's word
    doubt: str = ""  # for a claim that may be the user's word: why it waits for them to confirm it
    is_agreed: bool = False  # it was in doubt, and the user has agreed to it
    may_revive: bool = False  # it may bring back a retired pattern


def min_confidence_for(occurrences: int) -> float:
    """Return the lowest confidence that a pattern has once it has been seen this many times."""
    if occurrences >= 3:
        return 0.8
    if occurrences == 2:
        return 0.6
    return 0.3


def clean_text(text: str) -> str:
    """Return a pattern's text on one line, with secrets redacted. Raise BadInput if it is then too long or empty."""
    if len(text) <= 10 * files.MAX_PATTERN_CHARACTERS:  # Longer text is refused without the work of redacting it.
        text = plain.one_line(redact.redact_text(text))
    if len(text) > files.MAX_PATTERN_CHARACTERS:
        raise BadInput(
            f"A rule is limited to {files.MAX_PATTERN_CHARACTERS:,} characters. Shorten it, and put detail in --why."
        )
    if not text:
        raise BadInput("The text is empty, or all of it is private. Nothing was saved.")
    return text


def find_duplicate_id(change: Change, text: str, project: str | None) -> str | None:
    """Return the id of the first stored pattern, global or of this project, with the same wording. None if none."""
    duplicates = find_duplicates(change, text, project)
    if duplicates:
        return duplicates[0].id
    return None


def find_duplicates(change: Change, text: str, project: str | None) -> list[Memory]:
    """Return the stored patterns, global or of this project, that have the same wording. Todos don't count."""
    duplicates = change.catalog.find_with_same_wording(text, _scopes_to_search(change, project))
    return [memory for memory in duplicates if memory.fields.get("kind") != "todo"]


def _scopes_to_search(change: Change, project: str | None) -> list[str]:
    """Return the projects in which to look for a duplicate of a pattern of `project`. "" stands for global."""
    if project and project in change.store.scopes:
        return change.store.scopes
    return ["", project or ""]


def add_new_pattern(change: Change, text: str, project: str | None, seen: Occurrence, fields: Fields) -> Pattern:
    """Store a new pattern and return it. Raise BadInput if a pattern that the actor may not see has this wording."""
    text = clean_text(text)
    if change.catalog.has_hidden_duplicate(text, _scopes_to_search(change, project)):
        raise BadInput("The user keeps this to themselves, so it is not saved again. Nothing was saved.")

    pattern = records.new_pattern(text, seen.at) | cast(Pattern, fields)
    if project:
        pattern["project"] = project
    if seen.is_claim:
        pattern["status"] = "claim"
        if seen.doubt:
            pattern["doubt"] = seen.doubt
    else:
        pattern["in_force_since"] = clock.iso_timestamp()

    _append_sighting(pattern, seen)
    return change.put(pattern)


def reinforce_pattern(
    change: Change, pattern_id: str, text: str, seen: Occurrence, fields: Fields
) -> tuple[Outcome, Pattern]:
    """Record that a stored pattern was seen again: merge in the new wording and fields, and count a new source.

    Return "reinforced" if the source was new or the pattern was revived, or else "unchanged", with the pattern.
    """
    text = clean_text(text)
    pattern = rule_storage.load_pattern(change, pattern_id)
    was_claim = not is_users_own(pattern)
    was_retired = not pattern["active"]
    if seen.is_claim and not was_claim:
        return "unchanged", pattern  # A model's word does not count towards the user's own pattern.
    if was_retired and not seen.may_revive:
        return "unchanged", pattern

    if seen.is_claim:
        updated = _merge_new_fields(pattern, fields)
    else:
        updated = _merge_new_fields(mark_endorsed(pattern), fields)

    known_wordings = (pattern["pattern"], *pattern.get("wordings", ()))
    if sameness.duplicate_key(text) not in map(sameness.duplicate_key, known_wordings):
        updated["wordings"] = [*pattern.get("wordings", ()), text]

    if was_claim and not seen.is_claim:
        updated = as_users_own(updated)
    if was_retired:
        updated["active"] = True
        updated.pop("superseded_by", None)
    is_new_version = was_claim or was_retired or updated.get("guard") != pattern.get("guard")
    if is_new_version and not seen.is_claim:
        updated |= cast(Pattern, timestamps_for_new_version(pattern))

    is_new_source = {seen.source, *seen.aliases}.isdisjoint(pattern.get("source_diaries", ()))
    if is_new_source:
        _count_occurrence(updated, seen)
    elif seen.quote:
        _add_quote_to_known_sighting(updated, seen, seen.quote)

    stored = rule_storage.save_pattern(change, updated)
    if is_new_source or was_retired:
        return "reinforced", stored
    return "unchanged", stored


def _merge_new_fields(pattern: Pattern, new_fields: Fields) -> Pattern:
    """Return a copy of the pattern with new fields. Lists are extended, and guards and confidence never weaken."""
    merged: Fields = dict(pattern)
    for name, value in new_fields.items():
        if name == "guard":
            if adds_a_guard(new_fields, pattern):
                merged[name] = add_or_strengthen_guards(guards_of(pattern), guards_of(new_fields))
        elif name == "confidence" and 0 <= value <= 1:
            merged[name] = max(value, pattern["confidence"])
        elif isinstance(value, list):
            merged[name] = list(dict.fromkeys([*merged.get(name, ()), *value]))
        else:
            merged[name] = value
    return cast(Pattern, merged)


def _count_occurrence(pattern: Pattern, seen: Occurrence) -> None:
    """Update the pattern in place for one more occurrence: its count, confidence, dates and sightings."""
    pattern["occurrences"] += 1
    pattern["confidence"] = max(pattern["confidence"], min_confidence_for(pattern["occurrences"]))
    pattern["last_seen"] = max(seen.at, pattern.get("last_seen", seen.at), key=clock.epoch_seconds)
    pattern["created_at"] = min(seen.at, pattern.get("created_at", seen.at), key=clock.epoch_seconds)
    _append_sighting(pattern, seen)


def _add_quote_to_known_sighting(pattern: Pattern, seen: Occurrence, quote: str) -> None:
    """Update `last_seen` in place, and add the quote to any sighting from the same source that has no quote yet."""
    pattern["last_seen"] = max(seen.at, pattern.get("last_seen", seen.at), key=clock.epoch_seconds)

    sightings = []
    for sighting in pattern.get("sightings", ()):
        if sighting.get("source") in (seen.source, *seen.aliases):
            sightings.append({"quote": quote} | sighting)
        else:
            sightings.append(sighting)
    pattern["sightings"] = sightings


def _append_sighting(pattern: Pattern, seen: Occurrence) -> None:
    """Add a sighting's source, time and quote to the pattern in place. A full list keeps its first and latest ones."""
    sighting: Sighting = {"at": seen.at}
    if seen.source:
        sighting["source"] = seen.source
        pattern["source_diaries"] = [*pattern.get("source_diaries", ()), seen.source]
    if seen.quote:
        sighting["quote"] = seen.quote
    if not seen.source and not seen.quote and pattern["occurrences"] <= 1:
        return  # A first sighting with nothing to cite says no more than `created_at`.

    sightings = list(pattern.get("sightings", []))
    if len(sightings) >= _MAX_SIGHTINGS:
        del sightings[_FIRST_SIGHTINGS_KEPT]
    pattern["sightings"] = [*sightings, sighting]
