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
from claude_memory.patterns import adding, editing
from claude_memory.rules import membership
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
    supersedes: str = ""
    guard: dict[str, Any] | list[dict[str, Any]] | None = None
    everywhere: bool = Field(False, alias="global")


class _CheckedLesson(NamedTuple):
    text: str
    project: str | None
    fields: dict[str, Any]
    places: list[Passage]
    same_as: Memory | None
    supersedes: Memory | None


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
                if (old := lesson.supersedes) and not _may_replace(change, old, lesson):
                    fix = f"claude-memory supersede {old.short} NEW"
                    skipped.append(f"Claude would replace {old.short}, which needs your consent. If you agree: {fix}")
                    lesson = lesson._replace(supersedes=None)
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
    return finished._replace(learned=tried, skipped=skipped, files=change.written)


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
    fields: dict[str, Any] = proposal.model_dump(include={"cues", "paths", "why", "kind"}, exclude_defaults=True)
    if proposal.until:
        fields["until"] = clock.deadline(proposal.until)
    if proposal.guard:
        fields["guard"] = guarding.checked_guards(proposal.guard)
        guarding.refuse_firm(change.store, guards_of(fields))
    places = _places(Passages(diary), ledger, printed, proposal.leads)
    if Tombstones(change.store).cover(text, places[-1].at):
        raise BadInput("This was purged, so it is not learned again. Leave it out.")
    same_as, supersedes = (
        change.catalog.resolve(one) if one else None for one in (proposal.same_as, proposal.supersedes)
    )
    return _CheckedLesson(
        text, None if proposal.everywhere else printed.project or None, fields, places, same_as, supersedes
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


def _may_replace(change: Change, old: Memory, lesson: _CheckedLesson) -> bool:
    return change.store.actor.speaks_for_user or bool(lesson.project and saving.is_note(change, old, lesson.project))


def _save(change: Change, diary: Diary, lesson: _CheckedLesson, skipped: list[str]) -> reflect.Learned:
    # The latest comes first, since it decides whether this replaces an opposite.
    *earlier, latest = _sightings(diary, lesson)
    known = lesson.same_as.id if lesson.same_as else saving.known(change, lesson.text, lesson.project, latest)
    kind = "lesson" if latest.claim and not latest.doubt else "preference"
    fields = lesson.fields if known else {"kind": kind, "category": categories.of(lesson.text)} | lesson.fields
    saved = saving.save(change, lesson.text, lesson.project, latest, fields, known)
    outcome, pattern = saved.outcome, saved.pattern
    if saved.left_alone:
        skipped.append(
            f"{pattern['id'][:8]} keeps its {', '.join(saved.left_alone)}: a change needs the user's consent."
        )
    for seen in earlier:
        counted, pattern = adding.add(change, lesson.text, lesson.project, seen, {}, pattern["id"])
        outcome = counted if outcome == "unchanged" else outcome
    if lesson.supersedes and lesson.supersedes.id not in [memory.id for memory in saved.replaced]:
        editing.prevail(change, membership.local(change, lesson.supersedes.id), pattern)
    return reflect.described(change, outcome, pattern, latest.source)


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
