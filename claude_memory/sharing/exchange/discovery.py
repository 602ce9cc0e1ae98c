"""Finds the files on this machine that can be imported, and the project that such a file belongs to."""

import os
from glob import escape, glob
from typing import NamedTuple

from claude_memory.core import places, projects
from claude_memory.core.client import Client
from claude_memory.sharing.exchange import hookify
from claude_memory.sharing.exchange.source_files import INSTRUCTION_PATHS
from claude_memory.store.store import Store


class ImportableSource(NamedTuple):
    """A file or folder that `import` can read."""

    path: str
    format: str


def find_importable_sources(store: Store) -> list[ImportableSource]:
    """Return the instruction files and other tools' stores that exist in their usual places, outside excluded projects.

    Empty folders are left out.
    """
    importables = []
    for path_glob, format_name in _format_names_by_usual_location(store).items():
        for path in sorted(glob(path_glob)):
            is_empty_folder = os.path.isdir(path) and not os.listdir(path)
            if not is_empty_folder and not is_in_excluded_project(store, path):
                importables.append(ImportableSource(os.path.normpath(path), format_name))
    return importables


def _format_names_by_usual_location(store: Store) -> dict[str, str]:
    """Return a glob for each place where something importable usually lies, with the name of its format."""
    home = escape(os.path.expanduser("~"))
    config_folder = escape(places.config_folder())
    format_names = {
        f"{config_folder}/CLAUDE.md": "your CLAUDE.md",
        f"{config_folder}/projects/*/memory": "Claude Code auto memory",
        f"{home}/.claude-amplifier/amplifier.db": "claude-amplifier",
        f"{home}/.amp/memory/amp-mem.db": "amp-mem",
        f"{home}/.gemini/memory/*.db": "amp-mem",
        f"{home}/.local/share/memory-boost": "memory-boost",
        f"{home}/basic-memory": "basic-memory",
    }

    project_root = escape(store.folder)
    if store.checkout:
        project_root = escape(store.checkout.root)
    for relative_path in INSTRUCTION_PATHS:
        format_names[f"{project_root}/{relative_path}"] = "instructions"
    format_names[f"{project_root}/.claude/{hookify.FILE_GLOB}"] = hookify.FORMAT_NAME
    format_names[f"{project_root}/.claude/project-memory.db"] = "claude-session-memory"
    return format_names


def find_project_of_source(client: Client, path: str) -> str | None:
    """Return the project that a file to be imported is about, or None if it is about none.

    That is the repository that the file lies in or, for an agent's auto memory, the project of its sessions.
    """
    real_path = os.path.realpath(path)
    auto_memory_project = client.own_memory.project_of(real_path)
    if auto_memory_project:
        return auto_memory_project

    # The user's own configuration is global, even if it is kept in a repository.
    if projects.relative_to_root(real_path, os.path.realpath(places.config_folder())):
        return None

    folder = real_path
    if not os.path.isdir(real_path):
        folder = os.path.dirname(real_path)
    checkout = projects.find_checkout(folder)
    if not checkout:
        return None
    return checkout.key


def is_in_excluded_project(store: Store, path: str) -> bool:
    """True if a file or folder lies in an excluded project, or is the auto memory of such a project."""
    if not store.excluded_folders:
        return False
    project = find_project_of_source(store.client, path) or ""
    if store.is_excluded(path):
        return True
    return os.path.isabs(project) and store.is_excluded(project)
