"""Claude Code's own notes: one file for each, and an index that every session loads. We only ever read them."""

import os

from claude_memory.clients.claude_code import environment
from claude_memory.core import projects

INDEX = "MEMORY.md"
_LOADED_LINES, _LOADED_CHARACTERS = 200, 25_000
_SHARE_OF_WORDS = 0.66


def folder(project_folder: str) -> str | None:
    """None if the user has turned auto memory off."""
    settings = {name: value for layer in environment.settings(project_folder) for name, value in layer.items()}
    if settings.get("autoMemoryEnabled") is False or os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true"):
        return None
    if isinstance(moved := settings.get("autoMemoryDirectory"), str):
        return os.path.expanduser(moved)
    return os.path.join(environment.transcripts_folder(), _slug(project_folder), "memory")


def _slug(path: str) -> str:
    """The client names a project's folder after its path."""
    return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in path)


def project_of(path: str) -> str | None:
    from claude_memory.clients import transcripts

    root = environment.transcripts_folder()
    if not (inside := projects.relative(os.path.realpath(path), os.path.realpath(root))):
        return None
    slug = inside.partition("/")[0]
    for transcript in transcripts.find([os.path.join(root, slug)], subagents=False)[-3:]:
        if cwd := transcripts.read(transcript, words=False).cwd:
            return projects.key_for(cwd)
    here = projects.find(os.getcwd())
    return here.key if here and _slug(here.main) == slug else slug.rpartition("-")[2]


def is_note(path: str, project_folder: str) -> bool:
    parent, name = os.path.split(path)
    if not name.endswith(".md") or name == INDEX:
        return False
    is_in_usual_place = os.path.basename(parent) == "memory" and (
        os.path.dirname(os.path.dirname(parent)) == environment.transcripts_folder()
    )
    return is_in_usual_place or parent == (folder(project_folder) or "").rstrip("/\\")


def is_feedback(path: str) -> bool:
    from claude_memory.text import auto_memory_note

    note = auto_memory_note.read(_text(path))
    return note is not None and note.kind == "preference"


def holding(project_folder: str, text: str) -> str | None:
    """The index, if it or a note that it lists says much the same as this text."""
    from claude_memory.text import shared_words

    if not (notes := folder(project_folder)):
        return None
    index = os.path.join(notes, INDEX)
    lines = _loaded_part(_text(index)).splitlines()
    listed = (os.path.basename(line.partition("](")[2].partition(")")[0]) for line in lines if "](" in line)
    lines += [line for name in list(listed) for line in _text(os.path.join(notes, name)).splitlines()]
    wanted = shared_words.telling_terms(text)
    shared = max((len(wanted & shared_words.telling_terms(line)) for line in lines), default=0)
    return index if wanted and shared >= _SHARE_OF_WORDS * len(wanted) else None


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LOADED_CHARACTERS)
    except (OSError, ValueError):
        return ""


def loaded_index(project_folder: str) -> str:
    notes = folder(project_folder)
    return _loaded_part(_text(os.path.join(notes, INDEX))) if notes else ""


def _loaded_part(index: str) -> str:
    return "\n".join(index.splitlines()[:_LOADED_LINES])[:_LOADED_CHARACTERS]


def statements_in(index: str) -> list[str]:
    return [part for line in index.splitlines() for part in _parts_of_index_line(line)]


def _parts_of_index_line(line: str) -> list[str]:
    """A line is `- [Title](file.md) — summary`, or plain text."""
    title, is_link, rest = line.lstrip("-* [").partition("](")
    return [title, rest.partition(")")[2].lstrip(" —–-:")] if is_link else [line]
