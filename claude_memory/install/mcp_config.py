"""Registers the MCP server in a client's config file, leaving every other server as it is."""

import os
import sys

from claude_memory.clients.claude_code import environment, plugin
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

CLIENTS = ("code", "desktop")
SERVER = "claude-memory"


def config_file(client: str) -> str:
    if client == "code":
        return environment.user_config_file()
    folders = {"darwin": "~/Library/Application Support", "win32": os.environ.get("APPDATA", "~")}
    folder = folders.get(sys.platform) or os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return os.path.join(os.path.expanduser(folder), "Claude", "claude_desktop_config.json")


def register(client: str) -> str:
    path = config_file(client)
    data = files.read(path)
    config = files.parse_object(data, path)
    servers = config.setdefault("mcpServers", {})
    if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
        raise Unusable(f"{path}: `mcpServers` must be an object of objects. Nothing was changed; mend it.")
    command, *arguments = plugin.launcher()
    server = servers.setdefault(SERVER, {})
    server |= {
        "command": command,
        "args": [*arguments, "serve"],
        "env": {**server.get("env", {}), "CLAUDE_MEMORY_HOME": places.store_folder()},
    }
    if config != files.parse_object(data, path):
        journal.replace(path, files.json_file(config, like=data), private=True)
    return path


def unregister() -> list[str]:
    changed = []
    for path in map(config_file, CLIENTS):
        data = files.read(path)
        try:
            config = files.parse_object(data, path)
        except Unusable:
            continue
        servers = config.get("mcpServers")
        server = servers.get(SERVER) if isinstance(servers, dict) else None
        if isinstance(server, dict) and server.get("args", [])[-1:] == ["serve"]:
            del config["mcpServers"][SERVER]
            journal.replace(path, files.json_file(config, like=data))
            changed.append(path)
    return changed
