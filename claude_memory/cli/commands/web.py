"""`claude-memory web`."""

import importlib.util
import secrets
import socket
import sys
import threading
import webbrowser
from typing import Annotated, Any

import typer

from claude_memory.cli import output
from claude_memory.cli.command import flag
from claude_memory.core.errors import Unusable, missing_extra

Result = dict[str, Any]
app = typer.Typer()


Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: any free one.", show_default=False
    ),
]


Json = Annotated[bool, flag("--json", "Print the address as one JSON object.")]


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unusable(f"Port {port} can't be used ({error.strerror}). Choose another with --port.") from None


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
