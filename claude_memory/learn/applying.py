"""Saves the lessons that a model found on a page of leads, as one change.

Quotes, sources and counts come from the leads, never from the model.
"""

from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from claude_memory.core import clock, files
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Globs, Kind, Words
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, to_timestamp
from claude_memory.guards import guard_editing, replay
from claude_memory.learn import categories, leads, quotes, reflect, saving, sightings
from claude_memory.learn.ledger import Ledger, PrintedPage
from claude_memory.patterns import adding, typed_paths
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.passages import USER_PROMPT_KINDS, Passage, PassageIndex
from claude_memory.store.session import ReflectRun
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import plain, yaml_parser

_MAX_BACKTEST_BYTES = 256 * files.MB  # of transcripts


def _wrap_in_list(value: object) -> list[Any]:
    """Return a list as it is, and any other value as a list of one."""
    if isinstance(value, list):
        return value
    return [value]


# One lesson as a model writes it. A docstring here would become part of the JSON schema that the model is sent.
class Proposal(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str
    leads: Annotated[list[int], BeforeValidator(_wrap_in_list), Field(min_length=1)]
    cues: Words = []
    paths: Globs = []
    until: str = ""
    why: str = ""
    kind: Kind | None = None
    same_as: str = ""
    supersedes: Words = []
    alongside: Words = []
    guard: dict[str, Any] | list[dict[str, Any]] | None = None  # pydantic can't read the `Any` inside `Fields`
    everywhere: bool = Field(False, alias="global")


class _CheckedLesson(NamedTuple):
    """A proposal whose fields are valid, and whose leads and rules have been looked up."""

    text: str
    project: str | None
    fields: Fields
    passages: list[Passage]  # where its leads were said, the oldest first
    same_as: Memory | None
    superseded_ids: list[str]
    alongside_ids: list[str]
    is_explicitly_global: bool


def parse_lesson_list(text: str) -> list[Any]:
    """Parse a model's lessons from JSON or YAML, and return the items of the list without validating them."""
    try:
        document = yaml_parser.parse_json_or_yaml(text)
    except ValueError as error:
        raise BadInput(
            f"The lessons are not YAML: {error}. Put such a value in single quotes. Nothing was saved."
        ) from None

    if isinstance(document, dict) and "lessons" in document:
        document = document["lessons"]
    if not isinstance(document, list):
        raise BadInput("Give a list of lessons, or [] for none. Nothing was saved.")
    return document


def validate_proposal(item: object) -> Proposal:
    """Return one item of a model's list of lessons as a Proposal, ignoring empty values. Raise BadInput if invalid."""
    if isinstance(item, dict):
        item = {name: value for name, value in item.items() if value not in (None, "")}

    try:
        return Proposal.model_validate(item)
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        raise BadInput(f"{field_path or 'it'}: {first_error['msg']}.") from None


def save_page_lessons(store: Store, page_number: str, items: list[Any], unattended: bool = False) -> reflect.Reflection:
    """Save the lessons that a model proposed for a page, and record the page's leads as read.

    An invalid item fails the whole page. In an unattended run, where nobody can fix the item, it is skipped and named.
    """
    diary = Diary(store)
    learned = []
    cited_marks = []
    skipped: list[str] = []
    with Change(store, "reflect") as change:
        ledger = Ledger(store)
        page = ledger.find_page(page_number)
        for position, item in enumerate(items, 1):
            item_label = _label_item(position, item)
            try:
                lesson = _check_proposal(change, diary, ledger, page, validate_proposal(item))
                guard_warning = _prepare_guard_for_storing(lesson.fields, by_a_model=unattended or store.actor.is_agent)
            except (BadInput, NotFound) as error:
                if not unattended:
                    raise _error_rejecting_page(item_label, error) from None
                skipped.append(f"{item_label}: {error}")
                continue
            if guard_warning:
                skipped.append(f"{item_label}: {guard_warning}")

            try:
                learned.append(_save_checked_lesson(change, diary, lesson, skipped))
            except BadInput as error:
                raise _error_rejecting_page(item_label, error) from None
            cited_marks += [passage.mark for passage in lesson.passages]

        publish_changed(change)
        ledger.record_read_leads(change, page.marks, cited_marks)
        reflection = reflect.finish_page(change, diary, ledger, page.project, learned)

    return reflection._replace(
        learned=_with_guard_backtests(store, learned),
        skipped=skipped,
        remarks=store.remarks,
        files=change.written_paths,
        effect=change.differences,
    )


def collect_patterns_of_run(store: Store, page_result: reflect.Reflection, is_last: bool) -> list[Memory]:
    """Record which patterns a page taught. After the last page, return those of all today's pages, and before, []."""
    run = ReflectRun(store, clock.utc_today())
    run.learned_ids.add(*(lesson.memory.id for lesson in page_result.learned))
    if not is_last:
        return []

    memories = Catalog(store).get_many(run.learned_ids.sorted_values())
    run.learned_ids.clear()
    # Those in force come first, and among them the most repeated.
    return sorted(memories, key=lambda memory: (not memory.is_in_force, -memory.fields["occurrences"], memory.text))


def _label_item(position: int, item: object) -> str:
    """Return how messages name an item of a model's list, such as: Item 2 ("Use uv")."""
    text = item
    if isinstance(item, dict):
        text = item.get("text")

    if isinstance(text, str):
        return f'Item {position} ("{plain.one_line(text, 60)}")'
    return f"Item {position}"


def _error_rejecting_page(item_label: str, error: Exception) -> BadInput:
    """Return the error that names a bad item, and tells the model to send the whole list of lessons again."""
    cause = str(error).replace(" Nothing was saved.", "")
    return BadInput(f"{item_label}: {cause} Nothing was saved; mend it, and send the whole list again.")


def _check_proposal(
    change: Change, diary: Diary, ledger: Ledger, page: PrintedPage, proposal: Proposal
) -> _CheckedLesson:
    """Validate a proposed lesson against the store, and look up the leads and the rules that it names."""
    if proposal.same_as and proposal.supersedes:
        raise BadInput("Give same_as or supersedes, not both.")
    text = adding.clean_text(proposal.text)
    fields = _pattern_fields_from_proposal(change.store, proposal)

    passages = _find_passages_of_leads(PassageIndex(diary), ledger, page.project, proposal.leads)
    if Tombstones(change.store).was_purged(text, passages[-1].at):
        raise BadInput("This was purged, so it is not learned again. Leave it out.")

    project = None
    if page.project and not proposal.everywhere:
        project = page.project
    same_as = None
    if proposal.same_as:
        same_as = change.catalog.resolve(proposal.same_as)

    return _CheckedLesson(
        text,
        project,
        fields,
        passages,
        same_as,
        superseded_ids=[change.catalog.resolve(name).id for name in proposal.supersedes],
        alongside_ids=[change.catalog.resolve(name).id for name in proposal.alongside],
        is_explicitly_global=proposal.everywhere,
    )


def _pattern_fields_from_proposal(store: Store, proposal: Proposal) -> Fields:
    """Return the pattern fields that a proposal sets, with its paths, end date and guard validated."""
    fields: Fields = proposal.model_dump(include={"cues", "why", "kind"}, exclude_defaults=True)
    paths = typed_paths.resolve_rule_paths(store, proposal.paths)
    if paths:
        fields["paths"] = paths
    if proposal.until:
        fields["until"] = clock.parse_deadline(proposal.until)
    if proposal.guard:
        fields["guard"] = guard_editing.validate_guards(store, proposal.guard)
        guard_editing.refuse_strict_guards_without_consent(store, guards_of(fields))
    return fields


def _prepare_guard_for_storing(fields: Fields, *, by_a_model: bool) -> str:
    """Replace the guard in `fields` with the form that may be stored. Return a warning if it was weakened, or ""."""
    if "guard" not in fields:
        return ""
    fields["guard"], warning = guard_editing.prepare_guards_for_storage(fields["guard"], by_a_model)
    return warning


def _find_passages_of_leads(
    passages: PassageIndex, ledger: Ledger, project: str, lead_numbers: list[int]
) -> list[Passage]:
    """Return the diary passages in which the numbered leads were said, the oldest first."""
    marks_by_number = {number: mark for mark, number in ledger.lead_numbers.items() if number in lead_numbers}
    cited_passages = passages.find_by_marks(list(marks_by_number.values()), project)
    cited_marks = {passage.mark for passage in cited_passages}
    for number in lead_numbers:
        if marks_by_number.get(number) not in cited_marks:
            raise BadInput(f"No page of this project has the lead {number}.")

    # A page prints repeats of a request as one lead, so a lead also stands for its repeats on that page.
    marks_on_same_pages = []
    for page in ledger.pages:
        if not cited_marks.isdisjoint(page.marks):
            marks_on_same_pages += page.marks
    cited_requests = {leads.request_key(passage) for passage in cited_passages}

    lead_passages = []
    for passage in passages.find_by_marks([*cited_marks, *marks_on_same_pages], project):
        if passage.mark in cited_marks or leads.request_key(passage) in cited_requests:
            lead_passages.append(passage)
    return lead_passages


def _save_checked_lesson(
    change: Change, diary: Diary, lesson: _CheckedLesson, skipped: list[str]
) -> reflect.LearnedPattern:
    """Save a lesson, and count it once for each session that said it. Add any refused options to `skipped`."""
    *earlier_sightings, latest_sighting = _one_sighting_per_entry(diary, lesson)
    saved = saving.save_lesson(change, _build_draft(lesson, latest_sighting))
    if saved.refused_options:
        options = ", ".join(saved.refused_options)
        skipped.append(f"{saved.pattern_id[:8]} keeps its {options}: a change needs the user's consent.")

    is_in_doubt = "doubt" in change.catalog.resolve(saved.pattern_id).fields
    for sighting in earlier_sightings:
        if is_in_doubt:
            sighting.is_claim = True  # An earlier session's words must not end the doubt.
        outcome, _ = adding.reinforce_pattern(change, saved.pattern_id, lesson.text, sighting, {})
        if saved.outcome == "unchanged":
            saved = saved._replace(outcome=outcome)
    return reflect.describe_saved_lesson(change, saved, latest_sighting.source)


def _build_draft(lesson: _CheckedLesson, sighting: adding.Occurrence) -> saving.Draft:
    """Return a checked lesson ready for saving, with the kind and category that it gets if its pattern is new."""
    kind = "preference"
    if sighting.is_claim and not sighting.doubt:
        kind = "lesson"  # It comes from failures or notes, and not from the user's words.

    return saving.Draft(
        lesson.text,
        lesson.project,
        sighting,
        lesson.fields,
        fields_if_new={"kind": kind, "category": categories.guess_category(lesson.text)},
        same_as_id=lesson.same_as.id if lesson.same_as else None,
        superseded_ids=lesson.superseded_ids,
        alongside_ids=lesson.alongside_ids,
        is_explicitly_global=lesson.is_explicitly_global,
    )


def _one_sighting_per_entry(diary: Diary, lesson: _CheckedLesson) -> list[adding.Occurrence]:
    """Return a sighting for each diary entry that the lesson's leads are from, the oldest first.

    They quote the user if any one prompt supports the lesson, or if the lesson just repeats a pattern that is in
    force. Otherwise they are claims.
    """
    quotes_by_prompt = _choose_quote_from_each_prompt(lesson)
    if not quotes_by_prompt:
        return _claim_sightings(diary, lesson.passages, doubt="")

    doubts = [quote.doubt for quote in quotes_by_prompt.values()]
    only_repeats_a_rule = lesson.same_as and lesson.same_as.is_in_force and "why" not in lesson.fields
    if all(doubts) and not only_repeats_a_rule:
        return _claim_sightings(diary, lesson.passages, doubt=doubts[0])
    return _quoted_sightings(diary, quotes_by_prompt)


def _choose_quote_from_each_prompt(lesson: _CheckedLesson) -> dict[Passage, quotes.Quote]:
    """For each prompt of the user's among the lesson's leads, return the sentence that best supports the lesson."""
    details = quotes.fields_as_text(lesson.fields)
    has_end_date = "until" in lesson.fields
    quotes_by_prompt = {}
    for passage in lesson.passages:
        if passage.kind in USER_PROMPT_KINDS:
            prompt = Line(passage.kind, passage.text)
            quote = quotes.choose_quote_from_prompt(prompt, lesson.text, details, has_end_date=has_end_date)
            quotes_by_prompt[passage] = quote
    return quotes_by_prompt


def _claim_sightings(diary: Diary, passages: list[Passage], doubt: str) -> list[adding.Occurrence]:
    """Return one sighting for each diary entry of the passages, marked as a claim that is made now."""
    sightings_by_entry: dict[str, adding.Occurrence] = {}
    for passage in passages:
        sighting = sightings.sighting_from_entry(diary, diary.resolve(passage.entry))
        sighting.is_claim = True
        sighting.at = clock.iso_timestamp()
        sighting.doubt = doubt
        sightings_by_entry.setdefault(passage.entry, sighting)
    return list(sightings_by_entry.values())


def _quoted_sightings(diary: Diary, quotes_by_prompt: dict[Passage, quotes.Quote]) -> list[adding.Occurrence]:
    """Return one sighting for each diary entry of the prompts, with the quote and time of the entry's first prompt."""
    sightings_by_entry: dict[str, adding.Occurrence] = {}
    for prompt, quote in quotes_by_prompt.items():
        sighting = sightings.sighting_from_entry(diary, diary.resolve(prompt.entry))
        sighting.quote = quote.text
        sighting.at = to_timestamp(prompt.at) or sighting.at
        sightings_by_entry.setdefault(prompt.entry, sighting)
    return list(sightings_by_entry.values())


def _with_guard_backtests(store: Store, learned: list[reflect.LearnedPattern]) -> list[reflect.LearnedPattern]:
    """Return the learned patterns, each with what its guards would have done in past sessions."""
    guarded_by_id = {lesson.memory.id: lesson.memory for lesson in learned if lesson.memory.active_guards}
    backtests = replay.try_new_guards(store, list(guarded_by_id.values()), _MAX_BACKTEST_BYTES)
    return [lesson._replace(backtest=backtests.get(lesson.memory.id)) for lesson in learned]
