"""Where the config, the store and its cache lie on this machine, and which files hold patterns and rules."""

from __future__ import annotations

import os
from enum import Enum

from claude_memory import __version__
from claude_memory.light_typing import NamedTuple

PATTERNS, RULES = "patterns", "rules"
# A hook sets this variable to its client and its session, to learn a command's effect. The command then writes nothing.
PREVIEW = "CLAUDE_MEMORY_PREVIEW"


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def store_folder() -> str:
    chosen = os.environ.get("CLAUDE_MEMORY_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else os.path.join(config_folder(), "memory")


INDEX_OF_0_3_0 = os.path.join("cache", "index-0.3.0.sqlite")  # in a store that it has read


def cache_name(name: str) -> str:
    """The name with this version added, so that no version reads what another computed."""
    return f"{name}-{__version__}"


class Source(NamedTuple):
    name: str  # PATTERNS, RULES, or the path of a checked-in file
    path: str
    root: str | None = None  # the repository, if it is checked in


class Held(Enum):
    """Whose rules file holds a rule."""

    BY_USER = "user"
    HERE = "this repository"
    ELSEWHERE = "another repository of the workspace"
