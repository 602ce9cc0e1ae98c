"""Digests of purged texts, so that the sessions that taught them do not teach them again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from claude_memory.core import files

if TYPE_CHECKING:
    from claude_memory.store.store import Store


FILE_NAME = "purged.json"
PURGED = "[purged]"


def digest(text: str) -> str:
    import hashlib

    from claude_memory.text import sameness

    return hashlib.sha256(sameness.key(text).encode(errors="replace")).hexdigest()


class Tombstones:
    def __init__(self, store: Store) -> None:
        path = store.path(FILE_NAME)
        self.document = files.parse_object(store.read(FILE_NAME), path)
        self.texts: dict[str, str] = self.document.setdefault("texts", {})  # digest: when it was purged
        self.marks: list[str] = self.document.setdefault("marks", [])

    def cover(self, text: str, at: str) -> bool:
        """Whether this text, said at that time, was purged afterwards."""
        return bool(self.texts) and at <= self.texts.get(digest(text), "")
