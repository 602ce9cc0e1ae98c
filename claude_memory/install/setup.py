"""`init` and `uninstall`."""

import importlib.util
import os
from typing import Any

from claude_memory.changes.change import Change
from claude_memory.claude_code import corpus
from claude_memory.core import bundled_files, files
from claude_memory.core.errors import missing_extra
from claude_memory.exchange import importing
from claude_memory.install import mcp_config, plugin
from claude_memory.store.rules_file import DEFAULT_SETTINGS
from claude_memory.store.store import Store
from claude_memory.team import opt_in, repository


def init(store: Store, project: bool, mcp_clients: list[str], starter: bool) -> dict[str, Any]:
    here = repository.here() if project else None
    if mcp_clients and not importlib.util.find_spec("mcp"):
        raise missing_extra("mcp")
    registered = [mcp_config.register(client) for client in mcp_clients]
    result = plugin.install()
    with Change(store, None) as change:
        os.chmod(store.home, 0o700)  # Another tool may have made the folder.
        for folder in ("diary", "reflections", "patterns", "rules"):
            files.private_folder(store.path(folder))
        empty = {
            store.patterns_file: b"",
            store.path("patterns", "index.json"): files.json_file(
                {"format": 1, "pattern_count": 0, "stats": {"total_patterns": 0}}
            ),
            store.rules_file: files.json_file({"format": 1, "rules": [], "sync_settings": DEFAULT_SETTINGS}),
        }
        for path, data in empty.items():
            if change.read(path) is None:
                change.write(path, data)
    return result | {
        "store": store.home,
        "project": opt_in.opt_in(store, here, plugin.launcher()) if here else None,
        "mcp": registered,
        "starter": importing.run(store, bundled_files.path("templates", "starter.md"), "global") if starter else None,
        "past_sessions": len(corpus.find(subagents=False)),
    }


def uninstall(store: Store) -> dict[str, Any]:
    return plugin.uninstall() | {"mcp": mcp_config.unregister(), "store": store.home}
