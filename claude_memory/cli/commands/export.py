"""`claude-memory export`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from claude_memory.cli import output
from claude_memory.cli.command import command, text
from claude_memory.exchange import backup, exporting
from claude_memory.store.store import Store
from claude_memory.text import plain

Result = dict[str, Any]
app = typer.Typer()


def _show_export(result: Result) -> Iterator[str]:
    if result["private_left_out"]:
        output.warn(f"Left out {plain.count(result['private_left_out'], 'private pattern')}; the JSON backup has them.")
    if result["content"] is None:
        yield f"Wrote {plain.count(result['patterns'], 'pattern')} to {result['files'][0]}"
    else:
        # Exact bytes: a backup must not lose what a terminal would rather not see.
        sys.stdout.buffer.write(
            (plain.printable(result["content"]) if sys.stdout.isatty() else result["content"]).encode()
        )


@command(app, "export", _show_export)
def export(
    store: Store,
    form: Annotated[
        Literal["json", "markdown", "csv"],
        typer.Option("--format", case_sensitive=False, help="JSON is a complete backup."),
    ] = "json",
    path: Annotated[str | None, text("Write here, not to stdout.", "--output", "-o", metavar="FILE")] = None,
) -> Result:
    """Write out the whole store."""

    if form == "json" and not path and "--json" in sys.argv:
        return {key: value for key, value in backup.make(store).items() if key != "version"}
    return exporting.export(store, form, path)
