"""`claude-memory doctor`."""

from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.core.finding import Finding
from claude_memory.install.doctor import examine

app = typer.Typer()


class Examined(NamedTuple):
    findings: list[Finding]


def _show_examined(result: Examined) -> list[str]:
    return showing.findings(result.findings) or ["All is well."]


@command(app, "doctor", _show_examined, lambda result: result.findings)
def doctor(clear: Annotated[bool, flag("--clear", "Forget the hook faults that were logged.")] = False) -> Examined:
    """Check the installation and the store."""
    return Examined(examine(clear))
