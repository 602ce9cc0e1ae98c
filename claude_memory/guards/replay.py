"""Replays guards over past tool calls."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from claude_memory.claude_code import corpus, transcripts
from claude_memory.core import projects
from claude_memory.core.calls import SHELL_TOOLS, WRITING_TOOLS, ToolCall
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Guard
from claude_memory.guards import describing
from claude_memory.guards.evaluator import Judge, Verdict, names_of
from claude_memory.index.catalog import Catalog
from claude_memory.store import entry
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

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


def projects_of(store: Store, memory: Memory) -> tuple[str, ...]:
    own = memory.project or (store.project_key if memory.is_checked_in else None)
    return () if not own else tuple(store.scopes[1:]) if own in store.scopes else (own,)


@cache
def _place(folder: str) -> tuple[str, str]:
    found = projects.find(folder) if folder else None
    return (found.key, found.root) if found else (projects.key_for(folder) or "", folder)


def _as_call(event: transcripts.Event) -> ToolCall:
    if event.tool in SHELL_TOOLS:
        return ToolCall(event.tool, event.cwd, command=event.text)
    return ToolCall(
        event.tool, event.cwd, path=event.text if event.tool in WRITING_TOOLS else "", content=event.content
    )


def _replay(watched: dict[str, Watch], path: str) -> Replayed:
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
        judge = Judge(_as_call(call), root or None, passed)
        judged = {one: judge.verdict(guard, is_local=bool(watched[one].projects)) for one, guard in here.items()}
        verdicts = {
            one: verdict is Verdict.FIRED for one, verdict in judged.items() if verdict is not Verdict.UNCONCERNED
        }
        text = "".join(names_of(judge.call, root or None, only_inside=False)[:1]) or call.text
        if call.outcome == "ok":
            passed = set() if call.tool in WRITING_TOOLS else passed | judge.proves(list(here.values()))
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
    seen: set[tuple[str, str]] = set()
    for result in corpus.each(partial(_replay, watched), corpus.find(paths)):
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
    memory = Catalog(store).resolve(identifier)
    guard = proposed or memory.fields.get("guard")
    if not guard:
        raise BadInput(
            f"{memory.short} has no guard. Try one out: `claude-memory backtest {memory.short} --command '...'`."
        )
    summary = summaries({memory.id: Watch(guard, projects_of(store, memory))}, paths)[memory.id]
    return {"id": memory.id, "rule": memory.text, "guard": guard, "description": describing.describe(guard), **summary}
