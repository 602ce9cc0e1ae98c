"""`claude-memory decay-report`: lists the hot, warm and cold patterns."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import AllProjects
from claude_memory.cli.output import TIER_COLOURS, styled
from claude_memory.patterns import listing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _format_patterns_by_tier(result: listing.DecayReport) -> Iterator[str]:
    for tier, rows in result._asdict().items():
        yield styled(f"{tier.title()} ({len(rows):,})", TIER_COLOURS[tier])
        for row in rows:
            line = f"  {row.id[:8]}  {plain.one_line(row.pattern, 200)}"
            if row.cools_on:
                line += f" (cools on {row.cools_on})"
            yield line


@command(app, "decay-report", _format_patterns_by_tier)
def decay_report(store: Store, all_projects: AllProjects = False) -> listing.DecayReport:
    """List patterns by tier, with the day each will cool."""
    return listing.decay_report(store, all_projects)
