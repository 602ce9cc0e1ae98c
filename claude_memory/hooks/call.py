"""One hook call: its payload, and what its session has been told."""

from __future__ import annotations

from typing import NamedTuple

from claude_memory.recall import delivery
from claude_memory.store import inbox
from claude_memory.text import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_memory.models import View
    from claude_memory.store.home import Store

# Past 10,000 UTF-16 units the client swaps the text for a preview.
MAX_BYTES = 8_000


class Answer(NamedTuple):
    context: str = ""  # for the model
    decision: str = ""  # allow, ask or deny
    reason: str = ""
    notice: str = ""  # for the user alone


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
        self.session = inbox.Session(store, self.session_id)
        self.told = f"told {self.text('agent_id')} "

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def untold(self, views: list[View]) -> list[View]:
        return [view for view in views if self.told + view["id"] not in self.session.marks]

    def listing(self, title: str, views: list[View]) -> tuple[str, list[str]]:
        """The text for these views, cut at a whole item, and the ids that it holds."""
        lines: list[str] = []
        room = MAX_BYTES
        for line in delivery.lines(self.store, views[:30]):
            room -= len(line.encode(errors="replace")) + 1
            if room < 0 and lines:
                break
            lines.append(plain.line(line, MAX_BYTES // 2))
        omitted = len(views) - len(lines)
        closing = (
            [f"Left out for size: {plain.count(omitted, 'rule')}. Search with `claude-memory query TEXT`."]
            if omitted
            else []
        )
        return "\n".join([title, *lines, *closing]), [view["id"] for view in views[: len(lines)]]

    def advise(self, title: str, matched: list[View], **counts: int) -> Answer | None:
        """Gives each piece of advice once to each agent of a session."""
        fresh = self.untold(matched)
        text, ids = self.listing(title, fresh) if fresh else ("", [])
        text = text and delivery.framed([text])
        self.note([view["id"] for view in matched], ids, text, **counts)
        return Answer(context=text) if text else None

    def note(self, matched: list[str], delivered: list[str], text: str, **counts: int | list[str]) -> None:
        """Leaves the event for the next write. A match counts as an access once in a session."""
        accessed = [identifier for identifier in matched if f"used {identifier}" not in self.session.marks]
        self.session.add([f"used {one}" for one in accessed] + [self.told + one for one in delivered])
        event = {"accessed": accessed, "delivered": delivered, "tokens": plain.tokens(text), **counts}
        if event := {key: value for key, value in event.items() if value}:
            from claude_memory.errors import Refusal

            try:
                if inbox.post(self.store, **event):
                    from claude_memory.store import change

                    change.settle(self.store)
            except (OSError, Refusal):
                pass  # Bookkeeping must not cost the answer.
