"""Saves one lesson for the `add-pattern` command and the `remember` MCP tool.

This module checks the lesson's quote against the user's prompts, chooses its project, and reports the result.
saving.py decides what is stored.
"""

import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from claude_memory.core import clock, files
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, guards_of
from claude_memory.diary import notes
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, to_timestamp
from claude_memory.guards import guard_editing, replay
from claude_memory.learn import quotes, saving, sightings, similar
from claude_memory.patterns import adding, editing, evidence
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index.entries import IndexedEntry
from claude_memory.store.receipt import Receipt, make_receipt
from claude_memory.store.session import Session
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones

# Reasons why a lesson is saved only as a claim.
CAPTURE_IS_OFF = "`hooks_off` has `capture`, which leaves no prompts to check a quote against"
_QUOTE_NOT_FOUND = "the quote is not in the user's own words in that source"
_NO_QUOTE_GIVEN = "no --quote was given"

_MAX_BACKTEST_BYTES = 20 * files.MB  # of transcripts; small, because the agent waits for the result
_INHERITED_FIELDS = ("category", "kind")  # a new pattern takes these from the rule that it supersedes


@dataclass
class Lesson:
    """A request to remember something, as a person or an agent gave it."""

    text: str
    fields: Fields = field(default_factory=dict)
    scope: str | None = None  # "global", "project", or None to choose by where it was said
    source: str | None = None  # a session id, a diary entry's name, or free text
    quote: str | None = None  # the user's words that the lesson rests on
    claim: bool = False  # True to save it as unverified
    same_as: str | None = None  # the pattern that this is another wording of
    supersedes: list[str] = field(default_factory=list)  # the rules that it replaces or is an exception to
    alongside: list[str] = field(default_factory=list)  # the rules that hold as well, though they look opposed


class RememberResult(NamedTuple):
    """What saving a lesson did. The field names are the keys of `add-pattern --json`."""

    outcome: adding.Outcome
    pattern: Memory
    in_force: bool
    quote_found: bool | None  # None if no quote was given
    objection: str  # why the lesson is only a claim, unless a claim was asked for
    replaced: list[Memory]
    left_alone: list[str]  # the options that were not applied, because they need the user's consent
    similar: list[Memory]
    conflicts: list[Memory]  # the rules that the lesson may contradict, and is not linked to
    exception_to: list[Memory]  # wider rules, which are now off wherever the lesson holds
    back_in_force: list[Memory]  # wider rules that hold again, because the lesson replaced their exception
    backtest: replay.GuardTrial | None
    guard_warning: str
    receipt: Receipt


class _SourceCheck(NamedTuple):
    """The result of looking up a lesson's source and quote in the diary."""

    listing: IndexedEntry | None  # the diary entry that the source names
    quoted_line: Line | None  # the prompt that holds the quote
    sighting: adding.Occurrence
    objection: str  # why the lesson is only a claim, unless a claim was asked for


class _PostCommitFindings(NamedTuple):
    """The parts of the result that can only be found once the lesson is committed."""

    similar: list[Memory]
    exception_to: list[Memory]
    back_in_force: list[Memory]
    backtest: replay.GuardTrial | None


def remember(store: Store, lesson: Lesson, dry_run: bool = False) -> RememberResult:
    """Validate a lesson, check its quote against the user's prompts, save it, and return what changed."""
    if lesson.same_as and lesson.supersedes:
        raise BadInput("Give --same-as or --supersedes, not both.")
    guard_editing.refuse_strict_guards_without_consent(store, guards_of(lesson.fields))
    lesson, guard_warning = _clean_lesson(store, lesson)

    source = _check_source_with_retry(store, lesson)
    sighting = source.sighting
    sighting.may_revive = _may_revive_retired_pattern(source)
    if source.listing and Tombstones(store).was_purged(lesson.text, sighting.at):
        raise BadInput("This was purged, so it is not learned again from that session. Nothing was saved.")

    with Change(store, "add-pattern", dry_run) as change:
        project = _choose_project(store, lesson, source)
        draft = _build_draft(change, lesson, sighting, project)
        saved = saving.save_lesson(change, draft)
        if sighting.is_agreed:
            evidence.record_user_confirmation(change, saved.pattern_id)
        moves = [*saved.moves, *publish_changed(change)]

        # These are read now, since a dry run is rolled back when the change ends.
        pattern = change.catalog.resolve(saved.pattern_id)
        replaced_rules = [rule for rule in change.catalog.get_many(draft.superseded_ids) if not rule.is_active]

    if not dry_run:
        _queue_learned_notice(change, pattern, saved.outcome, is_quoted=bool(sighting.quote))
    change_receipt = make_receipt(change, moves)
    findings = _inspect_committed_lesson(change, lesson, pattern, saved)

    return RememberResult(
        outcome=saved.outcome,
        pattern=pattern,
        in_force=pattern.is_in_force,
        quote_found=_was_quote_found(lesson, sighting),
        objection=source.objection,
        replaced=replaced_rules,
        left_alone=list(saved.refused_options),
        similar=findings.similar,
        conflicts=list(saved.contradicting_rules),
        exception_to=findings.exception_to,
        back_in_force=findings.back_in_force,
        backtest=findings.backtest,
        guard_warning=guard_warning,
        receipt=change_receipt,
    )


