"""Replays guards over past tool calls."""

import contextlib
import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from claude_memory.claude_code import corpus, transcripts
from claude_memory.errors import BadInput
from claude_memory.models import Guard, View
from claude_memory.recall import guards
from claude_memory.store import entry
from claude_memory.store import project as projects
from claude_memory.store.catalog import Catalog
from claude_memory.store.home import Store
from claude_memory.text import globs, plain, redact

_EXAMPLES = 5


class Watch(NamedTuple):
    guard: Guard
    projects: tuple[str, ...]  # none means every project


class Hit(NamedTuple):
    """A call that a guard concerns."""

    id: str
    call: str
    session: str
    at: str
    fired: bool
    outcome: str
    text: str


class Replayed(NamedTuple):
    session: str
    project: str
    updated: str
    hits: list[Hit]


def projects_of(store: Store, view: View) -> tuple[str, ...]:
    own = view.get("project") or (store.project_key if view.get("checked_in") else None)
    return () if not own else tuple(store.scopes[1:]) if own in store.scopes else (own,)


@cache
def _place(folder: str) -> tuple[str, str]:
    found = projects.find(folder) if folder else None
    return (found.key, found.root) if found else (projects.key_for(folder) or "", folder)


def _replay(watched: dict[str, Watch], prepared: dict[str, list[tuple[str, str]]], path: str) -> Replayed:
    wants_content = any("content" in watch.guard for watch in watched.values())
    transcript = transcripts.read(path, words=False, content=wants_content, loads=corpus.fast_loads())
    hits, passed = [], set[str]()
    for call in transcript.events:
        key, root = _place(call.cwd)
        here = {
            identifier: watch.guard
            for identifier, watch in watched.items()
            if not watch.projects or key in watch.projects
        }
        verdicts: dict[str, bool] = {}
        text = call.text
        if call.tool == "Bash":
            command = guards.Command(text)
            verdicts = {
                one: guards.stops_command(guard, command, passed)
                for one, guard in here.items()
                if guards.concerns(guard, command)
            }
            passed |= {
                guard["requires"]
                for guard in here.values()
                if "requires" in guard and call.outcome == "ok" and command.proves(guard["requires"])
            }
        elif call.tool in transcripts.WRITING_TOOLS:
            passed = passed if call.outcome != "ok" else set()
            text = text.removeprefix(os.path.join(root, "")).replace(os.sep, "/").lstrip("/")
            for one, guard in here.items():
                if not guard.get("command") and (not prepared[one] or globs.matches(prepared[one], text)):
                    with contextlib.suppress(TimeoutError):
                        verdicts[one] = guards.stops_content(guard, call.content)
        hits += [
            Hit(
                one,
                call.uuid,
                transcript.session,
                entry.moment(call.at),
                fired,
                call.outcome,
                text[:2000] if fired else "",
            )
            for one, fired in verdicts.items()
        ]
    return Replayed(transcript.session, _place(transcript.cwd)[0], entry.moment(transcript.updated), hits)


def replay(watched: dict[str, Watch], paths: list[str] | None = None) -> Iterator[Replayed]:
    """A call that a fork copied is given once."""
    prepared = {identifier: globs.prepare(watch.guard.get("paths", [])) for identifier, watch in watched.items()}
    seen: set[tuple[str, str]] = set()
    for result in corpus.each(partial(_replay, watched, prepared), corpus.find(paths)):
        hits = [hit for hit in result.hits if not hit.call or (hit.id, hit.call) not in seen]
        seen.update((hit.id, hit.call) for hit in hits)
        yield result._replace(hits=hits)


def summaries(watched: dict[str, Watch], paths: list[str] | None = None) -> dict[str, dict[str, Any]]:
    results = list(replay(watched, paths))
    found = {}
    for identifier, watch in watched.items():
        hits = [hit for result in results for hit in result.hits if hit.id == identifier]
        fired = sorted((hit for hit in hits if hit.fired), key=lambda hit: hit.at, reverse=True)
        examples = {plain.line(redact.text(hit.text), 200): hit for hit in fired[:200]}
        found[identifier] = {
            "sessions": len(
                {
                    result.session
                    for result in results
                    if result.updated and (not watch.projects or result.project in watch.projects)
                }
            ),
            "concerned": len(hits),
            "fired": len(fired),
            "fired_in_sessions": len({hit.session for hit in fired}),
            "examples": [
                {"at": hit.at, "session": hit.session, "call": text, "outcome": hit.outcome}
                for text, hit in list(examples.items())[:_EXAMPLES]
            ],
        }
    return found


def backtest(
    store: Store, identifier: str, proposed: Guard | None = None, paths: list[str] | None = None
) -> dict[str, Any]:
    view = Catalog(store).resolve(identifier)
    guard = proposed or view.get("guard")
    if not guard:
        raise BadInput(
            f"{view['id'][:8]} has no guard. Try one out: `claude-memory backtest {view['id'][:8]} --command '...'`."
        )
    summary = summaries({view["id"]: Watch(guard, projects_of(store, view))}, paths)[view["id"]]
    return {"id": view["id"], "rule": view["pattern"], "guard": guard, "description": guards.describe(guard), **summary}
