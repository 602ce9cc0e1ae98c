"""`claude-memory curate`."""

from collections.abc import Iterator
from typing import Any

import typer

from claude_memory.audit.curate import curate as run
from claude_memory.cli import showing
from claude_memory.cli.command import DryRun, command
from claude_memory.cli.output import styled
from claude_memory.store.store import Store

Result = dict[str, Any]
app = typer.Typer()


def _show_curated(result: Result) -> Iterator[str]:
    yield from showing.moves(result) if result["files"] or result["kept_out"] else ()
    if not result["files"]:
        yield "The block is up to date."
    if result["decisions"] or result["findings"]:
        yield styled("For you to decide:", "bold")
        yield from showing.findings(result["decisions"], 25) + showing.findings(result["findings"])
    if result["more_findings"]:
        yield f"`claude-memory drift` lists {result['more_findings']:,} more."


@command(app, "curate", _show_curated)
def curate(store: Store, dry_run: DryRun = False) -> Result:
    """Regenerate the block, and list what needs a decision."""

    return run(store, dry_run)
