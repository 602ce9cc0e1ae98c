"""`claude-memory forget`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.changes.change import Change
from claude_memory.cli import showing
from claude_memory.cli.command import Id, command, confirmed, flag
from claude_memory.core.errors import BadInput
from claude_memory.patterns import editing
from claude_memory.store.store import Store
from claude_memory.text import plain

Result = dict[str, Any]
app = typer.Typer()


def _show_forgotten(result: Result) -> Iterator[str]:
    if "purged" not in result:
        yield from showing.changed("Retired (`claude-memory undo` brings it back)", result)
        return
    yield f"Purged {result['purged'][:8]}. Claude Code's own transcripts are not ours, and were left alone."
    yield from showing.moves(result)
    yield from (
        f"Pattern {other[:8]} has the same words in its own text; purge it too if need be."
        for other in result["still_in_patterns"]
    )
    if result["was_checked_in"]:
        yield "It was a checked-in rule, so git's history, other branches and other worktrees may still hold it."


@command(app, "forget", _show_forgotten)
def forget(
    store: Store,
    identifier: Id,
    purge: Annotated[bool, flag("--purge", "Erase its text from every file, for good.")] = False,
    yes: Annotated[bool, flag("--yes", "Purge without asking.")] = False,
) -> Result:
    """Retire a pattern, or erase it."""

    if not purge:
        return editing.forget(store, identifier)
    if not yes:
        with Change(store, None, dry_run=True) as change:
            text = plain.line(purge.subject(change, identifier)["pattern"], 100)
        if not confirmed(f'Erase "{text}" for good, wherever those words occur?'):
            raise BadInput("A purge can't be undone, so nothing was erased. Add --yes to go ahead.")
    return purge.purge(store, identifier)
