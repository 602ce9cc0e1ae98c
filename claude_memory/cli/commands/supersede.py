"""`claude-memory supersede`: makes a new pattern replace an old one, or be an exception to it."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _format_supersede_result(result: editing.Superseded) -> Iterator[str]:
    if result.pattern.is_in_force:
        title = "Now in force"
    else:
        title = "Saved, though it is not in force here"
    yield from formatting.format_changed_patterns(title, [result.pattern], result.receipt)

    if result.superseded.is_active:
        old_id = result.superseded.short_id
        yield f"It does not cover all of {old_id}, which stays. To retire it: claude-memory forget {old_id}"


@command(app, "supersede", _format_supersede_result, takes_yes=True)
def supersede(
    store: Store,
    old: Annotated[str, typer.Argument(help="The pattern to retire.")],
    new: Annotated[str | None, typer.Argument(help="The pattern that takes its place.")] = None,
    revert: Annotated[bool, flag_option("--revert", "Give OLD its place back.")] = False,
) -> editing.Superseded:
    """Replace one pattern with another. A narrower one wins only in its own place and time."""
    if revert:
        return editing.revert_supersede(store, old)
    return editing.supersede(store, old, new)
