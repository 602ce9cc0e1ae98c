"""The user is told once that a pattern has ended: by `status`, or as a session starts."""

from __future__ import annotations

from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import Session
from claude_memory.store.store import Store


def untold_ends(catalog: Catalog, teller: str = "status") -> list[Memory]:
    ended = [memory for memory in reversed(catalog.special()) if memory.has_ended and memory.is_users_own]
    told = Session(catalog.store, f"ends-{teller}") if ended else None
    return [one for one in ended if told and not told.has("warned", _end(one))]


def note_told(store: Store, memories: list[Memory], teller: str = "status") -> None:
    if memories:
        Session(store, f"ends-{teller}").add("warned", *map(_end, memories))


def _end(memory: Memory) -> str:
    return f"{memory.id} {memory.limits}"
