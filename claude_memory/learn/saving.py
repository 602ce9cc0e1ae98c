"""Saves one lesson within a change. `save` lists the cases."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from claude_memory.core import clock, known_projects
from claude_memory.core.memory import Memory, adds_a_limit, is_users_own
from claude_memory.core.models import Pattern
from claude_memory.learn import contradictions, quotes
from claude_memory.patterns import adding, links, muting
from claude_memory.rules import membership, scopes
from claude_memory.store.change import Change
from claude_memory.store.receipt import Move
from claude_memory.text import conflicts, shared_words

NEEDS_CONSENT = "it does more than add to this project"
GOES_AGAINST_A_RULE = "it may contradict what the user said"
_SAME_LESSON = 0.6
_SHOWN_TO_A_MODEL = ("why", "alternatives", "guard")


class Draft(NamedTuple):
    """A lesson that is ready to be saved."""

    text: str
    project: str | None
    seen: adding.Seen
    fields: dict[str, Any]  # for the pattern, whether it is new or known
    if_new: dict[str, Any] = {}  # fields that only a new pattern gets
    same_as: str | None = None  # the id of the pattern that this is another wording of
    supersedes: Sequence[str] = ()  # ids
    alongside: Sequence[str] = ()
    is_made_global: bool = False  # by request, and not for want of a project


class Saved(NamedTuple):
    outcome: adding.Outcome
    id: str
    rivals: Sequence[Memory] = ()  # the rules that it may contradict, with no link to say how
    left_alone: Sequence[str] = ()  # the options that were given, and need the user's consent
    moves: Sequence[Move] = ()


def save(change: Change, draft: Draft) -> Saved:
    actor, seen = change.store.actor, draft.seen
    if not draft.is_made_global:
        change.own_projects.add(draft.project)
    known = _known(change, draft)

    # The quote does not bear the lesson out.
    if seen.doubt:
        return _keep_in_doubt(change, draft, known, seen.doubt)

    take_back = change.checkpoint()
    saved = _save_as_given(change, draft, known)

    # An agent's lesson may contradict a rule. It waits for --supersedes or --alongside.
    if saved.rivals and (actor.is_agent or seen.claim):
        take_back()
        doubt = GOES_AGAINST_A_RULE if seen.claim else links.MAY_CONTRADICT
        return _keep_in_doubt(change, draft, known, doubt, saved.rivals)

    # Its effect is for the user to agree to.
    if _needs_consent(change, known):
        take_back()
        return _keep_in_doubt(change, draft, known, NEEDS_CONSENT)

    # A person's lesson may contradict a rule. Both hold, and `status` asks.
    if saved.rivals:
        _note_rivals(change, saved.id, saved.rivals)
    return saved


def _needs_consent(change: Change, known: Memory | None) -> bool:
    """A save runs with no permission prompt. So to say a rule again may add to it, and may take nothing from it."""
    if change.store.actor.speaks_for_user:
        return False
    if change.effect().needs_consent:
        return True
    if not known or not known.is_in_force:
        return False
    now = change.catalog.resolve(known.id)
    keeps_its_reason = known.fields.get("why") in (None, now.fields.get("why"))
    return not (now.is_in_force and keeps_its_reason and links.covers(change, now.fields, known.fields))


def _save_as_given(change: Change, draft: Draft, known: Memory | None) -> Saved:
    is_users_global = draft.is_made_global and not draft.seen.claim
    if is_users_global:
        _make_twin_global(change, draft.text)
        known = _known(change, draft)  # It may be that twin.
    outcome, identifier = _add_or_count(change, draft, known)
    if known and known.is_set_aside and _is_said_anew(known, draft.seen) and _turn_on_again(change, known):
        outcome = "reinforced"
    if is_users_global:
        scopes.absorb_twins(change, identifier, change.catalog.projects())
    moves = _link(change, draft, identifier)
    if known and "doubt" in known.fields and not draft.seen.claim:
        moves += links.carry_out_waiting(change, identifier)
    memory = change.catalog.resolve(identifier)
    is_newly_told = memory.is_told and not (known and known.off == memory.off)
    rivals = contradictions.rivals_of(change.catalog, memory) if is_newly_told else []
    if memory.is_in_force:
        _hold_back_claims(change, [rival for rival in rivals if not rival.is_in_force])
    return Saved(outcome, identifier, [rival for rival in rivals if rival.is_in_force], moves=moves)


def _add_or_count(change: Change, draft: Draft, known: Memory | None) -> tuple[adding.Outcome, str]:
    if not known:
        outcome, pattern = adding.add(change, draft.text, draft.project, draft.seen, draft.if_new | draft.fields, None)
        return outcome, pattern["id"]
    if draft.seen.quote and not is_users_own(known.fields):
        # The quote was checked against this text, so it can't put other words into force.
        membership.save(change, membership.local(change, known.id) | {"pattern": draft.text})
    outcome, _ = adding.add(change, draft.text, draft.project, draft.seen, draft.fields, known.id)
    return outcome, known.id


def _link(change: Change, draft: Draft, identifier: str) -> list[Move]:
    moves = []
    for other in draft.alongside:
        links.keep_both(change, identifier, other)
    for old in draft.supersedes:
        if old == identifier and draft.is_made_global:
            continue  # It has just become the global one.
        records = membership.local(change, old), membership.local(change, identifier)
        if links.can_meet(change, *records):
            moves += links.give_way(change, old, identifier)
        else:
            change.store.remarks.append(f"{old[:8]} holds only in {records[0]['project']}, and is left as it is.")
    return moves


def _keep_in_doubt(
    change: Change, draft: Draft, known: Memory | None, doubt: str, rivals: Sequence[Memory] = ()
) -> Saved:
    """Keeps the lesson out of every session, unless it is the user's already."""
    if known and known.is_active and (known.is_users_own or known.is_rule):
        return _add_what_is_free(change, draft, known, rivals)
    outcome, identifier = _add_or_count(change, draft, known)
    pattern = membership.local(change, identifier)
    if not pattern["active"]:
        return Saved(outcome, identifier)
    pattern |= {"status": "claim", "doubt": doubt}
    pattern.pop("in_force_since", None)
    pattern = links.with_names_added(pattern, "exception_to", draft.supersedes)
    change.put(links.with_names_added(pattern, "alongside", draft.alongside))
    _note_rivals(change, identifier, rivals)
    return Saved(outcome, identifier, rivals)


