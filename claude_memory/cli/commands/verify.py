"""`claude-memory verify`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Id, command, text
from claude_memory.patterns.editing import Edited
from claude_memory.patterns.evidence import verify as run
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: Edited) -> Iterator[str]:
    yield from showing.changed("Saved", *result)
    if not result.pattern.is_users_own:
        yield "It comes into force once the user confirms it: run this again with --yes, if they have."


@command(app, "verify", _show, takes_yes=True)
def verify(
    store: Store,
    identifier: Id,
    evidence: Annotated[
        str, text("git_commit, test_run, user_confirmation, external_doc or manual_review.", metavar="KIND")
    ],
    link: Annotated[str | None, text("The commit, command or address.")] = None,
) -> Edited:
    """Add evidence. One piece lifts a claim, and two kinds confirm it."""

    return run(store, identifier, evidence, link)
