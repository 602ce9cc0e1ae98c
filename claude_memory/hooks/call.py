"""One hook call: its payload, what its session has been told, and its answer."""

import contextlib
from typing import Any, NamedTuple

from claude_memory.claude_code import tool_calls
from claude_memory.core.calls import ToolCall
from claude_memory.store import inbox
from claude_memory.store.session import Session
from claude_memory.store.store import Store


class Answer(NamedTuple):
    context: str = ""  # for the model
    decision: str = ""  # allow, ask or deny
    reason: str = ""
    notice: str = ""  # for the user alone
    updated_input: dict[str, Any] | None = None


class Call:
    def __init__(self, store: Store, payload: dict[str, Any]) -> None:
        self.store, self.payload = store, payload
        self.event, self.session_id, self.tool = (
            self.text("hook_event_name"),
            self.text("session_id"),
            self.text("tool_name"),
        )
        given = payload.get("tool_input")
        self.input: dict[str, Any] = given if isinstance(given, dict) else {}
        self.session = Session(store, self.session_id)
        self.told = f"told {self.text('agent_id')} "

    def seen_from(self, store: Store) -> "Call":
        other = Call(store, self.payload)
        other.session = self.session
        return other

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    @property
    def tool_call(self) -> ToolCall:
        return tool_calls.of(self.tool, self.input, self.text("cwd") or self.store.folder)

    def note(self, used: list[str], delivered: list[str], text: str, **counts: int | list[str]) -> None:
        """Leaves the event for the next write. A use counts as an access once in a session."""
        from claude_memory.text import plain

        accessed = [identifier for identifier in used if not self.has_used(identifier)]
        self.session.add([f"used {one}" for one in accessed] + [self.told + one for one in delivered])
        event = {"accessed": accessed, "delivered": delivered, "tokens": plain.tokens(text), **counts}
        if event := {key: value for key, value in event.items() if value}:
            with contextlib.suppress(OSError):  # Bookkeeping must not cost the answer.
                inbox.post(self.store, **event)

    def has_used(self, identifier: str) -> bool:
        return f"used {identifier}" in self.session.flags