def _add_what_is_free(change: Change, draft: Draft, known: Memory, rivals: Sequence[Memory]) -> Saved:
    """Counts the lesson, and takes each of its fields that needs no consent."""
    outcome: adding.Outcome = "unchanged"
    left_alone = ["links"] if draft.supersedes or draft.alongside else []
    for fields in ({}, *({name: value} for name, value in draft.fields.items())):
        take_back = change.checkpoint()
        counted, _ = adding.add(change, draft.text, draft.project, draft.seen, fields, known.id)
        # Even a count can need it, if it brings back a rule that has faded.
        if _needs_consent(change, known):
            take_back()
            left_alone += fields
        elif counted != "unchanged":
            outcome = counted
    return Saved(outcome, known.id, rivals, [] if rivals else left_alone)


def _note_rivals(change: Change, identifier: str, rivals: Sequence[Memory]) -> None:
    record = membership.local(change, identifier)
    membership.save(change, links.with_names(record, "may_contradict", [rival.id for rival in rivals]))


def _hold_back_claims(change: Change, claims: list[Memory]) -> None:
    """A guess that may contradict the user's word is told to no session until they have looked at it."""
    for claim in claims:
        if not claim.is_rule and claim.pattern:
            change.put(claim.pattern | {"doubt": GOES_AGAINST_A_RULE})


def _make_twin_global(change: Change, text: str) -> None:
    """The same words in this project become the global pattern, which so keeps their guards and their past."""
    twins = [twin for twin in change.catalog.worded(text, change.store.scopes[1:]) if twin.is_in_force]
    if twins:
        scopes.to_global(change, membership.local(change, twins[0].id))


