"""`claude-memory stats`: counts the patterns, rules, diary entries and todos."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects
from claude_memory.patterns import listing
from claude_memory.store.store import Store

app = typer.Typer()


def _format_totals(result: listing.Stats) -> Iterator[str]:
    counts_by_tier = {tier.title(): count for tier, count in result.tiers.items()}
    yield f"Patterns:      {result.total_patterns:,} ({result.active_patterns:,} active)"
    yield f"Tiers:         {_format_named_counts(counts_by_tier)}"
    yield f"Categories:    {_format_named_counts(result.categories)}"
    yield f"Rules:         {result.rules:,}"
    yield f"Diary entries: {result.diary_entries:,}"
    yield f"Open todos:    {result.open_todos:,}"
    yield f"Last update:   {result.last_updated or 'never'}"


def _format_named_counts(counts_by_name: dict[str, int]) -> str:
    """Return text such as "git 3, testing 1", or "none" if there are no counts."""
    if not counts_by_name:
        return "none"
    return ", ".join(f"{name} {count:,}" for name, count in counts_by_name.items())


@command(app, "stats", _format_totals)
def stats(store: Store, all_projects: AllProjects = False) -> listing.Stats:
    """Show totals."""
    return listing.stats(store, all_projects)
