"""`claude-memory serve`."""

import importlib.util
import os
import secrets
from typing import Annotated

import typer

from claude_memory.cli.command import flag
from claude_memory.cli.serving import Address, Json, Port, announce, listening
from claude_memory.core.errors import missing_extra

app = typer.Typer()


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
