"""`init` and `uninstall`, with the link that puts the program on the user's PATH."""

import importlib.util
import os
import shlex
import shutil
import sys
from typing import NamedTuple

from claude_memory.clients.claude_code import plugin
from claude_memory.core import files, known_projects
from claude_memory.core.errors import ASK_THEM, BadInput, Unusable, missing_extra
from claude_memory.core.memory import has_firm_guard
from claude_memory.guards.cache import GuardCache
from claude_memory.guards.watchlist import Watchlist
from claude_memory.install import mcp_config, other_agents
from claude_memory.rules.rules_file import DEFAULT_SETTINGS
from claude_memory.sharing.team import opt_in, repository
from claude_memory.sharing.team.opt_in import OptedIn
from claude_memory.store import journal
from claude_memory.store.change import Change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store

_MARK = "Written by `claude-memory init --link`."


_GONE = "claude-memory has been uninstalled. Your memory is still there. Install it again, or delete"


class Installed(NamedTuple):
    plugin: str
    files: list[str]
    kept: list[str]
    store: str
    project: OptedIn | None
    mcp: list[str]
    link: str | None


class Uninstalled(NamedTuple):
    plugin: str
    removed: bool
    kept: list[str]
    mcp: list[str]
    store: str
    from_marketplace: bool
    agents: list[str]  # the others, from which it was removed too


def init(store: Store, project: bool, mcp_clients: list[str], link: bool = False) -> Installed:
    here = repository.here() if project else None
    if here:
        repository.refuse_own_rules(here)
    if mcp_clients and not importlib.util.find_spec("mcp"):
        raise missing_extra("mcp")
    linked = _link_on_path(plugin.launcher()) if link else None
    registered = [mcp_config.register(client) for client in mcp_clients]
    data_folder = plugin.data_folder()
    # Beside a marketplace install, an earlier folder is still upgraded: under its old name it would load as well.
    written, kept = plugin.install() if plugin.installed() or not data_folder else plugin.Changed([], [])
    _make_store(store)
    opted_in = opt_in.opt_in(store, here, plugin.launcher()) if here else None
    return Installed(data_folder or plugin.folder(), written, kept, store.home, opted_in, registered, linked)


def _make_store(store: Store) -> None:
    totals = {"format": 1, "pattern_count": 0, "stats": {"total_patterns": 0}}
    empty = {
        store.patterns_file: b"",
        store.path("patterns", "index.json"): files.json_file(totals),
        store.rules_file: files.json_file({"format": 1, "rules": [], "sync_settings": DEFAULT_SETTINGS}),
    }
    with Change(store, None) as change:
        os.chmod(store.home, 0o700)  # Another tool may have made the folder.
        for folder in ("diary", "reflections", "patterns", "rules"):
            files.private_folder(store.path(folder))
        for path, data in empty.items():
            if change.read(path) is None:
                change.write(path, data)


def init_agents(store: Store, permitted: dict[str, bool]) -> tuple[list[other_agents.SetUp], str | None]:
    """With the link that was written, since their shells find the program only on PATH."""
    _make_store(store)
    found = [other_agents.install(name, may_save) for name, may_save in permitted.items()]
    return found, None if shutil.which("claude-memory") else _link_on_path(plugin.launcher())


def uninstall(store: Store, only: list[str]) -> Uninstalled:
    """From every agent, or only from these others."""
    agents = [name for name in other_agents.installed() if name in only or not only]
    if not store.actor.speaks_for_user and (plugin.installed() or agents) and _has_firm_guard(store):
        raise BadInput(f"Uninstalling lifts every ask and deny guard, which needs consent. {ASK_THEM}")
    edited = [path for name in agents for path in other_agents.uninstall(name)]
    if only:
        return Uninstalled(plugin.folder(), False, edited, [], store.home, False, agents)
    removed, kept = plugin.uninstall()
    _unlink_from_path()
    from_marketplace = bool(plugin.data_folder())
    return Uninstalled(
        plugin.folder(), bool(removed), kept + edited, mcp_config.unregister(), store.home, from_marketplace, agents
    )


def _has_firm_guard(store: Store) -> bool:
    """Whether any known project, even a hidden one, has a firm guard. The plugin serves them all."""
    guarded = [record for source in store.sources for record in GuardCache(store, source).body["records"].values()]
    of_remotes = [record for record in guarded if not os.path.isabs(record.get("project", os.sep))]
    if any(record["active"] and has_firm_guard(record) for record in of_remotes):
        return True  # The project may be cloned here at any time.
    names = {*Catalog(store).projects(), *(one["project"] for one in guarded if "project" in one)}
    folders = {store.folder, *(folder for name in names for folder in known_projects.load().folders(name))}
    watchlists = (Watchlist(store.at(folder)) for folder in folders)
    return any(memory.firm_guards for watchlist in watchlists for memory in watchlist.memories())


def _path_script() -> str:
    name = "claude-memory.cmd" if sys.platform == "win32" else "claude-memory"
    return os.path.join(os.path.expanduser("~"), ".local", "bin", name)


def _is_ours(path: str) -> bool:
    return not os.path.islink(path) and _MARK.encode() in (files.read(path) or b"")


def _link_on_path(command: list[str]) -> str:
    path = _path_script()
    if os.path.lexists(path) and not _is_ours(path):
        raise Unusable(f"{path} is there already, from another install. Remove that one, or leave out --link.")
    if sys.platform == "win32":
        program = f'"{command[0]}"'.replace("%", "%%")
        quoted = " ".join(f'"{word}"' for word in command).replace("%", "%%")
        text = f"@rem {_MARK}\r\n@if not exist {program} (echo {_GONE} %~f0 1>&2 & exit /b 3)\r\n@{quoted} %*\r\n"
    else:
        check = f'[ -x {shlex.quote(command[0])} ] || {{ echo "{_GONE} $0" >&2; exit 3; }}'
        text = f'#!/bin/sh\n# {_MARK}\n{check}\nexec {shlex.join(command)} "$@"\n'
    os.makedirs(os.path.dirname(path), exist_ok=True)
    journal.replace(path, text.encode())
    os.chmod(path, 0o755)
    return path


def _unlink_from_path() -> None:
    if _is_ours(_path_script()):
        journal.replace(_path_script(), None)
