"""`claude-memory sync-rules`."""

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command
from claude_memory.rules import promotion
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "sync-rules", showing.receipt, takes_yes=True)
def sync_rules(store: Store, dry_run: DryRun = False) -> Receipt:
    """Promote what has been seen enough, and regenerate the block."""

    return promotion.sync(store, dry_run)
