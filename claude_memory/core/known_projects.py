"""projects.json: which remote each checkout on this machine had, and what each project was called before."""

from __future__ import annotations

import json
import os
import re

from claude_memory.core import files, places

FILE_NAME = "projects.json"


class KnownProjects:
    def __init__(self, data: bytes | None) -> None:
        try:
            stored = json.loads(data or b"{}")
            # Main working tree: its remote, and its birth.
            self.checkouts = {path: (str(one[0]), str(one[1])) for path, one in stored.get("checkouts", {}).items()}
            self.renamed = {former: str(later) for former, later in stored.get("renamed", {}).items()}
        except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
            self.checkouts, self.renamed = {}, {}  # Each checkout is noted anew when it is next used.

    def render(self) -> bytes:
        return json.dumps({"checkouts": self.checkouts, "renamed": self.renamed}, indent=1).encode() + b"\n"

    def current(self, name: str) -> str:
        chain = [name]
        while (later := self.renamed.get(chain[-1])) and later not in chain:
            chain.append(later)
        # Two machines may have renamed a project in opposite directions.
        return min(chain[chain.index(later) :]) if later else chain[-1]

    def names(self, key: str) -> list[str]:
        """The key, then each name under which the project's records may still be stored."""
        return [key, *(former for former in self.renamed if former != key and self.current(former) == key)]

    def folders(self, key: str) -> list[str]:
        """Where the project is, or once was, on this machine."""
        noted = [path for path, (remote, _) in self.checkouts.items() if self.current(remote) == key]
        named = map(folder_of, self.names(key))
        return [path for path in dict.fromkeys([*reversed(noted), *named]) if os.path.isabs(path)]

    def key(self, path: str, remote: str, birth: str) -> str:
        earlier_remote, earlier_birth = self.checkouts.get(path, ("", ""))
        if remote := remote or (earlier_remote if birth == earlier_birth else ""):
            return self.current(remote)
        # Without a remote it is known by its path, unless that means a repository that stood here before.
        return self.current(f"{path}#{birth}" if earlier_remote else path)

    def note(self, path: str, remote: str, birth: str) -> None:
        """Records a checkout's remote. What it was called until now becomes a former name of that remote."""
        earlier_remote, earlier_birth = self.checkouts.get(path, ("", ""))
        if not earlier_remote:
            self.renamed.setdefault(path, remote)
        elif birth != earlier_birth:
            self.renamed[f"{path}#{birth}"] = remote
        elif remote != earlier_remote:
            self.renamed.pop(remote, None)
            self.renamed.setdefault(earlier_remote, remote)
        self.checkouts[path] = remote, birth


_last = "absent", KnownProjects(None)


def folder_of(key: str) -> str:
    """The key's folder, without the number that tells two repositories at one path apart."""
    return re.sub(r"#\d+$", "", key)


def path() -> str:
    return os.path.join(places.store_folder(), FILE_NAME)


def load() -> KnownProjects:
    """The contents of projects.json. Shared by all callers, so not to be changed."""
    global _last
    if (fingerprint := files.fingerprint(path())) != _last[0]:
        _last = fingerprint, KnownProjects(files.read(path()))
    return _last[1]
