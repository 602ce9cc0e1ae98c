"""Where things are on this machine: the config folder, the store, its cache, and the files shipped with the package."""

from __future__ import annotations

import os
from enum import Enum

from claude_memory import __version__
from claude_memory.light_typing import NamedTuple

# The `Source.name` of the user's patterns.jsonl and of the user's rules.json.
PATTERNS_SOURCE = "patterns"
RULES_SOURCE = "rules"
# In a list of projects, this stands for the records that belong to none, and so hold in all.
GLOBAL_SCOPE = ""
# A hook sets this variable to its client and its session, to learn a command's effect. The command then writes nothing.
PREVIEW_VARIABLE = "CLAUDE_MEMORY_PREVIEW"
# This file exists in a store that release 0.3.0 has read.
INDEX_OF_0_3_0 = os.path.join("cache", "index-0.3.0.sqlite")

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))


class Source(NamedTuple):
    """A file that holds patterns or rules."""

    name: str  # "patterns" or "rules" for the user's own files, or the path of a checked-in rules file
    path: str
    root: str | None = None  # the repository, if the file is checked in


class RuleLocation(Enum):
    """Whose rules file holds a rule."""

    USER_FILE = "user"
    THIS_REPOSITORY = "this repository"
    OTHER_REPOSITORY = "another repository of the workspace"


def config_folder() -> str:
    """Return the absolute path of Claude Code's config folder, by default ~/.claude."""
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    return os.path.abspath(os.path.expanduser(folder))


def store_folder() -> str:
    """Return the absolute path of the store: $CLAUDE_MEMORY_HOME, or else `memory` in the config folder."""
    custom_folder = os.environ.get("CLAUDE_MEMORY_HOME")
    if custom_folder:
        return os.path.abspath(os.path.expanduser(custom_folder))
    return os.path.join(config_folder(), "memory")


def versioned_cache_name(name: str) -> str:
    """Append this release's version to a cache file's name, so that no release reads what another computed."""
    return f"{name}-{__version__}"


def bundled_path(*parts: str) -> str:
    """Return the path of a file shipped with the program, such as SKILL.md or one in commands/ or templates/.

    These files lie inside the package in a wheel, and beside the package in a checkout.
    """
    path_in_wheel = os.path.join(_PACKAGE_FOLDER, "bundled", *parts)
    if os.path.exists(path_in_wheel):
        return path_in_wheel
    return os.path.join(os.path.dirname(_PACKAGE_FOLDER), *parts)


def read_bundled_text(*parts: str) -> str:
    """Return the text of a file shipped with the program."""
    with open(bundled_path(*parts), encoding="utf-8") as file:
        return file.read()


def fill_template(name: str, **values: object) -> str:
    """Return the text of a file in templates/, with its `{placeholders}` replaced by `values`."""
    return read_bundled_text("templates", name).format(**values)
