"""`claude-memory curate`."""

from collections.abc import Iterator

import typer

from claude_memory.audit.curate import Curated
from claude_memory.audit.curate import curate as run
from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command
from claude_memory.cli.output import styled
from claude_memory.store.store import Store

app = typer.Typer()


def _show_curated(result: Curated) -> Iterator[str]:
    if result.receipt.files or result.receipt.of("kept_out"):
        yield from showing.moves(result.receipt)
    if not result.receipt.files:
        yield "The block is up to date."
    if result.decisions or result.findings:
        yield styled("For you to decide:", "bold")
        yield from showing.findings(result.decisions, 25) + showing.findings(result.findings)
    if result.more_findings:
        yield f"`claude-memory drift` lists {result.more_findings:,} more."


@command(app, "curate", _show_curated)
def curate(store: Store, dry_run: DryRun = False) -> Curated:
    """Regenerate the block, and list what needs a decision."""
    return run(store, dry_run)
