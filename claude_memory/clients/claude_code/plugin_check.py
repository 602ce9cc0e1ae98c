"""Checks for `doctor` which copy of the plugin Claude Code loads in the working folder, and whether its hooks run."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.clients.claude_code import client_settings, environment, plugin, simulation
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding
from claude_memory.core.json_data import JsonObject
from claude_memory.store import fault_log

_RUN_INIT = "Run `claude-memory init`."
# Claude Code's id for the plugin that `init` writes into the skills folder.
_SKILLS_FOLDER_PLUGIN_ID = f"{plugin.NAME}@skills-dir"
_HOOK_TIMEOUT_SECONDS = 20


class MarketplacePlugin(NamedTuple):
    """A plugin that Claude Code installed from a marketplace."""

    id: str  # name@marketplace
    root: str

    @property
    def is_claude_memory(self) -> bool:
        """True if this plugin is claude-memory or a fork of it, and not an unrelated plugin of the same name."""
        # A fork's marketplace may have any name.
        has_our_program = os.path.exists(os.path.join(self.root, "bin", "claude-memory"))
        return has_our_program or self.id == plugin.DEFAULT_PLUGIN_ID


class RegisteredHook(NamedTuple):
    """One hook in a plugin's hooks.json."""

    event: str
    matcher: str | None
    command: str
    args: tuple[str, ...] | None  # None if a shell runs the command


def find_plugin_problems() -> Iterator[Finding]:
    """Yield a finding for each problem that keeps the plugin's hooks from running in Claude Code."""
    same_name_plugins = _find_marketplace_plugins_with_our_name()
    our_plugins = [installed for installed in same_name_plugins if installed.is_claude_memory]
    if our_plugins:
        yield from _check_marketplace_install(_first_enabled_or_first(our_plugins))
    elif plugin.installed_file_checksums():
        yield from _check_skills_folder_install()
    else:
        yield Finding(
            "plugin", f"The plugin is not installed in {plugin.install_folder()}, or from a marketplace.", _RUN_INIT
        )

    for installed in same_name_plugins:
        if not installed.is_claude_memory:
            message = f"The plugin {installed.id} has the same name as ours, and displaces it."
            yield Finding("plugin", message, f"Run `claude plugin uninstall {installed.id}`.")

    disable_all_hooks = client_settings.effective_setting("disableAllHooks")
    if disable_all_hooks.value:
        message = f"{disable_all_hooks.path} sets disableAllHooks, so no hook runs."
        yield Finding("plugin", message, "Remove that setting.")


def is_installed_and_enabled() -> bool:
    """True if our plugin is installed and enabled for Claude Code sessions in the working folder. No hook is run."""
    try:
        our_plugins = [found for found in _find_marketplace_plugins_with_our_name() if found.is_claude_memory]
        if our_plugins:
            return any(_is_plugin_enabled(our_plugin.id) for our_plugin in our_plugins)
        return bool(plugin.installed_file_checksums()) and _is_plugin_enabled(_SKILLS_FOLDER_PLUGIN_ID)
    except Unusable:
        return False


def _find_marketplace_plugins_with_our_name() -> list[MarketplacePlugin]:
    """Return the installed marketplace plugins that have our plugin's name and apply in the working folder.

    Claude Code loads any of them in place of the folder that `init` writes.
    """
    path = os.path.join(places.config_folder(), "plugins", "installed_plugins.json")
    plugins = []
    try:
        installs_by_id = files.parse_json_object(files.read(path), path).get("plugins", {})
        for plugin_id, installs in installs_by_id.items():
            if plugin_id.partition("@")[0] != plugin.NAME:
                continue
            for install in installs:
                if _applies_in_working_folder(install):
                    plugins.append(MarketplacePlugin(plugin_id, str(install["installPath"])))
    except (AttributeError, KeyError, TypeError):
        raise Unusable(f"{path} has an unknown shape, so the plugin can't be checked.") from None
    return plugins


def _applies_in_working_folder(plugin_install: JsonObject) -> bool:
    """True if a plugin was installed for all projects, or for the project that the working folder is in."""
    project_path = plugin_install.get("projectPath")
    if not project_path:
        return True
    real_folders = [os.path.realpath(folder) for folder in client_settings.folders_from_repository_root()]
    return os.path.realpath(project_path) in real_folders


