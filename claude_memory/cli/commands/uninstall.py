"""`claude-memory uninstall`: removes what `init` installed."""

from collections.abc import Iterator

import typer

from claude_memory.cli.command import command
from claude_memory.cli.options import ClientNames, parse_client_names
from claude_memory.clients.claude_code import plugin
from claude_memory.install import setup
from claude_memory.store.store import Store

app = typer.Typer()


def _format_uninstall_summary(result: setup.UninstallResult) -> Iterator[str]:
    if result.removed:
        yield f"Removed the plugin from {result.plugin}"
    if result.from_marketplace:
        marketplace = plugin.marketplace_name()
        yield f"To remove the plugin that Claude Code installed: /plugin uninstall {plugin.NAME}@{marketplace}"
    elif not result.removed and not result.agents:
        yield "The plugin is not installed."

    for agent_name in result.agents:
        yield f"Removed it from {agent_name.title()}."
    for path in result.kept:
        yield f"Kept your edited copy as {path}"
    for path in result.mcp:
        yield f"Removed the MCP server from {path}"
    yield f"Your memory stays in {result.store}, and the rules stay in CLAUDE.md."


@command(app, "uninstall", _format_uninstall_summary, takes_yes=True)
def uninstall(store: Store, client_names: ClientNames = None) -> setup.UninstallResult:
    """Remove the plugin, and keep the memory."""
    return setup.uninstall(store, parse_client_names(client_names))
