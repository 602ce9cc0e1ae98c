"""Adds and closes todos: open items and one-line ideas, stored as patterns of the kind `todo`."""

from typing import NamedTuple, cast

from claude_memory.core import places, records
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern
from claude_memory.patterns import adding, editing
from claude_memory.store.change import Change
from claude_memory.store.store import Store


class SavedTodo(NamedTuple):
    outcome: str  # "added", "unchanged", "closed" or "dropped"
    todo: Memory
    files: list[str]  # the files that were written


def add(store: Store, text: str, project: str | None, fields: Fields) -> SavedTodo:
    """Add a todo. If an open todo of the project has the same wording, set the fields on that one instead."""
    with Change(store, "todo add") as change:
        text = adding.clean_text(text)
        duplicate = _find_open_todo(change, text, project)
        outcome = "added"
        todo = None
        if duplicate:
            outcome = "unchanged"
            todo = change.stored_pattern(duplicate.id)
        if not todo:
            todo = records.new_pattern(text) | {"kind": "todo", "category": "todo"}

        if project:
            todo["project"] = project
        change.put(todo | cast(Pattern, editing.resolve_typed_fields(change, fields)))
    return SavedTodo(outcome, change.catalog.resolve(todo["id"]), change.written_paths)


def _find_open_todo(change: Change, text: str, project: str | None) -> Memory | None:
    """Return the project's open todo that has the same wording as `text`, or None."""
    for memory in change.catalog.find_with_same_wording(text, [project or places.GLOBAL_SCOPE]):
        if memory.fields.get("kind") == "todo" and memory.is_active:
            return memory
    return None


def finish(store: Store, identifier: str, outcome: str) -> SavedTodo:
    """Retire a todo, and record its `outcome`: "closed" or "dropped"."""
    with Change(store, f"todo {outcome}") as change:
        todo = change.stored_pattern(change.catalog.resolve(identifier).id)
        if not todo or todo.get("kind") != "todo":
            raise BadInput(f"{identifier} is not a todo. `claude-memory todo list` shows them.")
        change.put(todo | {"active": False, "outcome": outcome})
    return SavedTodo(outcome, change.catalog.resolve(todo["id"]), change.written_paths)
