"""`claude-memory promote`."""

from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, Global, Ids, command, flag
from claude_memory.rules import promotion
from claude_memory.store.receipt import Receipt
from claude_memory.store.store import Store

app = typer.Typer()


@command(app, "promote", showing.receipt, takes_yes=True)
def promote(
    store: Store,
    ids: Ids,
    is_global: Global = False,
    with_quotes: Annotated[bool, flag("--with-quotes", "Put the user's own words in the rule.")] = False,
    dry_run: DryRun = False,
) -> Receipt:
    """Make a pattern a rule, whatever its counts."""

    return promotion.promote(store, ids, to_global=is_global, with_quotes=with_quotes, dry_run=dry_run)
