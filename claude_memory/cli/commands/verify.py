"""`claude-memory verify`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Ids, command, text
from claude_memory.cli.output import pattern_lines
from claude_memory.patterns.editing import Several
from claude_memory.patterns.evidence import verify as run
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: Several) -> Iterator[str]:
    yield "Saved:" if result.receipt.files else "Unchanged:"
    for memory in (result.pattern, *result.others):
        yield from pattern_lines(memory, with_project=True)
    yield from showing.moves(result.receipt)
    if not all(memory.is_users_own for memory in (result.pattern, *result.others)):
        yield "It comes into force once the user confirms it: run this again with --yes, which asks them."


@command(app, "verify", _show, takes_yes=True)
def verify(
    store: Store,
    ids: Ids,
    evidence: Annotated[
        str, text("git_commit, test_run, user_confirmation, external_doc or manual_review.", metavar="KIND")
    ],
    link: Annotated[str | None, text("The commit, command or address.")] = None,
) -> Several:
    """Add evidence. One piece lifts a claim, and two kinds confirm it."""
    return run(store, ids, evidence, link)
