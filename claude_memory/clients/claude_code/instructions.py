"""Works out which instruction files, such as CLAUDE.md, Claude Code loads.

A file in doubt counts as not loaded, so that the brief includes its rules. This module implements the `Instructions`
protocol of core/client.py.
"""

import os

from claude_memory.clients.claude_code import environment
from claude_memory.core import files, places
from claude_memory.core.errors import Unusable
from claude_memory.text import front_matter, globs, statements

_PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_MAX_IMPORT_DEPTH = 4
_MAX_FILES = 200


def are_loaded(agent_type: str | None, root: str) -> bool:
    """True if a subagent of this type, or with no type the main agent, loads the CLAUDE.md files."""
    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "").lower() not in ("", "0", "false"):
        return False
    if not agent_type:
        return True

    definition = _find_subagent_front_matter(agent_type, root)
    if definition is None:  # It is built in, or comes from a plugin.
        return agent_type == "general-purpose"
    omit_setting = definition.get("omitClaudeMd", "").lower().lstrip("'\"")
    return not omit_setting.startswith("true")


def _find_subagent_front_matter(agent_type: str, project_root: str) -> dict[str, str] | None:
    """Return the front matter of the project's or the user's file that defines this type of subagent."""
    for config_folder in (os.path.join(project_root, ".claude"), places.config_folder()):
        for folder, _, names in os.walk(os.path.join(config_folder, "agents")):
            for name in names:
                if not name.endswith(".md"):
                    continue
                header, _body = front_matter.split_header_and_body(_read_text_or_empty(os.path.join(folder, name)))
                fields = front_matter.parse_simple_fields(header)
                if fields.get("name", "").strip("'\"") == agent_type:
                    return fields
    return None


def read_files_loaded_at_start(root: str) -> dict[str, str]:
    """Return the text of each instruction file that a session in the project at `root` loads at its start, by path."""
    excluded_globs = _load_excluded_globs(root)

    user_folder = places.config_folder()
    user_paths = [os.path.join(user_folder, "CLAUDE.md"), *_markdown_files_in_rules_folder(user_folder)]
    user_texts = _load_with_imports(user_paths, excluded_globs)

    project_paths = [os.path.join(root, name) for name in _PROJECT_FILES]
    if not any(_has_statements(path) for path in project_paths):
        project_paths.append(os.path.join(root, "AGENTS.md"))  # It is only a fallback, unless it is imported.
    project_paths += _markdown_files_in_rules_folder(os.path.join(root, ".claude"))
    # A project's imports from outside it need the user's approval, so they may not have loaded.
    project_texts = _load_with_imports(project_paths, excluded_globs, imports_within=root)

    return user_texts | project_texts


def _has_statements(path: str) -> bool:
    """True if the start of an instruction file holds at least one statement."""
    return statements.has_sentences(_read_text_or_empty(path)[:2000])


def _load_excluded_globs(project_root: str) -> list[str]:
    """Return the globs that Claude Code's settings list in `claudeMdExcludes`, for files that it must not load."""
    excluded_globs = []
    for layer in environment.load_settings_layers(project_root):
        listed_globs = layer.get("claudeMdExcludes")
        if isinstance(listed_globs, list):
            excluded_globs += [str(glob) for glob in listed_globs]
    return excluded_globs


def _is_excluded(path: str, excluded_globs: list[str]) -> bool:
    """True if a glob matches the path or its real path, or if a glob is invalid."""
    spellings = {spelling.replace(os.sep, "/").lstrip("/") for spelling in (path, os.path.realpath(path))}
    try:
        return any(globs.matches_path(excluded_globs, spelling) for spelling in spellings)
    except ValueError:
        return True


def _markdown_files_in_rules_folder(config_folder: str) -> list[str]:
    paths = []
    for folder, _, names in os.walk(os.path.join(config_folder, "rules")):
        paths += [os.path.join(folder, name) for name in sorted(names) if name.endswith(".md")]
    return paths


def _load_with_imports(
    paths: list[str], excluded_globs: list[str], imports_within: str | None = None
) -> dict[str, str]:
    """Return the text of these instruction files and of the files that they import, by path.

    If `imports_within` names a folder, imports from outside that folder are skipped.
    """
    text_by_path: dict[str, str] = {}
    for _ in range(_MAX_IMPORT_DEPTH + 1):
        unread_paths = [path for path in paths if path not in text_by_path and not _is_excluded(path, excluded_globs)]
        room_left = _MAX_FILES - len(text_by_path)

        imported_paths = []
        for path in unread_paths[:room_left]:
            text_by_path[path] = _read_text_loaded_at_start(path)
            imported_paths += _find_imported_files(path, text_by_path[path], imports_within)
        paths = imported_paths
    return text_by_path


def _find_imported_files(path: str, text: str, within_folder: str | None) -> list[str]:
    """Return the real paths of the existing files that an instruction file imports with `@name`."""
    imported_paths = []
    for name in statements.find_imports(text.replace("\0", "")):
        joined_path = os.path.join(os.path.dirname(path), os.path.expanduser(name))
        real_path = os.path.realpath(joined_path)
        if not os.path.isfile(real_path):
            continue
        if within_folder and not real_path.startswith(os.path.join(os.path.realpath(within_folder), "")):
            continue
        imported_paths.append(real_path)
    return imported_paths


def _read_text_loaded_at_start(path: str) -> str:
    """Return an instruction file's body, or "" if it has `paths` and so loads only once Claude touches one of them."""
    header, body = front_matter.split_header_and_body(_read_text_or_empty(path))
    if "paths" in front_matter.parse_simple_fields(header):
        return ""
    return body


def _read_text_or_empty(path: str) -> str:
    """Return a file's text, or "" if the file is missing, unreadable or too large."""
    try:
        data = files.read(path, files.MAX_TARGET_BYTES) or b""
    except (OSError, Unusable):
        return ""
    return data.removeprefix(files.BOM).decode(errors="replace")
