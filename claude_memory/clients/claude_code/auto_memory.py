"""Reads Claude Code's auto memory: a file for each of its own notes, and an index that every session loads.

This module implements the `OwnMemory` protocol of core/client.py. It never writes.
"""

import os

from claude_memory.clients.claude_code import environment
from claude_memory.core import projects

_INDEX_FILE = "MEMORY.md"
# Claude Code loads only this much of the index.
_MAX_LOADED_LINES = 200
_MAX_LOADED_CHARACTERS = 25_000
# A line repeats a text if it has this share of the text's distinctive terms.
_MIN_SHARE_OF_TERMS = 0.66


def _auto_memory_folder(project_folder: str) -> str | None:
    """Return the folder with Claude Code's notes on a project, or None if the user has turned auto memory off."""
    settings: dict[str, object] = {}
    for layer in environment.load_settings_layers(project_folder):
        settings.update(layer)

    if settings.get("autoMemoryEnabled") is False:
        return None
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true"):
        return None

    custom_folder = settings.get("autoMemoryDirectory")
    if isinstance(custom_folder, str):
        return os.path.expanduser(custom_folder)
    return os.path.join(environment.transcripts_folder(), _project_slug(project_folder), "memory")


def _project_slug(project_path: str) -> str:
    """Return Claude Code's folder name for a project: its path, with "-" for all but ASCII letters and digits."""
    slug = ""
    for character in project_path:
        if character.isascii() and character.isalnum():
            slug += character
        else:
            slug += "-"
    return slug


def project_of(path: str) -> str | None:
    """Return the key of the project that a note, or a folder of notes, is about. None for a path elsewhere."""
    from claude_memory.clients import transcripts

    root = environment.transcripts_folder()
    relative_path = projects.relative_to_root(os.path.realpath(path), os.path.realpath(root))
    if not relative_path:
        return None
    slug = relative_path.partition("/")[0]

    # A slug can't be turned back into a path, but the transcripts beside the notes name their folder.
    transcript_paths = transcripts.find([os.path.join(root, slug)], subagents=False)
    for transcript_path in transcript_paths[-3:]:
        cwd = transcripts.read(transcript_path, words=False).cwd
        if cwd:
            return projects.key_for_folder(cwd)

    current_checkout = projects.find_checkout(os.getcwd())
    if current_checkout and _project_slug(current_checkout.main_root) == slug:
        return current_checkout.key
    return slug.rpartition("-")[2]


def is_note(path: str, project_folder: str) -> bool:
    """True if the path is a Markdown file in an auto memory folder, other than the index."""
    parent, name = os.path.split(path)
    if not name.endswith(".md") or name == _INDEX_FILE:
        return False

    # The default place for any project is <transcripts folder>/<slug>/memory.
    slug_folder, parent_name = os.path.split(parent)
    if parent_name == "memory" and os.path.dirname(slug_folder) == environment.transcripts_folder():
        return True

    notes_folder = _auto_memory_folder(project_folder) or ""
    return parent == notes_folder.rstrip("/\\")


def is_feedback(path: str) -> bool:
    """True if the auto memory note at this path records a preference of the user's."""
    from claude_memory.text import auto_memory_note

    note = auto_memory_note.parse_note(_read_start_of_file(path))
    return note is not None and note.kind == "preference"


def find_note_saying(project_folder: str, text: str) -> str | None:
    """Return the path of the auto memory index if it, or a note that it lists, says much the same as `text`."""
    from claude_memory.text import shared_words

    notes_folder = _auto_memory_folder(project_folder)
    if not notes_folder:
        return None
    index_path = os.path.join(notes_folder, _INDEX_FILE)
    index_lines = _read_loaded_part_of_index(index_path).splitlines()
    lines = index_lines + _read_linked_notes(notes_folder, index_lines)

    terms = shared_words.distinctive_terms(text)
    if not terms:
        return None
    for line in lines:
        shared_terms = terms & shared_words.distinctive_terms(line)
        if len(shared_terms) >= _MIN_SHARE_OF_TERMS * len(terms):
            return index_path
    return None


def _read_linked_notes(notes_folder: str, index_lines: list[str]) -> list[str]:
    """Return the lines of all the notes that the index links to with `[Title](file.md)`."""
    note_lines = []
    for index_line in index_lines:
        if "](" in index_line:
            link_target = index_line.partition("](")[2].partition(")")[0]
            note_path = os.path.join(notes_folder, os.path.basename(link_target))
            note_lines += _read_start_of_file(note_path).splitlines()
    return note_lines


def loaded_index(project_folder: str) -> str:
    """Return the text of the project's auto memory index that a session loads, or "" if auto memory is off."""
    notes_folder = _auto_memory_folder(project_folder)
    if not notes_folder:
        return ""
    return _read_loaded_part_of_index(os.path.join(notes_folder, _INDEX_FILE))


def _read_loaded_part_of_index(index_path: str) -> str:
    """Return as much of the auto memory index as Claude Code loads into a session."""
    lines = _read_start_of_file(index_path).splitlines()
    return "\n".join(lines[:_MAX_LOADED_LINES])


def _read_start_of_file(path: str) -> str:
    """Return a text file's first characters, as many as Claude Code would load, or "" if it can't be read."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_LOADED_CHARACTERS)
    except (OSError, ValueError):
        return ""


def statements_in(index: str) -> list[str]:
    """Split the auto memory index into statements.

    A line `- [Title](file.md) — summary` gives its title and its summary. Any other line is taken whole.
    """
    statements = []
    for line in index.splitlines():
        title, link_start, after_title = line.lstrip("-* [").partition("](")
        if link_start:
            summary = after_title.partition(")")[2].lstrip(" —–-:")
            statements += [title, summary]
        else:
            statements.append(line)
    return statements
