"""`claude-memory verify`: adds a piece of evidence to patterns."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import Ids, text_option
from claude_memory.patterns import evidence
from claude_memory.patterns.editing import EditedPatterns
from claude_memory.store.store import Store

app = typer.Typer()


def _format_verified_patterns(result: EditedPatterns) -> Iterator[str]:
    memories = [result.pattern, *result.others]
    yield from formatting.format_changed_patterns("Saved", memories, result.receipt)
    if not all(memory.is_users_own for memory in memories):
        yield "It comes into force once the user confirms it: run this again with --yes, which asks them."


@command(app, "verify", _format_verified_patterns, takes_yes=True)
def verify(
    store: Store,
    ids: Ids,
    evidence_kind: Annotated[
        str,
        text_option(
            "git_commit, test_run, user_confirmation, external_doc or manual_review.", "--evidence", metavar="KIND"
        ),
    ],
    link: Annotated[str | None, text_option("The commit, command or address.")] = None,
) -> EditedPatterns:
    """Add evidence. One piece lifts a claim, and two kinds confirm it."""
    return evidence.verify(store, ids, evidence_kind, link)
