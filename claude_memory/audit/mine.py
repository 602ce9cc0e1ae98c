"""Aggregates over transcripts. No prompt, command line or home path is in the result, so it is safe to paste."""

import os
import re
from collections import Counter, defaultdict
from functools import cache, partial
from typing import NamedTuple

from claude_memory.core.client import Client
from claude_memory.core.events import ToolKind
from claude_memory.core.transcript import Transcript, in_parallel
from claude_memory.diary.diary import Diary
from claude_memory.store.index import whole_store
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.store import Store
from claude_memory.text import redact
from claude_memory.text.failures import cause, signature, unredacted_cause

_TOP = 10
_LOOP = 3
_PROGRAM = re.compile(
    r"\s*(?:(?:cd|export|source|\.) [^&;\n]*(?:&&|;|\n)\s*|\w+=(?:\"[^\"]*\"|"
    r"'[^']*'|[^\s\"']*)\s+|sudo |\()*(?:[\w./~-]*/)?([\w.+-]{1,30})(?![^\s;)])"
)


class ToolUse(NamedTuple):
    tool: str
    calls: int
    failures: int


class FailedProgram(NamedTuple):
    program: str
    failures: int
    runs: int


class RecurringFailure(NamedTuple):
    signature: str
    sessions: int


class RereadFile(NamedTuple):
    file: str
    rereads: int


class Loops(NamedTuple):
    tool: str
    loops: int


class Subagents(NamedTuple):
    total: int
    sessions: int
    most_in_one_session: int


class Mined(NamedTuple):
    transcripts: int
    sessions: int
    tool_calls: int
    tools: list[ToolUse]
    failed_programs: list[FailedProgram]
    recurring_failures: list[RecurringFailure]
    reread_files: list[RereadFile]
    loops: list[Loops]
    subagents: Subagents
    sessions_without_memory: int
    unknown_records: int
    invalid_lines: int


class _Call(NamedTuple):
    identity: str
    tool: str
    tool_kind: ToolKind | None
    failed: bool
    subject: str  # a command's program, or a file that was read before in this session
    repeats: int  # of this very call, in a row
    fault: str  # the signature of a failed command, not yet redacted
    error: str  # its output
    folders: tuple[str, ...]  # where it ran, and where its file lies


def _calls(client: Client, path: str) -> tuple[Transcript, list[_Call]]:
    transcript = client.transcripts.read(path, words=False, in_bulk=True)
    calls, read, previous, repeats = [], set(), None, 0
    for act in transcript.acts:
        this = act.tool, act.text, act.content
        repeats = repeats + 1 if this == previous and act.text else 1
        previous, subject = this, ""
        if act.tool_kind == "shell":
            subject = found[1] if (found := _PROGRAM.match(act.text, 0, 1000)) else "(other)"
        elif act.tool_kind == "read":
            subject = _shareable(act.text, act.cwd) if act.text in read else ""
            read.add(act.text)
        fault = signature(unredacted_cause(act.error)) if act.tool_kind == "shell" and act.has_failed else ""
        folders = [act.cwd]
        if act.tool_kind in ("read", "write"):
            folders.append(os.path.dirname(os.path.join(act.cwd, act.text)))
        calls.append(
            _Call(
                act.uuid,
                act.tool,
                act.tool_kind,
                act.has_failed,
                subject,
                repeats,
                fault,
                act.error if fault else "",
                tuple(folders),
            )
        )
    transcript.acts = []
    return transcript, calls


def _shareable(path: str, folder: str) -> str:
    """From the working folder, unless that is a home folder or lies above one."""
    home = re.match(r".*?[/\\](?:home|Users)[/\\][^/\\]+|/root", path)
    own_home = os.path.expanduser("~")
    home_length = max(home.end() if home else 1, len(own_home) if path.startswith(own_home) else 0)
    inside = os.path.join(folder, "")
    if len(folder) > home_length and path.startswith(inside):
        return path.removeprefix(inside)
    return re.split(r"[/\\]", path)[-1]


