"""For `doctor`: which copy of the plugin Claude Code loads here, and whether its hooks run."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory.clients.claude_code import client_settings, environment, plugin, rehearsal
from claude_memory.core import bundled_files, files, places
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding
from claude_memory.store import fault_log

_INIT = "Run `claude-memory init`."
# What the client calls a plugin that lies in the skills folder.
_FOLDER_ID = f"{plugin.NAME}@skills-dir"
_HOOK_TIMEOUT = 20


class LoadedPlugin(NamedTuple):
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


def is_loaded() -> bool:
    """Whether a session here would run our hooks. It starts none of them."""
    try:
        ids = [one.id for one in _namesakes() if one.is_ours] or ([_FOLDER_ID] if plugin.installed() else [])
        return any(map(_is_enabled, ids))
    except Unusable:
        return False


def _namesakes() -> Iterator[LoadedPlugin]:
    """The marketplace installs with our name that apply here. Each displaces the folder that `init` writes."""
    path = os.path.join(places.config_folder(), "plugins", "installed_plugins.json")
    try:
        for name, installs in files.parse_object(files.read(path), path).get("plugins", {}).items():
            if name.partition("@")[0] == plugin.NAME:
                yield from (LoadedPlugin(name, str(one["installPath"])) for one in installs if _applies_here(one))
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
    if failure := _first_failure(root, _data_folder(_FOLDER_ID)):
        yield Finding("plugin", failure, _INIT)


def _from_marketplace(listed: LoadedPlugin) -> Iterator[Finding]:
    yield from _disabled(listed.id)
    data = _data_folder(listed.id)
    fix = f"Start a new session, which sets the program up. If that fails, reinstall {listed.id} with /plugin."
    manifest = os.path.join(listed.root, ".claude-plugin", "plugin.json")
    version = files.parse_object(files.read(manifest), manifest).get("version")
    # Firing SessionStart would start the build, which takes long and needs the network.
    if not os.path.exists(os.path.join(data, str(version), "ready")):
        yield Finding("plugin", f"The program of {listed.id} is not set up in {data}.", fix)
    elif failure := _first_failure(listed.root, data):
        yield Finding("plugin", failure, fix)


def _data_folder(name: str) -> str:
    return os.path.join(places.config_folder(), "plugins", "data", name.replace("@", "-"))


class RegisteredHook(NamedTuple):
    event: str
    matcher: str | None
    command: str
    args: tuple[str, ...] | None  # None: a shell runs the command


def _first_failure(root: str, data: str) -> str | None:
    """One is enough: the hooks share a program, so they share a cause."""
    path = os.path.join(root, "hooks", "hooks.json")
    hooks = _registered(path)
    shipped = {(hook.event, hook.matcher) for hook in _registered(bundled_files.path("hooks", "hooks.json"))}
    if missing := dict(shipped - {(hook.event, hook.matcher) for hook in hooks}):
        return f"{path} lacks our hooks for {', '.join(sorted(missing))}."
    # SessionStart goes last, since it would rebuild a program that does not start.
    hooks.sort(key=lambda hook: hook.event == "SessionStart")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return next(filter(None, map(_HookTester(root, data, scratch).failure, hooks)), None)


def _registered(path: str) -> list[RegisteredHook]:
    try:
        return [
            RegisteredHook(
                event, group.get("matcher"), hook["command"], tuple(hook["args"]) if "args" in hook else None
            )
            for event, groups in files.parse_object(files.read(path), path).get("hooks", {}).items()
            for group in groups
            for hook in group["hooks"]
        ]
    except (AttributeError, KeyError, TypeError, Unusable):
        return []


class _HookTester:
    def __init__(self, root: str, data: str, scratch: str) -> None:
        self._scratch = scratch
        self._variables = {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": scratch}
        store = os.path.join(scratch, "memory")
        files.private_folder(store)
        self._faults = fault_log.path_in(store)
        self._environment = os.environ | self._variables | {"CLAUDE_CONFIG_DIR": scratch, "CLAUDE_MEMORY_HOME": store}
        self._environment.pop(environment.NESTED, None)
        self._reaching_us: set[tuple[str, ...]] = set()

    def failure(self, hook: RegisteredHook) -> str | None:
        command = self._command(hook)
        try:
            if command not in self._reaching_us:
                # A launcher with no program behind it exits with 0 too. Only our program logs bad input.
                if not self._fire(command, b"not JSON"):
                    return f"The {hook.event} hook does not start claude-memory."
                self._reaching_us.add(command)
            fault = self._fire(command, rehearsal.payload(hook.event, "doctor", self._scratch))
        except (OSError, subprocess.SubprocessError) as error:
            return f"The {hook.event} hook does not start, or does not finish: {error}"
        return f"The {hook.event} hook fails: {fault}" if fault else None

    def _command(self, hook: RegisteredHook) -> tuple[str, ...]:
        if hook.args is not None:
            return tuple(map(self._expanded, (hook.command, *hook.args)))
        if shell := _posix_shell():
            return (shell, "-c", hook.command)
        return (shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", self._expanded(hook.command))

    def _expanded(self, word: str) -> str:
        for name, value in self._variables.items():
            word = str(word).replace(f"${{{name}}}", value)
        return word

    def _fire(self, command: tuple[str, ...], payload: bytes) -> str:
        """Returns the fault that the hook logged, if any."""
        subprocess.run(
            command,
            input=payload,
            capture_output=True,
            cwd=self._scratch,
            env=self._environment,
            timeout=_HOOK_TIMEOUT,
            check=True,
        )
        logged = files.read(self._faults)
        if logged is None:
            return ""
        os.remove(self._faults)
        return logged.decode(errors="replace").strip().partition(" ")[2]


def _posix_shell() -> str | None:
    """On Windows the client takes Git Bash, and without it PowerShell."""
    if sys.platform != "win32":
        return "/bin/sh"
    git = shutil.which("git")
    beside_git = git and os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe")
    choices = (os.environ.get("CLAUDE_CODE_GIT_BASH_PATH"), beside_git)
    return next((path for path in choices if path and os.path.isfile(path)), None)
