"""Turns new diary entries into patterns with no model, and records how far each entry has been read."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core import clock, files, places
from claude_memory.core.effect import Difference
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.diary import bullets
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.guards.replay import GuardTrial
from claude_memory.learn import bare_orders, categories, leads, quotes, saving, sightings
from claude_memory.learn.ledger import Ledger, log_entry_read_states
from claude_memory.patterns import adding
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index.entries import AWAITING, DONE, EVERY_ENTRY, NEW, PENDING, EntryFilter, IndexedEntry
from claude_memory.store.index.passages import PassageIndex
from claude_memory.store.store import Store
from claude_memory.store.tombstones import PURGED, Tombstones
from claude_memory.text import orders, plain, redact

_PATTERN_FIELDS_IN_JSON = ("id", "pattern", "occurrences", "status", "guard")


class LearnedPattern(NamedTuple):
    """One pattern that a reflection added or counted again."""

    outcome: adding.Outcome
    memory: Memory
    source: str | None
    conflicts: list[str]  # the ids of the rules that the pattern may contradict
    backtest: GuardTrial | None = None

    def as_data(self) -> JsonObject:
        """Return the learned pattern as `reflect --json` prints it."""
        pattern_fields = {name: self.memory.fields.get(name) for name in _PATTERN_FIELDS_IN_JSON}
        data = {"outcome": self.outcome, **pattern_fields, "source": self.source, "conflicts": self.conflicts}
        if self.backtest:
            data["backtest"] = self.backtest._asdict()
        return data


class Reflection(NamedTuple):
    """What one run of `reflect` did. The field names are the keys of its JSON."""

    entries: list[str]  # the diary entries that were read
    learned: list[LearnedPattern]
    skipped: list[str]  # a message for each thing that was not saved
    report: str | None  # the report's path in the store
    files: list[str]  # that were written
    awaiting: int = 0  # how many entries have leads that no model has read
    in_other_projects: int = 0  # how many entries of other projects are not fully read
    calls: int = 0  # how often a model was called
    dry_run: bool = False
    effect: Sequence[Difference] = ()
    remarks: Sequence[str] = ()  # on what was typed, such as a path that matches nothing


class _EntryProgress(NamedTuple):
    """How far a diary entry has been read."""

    listing: IndexedEntry
    state: str  # AWAITING while it has leads for a model, and then DONE


def reflect(store: Store, all_projects: bool = False, dry_run: bool = False) -> Reflection:
    """Learn what needs no model from the new diary entries, write a report, and log the entries as read."""
    diary = Diary(store)
    in_scope = EntryFilter(all_projects, with_visits=True)
    with Change(store, "reflect", dry_run) as change:
        new_entries = diary.select(in_scope._replace(states=(NEW,)), oldest_first=True)
        skipped = [listing.problem for listing in new_entries if listing.problem]
        readable_entries = [listing for listing in new_entries if not listing.problem]

        passages = PassageIndex(diary)
        learned = []
        for listing in readable_entries:
            results = _learn_from_entry(change, diary, passages, listing, skipped)
            learned += [result for result in results if result.outcome != "unchanged"]
        publish_changed(change)

        unread_names, awaiting_count = _find_entries_with_unread_leads(diary, Ledger(store), EntryFilter(all_projects))
        progress = _progress_of_new_entries(readable_entries, unread_names)
        progress += _progress_of_finished_entries(diary, in_scope, unread_names)
        report_path = None
        if learned:
            report_path = _write_report_and_log(change, progress, learned, reader="code")
        elif progress:
            # With nothing learned there is nothing to undo, and `undo` should reach the change before.
            _log_progress(change, progress, "-", undoable=False)

    pending_everywhere = diary.count(EntryFilter(all_projects=True, states=PENDING))
    pending_in_scope = diary.count(in_scope._replace(states=PENDING))
    return Reflection(
        entries=[listing.source for listing in readable_entries],
        learned=learned,
        skipped=skipped,
        report=report_path,
        files=change.written_paths if learned else [],
        awaiting=awaiting_count,
        in_other_projects=pending_everywhere - pending_in_scope,
        dry_run=dry_run,
        effect=change.differences,
    )


def finish_page(
    change: Change, diary: Diary, ledger: Ledger, project: str, learned: list[LearnedPattern]
) -> Reflection:
    """Write the report for a page that a model has read, and log the entries that have no unread lead left."""
    unread_names, awaiting_count = _find_entries_with_unread_leads(diary, ledger, EntryFilter(project=project))
    progress = _progress_of_finished_entries(diary, EntryFilter(project=project, with_visits=True), unread_names)

    report_path = None
    if progress or learned:
        report_path = _write_report_and_log(change, progress, learned, reader="Claude")
    finished_sources = [listing.source for listing, _ in progress]
    return Reflection(finished_sources, learned, skipped=[], report=report_path, files=[], awaiting=awaiting_count)


def mark_entries_read(store: Store, entry_names: list[str]) -> Reflection:
    """Record all leads of the named diary entries as read, without learning anything from them."""
    diary = Diary(store)
    listings_by_name = {listing.name: listing for listing in map(diary.resolve, entry_names)}
    with Change(store, "reflect") as change:
        ledger = Ledger(store)
        unread = leads.find_unread_passages(PassageIndex(diary), ledger, EVERY_ENTRY)
        ledger.record_read_leads(change, [passage.mark for passage in unread if passage.entry in listings_by_name])

        # A NEW entry stays new, because plain `reflect` has yet to read it.
        progress = [_EntryProgress(listing, DONE) for listing in listings_by_name.values() if listing.reflected != NEW]
        report_path = None
        if progress:
            report_path = _write_report_and_log(change, progress, learned=[], reader="Claude")

    finished_sources = [listing.source for listing, _ in progress]
    return Reflection(finished_sources, learned=[], skipped=[], report=report_path, files=change.written_paths)


def describe_saved_lesson(change: Change, saved: saving.SavedLesson, source: str | None) -> LearnedPattern:
    """Return the result of saving a lesson in the form that a reflection reports."""
    pattern = change.catalog.resolve(saved.pattern_id)
    contradicting_ids = [rule.id for rule in saved.contradicting_rules]
    return LearnedPattern(saved.outcome, pattern, source, contradicting_ids)


def _learn_from_entry(
    change: Change, diary: Diary, passages: PassageIndex, listing: IndexedEntry, skipped: list[str]
) -> list[LearnedPattern]:
    """Save the bare orders and the note bullets of one diary entry. Add a message to `skipped` for each bad bullet."""
    entry = diary.read(listing.name)
    tombstones = Tombstones(change.store)

    saved_lessons = []
    # An order may be meant only for the task at hand. A person who runs `reflect` reads what was learned and can
    # undo it. When an agent runs it, the order is left for the model to judge as a lead.
    if not change.store.actor.is_agent:
        saved_lessons += _save_bare_orders(change, diary, passages, listing, entry)

    max_characters = files.MAX_PATTERN_CHARACTERS
    for bullet in bullets.parse_note_bullets(entry):
        if len(bullet.text) > max_characters:
            skipped.append(f"diary/{entry.name}: a bullet is over {max_characters:,} characters. Shorten it.")
            continue
        saved = _save_note_bullet(change, diary, tombstones, listing, entry, bullet)
        if saved:
            saved_lessons.append(saved)

    return [describe_saved_lesson(change, saved, listing.source) for saved in saved_lessons]


def _save_bare_orders(
    change: Change, diary: Diary, passages: PassageIndex, listing: IndexedEntry, entry: Entry
) -> list[saving.SavedLesson]:
    """Save those prompts of a diary entry that are plain orders, if they are explicit or were repeated enough."""
    saved_lessons = []
    for prompt in entry.prompts:
        if not orders.parse_order(prompt.text):
            continue
        saved = bare_orders.learn_explicit_order(change, diary, listing, prompt)
        if saved:
            saved_lessons.append(saved)
        else:
            saved_lessons += bare_orders.learn_repeated_order(change, diary, listing, prompt, passages)
    return saved_lessons


def _save_note_bullet(
    change: Change,
    diary: Diary,
    tombstones: Tombstones,
    listing: IndexedEntry,
    entry: Entry,
    bullet: bullets.NoteBullet,
) -> saving.SavedLesson | None:
    """Save a preference or decision from a diary entry's notes as a pattern. Return None if the bullet is skipped."""
    if bullet.kind == "lesson":
        return None  # Only a model can word a lesson, so the bullet becomes a lead.
    if not plain.one_line(redact.redact_text(bullet.text)):
        return None

    quote = None
    if bullet.quote:
        quote = quotes.find_quote(entry.prompts, bullet.quote, bullet.text)
    sighting = _sighting_for_bullet(diary, listing, bullet, quote)
    project = sightings.project_where_said(listing, quote.line if quote else None)
    if PURGED in bullet.text or tombstones.was_purged(bullet.text, sighting.at):
        return None

    text = adding.clean_text(bullet.text)
    draft = saving.Draft(
        text,
        project,
        sighting,
        fields={},
        fields_if_new={"kind": bullet.kind, "category": categories.guess_category(text)},
        same_as_id=_find_id_of_pattern_with_same_quote(change, text, sighting),
    )
    return saving.save_lesson(change, draft)


