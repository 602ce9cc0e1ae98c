"""`claude-memory doctor`."""

from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Result, command, flag
from claude_memory.install.doctor import examine

Result = dict[str, Any]
app = typer.Typer()


@command(
    app,
    "doctor",
    lambda result: showing.findings(result["findings"]) or ["All is well."],
    lambda result: result["findings"],
)
def doctor(clear: Annotated[bool, flag("--clear", "Forget the hook faults that were logged.")] = False) -> Result:
    """Check the installation and the store."""

    return {"findings": examine(clear)}
