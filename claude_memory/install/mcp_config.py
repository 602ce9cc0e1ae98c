"""Adds our MCP server to the config file of Claude Code or Claude Desktop, or removes it. Other servers are kept."""

import os
import sys

from claude_memory.clients.claude_code import environment, plugin
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.store import journal

CLIENTS = ("code", "desktop")
_SERVER_NAME = "claude-memory"


def _config_path(client: str) -> str:
    """Return the path of the file that lists the MCP servers of Claude Code ("code") or Claude Desktop ("desktop")."""
    if client == "code":
        return environment.user_config_file()

    folders_by_platform = {"darwin": "~/Library/Application Support", "win32": os.environ.get("APPDATA", "~")}
    folder = folders_by_platform.get(sys.platform) or os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return os.path.join(os.path.expanduser(folder), "Claude", "claude_desktop_config.json")


def register_server(client: str) -> str:
    """Add our MCP server to a client's config file, or bring its entry there up to date. Return the file's path."""
    path = _config_path(client)
    data = files.read(path)
    config = files.parse_json_object(data, path)
    servers = config.setdefault("mcpServers", {})
    if not isinstance(servers, dict) or not isinstance(servers.get(_SERVER_NAME, {}), dict):
        raise Unusable(f"{path}: `mcpServers` must be an object of objects. Nothing was changed; mend it.")

    program, *arguments = plugin.launch_command()
    server = servers.setdefault(_SERVER_NAME, {})
    server["command"] = program
    server["args"] = [*arguments, "serve"]
    server["env"] = {**server.get("env", {}), "CLAUDE_MEMORY_HOME": places.store_folder()}

    if config != files.parse_json_object(data, path):
        journal.replace_file(path, files.encode_json_file(config, previous_data=data), private=True)
    return path


def unregister_server() -> list[str]:
    """Remove our MCP server from every client's config file, and return the paths of the files that were changed."""
    changed_paths = []
    for client in CLIENTS:
        path = _config_path(client)
        data = files.read(path)
        try:
            config = files.parse_json_object(data, path)
        except Unusable:
            continue

        if _has_our_server(config):
            del config["mcpServers"][_SERVER_NAME]
            journal.replace_file(path, files.encode_json_file(config, previous_data=data))
            changed_paths.append(path)
    return changed_paths


def _has_our_server(config: JsonObject) -> bool:
    """True if a client's config has an MCP server of our name whose last argument is `serve`, as ours is."""
    servers = config.get("mcpServers")
    if not isinstance(servers, dict):
        return False
    server = servers.get(_SERVER_NAME)
    return isinstance(server, dict) and server.get("args", [])[-1:] == ["serve"]
