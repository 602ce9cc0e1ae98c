"""What the client loads by itself, and so need not be said again."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from claude_memory.claude_code import auto_memory
from claude_memory.core import files, limits, places
from claude_memory.core.errors import Unusable
from claude_memory.core.memory import Memory
from claude_memory.store.store import Store

if TYPE_CHECKING:
    pass


_PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


class AlreadySaid:
    def __init__(self, texts: list[str], memory_index: str = "") -> None:
        self._memory_index = memory_index
        notes = [part for line in memory_index.splitlines() for part in auto_memory.parts_of_index_line(line)]
        self._lines = {_flat(line) for text in (*texts, *notes) for line in text.splitlines()}

    def __contains__(self, memory: Memory) -> bool:
        note = memory.fields.get("auto_memory")
        return _flat(memory.text) in self._lines or bool(note and f"({note})" in self._memory_index)


def read(store: Store, instructions: bool = True) -> AlreadySaid:
    texts = []
    if instructions:
        root = store.checkout.root if store.checkout else store.folder
        own = [_text(root, name) for name in _PROJECT_FILES]
        # AGENTS.md is a fallback, unless it is imported.
        reads_agents = not any(map(str.strip, own)) or any("@AGENTS.md" in text for text in own)
        texts = [_text(places.config_folder(), "CLAUDE.md"), *own, _text(root, "AGENTS.md") if reads_agents else ""]
    folder = auto_memory.folder(store.project_key or store.folder)
    return AlreadySaid(texts, auto_memory.loaded_part(_text(folder, auto_memory.INDEX)) if folder else "")


def _text(folder: str, name: str) -> str:
    try:
        return (
            (files.read(os.path.join(folder, name), limits.TARGET_BYTES) or b"")
            .removeprefix(files.BOM)
            .decode(errors="replace")
        )
    except (OSError, Unusable):
        return ""


def _flat(line: str) -> str:
    text = " ".join(line.split()).lstrip("-*+ ").partition(" (in `")[0].removesuffix(" (unverified)").rstrip(".")
    unescaped = text.replace("\\", "").replace("&lt;", "<").replace("&gt;", ">").replace("&#64;", "@")
    return unescaped.replace("**", "").casefold()
