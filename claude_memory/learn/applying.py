"""Saves a page's lessons as one change. Quotes, sources and counts come from the leads, never from the model."""

from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from claude_memory.core import clock, limits
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Globs, Kind, Words
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, moment
from claude_memory.guards import guarding, replay
from claude_memory.learn import categories, leads, quotes, reflect, remember, saving
from claude_memory.learn.ledger import Ledger, Printed
from claude_memory.patterns import adding, typed_paths
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.passages import USERS_KINDS, Passage, Passages
from claude_memory.store.session import Session
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import markdown, plain

_TRIAL_BYTES = 256 * limits.MB
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Proposal(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str
    leads: Annotated[list[int], _OneOrMany, Field(min_length=1)]
    cues: Words = []
    paths: Globs = []
    until: str = ""
    why: str = ""
    kind: Kind | None = None
    same_as: str = ""
    supersedes: Words = []
    alongside: Words = []
    guard: dict[str, Any] | list[dict[str, Any]] | None = None
    everywhere: bool = Field(False, alias="global")


class _CheckedLesson(NamedTuple):
    text: str
    project: str | None
    fields: dict[str, Any]
    places: list[Passage]
    same_as: Memory | None
    supersedes: list[str]  # ids
    alongside: list[str]
    is_made_global: bool


def apply(store: Store, page: str, items: list[Any], unattended: bool = False) -> reflect.Reflection:
    """A bad item stops the whole page. With nobody there to mend it, it is skipped and named."""
    diary, learned, used = Diary(store), [], []
    skipped: list[str] = []
    with Change(store, "reflect") as change:
        ledger = Ledger(store)
        printed = ledger.page(page)
        for position, item in enumerate(items, 1):
            try:
                lesson = _lesson(change, diary, ledger, printed, checked(item))
                if "guard" in lesson.fields:
                    by_a_model = unattended or store.actor.is_agent
                    lesson.fields["guard"], warning = guarding.as_stored(lesson.fields["guard"], by_a_model)
                    skipped += [f"{_name(position, item)}: {warning}"] if warning else []
            except (BadInput, NotFound) as error:
                if not unattended:
                    raise _refusal(position, item, error) from None
                skipped.append(f"{_name(position, item)}: {error}")
                continue
            try:
                learned.append(_save(change, diary, lesson, skipped))
                used += [place.mark for place in lesson.places]
            except BadInput as error:
                raise _refusal(position, item, error) from None
        publish_changed(change)
        ledger.note_read(change, printed.marks, used)
        finished = reflect.conclude(change, diary, ledger, printed.project, learned)
    guarded = {one.memory.id: one.memory for one in finished.learned if one.memory.guards}
    trials = replay.try_new_guards(store, list(guarded.values()), _TRIAL_BYTES)
    tried = [one._replace(backtest=trials.get(one.memory.id)) for one in finished.learned]
    return finished._replace(
        learned=tried, skipped=skipped + store.remarks, files=change.written, effect=change.differences
    )


def summary(store: Store, page: reflect.Reflection, is_last: bool) -> list[Memory]:
    """Keeps what each page of today's run taught, and after the last gives it all, most repeated first."""
    run = Session(store, f"reflect-{clock.today()}-{store.project_digest}")
    run.add("learned", *(one.memory.id for one in page.learned))
    if not is_last:
        return []
    memories = Catalog(store).memories(run.values("learned"))
    run.drop("learned")
    return sorted(memories, key=lambda memory: (not memory.is_in_force, -memory.fields["occurrences"], memory.text))


def _name(position: int, item: object) -> str:
    text = item.get("text") if isinstance(item, dict) else item
    return f"Item {position}" + (f' ("{plain.line(text, 60)}")' if isinstance(text, str) else "")


def _refusal(position: int, item: object, error: Exception) -> BadInput:
    cause = str(error).replace(" Nothing was saved.", "")
    return BadInput(f"{_name(position, item)}: {cause} Nothing was saved; mend it, and send the whole list again.")


def _lesson(change: Change, diary: Diary, ledger: Ledger, printed: Printed, proposal: Proposal) -> _CheckedLesson:
    if proposal.same_as and proposal.supersedes:
        raise BadInput("Give same_as or supersedes, not both.")
    text = adding.clean_text(proposal.text)
    fields: dict[str, Any] = proposal.model_dump(include={"cues", "why", "kind"}, exclude_defaults=True)
    if paths := typed_paths.resolved(change.store, proposal.paths):
        fields["paths"] = paths
    if proposal.until:
        fields["until"] = clock.deadline(proposal.until)
    if proposal.guard:
        fields["guard"] = guarding.checked_guards(change.store, proposal.guard)
        guarding.refuse_firm(change.store, guards_of(fields))
    places = _places(Passages(diary), ledger, printed, proposal.leads)
    if Tombstones(change.store).cover(text, places[-1].at):
        raise BadInput("This was purged, so it is not learned again. Leave it out.")
    return _CheckedLesson(
        text,
        None if proposal.everywhere else printed.project or None,
        fields,
        places,
        change.catalog.resolve(proposal.same_as) if proposal.same_as else None,
        [change.catalog.resolve(name).id for name in proposal.supersedes],
        [change.catalog.resolve(name).id for name in proposal.alongside],
        proposal.everywhere,
    )


def _places(passages: Passages, ledger: Ledger, printed: Printed, numbers: list[int]) -> list[Passage]:
    """Where the leads were said, the oldest first. A lead stands for all that a page folded into it."""
    marks = {number: mark for mark, number in ledger.numbers.items() if number in numbers}
    cited = passages.marked(list(marks.values()), printed.project)
    present = {place.mark for place in cited}
    if unknown := [number for number in numbers if marks.get(number) not in present]:
        raise BadInput(f"No page of this project has the lead {unknown[0]}.")
    beside = [mark for one in ledger.pages if not present.isdisjoint(one.marks) for mark in one.marks]
    wanted = set(map(leads.sameness, cited))
    found = passages.marked([*present, *beside], printed.project)
    return [place for place in found if place.mark in present or leads.sameness(place) in wanted]


def _save(change: Change, diary: Diary, lesson: _CheckedLesson, skipped: list[str]) -> reflect.Learned:
    *earlier, latest = _sightings(diary, lesson)
    kind = "lesson" if latest.claim and not latest.doubt else "preference"
    draft = saving.Draft(
        lesson.text,
        lesson.project,
        latest,
        lesson.fields,
        if_new={"kind": kind, "category": categories.of(lesson.text)},
        same_as=lesson.same_as.id if lesson.same_as else None,
        supersedes=lesson.supersedes,
        alongside=lesson.alongside,
        is_made_global=lesson.is_made_global,
    )
    saved = saving.save(change, draft)
    if saved.left_alone:
        skipped.append(f"{saved.id[:8]} keeps its {', '.join(saved.left_alone)}: a change needs the user's consent.")
    is_in_doubt = "doubt" in change.catalog.resolve(saved.id).fields
    for seen in earlier:
        seen.claim = seen.claim or is_in_doubt  # An earlier session's words must not end the doubt.
        counted, _ = adding.add(change, lesson.text, lesson.project, seen, {}, saved.id)
        if saved.outcome == "unchanged":
            saved = saved._replace(outcome=counted)
    return reflect.described(change, saved, latest.source)


def _sightings(diary: Diary, lesson: _CheckedLesson) -> list[adding.Seen]:
    """One for each session. Any one lead can ground the lesson, or the stored pattern that it repeats."""
    details = quotes.details(lesson.fields)
    said = {
        place: quotes.best(Line(place.kind, place.text), lesson.text, details, "until" in lesson.fields)
        for place in lesson.places
        if place.kind in USERS_KINDS
    }
    doubts = [quote.doubt for quote in said.values()]
    repeats = lesson.same_as and lesson.same_as.is_in_force and "why" not in lesson.fields
    is_claim = not said or (all(doubts) and not repeats)
    by_entry: dict[str, adding.Seen] = {}
    for place in lesson.places if is_claim else said:
        seen = remember.sighting(diary, diary.resolve(place.entry))
        if is_claim:
            seen.claim, seen.at, seen.doubt = True, clock.stamp(), doubts[0] if doubts else ""
        else:
            seen.quote, seen.at = said[place].text, moment(place.at) or seen.at
        by_entry.setdefault(place.entry, seen)
    return list(by_entry.values())


def proposed_items(text: str) -> list[Any]:
    try:
        document = markdown.from_json_or_yaml(text)
    except ValueError as error:
        raise BadInput(
            f"The lessons are not YAML: {error}. Put such a value in single quotes. Nothing was saved."
        ) from None
    if isinstance(document, dict) and "lessons" in document:
        document = document["lessons"]
    if not isinstance(document, list):
        raise BadInput("Give a list of lessons, or [] for none. Nothing was saved.")
    return document


def checked(item: object) -> Proposal:
    try:
        given = (
            {name: value for name, value in item.items() if value not in (None, "")} if isinstance(item, dict) else item
        )
        return Proposal.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}.") from None
