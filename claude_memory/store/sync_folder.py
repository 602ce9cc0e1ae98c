"""sync/: the remote's address, what it was last known to hold, and a git directory that is only a cache."""

from __future__ import annotations

import json
import os

from claude_memory.core import files, remotes
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import Any
from claude_memory.store.store import Store

VARIABLE = "CLAUDE_MEMORY_SYNC"
NOTICES = "sync"  # in place of a session: what the user has yet to be told
FOLDER = "sync"
REMOTE, BASE, GIT, LOCK, LOG = (
    os.path.join(FOLDER, name) for name in ("remote.json", "base.json", "git", "lock", "overruled.log")
)
SENT = os.path.join(FOLDER, "sent-")


def address(url: str) -> str:
    """The URL in a form that means the same from any folder."""
    is_folder = "://" not in url and remotes.name(url).startswith(remotes.LOCAL)
    return os.path.abspath(os.path.expanduser(url)) if is_folder else url


def remote(store: Store) -> dict[str, Any]:
    """The remote's `url`, this `machine`'s name in it, and whether it was set `by_variable`."""
    try:
        return files.parse_object(store.read(REMOTE), REMOTE)
    except Unusable:
        return {}  # Giving the URL again mends it.


def has_synced(store: Store) -> bool:
    return os.path.exists(store.path(BASE))


def pushes(store: Store) -> dict[int, str]:
    """The files of the pushes that may or may not have reached the remote, by their numbers."""
    numbered = {name.removeprefix(SENT).removesuffix(".json"): name for name in store.names_in(FOLDER)}
    return {int(number): name for number, name in numbered.items() if number.isdigit()}


def without(store: Store, identifier: str) -> dict[str, bytes]:
    """The base and each push, rid of one pattern. Of entries and reports they hold only digests."""
    names_it = f'"id": {files.json_line(identifier).decode()}'
    cleaned = {}
    for name in (BASE, *pushes(store).values()):
        if kept := files.parse_object(store.read(name), store.path(name)):
            for path, text in kept["data"].items():
                kept["data"][path] = "\n".join(line for line in text.split("\n") if names_it not in line)
            cleaned[store.path(name)] = json.dumps(kept).encode()
    return cleaned


def discard_git(store: Store) -> None:
    files.remove_tree(store.path(GIT))
