"""`claude-memory drift`."""

from typing import NamedTuple

import typer

from claude_memory.audit.drift import find
from claude_memory.cli import showing
from claude_memory.cli.command import AllProjects, command
from claude_memory.core.finding import Finding
from claude_memory.store.store import Store

app = typer.Typer()


class Drift(NamedTuple):
    findings: list[Finding]


def _show_drift(result: Drift) -> list[str]:
    return showing.findings(result.findings) or ["No drift found."]


@command(app, "drift", _show_drift)
def drift(store: Store, all_projects: AllProjects = False) -> Drift:
    """Find memory that may no longer be true."""
    return Drift(find(store, all_projects))
