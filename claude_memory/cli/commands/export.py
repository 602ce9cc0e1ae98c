"""`claude-memory export`: writes the store as a JSON backup, as Markdown or as CSV."""

import sys
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from claude_memory.cli import output
from claude_memory.cli.command import command
from claude_memory.cli.options import text_option
from claude_memory.sharing.exchange import exporting
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _format_export(result: exporting.ExportResult | exporting.Backup) -> Iterator[str]:
    """Warn of what the export leaves out. Then yield the name of the file written, or print the content itself."""
    assert isinstance(result, exporting.ExportResult)  # A Backup is returned only for --json.
    if result.partial:
        output.warn(
            "This export is partial: it holds only what an agent may see. "
            "For a whole backup, the user runs `claude-memory export` in their own terminal."
        )
    if result.private_left_out:
        output.warn(
            f"Left out {plain.format_count(result.private_left_out, 'private pattern')}; the JSON backup has them."
        )

    if result.content is None:
        yield f"Wrote {plain.format_count(result.patterns, 'pattern')} to {result.files[0]}"
    else:
        _print_exported_content(result.content)


def _print_exported_content(content: str) -> None:
    """Write the content to stdout. Control characters are removed only for a terminal, since a backup must be exact."""
    if sys.stdout.isatty():
        content = plain.strip_control_characters(content)
    sys.stdout.buffer.write(content.encode())


@command(app, "export", _format_export)
def export(
    store: Store,
    form: Annotated[
        Literal["json", "markdown", "csv"],
        typer.Option("--format", case_sensitive=False, help="JSON is a complete backup."),
    ] = "json",
    output_path: Annotated[
        str | None, text_option("Write here, not to stdout.", "--output", "-o", metavar="FILE")
    ] = None,
) -> exporting.ExportResult | exporting.Backup:
    """Write out the whole store."""
    if form == "json" and not output_path and "--json" in sys.argv:
        # The backup is itself the JSON object that is printed, rather than a string inside one.
        return exporting.make_backup(store)
    return exporting.export_store(store, form, output_path)
