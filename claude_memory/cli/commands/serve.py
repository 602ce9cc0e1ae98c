"""`claude-memory serve`: runs the MCP server on stdio, or with --http on loopback."""

import importlib.util
import os
import secrets
from typing import Annotated

import typer

from claude_memory.cli.local_server import AddressAsJson, Port, ServerAddress, listen_on_loopback, print_server_address
from claude_memory.cli.options import flag_option
from claude_memory.core.errors import missing_extra_error

app = typer.Typer()


@app.command("serve")
def serve(
    http: Annotated[bool, flag_option("--http", "Serve on loopback behind a token, not on stdio.")] = False,
    port: Port = 0,
    as_json: AddressAsJson = False,
) -> None:
    """Run the MCP server."""
    if not importlib.util.find_spec("mcp"):
        raise missing_extra_error("mcp")
    from claude_memory.mcp import server

    if not http:
        server.build_mcp_server().run("stdio")
        return

    listener = listen_on_loopback(port)
    token = os.environ.get("CLAUDE_MEMORY_TOKEN") or secrets.token_urlsafe(24)
    bound_port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{bound_port}/mcp"
    print_server_address(ServerAddress(url, token), [url, f"Authorization: Bearer {token}"], as_json=as_json)
    server.serve_http(listener, token)
