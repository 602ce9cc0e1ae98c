"""`claude-memory undo`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command, flag
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep.undo import Undone
from claude_memory.upkeep.undo import undo as take_back

app = typer.Typer()


def _show_undone(result: Undone) -> Iterator[str]:
    undone = result.undone
    verb = "Would undo" if result.receipt.dry_run else "Undid"
    counts = f"{plain.count(undone.patterns, 'pattern')}, {plain.count(undone.rules, 'rule')}"
    yield f"{verb} {undone.action} of {undone.at} ({undone.setting or counts})."
    yield from showing.capped([f"  {one.id[:8]}  {plain.line(one.text, 200)}" for one in undone.texts])
    yield from showing.moves(result.receipt)
    if result.change:
        yield f"`claude-memory undo {result.change}` reverses this."


@command(app, "undo", _show_undone, takes_yes=True)
def undo(
    store: Store,
    change: Annotated[str | None, typer.Argument(help="A change that `show` lists. Default: your last.")] = None,
    redo: Annotated[bool, flag("--redo", "Take back the last undo.")] = False,
    dry_run: DryRun = False,
) -> Undone:
    """Take back the last change. Repeat it to go further back."""
    return take_back(store, change, dry_run, redo)
