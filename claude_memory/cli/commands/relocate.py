"""`claude-memory relocate`."""

from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import relocate

Result = dict[str, Any]
app = typer.Typer()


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

    return relocate.relocate(store, old, retire)
