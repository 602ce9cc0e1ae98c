"""`claude-memory diff`."""

from typing import Annotated, Any

import typer

from claude_memory.cli.command import Result, command
from claude_memory.team import repository
from claude_memory.team.diff import diff as run

Result = dict[str, Any]
app = typer.Typer()


@command(app, "diff", lambda result: [result["markdown"]])
def diff(
    ref: Annotated[str | None, typer.Argument(help="What to compare with. Default: the main branch.")] = None,
) -> Result:
    """Describe the rule changes as Markdown for a pull request."""

    return run(repository.here(), ref)
