"""`claude-memory merge-driver`."""

from typing import NamedTuple

import typer

from claude_memory.cli.command import command
from claude_memory.sharing.team import repository
from claude_memory.sharing.team.driver import drive

app = typer.Typer()


class Driven(NamedTuple):
    clean: bool


def _show_driven(result: Driven) -> list[str]:
    return [] if result.clean else ["claude-memory: run `claude-memory resolve` to see what conflicts."]


@command(app, "merge-driver", _show_driven, lambda result: not result.clean, hidden=True)
def merge_driver(base: str, ours: str, theirs: str, name: str) -> Driven:
    """Merge one file for git."""
    return Driven(drive(repository.here(), base, ours, theirs, name))
