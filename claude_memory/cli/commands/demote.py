"""`claude-memory demote`: turns a rule back into a pattern."""

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, Ids
from claude_memory.rules import promotion
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "demote", formatting.format_receipt_or_no_change, takes_yes=True)
def demote(store: Store, ids: Ids, dry_run: DryRun = False) -> Receipt:
    """Stop sharing a rule, and take it out of CLAUDE.md. It stays in force for you."""
    return promotion.demote(store, ids, dry_run)
