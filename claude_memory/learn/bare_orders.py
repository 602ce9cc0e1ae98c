"""Learns bare orders with no model, when a person runs plain `reflect`.

A bare order is a prompt that is nothing but an instruction, such as "Never use npm". All other prompts are left for
a model to read.
"""

from claude_memory.core.json_data import Fields
from claude_memory.core.period import ALWAYS
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, to_timestamp
from claude_memory.guards import suggesting
from claude_memory.learn import categories, quotes, saving, sightings
from claude_memory.patterns import adding
from claude_memory.store.change import Change
from claude_memory.store.index.entries import EntryFilter, IndexedEntry
from claude_memory.store.index.passages import USER_PROMPT_KINDS, Passage, PassageIndex
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import orders, sameness, shared_words, terms

_MIN_SESSIONS_TO_LEARN = 3
_MAX_PROMPTS_SEARCHED = 5_000


def learn_explicit_order(
    change: Change, diary: Diary, listing: IndexedEntry, prompt: Line
) -> saving.SavedLesson | None:
    """Save a prompt as a pattern if it is an order that is worded as lasting, or that names a command."""
    order = _parse_lasting_order(prompt)
    if not order:
        return None
    if order.is_marked_as_lasting or suggesting.names_a_command(order.text):
        return _save_order(change, diary, listing, prompt, order.text)
    return None


def learn_repeated_order(
    change: Change, diary: Diary, listing: IndexedEntry, prompt: Line, passages: PassageIndex
) -> list[saving.SavedLesson]:
    """Save an "always" or "never" order if it is a pattern already, or was typed in three sessions of a project."""
    order = _parse_lasting_order(prompt)
    if not order:
        return []
    project = sightings.project_where_said(listing, prompt)

    results = []
    if adding.find_duplicate_id(change, order.text, project):
        results.append(_save_order(change, diary, listing, prompt, order.text))
    else:
        occurrences = _find_order_in_each_session(passages, order.text, project)
        if len(occurrences) >= _MIN_SESSIONS_TO_LEARN:
            for passage in occurrences:
                passage_listing = diary.resolve(passage.entry)
                results.append(_save_order(change, diary, passage_listing, _passage_as_line(passage), order.text))
    return [saved for saved in results if saved]


def _parse_lasting_order(prompt: Line) -> orders.Order | None:
    """Return the order that a prompt of the user's gives, unless the order is temporary or names no subject."""
    if prompt.kind not in USER_PROMPT_KINDS:
        return None
    order = orders.parse_order(prompt.text)
    if not order:
        return None

    # Such orders, as "Never do that" or "Use npm for now", are left for a model to judge.
    if not shared_words.distinctive_terms(order.text) or quotes.is_temporary_request(prompt.text, prompt.text):
        return None
    return order


def _find_order_in_each_session(passages: PassageIndex, order_text: str, project: str | None) -> list[Passage]:
    """Return one prompt from each session of the project in which the user typed this order, the oldest first."""
    phrase = " ".join(terms.all_terms(order_text))
    matches = passages.search(
        [phrase], _MAX_PROMPTS_SEARCHED, EntryFilter(project=project or ""), ALWAYS, users_only=True
    )

    prompt_by_session = {}
    for passage in matches:
        order = orders.parse_order(passage.text)
        if order and sameness.duplicate_key(order.text) == sameness.duplicate_key(order_text):
            prompt_by_session[passage.session or passage.entry] = passage
    return sorted(prompt_by_session.values(), key=lambda passage: passage.at)


def _passage_as_line(passage: Passage) -> Line:
    """Convert a passage from the search index to a line of a diary entry."""
    line = Line(passage.kind, passage.text, passage.at)
    line.project = passage.project
    return line


def _save_order(
    change: Change, diary: Diary, listing: IndexedEntry, prompt: Line, order_text: str
) -> saving.SavedLesson | None:
    """Save an order as a pattern that quotes its prompt. Return None if it is private, excluded, purged or saved."""
    sighting = sightings.sighting_from_entry(diary, listing)
    sighting.quote = prompt.text
    sighting.at = to_timestamp(prompt.at) or sighting.at
    project = sightings.project_where_said(listing, prompt)

    is_private = diary.private_lines.hides(prompt.text, listing.name, listing.session)
    if is_private or change.store.is_excluded(project):
        return None
    if Tombstones(change.store).was_purged(order_text, sighting.at):
        return None
    for pattern in sightings.find_patterns_from_same_session(change, sighting):
        if sightings.has_same_quote(pattern, sighting):
            return None  # Claude has saved this sentence, perhaps in better words.

    text = adding.clean_text(order_text)
    fields_if_new: Fields = {"kind": "preference", "category": categories.guess_category(text)}
    guard = suggesting.suggest_guard(text)
    if guard:
        fields_if_new["guard"] = guard
    return saving.save_lesson(change, saving.Draft(text, project, sighting, fields={}, fields_if_new=fields_if_new))