class _Totals:
    def __init__(self) -> None:
        self.transcripts = self.unknown = self.invalid = 0
        self.sessions: set[str] = set()
        self.agents = defaultdict[str, set[str]](set)  # by session
        self.faults = defaultdict[str, set[str]](set)  # the sessions of each
        self.errors: dict[str, str] = {}  # one output of each
        self.calls, self.failures, self.loops = Counter[str](), Counter[str](), Counter[str]()  # by tool
        self.runs, self.failed_runs = Counter[str](), Counter[str]()  # by program
        self.rereads = Counter[str]()
        self._seen: set[int] = set()

    def add_transcript(self, transcript: Transcript) -> None:
        self.transcripts += 1
        self.unknown += transcript.unknown
        self.invalid += transcript.invalid
        self.agents[transcript.session] |= transcript.agents
        if transcript.known and not transcript.is_subagent:
            self.sessions.add(transcript.session or transcript.path)

    def add_call(self, call: _Call, session: str) -> None:
        """One that a fork copied counts once."""
        if call.identity and hash(call.identity) in self._seen:
            return
        self._seen.add(hash(call.identity))
        self.calls[call.tool] += 1
        if call.failed:
            self.failures[call.tool] += 1
        if call.repeats == _LOOP:
            self.loops[call.tool] += 1
        if call.fault:
            self.faults[call.fault].add(session)
            self.errors.setdefault(call.fault, call.error)
        if call.tool_kind == "shell":
            self.runs[call.subject] += 1
            if call.failed:
                self.failed_runs[call.subject] += 1
        elif call.subject:
            self.rereads[call.subject] += 1


def mine(store: Store, paths: list[str] | None = None) -> Mined:
    totals = _total(store, paths)
    subagents = [len(names) for names in totals.agents.values() if names]
    return Mined(
        transcripts=totals.transcripts,
        sessions=len(totals.sessions),
        tool_calls=totals.calls.total(),
        tools=[ToolUse(name, calls, totals.failures[name]) for name, calls in totals.calls.most_common(2 * _TOP)],
        failed_programs=[
            FailedProgram(redact.text(name), failures, totals.runs[name])
            for name, failures in totals.failed_runs.most_common(_TOP)
        ],
        recurring_failures=_recurring_failures(totals),
        reread_files=[RereadFile(redact.text(name), rereads) for name, rereads in totals.rereads.most_common(_TOP)],
        loops=[Loops(name, loops) for name, loops in totals.loops.most_common(_TOP)],
        subagents=Subagents(sum(subagents), len(subagents), max(subagents, default=0)),
        sessions_without_memory=len(totals.sessions - _remembered(store)),
        unknown_records=totals.unknown,
        invalid_lines=totals.invalid,
    )


def _recurring_failures(totals: _Totals) -> list[RecurringFailure]:
    """Each is named anew from its redacted output."""
    commonest = Counter({fault: len(sessions) for fault, sessions in totals.faults.items() if len(sessions) > 1})
    named = defaultdict[str, set[str]](set)
    for fault, _ in commonest.most_common(_TOP):
        named[signature(cause(totals.errors[fault]))] |= totals.faults[fault]
    return [RecurringFailure(name, len(sessions)) for name, sessions in named.items() if name]


def _total(store: Store, paths: list[str] | None) -> _Totals:
    """Transcripts are not indexed, so excluded projects are dropped here."""
    totals, excludes = _Totals(), cache(store.excludes)
    for transcript, calls in in_parallel(partial(_calls, store.client), store.client.transcripts.find(paths)):
        if excludes(transcript.cwd):
            continue
        totals.add_transcript(transcript)
        for call in calls:
            if not any(map(excludes, call.folders)):
                totals.add_call(call, transcript.session or transcript.path)
    return totals


def _remembered(store: Store) -> set[str]:
    """The sessions that a pattern cites, by their id or by their entry."""
    cited = whole_store.cited_sources(Catalog(store))
    by_entry = {listing.session for listing in Diary(store).select(EVERY_ENTRY) if listing.source in cited}
    return by_entry | {source.removeprefix("session:") for source in cited}