def _sighting_for_bullet(
    diary: Diary, listing: IndexedEntry, bullet: bullets.NoteBullet, quote: quotes.Quote | None
) -> adding.Occurrence:
    """Return the sighting for a note's bullet. A bullet that Claude wrote is a claim, unless its quote is sound."""
    sighting = sightings.sighting_from_entry(diary, listing)
    if quote and not quote.doubt:
        sighting.quote = quote.text

    if bullet.by_claude and not sighting.quote:
        sighting.is_claim = True
        sighting.at = clock.iso_timestamp()
        if quote:
            sighting.doubt = quote.doubt
    return sighting


def _find_id_of_pattern_with_same_quote(change: Change, lesson_text: str, sighting: adding.Occurrence) -> str | None:
    """Return the id of a pattern that the session saved from the same quote, and that states the same lesson.

    /diary repeats what Claude saved during the session, often in other words.
    """
    if not sighting.quote:
        return None
    for pattern in sightings.find_patterns_from_same_session(change, sighting):
        if sightings.has_same_quote(pattern, sighting) and saving.is_same_lesson(lesson_text, pattern.text):
            return pattern.id
    return None


def _find_entries_with_unread_leads(diary: Diary, ledger: Ledger, entry_filter: EntryFilter) -> tuple[set[str], int]:
    """Return the names of the entries that still have an unread lead, and how many have one within the filter."""
    passages = PassageIndex(diary)
    names_within_filter = {passage.entry for passage in leads.find_unread_passages(passages, ledger, entry_filter)}

    # A session that moved between projects is not done until it has been read in each of them.
    moved_sessions = EntryFilter(all_projects=True, only_moved=True)
    moved_names = {passage.entry for passage in leads.find_unread_passages(passages, ledger, moved_sessions)}
    return names_within_filter | moved_names, len(names_within_filter)


