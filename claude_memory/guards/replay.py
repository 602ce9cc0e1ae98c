"""Replays guards over past tool calls, for `backtest`, `report` and a guard that has just been set."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from claude_memory.core import json_data, known_projects, projects
from claude_memory.core.client import Client
from claude_memory.core.errors import BadInput
from claude_memory.core.events import ToolCall
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.core.transcript import Act, Transcript, in_parallel
from claude_memory.diary import entry
from claude_memory.diary.diary import Diary
from claude_memory.guards import describing, unless_asked
from claude_memory.guards.judge import Judge, Scene, Verdict, track
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import plain, redact

_EXAMPLES = 5
_LATEST_CALLS = 200  # among which examples are sought
_CALL_CHARACTERS = 2000


class Watch(NamedTuple):
    guards: list[Guard]
    projects: tuple[str, ...]  # none means every project

    def covers(self, project: str) -> bool:
        return not self.projects or project in self.projects


class ConcernedCall(NamedTuple):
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
    hits: list[ConcernedCall]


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
        fields: dict[str, Any] = json_data.plain(self._asdict())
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
        return unless_asked.asks(self.prompt, words)


def _replay(client: Client, watched: dict[str, Watch], path: str) -> Replayed:
    wants_words = any("on" in guard or "unless_asked" in guard for watch in watched.values() for guard in watch.guards)
    transcript = client.transcripts.read(path, words=wants_words, calls=True, in_bulk=True)
    hits = list(judged(watched, transcript))
    project, _ = _place(transcript.cwd)
    return Replayed(transcript.session, transcript.cwd, project, entry.moment(transcript.updated), hits)


def judged(watched: dict[str, Watch], transcript: Transcript) -> Iterator[ConcernedCall]:
    scene = _PastScene()
    for act in transcript.acts:
        if act.is_users:
            scene.prompt = act.text
        call = ToolCall.finish(act.cwd, act.text) if act.ends_turn else act.call
        if not call:
            continue
        project, root = _place(act.cwd)
        scene.root, scene.on_branch = root or None, act.branch or scene.on_branch
        here = {identifier: watch for identifier, watch in watched.items() if watch.covers(project)}
        judge, file = Judge(call, scene), os.path.normpath(os.path.join(call.cwd, call.path))
        if all(edit.old is not None for edit in call.edits):
            scene.known_files.add(file)
        for identifier, watch in here.items():
            if verdict := max(judge.verdict(guard, is_local=bool(watch.projects)) for guard in watch.guards):
                yield _hit(identifier, transcript.session, act, judge, verdict)
        if act.outcome == "ok" and any("new_files" in guard for watch in here.values() for guard in watch.guards):
            scene.known_files.update(os.path.normpath(edit.path) for edit in judge.edits)
        requiring = [guard for watch in here.values() for guard in watch.guards if "requires" in guard]
        if act.ends_turn:
            scene.facts.end_turn()
        elif requiring and (act.outcome == "ok" or (act.outcome == "failed" and call.command)):
            track(judge, requiring, act.outcome)


def _hit(identifier: str, session: str, act: Act, judge: Judge, verdict: Verdict) -> ConcernedCall:
    call, text, folders = judge.call, "", [act.cwd]
    path = os.path.join(act.cwd, call.path)
    if call.path:
        folders.append(os.path.dirname(path))
    if verdict is Verdict.FIRED:
        text = judge.scene.names(path, only_inside=False)[0] if call.path else act.text[:_CALL_CHARACTERS] or call.tool
    return ConcernedCall(
        identifier, act.uuid, session, entry.moment(act.at), verdict, act.outcome, text, tuple(folders)
    )


def replay(store: Store, watched: dict[str, Watch], paths: list[str] | None = None) -> Iterator[Replayed]:
    """A call that a fork copied is given once. Transcripts are not indexed, so excluded projects are dropped here."""
    excludes = cache(store.excludes)
    seen: set[tuple[str, str]] = set()
    for result in in_parallel(partial(_replay, store.client, watched), store.client.transcripts.find(paths)):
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


class Trial(NamedTuple):
    fired: int
    sessions: int
    is_partial: bool  # only the latest sessions were read
    matches_corrected_call: bool | None  # None if no call is known to have been corrected


def try_new_guard(store: Store, memory: Memory, max_bytes: int | None = None) -> Trial:
    watched = {memory.id: Watch(guards_of(memory.fields), projects_of(store, memory))}
    every = store.client.transcripts.find()
    latest = _latest_that_fit(every, max_bytes) if max_bytes else every
    summary = summaries(store, watched, latest)[memory.id] if latest else None
    fired, sessions = (summary.fired, summary.sessions) if summary else (0, 0)
    return Trial(fired, sessions, len(latest) < len(every), _matches_corrected_call(store, memory, watched))


def _latest_that_fit(paths: list[str], room: int) -> list[str]:
    found = []
    for path in reversed(paths):
        room -= os.path.getsize(path)
        if room < 0:
            break
        found.append(path)
    return found


def _matches_corrected_call(store: Store, memory: Memory, watched: dict[str, Watch]) -> bool | None:
    """Among the calls of the turn before the user last said it."""
    quoted = [seen for seen in memory.fields.get("sightings", ()) if "quote" in seen and "source" in seen]
    listing = Diary(store).find(quoted[-1]["source"]) if quoted else None
    path = store.client.transcripts.of_session(listing.session) if listing and listing.session else None
    if not path:
        return None
    transcript = store.client.transcripts.read(path, calls=True, in_bulk=True)
    turn: list[Act] = []
    before: list[Act] = []
    for act in transcript.acts:
        if act.call:
            turn.append(act)
        elif act.is_users and entry.moment(act.at) <= quoted[-1]["at"]:
            before, turn = turn, []
    caught = {hit.call for hit in judged(watched, transcript) if hit.verdict >= Verdict.UNPROVEN}
    if any(call.uuid in caught for call in before):
        return True
    # Most corrections are about no call. Only one that the user stopped is known to be meant.
    return False if before and before[-1].outcome in ("rejected", "interrupted") else None
