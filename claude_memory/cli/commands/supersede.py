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
    return showing.changed("Now in force", result.pattern, result.receipt)


@command(app, "supersede", _show, takes_yes=True)
def supersede(
    store: Store,
    old: Annotated[str, typer.Argument(help="The pattern to retire.")],
    new: Annotated[str | None, typer.Argument(help="The pattern that takes its place.")] = None,
    revert: Annotated[bool, flag("--revert", "Give OLD its place back.")] = False,
) -> editing.Superseded:
    """Replace one pattern with another."""

    return editing.supersede(store, old, new, revert)
