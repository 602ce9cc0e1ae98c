"""`claude-memory diff`."""

from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.diff import Diff
from claude_memory.sharing.team.diff import diff as run
from claude_memory.store.store import Store

app = typer.Typer()


def _show_diff(result: Diff) -> list[str]:
    return [result.markdown]


@command(app, "diff", _show_diff)
def diff(
    store: Store,
    ref: Annotated[str | None, typer.Argument(help="What to compare with. Default: the main branch.")] = None,
) -> Diff:
    """Describe the rule changes as Markdown for a pull request."""
    return run(store, repository.here(), ref)
