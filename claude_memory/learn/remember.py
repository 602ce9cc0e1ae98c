"""Adds a pattern for any door: resolves its source, and checks its quote against the user's own words."""

import os
import re
import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from claude_memory.core import clock, limits, projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, guards_of
from claude_memory.diary import notes
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, moment
from claude_memory.guards import guarding, replay
from claude_memory.learn import quotes, saving
from claude_memory.patterns import adding, editing, evidence
from claude_memory.recall import search, search_terms
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.index import full_text
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import Listing
from claude_memory.store.receipt import Receipt, receipt
from claude_memory.store.session import Session
from claude_memory.store.store import Store
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import plain, redact, terms

_TRIAL_BYTES = 20 * limits.MB  # Claude is waiting
NOT_RECORDED = "`hooks_off` has `capture`, which leaves no prompts to check a quote against"
MAX_SIMILAR = 5
_CANDIDATES = 40
_POSTINGS = 8_000
_SHARED_TERMS = 0.4
_CLOSE_IN_MEANING = 0.5
_EVERYDAY = frozenset(terms.of_query("always never use prefer avoid"))


@dataclass
class Lesson:
    text: str
    fields: dict[str, Any] = field(default_factory=dict)
    scope: str | None = None  # "global" or "project"
    source: str | None = None
    quote: str | None = None
    claim: bool = False
    same_as: str | None = None
    supersedes: list[str] = field(default_factory=list)
    alongside: list[str] = field(default_factory=list)


class Remembered(NamedTuple):
    outcome: adding.Outcome
    pattern: Memory
    in_force: bool
    quote_found: bool | None
    objection: str  # why it is only a claim, if that was not asked for
    replaced: list[Memory]
    left_alone: list[str]
    similar: list[Memory]
    conflicts: list[Memory]  # that it may contradict, with no link to say how
    exception_to: list[Memory]  # wider ones, which give way wherever this holds
    back_in_force: list[Memory]  # wider ones, to which only what it replaced was an exception
    backtest: replay.Trial | None
    guard_warning: str
    receipt: Receipt


def remember(store: Store, lesson: Lesson, dry_run: bool = False) -> Remembered:
    if lesson.same_as and lesson.supersedes:
        raise BadInput("Give --same-as or --supersedes, not both.")
    guarding.refuse_firm(store, guards_of(lesson.fields))
    fields, warning = dict(lesson.fields), ""
    if "guard" in fields:
        fields["guard"], warning = guarding.as_stored(fields["guard"], store.actor.is_agent)
    lesson = replace(lesson, text=adding.clean_text(lesson.text), fields=fields)
    listed, said, seen, objection = _cited(store, lesson)
    if objection == quotes.NOT_SAID and lesson.source == store.session:
        time.sleep(store.client.transcripts.LAG_SECONDS)
        listed, said, seen, objection = _cited(store, lesson)
    # Only a fresh word from the user brings back what was retired.
    seen.revives = not seen.claim and not (listed and clock.days_since(seen.at) > 1)
    if listed and Tombstones(store).cover(lesson.text, seen.at):
        raise BadInput("This was purged, so it is not learned again from that session. Nothing was saved.")
    with Change(store, "add-pattern", dry_run) as change:
        draft = _draft(change, lesson, seen, _project(store, lesson, listed, said))
        saved = saving.save(change, draft)
        if seen.is_agreed:
            evidence.note_agreement(change, saved.id)
        moves = [*saved.moves, *publish_changed(change)]
        result = _result(change, lesson, draft, saved, objection, warning)
    if not dry_run:
        _leave_news(change, result, is_quoted=bool(seen.quote))
    return _with_effect(change, lesson, result._replace(receipt=receipt(change, moves)))


def _draft(change: Change, lesson: Lesson, seen: adding.Seen, project: str | None) -> saving.Draft:
    superseded = [change.catalog.resolve(name) for name in lesson.supersedes]
    alongside = [change.catalog.resolve(name).id for name in lesson.alongside]
    if any(old.id in alongside for old in superseded):
        raise BadInput("Give a rule to --supersedes or to --alongside, not both. Nothing was saved.")
    if superseded and not project and not lesson.scope:
        project = superseded[0].project  # It was typed outside any project.
    inherited: dict[str, Any] = dict(superseded[0].fields) if superseded else {}
    return saving.Draft(
        lesson.text,
        project,
        seen,
        fields={name: value for name, value in editing.resolved(change, lesson.fields).items() if value is not None},
        if_new={name: value for name, value in inherited.items() if name in ("category", "kind")},
        same_as=change.catalog.resolve(lesson.same_as).id if lesson.same_as else None,
        supersedes=[old.id for old in superseded],
        alongside=alongside,
        is_made_global=lesson.scope == "global",
    )


def _result(
    change: Change, lesson: Lesson, draft: saving.Draft, saved: saving.Saved, objection: str, warning: str
) -> Remembered:
    """Without what the end of the change adds."""
    memory = change.catalog.resolve(saved.id)
    return Remembered(
        outcome=saved.outcome,
        pattern=memory,
        in_force=memory.is_in_force,
        quote_found=None if lesson.quote is None else draft.seen.quote is not None,
        objection=objection,
        replaced=[old for old in change.catalog.memories(draft.supersedes) if not old.is_active],
        left_alone=list(saved.left_alone),
        similar=[],
        conflicts=list(saved.rivals),
        exception_to=[],
        back_in_force=[],
        backtest=None,
        guard_warning=warning,
        receipt=Receipt([], []),
    )


