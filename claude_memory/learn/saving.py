"""Saves one lesson within a change: as a new pattern, as a repeat of an existing one, or as a claim in doubt.

`save_lesson` lists the cases.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core import clock, known_projects
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, adds_a_limit, is_users_own
from claude_memory.learn import contradictions, sightings
from claude_memory.patterns import adding, links, muting
from claude_memory.rules import rule_storage, scopes
from claude_memory.store.change import Change
from claude_memory.store.receipt import RuleMove
from claude_memory.text import conflicts, shared_words, stances

# Values of a pattern's `doubt` field.
NEEDS_CONSENT = "it does more than add to this project"
CLAIM_CONTRADICTS_USER = "it may contradict what the user said"

_MIN_OVERLAP_OF_SAME_LESSON = 0.6
_FIELDS_SHOWN_TO_A_MODEL = ("why", "alternatives", "guard")


class Draft(NamedTuple):
    """A lesson that is ready to be saved."""

    text: str
    project: str | None
    sighting: adding.Occurrence
    fields: Fields  # set on the pattern, whether it is new or exists already
    fields_if_new: Fields = {}  # set only on a new pattern
    same_as_id: str | None = None  # of the pattern that this is another wording of
    superseded_ids: Sequence[str] = ()
    alongside_ids: Sequence[str] = ()
    is_explicitly_global: bool = False  # global by request, and not just because it has no project


class SavedLesson(NamedTuple):
    outcome: adding.Outcome
    pattern_id: str
    contradicting_rules: Sequence[Memory] = ()  # the rules that the lesson may contradict, and is not linked to
    refused_options: Sequence[str] = ()  # the options that were not applied, because they need the user's consent
    moves: Sequence[RuleMove] = ()


def save_lesson(change: Change, draft: Draft) -> SavedLesson:
    """Save a lesson as a new pattern or as a repeat of an existing one, or keep it in doubt if the user must decide."""
    if not draft.is_explicitly_global:
        change.own_projects.add(draft.project)
    existing = _find_existing_pattern(change, draft)

    # The quote does not support the lesson.
    if draft.sighting.doubt:
        return _save_in_doubt(change, draft, existing, draft.sighting.doubt)

    # The other cases depend on the lesson's effect, so it is saved first and rolled back if need be.
    roll_back = change.checkpoint()
    saved = _save_as_requested(change, draft, existing)

    # A claim or an agent's lesson that may contradict a rule waits for --supersedes or --alongside.
    if saved.contradicting_rules and draft.sighting.is_claim:
        roll_back()
        return _save_in_doubt(change, draft, existing, CLAIM_CONTRADICTS_USER, saved.contradicting_rules)
    if saved.contradicting_rules and change.store.actor.is_agent:
        roll_back()
        return _save_in_doubt(change, draft, existing, links.MAY_CONTRADICT_DOUBT, saved.contradicting_rules)

    # The user must agree to the lesson's effect.
    if _needs_consent(change, existing):
        roll_back()
        return _save_in_doubt(change, draft, existing, NEEDS_CONSENT)

    # A person's lesson may contradict a rule. Both hold, and `status` asks which should.
    if saved.contradicting_rules:
        _record_contradicting_rules(change, saved.pattern_id, saved.contradicting_rules)
    return saved


def _find_existing_pattern(change: Change, draft: Draft) -> Memory | None:
    """Return the stored pattern that the lesson repeats, or None if the lesson needs a new pattern."""
    candidates = []
    if draft.same_as_id:
        candidates.append(change.catalog.resolve(draft.same_as_id))
    candidates += adding.find_duplicates(change, draft.text, draft.project)
    candidates += _find_claims_from_earlier_attempts(change, draft)

    for candidate in candidates:
        if _may_count_towards(change, draft, candidate) and not _needs_separate_pattern(change, draft, candidate):
            return candidate
    return None


def _find_claims_from_earlier_attempts(change: Change, draft: Draft) -> list[Memory]:
    """Return the claims that were left when the same session tried to save the same lesson before."""
    if not draft.sighting.quote:
        return []

    claims = []
    for pattern in sightings.find_patterns_from_same_session(change, draft.sighting):
        if not pattern.is_active or pattern.is_users_own:
            continue
        if _belongs_to_project(pattern, draft.project) and is_same_lesson(draft.text, pattern.text):
            claims.append(pattern)
    return claims


def is_same_lesson(first_text: str, second_text: str) -> bool:
    """True if two texts share most of their words and do not look opposed."""
    if conflicts.grade_contradiction(stances.parse_stance(first_text), stances.parse_stance(second_text)):
        return False
    return shared_words.term_overlap(first_text, second_text) >= _MIN_OVERLAP_OF_SAME_LESSON


def _belongs_to_project(pattern: Memory, project: str | None) -> bool:
    """True if the pattern is of the project, under any of the project's names. A project of None means global."""
    if project is None:
        return pattern.project is None
    return pattern.project in known_projects.load().all_names(project)


