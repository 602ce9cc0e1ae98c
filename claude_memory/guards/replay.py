"""Replays guards over past tool calls, for `backtest`, `report` and a guard that has just been set."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from claude_memory.core import json_data, known_projects, projects
from claude_memory.core.client import Client
from claude_memory.core.errors import BadInput
from claude_memory.core.events import ToolCall, ToolKind
from claude_memory.core.memory import Memory, guards_of
from claude_memory.core.models import Guard
from claude_memory.core.transcript import Act, Transcript, in_parallel
from claude_memory.diary import entry
from claude_memory.diary.diary import Diary
from claude_memory.guards import content, describing, tracking
from claude_memory.guards.asking import Request, Requests
from claude_memory.guards.judge import Judge, Verdict
from claude_memory.guards.progress import Pauses
from claude_memory.guards.scene import Scene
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
    stops: bool  # it fires, and no override in this turn would have let it through

    @property
    def fired(self) -> bool:
        return self.verdict is Verdict.FIRED


class Replayed(NamedTuple):
    session: str
    folder: str
    project: str
    updated: str
    hits: list[ConcernedCall]
    latest: dict[ToolKind, str]  # when it last made a call of each kind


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


def watches(store: Store, guarded: list[tuple[Memory, list[Guard]]]) -> dict[str, Watch]:
    """Each memory with these guards, within its reach."""
    return {memory.id: Watch(memory.acting(guards), projects_of(store, memory)) for memory, guards in guarded}


@cache
def _place(folder: str) -> tuple[str, str]:
    """Its project, and that project's root."""
    found = projects.find(folder) if folder else None
    return (found.key, found.root) if found else (projects.key_for(folder) or "", folder)


class _PastScene(Scene):
    """The machine as the transcript shows it."""

    def __init__(self) -> None:
        super().__init__(None)
        self.on_branch = ""
        self.requests = Requests()
        self.known_files: set[str] = set()
        self.texts: dict[str, str] = {}  # of the files that the session wrote whole

    def branch(self, folder: str) -> str:
        return self.on_branch

    def exists(self, path: str) -> bool:
        """The client reads a file before it changes one."""
        return os.path.normpath(path) in self.known_files

    def text(self, path: str) -> str:
        return self.texts.get(os.path.normpath(path), "")

    def was_asked(self, request: Request) -> bool:
        return self.requests.include(request)

    def note_edits(self, judge: Judge) -> None:
        for edit in judge.edits:
            path = os.path.normpath(edit.path)
            self.known_files.add(path)
            if edit.old is None or path in self.texts:
                self.texts[path] = content.change(self.text(path), edit.old, edit.new or "", edit.everywhere).whole


def _replay(client: Client, watched: dict[str, Watch], path: str) -> Replayed:
    transcript = client.transcripts.read(path, calls=True, in_bulk=True)
    hits = list(judged(watched, transcript))
    project, _ = _place(transcript.cwd)
    last = {act.tool_kind or "finish": act for act in transcript.acts if act.tool_kind or act.ends_turn}
    latest = {kind: entry.moment(act.at) for kind, act in last.items()}
    return Replayed(transcript.session, transcript.cwd, project, entry.moment(transcript.updated), hits, latest)


def judged(watched: dict[str, Watch], transcript: Transcript) -> Iterator[ConcernedCall]:
    """Each call that a guard concerns, judged as the hooks would have."""

    @cache
    def watched_in(project: str) -> tuple[dict[str, Watch], list[Guard]]:
        """With those of their guards that depend on what came before."""
        here = {identifier: watch for identifier, watch in watched.items() if watch.covers(project)}
        return here, [one for watch in here.values() for one in watch.guards if one.keys() & {"requires", "new_files"}]

    scene = _PastScene()
    for act in transcript.acts:
        project, root = _place(act.cwd)
        here, guards = watched_in(project)
        scene.requests.take(act)
        if act.opens_turn:
            scene.facts.end_turn()
            tracking.note_prompt(scene.progress, guards, act.text)
        call = ToolCall.finish(act.cwd, act.text) if act.ends_turn else act.call
        if not call or not here:
            continue
        scene.root = scene.session_root = root or None
        scene.on_branch = act.branch or scene.on_branch
        judge = Judge(call, scene)
        if all(edit.old is not None for edit in call.edits):
            scene.known_files.add(os.path.normpath(os.path.join(call.cwd, call.path)))
        for identifier, watch in here.items():
            if concerned := _concerned(identifier, watch, transcript.session, act, judge):
                yield concerned
        if act.ends_turn:
            scene.facts.drop("turn due")
        elif act.outcome == "ok" or (act.outcome == "failed" and call.command):
            tracking.note_call(judge, guards, "running" if call.outcome == "running" else act.outcome)
        if act.outcome == "ok" and (call.edits or any("new_files" in guard for guard in guards)):
            scene.note_edits(judge)


def _concerned(identifier: str, watch: Watch, session: str, act: Act, judge: Judge) -> ConcernedCall | None:
    verdicts = [one for guard in watch.guards for one in judge.by_act(guard, bool(watch.projects)).items()]
    if not (verdict := max((verdict for _, verdict in verdicts), default=Verdict.UNCONCERNED)):
        return None
    call, text, folders = judge.call, "", [act.cwd]
    path = os.path.join(act.cwd, call.path)
    if call.path:
        folders.append(os.path.dirname(path))
    if verdict is Verdict.FIRED:
        text = judge.scene.names(path, only_inside=False)[0] if call.path else act.text[:_CALL_CHARACTERS] or call.tool
    stops = verdict >= Verdict.UNPROVEN
    if stops and call.kind != "finish" and all(guard["mode"] == "pause" for guard in watch.guards):
        # The call did run, so had it been paused, it was made again.
        acts = {identifier: [one for one, verdict in verdicts if verdict >= Verdict.UNPROVEN]}
        pauses = Pauses(judge.scene.facts, "")
        paused, _ = pauses.decide(call.identity, acts)
        pauses.decide(call.identity, acts)
        stops = bool(paused)
    at = entry.moment(act.at)
    return ConcernedCall(identifier, act.uuid, session, at, verdict, act.outcome, text, tuple(folders), stops)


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
    summary = summaries(store, watches(store, [(memory, guards)]), paths)[memory.id]
    return Backtest(memory.id, memory.text, guard, " ".join(map(describing.describe, guards)), summary)


class Trial(NamedTuple):
    fired: int
    sessions: int
    is_partial: bool  # only the latest sessions were read
    matches_corrected_call: bool | None  # None if no call is known to have been corrected
    examples: list[str]


def try_new_guard(store: Store, memory: Memory, max_bytes: int | None = None) -> Trial:
    return try_new_guards(store, [memory], max_bytes)[memory.id]


def try_new_guards(store: Store, memories: list[Memory], max_bytes: int | None = None) -> dict[str, Trial]:
    """What each would have done in past sessions, from one reading of them."""
    watched = watches(store, [(memory, guards_of(memory.fields)) for memory in memories])
    every = store.client.transcripts.find() if memories else []
    latest = _latest_that_fit(every, max_bytes) if max_bytes else every
    found = summaries(store, watched, latest) if latest else dict.fromkeys(watched, Summary(0, 0, 0, 0, [], 0))
    return {
        memory.id: Trial(
            found[memory.id].fired,
            found[memory.id].sessions,
            is_partial=len(latest) < len(every),
            matches_corrected_call=_matches_corrected_call(store, memory, {memory.id: watched[memory.id]}),
            examples=[example.call for example in found[memory.id].examples],
        )
        for memory in memories
    }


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
