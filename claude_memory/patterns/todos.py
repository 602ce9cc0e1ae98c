"""Open items and one-line ideas: patterns of the kind `todo`."""

from typing import Any, cast

from claude_memory.errors import BadInput
from claude_memory.models import Pattern
from claude_memory.patterns import adding, editing
from claude_memory.store import records
from claude_memory.store.change import Change
from claude_memory.store.home import Store


def add(store: Store, text: str, project: str | None, fields: dict[str, Any]) -> dict[str, Any]:
    with Change(store, "todo add") as change:
        text = adding.clean_text(text)
        known = [
            view
            for view in change.catalog.worded(text, [project or ""])
            if view.get("kind") == "todo" and view["active"]
        ]
        todo = change.catalog.pattern(known[0]["id"]) if known else None
        todo = todo or records.new_pattern(text) | {"kind": "todo", "category": "todo"}
        if project:
            todo["project"] = project
        change.put(todo | cast(Pattern, editing.resolved(change, fields)))
    return {
        "outcome": "unchanged" if known else "added",
        "todo": change.catalog.get(todo["id"]),
        "files": change.written,
    }


def finish(store: Store, identifier: str, outcome: str) -> dict[str, Any]:
    """`outcome` is "closed" or "dropped"."""
    with Change(store, f"todo {outcome}") as change:
        todo = change.catalog.pattern(change.catalog.resolve(identifier)["id"])
        if not todo or todo.get("kind") != "todo":
            raise BadInput(f"{identifier} is not a todo. `claude-memory todo list` shows them.")
        change.put(todo | {"active": False, "outcome": outcome})
    return {"outcome": outcome, "todo": change.catalog.get(todo["id"]), "files": change.written}
