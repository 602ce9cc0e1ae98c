"""Replays guards over past tool calls."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from claude_memory.claude_code import corpus, transcripts
from claude_memory.core import data, known_projects, projects
from claude_memory.core.calls import FINISH, ToolCall
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import describing, tracking
from claude_memory.guards.evaluator import Judge, Verdict
from claude_memory.guards.scene import Scene
from claude_memory.guards.tracking import Exit
from claude_memory.index.catalog import Catalog
from claude_memory.store import entry
from claude_memory.store.store import Store
from claude_memory.text import asking, plain, redact

_EXAMPLES = 5
_LATEST_CALLS = 200  # among which examples are sought
_CALL_CHARACTERS = 2000


class Watch(NamedTuple):
    guards: list[Guard]
    projects: tuple[str, ...]  # none means every project

    def covers(self, project: str) -> bool:
        return not self.projects or project in self.projects


class Hit(NamedTuple):
    """A call that a guard concerns."""

    id: str
    call: str
    session: str
    at: str
    verdict: Verdict
    outcome: str
    text: str
    folders: tuple[str, ...]  # where it ran, and where it wrote

    @property
    def fired(self) -> bool:
        return self.verdict is Verdict.FIRED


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
    unproven: int  # what is required had run, with its result hidden


class Backtest(NamedTuple):
    id: str
    rule: str
    guard: Guard | list[Guard]
    description: str
    past: Summary

    def as_data(self) -> dict[str, Any]:
        fields: dict[str, Any] = data.plain(self._asdict())
        return {name: value for name, value in fields.items() if name != "past"} | dict(fields["past"])


def projects_of(store: Store, memory: Memory) -> tuple[str, ...]:
    """Where its guard acts. None means everywhere."""
    own = memory.project or (store.project_key if memory.is_checked_in else None)
    if not own:
        return ()
    own = known_projects.load().current(own)
    workspace = tuple(scope for scope in store.scopes if scope)
    return workspace if own in workspace else (own,)


@cache
def _place(folder: str) -> tuple[str, str]:
    """Its project, and that project's root."""
    found = projects.find(folder) if folder else None
    return (found.key, found.root) if found else (projects.key_for(folder) or "", folder)


class _PastScene(Scene):
    """The machine as the transcript shows it."""

    def __init__(self) -> None:
        super().__init__(None)
        self.prompt = self.on_branch = ""
        self.known_files: set[str] = set()

    def branch(self, folder: str) -> str:
        return self.on_branch

    def exists(self, path: str) -> bool:
        """The client reads a file before it changes one."""
        return os.path.normpath(path) in self.known_files

    def was_asked(self, words: str) -> bool:
        return asking.asks(self.prompt, words)


def _replay(watched: dict[str, Watch], path: str) -> Replayed:
    wants_words = any("on" in guard or "unless_asked" in guard for watch in watched.values() for guard in watch.guards)
    transcript = transcripts.read(path, words=wants_words, content=True, loads=corpus.fast_loads())
    hits = list(judged(watched, transcript))
    project, _ = _place(transcript.cwd)
    return Replayed(transcript.session, transcript.cwd, project, entry.moment(transcript.updated), hits)


def judged(watched: dict[str, Watch], transcript: transcripts.Transcript) -> Iterator[Hit]:
    scene = _PastScene()
    for event in transcript.events:
        if event.kind in ("said", "objected"):
            scene.prompt = event.text
        call = ToolCall(FINISH, event.cwd, content=event.text) if event.ends_turn else event.call
        if not call:
            continue
        project, root = _place(event.cwd)
        scene.root, scene.on_branch = root or None, event.branch or scene.on_branch
        here = {identifier: watch for identifier, watch in watched.items() if watch.covers(project)}
        judge, file = Judge(call, scene), os.path.normpath(os.path.join(call.cwd, call.path))
        if call.tool != "Write":
            scene.known_files.add(file)
        for identifier, watch in here.items():
            if verdict := max(judge.verdict(guard, is_local=bool(watch.projects)) for guard in watch.guards):
                yield _hit(identifier, transcript.session, event, judge, verdict)
        if event.outcome == "ok" and any("new_files" in guard for watch in here.values() for guard in watch.guards):
            scene.known_files.update(os.path.normpath(edit.path) for edit in judge.edits)
        requiring = [guard for watch in here.values() for guard in watch.guards if "requires" in guard]
        if event.ends_turn:
            scene.progress.end_turn()
        elif requiring and (event.outcome == "ok" or (event.outcome == "failed" and call.command)):
            tracking.track(judge, requiring, Exit.FAILURE if event.outcome == "failed" else Exit.SUCCESS)


def _hit(identifier: str, session: str, event: transcripts.Event, judge: Judge, verdict: Verdict) -> Hit:
    call, text, folders = judge.call, "", [event.cwd]
    path = os.path.join(event.cwd, call.path)
    if call.path:
        folders.append(os.path.dirname(path))
    if verdict is Verdict.FIRED:
        text = (
            judge.scene.names(path, only_inside=False)[0] if call.path else event.text[:_CALL_CHARACTERS] or call.tool
        )
    return Hit(identifier, event.uuid, session, entry.moment(event.at), verdict, event.outcome, text, tuple(folders))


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


def summaries(
    store: Store, watched: dict[str, Watch], paths: list[str] | None = None, since: str = ""
) -> dict[str, Summary]:
    results = [
        result._replace(hits=[hit for hit in result.hits if hit.at >= since])
        for result in (replay(store, watched, paths) if watched else ())
        if result.updated >= since
    ]
    return {identifier: _summary(identifier, watch, results) for identifier, watch in watched.items()}


def _summary(identifier: str, watch: Watch, results: list[Replayed]) -> Summary:
    sessions = {result.session for result in results if result.updated and watch.covers(result.project)}
    hits = [hit for result in results for hit in result.hits if hit.id == identifier]
    fired = sorted((hit for hit in hits if hit.fired), key=lambda hit: hit.at, reverse=True)
    by_text = {plain.line(redact.text(hit.text), 200): hit for hit in fired[:_LATEST_CALLS]}
    examples = [Example(hit.at, hit.session, text, hit.outcome) for text, hit in by_text.items()]
    unproven = sum(hit.verdict is Verdict.UNPROVEN for hit in hits)
    return Summary(
        len(sessions), len(hits), len(fired), len({hit.session for hit in fired}), examples[:_EXAMPLES], unproven
    )


def backtest(
    store: Store, identifier: str, proposed: Guard | list[Guard] | None = None, paths: list[str] | None = None
) -> Backtest:
    memory = Catalog(store).resolve(identifier)
    guard = proposed or memory.fields.get("guard")
    if not guard:
        raise BadInput(
            f"{memory.short} has no guard. Try one out: `claude-memory backtest {memory.short} --command '...'`."
        )
    guards = guards_of({"guard": guard})
    summary = summaries(store, {memory.id: Watch(guards, projects_of(store, memory))}, paths)[memory.id]
    return Backtest(memory.id, memory.text, guard, " ".join(map(describing.describe, guards)), summary)
