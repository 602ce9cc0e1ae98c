"""Which languages and frameworks (stacks) a pattern is tagged for, and which a project uses, by its manifests."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from claude_memory.core import files
from claude_memory.core.errors import Unusable

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern


_PYTHON_MANIFESTS = "pyproject.toml setup.py setup.cfg requirements.txt Pipfile"
_JVM_MANIFESTS = "pom.xml build.gradle build.gradle.kts"
# A project uses one of these stacks if it has a file whose name ends in one of the stack's words.
_MARKER_FILES_BY_STACK = {
    "python": _PYTHON_MANIFESTS,
    "node": "package.json",
    "javascript": "package.json deno.json",
    "typescript": "tsconfig.json deno.json",
    "rust": "Cargo.toml",
    "go": "go.mod",
    "ruby": "Gemfile",
    "php": "composer.json",
    "java": _JVM_MANIFESTS,
    "kotlin": _JVM_MANIFESTS,
    "swift": "Package.swift",
    "elixir": "mix.exs",
    "dart": "pubspec.yaml",
    "dotnet": ".csproj .fsproj .sln",
    "docker": "Dockerfile compose.yaml compose.yml",
    "terraform": ".tf",
}
# A project uses one of these libraries if one of the library's manifests mentions it.
_MANIFESTS_BY_LIBRARY = {
    **dict.fromkeys("react vue svelte angular next nuxt express tailwindcss prisma typescript".split(), "package.json"),
    **dict.fromkeys("django flask fastapi pandas".split(), _PYTHON_MANIFESTS),
    "rails": "Gemfile",
    "laravel": "composer.json",
    "spring": _JVM_MANIFESTS,
    "flutter": "pubspec.yaml",
}
_STACK_ALIASES = {
    "nodejs": "node",
    "js": "javascript",
    "ts": "typescript",
    "golang": "go",
    "py": "python",
    "nextjs": "next",
    "tailwind": "tailwindcss",
    "c#": "dotnet",
    "csharp": "dotnet",
}
_MAX_FOLDERS_SEARCHED = 60
_MAX_SEARCH_DEPTH = 2  # a monorepo keeps its packages two levels down
_SKIPPED_FOLDER_PREFIXES = (".", "node_modules", "vendor", "venv")


def tagged_stacks(pattern: Pattern) -> set[str]:
    """Return the known languages and frameworks that a pattern's tags name, with aliases such as `js` resolved."""
    tags = [tag.lower().removeprefix("stack:").replace(".", "") for tag in pattern.get("tags", ())]
    names = {_STACK_ALIASES.get(tag, tag) for tag in tags}
    return names & (_MARKER_FILES_BY_STACK.keys() | _MANIFESTS_BY_LIBRARY.keys())


def tagged_project_name(pattern: Pattern) -> str | None:
    """Return the NAME in a global pattern's `project:NAME` tag, or None.

    Imports add that tag, since other tools know a project only by its name.
    """
    if "project" in pattern:
        return None
    for tag in pattern.get("tags", ()):
        if tag.lower().startswith("project:"):
            return tag.lower().removeprefix("project:")
    return None


def project_uses_any(root: str, stacks: set[str]) -> bool:
    """True if a file in the project, at most two folders down, shows that it uses one of these stacks."""
    folders = [(root, 0)]
    for folder, depth in folders:  # The list grows as subfolders are found.
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue

        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                if any(_file_indicates_stack(entry, stack) for stack in stacks):
                    return True
            elif depth < _MAX_SEARCH_DEPTH and len(folders) < _MAX_FOLDERS_SEARCHED:
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith(_SKIPPED_FOLDER_PREFIXES):
                    folders.append((entry.path, depth + 1))
    return False


def _file_indicates_stack(file: os.DirEntry[str], stack: str) -> bool:
    """True if the file is a language's marker, such as Cargo.toml, or is a manifest that mentions the library."""
    marker_files = tuple(_MARKER_FILES_BY_STACK.get(stack, "").split())
    if file.name.endswith(marker_files):
        return True
    if file.name not in _MANIFESTS_BY_LIBRARY.get(stack, "").split():
        return False

    try:
        manifest = files.read(file.path, files.MB) or b""
    except (OSError, Unusable):
        return False
    # The library's name as a whole word, in any case. Spring's packages are named `springframework`.
    library_name = rb"(?i)(?<![\w-])" + stack.encode() + rb"(?:framework)?\b"
    return re.search(library_name, manifest) is not None