def _progress_of_new_entries(listings: list[IndexedEntry], names_with_unread_leads: set[str]) -> list[_EntryProgress]:
    """Return the state of each entry that plain `reflect` has read: AWAITING if it has unread leads, or else DONE."""
    progress = []
    for listing in listings:
        if listing.name in names_with_unread_leads:
            progress.append(_EntryProgress(listing, AWAITING))
        else:
            progress.append(_EntryProgress(listing, DONE))
    return progress


def _progress_of_finished_entries(
    diary: Diary, entry_filter: EntryFilter, names_with_unread_leads: set[str]
) -> list[_EntryProgress]:
    """Return the state DONE for each entry that was awaiting a model, and has no unread lead left."""
    # An entry that has grown is NEW again, and is not selected: plain `reflect` must still read it.
    awaiting = diary.select(entry_filter._replace(states=(AWAITING,)))
    return [_EntryProgress(listing, DONE) for listing in awaiting if listing.name not in names_with_unread_leads]


def _write_report_and_log(
    change: Change, progress: list[_EntryProgress], learned: list[LearnedPattern], reader: str
) -> str:
    """Write a report of what was learned, and log how far each entry has been read. Return the report's path."""
    report_name = _next_free_report_name(change.store)
    change.append(os.path.join("reflections", report_name), _format_report(progress, learned, reader))
    _log_progress(change, progress, report_name, undoable=True)
    return f"reflections/{report_name}"


def _next_free_report_name(store: Store) -> str:
    """Return the first file name for a report of today that is not yet taken."""
    number = 1
    while True:
        report_name = f"{clock.utc_today()}-reflection-{number}.md"
        if not os.path.exists(store.path("reflections", report_name)):
            return report_name
        number += 1


def _format_report(progress: list[_EntryProgress], learned: list[LearnedPattern], reader: str) -> str:
    """Return a reflection's report in Markdown: the entries read, the patterns learned, and the entries that wait."""
    learned_lines = []
    for lesson in learned:
        if lesson.outcome != "unchanged":
            text = plain.escape_markdown(lesson.memory.text)
            learned_lines.append(f"- {lesson.outcome} `{lesson.memory.short_id}`: {text} (from {lesson.source})")
    waiting_lines = [f"- {plain.escape_markdown(listing.name)}" for listing, state in progress if state == AWAITING]
    entry_names = [plain.escape_markdown(listing.name) for listing, _ in progress]

    return places.fill_template(
        "reflection.md",
        date=clock.utc_today(),
        reader=reader,
        entries=", ".join(entry_names),
        learned="\n".join(learned_lines) or "Nothing new.",
        waiting="\n".join(waiting_lines) or "Nothing.",
    )


def _log_progress(change: Change, progress: list[_EntryProgress], report_name: str, *, undoable: bool) -> None:
    """Append to processed.log how far each of the diary entries has been read."""
    states = [(listing.name, listing.digest, state) for listing, state in progress]
    log_entry_read_states(change, states, report_name, undoable=undoable)
