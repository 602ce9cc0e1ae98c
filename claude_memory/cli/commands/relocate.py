"""`claude-memory relocate`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.cli.output import warn
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import relocate as relocation

app = typer.Typer()


def _show_relocated(result: relocation.Relocated) -> Iterator[str]:
    entries = f" and {plain.count(result.entries, 'diary entry', 'diary entries')}" if result.entries else ""
    yield (
        f"{result.outcome.title()} {plain.count(result.patterns, 'pattern')}{entries}. "
        "`claude-memory undo` takes it back."
    )
    yield from showing.effect(result.receipt.effect)
    for name in result.left_alone:
        yield f"Left alone, as another repository: {plain.line(name)}. To take it too, give it by that name."
    for old in result.unmatched:
        warn(f"Warning: no other project was found at {old}.")
    if result.entries:
        yield "To learn from those sessions, run /reflect in Claude Code."


@command(app, "relocate", _show_relocated, takes_yes=True)
def relocate(
    store: Store,
    old: Annotated[
        list[str], typer.Argument(metavar="OLD", help="Where the project was, a folder above that, or its old name.")
    ],
    retire: Annotated[bool, flag("--retire", "Retire its patterns instead.")] = False,
    exact: Annotated[bool, flag("--exact", "Leave the projects that lay below these folders.")] = False,
) -> relocation.Relocated:
    """Bring the patterns, private rules and diary of a moved project to this one."""
    return relocation.relocate(store, old, retire, exact)
