"""`claude-memory resolve`."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.core.errors import BadInput
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.resolve import Resolved
from claude_memory.sharing.team.resolve import resolve as run
from claude_memory.store.store import Store

app = typer.Typer()


def _show_resolved(result: Resolved) -> Iterator[str]:
    for conflict in result.conflicts:
        yield f"Both sides changed {conflict.id}:"
        for side, value in (("ours", conflict.ours), ("theirs", conflict.theirs)):
            yield f"  {side}: {'deleted' if value is None else json.dumps(value, ensure_ascii=False)}"
    yield from showing.moves(result.receipt)
    yield from (f"Resolved and staged {path}" for path in result.resolved)
    if result.conflicts:
        yield "Edit the markers out of the rules file and run this again, or choose a side with --ours or --theirs."
    else:
        yield from (f"Left for you: {path} has conflicts outside the rules." for path in result.left_to_you)
    if not (result.receipt.files or result.resolved or result.left_to_you):
        yield "Nothing to resolve."


@command(app, "resolve", _show_resolved, lambda result: result.conflicts or result.left_to_you, takes_yes=True)
def resolve(
    store: Store,
    ours: Annotated[bool, flag("--ours", "In a true conflict, take git's `ours` side.")] = False,
    theirs: Annotated[bool, flag("--theirs", "In a true conflict, take git's `theirs` side.")] = False,
) -> Resolved:
    """Merge conflicting rules by id, and regenerate the block."""
    if ours and theirs:
        raise BadInput("Give --ours or --theirs, not both.")
    return run(store, repository.here(), "ours" if ours else "theirs" if theirs else None)
