"""`claude-memory supersede`: makes a new pattern replace an old one, or be an exception to it."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _format_supersede_result(result: editing.Superseded) -> Iterator[str]:
    new_rule = result.pattern
    old_rule = result.superseded
    if new_rule.is_in_force:
        subjects = [receipts.in_force_subject(new_rule, formatting.place_of(new_rule), "In force")]
    else:
        subjects = [receipts.changed_subject(new_rule, formatting.place_of(new_rule))]
    if not old_rule.is_active:
        subjects.append(receipts.replaced_subject(old_rule, formatting.place_of(old_rule)))
    yield from formatting.format_receipt_or_unchanged(result.receipt, subjects)

    if old_rule.is_active:
        old_id = old_rule.short_id
        yield f"The new rule does not cover all of {old_id}, which stays. To end it: claude-memory forget {old_id}"


@command(app, "supersede", _format_supersede_result, takes_yes=True)
def supersede(
    store: Store,
    old: Annotated[str, typer.Argument(help="The rule to replace.")],
    new: Annotated[str | None, typer.Argument(help="The rule that takes its place.")] = None,
    revert: Annotated[bool, flag_option("--revert", "Give OLD its place back.")] = False,
) -> editing.Superseded:
    """Replace one rule with another. A narrower one wins only in its own place and time."""
    if revert:
        return editing.revert_supersede(store, old)
    return editing.supersede(store, old, new)
