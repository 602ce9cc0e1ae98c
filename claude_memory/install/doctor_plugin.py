"""Which copy of the plugin Claude Code loads here, and whether anything switches it off."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding
from claude_memory.install import client_settings, doctor_hooks, plugin

_INIT = "Run `claude-memory init`."
# What the client calls a plugin that lies in the skills folder.
_FOLDER_ID = f"{plugin.NAME}@skills-dir"


class Listed(NamedTuple):
    id: str  # name@marketplace
    root: str

    @property
    def is_ours(self) -> bool:
        """A fork's marketplace may have any name."""
        has_program = os.path.exists(os.path.join(self.root, "bin", "claude-memory"))
        return has_program or self.id == f"{plugin.NAME}@{plugin.MARKETPLACE}"


def check() -> Iterator[Finding]:
    namesakes = list(_namesakes())
    if ours := [one for one in namesakes if one.is_ours]:
        yield from _from_marketplace(next((one for one in ours if _is_enabled(one.id)), ours[0]))
    elif plugin.installed():
        yield from _from_folder()
    else:
        yield Finding("plugin", f"The plugin is not installed in {plugin.folder()}, or from a marketplace.", _INIT)
    for other in namesakes:
        if not other.is_ours:
            message = f"The plugin {other.id} has the same name as ours, and displaces it."
            yield Finding("plugin", message, f"Run `claude plugin uninstall {other.id}`.")
    if (switch := client_settings.strongest("disableAllHooks")).value:
        yield Finding("plugin", f"{switch.path} sets disableAllHooks, so no hook runs.", "Remove that setting.")


def _namesakes() -> Iterator[Listed]:
    """The marketplace installs with our name that apply here. Each displaces the folder that `init` writes."""
    path = os.path.join(places.config_folder(), "plugins", "installed_plugins.json")
    try:
        for name, installs in files.parse_object(files.read(path), path).get("plugins", {}).items():
            if name.partition("@")[0] == plugin.NAME:
                yield from (Listed(name, str(one["installPath"])) for one in installs if _applies_here(one))
    except (AttributeError, KeyError, TypeError):
        raise Unusable(f"{path} has an unknown shape, so the plugin can't be checked.") from None


def _applies_here(install: dict[str, Any]) -> bool:
    project = install.get("projectPath")
    return not project or os.path.realpath(project) in map(os.path.realpath, client_settings.project_folders())


def _is_enabled(name: str) -> bool:
    value = client_settings.strongest("enabledPlugins", name).value
    return name == _FOLDER_ID if value is None else bool(value)


def _disabled(name: str) -> Iterator[Finding]:
    if not _is_enabled(name):
        path = client_settings.strongest("enabledPlugins", name).path
        fix = f'Set "{name}" to true under enabledPlugins in {path}.'
        yield Finding("plugin", f"The plugin {name} is disabled, so no hook runs.", fix)


def _from_folder() -> Iterator[Finding]:
    root = plugin.folder()
    yield from _disabled(_FOLDER_ID)
    if stale := [name for name, data in plugin.contents().items() if files.read(os.path.join(root, name)) != data]:
        message = f"These files in {root} are missing, edited or from another release: {', '.join(stale)}."
        yield Finding("plugin", message, _INIT)
    if failure := doctor_hooks.first_failure(root, _data_folder(_FOLDER_ID)):
        yield Finding("plugin", failure, _INIT)


def _from_marketplace(listed: Listed) -> Iterator[Finding]:
    yield from _disabled(listed.id)
    data = _data_folder(listed.id)
    fix = f"Start a new session, which sets the program up. If that fails, reinstall {listed.id} with /plugin."
    manifest = os.path.join(listed.root, ".claude-plugin", "plugin.json")
    version = files.parse_object(files.read(manifest), manifest).get("version")
    # Firing SessionStart would start the build, which takes long and needs the network.
    if not os.path.exists(os.path.join(data, str(version), "ready")):
        yield Finding("plugin", f"The program of {listed.id} is not set up in {data}.", fix)
    elif failure := doctor_hooks.first_failure(listed.root, data):
        yield Finding("plugin", failure, fix)


def _data_folder(name: str) -> str:
    return os.path.join(places.config_folder(), "plugins", "data", name.replace("@", "-"))
