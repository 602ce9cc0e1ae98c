"""`claude-memory drift`."""

from typing import Any

import typer

from claude_memory.audit.drift import find
from claude_memory.cli import showing
from claude_memory.cli.command import AllProjects, command
from claude_memory.store.store import Store

Result = dict[str, Any]
app = typer.Typer()


@command(app, "drift", lambda result: showing.findings(result["findings"]) or ["No drift found."])
def drift(store: Store, all_projects: AllProjects = False) -> Result:
    """Find memory that may no longer be true."""

    return {"findings": find(store, all_projects)}
