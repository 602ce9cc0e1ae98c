"""A parsed session transcript, in a form that is the same for every client."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from claude_memory.core.events import Outcome, ToolCall, ToolKind
from claude_memory.light_typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
_MIN_BYTES_FOR_PROCESSES = 24 * 1024 * 1024
_MAX_WORKERS = 4
_PATHS_PER_BATCH = 256

ActKind = Literal[
    "said",  # the user's words
    "objected",  # the reason that the user gave for rejecting a call
    "replied",  # the agent's words
    "call",  # a tool call
    "delegated",  # a subagent's edit
    # These three are read only when calls are read in full.
    "commanded",  # a command that the user ran
    "approved",  # the text of that command, or of a plan that the user approved
    "woke",  # a prompt that the agent had scheduled
]


class Act:
    """One thing that the user or the agent said or did."""

    __slots__ = (
        "at", "began_before_a_reply", "branch", "call", "content", "cwd", "ends_turn", "error", "is_queued", "kind",
        "outcome", "question", "scripted_by", "text", "tool", "tool_kind", "uuid",
    )  # fmt: skip

    def __init__(self, kind: ActKind, uuid: str, at: str, cwd: str, text: str) -> None:
        self.kind = kind
        self.uuid = uuid
        self.at = at  # a timestamp
        self.cwd = cwd
        self.text = text  # the words, or a call's command or path
        self.tool = ""
        self.tool_kind: ToolKind | None = None
        self.content = ""  # enough to distinguish one edit, or one part of a file, from another
        self.outcome: Outcome = "ok"
        self.error = ""  # also set for an "ok" call, if a pipe hid its failure
        self.call: ToolCall | None = None  # the call in full, if the reader was asked for that
        self.branch = ""
        self.question = ""  # the agent's question that these words answer
        self.is_queued = False  # typed in the middle of a turn, and known only from the client's queue
        self.scripted_by = ""  # for words: what drove the run, if it was unattended
        self.ends_turn = False  # for a reply
        self.began_before_a_reply = False  # for a call that is listed where it ended, and so after that reply

    @property
    def is_user_message(self) -> bool:
        """True if these are words that the user typed: a message, or a reason for rejecting a call."""
        return self.kind in ("said", "objected")

    @property
    def opens_turn(self) -> bool:
        """True if this starts a turn: a user's command, a scheduled prompt, or a message that answers no question."""
        if self.kind == "said":
            return not self.question
        return self.kind in ("commanded", "woke")

    @property
    def has_failed(self) -> bool:
        """True if this call failed, even if a pipe made its exit code look successful."""
        if self.outcome == "ok":
            return bool(self.error)
        return self.outcome == "failed"


class InjectedText(NamedTuple):
    """Text that was put into a session's context: an instruction file, or a hook's output."""

    file: str  # empty for a hook's output
    text: str


class Transcript:
    """What was read from one transcript file."""

    def __init__(self, path: str, client: str, parent_session: str = "", agent: str = "") -> None:
        self.path = path
        self.client = client  # the client's name, as people write it
        self.session = parent_session
        self.is_subagent = bool(parent_session)
        self.agents: set[str] = set()  # the ids of the subagents whose work it holds
        if agent:
            self.agents.add(agent)
        self.cwd = ""
        self.branch = ""
        self.started = ""
        self.updated = ""
        self.acts: list[Act] = []
        self.offset = 0  # where the next read starts
        self.from_start = True  # this read began at the start of the file
        # How many records were of a known type, of an unknown type, and not valid.
        self.known_count = 0
        self.unknown_count = 0
        self.invalid_count = 0

    @property
    def is_unreadable(self) -> bool:
        """True if the transcript was read from its start and has records, but none of a known type."""
        has_unreadable_records = bool(self.unknown_count or self.invalid_count)
        return self.from_start and has_unreadable_records and not self.known_count


def is_piped(command: str) -> bool:
    """True if a shell command has a `|`, so that its exit code may be another program's."""
    return "|" in command


def map_in_parallel(function: Callable[[str], T], paths: list[str]) -> Iterator[T]:
    """Yield `function(path)` for each transcript, in order. Use several processes if there is enough to read."""
    workers = min(os.cpu_count() or 1, _MAX_WORKERS, len(paths))
    if workers < 2 or sum(map(os.path.getsize, paths)) < _MIN_BYTES_FOR_PROCESSES:
        yield from map(function, paths)
        return

    from concurrent.futures import ProcessPoolExecutor

    paths_per_task = 1
    if len(paths) > 32:
        paths_per_task = 4
    with ProcessPoolExecutor(workers) as pool:
        # In batches, so that results never pile up ahead of the reader.
        for start in range(0, len(paths), _PATHS_PER_BATCH):
            yield from pool.map(function, paths[start : start + _PATHS_PER_BATCH], chunksize=paths_per_task)
