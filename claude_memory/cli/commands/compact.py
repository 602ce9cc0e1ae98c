"""`claude-memory compact`: moves old history and diary lines into an archive."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.upkeep import compact as compaction

app = typer.Typer()


def _format_compaction_summary(result: compaction.Compacted) -> Iterator[str]:
    entries = plain.format_count(result.entries, "diary entry", "diary entries")
    records = plain.format_count(result.history_records, "history record")
    if result.dry_run:
        yield f"Would compact {entries} and {records}."
        return

    yield f"Compacted {entries} and {records}."
    if result.archive:
        yield f"What was taken out is in archive/{result.archive}, for `undo`. Delete that file to be rid of it."


@command(app, "compact", _format_compaction_summary)
def compact(
    store: Store,
    older_than: Annotated[int, typer.Option(min=0, max=10_000, metavar="DAYS", help="Leave newer records alone.")] = 90,
    dry_run: DryRun = False,
) -> compaction.Compacted:
    """Shrink old history and reflected entries, keeping cited quotes."""
    return compaction.compact(store, older_than, dry_run)
