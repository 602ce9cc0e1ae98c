"""`claude-memory diff`: describes how the checked-in rules differ from those of another commit."""

from typing import Annotated

import typer

from claude_memory.cli.command import command
from claude_memory.sharing.team import diff as team_diff
from claude_memory.sharing.team import repository
from claude_memory.store.store import Store

app = typer.Typer()


def _format_rule_diff(result: team_diff.RulesDiff) -> list[str]:
    return [result.markdown]


@command(app, "diff", _format_rule_diff)
def diff(
    store: Store,
    ref: Annotated[str | None, typer.Argument(help="What to compare with. Default: the main branch.")] = None,
) -> team_diff.RulesDiff:
    """Describe the rule changes as Markdown for a pull request."""
    return team_diff.diff_checked_in_rules(store, repository.require_current_checkout(), ref)
