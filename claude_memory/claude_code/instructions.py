"""Whether the client loads its instruction files. Where that is not known, the brief says all."""

import os
import re
from collections.abc import Callable

from claude_memory.claude_code import locations
from claude_memory.core import places
from claude_memory.text import globs

_HEADER_BYTES = 20_000


def are_loaded(agent_type: str | None, project_root: str) -> bool:
    """By the main agent, or by a subagent of this type."""
    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "").lower() not in ("", "0", "false"):
        return False
    if not agent_type:
        return True
    header = _definition(agent_type, project_root)
    return (
        agent_type == "general-purpose" if header is None else not re.search(r"(?m)^omitClaudeMd:\W*true", header, re.I)
    )


def exclusion(project_root: str) -> Callable[[str], bool]:
    """Tells the files that `claudeMdExcludes` names."""
    layers = (layer.get("claudeMdExcludes") for layer in locations.settings(project_root))
    excluded = [str(glob) for layer in layers if isinstance(layer, list) for glob in layer]

    def is_excluded(path: str) -> bool:
        spellings = {one.replace(os.sep, "/").lstrip("/") for one in (path, os.path.realpath(path))}
        try:
            return any(globs.matches(excluded, spelling) for spelling in spellings)
        except ValueError:
            return True

    return is_excluded


def _definition(name: str, project_root: str) -> str | None:
    """The front matter of a subagent of the project's or the user's."""
    for config in (os.path.join(project_root, ".claude"), places.config_folder()):
        for folder, _, names in os.walk(os.path.join(config, "agents")):
            for path in (os.path.join(folder, one) for one in names if one.endswith(".md")):
                header = _header(path)
                if re.search(rf"(?m)^name:\W*{re.escape(name)}['\"]?\s*$", header):
                    return header
    return None


def _header(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_HEADER_BYTES).partition("\n---")[0]
    except OSError:
        return ""
