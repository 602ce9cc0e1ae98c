"""`claude-memory supersede`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: editing.Superseded) -> Iterable[str]:
    title = "Now in force" if result.pattern.is_in_force else "Saved, though it is not in force here"
    yield from showing.changed(title, [result.pattern], result.receipt)
    if (wide := result.superseded).is_active:
        yield f"It does not cover all of {wide.short}, which stays. To retire it: claude-memory forget {wide.short}"


@command(app, "supersede", _show, takes_yes=True)
def supersede(
    store: Store,
    old: Annotated[str, typer.Argument(help="The pattern to retire.")],
    new: Annotated[str | None, typer.Argument(help="The pattern that takes its place.")] = None,
    revert: Annotated[bool, flag("--revert", "Give OLD its place back.")] = False,
) -> editing.Superseded:
    """Replace one pattern with another. A narrower one wins only in its own place and time."""

    return editing.supersede(store, old, new, revert)
