"""`claude-memory export`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from claude_memory.cli import output
from claude_memory.cli.command import command, text
from claude_memory.sharing.exchange import exporting
from claude_memory.store.store import Store
from claude_memory.text import plain

app = typer.Typer()


def _show_export(result: exporting.Exported | exporting.Backup) -> Iterator[str]:
    assert isinstance(result, exporting.Exported)  # A bare backup is returned only for --json.
    if result.partial:
        output.warn(
            "This export is partial: it holds only what an agent may see. "
            "For a whole backup, the user runs `claude-memory export` in their own terminal."
        )
    if result.private_left_out:
        output.warn(f"Left out {plain.count(result.private_left_out, 'private pattern')}; the JSON backup has them.")
    if result.content is None:
        yield f"Wrote {plain.count(result.patterns, 'pattern')} to {result.files[0]}"
    else:
        # Exact bytes: a backup must not lose what a terminal would rather not see.
        content = plain.printable(result.content) if sys.stdout.isatty() else result.content
        sys.stdout.buffer.write(content.encode())


@command(app, "export", _show_export)
def export(
    store: Store,
    form: Annotated[
        Literal["json", "markdown", "csv"],
        typer.Option("--format", case_sensitive=False, help="JSON is a complete backup."),
    ] = "json",
    path: Annotated[str | None, text("Write here, not to stdout.", "--output", "-o", metavar="FILE")] = None,
) -> exporting.Exported | exporting.Backup:
    """Write out the whole store."""

    if form == "json" and not path and "--json" in sys.argv:
        return exporting.make_backup(store)
    return exporting.export(store, form, path)
