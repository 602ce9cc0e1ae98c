"""Reads settings.json. The last valid settings are cached, so hooks need no pydantic and survive a broken file."""

from __future__ import annotations

import json
import os
import zlib

from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from claude_memory.core.models import Settings

    class _SettingsCacheFile(TypedDict, total=False):
        settings: Settings  # the last that were valid
        error: str  # what is wrong with settings.json
        crc: int  # of settings.json, when it was last validated


FILE_NAME = "settings.json"
DEFAULTS: Settings = {
    "hooks_off": [],
    "exclude_projects": [],
    "workspaces": {},
    "attended": [],
    "auto_reflect": False,
    "auto_sync": False,
    "sync_diary": True,
    "brief_tokens": files.DEFAULT_BRIEF_TOKENS,
    "brief_again_tokens": 80_000,
    "risk_levels": [1.0, 3.0, 6.0],
}


def load(home: str) -> tuple[Settings, str]:
    """Return the store's settings and an error message, which is empty if settings.json is valid.

    While the file is invalid, the last valid settings are returned.
    """
    path = os.path.join(home, FILE_NAME)
    cache_path = os.path.join(home, "cache", places.versioned_cache_name("settings"))
    data = files.read(path)
    if data is None:
        return DEFAULTS, ""

    cached: _SettingsCacheFile
    try:
        cached = json.loads(files.read(cache_path) or b"{}")
    except ValueError:
        cached = {}

    crc = zlib.crc32(data)
    if cached.get("crc") != crc:
        try:
            cached = {"settings": _parse_and_validate_settings(data, path)}
        except Unusable as error:
            cached["error"] = str(error)
        files.write_best_effort(cache_path, files.encode_json_line(cached | {"crc": crc}))
    return DEFAULTS | cached.get("settings", {}), cached.get("error", "")


def _parse_and_validate_settings(data: bytes, path: str) -> Settings:
    from claude_memory.core.models import InvalidRecord, Settings, validate_record

    try:
        return validate_record(Settings, files.parse_json_object(data, path))
    except InvalidRecord as error:
        raise Unusable(f"{path}: {error}. Mend that setting.") from None
