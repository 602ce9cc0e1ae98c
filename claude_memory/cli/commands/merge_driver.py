"""`claude-memory merge-driver`: the hidden command that git runs to merge a file of rules. A conflict exits with 1."""

from collections.abc import Iterator
from typing import NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.driver import run_merge_driver

app = typer.Typer()


class MergeDriverOutput(NamedTuple):
    clean: bool  # whether the file was merged without a conflict


def _format_conflict_hint(result: MergeDriverOutput) -> Iterator[str]:
    if not result.clean:
        yield "claude-memory: run `claude-memory resolve` to see what conflicts."


@command(app, "merge-driver", _format_conflict_hint, is_failure=lambda result: not result.clean, hidden=True)
def merge_driver(base: str, ours: str, theirs: str, name: str) -> MergeDriverOutput:
    """Merge one file for git."""
    is_clean = run_merge_driver(repository.require_current_checkout(), base, ours, theirs, name)
    return MergeDriverOutput(is_clean)
