"""The MCP server, on stdio or on loopback."""

import hmac
import os
import socket
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool
from pydantic import ValidationError

from claude_memory import __version__
from claude_memory.clients.claude_code import environment
from claude_memory.mcp import tools
from claude_memory.store import inbox

INSTRUCTIONS = (
    "The user's memory of corrections, lessons and decisions. Call brief at the start, "
    "and preflight before risky work. "
    "Call remember when the user gives a lasting instruction, with their exact words as quote. "
    "Say that something is saved only after a tool has said so."
)


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **options: Any) -> Any:
        if environment.session() and (session := inbox.session_of_mcp_call(name, arguments)):
            os.environ[environment.SESSION] = session
        try:
            return await super().call_tool(name, arguments, *more, **options)
        except ToolError as error:
            if isinstance(error.__cause__, ValidationError):
                first = error.__cause__.errors()[0]
                raise ToolError(f"Nothing was saved. {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
            raise

    async def list_tools(self) -> list[Tool]:
        """The tools, without titles and defaults, since schemas cost tokens in every session."""
        listed = await super().list_tools()
        for tool in listed:
            properties = {
                name: {key: value for key, value in schema.items() if key not in ("title", "default")}
                for name, schema in tool.input_schema["properties"].items()
            }
            tool.input_schema = {key: value for key, value in tool.input_schema.items() if key != "title"} | {
                "properties": properties
            }
        return listed


def build() -> MCPServer:
    server = _Server("claude-memory", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for tool in tools.ALL:
        server.tool(structured_output=False)(tool)
    return server


def serve_http(listener: socket.socket, token: str) -> None:
    import uvicorn
    from starlette.responses import PlainTextResponse

    # For this host the SDK checks the Host and Origin headers itself.
    inner = build().streamable_http_app(stateless_http=True, json_response=True, host="127.0.0.1")

    async def app(scope: Any, receive: Any, send: Any) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or hmac.compare_digest(given, f"Bearer {token}".encode())
        refusal = PlainTextResponse("Send the token that `serve --http` printed.", 401, {"WWW-Authenticate": "Bearer"})
        await (inner if allowed else refusal)(scope, receive, send)

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
