"""Adds a pattern for any door: resolves its source, and checks its quote against the user's own words."""

import os
import re
import time
from dataclasses import dataclass, field
from typing import Any

from claude_memory import clock
from claude_memory.claude_code import locations
from claude_memory.diary import notes
from claude_memory.errors import BadInput
from claude_memory.patterns import adding, editing
from claude_memory.patterns.related import related
from claude_memory.rules import membership
from claude_memory.rules.moves import Move
from claude_memory.rules.publish import publish_changed
from claude_memory.store.change import Change
from claude_memory.store.diary import Diary, Listed
from claude_memory.store.entry import NEWLINE, Entry, Line, moment
from claude_memory.store.home import Store
from claude_memory.store.tombstones import Tombstones
from claude_memory.text import plain, redact, terms

_NEGATION = re.compile(r"\b(?:not|never|avoid|stop)\b|n['’]t\b", re.IGNORECASE)
_NEGATED = re.compile(rf"(?:{_NEGATION.pattern})(?: \w+){{0,2}} $")
_TRANSCRIPT_LAG_SECONDS = 0.5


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


def remember(store: Store, lesson: Lesson) -> dict[str, Any]:
    if lesson.same_as and lesson.supersedes:
        raise BadInput("Give --same-as or --supersedes, not both.")
    lesson.text = adding.clean_text(lesson.text)
    listed, seen = _cited(store, lesson)
    if lesson.quote and not seen.quote and lesson.source == locations.current_session():
        # The client writes its transcript a moment after it has sent the prompt.
        time.sleep(_TRANSCRIPT_LAG_SECONDS)
        listed, seen = _cited(store, lesson)
    # Only a fresh word from the user brings back what was retired.
    seen.revives = not seen.claim and not (listed and clock.days_since(seen.at) > 1)
    if listed and Tombstones(store).cover(lesson.text, seen.at):
        raise BadInput("This was purged, so it is not learned again from that session. Nothing was saved.")
    with Change(store, "add-pattern") as change:
        old = membership.local(change, lesson.supersedes) if lesson.supersedes else None
        project = old.get("project") if old and not lesson.scope else _project(store, lesson.scope, listed)
        inherited = {name: value for name, value in (old or {}).items() if name in ("category", "kind")}
        fields = inherited | editing.resolved(change, lesson.fields)
        outcome, pattern = adding.add(change, lesson.text, project, seen, fields, lesson.same_as)
        moves: list[Move] = editing.replace(change, old, pattern) if old else []
        moves += publish_changed(change)
    similar, opposing = related(change.catalog, lesson.text, pattern["id"])
    checked = {} if lesson.quote is None else {"quote_found": seen.quote is not None}
    return {
        "outcome": outcome,
        **editing.result(change, pattern["id"], moves),
        "similar": similar,
        "conflicts": opposing,
        **checked,
    }


def _cited(store: Store, lesson: Lesson) -> tuple[Listed | None, adding.Seen]:
    """The lesson's diary entry, if it has one, and the sighting. It is a claim unless its quote is found."""
    listed, said, seen = None, None, _unlisted(lesson.source)
    if lesson.source:
        diary = Diary(store)
        listed = diary.find(lesson.source)
        if lesson.quote:
            notes.catch_up(store, listed["session"] if listed else lesson.source.removeprefix("session:"))
            listed = diary.find(lesson.source)
        if listed:
            seen = sighting(diary, listed)
            entries = diary.of_session(listed["session"]) or [listed]
            said = lesson.quote and find_quote([diary.read(one["name"]) for one in entries], lesson.quote, lesson.text)
    seen.claim = lesson.claim or (lesson.quote is not None and not said)
    if said and lesson.quote:
        seen.quote, seen.at = plain.line(redact.text(lesson.quote), 500), moment(said.at) or seen.at
    return listed, seen


def _project(store: Store, scope: str | None, listed: Listed | None) -> str | None:
    if scope == "global":
        return None
    if listed and listed["project"]:
        return str(listed["project"])
    if scope == "project" and not store.project:
        raise BadInput(
            f"{store.folder} is not in a git repository. Run this inside the project, or leave out --project."
        )
    return store.project_key if scope or (store.project and store.project.opted_in) else None


def sighting(diary: Diary, listed: Listed) -> adding.Seen:
    """One session is one occurrence, by whichever name it is cited."""
    session = listed["session"]
    aliases = [f"diary/{other['name']}" for other in diary.of_session(session)] + (
        [f"session:{session}", session] if session else []
    )
    return adding.Seen(
        f"diary/{listed['name']}", [*aliases, listed["name"]], min(listed["updated"] or clock.stamp(), clock.stamp())
    )


def _unlisted(source: str | None) -> adding.Seen:
    source = plain.line(redact.text(source or ""), 300)
    if re.fullmatch(r"[0-9a-f-]{36}", source):
        return adding.Seen(f"session:{source}", [source])
    return adding.Seen(
        source or None,
        [os.path.basename(source), f"diary/{os.path.basename(source)}"] if source.endswith(".md") else [],
    )


def _comparable(text: str) -> str:
    flat = text.replace(NEWLINE, " ").translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'})
    return " ".join(flat.casefold().split()).strip(" .!\"'")


def find_quote(entries: list[Entry], quote: str, lesson: str) -> Line | None:
    """The user's line that holds the quote, as whole words and not cut loose from a negation.

    A scrap such as "is available" is in any session, so it counts only if it shares a word with the lesson.
    """
    wanted = _comparable(redact.text(quote))
    own = set(terms.of_query(wanted))
    if not wanted or (len(own) < 2 and not own & set(terms.of_query(lesson))):
        return None
    edges = ("", "") if terms.unspaced(wanted[0]) else (r"(?<!\w)", r"(?!\w)")
    expression = re.compile(re.escape(wanted).join(edges))
    for line in (line for entry in entries for line in entry.words):
        for found in expression.finditer(text := _comparable(line.text)):
            if not _NEGATED.search(text[: found.start()]) or _NEGATION.search(lesson):
                return line
    return None
