"""Builds the MCP server, and serves it over HTTP on loopback. `serve` runs it on stdio by default."""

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
from claude_memory.core.json_data import JsonObject
from claude_memory.mcp import tools
from claude_memory.store import inbox

INSTRUCTIONS = (
    "The user's memory of corrections, lessons and decisions. Call brief at the start, "
    "and preflight before risky work. "
    "Call remember when the user gives a lasting instruction, with their exact words as quote. "
    "Say that something is saved only after a tool has said so."
)


class _MemoryMcpServer(MCPServer):
    async def call_tool(self, name: str, arguments: JsonObject, *args: Any, **kwargs: Any) -> Any:
        """Run a tool in the session that called it. Report invalid arguments in one short sentence."""
        _switch_to_calling_session(name, arguments)
        try:
            return await super().call_tool(name, arguments, *args, **kwargs)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            first_error = error.__cause__.errors()[0]
            argument_name = ".".join(str(part) for part in first_error["loc"])
            raise ToolError(f"Nothing was saved. {argument_name}: {first_error['msg']}.") from None

    async def list_tools(self) -> list[Tool]:
        """Return the tools with no titles or defaults in their schemas, since those cost tokens in every session."""
        listed_tools = await super().list_tools()
        for tool in listed_tools:
            schema = _without_keys(tool.input_schema, "title")
            schema["properties"] = {
                name: _without_keys(parameter, "title", "default") for name, parameter in schema["properties"].items()
            }
            tool.input_schema = schema
        return listed_tools


def _switch_to_calling_session(tool_name: str, arguments: JsonObject) -> None:
    """Set this process's session variable to the session in which a hook saw this tool call.

    The server can outlive the Claude Code session that started it, and then the id that it inherited is stale.
    """
    if not environment.current_session_id():
        return
    calling_session = inbox.session_of_mcp_call(tool_name, arguments)
    if calling_session:
        os.environ[environment.SESSION_VARIABLE] = calling_session


def _without_keys(json_object: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in json_object.items() if key not in keys}


def build_mcp_server() -> MCPServer:
    """Return an MCP server with every tool registered."""
    server = _MemoryMcpServer("claude-memory", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for tool in tools.ALL_TOOLS:
        server.tool(structured_output=False)(tool)
    return server


def serve_http(listener: socket.socket, token: str) -> None:
    """Serve MCP over HTTP on the socket until interrupted. Each request must carry `token` as its bearer token."""
    import uvicorn
    from starlette.responses import PlainTextResponse

    # For this host the SDK checks the Host and Origin headers itself.
    mcp_app = build_mcp_server().streamable_http_app(stateless_http=True, json_response=True, host="127.0.0.1")

    async def app_requiring_token(scope: Any, receive: Any, send: Any) -> None:
        """Pass an ASGI event on to the MCP server, but answer 401 to a request without the bearer token."""
        authorization = dict(scope.get("headers", ())).get(b"authorization", b"")
        is_startup_or_shutdown = scope["type"] == "lifespan"
        if is_startup_or_shutdown or hmac.compare_digest(authorization, f"Bearer {token}".encode()):
            await mcp_app(scope, receive, send)
            return

        refusal = PlainTextResponse("Send the token that `serve --http` printed.", 401, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)

    uvicorn.Server(uvicorn.Config(app_requiring_token, log_level="warning")).run([listener])
