"""projects.json: which remote each checkout on this machine had, and what each project was called before."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable

from claude_memory.core import files, places, remotes
from claude_memory.light_typing import NamedTuple

FILE_NAME = "projects.json"


# Ends the key of a new clone whose remote an earlier release took for a former name of another project.
_AFRESH = "#2"


class Noted(NamedTuple):
    """A main working tree, as it was last seen."""

    remote: str  # as it is spelt there
    birth: str
    name: str = ""  # of its project. Earlier releases noted none


class Departure(NamedTuple):
    """A checkout has changed its remote, and what was learned in it is to follow."""

    path: str
    old: str
    new: str
    was_alone: bool  # no other checkout here is of the old project
    was_at: str = ""  # if its folder has moved too
    is_replaced: bool = False  # by a new repository in the same folder, so nothing follows, and the user is told


class KnownProjects:
    def __init__(self, data: bytes | None) -> None:
        try:
            stored = json.loads(data or b"{}")
            self.checkouts = {path: Noted(*map(str, one[:3])) for path, one in stored.get("checkouts", {}).items()}
            self.renamed = {former: str(later) for former, later in stored.get("renamed", {}).items()}
            self.departures = [Departure(*one) for one in stored.get("departures", ())]  # not yet carried out
            # By the project that was left: the ids of patterns that may have been learned in the one that left.
            self.unsorted: dict[str, dict[str, list[str]]] = dict(stored.get("unsorted", {}))
        except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
            # Each checkout is noted anew when it is next used.
            self.checkouts, self.renamed, self.departures, self.unsorted = {}, {}, [], {}

    def render(self) -> bytes:
        parts = {name: value for name, value in vars(self).items() if value or name in ("checkouts", "renamed")}
        return json.dumps(parts, indent=1).encode() + b"\n"

    def key_of(self, noted: Noted) -> str:
        return self.current(noted.name or noted.remote)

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
        noted = [path for path, one in self.checkouts.items() if self.key_of(one) == key]
        named = map(folder_of, self.names(key))
        return [path for path in dict.fromkeys([*reversed(noted), *named]) if os.path.isabs(path)]

    def knows(self, path: str, remote: str, birth: str) -> bool:
        noted = self.checkouts.get(path)
        return bool(noted and noted.name and (noted.remote, noted.birth) == (remote, birth))

    def key(self, path: str, remote: str, birth: str, resolve: Callable[[], str]) -> str:
        """`resolve` gives the remote's name with no alias in it."""
        noted = self.checkouts.get(path)
        if noted and noted.birth == birth and remote in ("", noted.remote):
            return self.key_of(noted)
        if remote and (name := resolve()):
            return self.current(self._name(path, name, birth))
        # Without a remote it is known by its path, unless that means a repository that stood here before.
        return self.current(f"{path}#{birth}" if noted else path)

    def _name(self, path: str, name: str, birth: str) -> str:
        noted = self.checkouts.get(path)
        was_here = noted and noted.birth == birth and self.key_of(noted) == self.current(name)
        return name + _AFRESH if self.current(name) != name and not was_here else name

    def _moved_from(self, birth: str) -> str:
        return next((at for at, one in self.checkouts.items() if one.birth == birth and not os.path.isdir(at)), "")

    def note(self, path: str, remote: str, birth: str, name: str) -> None:
        """Records a checkout. A change of its remote moves what it learned, and renames no project."""
        noted, own_path = self.checkouts.get(path), f"{path}#{birth}"
        if name and remote not in (name, remotes.INCLUDED):
            self.renamed.setdefault(remote, name)  # Records may be stored under the alias.
        was_at = "" if noted else self._moved_from(birth)
        noted = noted or self.checkouts.pop(was_at, None)
        is_same = noted and noted.birth == birth
        if noted and not is_same and name and self.key_of(noted) != self.current(name):
            self.departures.append(Departure(path, self.key_of(noted), self.current(name), False, is_replaced=True))
        name = self._name(path, name, birth) if name else own_path if noted and not is_same else path
        if noted and is_same:
            own_path = own_path if own_path in self.renamed else path
            # An earlier release went on filing a checkout's lessons under the remote that it had left.
            old = self.key_of(noted) if noted.name or noted.remote != remote else self.current(own_path)
            if old != (new := self.current(name)) and not os.path.isabs(old):
                others = [one for at, one in self.checkouts.items() if at != path and os.path.isdir(at)]
                self.departures.append(Departure(path, old, new, old not in map(self.key_of, others), was_at))
        if (former := own_path if noted else path) != name:
            self.renamed[former] = name
        self.checkouts[path] = Noted(remote, birth, name)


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
