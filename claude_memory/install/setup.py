"""`claude-memory init` and `claude-memory uninstall`."""

import importlib.util
import os
import shutil
from typing import NamedTuple

from claude_memory.clients.claude_code import plugin
from claude_memory.core import files, known_projects
from claude_memory.core.errors import ASK_USER_HINT, BadInput, missing_extra_error
from claude_memory.core.memory import has_strict_guard
from claude_memory.core.models import Pattern
from claude_memory.guards.cache import GuardCache
from claude_memory.guards.project_guards import ProjectGuards
from claude_memory.install import mcp_config, other_agents, path_script
from claude_memory.rules.rules_file import DEFAULT_SETTINGS
from claude_memory.sharing.team import opt_in, repository
from claude_memory.sharing.team.opt_in import OptInResult
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store


class InstallResult(NamedTuple):
    """The result of `init`."""

    plugin: str  # its folder
    files: list[str]  # the plugin's files that were written
    kept: list[str]  # where the plugin's files that the user had edited were saved
    store: str  # its folder
    project: OptInResult | None
    mcp: list[str]  # the config files in which the MCP server is registered
    link: str | None  # the script that puts claude-memory on PATH


class UninstallResult(NamedTuple):
    """The result of `uninstall`."""

    plugin: str  # its folder
    removed: bool  # The plugin was removed from that folder.
    kept: list[str]  # files that the user had edited
    mcp: list[str]  # the config files from which the MCP server was removed
    store: str  # its folder, which is kept
    from_marketplace: bool  # Claude Code installed a copy of the plugin, which only it can remove.
    agents: list[str]  # the agents other than Claude Code from which it was removed


def init(store: Store, with_project: bool, mcp_clients: list[str], with_link: bool = False) -> InstallResult:
    """Install the Claude Code plugin, create the store, and register the MCP server with `mcp_clients`.

    `with_project` also sets the current repository up for checked-in rules. `with_link` puts claude-memory on PATH.
    """
    checkout = None
    if with_project:
        checkout = repository.require_current_checkout()
        repository.refuse_if_rules_file_is_personal(checkout)
    if mcp_clients and not importlib.util.find_spec("mcp"):
        raise missing_extra_error("mcp")

    script_path = None
    if with_link:
        script_path = path_script.write_path_script(plugin.launch_command())
    mcp_config_paths = [mcp_config.register_server(client) for client in mcp_clients]

    marketplace_folder = plugin.marketplace_data_folder()
    written_paths: list[str] = []
    kept_paths: list[str] = []
    # With a marketplace install, still upgrade a plugin folder that an earlier `init` left. Under its old plugin name,
    # Claude Code would load both copies.
    if plugin.installed_file_checksums() or not marketplace_folder:
        written_paths, kept_paths = plugin.install()
    _create_store_if_missing(store)

    opted_in = None
    if checkout:
        opted_in = opt_in.opt_in(store, checkout, plugin.launch_command())
    return InstallResult(
        plugin=marketplace_folder or plugin.install_folder(),
        files=written_paths,
        kept=kept_paths,
        store=store.home,
        project=opted_in,
        mcp=mcp_config_paths,
        link=script_path,
    )


def _create_store_if_missing(store: Store) -> None:
    """Create those of the store's folders and empty files that do not exist yet, readable only by the user."""
    empty_totals = {"format": 1, "pattern_count": 0, "stats": {"total_patterns": 0}}
    initial_contents = {
        store.patterns_file: b"",
        store.path("patterns", "index.json"): files.encode_json_file(empty_totals),
        store.rules_file: files.encode_json_file({"format": 1, "rules": [], "sync_settings": DEFAULT_SETTINGS}),
    }
    with Change(store, None) as change:
        os.chmod(store.home, 0o700)  # Another tool may have made the folder.
        for folder in ("diary", "reflections", "patterns", "rules"):
            files.make_private_folder(store.path(folder))
        for path, data in initial_contents.items():
            if change.read(path) is None:
                change.write(path, data)


def init_other_agents(
    store: Store, may_save_by_agent: dict[str, bool]
) -> tuple[list[other_agents.AgentInstallResult], str | None]:
    """Create the store, and install claude-memory in agents other than Claude Code.

    `may_save_by_agent` says which may save without a prompt. Return each agent's result, and the path of the
    script that was written to put claude-memory on PATH, or None if it was there already.
    """
    _create_store_if_missing(store)
    results = [
        other_agents.install_in_agent(name, with_permission=may_save) for name, may_save in may_save_by_agent.items()
    ]

    # These agents' shells find the program only on PATH.
    if shutil.which("claude-memory"):
        return results, None
    return results, path_script.write_path_script(plugin.launch_command())


def uninstall(store: Store, only_agents: list[str]) -> UninstallResult:
    """Remove claude-memory from the other agents that are named, or from everywhere if none is. The store is kept."""
    agents = other_agents.list_installed_agents()
    if only_agents:
        agents = [name for name in agents if name in only_agents]

    if not store.actor.has_user_authority:
        is_installed = plugin.installed_file_checksums() or agents
        if is_installed and _has_strict_guard_in_any_project(store):
            raise BadInput(f"Uninstalling lifts every ask and deny guard, which needs consent. {ASK_USER_HINT}")

    kept_agent_files = []
    for name in agents:
        kept_agent_files += other_agents.uninstall_from_agent(name)
    result = UninstallResult(
        plugin=plugin.install_folder(),
        removed=False,
        kept=kept_agent_files,
        mcp=[],
        store=store.home,
        from_marketplace=False,
        agents=agents,
    )
    if only_agents:
        return result

    removed_plugin_files, kept_plugin_files = plugin.uninstall()
    path_script.remove_path_script()
    return result._replace(
        removed=bool(removed_plugin_files),
        kept=kept_plugin_files + kept_agent_files,
        from_marketplace=bool(plugin.marketplace_data_folder()),
        mcp=mcp_config.unregister_server(),
    )


def _has_strict_guard_in_any_project(store: Store) -> bool:
    """True if any known project, even one hidden from the actor, has an ask or deny guard."""
    guarded_records: list[Pattern] = []
    for source in store.sources:
        guarded_records += GuardCache(store, source).body["records"].values()

    # A project that is named by its remote may be cloned here at any time.
    for record in guarded_records:
        is_named_by_remote = "project" in record and not os.path.isabs(record["project"])
        if is_named_by_remote and record["active"] and has_strict_guard(record):
            return True

    project_names = set(Catalog(store).project_names())
    project_names.update(record["project"] for record in guarded_records if "project" in record)
    folders = {store.folder}
    for name in project_names:
        folders.update(known_projects.load().folders(name))

    for folder in folders:
        if any(memory.strict_guards for memory in ProjectGuards(store.for_folder(folder)).guarded_rules()):
            return True
    return False
