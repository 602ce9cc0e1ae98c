"""Adds a pattern for any door: resolves its source, and checks its quote against the user's own words."""

import os
import re
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from claude_memory.core import clock, limits, projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, guards_of
from claude_memory.diary import notes
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Line, moment
from claude_memory.guards import exceptions, guarding, replay
from claude_memory.learn import quotes, saving
from claude_memory.patterns import adding, editing, evidence
from claude_memory.recall import delivery, search, search_terms
from claude_memory.rules import membership, scopes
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
    supersedes: str | None = None


class Remembered(NamedTuple):
    outcome: adding.Outcome
    pattern: Memory
    in_force: bool
    quote_found: bool | None
    objection: str  # why it is only a claim, if that was not asked for
    replaced: list[Memory]
    left_alone: list[str]
    similar: list[Memory]
    conflicts: list[Memory]
    exception_to: list[Memory]  # wider ones, which give way wherever this holds
    back_in_force: list[Memory]  # wider ones, to which only what it replaced was an exception
    held_up_by: list[Memory]  # wider ones, whose ask or deny guards do not
    backtest: replay.Trial | None
    guard_warning: str
    receipt: Receipt


def remember(store: Store, lesson: Lesson) -> Remembered:
    if lesson.same_as and lesson.supersedes:
        raise BadInput("Give --same-as or --supersedes, not both.")
    guarding.refuse_firm(store, guards_of(lesson.fields))
    warning = ""
    if "guard" in lesson.fields:
        lesson.fields["guard"], warning = guarding.as_stored(lesson.fields["guard"], store.actor.is_agent)
    lesson.text = adding.clean_text(lesson.text)
    listed, said, seen, objection = _cited(store, lesson)
    if objection == quotes.NOT_SAID and lesson.source == store.client.session():
        time.sleep(store.client.transcripts.LAG_SECONDS)
        listed, said, seen, objection = _cited(store, lesson)
    # Only a fresh word from the user brings back what was retired.
    seen.revives = not seen.claim and not (listed and clock.days_since(seen.at) > 1)
    if listed and Tombstones(store).cover(lesson.text, seen.at):
        raise BadInput("This was purged, so it is not learned again from that session. Nothing was saved.")
    with Change(store, "add-pattern") as change:
        old = change.catalog.resolve(lesson.supersedes) if lesson.supersedes else None
        if old and not lesson.scope:
            project = membership.local(change, old.id).get("project")
        else:
            project = _project(store, lesson, listed, said)
        if lesson.scope == "global" and not seen.claim and store.actor.speaks_for_user:
            _widen_twin(change, lesson.text)
        known = lesson.same_as or saving.known(change, lesson.text, project, seen)
        known = known or saving.earlier_try(change, lesson.text, project, seen)
        inherited = {name: value for name, value in old.fields.items() if name in ("category", "kind")} if old else {}
        fields = ({} if known else inherited) | editing.resolved(change, lesson.fields)
        saved = saving.save(change, lesson.text, project, seen, fields, known)
        if seen.is_agreed:
            saved = saved._replace(pattern=evidence.note_agreement(change, saved.pattern))
        if lesson.scope == "global" and store.actor.speaks_for_user and "project" not in saved.pattern:
            saved = saved._replace(pattern=scopes.absorbing(change, saved.pattern, change.catalog.projects()))
        replaced, moves = saved.replaced, []
        # A pattern that has just been made global does not replace itself.
        if old and old.id not in [memory.id for memory in replaced] and not (lesson.scope and old.id == known):
            moves = editing.prevail(change, membership.local(change, old.id), saved.pattern)
            replaced = replaced if change.catalog.resolve(old.id).is_active else [*replaced, old]
        moves += publish_changed(change)
    identifier = saved.pattern["id"]
    if session := store.client.session():
        has_news = (seen.quote or "doubt" in saved.pattern) and (saved.outcome != "unchanged" or replaced)
        Session(store, session).note_saved(identifier, saved.outcome if has_news else "")
    opposing = change.catalog.opposing(lesson.text, identifier)
    memory = change.catalog.resolve(identifier)
    is_in_force = memory.is_in_force and not delivery.outranked(change.catalog, [memory])
    excepted = exceptions.made_by(change.catalog, memory)
    formerly = {one.fields.get("exception_to", "") for one in replaced} - {one.id for one in excepted}
    quote_found = None if lesson.quote is None else seen.quote is not None
    return Remembered(
        outcome=saved.outcome,
        pattern=memory,
        in_force=is_in_force,
        quote_found=quote_found,
        objection=objection,
        replaced=replaced,
        left_alone=saved.left_alone,
        similar=_similar_to(
            change.catalog, lesson.text, exclude=[identifier, *(one.id for one in opposing + excepted)]
        ),
        conflicts=[one for one in opposing if one.id not in [wide.id for wide in excepted]],
        exception_to=excepted,
        back_in_force=[one for one in change.catalog.memories(sorted(formerly)) if one.is_in_force],
        held_up_by=exceptions.held_up_by(store, memory),
        backtest=replay.try_new_guard(store, memory, _TRIAL_BYTES)
        if "guard" in lesson.fields and memory.guards
        else None,
        guard_warning=warning,
        receipt=receipt(change, moves),
    )


def _widen_twin(change: Change, text: str) -> None:
    """ "That goes for every project": the pattern keeps its guards and its past."""
    here = [one for one in change.catalog.worded(text, change.store.scopes[1:]) if one.is_in_force]
    for twin in here[:1]:
        scopes.to_global(change, membership.local(change, twin.id))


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
    is_said_here = lesson.source == store.client.session() and store.checkout
    if is_said_here and said and not lesson.scope:
        is_said_here = False  # The quote tells where, and the session may have moved on since.
    if listed and not is_said_here and (project := project_of(listed, said)):
        return project
    if lesson.scope == "project" and not store.project_key:
        raise BadInput(f"{store.folder} is not a project. Run this inside the project, or leave out --project.")
    is_local = lesson.scope or listed or store.actor.is_agent or (store.checkout and store.checkout.opted_in)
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
    ids = full_text.rank(catalog, search_terms.rarest(catalog.db.frequencies(own), _POSTINGS), _CANDIDATES)
    closeness: dict[str, float] = {}
    if search.by_meaning():
        from claude_memory.recall import semantic

        closeness = semantic.nearest(catalog, text, MAX_SIMILAR + 1)
    found = []
    for memory in catalog.memories([key for key in {**ids, **closeness} if key not in exclude]):
        theirs = set(terms.of_query(memory.text)) - _EVERYDAY
        shared = 2 * len(own & theirs) / (len(own) + len(theirs) or 1)
        meaning = closeness.get(memory.id, 0.0)
        memory.score = round(max(shared, meaning), 3)
        if shared >= _SHARED_TERMS or meaning >= _CLOSE_IN_MEANING:
            found.append(memory)
    return sorted(found, key=lambda memory: -(memory.score or 0))[:MAX_SIMILAR]
