"""The conflict copies that a file syncer leaves beside a store's file."""

import os
import re
from typing import NamedTuple

from claude_memory.changes.change import Change
from claude_memory.core import files
from claude_memory.store import tombstones
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.store import Store
from claude_memory.sync import purges
from claude_memory.sync.local import Local, patterns_in, rules_in
from claude_memory.sync.merging import Merge, Overruled
from claude_memory.sync.snapshot import LOGS, Codec, Snapshot, is_document, log_lines

_PATTERNS, _RULES, _TOTALS = "patterns/patterns.jsonl", "rules/rules.json", "patterns/index.json"
_COPY = re.compile(
    r"(.+?)(?:"
    r" \([^)]*conflict[^)]*\)(?: \(\d+\))?"  # Dropbox, Nextcloud
    r"|\.sync-conflict-[\w-]+"  # Syncthing
    r"| \d+| \(\d+\)"  # iCloud, Google Drive
    r"|-[A-Z][\w’' -]*"  # OneDrive, which adds the computer's name
    r")(\.\w+)"
)


class Copy(NamedTuple):
    path: str  # both from the store, with forward slashes
    original: str

    @property
    def can_be_merged(self) -> bool:
        return self.original in (_PATTERNS, _RULES, _TOTALS, tombstones.FILE_NAME, *LOGS) or is_document(self.original)


def find(store: Store) -> list[Copy]:
    found = []
    for folder in ("", "patterns/", "rules/", "diary/", "reflections/"):
        names = set(os.listdir(store.path(folder))) if os.path.isdir(store.path(folder)) else set()
        for name in sorted(names):
            if (parts := _COPY.fullmatch(name)) and parts[1] + parts[2] in names:
                found.append(Copy(folder + name, folder + parts[1] + parts[2]))
    return found


def fold(store: Store, copy: Copy) -> list[Overruled]:
    """Merges it as a remote with no base, and deletes it. Lines that can't be read stay in it."""
    path, codec = store.path(*copy.path.split("/")), Codec()
    with store:
        if copy.original == tombstones.FILE_NAME:
            purges.apply_here(store, Snapshot(purged=files.parse_object(files.read(path), path)), codec)
        with Change(store, None) as change:
            local, data = Local(change, codec, Snapshot()), change.read(path) or b""
            theirs, unreadable = _read(local, copy, data)
            for held in local.held.values():
                held.clear()  # Nothing leaves the machine.
            local.snapshot.documents.pop(copy.path, None)
            if theirs.documents:
                _swap(local.snapshot, theirs, copy.original)
            merge = Merge(local, theirs, moves_references=not theirs.documents)
            local.write(merge.here)
            change.write(path, b"".join(line + b"\n" for line in unreadable) or None)
    return merge.overruled


def _swap(ours: Snapshot, theirs: Snapshot, path: str) -> None:
    """In a clash ours is renumbered, so the copy takes that side, and the original keeps its name."""
    ours.documents[path], theirs.documents[path] = theirs.documents[path], ours.documents[path]


def _read(local: Local, copy: Copy, data: bytes) -> tuple[Snapshot, list[bytes]]:
    path, theirs = local.store.path(copy.path), Snapshot()
    unreadable: list[bytes] = []
    if copy.original == _PATTERNS:
        theirs.patterns, unreadable = patterns_in(data, local.codec)
    elif copy.original == _RULES:
        theirs.rules = rules_in(RulesFile(path, data).require_valid())
    elif copy.original == tombstones.FILE_NAME:
        theirs.purged = files.parse_object(data, path)
    elif copy.original in LOGS:
        theirs.logs[copy.original] = log_lines(data)
    elif is_document(copy.original):
        theirs.documents[copy.original] = local.keep(data)
    return theirs, unreadable
