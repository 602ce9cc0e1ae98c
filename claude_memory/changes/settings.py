"""Sets the user's settings.json, and the `sync_settings` of a rules file."""

import json
import os
from typing import Any

from claude_memory.changes.change import Change
from claude_memory.core import files
from claude_memory.core.errors import BadInput
from claude_memory.core.models import Invalid, Settings, SyncSettings, validated

_LISTS = ("hooks_off", "exclude_projects", "targets", "risk_levels")


def parse(name: str, values: list[str]) -> Any:
    """A setting's value from words on a command line."""
    model: Any = Settings if name in Settings.__annotations__ else SyncSettings
    if name not in model.__annotations__:
        known = ", ".join([*Settings.__annotations__, *SyncSettings.__annotations__])
        raise BadInput(f"{name!r} is not a setting. The settings are: {known}.")
    value: Any = values if name in _LISTS else " ".join(values)
    try:
        if len(values) == 1 and values[0].startswith(("[", "{")):
            value = json.loads(values[0])
        checked = validated(model, {name: value})[name]
    except (Invalid, json.JSONDecodeError) as error:
        raise BadInput(f"{error}. Nothing was changed.") from None
    if name == "workspaces":
        return {group: list(map(_absolute, folders)) for group, folders in checked.items()}
    return list(map(_absolute, checked)) if name == "exclude_projects" else checked


def _absolute(folder: str) -> str:
    return os.path.realpath(os.path.expanduser(folder))


def put(change: Change, name: str, value: Any) -> None:
    path = change.store.path("settings.json")
    data = change.read(path)
    change.write(path, files.json_file(files.parse_object(data, path) | {name: value}, like=data))
