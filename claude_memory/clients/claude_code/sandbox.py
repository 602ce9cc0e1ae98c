"""Finds out whether Claude Code's Bash sandbox keeps Claude from writing to the store, and can allow those writes."""

import os
from pathlib import Path
from typing import NamedTuple

from claude_memory.clients.claude_code import client_settings
from claude_memory.clients.claude_code.client_settings import Setting
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

HOW_TO_ALLOW = "Run `claude-memory init --sandbox` in your own terminal."
# Either of these in `excludedCommands` makes claude-memory run outside the sandbox.
_OUR_COMMAND_PATTERNS = ("claude-memory *", "claude-memory:*")


class SandboxObstacle(NamedTuple):
    """A sandbox setting that keeps Claude from writing to the store."""

    path: str  # of the settings file
    is_explicit_denial: bool  # True if `denyWrite` covers the store, which `allowWrite` can't override


def find_obstacle() -> SandboxObstacle | None:
    """Return the sandbox setting that keeps Claude from writing to the store, or None if Claude can write there."""
    sandbox_enabled = client_settings.effective_setting("sandbox", "enabled")
    if not sandbox_enabled.value:
        return None

    for excluded_command in client_settings.merged_list_items("sandbox", "excludedCommands"):
        if excluded_command.value in _OUR_COMMAND_PATTERNS:
            return None
    for denied_folder in client_settings.merged_list_items("sandbox", "filesystem", "denyWrite"):
        if _contains_store(denied_folder):
            return SandboxObstacle(denied_folder.path, is_explicit_denial=True)
    for allowed_folder in client_settings.merged_list_items("sandbox", "filesystem", "allowWrite"):
        if _contains_store(allowed_folder):
            return None
    return SandboxObstacle(sandbox_enabled.path, is_explicit_denial=False)


def _contains_store(folder_setting: Setting) -> bool:
    """True if the store lies in the folder that an item of `allowWrite` or `denyWrite` names."""
    base_folder = os.path.dirname(folder_setting.path)
    if folder_setting.path != client_settings.user_settings_path():
        base_folder = os.path.dirname(base_folder)  # A project's paths start from its root, not from .claude.

    named_folder = os.path.expanduser(folder_setting.value.removesuffix("/**"))
    resolved_folder = Path(base_folder, named_folder).resolve()
    store_folder = Path(places.store_folder()).resolve()
    return store_folder.is_relative_to(resolved_folder)


def needs_write_permission() -> bool:
    """True if the sandbox keeps Claude from writing to the store, and adding the store to `allowWrite` would fix it."""
    try:
        blocking_setting = find_obstacle()
    except (Unusable, OSError):  # Unreadable settings are for `doctor` to report.
        return False
    return blocking_setting is not None and not blocking_setting.is_explicit_denial


def allow_writes_to_store() -> str:
    """Add the store to `sandbox.filesystem.allowWrite` in the user's settings file, and return that file's path."""
    path = client_settings.user_settings_path()
    old_data = files.read(path)
    settings = files.parse_json_object(old_data, path)
    try:
        allowed_folders = settings.setdefault("sandbox", {}).setdefault("filesystem", {}).setdefault("allowWrite", [])
    except AttributeError:
        allowed_folders = None
    if not isinstance(allowed_folders, list):
        raise Unusable(f"{path}: `sandbox.filesystem.allowWrite` must be a list. That file was not changed; mend it.")

    store_folder = Path(places.store_folder())
    if store_folder.is_relative_to(Path.home()):
        store_entry = f"~/{store_folder.relative_to(Path.home()).as_posix()}"
    else:
        store_entry = str(store_folder)

    if store_entry not in allowed_folders:
        allowed_folders.append(store_entry)
        journal.replace_file(path, files.encode_json_file(settings, previous_data=old_data))
    return path
