"""Claude Code's own notes: one file for each, and an index that every session loads. We only ever read them."""

import os

from claude_memory.claude_code import locations

INDEX = "MEMORY.md"
_LOADED_LINES, _LOADED_CHARACTERS = 200, 25_000
_SHARE_OF_WORDS = 0.66


def folder(project_root: str) -> str | None:
    """None if the user has turned auto memory off."""
    settings = {name: value for layer in locations.settings(project_root) for name, value in layer.items()}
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


def is_feedback(path: str) -> bool:
    from claude_memory.text import auto_note

    note = auto_note.read(_text(path))
    return note is not None and note.kind == "preference"


def holding(project_root: str, text: str) -> str | None:
    """The index, if it or a note that it lists says much the same as this text."""
    from claude_memory.text import grounding

    if not (notes := folder(project_root)):
        return None
    index = os.path.join(notes, INDEX)
    lines = loaded_part(_text(index)).splitlines()
    listed = (os.path.basename(line.partition("](")[2].partition(")")[0]) for line in lines if "](" in line)
    lines += [line for name in list(listed) for line in _text(os.path.join(notes, name)).splitlines()]
    wanted = grounding.telling_terms(text)
    shared = max((len(wanted & grounding.telling_terms(line)) for line in lines), default=0)
    return index if wanted and shared >= _SHARE_OF_WORDS * len(wanted) else None


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LOADED_CHARACTERS)
    except (OSError, ValueError):
        return ""


def loaded_part(index: str) -> str:
    return "\n".join(index.splitlines()[:_LOADED_LINES])[:_LOADED_CHARACTERS]


def parts_of_index_line(line: str) -> list[str]:
    """A line is `- [Title](file.md) — summary`, or plain text."""
    title, is_link, rest = line.lstrip("-* [").partition("](")
    return [title, rest.partition(")")[2].lstrip(" —–-:")] if is_link else [line]
