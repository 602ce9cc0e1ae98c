"""`claude-memory import`."""

import shlex
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import output, showing
from claude_memory.cli.command import DryRun, Global, Project, command, scope
from claude_memory.sharing.exchange import importing, recognise
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class Survey(NamedTuple):
    found: list[recognise.Importable]


def _show(result: importing.Imported | Survey) -> Iterator[str]:
    return _show_survey(result) if isinstance(result, Survey) else _show_imported(result)


def _show_survey(survey: Survey) -> Iterator[str]:
    for source in survey.found:
        yield f"claude-memory import {shlex.quote(source.path)}  # {source.format}"
    if not survey.found:
        yield "Found nothing to import in the usual places. Name a file or folder."


def _show_imported(result: importing.Imported) -> Iterator[str]:
    counts = [
        plain.count(result.added, "pattern"),
        plain.count(result.entries, "diary entry", "diary entries"),
        plain.count(result.rules, "rule"),
    ]
    verb = "Would import" if result.dry_run else "Imported"
    yield f"{verb} {', '.join(counts)} from {result.format}; {result.unchanged:,} already here."
    yield from (f"  {example}" for example in result.examples)
    # What it adds is counted above.
    yield from showing.effect([difference for difference in result.effect if difference.change != "starts"])
    for line in showing.capped([f"Skipped {reason}" for reason in result.skipped]):
        output.warn(line)
    yield from dict.fromkeys(result.notes)
    if result.files and not result.dry_run:
        yield "`claude-memory undo` takes it all back."


@command(app, "import", _show, takes_yes=True)
def import_(
    store: Store,
    path: Annotated[
        str | None, typer.Argument(help="A file or folder. Leave it out to list what is on this machine.")
    ] = None,
    is_global: Global = False,
    project: Project = False,
    dry_run: DryRun = False,
) -> importing.Imported | Survey:
    """Bring in a backup, an instructions file, notes, or another tool's memory."""

    if not path:
        return Survey(recognise.on_this_machine(store))
    return importing.run(store, path, scope(is_global, project), dry_run)