def _clean_lesson(store: Store, lesson: Lesson) -> tuple[Lesson, str]:
    """Return a copy of the lesson with its text and guard as they will be stored, and any warning about the guard."""
    fields = dict(lesson.fields)
    guard_warning = ""
    if "guard" in fields:
        fields["guard"], guard_warning = guard_editing.prepare_guards_for_storage(fields["guard"], store.actor.is_agent)

    clean_lesson = replace(lesson, text=adding.clean_text(lesson.text), fields=fields)
    return clean_lesson, guard_warning


def _check_source_with_retry(store: Store, lesson: Lesson) -> _SourceCheck:
    """Look up the lesson's source and quote. If the current session lacks the quote, wait and look once more."""
    source = _check_source(store, lesson)
    if source.objection == _QUOTE_NOT_FOUND and lesson.source == store.session:
        # The client may not have written the latest prompt to its transcript yet.
        time.sleep(store.client.transcripts.LAG_SECONDS)
        return _check_source(store, lesson)
    return source


def _check_source(store: Store, lesson: Lesson) -> _SourceCheck:
    """Find the lesson's diary entry and quoted prompt, and decide whether it is the user's word or only a claim."""
    sighting = sightings.sighting_from_source_name(lesson.source)
    listing = None
    quote = None
    if lesson.source:
        diary = Diary(store)
        listing = _find_source_entry(diary, lesson.source, capture_first=bool(lesson.quote))
        if listing:
            sighting = sightings.sighting_from_entry(diary, listing)
            quote = _find_lesson_quote(diary, listing, lesson)

    objection = _reason_to_demote_to_claim(store, lesson, quote)
    if lesson.claim or objection:
        sighting.is_claim = True
        sighting.at = clock.iso_timestamp()  # The claim is made now, however old its source.
        if quote:
            sighting.doubt = objection
    elif quote:
        sighting.quote = quote.text
        sighting.at = to_timestamp(quote.line.at) or sighting.at
        sighting.is_agreed = bool(quote.doubt)  # A doubtful quote gets here only with the user's consent.

    quoted_line = quote.line if quote else None
    return _SourceCheck(listing, quoted_line, sighting, objection)


def _find_source_entry(diary: Diary, source: str, *, capture_first: bool) -> IndexedEntry | None:
    """Return the diary entry that a source names. With `capture_first`, add the session's latest prompts to it."""
    listing = diary.find(source)
    if not capture_first:
        return listing

    if listing:
        session_id = listing.session
    else:
        session_id = source.removeprefix("session:")
    notes.capture_latest_turns(diary.store, session_id)
    return diary.find(source)


def _find_lesson_quote(diary: Diary, listing: IndexedEntry, lesson: Lesson) -> quotes.Quote | None:
    """Return the lesson's quote as it stands in the session's prompts, or None if it has none or it is not there."""
    if not lesson.quote:
        return None
    details = quotes.fields_as_text(lesson.fields)
    prompts = quotes.read_session_prompts(diary, listing)
    return quotes.find_quote(prompts, lesson.quote, lesson.text, details, has_end_date="until" in lesson.fields)


def _reason_to_demote_to_claim(store: Store, lesson: Lesson, found_quote: quotes.Quote | None) -> str:
    """Return why the lesson can't count as the user's own word, or "" if there is no such reason."""
    if lesson.quote is None:
        if store.actor.is_agent and not lesson.claim:
            return _NO_QUOTE_GIVEN
        return ""

    if not found_quote:
        if store.is_hook_enabled("capture"):
            return _QUOTE_NOT_FOUND
        return CAPTURE_IS_OFF

    if found_quote.doubt and not store.actor.has_consent:
        return found_quote.doubt
    return ""


def _may_revive_retired_pattern(source: _SourceCheck) -> bool:
    """True if the lesson is the user's own word and is recent, which a retired pattern needs to become active again."""
    if source.sighting.is_claim:
        return False
    is_from_old_entry = source.listing and clock.days_since(source.sighting.at) > 1
    return not is_from_old_entry


