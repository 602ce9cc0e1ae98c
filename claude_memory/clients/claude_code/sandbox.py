"""Whether Claude Code's Bash sandbox keeps Claude from writing to the store, and the setting that lets it."""

import os
from pathlib import Path
from typing import NamedTuple

from claude_memory.clients.claude_code import client_settings
from claude_memory.clients.claude_code.client_settings import Setting
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

FIX = "Run `claude-memory init --sandbox` in your own terminal."
_OUR_COMMANDS = ("claude-memory *", "claude-memory:*")


class Obstacle(NamedTuple):
    path: str  # of the settings file
    denies: bool  # the store by name, which no allowance overrides


def obstacle() -> Obstacle | None:
    enabled = client_settings.strongest("sandbox", "enabled")
    excluded = client_settings.listed("sandbox", "excludedCommands")
    if not enabled.value or any(one.value in _OUR_COMMANDS for one in excluded):
        return None
    for denial in filter(_covers_store, client_settings.listed("sandbox", "filesystem", "denyWrite")):
        return Obstacle(denial.path, denies=True)
    if any(map(_covers_store, client_settings.listed("sandbox", "filesystem", "allowWrite"))):
        return None
    return Obstacle(enabled.path, denies=False)


def _covers_store(entry: Setting) -> bool:
    base = os.path.dirname(entry.path)
    if entry.path != client_settings.user_file():
        base = os.path.dirname(base)  # A project's paths start from its root.
    folder = os.path.join(base, os.path.expanduser(entry.value.removesuffix("/**")))
    return Path(places.store_folder()).resolve().is_relative_to(Path(folder).resolve())


def needs_allowance() -> bool:
    try:
        found = obstacle()
    except (Unusable, OSError):  # Unreadable settings are for `doctor` to report.
        return False
    return found is not None and not found.denies


def allow() -> str:
    """Adds the store to the user's `allowWrite`, and keeps the rest of the file. Returns its path."""
    path = client_settings.user_file()
    data = files.read(path)
    settings = files.parse_object(data, path)
    try:
        allowed = settings.setdefault("sandbox", {}).setdefault("filesystem", {}).setdefault("allowWrite", [])
    except AttributeError:
        allowed = None
    if not isinstance(allowed, list):
        raise Unusable(f"{path}: `sandbox.filesystem.allowWrite` must be a list. That file was not changed; mend it.")
    store = Path(places.store_folder())
    entry = f"~/{store.relative_to(Path.home()).as_posix()}" if store.is_relative_to(Path.home()) else str(store)
    if entry not in allowed:
        allowed.append(entry)
        journal.replace(path, files.json_file(settings, like=data))
    return path
