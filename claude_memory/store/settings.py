"""Reads settings.json. What was last validated is kept, so hooks need no pydantic and outlast a broken file."""

from __future__ import annotations

import json
import os
import zlib

from claude_memory.core import files, limits, places
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.models import Settings

FILE_NAME = "settings.json"
DEFAULTS: Settings = {
    "hooks_off": [],
    "exclude_projects": [],
    "workspaces": {},
    "attended": [],
    "auto_reflect": False,
    "auto_sync": False,
    "sync_diary": True,
    "brief_tokens": limits.BRIEF_TOKENS,
    "brief_again_tokens": 80_000,
    "risk_levels": [1.0, 3.0, 6.0],
}


def load(home: str) -> tuple[Settings, str]:
    """The settings in force, and what is wrong with the file, if anything is."""
    path, kept_path = os.path.join(home, FILE_NAME), os.path.join(home, "cache", places.cache_name("settings"))
    data = files.read(path)
    if data is None:
        return DEFAULTS, ""
    try:
        kept = json.loads(files.read(kept_path) or b"{}")
    except ValueError:
        kept = {}
    if kept.get("crc") != zlib.crc32(data):
        try:
            kept = {"settings": _validated(data, path)}
        except Unusable as error:
            kept["error"] = str(error)
        files.keep(kept_path, files.json_line(kept | {"crc": zlib.crc32(data)}))
    return DEFAULTS | kept.get("settings", {}), kept.get("error", "")


def _validated(data: bytes, path: str) -> Settings:
    from claude_memory.core.models import Invalid, Settings, validated

    try:
        return validated(Settings, files.parse_object(data, path))
    except Invalid as error:
        raise Unusable(f"{path}: {error}. Mend that setting.") from None
