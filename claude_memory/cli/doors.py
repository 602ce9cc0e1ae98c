"""Commands that lead in and out: import, export, MCP and the web page."""

import importlib.util
import os
import secrets
import shlex
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from claude_memory.cli import output, showing
from claude_memory.cli.command import DryRun, Global, Project, Result, command, flag, scope, text
from claude_memory.errors import Unusable, missing_extra
from claude_memory.store.home import Store
from claude_memory.text import plain

app = typer.Typer()
Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: any free one.", show_default=False
    ),
]
Json = Annotated[bool, flag("--json", "Print the address as one JSON object.")]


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
    from claude_memory.exchange import importing, recognise

    return (
        importing.run(store, path, scope(is_global, project), dry_run)
        if path
        else {"found": recognise.on_this_machine(store)}
    )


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
    from claude_memory.exchange import backup, exporting

    if form == "json" and not path and "--json" in sys.argv:
        return {key: value for key, value in backup.make(store).items() if key != "version"}
    return exporting.export(store, form, path)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unusable(f"Port {port} can't be used ({error.strerror}). Choose another with --port.") from None


@app.command("serve")
def serve(
    http: Annotated[bool, flag("--http", "Serve on loopback behind a token, not on stdio.")] = False,
    port: Port = 0,
    as_json: Json = False,
) -> None:
    """Run the MCP server."""
    if not importlib.util.find_spec("mcp"):
        raise missing_extra("mcp")
    from claude_memory.mcp import server

    if not http:
        server.build().run("stdio")
        return
    listener, token = _listening(port), os.environ.get("CLAUDE_MEMORY_TOKEN") or secrets.token_urlsafe(24)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    _announce({"url": url, "token": token}, [url, f"Authorization: Bearer {token}"], as_json)
    server.serve_http(listener, token)


@app.command("web")
def web(
    port: Port = 0,
    browse: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser, when run in a terminal.")] = True,
    as_json: Json = False,
) -> None:
    """Serve a local page for looking through memory."""
    if not importlib.util.find_spec("flask"):
        raise missing_extra("web")
    from claude_memory.web import server

    listener, token = _listening(port), secrets.token_urlsafe(24)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
    _announce({"url": url, "token": token}, [url], as_json)
    if browse and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve(listener, token)


def _announce(result: Result, lines: list[str], as_json: bool) -> None:
    if as_json:
        output.as_json(result)
    else:
        output.lines(lines)
    output.warn("Serving on this machine only. Ctrl-C stops it.")