def _may_count_towards(change: Change, draft: Draft, pattern: Memory) -> bool:
    """True if the lesson may count as another occurrence of the stored pattern.

    That is restricted only where the lesson's quote would put the pattern into force. A quote must not do so for
    a pattern that it is not about, or for a pattern of another project.
    """
    quote = draft.sighting.quote
    if not quote or not _would_put_into_force(draft.sighting, pattern):
        return True

    is_related = shared_words.shares_distinctive_word(pattern.text, f"{draft.text} {quote}")
    is_retired_or_in_doubt = not pattern.is_active or "doubt" in pattern.fields
    if is_retired_or_in_doubt and not is_related:
        return False

    if not draft.sighting.is_agreed and _has_unchecked_address(pattern, quote):
        return False

    if change.store.actor.is_agent:
        return _belongs_to_project(pattern, draft.project) and pattern.is_note
    return True


def _would_put_into_force(sighting: adding.Occurrence, pattern: Memory) -> bool:
    """True if counting the sighting would turn a claim into the user's own pattern, or revive a retired pattern."""
    if sighting.is_claim:
        return False
    if pattern.is_active:
        return not is_users_own(pattern.fields)
    return sighting.may_revive


def _has_unchecked_address(pattern: Memory, quote: str) -> bool:
    """True if the pattern is a claim whose reason, alternatives or guard holds an address that the quote lacks."""
    if is_users_own(pattern.fields):
        return False
    # A claim's fields were checked against the user's words only if it waits for one of these two reasons.
    if pattern.fields.get("doubt") in (links.MAY_CONTRADICT_DOUBT, NEEDS_CONSENT):
        return False

    shown_values = [pattern.fields.get(name) for name in _FIELDS_SHOWN_TO_A_MODEL]
    return shared_words.has_url_not_typed_by_user(json.dumps(shown_values, ensure_ascii=False), quote)


def _needs_separate_pattern(change: Change, draft: Draft, pattern: Memory) -> bool:
    """True if a project's lesson must be saved apart from a global pattern, which its paths or end date would limit.

    An agent's lesson is kept apart only if it supersedes the pattern. Otherwise its limits wait for consent.
    """
    if not draft.project or pattern.is_project_scoped:
        return False
    if not adds_a_limit(draft.fields, pattern.fields):
        return False
    return change.store.actor.has_user_authority or pattern.id in draft.superseded_ids


def _save_as_requested(change: Change, draft: Draft, existing: Memory | None) -> SavedLesson:
    """Save the lesson with all its fields and links, with no check of consent, and find the rules it may contradict."""
    user_asked_for_global = draft.is_explicitly_global and not draft.sighting.is_claim
    if user_asked_for_global:
        _make_project_duplicate_global(change, draft.text)
        existing = _find_existing_pattern(change, draft)  # It may be the duplicate that has just become global.

    outcome, pattern_id = _add_or_reinforce(change, draft, existing)
    if existing and existing.is_expired_or_overridden and _is_new_statement_by_user(draft.sighting, existing):
        was_reactivated = _remove_mute_and_past_end_date(change, existing)
        if was_reactivated:
            outcome = "reinforced"
    if user_asked_for_global:
        scopes.merge_duplicates(change, pattern_id, change.catalog.project_names())

    moves = _apply_requested_links(change, draft, pattern_id)
    was_in_doubt = existing and "doubt" in existing.fields
    if was_in_doubt and not draft.sighting.is_claim:
        moves += links.apply_pending_supersedes(change, pattern_id)

    pattern = change.catalog.resolve(pattern_id)
    contradicting = _find_new_contradictions(change, pattern, existing)
    if pattern.is_in_force:
        _withhold_contradicting_claims(change, [claim for claim in contradicting if not claim.is_in_force])
    contradicting_rules = [rule for rule in contradicting if rule.is_in_force]
    return SavedLesson(outcome, pattern_id, contradicting_rules, moves=moves)


