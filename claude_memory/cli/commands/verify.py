"""`claude-memory verify`: adds a piece of evidence to patterns."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import Ids, text_option
from claude_memory.core.memory import Memory
from claude_memory.patterns import evidence
from claude_memory.patterns.editing import EditedPatterns
from claude_memory.store.store import Store

app = typer.Typer()


def _format_verified_patterns(result: EditedPatterns) -> Iterator[str]:
    memories = [result.pattern, *result.others]
    subjects = [_verified_subject(memory) for memory in memories]
    yield from formatting.format_receipt_or_unchanged(result.receipt, subjects)
    if not all(memory.is_users_own for memory in memories):
        yield "To ask the user to confirm it, run this again with --yes."


def _verified_subject(memory: Memory) -> receipts.Subject:
    """Return the heading and lines for a rule that got evidence. Only the user's evidence puts a claim in force."""
    place = formatting.place_of(memory)
    if memory.is_in_force:
        return receipts.in_force_subject(memory, place, "Evidence saved. In force")
    if memory.is_users_own:
        return receipts.changed_subject(memory, place)._replace(heading="Saved the evidence for")
    heading = "Not in force until the user confirms it. Saved the evidence for"
    return receipts.changed_subject(memory, place)._replace(heading=heading, stated_topics=["off"])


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
    """Confirm a rule, or add evidence for it. One piece lifts a claim, and two kinds confirm it."""
    return evidence.verify(store, ids, evidence_kind, link)
