"""Claude Code's own notes: one file for each, and an index that every session loads. We only ever read them."""

import json
import os

from claude_memory.claude_code import locations
from claude_memory.core import places

INDEX = "MEMORY.md"
_LOADED_LINES, _LOADED_CHARACTERS = 200, 25_000


def folder(project_root: str) -> str | None:
    """None if the user has turned auto memory off."""
    settings = _settings(os.path.join(places.config_folder(), "settings.json"))
    for name in ("settings.json", "settings.local.json"):
        settings |= _settings(os.path.join(project_root, ".claude", name))
    if settings.get("autoMemoryEnabled") is False or os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true"):
        return None
    if isinstance(moved := settings.get("autoMemoryDirectory"), str):
        return os.path.expanduser(moved)
    slug = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in project_root)
    return os.path.join(locations.transcripts_folder(), slug, "memory")


def is_note(path: str, project_root: str) -> bool:
    parent, name = os.path.split(path)
    if not name.endswith(".md") or name == INDEX:
        return False
    is_in_usual_place = os.path.basename(parent) == "memory" and (
        os.path.dirname(os.path.dirname(parent)) == locations.transcripts_folder()
    )
    return is_in_usual_place or parent == (folder(project_root) or "").rstrip("/\\")


def loaded_part(index: str) -> str:
    return "\n".join(index.splitlines()[:_LOADED_LINES])[:_LOADED_CHARACTERS]


def parts_of_index_line(line: str) -> list[str]:
    """A line is `- [Title](file.md) — summary`, or plain text."""
    title, is_link, rest = line.lstrip("-* [").partition("](")
    return [title, rest.partition(")")[2].lstrip(" —–-:")] if is_link else [line]


def _settings(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}  # The client ignores such a file too.
