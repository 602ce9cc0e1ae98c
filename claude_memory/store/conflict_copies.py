"""Finds the conflict copies that a file syncer, such as Dropbox, leaves in the store.

They are only reported, and never merged or deleted, since a user's own file may have such a name.
"""

import re
from collections.abc import Iterator

from claude_memory.store.store import Store

# The original's stem, the suffix that the syncer added, and the original's extension.
_CONFLICT_COPY_NAME = (
    r"(?P<stem>.+?)(?:"
    r" \([^)]*conflict[^)]*\)(?: \(\d+\))?"  # Dropbox, Nextcloud
    r"|\.sync-conflict-[\w-]+"  # Syncthing
    r"| \d+| \(\d+\)"  # iCloud, Google Drive
    r"|-[A-Z][\w’' -]*"  # OneDrive, which adds the computer's name
    r")(?P<extension>\.\w+)"
)


def find_conflict_copies(store: Store) -> Iterator[tuple[str, str]]:
    """Yield the name of each conflict copy that a file syncer left in the store, with the name of its original."""
    for folder in ("", "patterns", "rules", "diary", "reflections"):
        names = store.list_files(folder)
        for name in names:
            match = re.fullmatch(_CONFLICT_COPY_NAME, name)
            if not match:
                continue
            original_name = match["stem"] + match["extension"]
            if original_name in names and not original_name.endswith("index.json"):
                yield name, original_name
