"""Turns new diary entries into patterns, with no model, and records how far each has been read."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_memory.core import bundled_files, clock, limits
from claude_memory.core.effect import Difference
from claude_memory.core.memory import Memory
from claude_memory.diary import bullets
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.guards.replay import Trial
from claude_memory.learn import bare_orders, categories, leads, quotes, remember, saving
from claude_memory.learn.ledger import Ledger, log_reflected
from claude_memory.patterns import adding
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index.entries import AWAITING, DONE, EVERY_ENTRY, NEW, PENDING, Entries, Listing
from claude_memory.store.index.passages import Passages
from claude_memory.store.store import Store
from claude_memory.store.tombstones import PURGED, Tombstones
from claude_memory.text import orders, plain, redact


class Learned(NamedTuple):
    outcome: adding.Outcome
    memory: Memory
    source: str | None
    conflicts: list[str]  # ids
    backtest: Trial | None = None

    def as_data(self) -> dict[str, Any]:
        fields = {name: self.memory.fields.get(name) for name in ("id", "pattern", "occurrences", "status", "guard")}
        tried = {"backtest": self.backtest._asdict()} if self.backtest else {}
        return {"outcome": self.outcome, **fields, "source": self.source, "conflicts": self.conflicts, **tried}


class Reflection(NamedTuple):
    entries: list[str]
    learned: list[Learned]
    skipped: list[str]
    report: str | None
    files: list[str]
    awaiting: int = 0  # entries with leads that no model has read
    in_other_projects: int = 0
    calls: int = 0
    dry_run: bool = False
    effect: Sequence[Difference] = ()


def reflect(store: Store, all_projects: bool = False, dry_run: bool = False) -> Reflection:
    diary, here = Diary(store), Entries(all_projects, with_visits=True)
    with Change(store, "reflect", dry_run) as change:
        new = diary.select(here._replace(states=(NEW,)), oldest_first=True)
        skipped, readable = [one.problem for one in new if one.problem], [one for one in new if not one.problem]
        passages = Passages(diary)
        found = [one for listed in readable for one in _learn_from(change, diary, passages, listed, skipped)]
        learned = [one for one in found if one.outcome != "unchanged"]
        publish_changed(change)
        unread, awaiting = _unread(diary, Ledger(store), Entries(all_projects))
        states = [(listed, AWAITING if listed.name in unread else DONE) for listed in readable]
        states += [(one, DONE) for one in diary.select(here._replace(states=(AWAITING,))) if one.name not in unread]
        report = _record(change, states, learned, "code") if learned else None
        if states and not learned:
            # With nothing learned there is nothing to undo, and `undo` should reach the change before.
            log_reflected(change, _rows(states), "-", undoable=False)
    elsewhere = diary.count(Entries(all_projects=True, states=PENDING)) - diary.count(here._replace(states=PENDING))
    entries, files = [listed.source for listed in readable], change.written if learned else []
    return Reflection(entries, learned, skipped, report, files, awaiting, elsewhere, 0, dry_run, change.differences)


def _unread(diary: Diary, ledger: Ledger, among: Entries) -> tuple[set[str], int]:
    """The entries with an unread lead in any project, and how many have one among these."""
    passages = Passages(diary)
    here = {passage.entry for passage in leads.unread(passages, ledger, among)}
    # A session that moved is not done until it has been read in each of its projects.
    moved = {passage.entry for passage in leads.unread(passages, ledger, Entries(all_projects=True, only_moved=True))}
    return here | moved, len(here)


def _learn_from(change: Change, diary: Diary, passages: Passages, listed: Listing, skipped: list[str]) -> list[Learned]:
    entry, source, tombstones = diary.read(listed.name), listed.source, Tombstones(change.store)
    saves: list[saving.Saved] = []
    # An order may be meant for the task at hand. A person reads what was learned, and a model judges it as a lead.
    bare = [] if change.store.actor.is_agent else [line for line in entry.prompts if orders.read(line.text)]
    for line in bare:
        saved = bare_orders.learn(change, diary, listed, line)
        saves += [saved] if saved else bare_orders.learn_repeated(change, diary, listed, line, passages)
    for text, project, seen, fields in _bullets(diary, listed, entry, skipped):
        if PURGED not in text and not tombstones.cover(text, seen.at):
            text = adding.clean_text(text)
            if_new = fields | {"category": categories.of(text)}
            draft = saving.Draft(text, project, seen, {}, if_new, same_as=_quoting(change, text, seen))
            saves.append(saving.save(change, draft))
    return [described(change, saved, source) for saved in saves]


def _quoting(change: Change, text: str, seen: adding.Seen) -> str | None:
    """/diary repeats what Claude saved during the session, in whatever words."""
    own = saving.citing(change, seen) if seen.quote else []
    same = (one for one in own if saving.quotes_the_same(one, seen) and saving.say_the_same(text, one.text))
    return next((memory.id for memory in same), None)


def _bullets(
    diary: Diary, listed: Listing, entry: Entry, skipped: list[str]
) -> Iterator[tuple[str, str | None, adding.Seen, dict[str, Any]]]:
    for note in bullets.of(entry):
        if len(note.text) > limits.PATTERN_CHARACTERS:
            skipped.append(
                f"diary/{entry.name}: a bullet is over {limits.PATTERN_CHARACTERS:,} characters. Shorten it."
            )
        elif note.kind != "lesson" and plain.line(redact.text(note.text)):
            seen = remember.sighting(diary, listed)
            said = quotes.find(entry.prompts, note.quote, note.text) if note.quote else None
            if said and not said.doubt:
                seen.quote = said.text
            seen.claim, seen.doubt = note.by_claude and not seen.quote, said.doubt if said and note.by_claude else ""
            seen.at = clock.stamp() if seen.claim else seen.at
            yield note.text, remember.project_of(listed, said.line if said else None), seen, {"kind": note.kind}


def described(change: Change, saved: saving.Saved, source: str | None) -> Learned:
    return Learned(saved.outcome, change.catalog.resolve(saved.id), source, [rival.id for rival in saved.rivals])


def _rows(states: list[tuple[Listing, str]]) -> list[tuple[str, str, str]]:
    return [(listed.name, listed.digest, state) for listed, state in states]


def _record(change: Change, states: list[tuple[Listing, str]], learned: list[Learned], reader: str) -> str:
    """Writes the report, and notes in the log how far each entry has been read."""
    number = 1
    while os.path.exists(change.store.path("reflections", name := f"{clock.today()}-reflection-{number}.md")):
        number += 1
    lines = [
        f"- {one.outcome} `{one.memory.short}`: {plain.markdown(one.memory.text)} (from {one.source})"
        for one in learned
        if one.outcome != "unchanged"
    ]
    report = bundled_files.template(
        "reflection.md",
        date=clock.today(),
        reader=reader,
        entries=", ".join(plain.markdown(listed.name) for listed, _ in states),
        learned="\n".join(lines) or "Nothing new.",
        waiting="\n".join(f"- {plain.markdown(listed.name)}" for listed, state in states if state == AWAITING)
        or "Nothing.",
    )
    change.append(os.path.join("reflections", name), report)
    log_reflected(change, _rows(states), name)
    return f"reflections/{name}"


def conclude(change: Change, diary: Diary, ledger: Ledger, project: str, learned: list[Learned]) -> Reflection:
    """After a page: reports what it taught, and logs the entries that have no unread lead left."""
    unread, awaiting = _unread(diary, ledger, Entries(project=project))
    # An entry that grew since code read it must still be read by code.
    waiting = diary.select(Entries(project=project, states=(AWAITING,), with_visits=True))
    states = [(one, DONE) for one in waiting if one.name not in unread]
    report = _record(change, states, learned, "Claude") if states or learned else None
    return Reflection([listed.source for listed, _ in states], learned, [], report, [], awaiting)


def finish(store: Store, names: list[str]) -> Reflection:
    """Marks all of these entries' leads as read."""
    diary = Diary(store)
    done = {listed.name: listed for listed in map(diary.resolve, names)}
    with Change(store, "reflect") as change:
        ledger = Ledger(store)
        unread = leads.unread(Passages(diary), ledger, EVERY_ENTRY)
        ledger.note_read(change, [passage.mark for passage in unread if passage.entry in done])
        read = [(listed, DONE) for listed in done.values() if listed.reflected != NEW]
        report = _record(change, read, [], "Claude") if read else None
    return Reflection([listed.source for listed, _ in read], [], [], report, change.written)
