"""`claude-memory import`: adds patterns from a file or folder, or lists what this machine has to import."""

import shlex
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import formatting, output
from claude_memory.cli.command import command
from claude_memory.cli.options import DryRun, GlobalScope, ProjectScope, scope_from_flags
from claude_memory.sharing.exchange import discovery, importing
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


class ImportableList(NamedTuple):
    found: list[discovery.ImportableSource]


def _format_import_result(result: importing.ImportResult | ImportableList) -> Iterator[str]:
    if isinstance(result, ImportableList):
        return _format_importable_sources(result)
    return _format_import_summary(result)


def _format_importable_sources(result: ImportableList) -> Iterator[str]:
    """Yield an `import` command for each file or folder on this machine that could be imported."""
    for source in result.found:
        yield f"claude-memory import {shlex.quote(source.path)}  # {source.format}"
    if not result.found:
        yield "Found nothing to import in the usual places. Name a file or folder."


def _format_import_summary(result: importing.ImportResult) -> Iterator[str]:
    patterns = plain.format_count(result.added, "pattern")
    entries = plain.format_count(result.entries, "diary entry", "diary entries")
    rules = plain.format_count(result.rules, "rule")
    verb = "Imported"
    if result.dry_run:
        verb = "Would import"
    yield f"{verb} {patterns}, {entries}, {rules} from {result.format}; {result.unchanged:,} already here."
    for example in result.examples:
        yield f"  {example}"

    # The patterns that come into force are counted above.
    yield from formatting.format_effect([difference for difference in result.effect if difference.change != "starts"])
    for line in formatting.truncate_lines([f"Skipped {reason}" for reason in result.skipped]):
        output.warn(line)
    yield from dict.fromkeys(result.notes)
    if result.files and not result.dry_run:
        yield "`claude-memory undo` takes it all back."


@command(app, "import", _format_import_result, takes_yes=True)
def import_(
    store: Store,
    path: Annotated[
        str | None, typer.Argument(help="A file or folder. Leave it out to list what is on this machine.")
    ] = None,
    is_global: GlobalScope = False,
    is_project: ProjectScope = False,
    dry_run: DryRun = False,
) -> importing.ImportResult | ImportableList:
    """Bring in a backup, an instructions file, notes, or another tool's memory."""
    if not path:
        return ImportableList(discovery.find_importable_sources(store))
    return importing.import_source(store, path, scope_from_flags(is_global, is_project), dry_run)
