"""`mine`: statistics over transcripts.

The result holds no prompt, command line or home path, so it is safe to paste.
"""

import os
import re
from collections import Counter, defaultdict
from functools import cache, partial
from typing import NamedTuple

from claude_memory.core.client import Client
from claude_memory.core.transcript import Act, Transcript, map_in_parallel
from claude_memory.diary.diary import Diary
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.store import Store
from claude_memory.text import redact
from claude_memory.text.failures import error_signature, find_cause, find_unredacted_cause

_TOP_COUNT = 10
_REPEATS_THAT_MAKE_A_LOOP = 3
_MAX_COMMAND_CHARACTERS_SEARCHED = 1000
_PROGRAM_OF_COMMAND = re.compile(
    r"\s*(?:"  # Skip any number of these:
    r"(?:cd|export|source|\.) [^&;\n]*(?:&&|;|\n)\s*"  # a command that only prepares the shell,
    r"|\w+=(?:\"[^\"]*\"|'[^']*'|[^\s\"']*)\s+"  # an assignment to a variable,
    r"|sudo |\("  # sudo, or an opening bracket.
    r")*"
    r"(?:[\w./~-]*/)?"  # the program's folder
    r"(?P<program>[\w.+-]{1,30})(?![^\s;)])"
)
_ANY_HOME_FOLDER = r".*?[/\\](?:home|Users)[/\\][^/\\]+|/root"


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
    """How often the agent made the same call to a tool several times in a row."""

    tool: str
    loops: int


class Subagents(NamedTuple):
    total: int
    sessions: int
    most_in_one_session: int


class TranscriptStatistics(NamedTuple):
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


class _MinedCall(NamedTuple):
    """What the statistics need to know of one tool call."""

    uuid: str
    tool: str
    has_failed: bool
    program: str  # only for a shell command
    reread_file: str  # only if the call reads a file that its transcript has read before
    times_in_a_row: int  # how many identical calls end with this one
    failure_signature: str  # only for a failed shell command; not yet redacted
    failure_output: str
    folders: tuple[str, ...]  # where the call ran, and where its file is


class _MinedTotals:
    """Running totals over the transcripts and tool calls that have been added."""

    def __init__(self) -> None:
        self.transcripts = 0
        self.unknown_records = 0
        self.invalid_lines = 0
        self.sessions: set[str] = set()
        self.subagents_by_session = defaultdict[str, set[str]](set)
        self.sessions_by_failure = defaultdict[str, set[str]](set)
        self.example_output_by_failure: dict[str, str] = {}
        self.calls_by_tool = Counter[str]()
        self.failures_by_tool = Counter[str]()
        self.loops_by_tool = Counter[str]()
        self.runs_by_program = Counter[str]()
        self.failures_by_program = Counter[str]()
        self.rereads_by_file = Counter[str]()
        self._counted_uuid_hashes: set[int] = set()

    def add_transcript(self, transcript: Transcript) -> None:
        """Count a transcript, with its session, its subagents and its unreadable records."""
        self.transcripts += 1
        self.unknown_records += transcript.unknown_count
        self.invalid_lines += transcript.invalid_count
        self.subagents_by_session[transcript.session] |= transcript.agents
        if transcript.known_count and not transcript.is_subagent:
            self.sessions.add(transcript.session or transcript.path)

    def add_call(self, call: _MinedCall, session: str) -> None:
        """Add a tool call to the totals. A call that was copied into a forked session is counted only once."""
        if call.uuid and hash(call.uuid) in self._counted_uuid_hashes:
            return
        self._counted_uuid_hashes.add(hash(call.uuid))

        self.calls_by_tool[call.tool] += 1
        if call.has_failed:
            self.failures_by_tool[call.tool] += 1
        if call.times_in_a_row == _REPEATS_THAT_MAKE_A_LOOP:
            self.loops_by_tool[call.tool] += 1

        if call.failure_signature:
            self.sessions_by_failure[call.failure_signature].add(session)
            self.example_output_by_failure.setdefault(call.failure_signature, call.failure_output)

        if call.program:
            self.runs_by_program[call.program] += 1
            if call.has_failed:
                self.failures_by_program[call.program] += 1
        if call.reread_file:
            self.rereads_by_file[call.reread_file] += 1


def mine_transcripts(store: Store, paths: list[str] | None = None) -> TranscriptStatistics:
    """Return statistics on tool use, failures, loops and subagents in these transcripts, or by default in all."""
    totals = _total_transcripts(store, paths)

    failed_programs = []
    for program, failures in totals.failures_by_program.most_common(_TOP_COUNT):
        failed_programs.append(FailedProgram(redact.redact_text(program), failures, totals.runs_by_program[program]))

    top_tools = totals.calls_by_tool.most_common(2 * _TOP_COUNT)
    top_reread_files = totals.rereads_by_file.most_common(_TOP_COUNT)
    subagent_counts = [len(subagents) for subagents in totals.subagents_by_session.values() if subagents]
    return TranscriptStatistics(
        transcripts=totals.transcripts,
        sessions=len(totals.sessions),
        tool_calls=totals.calls_by_tool.total(),
        tools=[ToolUse(tool, calls, totals.failures_by_tool[tool]) for tool, calls in top_tools],
        failed_programs=failed_programs,
        recurring_failures=_top_recurring_failures(totals),
        reread_files=[RereadFile(redact.redact_text(file), rereads) for file, rereads in top_reread_files],
        loops=[Loops(tool, loops) for tool, loops in totals.loops_by_tool.most_common(_TOP_COUNT)],
        subagents=Subagents(sum(subagent_counts), len(subagent_counts), max(subagent_counts, default=0)),
        sessions_without_memory=len(totals.sessions - _sessions_cited_by_patterns(store)),
        unknown_records=totals.unknown_records,
        invalid_lines=totals.invalid_lines,
    )