def _first_enabled_or_first(plugins: list[MarketplacePlugin]) -> MarketplacePlugin:
    for candidate in plugins:
        if _is_plugin_enabled(candidate.id):
            return candidate
    return plugins[0]


def _is_plugin_enabled(plugin_id: str) -> bool:
    """True if Claude Code's settings enable the plugin. Only the one in the skills folder is enabled by default."""
    setting = client_settings.effective_setting("enabledPlugins", plugin_id)
    if setting.value is None:
        return plugin_id == _SKILLS_FOLDER_PLUGIN_ID
    return bool(setting.value)


def _check_plugin_is_enabled(plugin_id: str) -> Iterator[Finding]:
    """Yield a finding if Claude Code's settings leave the plugin disabled."""
    if not _is_plugin_enabled(plugin_id):
        settings_path = client_settings.effective_setting("enabledPlugins", plugin_id).path
        fix = f'Set "{plugin_id}" to true under enabledPlugins in {settings_path}.'
        yield Finding("plugin", f"The plugin {plugin_id} is disabled, so no hook runs.", fix)


def _check_skills_folder_install() -> Iterator[Finding]:
    """Yield a finding if the plugin that `init` wrote is disabled, has stale files, or has a hook that fails."""
    root = plugin.install_folder()
    yield from _check_plugin_is_enabled(_SKILLS_FOLDER_PLUGIN_ID)

    bundled_contents = plugin.bundled_plugin_files()
    stale_files = [name for name, data in bundled_contents.items() if files.read(os.path.join(root, name)) != data]
    if stale_files:
        message = f"These files in {root} are missing, edited or from another release: {', '.join(stale_files)}."
        yield Finding("plugin", message, _RUN_INIT)

    failure = _find_first_hook_failure(root, _plugin_data_folder(_SKILLS_FOLDER_PLUGIN_ID))
    if failure:
        yield Finding("plugin", failure, _RUN_INIT)


def _check_marketplace_install(installed: MarketplacePlugin) -> Iterator[Finding]:
    """Yield a finding if a plugin from a marketplace is disabled, has no program built, or has a hook that fails."""
    yield from _check_plugin_is_enabled(installed.id)

    fix = f"Start a new session, which sets the program up. If that fails, reinstall {installed.id} with /plugin."
    data_folder = _plugin_data_folder(installed.id)
    manifest_path = os.path.join(installed.root, ".claude-plugin", "plugin.json")
    version = files.parse_json_object(files.read(manifest_path), manifest_path).get("version")
    if not os.path.exists(os.path.join(data_folder, str(version), "ready")):
        yield Finding("plugin", f"The program of {installed.id} is not set up in {data_folder}.", fix)
        return  # Running the SessionStart hook would start the build, which takes long and needs the network.

    failure = _find_first_hook_failure(installed.root, data_folder)
    if failure:
        yield Finding("plugin", failure, fix)


def _plugin_data_folder(plugin_id: str) -> str:
    return os.path.join(places.config_folder(), "plugins", "data", plugin_id.replace("@", "-"))


def _find_first_hook_failure(plugin_root: str, data_folder: str) -> str | None:
    """Run the plugin's hooks, and return a message about the first that is missing or fails, or None if all work.

    One failure is enough: the hooks share a program, so they share a cause.
    """
    hooks_path = os.path.join(plugin_root, "hooks", "hooks.json")
    hooks = _load_registered_hooks(hooks_path)
    bundled_hooks = _load_registered_hooks(places.bundled_path("hooks", "hooks.json"))

    present = {(hook.event, hook.matcher) for hook in hooks}
    missing_events = {hook.event for hook in bundled_hooks if (hook.event, hook.matcher) not in present}
    if missing_events:
        return f"{hooks_path} lacks our hooks for {', '.join(sorted(missing_events))}."

    # SessionStart goes last, since it would rebuild a program that does not start.
    hooks.sort(key=lambda hook: hook.event == "SessionStart")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch_folder:
        tester = _HookTester(plugin_root, data_folder, scratch_folder)
        for hook in hooks:
            failure = tester.find_failure(hook)
            if failure:
                return failure
    return None


