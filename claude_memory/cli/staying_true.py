"""Commands that keep memory true."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import AllProjects, DryRun, Global, Id, Result, Yes, command, flag, given, text
from claude_memory.cli.output import styled, warn
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()
todo = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(todo, name="todo", help="Keep open items and one-line ideas.")


@command(app, "verify", partial(showing.changed, "Saved"))
def verify(
    store: Store,
    identifier: Id,
    evidence: Annotated[
        str, text("git_commit, test_run, user_confirmation, external_doc or manual_review.", metavar="KIND")
    ],
    link: Annotated[str | None, text("The commit, command or address.")] = None,
    yes: Yes = False,
) -> Result:
    """Add evidence. One piece lifts a claim, and two kinds confirm it."""
    from claude_memory.patterns.evidence import verify as run

    return run(store, identifier, evidence, link, yes)


@command(app, "supersede", partial(showing.changed, "Now in force"))
def supersede(
    store: Store,
    old: Annotated[str, typer.Argument(help="The pattern to retire.")],
    new: Annotated[str | None, typer.Argument(help="The pattern that takes its place.")] = None,
    revert: Annotated[bool, flag("--revert", "Give OLD its place back.")] = False,
) -> Result:
    """Replace one pattern with another."""
    from claude_memory.patterns import editing

    return editing.supersede(store, old, new, revert)


@command(app, "drift", lambda result: showing.findings(result["findings"]) or ["No drift found."])
def drift(store: Store, all_projects: AllProjects = False) -> Result:
    """Find memory that may no longer be true."""
    from claude_memory.audit.drift import find

    return {"findings": find(store, all_projects)}


def _todo_line(view: Result) -> str:
    facts = (
        view.get("severity"),
        view.get("owner"),
        "due" in view and f"due {view['due']}",
        not view["active"] and view.get("outcome"),
    )
    details = ", ".join(fact for fact in facts if fact)
    return f"{styled(view['id'][:8], 'dim')}  {plain.line(view['pattern'])}" + (f" ({details})" if details else "")


def _show_todo(result: Result) -> Iterator[str]:
    yield f"{result['outcome'].title()}: {_todo_line(result['todo'])}"


@command(todo, "add", _show_todo)
def add(
    store: Store,
    item: Annotated[str, typer.Argument(metavar="TEXT", help="One line.")],
    owner: Annotated[str | None, text("Who is to do it.", metavar="NAME")] = None,
    severity: Annotated[str | None, text("low, medium, high or critical.", metavar="LEVEL")] = None,
    due: Annotated[str | None, text("A date, or +7d.", metavar="DATE")] = None,
    is_global: Global = False,
) -> Result:
    """Add a todo to this project."""
    from claude_memory.patterns import todos

    return todos.add(
        store, item, None if is_global else store.project_key, given(owner=owner, severity=severity, due=due)
    )


@command(todo, "close", _show_todo)
def close(store: Store, identifier: Id) -> Result:
    """Mark a todo as done."""
    from claude_memory.patterns import todos

    return todos.finish(store, identifier, "closed")


@command(todo, "drop", _show_todo)
def drop(store: Store, identifier: Id) -> Result:
    """Give up a todo."""
    from claude_memory.patterns import todos

    return todos.finish(store, identifier, "dropped")


def _show_todos(result: Result) -> Iterator[str]:
    yield from map(_todo_line, result["todos"])
    if not result["todos"]:
        warn('No todos. Add one with `claude-memory todo add "TEXT"`.')


@command(todo, "list", _show_todos)
def list_todos(
    store: Store,
    everything: Annotated[bool, flag("--all", "Include closed and dropped ones.")] = False,
    all_projects: AllProjects = False,
) -> Result:
    """List open todos."""
    from claude_memory.patterns import listing

    return {
        "todos": list(listing.patterns(store, listing.Filter(kind="todo", active_only=not everything), all_projects))
    }


def _show_compacted(result: Result) -> Iterator[str]:
    counts = (
        f"{plain.count(result['entries'], 'diary entry', 'diary entries')} "
        f"and {plain.count(result['history_records'], 'history record')}"
    )
    yield f"{'Would compact' if result['dry_run'] else 'Compacted'} {counts}."
    if result["archive"] and not result["dry_run"]:
        yield f"What was taken out is in archive/{result['archive']}, for `undo`. Delete that file to be rid of it."


@command(app, "compact", _show_compacted)
def compact(
    store: Store,
    older_than: Annotated[int, typer.Option(min=0, max=10_000, metavar="DAYS", help="Leave newer records alone.")] = 90,
    dry_run: DryRun = False,
) -> Result:
    """Shrink old history and reflected entries, keeping cited quotes."""
    from claude_memory.learn import compacting

    return compacting.compact(store, older_than, dry_run)


@command(
    app,
    "relocate",
    lambda result: [
        f"{result['outcome'].title()} {plain.count(result['patterns'], 'pattern')}.",
        *showing.written(result),
    ],
)
def relocate(
    store: Store,
    old: Annotated[str, typer.Argument(metavar="OLD_PATH", help="Where the repository was.")],
    retire: Annotated[bool, flag("--retire", "Retire its patterns instead.")] = False,
) -> Result:
    """Bring the memory of a moved repository to this one."""
    from claude_memory.patterns import relocating

    return relocating.relocate(store, old, retire)
