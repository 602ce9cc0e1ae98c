"""`claude-memory config`."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import command, flag
from claude_memory.cli.output import warn
from claude_memory.store.store import Store
from claude_memory.upkeep.configure import Configured, configure

app = typer.Typer()


def _show_config(result: Configured) -> Iterator[str]:
    yield from (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in result.settings.items())
    yield from showing.moves(result.receipt)
    for problem in result.problems:
        warn(f"Warning: {problem}")


@command(app, "config", _show_config, takes_yes=True)
def config(
    store: Store,
    name: Annotated[str | None, typer.Argument(help="The setting. Leave it out to list them all.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VALUE]...", help="Its new value: words, or JSON. '[]' empties a list."),
    ] = None,
    project: Annotated[bool, flag("--project", "This repository's settings, in its rules.json.")] = False,
) -> Configured:
    """Show or change settings."""
    return configure(store, name, values or [], project)