def _total_transcripts(store: Store, paths: list[str] | None) -> _MinedTotals:
    """Read transcripts in parallel and add up their tool calls, leaving out everything done in an excluded project."""
    totals = _MinedTotals()
    is_excluded = cache(store.is_excluded)
    transcript_paths = store.client.transcripts.find(paths)
    for transcript, calls in map_in_parallel(partial(_read_tool_calls, store.client), transcript_paths):
        if is_excluded(transcript.cwd):
            continue
        totals.add_transcript(transcript)
        for call in calls:
            if not any(map(is_excluded, call.folders)):
                totals.add_call(call, transcript.session or transcript.path)
    return totals


def _read_tool_calls(client: Client, path: str) -> tuple[Transcript, list[_MinedCall]]:
    """Read a transcript, and return it without its acts, together with a summary of each of its tool calls."""
    transcript = client.transcripts.read(path, words=False, in_bulk=True)
    calls = []
    files_read: set[str] = set()
    previous_call = None
    times_in_a_row = 0
    for act in transcript.acts:
        this_call = (act.tool, act.text, act.content)
        if act.text and this_call == previous_call:
            times_in_a_row += 1
        else:
            times_in_a_row = 1
        previous_call = this_call

        is_reread = False
        if act.tool_kind == "read":
            is_reread = act.text in files_read
            files_read.add(act.text)
        calls.append(_summarize_tool_call(act, times_in_a_row, is_reread=is_reread))

    transcript.acts = []  # so that a worker process need not send them back
    return transcript, calls


def _summarize_tool_call(act: Act, times_in_a_row: int, *, is_reread: bool) -> _MinedCall:
    """Return what the statistics need of a tool call: its program or reread file, its failure, and its folders."""
    program = ""
    failure_signature = ""
    failure_output = ""
    if act.tool_kind == "shell":
        program = _program_name(act.text)
        if act.has_failed:
            failure_signature = error_signature(find_unredacted_cause(act.error))
        if failure_signature:
            failure_output = act.error

    reread_file = ""
    if is_reread:
        reread_file = _path_without_home(act.text, act.cwd)

    folders = [act.cwd]
    if act.tool_kind in ("read", "write"):
        folders.append(os.path.dirname(os.path.join(act.cwd, act.text)))

    return _MinedCall(
        act.uuid,
        act.tool,
        act.has_failed,
        program,
        reread_file,
        times_in_a_row,
        failure_signature,
        failure_output,
        tuple(folders),
    )


def _program_name(command_line: str) -> str:
    """Return the name of the program that a shell command runs, or "(other)" if that can't be told."""
    match = _PROGRAM_OF_COMMAND.match(command_line, 0, _MAX_COMMAND_CHARACTERS_SEARCHED)
    if not match:
        return "(other)"
    return match["program"]


def _path_without_home(path: str, working_folder: str) -> str:
    """Return a path in a form that reveals no home folder: relative to the working folder, or else only its last part.

    The relative form is used only if the working folder is neither a home folder nor above one.
    """
    home_length = 1  # the root
    home_match = re.match(_ANY_HOME_FOLDER, path)
    if home_match:
        home_length = home_match.end()
    users_home = os.path.expanduser("~")
    if path.startswith(users_home):
        home_length = max(home_length, len(users_home))

    folder_prefix = os.path.join(working_folder, "")
    if len(working_folder) > home_length and path.startswith(folder_prefix):
        return path.removeprefix(folder_prefix)
    return re.split(r"[/\\]", path)[-1]


def _top_recurring_failures(totals: _MinedTotals) -> list[RecurringFailure]:
    """Return the failures that occur in the most sessions, and in at least two, each under a redacted signature."""
    session_counts = Counter[str]()
    for raw_signature, sessions in totals.sessions_by_failure.items():
        if len(sessions) > 1:
            session_counts[raw_signature] = len(sessions)

    # Redaction may give several failures the same signature.
    sessions_by_signature = defaultdict[str, set[str]](set)
    for raw_signature, _ in session_counts.most_common(_TOP_COUNT):
        redacted_signature = error_signature(find_cause(totals.example_output_by_failure[raw_signature]))
        sessions_by_signature[redacted_signature] |= totals.sessions_by_failure[raw_signature]
    return [RecurringFailure(name, len(sessions)) for name, sessions in sessions_by_signature.items() if name]


def _sessions_cited_by_patterns(store: Store) -> set[str]:
    """Return the ids of the sessions that some pattern cites, either directly or through their diary entry."""
    cited_sources = Catalog(store).cited_sources()
    cited_by_entry = {entry.session for entry in Diary(store).select(EVERY_ENTRY) if entry.source in cited_sources}
    cited_directly = {source.removeprefix("session:") for source in cited_sources}
    return cited_by_entry | cited_directly
