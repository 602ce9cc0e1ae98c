"""`claude-memory web`: serves the web interface on loopback, and opens it in a browser."""

import importlib.util
import secrets
import sys
import threading
import webbrowser
from typing import Annotated

import typer

from claude_memory.cli.local_server import AddressAsJson, Port, ServerAddress, listen_on_loopback, print_server_address
from claude_memory.core.errors import missing_extra_error

app = typer.Typer()


@app.command("web")
def web(
    port: Port = 0,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open a browser, when run in a terminal.")
    ] = True,
    as_json: AddressAsJson = False,
) -> None:
    """Serve a local page for looking through memory."""
    if not importlib.util.find_spec("flask"):
        raise missing_extra_error("web")
    from claude_memory.web import server

    listener = listen_on_loopback(port)
    token = secrets.token_urlsafe(24)
    bound_port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{bound_port}/?token={token}"
    print_server_address(ServerAddress(url, token), [url], as_json=as_json)

    if open_browser and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve(listener, token)
