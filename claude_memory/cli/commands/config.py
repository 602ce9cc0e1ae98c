"""`claude-memory config`: shows or changes the user's or the repository's settings."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import flag_option
from claude_memory.cli.output import warn
from claude_memory.store.store import Store
from claude_memory.upkeep.configure import Configured, configure

app = typer.Typer()


def _format_settings(result: Configured) -> Iterator[str]:
    """Yield a `name = value` line for each setting, and what was changed. Problems are printed as warnings."""
    for name, value in result.settings.items():
        yield f"{name} = {json.dumps(value, ensure_ascii=False)}"
    yield from formatting.format_receipt(result.receipt)
    for problem in result.problems:
        warn(f"Warning: {problem}")


@command(app, "config", _format_settings, takes_yes=True)
def config(
    store: Store,
    name: Annotated[str | None, typer.Argument(help="The setting. Leave it out to list them all.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VALUE]...", help="Its new value: words, or JSON. '[]' empties a list."),
    ] = None,
    for_project: Annotated[bool, flag_option("--project", "This repository's settings, in its rules.json.")] = False,
) -> Configured:
    """Show or change settings."""
    return configure(store, name, values or [], for_project)
