"""`claude-memory relocate`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import relocate as relocation

app = typer.Typer()


def _show_relocated(result: relocation.Relocated) -> Iterator[str]:
    yield f"{result.outcome.title()} {plain.count(result.patterns, 'pattern')}."
    yield from showing.written(result.receipt.files)


@command(app, "relocate", _show_relocated, takes_yes=True)
def relocate(
    store: Store,
    old: Annotated[str, typer.Argument(metavar="OLD_PATH", help="Where the repository was.")],
    retire: Annotated[bool, flag("--retire", "Retire its patterns instead.")] = False,
) -> relocation.Relocated:
    """Bring the memory of a moved repository to this one."""
    return relocation.relocate(store, old, retire)
