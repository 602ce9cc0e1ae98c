"""Finds the project that a request is about. Its store is opened from its own folder, as a command there would."""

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


def store_for_request() -> Store:
    """Return the store of the project that the URL names, or else of the folder where the server was started."""
    default_store = Store(actor.current_person(), clients.current_client())
    project_key = request.args.get("project")
    if not project_key or project_key == default_store.project_key:
        return default_store

    if project_key in opening.run_with_upkeep(default_store, list_local_projects):
        project_store = _store_for_project(default_store, project_key)
        if project_store:
            return project_store
    raise NotFound(f"The project {project_key} is not on this machine.")


def list_local_projects(store: Store) -> list[str]:
    """Return the keys of the projects that have a folder on this machine, sorted by the last part of each key.

    Excluded projects are left out, but the store's project and the one where the server was started are always listed.
    """
    registry = known_projects.load()
    recorded_keys = [
        *Catalog(store).project_names(),
        *Diary(store).count_and_latest_by_project(EVERY_ENTRY),
        *registry.checkouts,
    ]
    current_keys = {registry.current_name(key) for key in recorded_keys if key}
    local_keys = {key for key in current_keys if _find_project_folder(store, key) and not store.is_excluded(key)}

    startup_key = store.for_folder(os.getcwd()).project_key
    always_listed_keys = {key for key in (store.project_key, startup_key) if key}
    return sorted(local_keys | always_listed_keys, key=lambda key: split_project_key(key)[-1])


def split_project_key(project_key: str) -> list[str]:
    """Split a project's key, which is a remote's address or a folder's path, at either kind of slash."""
    return project_key.replace("\\", "/").rstrip("/").split("/")


def _store_for_project(store: Store, project_key: str) -> Store | None:
    """Return the store as seen from the project's folder, or None if the project has no folder on this machine."""
    folder = _find_project_folder(store, project_key)
    if not folder:
        return None
    return store.for_folder(folder)


def _find_project_folder(store: Store, project_key: str) -> str | None:
    checkout = store.checkout_of(project_key)
    if checkout:
        return checkout.root
    if os.path.isabs(project_key) and os.path.isdir(project_key):
        return project_key
    return None


def reload_from_own_projects(store: Store, memories: list[Memory]) -> list[Memory]:
    """Return the memories, with each that belongs to another project loaded again from that project's folder.

    A repository's checked-in rules are visible only from inside it. From elsewhere they look like plain patterns.
    """
    memories_by_id = {memory.id: memory for memory in memories}
    other_projects = {memory.project for memory in memories if memory.project and memory.project not in store.scopes}
    for project_key in other_projects:
        project_store = _store_for_project(store, project_key)
        if not project_store:
            continue

        ids = [memory.id for memory in memories if memory.project == project_key]
        for reloaded_memory in Catalog(project_store).get_many(ids):
            memories_by_id[reloaded_memory.id] = reloaded_memory
    return list(memories_by_id.values())
