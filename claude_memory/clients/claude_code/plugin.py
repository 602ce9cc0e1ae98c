"""Installs and uninstalls the Claude Code plugin: one folder with our skill, slash commands, hooks and launcher."""

import contextlib
import os
import shlex
import sys
import sysconfig
import zlib
from typing import NamedTuple

from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

# `claude plugin validate` reserves names that start with "claude-".
NAME = "tell-once"
DEFAULT_MARKETPLACE = "claude-memory"
DEFAULT_PLUGIN_ID = f"{NAME}@{DEFAULT_MARKETPLACE}"

if sys.platform == "win32":
    _PROGRAM_NAME = "claude-memory.exe"
else:
    _PROGRAM_NAME = "claude-memory"
_LAUNCHER_FILE = os.path.join("bin", _PROGRAM_NAME)
_CHECKSUMS_FILE = ".installed.json"
_HOOK_FILES = ("hooks.json", "start.sh", "skip.sh", "bootstrap.py")


class PluginFileChanges(NamedTuple):
    """What an install or an uninstall did to the plugin's files."""

    files: list[str]  # the paths that were written, or removed
    backup_paths: list[str]  # the new paths of files that the user had edited


def install_folder() -> str:
    """Return the folder into which `init` installs the plugin."""
    return os.path.join(places.config_folder(), "skills", "claude-memory")


def marketplace_data_folder() -> str | None:
    """Return the plugin's data folder if a marketplace install built this running program there, and otherwise None."""
    parent = os.path.dirname(sys.prefix)
    if os.path.basename(parent).startswith(f"{NAME}-") and os.path.exists(os.path.join(sys.prefix, "ready")):
        return parent
    return None


def marketplace_name() -> str:
    """Return the name of the marketplace that the plugin came from. A team may list it in one of its own."""
    data_folder_name = os.path.basename(marketplace_data_folder() or "")  # It is "<plugin>-<marketplace>".
    return data_folder_name.removeprefix(f"{NAME}-") or DEFAULT_MARKETPLACE


def launch_command() -> list[str]:
    """Return the command line that starts this installation of claude-memory from anywhere, also after an upgrade."""
    plugin_data_folder = marketplace_data_folder()
    if plugin_data_folder:
        return [os.path.join(plugin_data_folder, _LAUNCHER_FILE)]

    console_script = os.path.join(sysconfig.get_path("scripts"), _PROGRAM_NAME)
    for candidate in (sys.argv[0], console_script):
        real_path = os.path.realpath(candidate)
        if os.path.basename(real_path) == _PROGRAM_NAME and os.access(real_path, os.X_OK):
            return [real_path]
    return [sys.executable, "-P", "-m", "claude_memory"]


def bundled_plugin_files() -> dict[str, bytes]:
    """Return the contents of each of the plugin's files, by relative path. A marketplace install gets the same."""
    names = [os.path.join(".claude-plugin", "plugin.json")]
    names += [os.path.join("hooks", name) for name in _HOOK_FILES]
    names.append("SKILL.md")
    command_files = sorted(os.listdir(places.bundled_path("commands")))
    names += [os.path.join("commands", name) for name in command_files]
    return {name: places.read_bundled_text(name).encode() for name in names}


def installed_file_checksums() -> dict[str, int]:
    """Return the checksum of each plugin file that `init` wrote, by relative path. Empty if it is not installed."""
    path = os.path.join(install_folder(), _CHECKSUMS_FILE)
    return files.parse_json_object(files.read(path), path)