def _with_effect(change: Change, lesson: Lesson, result: Remembered) -> Remembered:
    if change.dry_run:
        return result
    catalog, memory = change.catalog, result.pattern

    def caused(cause: str) -> list[Memory]:
        return catalog.memories(other.id for other in change.differences if other.cause == cause)

    excepted = caused("excepted")
    related = [memory.id, *(other.id for other in (*result.conflicts, *excepted)), *memory.fields.get("alongside", ())]
    is_guard_new = "guard" in lesson.fields and memory.guards
    return result._replace(
        similar=_similar_to(catalog, lesson.text, exclude=related),
        exception_to=excepted,
        back_in_force=[other for other in caused("resumed") if other.id != memory.id],
        backtest=replay.try_new_guard(change.store, memory, _TRIAL_BYTES) if is_guard_new else None,
    )


def _leave_news(change: Change, result: Remembered, is_quoted: bool) -> None:
    """For the "Learned" line, which the session's next hook shows."""
    if session := change.store.session:
        is_users = is_quoted or result.pattern.fields.get("doubt") not in (None, saving.GOES_AGAINST_A_RULE)
        has_news = is_users and (result.outcome != "unchanged" or change.differences)
        Session(change.store, session).note_saved(
            result.pattern.id, result.outcome if has_news else "", change.differences
        )


def _cited(store: Store, lesson: Lesson) -> tuple[Listing | None, Line | None, adding.Seen, str]:
    """The lesson's diary entry and quoted line, if any; the sighting; and why it is a claim, if that was not asked."""
    listed, found, seen = None, None, _unlisted(lesson.source)
    if lesson.source:
        diary = Diary(store)
        listed = diary.find(lesson.source)
        if lesson.quote:
            notes.catch_up(store, listed.session if listed else lesson.source.removeprefix("session:"))
            listed = diary.find(lesson.source)
        if listed:
            seen = sighting(diary, listed)
        if listed and lesson.quote:
            details = quotes.details(lesson.fields)
            found = quotes.find(
                quotes.prompts_of(diary, listed), lesson.quote, lesson.text, details, "until" in lesson.fields
            )
    if lesson.quote is None:
        objection = "no --quote was given" if store.actor.is_agent and not lesson.claim else ""
    elif not found:
        objection = quotes.NOT_SAID if store.is_on("capture") else NOT_RECORDED
    elif found.doubt and not store.actor.has_consent:
        objection = seen.doubt = found.doubt
    else:
        objection = ""
    seen.claim = lesson.claim or bool(objection)
    if seen.claim:
        seen.at = clock.stamp()  # The claim is made now, however old its source.
    elif found:
        seen.quote, seen.at, seen.is_agreed = found.text, moment(found.line.at) or seen.at, bool(found.doubt)
    return listed, found.line if found else None, seen, objection


def _project(store: Store, lesson: Lesson, listed: Listing | None, said: Line | None) -> str | None:
    if lesson.scope == "global":
        return None
    is_said_here = lesson.source == store.session and store.checkout
    if is_said_here and said and not lesson.scope:
        is_said_here = False  # The quote tells where, and the session may have moved on since.
    if listed and not is_said_here and (project := project_of(listed, said)):
        return project
    if lesson.scope == "project" and not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")
    is_opted_in = store.checkout and store.checkout.opted_in
    is_local = lesson.scope or lesson.supersedes or listed or store.actor.is_agent or is_opted_in
    return store.project_key if is_local else None


def project_of(listed: Listing, line: Line | None) -> str | None:
    """Words belong to the project in which they were said."""
    return projects.named(line.project) if line and line.project else listed.project or None


def sighting(diary: Diary, listed: Listing) -> adding.Seen:
    """One session is one occurrence, by whichever name it is cited."""
    session = listed.session
    aliases = [f"diary/{other.name}" for other in diary.of_session(session)] + (
        [f"session:{session}", session] if session else []
    )
    return adding.Seen(listed.source, [*aliases, listed.name], min(listed.updated or clock.stamp(), clock.stamp()))


def _unlisted(source: str | None) -> adding.Seen:
    source = plain.line(redact.text(source or ""), 300)
    if re.fullmatch(r"[0-9a-f-]{36}", source):
        return adding.Seen(f"session:{source}", [source])
    return adding.Seen(
        source or None,
        [os.path.basename(source), f"diary/{os.path.basename(source)}"] if source.endswith(".md") else [],
    )


def _similar_to(catalog: Catalog, text: str, exclude: list[str]) -> list[Memory]:
    own = set(terms.of_query(text)) - _EVERYDAY
    candidates = full_text.found(catalog, search_terms.rarest(catalog.db.frequencies(own), _POSTINGS), _CANDIDATES)
    closeness: dict[str, float] = {}
    if search.by_meaning():
        from claude_memory.recall import semantic

        closeness = semantic.nearest(catalog, text, MAX_SIMILAR + 1)
    found = []
    by_id = {memory.id: memory for memory in (*candidates, *catalog.memories(closeness)) if memory.id not in exclude}
    for memory in by_id.values():
        theirs = set(terms.of_query(memory.text)) - _EVERYDAY
        shared = 2 * len(own & theirs) / (len(own) + len(theirs) or 1)
        meaning = closeness.get(memory.id, 0.0)
        memory.score = round(max(shared, meaning), 3)
        if shared >= _SHARED_TERMS or meaning >= _CLOSE_IN_MEANING:
            found.append(memory)
    return sorted(found, key=lambda memory: -(memory.score or 0))[:MAX_SIMILAR]