def _load_registered_hooks(hooks_path: str) -> list[RegisteredHook]:
    """Return the hooks in a plugin's hooks.json, or none if the file is missing or malformed."""
    hooks = []
    try:
        groups_by_event = files.parse_json_object(files.read(hooks_path), hooks_path).get("hooks", {})
        for event, groups in groups_by_event.items():
            for group in groups:
                for hook in group["hooks"]:
                    args = None
                    if "args" in hook:
                        args = tuple(hook["args"])
                    hooks.append(RegisteredHook(event, group.get("matcher"), hook["command"], args))
    except (AttributeError, KeyError, TypeError, Unusable):
        return []
    return hooks


class _HookTester:
    """Runs a plugin's hooks as Claude Code would, but on an empty store in a scratch folder."""

    def __init__(self, plugin_root: str, data_folder: str, scratch_folder: str) -> None:
        self._scratch_folder = scratch_folder
        self._plugin_variables = {
            "CLAUDE_PLUGIN_ROOT": plugin_root,
            "CLAUDE_PLUGIN_DATA": data_folder,
            "CLAUDE_PROJECT_DIR": scratch_folder,
        }

        store_folder = os.path.join(scratch_folder, "memory")
        files.make_private_folder(store_folder)
        self._fault_log_path = fault_log.log_path(store_folder)

        scratch_variables = {"CLAUDE_CONFIG_DIR": scratch_folder, "CLAUDE_MEMORY_HOME": store_folder}
        self._environment = os.environ | self._plugin_variables | scratch_variables
        self._environment.pop(environment.NESTED_VARIABLE, None)

        self._commands_that_start_our_program: set[tuple[str, ...]] = set()

    def find_failure(self, hook: RegisteredHook) -> str | None:
        """Run a hook with a sample payload. Return a message that says how it failed, or None if it works."""
        command = self._command_line(hook)
        try:
            if command not in self._commands_that_start_our_program:
                # A launcher with no program behind it exits with 0 too. Only our program logs bad input.
                if not self._run_and_read_fault(command, b"not JSON"):
                    return f"The {hook.event} hook does not start claude-memory."
                self._commands_that_start_our_program.add(command)
            payload = simulation.sample_hook_payload(hook.event, "doctor", self._scratch_folder)
            fault = self._run_and_read_fault(command, payload)
        except (OSError, subprocess.SubprocessError) as error:
            return f"The {hook.event} hook does not start, or does not finish: {error}"

        if fault:
            return f"The {hook.event} hook fails: {fault}"
        return None

    def _command_line(self, hook: RegisteredHook) -> tuple[str, ...]:
        """Return the program and arguments with which Claude Code would run the hook."""
        if hook.args is not None:
            return tuple(self._expand_plugin_variables(word) for word in (hook.command, *hook.args))

        posix_shell = _find_posix_shell()
        if posix_shell:
            return (posix_shell, "-c", hook.command)

        powershell = shutil.which("pwsh") or "powershell"
        return (powershell, "-NoProfile", "-Command", self._expand_plugin_variables(hook.command))

    def _expand_plugin_variables(self, text: str) -> str:
        """Replace ${CLAUDE_PLUGIN_ROOT} and the like with their values."""
        for name, value in self._plugin_variables.items():
            text = str(text).replace("${" + name + "}", value)
        return text

    def _run_and_read_fault(self, command: tuple[str, ...], payload: bytes) -> str:
        """Run a hook's command with the payload as its input. Return the fault that it logged, or "" if none."""
        subprocess.run(
            command,
            input=payload,
            capture_output=True,
            cwd=self._scratch_folder,
            env=self._environment,
            timeout=_HOOK_TIMEOUT_SECONDS,
            check=True,
        )

        log = files.read(self._fault_log_path)
        if log is None:
            return ""
        os.remove(self._fault_log_path)
        _timestamp, _, fault = log.decode(errors="replace").strip().partition(" ")
        return fault


def _find_posix_shell() -> str | None:
    """Return the POSIX shell in which Claude Code runs hooks. On Windows that is Git Bash, or None without it."""
    if sys.platform != "win32":
        return "/bin/sh"

    configured_bash = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH")
    if configured_bash and os.path.isfile(configured_bash):
        return configured_bash

    git = shutil.which("git")
    if git:
        git_folder = os.path.dirname(os.path.dirname(git))
        bash = os.path.join(git_folder, "bin", "bash.exe")
        if os.path.isfile(bash):
            return bash
    return None