def _make_project_duplicate_global(change: Change, text: str) -> None:
    """Make this project's pattern with the same text global, if there is one, so that it keeps its guards and past."""
    project_scopes = change.store.scopes[1:]  # The first scope is the global one.
    duplicates = [
        pattern for pattern in change.catalog.find_with_same_wording(text, project_scopes) if pattern.is_in_force
    ]
    if duplicates:
        scopes.make_global(change, rule_storage.load_pattern(change, duplicates[0].id))


def _add_or_reinforce(change: Change, draft: Draft, existing: Memory | None) -> tuple[adding.Outcome, str]:
    """Add the lesson as a new pattern, or count it towards the existing one. Return the outcome and the pattern id."""
    if not existing:
        fields = draft.fields_if_new | draft.fields
        new_pattern = adding.add_new_pattern(change, draft.text, draft.project, draft.sighting, fields)
        return "added", new_pattern["id"]

    if draft.sighting.quote and not is_users_own(existing.fields):
        # The quote was checked against the lesson's text, so it must not put the claim's own wording into force.
        record = rule_storage.load_pattern(change, existing.id)
        rule_storage.save_pattern(change, record | {"pattern": draft.text})
    outcome, _ = adding.reinforce_pattern(change, existing.id, draft.text, draft.sighting, draft.fields)
    return outcome, existing.id


def _is_new_statement_by_user(sighting: adding.Occurrence, pattern: Memory) -> bool:
    """True if the user has recently said the pattern again, and the sighting does not just cite an old quote twice."""
    if sighting.is_claim or not sighting.may_revive:
        return False
    if clock.epoch_seconds(sighting.at) > clock.epoch_seconds(pattern.fields.get("last_seen")):
        return True
    is_old_quote = sighting.quote and sightings.has_same_quote(pattern, sighting)
    return not is_old_quote


def _remove_mute_and_past_end_date(change: Change, pattern: Memory) -> bool:
    """Turn a muted or ended pattern on again, since the user has repeated it. Return True if that changed anything."""
    old_record = rule_storage.load_pattern(change, pattern.id)
    new_record = muting.without_mutes_here(change.store, old_record, keep_path_mutes=True)
    if clock.has_day_passed(new_record.get("until")):
        del new_record["until"]
    rule_storage.save_pattern(change, new_record)
    return new_record != old_record or pattern.has_ended


def _apply_requested_links(change: Change, draft: Draft, pattern_id: str) -> list[RuleMove]:
    """Link the saved pattern to the rules that it holds alongside or supersedes. Return the moves in rules files."""
    for alongside_id in draft.alongside_ids:
        links.mark_as_compatible(change, pattern_id, alongside_id)

    moves = []
    for old_id in draft.superseded_ids:
        if old_id == pattern_id and draft.is_explicitly_global:
            continue  # The rule to supersede has itself just become the global pattern.
        old_record = rule_storage.load_pattern(change, old_id)
        new_record = rule_storage.load_pattern(change, pattern_id)
        if links.may_share_a_project(change, old_record, new_record):
            moves += links.replace_or_make_exception(change, old_id, pattern_id)
        else:
            change.store.remarks.append(f"{old_id[:8]} holds only in {old_record['project']}, and is left as it is.")
    return moves


def _find_new_contradictions(change: Change, pattern: Memory, before_save: Memory | None) -> list[Memory]:
    """Return the rules and claims that the pattern may contradict, if the save has changed how sessions receive it."""
    if not pattern.is_delivered:
        return []
    if before_save and before_save.off_reason == pattern.off_reason:
        return []
    return contradictions.find_contradicting_rules(change.catalog, pattern)


