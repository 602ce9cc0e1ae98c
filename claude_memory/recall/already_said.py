"""What the client loads by itself, and so need not be said again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from claude_memory.claude_code import auto_memory
from claude_memory.claude_code import instructions as client_instructions
from claude_memory.core import files, limits, places
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import Memory
from claude_memory.store.store import Store
from claude_memory.text import front_matter, statements

_PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 4
_MAX_FILES = 200


class AlreadySaid:
    def __init__(self, texts: list[str], memory_index: str = "") -> None:
        self._memory_index = memory_index
        notes = [part for line in memory_index.splitlines() for part in auto_memory.parts_of_index_line(line)]
        self._said = {sentence for text in (*texts, *notes) for sentence in statements.of(text)}

    def __contains__(self, memory: Memory) -> bool:
        note = memory.fields.get("auto_memory")
        return statements.include(self._said, memory.text) or bool(note and f"({note})" in self._memory_index)


def read(store: Store, instructions: bool = True) -> AlreadySaid:
    texts = list(instruction_files(store).values()) if instructions else []
    folder = auto_memory.folder(store.project_folder)
    return AlreadySaid(texts, auto_memory.loaded_part(_text(os.path.join(folder, auto_memory.INDEX))) if folder else "")


def instruction_files(store: Store) -> dict[str, str]:
    """By path, the text that a session here loads at its start."""
    root, config, is_excluded = store.root, places.config_folder(), client_instructions.exclusion(store.root)
    own = [os.path.join(root, name) for name in _PROJECT_FILES]
    if not any(statements.of(_text(path)[:2000]) for path in own):
        own.append(os.path.join(root, "AGENTS.md"))  # only a fallback, unless it is imported
    users = _loaded([os.path.join(config, "CLAUDE.md"), *_rule_files(config)], is_excluded)
    # A project's imports from outside it need the user's approval, so they may not have loaded.
    return users | _loaded([*own, *_rule_files(os.path.join(root, ".claude"))], is_excluded, within=root)


def _rule_files(config: str) -> Iterator[str]:
    for folder, _, names in os.walk(os.path.join(config, "rules")):
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".md"))


def _loaded(paths: list[str], is_excluded: Callable[[str], bool], within: str | None = None) -> dict[str, str]:
    """The text of each file that loads at the start, and of those that it imports."""
    texts: dict[str, str] = {}
    for _ in range(_IMPORT_DEPTH + 1):
        unread = [path for path in paths if path not in texts and not is_excluded(path)][: _MAX_FILES - len(texts)]
        texts |= {path: _unless_scoped(_text(path)) for path in unread}
        paths = [found for path in unread for found in _imported(path, texts[path], within)]
    return texts


def _imported(path: str, text: str, within: str | None) -> Iterator[str]:
    for name in statements.imports(text.replace("\0", "")):
        found = os.path.realpath(os.path.join(os.path.dirname(path), os.path.expanduser(name)))
        if os.path.isfile(found) and (not within or found.startswith(os.path.join(os.path.realpath(within), ""))):
            yield found


def _unless_scoped(text: str) -> str:
    """A file with `paths` loads only once Claude touches one of them."""
    header, body = front_matter.split(text)
    return "" if "paths" in front_matter.lines(header) else body


def _text(path: str) -> str:
    try:
        return (files.read(path, limits.TARGET_BYTES) or b"").removeprefix(files.BOM).decode(errors="replace")
    except (OSError, Unusable):
        return ""
