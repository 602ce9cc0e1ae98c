"""A past session, as any client's transcript is read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from claude_memory.core.events import Outcome, ToolCall, ToolKind
from claude_memory.light_typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
_WORTH_PROCESSES = 24 * 1024 * 1024

# To object is to give a reason for rejecting a call. What is delegated is a subagent's edit.
# The last three are read only along with calls: a command that the user ran, the text of that command or of a plan
# that they approved, and a prompt that the agent had scheduled.
ActKind = Literal["said", "objected", "replied", "call", "delegated", "commanded", "approved", "woke"]


class Act:
    """One thing that the user or the agent said or did."""

    __slots__ = (
        "at", "branch", "call", "content", "cwd", "ends_turn", "error", "is_queued", "kind", "outcome", "question",
        "scripted_by", "text", "tool", "tool_kind", "uuid",
    )  # fmt: skip

    def __init__(self, kind: ActKind, uuid: str, at: str, cwd: str, text: str) -> None:
        self.kind, self.uuid, self.at, self.cwd = kind, uuid, at, cwd
        self.text = text  # the words, or a call's command or path
        self.tool = ""
        self.tool_kind: ToolKind | None = None
        self.content = ""  # enough to tell one edit, or one part of a file, from another
        self.outcome: Outcome = "ok"
        self.error = ""  # also of an "ok" call, if a pipe hid its failure
        self.call: ToolCall | None = None  # in full, if that was asked for
        self.branch = ""
        self.question = ""  # that these words answer
        self.is_queued = False  # typed mid-turn, and known only from the queue
        self.scripted_by = ""  # of words: what drove the run, if it was unattended
        self.ends_turn = False  # of a reply

    @property
    def is_users(self) -> bool:
        return self.kind in ("said", "objected")

    @property
    def opens_turn(self) -> bool:
        return self.kind in ("commanded", "woke") or (self.kind == "said" and not self.question)

    @property
    def has_failed(self) -> bool:
        return self.outcome == "failed" or (self.outcome == "ok" and bool(self.error))


class Given(NamedTuple):
    file: str  # none for a hook's text
    text: str


class Transcript:
    def __init__(self, path: str, client: str, parent_session: str = "", agent: str = "") -> None:
        self.path = path
        self.client = client  # as people call it
        self.session = parent_session
        self.is_subagent = bool(parent_session)
        self.agents = {agent} if agent else set()  # the subagents whose work it holds
        self.cwd = self.branch = self.started = self.updated = ""
        self.acts: list[Act] = []
        self.offset = 0  # where the next read starts
        self.known = self.unknown = self.invalid = 0  # counts of records
        self.from_start = True

    @property
    def is_unreadable(self) -> bool:
        """Whether it has records, but none in a shape that we know."""
        return self.from_start and not self.known and bool(self.unknown or self.invalid)


def is_piped(command: str) -> bool:
    """Whether its exit code may be another program's."""
    return "|" in command


def in_parallel(work: Callable[[str], T], paths: list[str]) -> Iterator[T]:
    """`work` on each transcript, in order, and on several cores when there is enough to read."""
    workers = min(os.cpu_count() or 1, 4, len(paths))
    if workers < 2 or sum(map(os.path.getsize, paths)) < _WORTH_PROCESSES:
        yield from map(work, paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers) as pool:
        # In rounds, so that results never pile up ahead of the reader.
        for start in range(0, len(paths), 256):
            yield from pool.map(work, paths[start : start + 256], chunksize=4 if len(paths) > 32 else 1)
