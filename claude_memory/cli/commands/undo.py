"""`claude-memory undo`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep.undo import undo as take_back

Result = dict[str, Any]
app = typer.Typer()


def _show_undone(result: Result) -> Iterator[str]:
    undone = result["undone"]
    counts = f"{plain.count(undone['patterns'], 'pattern')}, {plain.count(undone['rules'], 'rule')}"
    yield f"{'Would undo' if result['dry_run'] else 'Undid'} {undone['action']} of {undone['at']} ({counts})."
    yield from showing.moves(result)


@command(app, "undo", _show_undone)
def undo(
    store: Store,
    change: Annotated[str | None, typer.Argument(help="A change that `show` lists. Default: the latest.")] = None,
    dry_run: DryRun = False,
) -> Result:
    """Take back the last change. Repeat it to go further back."""

    return take_back(store, change, dry_run)
