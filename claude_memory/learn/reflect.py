"""Turns new diary entries into patterns, with no model, and prepares what is left for Claude."""

import os
from collections.abc import Iterator
from typing import Any

from claude_memory import bundled_files, clock, limits
from claude_memory.diary import bullets
from claude_memory.learn import instructions, leads, plainly, quotes, remember
from claude_memory.models import Pattern
from claude_memory.patterns import adding
from claude_memory.patterns.related import related
from claude_memory.rules.publish import publish_changed
from claude_memory.search import lexical
from claude_memory.store import diary as diaries
from claude_memory.store.catalog import Catalog
from claude_memory.store.change import Change
from claude_memory.store.diary import AWAITING, DONE, NEW, Diary, Listed
from claude_memory.store.entry import Entry
from claude_memory.store.home import Store
from claude_memory.store.tombstones import PURGED, Tombstones
from claude_memory.text import plain, redact, terms

BUDGET_CHARACTERS = 16_000


def reflect(store: Store, all_projects: bool = False, dry_run: bool = False) -> dict[str, Any]:
    diary = Diary(store)
    learned: list[dict[str, Any]] = []
    states: list[tuple[Listed, str]] = []
    report = None
    with Change(store, "reflect", dry_run) as change:
        new = diary.listed(f"reflected = '{NEW}' AND {diary.visible(all_projects)}", order="updated, name")
        skipped = [listed["problem"] for listed in new if "problem" in listed]
        readable = [listed for listed in new if "problem" not in listed]
        repeated = leads.repeated_failures(diary.read(listed["name"]) for listed in readable)
        tombstones = Tombstones(store)
        for listed in readable:
            entry = diary.read(listed["name"])
            found = [
                _described(change, listed, saved.outcome, saved.pattern)
                for saved in plainly.learn(change, diary, listed, entry.words)
            ] + [
                _learn(change, listed, text, seen, fields)
                for text, seen, fields in _lessons(diary, listed, entry, skipped)
                if PURGED not in text and not tombstones.cover(text, seen.at)
            ]
            learned += found
            for_claude = any(one["similar"] or one["conflicts"] for one in found) or any(
                lead.kind != "saved" for lead in leads.of(entry, repeated)
            )
            states.append((listed, AWAITING if for_claude else DONE))
        publish_changed(change)
        if states:
            report = _record(change, states, learned, "code")
    diary.refresh()
    return {
        "entries": [f"diary/{listed['name']}" for listed, _ in states],
        "learned": [one for one in learned if one["outcome"] != "unchanged"],
        "skipped": skipped,
        "awaiting": diary.count(f"reflected = '{AWAITING}' AND {diary.visible(all_projects)}"),
        "in_other_projects": diary.count(f"reflected = '{NEW}' AND NOT {diary.visible(all_projects)}"),
        "report": report,
        "files": change.written,
        "dry_run": dry_run,
    }


def _lessons(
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
            yield note.text, seen, {"kind": note.kind}


def _learn(change: Change, listed: Listed, text: str, seen: adding.Seen, fields: dict[str, Any]) -> dict[str, Any]:
    project = listed["project"] or None
    is_known = adding.find_same(change, adding.clean_text(text), project)
    outcome, pattern = adding.add(
        change, text, project, seen, {} if is_known else fields | {"category": instructions.category(text)}
    )
    return _described(change, listed, outcome, pattern)


def _described(change: Change, listed: Listed, outcome: str, pattern: Pattern) -> dict[str, Any]:
    similar, opposing = (
        related(change.catalog, pattern["pattern"], pattern["id"], by_meaning=False) if outcome == "added" else ([], [])
    )
    return {
        "outcome": outcome,
        **{key: pattern.get(key) for key in ("id", "pattern", "occurrences", "status")},
        "source": f"diary/{listed['name']}",
        "similar": [view["id"] for view in similar],
        "conflicts": [view["id"] for view in opposing],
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


def log(change: Change, states: list[tuple[str, str, str]], report: str) -> None:
    known = change.read(change.store.path(diaries.LOG)) or b"\n"
    lines = "".join(f"{name} | {clock.today()} | {report} | {digest} | {state}\n" for name, digest, state in states)
    change.append(diaries.LOG, ("" if known.endswith(b"\n") else "\n") + lines)


def for_claude(store: Store, all_projects: bool = False) -> dict[str, Any]:
    """Entries that await a model, the most promising first, each lead beside the patterns nearest to it."""
    diary = Diary(store)
    waiting = diary.listed(f"reflected = '{AWAITING}' AND {diary.visible(all_projects)}")
    repeated = leads.repeated_failures(diary.read(listed["name"]) for listed in waiting)
    found = [(listed, leads.of(diary.read(listed["name"]), repeated)) for listed in waiting]
    catalog = Catalog(store, all_projects)
    shown: list[dict[str, Any]] = []
    budget = BUDGET_CHARACTERS
    for listed, own in sorted(found, key=lambda pair: -max((lead.promise for lead in pair[1]), default=0)):
        nearest: dict[str, str] = {}
        for lead in own:
            wanted = lexical.rarest(catalog.cache.frequencies(terms.of_query(lead.text)), 5_000)
            for view in catalog.views(list(lexical.rank(catalog, wanted, 3))):
                if not view.get("private") and view.get("project") in (None, listed["project"], *store.scopes):
                    nearest[view["id"][:8]] = plain.line(view["pattern"], 200)
        item = {
            "source": f"diary/{listed['name']}",
            "leads": [{"kind": lead.kind, "text": lead.text} for lead in own],
            "nearest_patterns": dict(list(nearest.items())[:12]),
        }
        budget -= len(str(item))
        if budget < 0 and shown:
            break
        shown.append(item)
    return {"entries": shown, "left_for_later": len(waiting) - len(shown)}


def finish(store: Store, names: list[str]) -> dict[str, Any]:
    """Claude has read these entries. The report lists what now cites them."""
    diary = Diary(store)
    done = [diary.resolve(name) for name in names]
    with Change(store, "reflect") as change:
        catalog = Catalog(store, all_projects=True)
        learned = [
            {"outcome": "holds", "id": view["id"], "pattern": view["pattern"], "source": source}
            for source in (f"diary/{listed['name']}" for listed in done)
            for view in catalog.scan("live AND instr(doc_text, ?)", f'"{source}"')
        ]
        # An entry that grew since code read it must still be read by code.
        read = [(listed, DONE) for listed in done if listed["reflected"] != NEW]
        report = _record(change, read, learned, "Claude") if read else None
    return {"entries": [f"diary/{listed['name']}" for listed, _ in read], "report": report, "files": change.written}
