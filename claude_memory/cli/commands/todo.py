"""`claude-memory todo`, with its subcommands `add`, `close`, `drop` and `list`."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects, GlobalScope, Id, drop_unset_options, flag_option, text_option
from claude_memory.cli.output import styled, warn
from claude_memory.core.memory import Memory
from claude_memory.patterns import listing, todos
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()
todo_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(todo_app, name="todo", help="Keep open items and one-line ideas.")


class TodoList(NamedTuple):
    todos: list[Memory]


def _format_todo(todo: Memory) -> str:
    """Return one line with the todo's id and text, and in brackets any severity, owner, due date and outcome."""
    fields = todo.fields
    details = [fields[name] for name in ("severity", "owner") if fields.get(name)]
    if "due" in fields:
        details.append(f"due {fields['due']}")
    if not todo.is_active and fields.get("outcome"):
        details.append(fields["outcome"])

    line = f"{styled(todo.short_id, 'dim')}  {plain.one_line(todo.text)}"
    if details:
        line += f" ({', '.join(details)})"
    return line


def _format_saved_todo(result: todos.SavedTodo) -> Iterator[str]:
    yield f"{result.outcome.title()}: {_format_todo(result.todo)}"


def _format_todo_list(result: TodoList) -> Iterator[str]:
    for todo in result.todos:
        yield _format_todo(todo)
    if not result.todos:
        warn('No todos. Add one with `claude-memory todo add "TEXT"`.')


@command(todo_app, "add", _format_saved_todo)
def add_todo(
    store: Store,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One line.")],
    owner: Annotated[str | None, text_option("Who is to do it.", metavar="NAME")] = None,
    severity: Annotated[str | None, text_option("low, medium, high or critical.", metavar="LEVEL")] = None,
    due: Annotated[str | None, text_option("A date, or +7d.", metavar="DATE")] = None,
    is_global: GlobalScope = False,
) -> todos.SavedTodo:
    """Add a todo to this project."""
    project_key = None
    if not is_global:
        project_key = store.project_key
    return todos.add(store, text, project_key, drop_unset_options(owner=owner, severity=severity, due=due))


@command(todo_app, "close", _format_saved_todo)
def close_todo(store: Store, todo_id: Id) -> todos.SavedTodo:
    """Mark a todo as done."""
    return todos.finish(store, todo_id, "closed")


@command(todo_app, "drop", _format_saved_todo)
def drop_todo(store: Store, todo_id: Id) -> todos.SavedTodo:
    """Give up a todo."""
    return todos.finish(store, todo_id, "dropped")


@command(todo_app, "list", _format_todo_list)
def list_todos(
    store: Store,
    include_finished: Annotated[bool, flag_option("--all", "Include closed and dropped ones.")] = False,
    all_projects: AllProjects = False,
) -> TodoList:
    """List open todos."""
    if include_finished:
        return TodoList(listing.list_patterns(store, MemoryFilter(kind="todo"), all_projects))
    open_todos = Catalog(store, all_projects).open_todos()
    return TodoList(list(reversed(open_todos)))
