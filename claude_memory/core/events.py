"""Tool calls, hook events and hook answers, in a form that is the same for every client."""

from __future__ import annotations

import json

from claude_memory.light_typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

ToolKind = Literal["shell", "write", "read", "other", "finish"]
Outcome = Literal["unknown", "running", "ok", "failed", "rejected", "blocked", "interrupted", "cancelled"]
EventKind = Literal[
    "session_start",
    "subagent_start",
    "prompt",
    "before_tool",
    "after_tool",
    "tool_failed",
    "turn_end",
    "before_compact",
    "session_end",
]
StartKind = Literal["new", "cleared", "compacted", "resumed", "unknown"]
Decision = Literal["allow", "ask", "deny"]


class FileEdit(NamedTuple):
    """One replacement of text in a file, or the writing of a whole file."""

    path: str  # as the agent gave it, so it may be relative
    new: str  # the text that is written
    old: str | None = None  # the text that is replaced, or None if the whole file is written
    replaces_all: bool = False  # every occurrence of `old` is replaced, not only the first


class ToolCall(NamedTuple):
    """A tool call by an agent, from a hook, a transcript or a diff. Ending a turn is a call of the kind `finish`."""

    kind: ToolKind
    cwd: str
    tool: str = ""  # Claude Code's name for the tool, which stored guards use for every client
    command: str = ""
    is_powershell: bool = False
    path: str = ""  # the path that the call reads, searches or writes
    names_a_file: bool = False  # `path` is a file, not a place to search
    file_glob: str = ""  # for a search: which files under `path` it looks at
    edits: tuple[FileEdit, ...] = ()
    strings: tuple[str, ...] = ()  # every string in the call's input, or the reply that ends a turn
    outcome: Outcome = "unknown"  # stays "unknown" until the call has begun
    output: str = ""  # a command's output, or the start and end of a long one
    id: str = ""
    leaves_sandbox: bool = False
    began_earlier: bool = False  # this only reports the end of a command that ran in the background
    arguments: JsonObject | None = None  # as the client sent them; used only to distinguish calls

    @property
    def identity(self) -> str:
        """Return a key that is the same when the call is repeated, even if a command's description differs."""
        return f"{self.tool} {self.command or json.dumps(self.arguments, sort_keys=True)}"

    @classmethod
    def shell(cls, cwd: str, command: str) -> ToolCall:
        """Create a call that runs a Bash command."""
        return cls("shell", cwd, "Bash", command, strings=(command,))

    @classmethod
    def write(cls, cwd: str, path: str, text: str = "") -> ToolCall:
        """Create a call that writes a whole file."""
        return cls("write", cwd, "Write", path=path, edits=(FileEdit(path, text),))

    @classmethod
    def finish(cls, cwd: str, reply: str) -> ToolCall:
        """Create the call that stands for the agent ending its turn with this reply."""
        return cls("finish", cwd, strings=(reply,))


class HookEvent(NamedTuple):
    """What a client reports when it runs a hook."""

    kind: EventKind
    session: str  # the session's id
    cwd: str
    transcript: str = ""  # the path of the session's transcript
    name: str = ""  # the client's own name for this kind of event
    scripted_by: str = ""  # what drives the session, if it is unattended
    agent: str = ""  # the id of the subagent, if the event comes from one
    agent_type: str = ""
    start: StartKind = "unknown"
    prompt: str = ""  # only the part that the user typed
    call: ToolCall | None = None
    error: str = ""  # the output of a failed call
    may_send_back: bool = False  # at the end of a turn: the hook may make the agent continue


class HookAnswer(NamedTuple):
    """What a hook answers to an event."""

    context: str = ""  # text for the model
    decision: Decision | None = None
    reason: str = ""  # for the decision
    notice: str = ""  # text that only the user sees
    command: str = ""  # a command to run in place of the call's own, if the user agrees
