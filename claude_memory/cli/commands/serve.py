"""`claude-memory serve`."""

import importlib.util
import os
import secrets
import socket
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import output
from claude_memory.cli.command import flag
from claude_memory.core.errors import Unusable, missing_extra

app = typer.Typer()
Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: any free one.", show_default=False
    ),
]
Json = Annotated[bool, flag("--json", "Print the address as one JSON object.")]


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
    listener, token = listening(port), os.environ.get("CLAUDE_MEMORY_TOKEN") or secrets.token_urlsafe(24)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    announce(Address(url, token), [url, f"Authorization: Bearer {token}"], as_json)
    server.serve_http(listener, token)


class Address(NamedTuple):
    url: str
    token: str


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unusable(f"Port {port} can't be used ({error.strerror}). Choose another with --port.") from None


def announce(address: Address, lines: list[str], as_json: bool) -> None:
    if as_json:
        output.as_json(address)
    else:
        output.lines(lines)
    output.warn("Serving on this machine only. Ctrl-C stops it.")
