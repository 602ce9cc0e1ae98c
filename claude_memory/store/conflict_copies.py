"""Finds a file syncer's conflict copies. They are only ever named, since a user's own file may be called the same."""

import re
from collections.abc import Iterator

from claude_memory.store.store import Store

_CONFLICT_COPY = (
    r"(.+?)(?:"
    r" \([^)]*conflict[^)]*\)(?: \(\d+\))?"  # Dropbox, Nextcloud
    r"|\.sync-conflict-[\w-]+"  # Syncthing
    r"| \d+| \(\d+\)"  # iCloud, Google Drive
    r"|-[A-Z][\w’' -]*"  # OneDrive, which adds the computer's name
    r")(\.\w+)"
)


def find(store: Store) -> Iterator[tuple[str, str]]:
    """Each copy's name in the store, with its original's."""
    for folder in ("", "patterns", "rules", "diary", "reflections"):
        names = store.names_in(folder)
        for name in names:
            parts = re.fullmatch(_CONFLICT_COPY, name)
            if parts and (original := parts[1] + parts[2]) in names and not original.endswith("index.json"):
                yield name, original
