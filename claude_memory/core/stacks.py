"""Which languages and frameworks a project uses, judged from its manifests."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.limits import MB

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern


_PYTHON = "pyproject.toml setup.py setup.cfg requirements.txt Pipfile"
_JVM = "pom.xml build.gradle build.gradle.kts"
_MANIFESTS = {
    "python": _PYTHON,
    "node": "package.json",
    "javascript": "package.json deno.json",
    "typescript": "tsconfig.json deno.json",
    "rust": "Cargo.toml",
    "go": "go.mod",
    "ruby": "Gemfile",
    "php": "composer.json",
    "java": _JVM,
    "kotlin": _JVM,
    "swift": "Package.swift",
    "elixir": "mix.exs",
    "dart": "pubspec.yaml",
    "dotnet": ".csproj .fsproj .sln",
    "docker": "Dockerfile compose.yaml compose.yml",
    "terraform": ".tf",
}
_LIBRARIES = {
    **dict.fromkeys("react vue svelte angular next nuxt express tailwindcss prisma typescript".split(), "package.json"),
    **dict.fromkeys("django flask fastapi pandas".split(), _PYTHON),
    "rails": "Gemfile",
    "laravel": "composer.json",
    "spring": _JVM,
    "flutter": "pubspec.yaml",
}
_ALIASES = {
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
_MAX_FOLDERS = 60


def tags_of(pattern: Pattern) -> set[str]:
    names = (tag.lower().removeprefix("stack:").replace(".", "") for tag in pattern.get("tags", ()))
    return {_ALIASES.get(name, name) for name in names} & (_MANIFESTS.keys() | _LIBRARIES.keys())


def project_name(pattern: Pattern) -> str | None:
    """The project that a global pattern is tagged as meant for. Other tools know a project by name alone."""
    named = (
        tag.lower().removeprefix("project:") for tag in pattern.get("tags", ()) if tag.lower().startswith("project:")
    )
    return None if "project" in pattern else next(named, None)


def uses(root: str, stacks: set[str]) -> bool:
    """Whether the project uses one of these stacks. Looks two levels down too, where a monorepo keeps its packages."""
    folders = [(root, 0)]
    for folder, depth in folders:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                if any(_declares(entry, stack) for stack in stacks):
                    return True
            elif depth < 2 and len(folders) < _MAX_FOLDERS and entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith((".", "node_modules", "vendor", "venv")):
                    folders.append((entry.path, depth + 1))
    return False


def _declares(entry: os.DirEntry[str], stack: str) -> bool:
    if entry.name.endswith(tuple(_MANIFESTS.get(stack, "").split())):
        return True
    if entry.name not in _LIBRARIES.get(stack, "").split():
        return False
    try:
        return (
            re.search(rb"(?i)(?<![\w-])" + stack.encode() + rb"(?:framework)?\b", files.read(entry.path, MB) or b"")
            is not None
        )
    except (OSError, Unusable):
        return False
