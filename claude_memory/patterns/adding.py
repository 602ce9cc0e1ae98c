"""Records that a pattern was seen: as a new one, or as one more occurrence."""

from dataclasses import dataclass, field
from typing import Any, Literal, cast

from claude_memory.core import clock, limits, records
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import (
    Memory,
    adds_a_guard,
    as_users_own,
    changed_now,
    endorsed,
    guards_of,
    is_users_own,
    with_guards_added,
)
from claude_memory.core.models import Pattern, Sighting
from claude_memory.rules import membership
from claude_memory.store.change import Change
from claude_memory.text import plain, redact, sameness

Outcome = Literal["added", "reinforced", "unchanged"]
_MAX_SIGHTINGS = 50


@dataclass
class Seen:
    """Where and when a pattern was seen. `aliases` are other names for the same source."""

    source: str | None = None
    aliases: list[str] = field(default_factory=list)
    at: str = field(default_factory=clock.stamp)
    quote: str | None = None
    claim: bool = False
    doubt: str = ""  # of a claim that may be the user's word
    is_agreed: bool = False  # it was in doubt, and the user has agreed to it
    revives: bool = False


def least_confidence(occurrences: int) -> float:
    return 0.8 if occurrences >= 3 else 0.6 if occurrences == 2 else 0.3


def clean_text(text: str) -> str:
    if len(text) <= 10 * limits.PATTERN_CHARACTERS:
        text = plain.line(redact.text(text))
    if len(text) > limits.PATTERN_CHARACTERS:
        raise BadInput(
            f"A pattern is limited to {limits.PATTERN_CHARACTERS:,} characters. Shorten it, and put detail in --why."
        )
    if not text:
        raise BadInput("The text is empty, or all of it is private. Nothing was saved.")
    return text


def find_same(change: Change, text: str, project: str | None) -> str | None:
    return next((memory.id for memory in same_words(change, text, project)), None)


def same_words(change: Change, text: str, project: str | None) -> list[Memory]:
    return [one for one in change.catalog.worded(text, _scopes(change, project)) if one.fields.get("kind") != "todo"]


def _scopes(change: Change, project: str | None) -> list[str]:
    return change.store.scopes if project and project in change.store.scopes else ["", project or ""]


def add(
    change: Change, text: str, project: str | None, seen: Seen, fields: dict[str, Any], known: str | None
) -> tuple[Outcome, Pattern]:
    """Adds a pattern, or reinforces the one that it repeats. `known` is the id of the pattern that this already is."""
    text = clean_text(text)
    if known:
        return _reinforce(change, membership.local(change, known), text, seen, fields)
    if change.catalog.hides_wording(text, _scopes(change, project)):
        raise BadInput("The user keeps this to themselves, so it is not saved again. Nothing was saved.")
    pattern = records.new_pattern(text, seen.at) | cast(Pattern, fields)
    if project:
        pattern["project"] = project
    if seen.claim:
        pattern |= {"status": "claim", "doubt": seen.doubt} if seen.doubt else {"status": "claim"}
    else:
        pattern["in_force_since"] = clock.stamp()
    return "added", change.put(_with_sighting(pattern, seen))


def _reinforce(
    change: Change, pattern: Pattern, text: str, seen: Seen, fields: dict[str, Any]
) -> tuple[Outcome, Pattern]:
    is_claim = not is_users_own(pattern)
    # A model's say-so neither counts towards the user's own pattern nor brings back a retired one.
    if (seen.claim and not is_claim) or not (pattern["active"] or seen.revives):
        return "unchanged", pattern
    updated = with_fields_added(pattern if seen.claim else endorsed(pattern), fields)
    if sameness.key(text) not in map(sameness.key, (pattern["pattern"], *pattern.get("wordings", ()))):
        updated["wordings"] = [*pattern.get("wordings", ()), text]
    if is_claim and not seen.claim:
        updated = cast(dict[str, Any], as_users_own(cast(Pattern, updated)))
    if not pattern["active"]:
        updated["active"] = True
        updated.pop("superseded_by", None)
    if not seen.claim and (is_claim or not pattern["active"] or updated.get("guard") != pattern.get("guard")):
        updated |= changed_now(pattern)
    counts = not {seen.source, *seen.aliases} & set(pattern.get("source_diaries", ()))
    if counts:
        updated["occurrences"] += 1
        updated["confidence"] = max(updated["confidence"], least_confidence(updated["occurrences"]))
        updated["last_seen"] = max(seen.at, updated.get("last_seen", seen.at), key=clock.seconds)
        updated["created_at"] = min(seen.at, updated.get("created_at", seen.at), key=clock.seconds)
        updated = cast(dict[str, Any], _with_sighting(cast(Pattern, updated), seen))
    elif seen.quote:
        updated["last_seen"] = max(seen.at, updated.get("last_seen", seen.at), key=clock.seconds)
        names = (seen.source, *seen.aliases)
        updated["sightings"] = [
            {"quote": seen.quote} | one if one.get("source") in names else one for one in updated.get("sightings", ())
        ]
    stored = membership.save(change, cast(Pattern, updated))
    return "reinforced" if counts or not pattern["active"] else "unchanged", stored


def with_fields_added(pattern: Pattern, fields: dict[str, Any]) -> dict[str, Any]:
    """Saving again adds to a list, and never weakens a guard or lowers the confidence."""
    updated: dict[str, Any] = dict(pattern)
    for name, value in fields.items():
        if name == "guard":
            if adds_a_guard(fields, pattern):
                updated[name] = with_guards_added(guards_of(pattern), guards_of(fields))
        elif name == "confidence" and 0 <= value <= 1:
            updated[name] = max(value, pattern["confidence"])
        elif isinstance(value, list):
            updated[name] = list(dict.fromkeys([*updated.get(name, ()), *value]))
        else:
            updated[name] = value
    return updated


def _with_sighting(pattern: Pattern, seen: Seen) -> Pattern:
    sighting: Sighting = {"at": seen.at}
    if seen.source:
        sighting["source"] = seen.source
        pattern["source_diaries"] = [*pattern.get("source_diaries", ()), seen.source]
    if seen.quote:
        sighting["quote"] = seen.quote
    # A first sighting with nothing to cite says no more than `created_at`.
    if len(sighting) > 1 or pattern["occurrences"] > 1:
        earlier = pattern.get("sightings", [])
        pattern["sightings"] = [*(earlier if len(earlier) < _MAX_SIGHTINGS else earlier[:3] + earlier[4:]), sighting]
    return pattern
