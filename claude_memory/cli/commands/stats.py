"""`claude-memory stats`."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import AllProjects, command
from claude_memory.patterns import listing
from claude_memory.store.store import Store

app = typer.Typer()


def _show_stats(result: listing.Stats) -> Iterator[str]:
    def counts(values: dict[str, int]) -> str:
        return ", ".join(f"{name} {number:,}" for name, number in values.items()) or "none"

    yield f"Patterns:      {result.total_patterns:,} ({result.active_patterns:,} active)"
    yield f"Tiers:         {counts({name.title(): number for name, number in result.tiers.items()})}"
    yield f"Categories:    {counts(result.categories)}"
    yield f"Rules:         {result.rules:,}"
    yield f"Diary entries: {result.diary_entries:,}"
    yield f"Open todos:    {result.open_todos:,}"
    yield f"Last update:   {result.last_updated or 'never'}"


@command(app, "stats", _show_stats)
def stats(store: Store, all_projects: AllProjects = False) -> listing.Stats:
    """Show totals."""

    return listing.stats(store, all_projects)