def _withhold_contradicting_claims(change: Change, claims: list[Memory]) -> None:
    """Put claims that may contradict the user's word in doubt, so that no session gets them until the user decides."""
    for claim in claims:
        if not claim.is_rule and claim.stored_pattern:
            change.put(claim.stored_pattern | {"doubt": CLAIM_CONTRADICTS_USER})


def _needs_consent(change: Change, before_save: Memory | None) -> bool:
    """True if the change so far needs the user's consent, and the actor does not have it.

    A save runs with no permission prompt. So repeating a rule may add to the rule, but must take nothing from it.
    """
    if change.store.actor.has_user_authority:
        return False
    if change.effect().needs_consent:
        return True
    if before_save and before_save.is_in_force:
        return _has_weakened_rule(change, before_save)
    return False


def _has_weakened_rule(change: Change, old_rule: Memory) -> bool:
    """True if the change has turned the rule off, replaced its reason, or narrowed its projects, paths or days."""
    new_rule = change.catalog.resolve(old_rule.id)
    if not new_rule.is_in_force:
        return True
    old_reason = old_rule.fields.get("why")
    if old_reason is not None and old_reason != new_rule.fields.get("why"):
        return True
    return not links.covers_whole_reach(change, new_rule.fields, old_rule.fields)


def _save_in_doubt(
    change: Change, draft: Draft, existing: Memory | None, doubt: str, contradicting_rules: Sequence[Memory] = ()
) -> SavedLesson:
    """Save the lesson as a claim with a `doubt`, which no session gets until the user confirms it.

    If the lesson repeats a rule or a pattern of the user's own, that pattern stays in force.
    """
    if existing and existing.is_active:
        if existing.is_users_own or existing.is_rule:
            return _reinforce_with_fields_needing_no_consent(change, draft, existing, contradicting_rules)

    outcome, pattern_id = _add_or_reinforce(change, draft, existing)
    record = rule_storage.load_pattern(change, pattern_id)
    if not record["active"]:
        return SavedLesson(outcome, pattern_id)

    record |= {"status": "claim", "doubt": doubt}
    record.pop("in_force_since", None)
    # The rules to supersede wait in `exception_to` until the user confirms the claim.
    record = links.with_ids_added(record, "exception_to", draft.superseded_ids)
    record = links.with_ids_added(record, "alongside", draft.alongside_ids)
    change.put(record)
    _record_contradicting_rules(change, pattern_id, contradicting_rules)
    return SavedLesson(outcome, pattern_id, contradicting_rules)


def _reinforce_with_fields_needing_no_consent(
    change: Change, draft: Draft, existing: Memory, contradicting_rules: Sequence[Memory]
) -> SavedLesson:
    """Count the lesson towards the existing pattern, and apply only those of its fields that need no consent."""
    outcome: adding.Outcome = "unchanged"
    refused_options = []
    if draft.superseded_ids or draft.alongside_ids:
        refused_options.append("links")

    # The first attempt sets no field: even a count needs consent if it brings back a rule that has faded.
    attempts: list[Fields] = [{}]
    attempts += [{name: value} for name, value in draft.fields.items()]
    for fields in attempts:
        roll_back = change.checkpoint()
        attempt_outcome, _ = adding.reinforce_pattern(change, existing.id, draft.text, draft.sighting, fields)
        if _needs_consent(change, existing):
            roll_back()
            refused_options.extend(fields.keys())
        elif attempt_outcome != "unchanged":
            outcome = attempt_outcome

    if contradicting_rules:
        return SavedLesson(outcome, existing.id, contradicting_rules)
    return SavedLesson(outcome, existing.id, refused_options=refused_options)


def _record_contradicting_rules(change: Change, pattern_id: str, contradicting_rules: Sequence[Memory]) -> None:
    """Store the ids of the rules in the pattern's `may_contradict` field."""
    record = rule_storage.load_pattern(change, pattern_id)
    rule_ids = [rule.id for rule in contradicting_rules]
    rule_storage.save_pattern(change, links.with_ids_set(record, "may_contradict", rule_ids))