def install() -> PluginFileChanges:
    """Write or update the plugin's files in Claude Code's skills folder. A file that the user edited is backed up."""
    root = install_folder()
    old_checksums = installed_file_checksums()
    new_contents = bundled_plugin_files()
    if not old_checksums:
        for name in (*new_contents, _LAUNCHER_FILE):
            if os.path.lexists(os.path.join(root, name)):
                raise Unusable(
                    f"{root} holds files that `init` did not write. Move that folder away, then run this again."
                )

    outdated_checksums = {}
    for name, checksum in old_checksums.items():
        if files.read(os.path.join(root, name)) != new_contents.get(name):
            outdated_checksums[name] = checksum
    backup_paths = _remove_or_back_up_files(outdated_checksums)

    # The checksums are written first, so that what an interrupted run wrote is known to be ours.
    new_checksums = {name: zlib.crc32(data) for name, data in new_contents.items()}
    contents_in_order = {_CHECKSUMS_FILE: files.encode_json_file(new_checksums), **new_contents}
    written_paths = []
    for name, data in contents_in_order.items():
        path = os.path.join(root, name)
        if files.read(path) != data:
            journal.replace_file(path, data)
            written_paths.append(path)

    # Skip the launcher if this program belongs to a marketplace install. Claude Code loads this folder only after that
    # plugin is removed, which also deletes the program.
    if not marketplace_data_folder():
        launcher_path = os.path.join(root, _LAUNCHER_FILE)
        if sys.platform == "win32":
            _copy_windows_launcher(launcher_path)
        else:
            _write_launcher_script(launcher_path)
    return PluginFileChanges(written_paths, backup_paths)


def _write_launcher_script(path: str) -> None:
    """Write the sh script that starts claude-memory. For a hook it first runs skip.sh, which may end it early."""
    skip_script = shlex.quote(os.path.join(install_folder(), "hooks", "skip.sh"))
    script = os.fsencode(
        "#!/bin/sh\n"
        f'[ "$1" = hook ] && [ -n "$2" ] && [ -r {skip_script} ] && . {skip_script}\n'
        "unset PYTHONHOME\n"
        f'exec {shlex.join(launch_command())} "$@"\n'
    )

    if os.path.islink(path):  # Earlier releases installed a link.
        os.remove(path)
    if files.read(path) != script:
        journal.replace_file(path, script)
    os.chmod(path, 0o755)


def _copy_windows_launcher(path: str) -> None:
    """Copy claude-memory.exe to `path`.

    Without a shell, Windows starts only a real .exe. A console script names its Python, so a copy works.
    """
    command = launch_command()
    if command == [os.path.realpath(path)]:
        return
    if len(command) > 1:
        raise Unusable(f"{_PROGRAM_NAME} was not found. Run `init` with that program, not with `python -m`.")

    program = files.read(command[0])
    if program != files.read(path):
        journal.replace_file(path, program)
    journal.replace_file(path.removesuffix(".exe"), None)  # This deletes the sh script that earlier releases installed.


def _remove_or_back_up_files(installed_checksums: dict[str, int]) -> list[str]:
    """Delete these plugin files, but rename each one that the user has edited. Return the renamed files' new paths."""
    backup_paths = []
    for name, installed_checksum in installed_checksums.items():
        path = os.path.join(install_folder(), name)
        data = files.read(path)
        if data is not None and zlib.crc32(data) != installed_checksum:
            backup_path = f"{path}.edited-{zlib.crc32(data):08x}"  # Claude Code does not load such a name.
            files.replace(path, backup_path)
            backup_paths.append(backup_path)
        journal.replace_file(path, None)
    return backup_paths


def uninstall() -> PluginFileChanges:
    """Delete the plugin files that `init` wrote, and the folders left empty. An edited file is backed up."""
    root = install_folder()
    checksums = installed_file_checksums()
    if not checksums:
        return PluginFileChanges([], [])

    backup_paths = _remove_or_back_up_files(checksums)
    for name in (_LAUNCHER_FILE, _CHECKSUMS_FILE):
        journal.replace_file(os.path.join(root, name), None)

    folders_deepest_first = [path for path, _, _ in os.walk(root, topdown=False)]
    for path in (*folders_deepest_first, os.path.dirname(root)):
        with contextlib.suppress(OSError):  # The folder holds something of the user's.
            os.rmdir(path)

    removed_paths = [os.path.join(root, name) for name in checksums]
    return PluginFileChanges(removed_paths, backup_paths)