def _choose_project(store: Store, lesson: Lesson, source: _SourceCheck) -> str | None:
    """Return the key of the project that the lesson belongs to, or None if the lesson is global."""
    if lesson.scope == "global":
        return None

    if source.listing and not _prefers_working_folder(store, lesson, source):
        project = sightings.project_where_said(source.listing, source.quoted_line)
        if project:
            return project

    if lesson.scope == "project" and not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")

    # The lesson is global only if a person typed it and nothing ties it to this project.
    is_opted_in = store.checkout and store.checkout.has_team_rules_file
    is_tied_to_project = lesson.scope or lesson.supersedes or source.listing
    if is_tied_to_project or store.actor.is_agent or is_opted_in:
        return store.project_key
    return None


def _prefers_working_folder(store: Store, lesson: Lesson, source: _SourceCheck) -> bool:
    """True if the lesson's project should be that of the working folder, and not the project that the diary names."""
    if lesson.source != store.session or not store.checkout:
        return False
    if lesson.scope == "project":
        return True
    # A quote tells where the words were said, and the session may have moved to another project since.
    return source.quoted_line is None


def _build_draft(change: Change, lesson: Lesson, sighting: adding.Occurrence, project: str | None) -> saving.Draft:
    """Return the lesson ready for saving, with the rules that it names resolved to ids and its fields resolved."""
    superseded_rules = [change.catalog.resolve(name) for name in lesson.supersedes]
    alongside_ids = [change.catalog.resolve(name).id for name in lesson.alongside]
    if any(rule.id in alongside_ids for rule in superseded_rules):
        raise BadInput("Give a rule to --supersedes or to --alongside, not both. Nothing was saved.")

    inherited_fields: Fields = {}
    if superseded_rules:
        old_rule = superseded_rules[0]
        inherited_fields = {name: value for name, value in old_rule.fields.items() if name in _INHERITED_FIELDS}
        if not project and not lesson.scope:
            project = old_rule.project  # The lesson was typed outside any project.

    resolved_fields = editing.resolve_typed_fields(change, lesson.fields)
    same_as_id = None
    if lesson.same_as:
        same_as_id = change.catalog.resolve(lesson.same_as).id

    return saving.Draft(
        lesson.text,
        project,
        sighting,
        fields={name: value for name, value in resolved_fields.items() if value is not None},
        fields_if_new=inherited_fields,
        same_as_id=same_as_id,
        superseded_ids=[rule.id for rule in superseded_rules],
        alongside_ids=alongside_ids,
        is_explicitly_global=lesson.scope == "global",
    )


def _queue_learned_notice(change: Change, pattern: Memory, outcome: adding.Outcome, *, is_quoted: bool) -> None:
    """Record the save in the agent's session, so that its next hook can show the user a "Learned" line."""
    session = change.store.session
    if not session:
        return

    # The user is shown only what may be their own word, and only if it changed something.
    may_be_users_word = is_quoted or pattern.fields.get("doubt") not in (None, saving.CLAIM_CONTRADICTS_USER)
    has_changed = outcome != "unchanged" or bool(change.differences)
    outcome_to_show = ""
    if may_be_users_word and has_changed:
        outcome_to_show = outcome
    Session(change.store, session).record_save(pattern.id, outcome_to_show, change.differences)


def _inspect_committed_lesson(
    change: Change, lesson: Lesson, pattern: Memory, saved: saving.SavedLesson
) -> _PostCommitFindings:
    """Find the patterns similar to a saved lesson and the wider rules that it affects, and backtest its new guard."""
    if change.dry_run:
        return _PostCommitFindings(similar=[], exception_to=[], back_in_force=[], backtest=None)

    excepted_rules = _rules_changed_by_cause(change, "excepted")
    already_related_ids = [pattern.id, *pattern.fields.get("alongside", ())]
    already_related_ids += [rule.id for rule in (*saved.contradicting_rules, *excepted_rules)]
    similar_patterns = similar.find_similar_patterns(change.catalog, lesson.text, already_related_ids)
    resumed_rules = [rule for rule in _rules_changed_by_cause(change, "resumed") if rule.id != pattern.id]

    backtest = None
    if "guard" in lesson.fields and pattern.active_guards:
        backtest = replay.try_new_guard(change.store, pattern, _MAX_BACKTEST_BYTES)
    return _PostCommitFindings(similar_patterns, excepted_rules, resumed_rules, backtest)


def _rules_changed_by_cause(change: Change, cause: str) -> list[Memory]:
    """Return the rules that a finished change affected for the given cause, such as "excepted" or "resumed"."""
    rule_ids = [difference.id for difference in change.differences if difference.cause == cause]
    return change.catalog.get_many(rule_ids)


def _was_quote_found(lesson: Lesson, sighting: adding.Occurrence) -> bool | None:
    """True if the lesson's quote was found and accepted as the user's words. None if the lesson gave no quote."""
    if lesson.quote is None:
        return None
    return sighting.quote is not None
