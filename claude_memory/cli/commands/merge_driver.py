"""`claude-memory merge-driver`."""

from typing import Any

import typer

from claude_memory.cli.command import Result, command
from claude_memory.team import repository
from claude_memory.team.driver import drive

Result = dict[str, Any]
app = typer.Typer()


@command(
    app,
    "merge-driver",
    lambda result: [] if result["clean"] else ["claude-memory: run `claude-memory resolve` to see what conflicts."],
    lambda result: not result["clean"],
    hidden=True,
)
def merge_driver(base: str, ours: str, theirs: str, name: str) -> Result:
    """Merge one file for git."""

    return {"clean": drive(repository.here(), base, ours, theirs, name)}
