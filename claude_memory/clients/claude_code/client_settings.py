"""Reads the Claude Code settings that apply in the working folder: the user's, the project's and the local ones."""

import os
from typing import Any, NamedTuple

from claude_memory.core import files, places


class Setting(NamedTuple):
    value: Any
    path: str  # of the file that sets it


def user_settings_path() -> str:
    return os.path.join(places.config_folder(), "settings.json")


def folders_from_repository_root() -> list[str]:
    """Return each folder from the repository's root down to the working folder. A session may have started in any.

    Outside a repository, return only the working folder.
    """
    cwd = os.getcwd()
    folders = [cwd]
    while not os.path.exists(os.path.join(folders[0], ".git")):
        parent = os.path.dirname(folders[0])
        if parent == folders[0]:
            return [cwd]
        folders.insert(0, parent)
    return folders


def _settings_paths() -> list[str]:
    """Return the paths of the settings files that apply in the working folder, the lowest precedence first."""
    paths = [user_settings_path()]
    for folder in folders_from_repository_root():
        for name in ("settings.json", "settings.local.json"):
            path = os.path.join(folder, ".claude", name)
            if path not in paths:
                paths.append(path)
    return paths


def _read_from_each_file(*nested_keys: str) -> list[Setting]:
    """Return the value under these nested keys from each settings file that has one, the lowest precedence first."""
    settings = []
    for path in _settings_paths():
        value: Any = files.parse_json_object(files.read(path), path)
        for key in nested_keys:
            if isinstance(value, dict):
                value = value.get(key)
            else:
                value = None
        if value is not None:
            settings.append(Setting(value, path))
    return settings


def effective_setting(*nested_keys: str) -> Setting:
    """Return the setting from the file with the highest precedence. If no file sets it, its value is None."""
    settings = _read_from_each_file(*nested_keys)
    if not settings:
        return Setting(None, user_settings_path())
    return settings[-1]


def merged_list_items(*nested_keys: str) -> list[Setting]:
    """Return each string in a list setting, from all settings files, since Claude Code joins their lists."""
    items = []
    for setting in _read_from_each_file(*nested_keys):
        if isinstance(setting.value, list):
            items += [Setting(item, setting.path) for item in setting.value if isinstance(item, str)]
    return items
