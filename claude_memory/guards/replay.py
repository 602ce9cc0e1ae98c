"""Replays guards over past tool calls."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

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
_LATEST_CALLS = 200  # among which examples are sought
_CALL_CHARACTERS = 2000


class Watch(NamedTuple):
    guard: Guard
    projects: tuple[str, ...]  # none means every project

    def covers(self, project: str) -> bool:
        return not self.projects or project in self.projects


class Hit(NamedTuple):
    """A call that a guard concerns."""

    id: str
    call: str
    session: str
    at: str
    fired: bool
    outcome: str
    text: str
    folders: tuple[str, ...]  # where it ran, and where it wrote


class Replayed(NamedTuple):
    session: str
    folder: str
    project: str
    updated: str
    hits: list[Hit]


class Example(NamedTuple):
    at: str
    session: str
    call: str
    outcome: str


class Summary(NamedTuple):
    sessions: int
    concerned: int
    fired: int
    fired_in_sessions: int
    examples: list[Example]


class Backtest(NamedTuple):
    id: str
    rule: str
    guard: Guard
    description: str
    sessions: int
    concerned: int
    fired: int
    fired_in_sessions: int
    examples: list[Example]


def projects_of(store: Store, memory: Memory) -> tuple[str, ...]:
    """Where its guard acts. None means everywhere."""
    own = memory.project or (store.project_key if memory.is_checked_in else None)
    if not own:
        return ()
    workspace = tuple(scope for scope in store.scopes if scope)
    return workspace if own in workspace else (own,)


@cache
def _place(folder: str) -> tuple[str, str]:
    """Its project, and that project's root."""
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
    hits: list[Hit] = []
    passed: set[str] = set()
    for event in transcript.events:
        project, root = _place(event.cwd)
        here = {identifier: watch for identifier, watch in watched.items() if watch.covers(project)}
        judge = Judge(_as_call(event), root or None, passed)
        for identifier, watch in here.items():
            verdict = judge.verdict(watch.guard, is_local=bool(watch.projects))
            if verdict is not Verdict.UNCONCERNED:
                hits.append(_hit(identifier, transcript.session, event, judge, verdict is Verdict.FIRED))
        if event.outcome == "ok" and event.tool in WRITING_TOOLS:
            passed = set()
        elif event.outcome == "ok":
            passed |= judge.proves([watch.guard for watch in here.values()])
    project, _ = _place(transcript.cwd)
    return Replayed(transcript.session, transcript.cwd, project, entry.moment(transcript.updated), hits)


def _hit(identifier: str, session: str, event: transcripts.Event, judge: Judge, fired: bool) -> Hit:
    text = ""
    if fired:
        names = names_of(judge.call, judge.root, only_inside=False)
        text = names[0] if names else event.text[:_CALL_CHARACTERS]
    folders = [event.cwd]
    if judge.call.path:
        folders.append(os.path.dirname(os.path.join(event.cwd, judge.call.path)))
    return Hit(identifier, event.uuid, session, entry.moment(event.at), fired, event.outcome, text, tuple(folders))


def replay(store: Store, watched: dict[str, Watch], paths: list[str] | None = None) -> Iterator[Replayed]:
    """A call that a fork copied is given once. Transcripts are not indexed, so excluded projects are dropped here."""
    excludes = cache(store.excludes)
    seen: set[tuple[str, str]] = set()
    for result in corpus.each(partial(_replay, watched), corpus.find(paths)):
        if excludes(result.folder):
            continue
        new = [hit for hit in result.hits if not hit.call or (hit.id, hit.call) not in seen]
        seen.update((hit.id, hit.call) for hit in new)
        yield result._replace(hits=[hit for hit in new if not any(map(excludes, hit.folders))])


def summaries(store: Store, watched: dict[str, Watch], paths: list[str] | None = None) -> dict[str, Summary]:
    results = list(replay(store, watched, paths)) if watched else []
    return {identifier: _summary(identifier, watch, results) for identifier, watch in watched.items()}


def _summary(identifier: str, watch: Watch, results: list[Replayed]) -> Summary:
    sessions = {result.session for result in results if result.updated and watch.covers(result.project)}
    hits = [hit for result in results for hit in result.hits if hit.id == identifier]
    fired = sorted((hit for hit in hits if hit.fired), key=lambda hit: hit.at, reverse=True)
    by_text = {plain.line(redact.text(hit.text), 200): hit for hit in fired[:_LATEST_CALLS]}
    examples = [Example(hit.at, hit.session, text, hit.outcome) for text, hit in by_text.items()]
    return Summary(len(sessions), len(hits), len(fired), len({hit.session for hit in fired}), examples[:_EXAMPLES])


def backtest(store: Store, identifier: str, proposed: Guard | None = None, paths: list[str] | None = None) -> Backtest:
    memory = Catalog(store).resolve(identifier)
    guard = proposed or memory.fields.get("guard")
    if not guard:
        raise BadInput(
            f"{memory.short} has no guard. Try one out: `claude-memory backtest {memory.short} --command '...'`."
        )
    summary = summaries(store, {memory.id: Watch(guard, projects_of(store, memory))}, paths)[memory.id]
    return Backtest(memory.id, memory.text, guard, describing.describe(guard), *summary)
