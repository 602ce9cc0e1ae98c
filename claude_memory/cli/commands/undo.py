"""`claude-memory undo`: reverses a change that is recorded in the store's history."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, flag_option
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import undo as undoing

app = typer.Typer()


def _format_undone_change(result: undoing.Undone) -> Iterator[str]:
    undone = result.undone
    verb = "Undid"
    if result.receipt.dry_run:
        verb = "Would undo"
    time_to_the_minute = undone.at[:16].replace("T", " ")
    heading = f"{verb} {receipts.describe_past_action(undone.action, undone.setting)} of {time_to_the_minute} UTC"

    if not undone.texts:
        yield f"{heading}."
    subjects = [receipts.Subject(rule.id, plain.one_line(rule.text, 200), heading) for rule in undone.texts]
    yield from formatting.format_receipt(result.receipt, subjects)
    if result.change:
        yield f"To take this back: claude-memory undo {result.change}"


@command(app, "undo", _format_undone_change, takes_yes=True)
def undo(
    store: Store,
    change: Annotated[str | None, typer.Argument(help="A change that `show` lists. Default: your last.")] = None,
    redo: Annotated[bool, flag_option("--redo", "Take back the last undo.")] = False,
    dry_run: DryRun = False,
) -> undoing.Undone:
    """Take back the last change. Repeat it to go further back."""
    return undoing.undo(store, change, dry_run, redo)
