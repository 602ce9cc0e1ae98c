"""`claude-memory promote`, also called `share`: puts patterns into a rules file, and so into CLAUDE.md."""

from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, GlobalScope, Ids, flag_option
from claude_memory.rules import promotion
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "promote", formatting.format_receipt_or_no_change, takes_yes=True)
def promote(
    store: Store,
    ids: Ids,
    is_global: GlobalScope = False,
    with_quotes: Annotated[bool, flag_option("--with-quotes", "Put the user's own words in the rule.")] = False,
    dry_run: DryRun = False,
) -> Receipt:
    """Put a rule in CLAUDE.md, for your team too if this project shares rules."""
    return promotion.promote(store, ids, to_global=is_global, with_quotes=with_quotes, dry_run=dry_run)
