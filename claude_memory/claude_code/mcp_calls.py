"""Tells the MCP server which session a call is from. It outlives /clear, so the id in its environment goes stale."""

import json
import os
import zlib
from typing import Any

from claude_memory.claude_code import locations
from claude_memory.core import files, places

_NEED_THE_SESSION = ("remember", "diary", "checkpoint", "brief")


def note(tool: str, arguments: dict[str, Any], session: str) -> None:
    """For the hook, which sees the call just before the server does."""
    name = tool.rpartition("__")[2]
    if name in _NEED_THE_SESSION and session:
        files.keep(_path(name), f"{_digest(arguments)} {session}".encode())


def follow_session(name: str, arguments: dict[str, Any]) -> None:
    """For a server that one client has started for itself."""
    if name in _NEED_THE_SESSION and locations.current_session():
        digest, _, session = (files.read(_path(name)) or b"").decode().partition(" ")
        if digest == _digest(arguments):
            os.environ[locations.SESSION] = session


def _path(name: str) -> str:
    return os.path.join(places.store_folder(), "inbox", f"mcp-{name}")


def _digest(arguments: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(arguments, sort_keys=True).encode()):08x}"
