"""What an agent does and what we answer, in terms that are the same for every client."""

from __future__ import annotations

import json

from claude_memory.light_typing import Any, Literal, NamedTuple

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
    path: str  # as given, so perhaps relative
    new: str
    old: str | None = None  # None if the whole file is written
    everywhere: bool = False  # and not only where `old` first stands


class ToolCall(NamedTuple):
    """The same whether it comes from a hook, a transcript or a diff. To end a turn is a call of the kind `finish`."""

    kind: ToolKind
    cwd: str
    tool: str = ""  # Claude Code's name for it, which stored guards use for every client
    command: str = ""
    is_powershell: bool = False
    path: str = ""  # that it reads, searches or writes
    names_a_file: bool = False  # and not a place to search
    edits: tuple[FileEdit, ...] = ()
    strings: tuple[str, ...] = ()  # every one in the input, or the reply that ends a turn
    outcome: Outcome = "unknown"  # until it has begun
    output: str = ""  # of a command, or its two ends
    id: str = ""
    leaves_sandbox: bool = False
    began_earlier: bool = False  # This is only the end of a command that ran in the background.
    arguments: dict[str, Any] | None = None  # as the client sent them, only to tell one call from another

    @property
    def identity(self) -> str:
        """The same if the call is made again. A command's description may differ."""
        return f"{self.tool} {self.command or json.dumps(self.arguments, sort_keys=True)}"

    @classmethod
    def shell(cls, cwd: str, command: str) -> ToolCall:
        return cls("shell", cwd, "Bash", command, strings=(command,))

    @classmethod
    def write(cls, cwd: str, path: str, text: str = "") -> ToolCall:
        return cls("write", cwd, "Write", path=path, edits=(FileEdit(path, text),))

    @classmethod
    def finish(cls, cwd: str, reply: str) -> ToolCall:
        return cls("finish", cwd, strings=(reply,))


class HookEvent(NamedTuple):
    kind: EventKind
    session: str
    cwd: str
    transcript: str = ""  # its path
    name: str = ""  # the client's own word for the kind
    scripted_by: str = ""  # what drives the session, if it is unattended
    agent: str = ""  # the id of a subagent
    agent_type: str = ""
    start: StartKind = "unknown"
    prompt: str = ""  # only what was typed
    call: ToolCall | None = None
    error: str = ""  # the output of a failed call
    may_send_back: bool = False  # at the end of a turn


class Answer(NamedTuple):
    context: str = ""  # for the model
    decision: Decision | None = None
    reason: str = ""
    notice: str = ""  # for the user alone
    command: str = ""  # to run in place of the call's, if the user agrees
