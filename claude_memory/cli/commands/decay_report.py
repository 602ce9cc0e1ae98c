"""`claude-memory decay-report`."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import AllProjects, command
from claude_memory.cli.output import TIER_COLOURS, styled
from claude_memory.patterns import listing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _show_decay(result: listing.Decay) -> Iterator[str]:
    for tier, rows in result._asdict().items():
        yield styled(f"{tier.title()} ({len(rows):,})", TIER_COLOURS[tier])
        for row in rows:
            cools = f" (cools on {row.cools_on})" if row.cools_on else ""
            yield f"  {row.id[:8]}  {plain.line(row.pattern, 200)}{cools}"


@command(app, "decay-report", _show_decay)
def decay_report(store: Store, all_projects: AllProjects = False) -> listing.Decay:
    """List patterns by tier, with the day each will cool."""

    return listing.decay_report(store, all_projects)
