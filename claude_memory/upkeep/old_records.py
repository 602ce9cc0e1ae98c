"""Finds what earlier releases stored that is not in force today, and makes each a claim that the user can confirm."""

from __future__ import annotations

import contextlib
import json
import os
import re
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from claude_memory.core import actor, files
from claude_memory.core.memory import is_users_own
from claude_memory.core.reach import Reach
from claude_memory.diary import capture, entry
from claude_memory.diary.diary import Diary
from claude_memory.guards.watchlist import Watchlist
from claude_memory.store import history
from claude_memory.store.index import freshness, rows
from claude_memory.store.index.entries import PENDING, Entries, Listing
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern
    from claude_memory.store.change import Change

_AGENTS = (actor.CLAUDE.name, actor.MCP_CLIENT.name, "agent")


def hold_back(store: Store) -> list[str]:
    """Makes such records claims, and returns the ids of those that now wait for the user to confirm them."""
    past = _Origins(store)
    with store:
        suspects = [one["id"] for one in _lines_to_look_at(store) if _was_promoted(one) or past.doubt_about(one)]
        if not suspects:
            return []
        from claude_memory.store.change import Change

        with Change(store, None) as change:
            patterns = filter(None, map(change.stored, suspects))
            upgraded = [new for old in patterns if (new := _upgraded(change, past, old)) != old]
            for pattern in upgraded:
                change.restate(pattern)
    return [one["id"] for one in upgraded if "doubt" in one]


def _lines_to_look_at(store: Store) -> list[Any]:
    lines = (files.read(store.patterns_file) or b"").split(b"\n")
    telling = re.compile(rb'"(?:promoted_at|auto_memory|evidence|quote)"')
    ids = []
    for line in filter(telling.search, lines):
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            ids.append(str(json.loads(line)["id"]))
    # The index has them as they were validated.
    return [pattern for key in ids if (pattern := rows.pattern(freshness.current(store), key))]


def _was_promoted(pattern: Pattern) -> bool:
    """Whether it was promoted by a release in which a pattern was out of force once its rule was gone."""
    return "promoted_at" in pattern and "shared_with" not in pattern


def _upgraded(change: Change, past: _Origins, pattern: Pattern) -> Pattern:
    from claude_memory.rules import in_git, membership

    holder = next(iter(membership.holders(change, pattern)), None)
    doubt = "" if holder else past.doubt_about(pattern)
    if _was_promoted(pattern):
        project = pattern.get("project")
        repository = change.store.checkout_of(project) if project else None
        if project and not (holder or repository or project == change.store.project_key):
            return pattern  # Only its repository can tell.
        may_wait = repository and not holder and not past.was_demoted(pattern)
        is_pending = may_wait and repository and not in_git.dropped(repository, {pattern["id"]: pattern["pattern"]})
        is_gone = not (holder or is_pending)
        if is_gone and pattern["active"] and is_users_own(pattern) and not pattern.get("adopted"):
            doubt = "it was demoted, or dropped in review"
        is_shared = holder.root if holder else not is_gone
        pattern = pattern | {"shared_with": "team" if is_shared else "nobody"}
    return pattern | {"status": "claim", "doubt": doubt} if doubt else pattern


class _Origins:
    """What history, the diary and the transcripts say of how a pattern came into force."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.scripted_in = cache(self._scripted_in)

    def doubt_about(self, pattern: Pattern) -> str:
        evidence = pattern.get("evidence", [])
        if not pattern["active"] or not is_users_own(pattern) or any(one.get("by") not in _AGENTS for one in evidence):
            return ""
        if "shared_with" in pattern:
            return ""  # The user has made a rule of it.
        sightings = pattern.get("sightings", [])
        if "in_force_since" in pattern and any(one["kind"] == "user_confirmation" for one in evidence):
            return ""
        if evidence and "in_force_since" not in pattern and not any("quote" in seen for seen in sightings):
            was_claim = pattern.get("status") == "evidence" or self._as_added(pattern).get("status") == "claim"
            return "only Claude has verified it" if was_claim else ""
        if "auto_memory" in pattern and "auto_memory" in self._as_added(pattern):
            return "it was copied from Claude's auto memory"
        if sightings and all(self._is_scripted(seen.get("source", ""), seen.get("quote", "")) for seen in sightings):
            is_first_seen_there = pattern["occurrences"] <= len(sightings)
            return "it was said in an unattended run" if is_first_seen_there else ""
        return ""

    def was_demoted(self, pattern: Pattern) -> bool:
        from claude_memory.store import history

        records = history.newest_first(self._store, pattern["id"])
        latest = next((step for one in records for step in one["rules"] if step["id"] == pattern["id"]), None)
        return latest is not None and not latest["after"]

    def _as_added(self, pattern: Pattern) -> Any:
        from claude_memory.store import history

        records = history.newest_first(self._store, pattern["id"])
        added = [
            step["after"]
            for one in records
            for step in one["patterns"]
            if step["id"] == pattern["id"] and not step["before"]
        ]
        return added[-1] if added else pattern

    @cached_property
    def _diary(self) -> Diary:
        return Diary(self._store)

    @cached_property
    def _transcripts(self) -> dict[str, str]:
        transcripts = self._store.client.transcripts
        return {transcripts.session_of(path): path for path in transcripts.find(subagents=False)}

    def _is_scripted(self, source: str, quote: str) -> bool:
        from claude_memory.learn import quotes

        listed = self._diary.find(source) if source and quote and self._transcripts else None
        prompts = self.scripted_in(listed) if listed else []
        return any(quotes.comparable(quote) in quotes.comparable(line.text) for line in prompts)

    def _scripted_in(self, listed: Listing) -> list[entry.Line]:
        path = self._transcripts.get(listed.session)
        if not path or not self._store.client.transcripts.may_be_scripted(path):
            return []
        lines = capture.digested(self._store.client, path, capture.Start()).lines
        return [line for line in lines if line.mark and self._store.is_scripted(line.scripted_by)]


def mark_scripted_prompts(store: Store) -> None:
    """Marks the prompts of unattended runs as a script's. Earlier releases recorded them as the user's words."""
    past, diary = _Origins(store), Diary(store)
    for listed in diary.select(Entries(all_projects=True, states=PENDING, only_attended=True)):
        if marks := {line.mark for line in past.scripted_in(listed)}:
            with store:
                seen = files.fingerprint(os.path.join(diary.folder, listed.name))
                text = entry.as_scripted(diary.raw(listed.name).decode(errors="surrogateescape"), marks)
                diary.save({listed.name: text.encode(errors="surrogateescape")}, {listed.name: seen})


def narrowed(store: Store) -> list[str]:
    """The ids of patterns whose guards held everywhere when they were set, and now keep to the pattern's paths."""
    ids = [one.id for one in Watchlist(store).memories() if any(Reach.of_guard(guard).paths for guard in one.guards)]
    records = {key: list(history.newest_first(store, key)) for key in ids}
    return [key for key, past in records.items() if past and not any("release" in one for one in past)]