def _is_said_anew(known: Memory, seen: adding.Seen) -> bool:
    if seen.claim or not seen.revives:
        return False
    is_later = clock.seconds(seen.at) > clock.seconds(known.fields.get("last_seen"))
    return is_later or not (seen.quote and quotes_the_same(known, seen))


def _turn_on_again(change: Change, known: Memory) -> bool:
    """To say again what has ended, or was muted, is to want it back. Returns whether that changed it."""
    before = membership.local(change, known.id)
    record: Pattern = muting.unmuted(change.store, before, keeps_folders=True)
    if clock.is_over(record.get("until")):
        del record["until"]
    membership.save(change, record)
    return record != before or known.has_ended


def _known(change: Change, draft: Draft) -> Memory | None:
    """The pattern that this lesson already is."""
    named = [change.catalog.resolve(draft.same_as)] if draft.same_as else []
    for candidate in (*named, *adding.same_words(change, draft.text, draft.project), *_earlier_tries(change, draft)):
        if _may_count_for(change, candidate, draft) and not _needs_a_pattern_of_its_own(change, candidate, draft):
            return candidate
    return None


def _needs_a_pattern_of_its_own(change: Change, known: Memory, draft: Draft) -> bool:
    """One project's paths or end date must not restrict a global pattern. An agent's need consent."""
    if not draft.project or known.is_local or not adds_a_limit(draft.fields, known.fields):
        return False
    return change.store.actor.speaks_for_user or known.id in draft.supersedes


def _earlier_tries(change: Change, draft: Draft) -> list[Memory]:
    """The claims that this session left for the same lesson."""
    if not draft.seen.quote:
        return []
    claims = [memory for memory in citing(change, draft.seen) if memory.is_active and not memory.is_users_own]
    return [claim for claim in claims if _is_of(claim, draft.project) and say_the_same(draft.text, claim.text)]


def _may_count_for(change: Change, known: Memory, draft: Draft) -> bool:
    """Words said in one project put nothing in force in another, and bring back only what they are about."""
    seen = draft.seen
    comes_into_force = not is_users_own(known.fields) if known.is_active else seen.revives
    if seen.claim or not seen.quote or not comes_into_force:
        return True
    is_unrelated = not shared_words.shares_a_telling_word(known.text, f"{draft.text} {seen.quote}")
    if is_unrelated and (not known.is_active or "doubt" in known.fields):
        return False
    # A claim's other fields were never checked against the user's words.
    was_checked = known.fields.get("doubt") in (links.MAY_CONTRADICT, NEEDS_CONSENT)
    if not is_users_own(known.fields) and not seen.is_agreed and not was_checked:
        details = json.dumps([known.fields.get(name) for name in _SHOWN_TO_A_MODEL], ensure_ascii=False)
        if shared_words.brings_an_address(details, seen.quote):
            return False
    return not change.store.actor.is_agent or (_is_of(known, draft.project) and known.is_note)


def _is_of(memory: Memory, project: str | None) -> bool:
    if project is None:
        return memory.project is None
    return memory.project in known_projects.load().names(project)


def citing(change: Change, seen: adding.Seen) -> list[Memory]:
    """The patterns that were learned from the same session."""
    return change.catalog.citing([source for source in (seen.source, *seen.aliases) if source])


def quotes_the_same(memory: Memory, seen: adding.Seen) -> bool:
    ours = quotes.comparable(seen.quote or "")
    theirs = [
        quotes.comparable(sighting["quote"])
        for sighting in memory.fields.get("sightings", ())
        if "quote" in sighting and sighting.get("source") in (seen.source, *seen.aliases)
    ]
    return any(ours in quote or quote in ours for quote in theirs)


def say_the_same(first: str, second: str) -> bool:
    differ = conflicts.clash(conflicts.stance(first), conflicts.stance(second))
    return not differ and shared_words.overlap(first, second) >= _SAME_LESSON
