"""`claude-memory todo`."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import AllProjects, Global, Id, command, flag, given, text
from claude_memory.cli.output import styled, warn
from claude_memory.core.memory import Memory
from claude_memory.patterns import listing, todos
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import Filter
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


todo = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


app.add_typer(todo, name="todo", help="Keep open items and one-line ideas.")


def _todo_line(memory: Memory) -> str:
    facts = (
        memory.fields.get("severity"),
        memory.fields.get("owner"),
        "due" in memory.fields and f"due {memory.fields['due']}",
        not memory.is_active and memory.fields.get("outcome"),
    )
    details = ", ".join(fact for fact in facts if fact)
    return f"{styled(memory.short, 'dim')}  {plain.line(memory.text)}" + (f" ({details})" if details else "")


def _show_todo(result: todos.SavedTodo) -> Iterator[str]:
    yield f"{result.outcome.title()}: {_todo_line(result.todo)}"


@command(todo, "add", _show_todo)
def add(
    store: Store,
    item: Annotated[str, typer.Argument(metavar="TEXT", help="One line.")],
    owner: Annotated[str | None, text("Who is to do it.", metavar="NAME")] = None,
    severity: Annotated[str | None, text("low, medium, high or critical.", metavar="LEVEL")] = None,
    due: Annotated[str | None, text("A date, or +7d.", metavar="DATE")] = None,
    is_global: Global = False,
) -> todos.SavedTodo:
    """Add a todo to this project."""

    return todos.add(
        store, item, None if is_global else store.project_key, given(owner=owner, severity=severity, due=due)
    )


@command(todo, "close", _show_todo)
def close(store: Store, identifier: Id) -> todos.SavedTodo:
    """Mark a todo as done."""

    return todos.finish(store, identifier, "closed")


@command(todo, "drop", _show_todo)
def drop(store: Store, identifier: Id) -> todos.SavedTodo:
    """Give up a todo."""

    return todos.finish(store, identifier, "dropped")


class TodoList(NamedTuple):
    todos: list[Memory]


def _show_todos(result: TodoList) -> Iterator[str]:
    yield from map(_todo_line, result.todos)
    if not result.todos:
        warn('No todos. Add one with `claude-memory todo add "TEXT"`.')


@command(todo, "list", _show_todos)
def list_todos(
    store: Store,
    everything: Annotated[bool, flag("--all", "Include closed and dropped ones.")] = False,
    all_projects: AllProjects = False,
) -> TodoList:
    """List open todos."""
    if everything:
        return TodoList(listing.patterns(store, Filter(kind="todo"), all_projects))
    return TodoList(Catalog(store, all_projects).open_todos()[::-1])
