"""`claude-memory sync-rules`: brings the rules files and the block in CLAUDE.md up to date."""

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun
from claude_memory.rules import promotion
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "sync-rules", formatting.format_receipt_or_no_change, takes_yes=True)
def sync_rules(store: Store, dry_run: DryRun = False) -> Receipt:
    """Promote what has been seen enough, and regenerate the block."""
    return promotion.sync_rules(store, dry_run)
