"""Open items and one-line ideas: patterns of the kind `todo`."""

from typing import Any, NamedTuple, cast

from claude_memory.core import records
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern
from claude_memory.patterns import adding, editing
from claude_memory.store.change import Change
from claude_memory.store.store import Store


class SavedTodo(NamedTuple):
    outcome: str
    todo: Memory
    files: list[str]


def add(store: Store, text: str, project: str | None, fields: dict[str, Any]) -> SavedTodo:
    with Change(store, "todo add") as change:
        text = adding.clean_text(text)
        same = change.catalog.worded(text, [project or ""])
        known = next((one for one in same if one.fields.get("kind") == "todo" and one.is_active), None)
        todo = change.stored(known.id) if known else None
        todo = todo or records.new_pattern(text) | {"kind": "todo", "category": "todo"}
        if project:
            todo["project"] = project
        change.put(todo | cast(Pattern, editing.resolved(change, fields)))
    return SavedTodo("unchanged" if known else "added", change.catalog.resolve(todo["id"]), change.written)


def finish(store: Store, identifier: str, outcome: str) -> SavedTodo:
    """Retires a todo. `outcome` is "closed" or "dropped"."""
    with Change(store, f"todo {outcome}") as change:
        todo = change.stored(change.catalog.resolve(identifier).id)
        if not todo or todo.get("kind") != "todo":
            raise BadInput(f"{identifier} is not a todo. `claude-memory todo list` shows them.")
        change.put(todo | {"active": False, "outcome": outcome})
    return SavedTodo(outcome, change.catalog.resolve(todo["id"]), change.written)
