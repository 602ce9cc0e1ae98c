"""Which project a request is about. Each is seen from its own folder, as a command run there would see it."""

import os

from flask import request

from claude_memory import clients
from claude_memory.core import actor, known_projects
from claude_memory.core.errors import NotFound
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.store import Store
from claude_memory.upkeep import opening


def chosen() -> Store:
    started_in, key = Store(actor.person(), clients.current()), request.args.get("project")
    if not key or key == started_in.project_key:
        return started_in
    if key in opening.run(started_in, projects) and (store := store_of(started_in, key)):
        return store
    raise NotFound(f"The project {key} is not on this machine.")


def projects(store: Store) -> list[str]:
    """Those that have a folder on this machine."""
    known = known_projects.load()
    names = [*Catalog(store).projects(), *Diary(store).by_project(EVERY_ENTRY), *known.checkouts]
    keys = {known.current(one) for one in names if one}
    present = {key for key in keys if _folder(store, key) and not store.excludes(key)}
    started_in = store.at(os.getcwd()).project_key
    return sorted(present | {key for key in (store.project_key, started_in) if key}, key=name)


def store_of(store: Store, key: str) -> Store | None:
    folder = _folder(store, key)
    return store.at(folder) if folder else None


def _folder(store: Store, key: str) -> str | None:
    if checkout := store.checkout_of(key):
        return checkout.root
    return key if os.path.isabs(key) and os.path.isdir(key) else None


def as_at_home(store: Store, memories: list[Memory]) -> list[Memory]:
    """A repository's checked-in rules are seen only from inside it. From here they would pass for plain patterns."""
    seen = {memory.id: memory for memory in memories}
    for key in {memory.project for memory in memories if memory.project and memory.project not in store.scopes}:
        if home := store_of(store, key):
            ids = [memory.id for memory in memories if memory.project == key]
            seen |= {memory.id: memory for memory in Catalog(home).memories(ids)}
    return list(seen.values())


def name(key: str) -> str:
    return key.replace("\\", "/").rstrip("/").rpartition("/")[2]
