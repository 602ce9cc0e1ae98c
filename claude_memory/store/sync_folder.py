"""The sync/ folder: the remote's address, what the remote last held, and a git directory that is only a cache."""

from __future__ import annotations

import json
import os

from claude_memory.core import files, remotes
from claude_memory.core.errors import Unusable
from claude_memory.light_typing import TypedDict, cast
from claude_memory.store.store import Store

URL_VARIABLE = "CLAUDE_MEMORY_SYNC"

# These are relative to the store.
FOLDER = "sync"
REMOTE_FILE = os.path.join(FOLDER, "remote.json")
BASE_FILE = os.path.join(FOLDER, "base.json")  # what the remote held after the last sync
GIT_FOLDER = os.path.join(FOLDER, "git")
LOCK_FILE = os.path.join(FOLDER, "lock")
OVERRULED_LOG_FILE = os.path.join(FOLDER, "overruled.log")
PUSH_FILE_PREFIX = os.path.join(FOLDER, "sent-")  # followed by the number of a push, and ".json"


class SyncRemoteFile(TypedDict, total=False):
    """The content of sync/remote.json."""

    url: str
    machine: str  # this machine's name in the remote
    by_variable: bool  # the URL came from CLAUDE_MEMORY_SYNC


def absolute_url(url: str) -> str:
    """Return a remote's URL in a form that means the same from any folder: a local path is made absolute."""
    is_local_folder = "://" not in url and remotes.name_from_url(url).startswith(remotes.LOCAL_PREFIX)
    if is_local_folder:
        return os.path.abspath(os.path.expanduser(url))
    return url


def read_remote_file(store: Store) -> SyncRemoteFile:
    """Return the content of sync/remote.json, or an empty dict if the file is missing or broken."""
    try:
        return cast(SyncRemoteFile, files.parse_json_object(store.read(REMOTE_FILE), REMOTE_FILE))
    except Unusable:
        return {}  # Giving the URL again repairs the file.


def has_synced(store: Store) -> bool:
    """True if the store has completed a sync with a remote."""
    return os.path.exists(store.path(BASE_FILE))


def unconfirmed_push_files(store: Store) -> dict[int, str]:
    """Return, by push number, the name of the file kept for each push that may or may not have reached the remote."""
    names_by_number = {}
    for name in store.list_files(FOLDER):
        number = name.removeprefix(PUSH_FILE_PREFIX).removesuffix(".json")
        if number.isdigit():
            names_by_number[int(number)] = name
    return names_by_number


def files_without_pattern(store: Store, identifier: str) -> dict[str, bytes]:
    """Return, by path, the content of the sync base and of each saved push with one pattern's lines removed.

    Diary entries and reports need no cleaning, since these files hold only their digests.
    """
    id_field = f'"id": {files.encode_json_line(identifier).decode()}'
    cleaned_files = {}
    for name in (BASE_FILE, *unconfirmed_push_files(store).values()):
        snapshot = files.parse_json_object(store.read(name), store.path(name))
        if not snapshot:
            continue
        for path, text in snapshot["data"].items():
            snapshot["data"][path] = "\n".join(line for line in text.split("\n") if id_field not in line)
        cleaned_files[store.path(name)] = json.dumps(snapshot).encode()
    return cleaned_files


def delete_git_cache(store: Store) -> None:
    """Delete the git directory that sync uses as a cache."""
    files.remove_tree(store.path(GIT_FOLDER))
