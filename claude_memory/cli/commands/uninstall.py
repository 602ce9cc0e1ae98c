"""`claude-memory uninstall`."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import Clients, command, other_clients
from claude_memory.clients.claude_code import plugin
from claude_memory.install import setup
from claude_memory.store.store import Store

app = typer.Typer()


def _show_uninstall(result: setup.Uninstalled) -> Iterator[str]:
    if result.removed:
        yield f"Removed the plugin from {result.plugin}"
    if result.from_marketplace:
        yield f"To remove the plugin that Claude Code installed: /plugin uninstall {plugin.NAME}@{plugin.marketplace()}"
    elif not result.removed and not result.agents:
        yield "The plugin is not installed."
    yield from (f"Removed it from {name.title()}." for name in result.agents)
    yield from (f"Kept your edited copy as {path}" for path in result.kept)
    yield from (f"Removed the MCP server from {path}" for path in result.mcp)
    yield f"Your memory stays in {result.store}, and the rules stay in CLAUDE.md."


@command(app, "uninstall", _show_uninstall, takes_yes=True)
def uninstall(store: Store, client: Clients = None) -> setup.Uninstalled:
    """Remove the plugin, and keep the memory."""
    return setup.uninstall(store, other_clients(client))
