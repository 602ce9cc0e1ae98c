"""Reads the Claude Code settings that apply in this folder: the user's, the project's and the local ones."""

import os
from typing import Any, NamedTuple

from claude_memory.core import files, places


class Setting(NamedTuple):
    value: Any
    path: str  # of the file that sets it


def user_file() -> str:
    return os.path.join(places.config_folder(), "settings.json")


def project_folders() -> list[str]:
    """Where a session may have been started: from the repository's root down to here."""
    folders = [os.getcwd()]
    while not os.path.exists(os.path.join(folders[0], ".git")):
        if (parent := os.path.dirname(folders[0])) == folders[0]:
            return folders[-1:]
        folders.insert(0, parent)
    return folders


def every(*keys: str) -> list[Setting]:
    """Each file's value under these nested keys, the weakest first."""
    names = ("settings.json", "settings.local.json")
    paths = [user_file(), *(os.path.join(folder, ".claude", name) for folder in project_folders() for name in names)]
    found = []
    for path in dict.fromkeys(paths):
        value: Any = files.parse_object(files.read(path), path)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            found.append(Setting(value, path))
    return found


def strongest(*keys: str) -> Setting:
    found = every(*keys)
    return found[-1] if found else Setting(None, user_file())


def listed(*keys: str) -> list[Setting]:
    """The client joins the lists of all files."""
    lists = [one for one in every(*keys) if isinstance(one.value, list)]
    return [Setting(item, one.path) for one in lists for item in one.value if isinstance(item, str)]
