"""`claude-memory preflight`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.audit.preflight import Assessment, assess
from claude_memory.cli.command import TAKES_DASHES, command
from claude_memory.cli.output import styled
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _show_preflight(result: Assessment) -> Iterator[str]:
    colour = {"low": "green", "medium": "yellow"}.get(result.level, "red")
    yield f"Risk: {styled(result.level, colour)} ({result.score:g})"
    for match in result.matches:
        memory, severity = match.memory, match.memory.fields.get("severity", "medium")
        yield f"{match.risk:5.2f}  {memory.short}  {plain.line(memory.text)}"
        yield styled(f"       {memory.standing}; {severity} severity; {match.matched}", "dim")
        if why := memory.fields.get("why"):
            yield f"       Why: {plain.line(why, 300)}"


@command(app, "preflight", _show_preflight, context_settings=TAKES_DASHES)
def preflight(
    store: Store, task: Annotated[list[str], typer.Argument(metavar="TASK", help="What you are about to do.")]
) -> Assessment:
    """Show what memory knows about a task, with a risk score."""

    return assess(store, " ".join(task))
