"""`claude-memory import`."""

import shlex
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from claude_memory.cli import output, showing
from claude_memory.cli.command import DryRun, Global, Project, command, scope
from claude_memory.exchange import importing, recognise
from claude_memory.store.store import Store
from claude_memory.text import plain

Result = dict[str, Any]
app = typer.Typer()


def _show_import(result: Result) -> Iterator[str]:
    if "found" in result:
        yield from (f"claude-memory import {shlex.quote(one['path'])}  # {one['format']}" for one in result["found"])
        yield from (() if result["found"] else ["Found nothing to import in the usual places. Name a file or folder."])
        return
    counts = [
        plain.count(result["added"], "pattern"),
        plain.count(result["entries"], "diary entry", "diary entries"),
        plain.count(result["rules"], "rule"),
    ]
    yield (
        f"{'Would import' if result['dry_run'] else 'Imported'} {', '.join(counts)} from {result['format']}; "
        f"{result['unchanged']:,} already here."
    )
    yield from (f"  {example}" for example in result["examples"])
    for line in showing.capped([f"Skipped {reason}" for reason in result["skipped"]]):
        output.warn(line)
    yield from dict.fromkeys(result["notes"])
    if result["files"] and not result["dry_run"]:
        yield "`claude-memory undo` takes it all back."


@command(app, "import", _show_import)
def import_(
    store: Store,
    path: Annotated[
        str | None, typer.Argument(help="A file or folder. Leave it out to list what is on this machine.")
    ] = None,
    is_global: Global = False,
    project: Project = False,
    dry_run: DryRun = False,
) -> Result:
    """Bring in a backup, an instructions file, notes, or another tool's memory."""

    return (
        importing.run(store, path, scope(is_global, project), dry_run)
        if path
        else {"found": recognise.on_this_machine(store)}
    )
