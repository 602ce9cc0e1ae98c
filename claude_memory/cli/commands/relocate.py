"""`claude-memory relocate`: moves the memory of a project that was moved or renamed into the current project."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.cli.output import warn
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import relocate as relocation

app = typer.Typer()


def _format_relocation_summary(result: relocation.Relocated) -> Iterator[str]:
    counts = plain.format_count(result.patterns, "pattern")
    if result.entries:
        counts += f" and {plain.format_count(result.entries, 'diary entry', 'diary entries')}"
    yield f"{result.outcome.title()} {counts}. `claude-memory undo` takes it back."
    yield from formatting.format_effect(result.receipt.effect)

    for project in result.left_alone:
        yield f"Left alone, as another repository: {plain.one_line(project)}. To take it too, give it by that name."
    for old_location in result.unmatched:
        warn(f"Warning: no other project was found at {old_location}.")
    if result.entries:
        yield "To learn from those sessions, run /reflect in Claude Code."


@command(app, "relocate", _format_relocation_summary, takes_yes=True)
def relocate(
    store: Store,
    old_locations: Annotated[
        list[str], typer.Argument(metavar="OLD", help="Where the project was, a folder above that, or its old name.")
    ],
    retire: Annotated[bool, flag_option("--retire", "Retire its patterns instead.")] = False,
    exact: Annotated[bool, flag_option("--exact", "Leave the projects that lay below these folders.")] = False,
) -> relocation.Relocated:
    """Bring the patterns, private rules and diary of a moved project to this one."""
    return relocation.relocate(store, old_locations, retire, exact)
