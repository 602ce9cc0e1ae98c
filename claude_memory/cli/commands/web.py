"""`claude-memory web`."""

import importlib.util
import secrets
import sys
import threading
import webbrowser
from typing import Annotated

import typer

from claude_memory.cli.commands.serve import Address, Json, Port, announce, listening
from claude_memory.core.errors import missing_extra

app = typer.Typer()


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

    listener, token = listening(port), secrets.token_urlsafe(24)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
    announce(Address(url, token), [url], as_json)
    if browse and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve(listener, token)
