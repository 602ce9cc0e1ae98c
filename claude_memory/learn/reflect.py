"""Turns new diary entries into patterns, with no model, and records how far each has been read."""

import os
from collections.abc import Iterator
from typing import Any

from claude_memory import bundled_files, clock, limits
from claude_memory.diary import bullets
from claude_memory.learn import instructions, leads, plainly, quotes, remember, saving
from claude_memory.learn.ledger import Ledger
from claude_memory.models import Pattern
from claude_memory.patterns import adding
from claude_memory.rules.publish import publish_changed
from claude_memory.store import diary as diaries
from claude_memory.store.change import Change
from claude_memory.store.diary import AWAITING, DONE, NEW, Diary, Listed
from claude_memory.store.entry import Entry
from claude_memory.store.home import Store
from claude_memory.store.tombstones import PURGED, Tombstones
from claude_memory.text import plain, redact

_LOGGED = {AWAITING: "awaiting", DONE: "read"}


def reflect(store: Store, all_projects: bool = False, dry_run: bool = False) -> dict[str, Any]:
    diary = Diary(store)
    learned: list[dict[str, Any]] = []
    report = None
    with Change(store, "reflect", dry_run) as change:
        visible = diary.visible(all_projects)
        new = diary.listed(f"reflected = '{NEW}' AND {visible}", order="updated, name")
        skipped = [listed["problem"] for listed in new if "problem" in listed]
        readable = [listed for listed in new if "problem" not in listed and not store.excludes(listed["project"])]
        for listed in readable:
            learned += _learn_from(change, diary, listed, skipped)
        learned = [one for one in learned if one["outcome"] != "unchanged"]
        publish_changed(change)
        unread = {passage.entry for passage in leads.unread(diary, Ledger(store), visible)}
        states = [(listed, AWAITING if listed["name"] in unread else DONE) for listed in readable]
        states += [
            (one, DONE) for one in diary.listed(f"reflected = '{AWAITING}' AND {visible}") if one["name"] not in unread
        ]
        if learned:
            report = _record(change, states, learned, "code")
        elif states:
            # With nothing learned there is nothing to undo, and `undo` should reach the change before.
            log(change, [(listed["name"], listed["digest"], state) for listed, state in states], "-", undoable=False)
    return {
        "entries": [f"diary/{listed['name']}" for listed in readable],
        "learned": learned,
        "skipped": skipped,
        "awaiting": len(unread),
        "in_other_projects": diary.count(f"reflected != '{DONE}' AND NOT {visible}"),
        "report": report,
        "files": change.written if learned else [],
        "dry_run": dry_run,
    }


def _learn_from(change: Change, diary: Diary, listed: Listed, skipped: list[str]) -> list[dict[str, Any]]:
    entry, source, tombstones = diary.read(listed["name"]), f"diary/{listed['name']}", Tombstones(change.store)
    saves = plainly.learn(change, diary, listed, entry.words)
    for text, seen, fields in _bullets(diary, listed, entry, skipped):
        if PURGED not in text and not tombstones.cover(text, seen.at):
            text, project = adding.clean_text(text), listed["project"] or None
            fields = (
                {} if saving.known(change, text, project, seen) else fields | {"category": instructions.category(text)}
            )
            saves.append(saving.save(change, text, project, seen, fields))
    return [described(change, saved.outcome, saved.pattern, source) for saved in saves]


def _bullets(
    diary: Diary, listed: Listed, entry: Entry, skipped: list[str]
) -> Iterator[tuple[str, adding.Seen, dict[str, Any]]]:
    for note in bullets.of(entry):
        if len(note.text) > limits.PATTERN_CHARACTERS:
            skipped.append(
                f"diary/{entry.name}: a bullet is over {limits.PATTERN_CHARACTERS:,} characters. Shorten it."
            )
        elif note.kind != "lesson" and plain.line(redact.text(note.text)):
            seen = remember.sighting(diary, listed)
            if note.quote and quotes.check(entry.words, note.quote, note.text).line:
                seen.quote = note.quote
            seen.claim = note.by_claude and not seen.quote
            seen.at = clock.stamp() if seen.claim else seen.at
            yield note.text, seen, {"kind": note.kind}


def described(change: Change, outcome: str, pattern: Pattern, source: str | None) -> dict[str, Any]:
    view = change.catalog.get(pattern["id"])
    clashes = [one for clear in (True, False) for one in change.catalog.clashes([view], clear)] if view else []
    return {
        "outcome": outcome,
        **{key: pattern.get(key) for key in ("id", "pattern", "occurrences", "status", "guard", "active")},
        "promoted": bool(view and view["promoted"]),
        "source": source,
        "conflicts": [clash.other["id"] for clash in clashes],
    }


def _record(change: Change, states: list[tuple[Listed, str]], learned: list[dict[str, Any]], reader: str) -> str:
    """Writes the report, and notes in the log how far each entry has been read."""
    number = 1
    while os.path.exists(change.store.path("reflections", name := f"{clock.today()}-reflection-{number}.md")):
        number += 1
    lines = [
        f"- {one['outcome']} `{one['id'][:8]}`: {plain.markdown(one['pattern'])} (from {one['source']})"
        for one in learned
        if one["outcome"] != "unchanged"
    ]
    report = bundled_files.template(
        "reflection.md",
        date=clock.today(),
        reader=reader,
        entries=", ".join(plain.markdown(listed["name"]) for listed, _ in states),
        learned="\n".join(lines) or "Nothing new.",
        waiting="\n".join(f"- {plain.markdown(listed['name'])}" for listed, state in states if state == AWAITING)
        or "Nothing.",
    )
    change.append(os.path.join("reflections", name), report)
    log(change, [(listed["name"], listed["digest"], state) for listed, state in states], name)
    return f"reflections/{name}"


def log(change: Change, states: list[tuple[str, str, str]], report: str, undoable: bool = True) -> None:
    lines = "".join(
        f"{name} | {clock.today()} | {report} | {digest} | {_LOGGED[state]}\n" for name, digest, state in states
    )
    change.append_lines(diaries.LOG, lines, undoable)


def conclude(
    change: Change, diary: Diary, ledger: Ledger, project: str, learned: list[dict[str, Any]]
) -> dict[str, Any]:
    """After a page: reports what it taught, and logs the entries that have no unread lead left."""
    unread = leads.unread(diary, ledger, "project = ?", project)
    names = {passage.entry for passage in unread}
    # An entry that grew since code read it must still be read by code.
    awaiting = diary.listed(f"reflected = '{AWAITING}' AND project = ?", project)
    states = [(listed, DONE) for listed in awaiting if listed["name"] not in names]
    return {
        "entries": [f"diary/{listed['name']}" for listed, _ in states],
        "report": _record(change, states, learned, "Claude") if states or learned else None,
        "remaining": len(unread),
    }


def finish(store: Store, names: list[str]) -> dict[str, Any]:
    """Marks all of these entries' leads as read."""
    diary = Diary(store)
    done = [diary.resolve(name) for name in names]
    with Change(store, "reflect") as change:
        ledger = Ledger(store)
        for listed in done:
            ledger.note_read(change, [one.mark for one in leads.unread(diary, ledger, "name = ?", listed["name"])])
        read = [(listed, DONE) for listed in done if listed["reflected"] != NEW]
        report = _record(change, read, [], "Claude") if read else None
    return {"entries": [f"diary/{listed['name']}" for listed, _ in read], "report": report, "files": change.written}
