"""What a guard needs to know besides the call: the project, its files, and what the session has done."""

import os

from claude_memory.core import files, limits, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.reach import Reach
from claude_memory.guards.asking import Request
from claude_memory.guards.progress import Progress
from claude_memory.store.session import Facts

_USUAL_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")


class Scene:
    """This machine as it is now, in a session that has done nothing. Hooks and replays know more."""

    def __init__(self, root: str | None, facts: Facts | None = None) -> None:
        self.root = root  # the folder of the project whose guards are tried
        self.session_root = root  # of the project that the session works in
        self.is_own = True  # whether the call is made in this project, and does not merely enter it
        self.client_folders: list[str] = []  # where the client keeps its plans and notes
        self._resolved: dict[str, tuple[list[str], list[str]]] = {}
        self.facts = facts or Facts()
        self.progress = Progress(self.facts)

    def governs(self, folder: str, also_scratch: bool) -> bool:
        """Whether the project's guards speak of a command that runs there. Another repository has its own."""
        if not self.root or projects.is_within(os.path.realpath(folder), os.path.realpath(self.root)):
            return True
        return self.is_own and not projects.find(folder) and (also_scratch or not self.is_scratch(folder))

    def reaches(self, reach: Reach, *folders: str) -> bool:
        """Whether it takes in any of these folders."""
        own = reach.for_commands(self.root or "")
        for folder in folders:
            there = self.as_it_holds_at(own, folder)
            if any(there.covers(f"{name}/-".removeprefix("./")) for name in self.names(folder, only_inside=False)):
                return True
        return False

    def as_it_holds_at(self, reach: Reach, path: str) -> Reach:
        """A hole is in the project, so it does not reach a folder of the same name outside it."""
        if reach.holes and self.root and not self.names(path, only_inside=True):
            return reach._replace(holes=())
        return reach

    def is_scratch(self, path: str) -> bool:
        """Whether it is the client's own, or temporary. The user's home and project are neither, wherever they lie."""

        def is_in(*folders: str | None) -> bool:
            return any(projects.is_within(real, os.path.realpath(folder)) for folder in folders if folder)

        real = os.path.realpath(path)
        is_temporary = is_in(*_USUAL_TEMPORARY_FOLDERS, os.environ.get("TMPDIR"), os.environ.get("TEMP"))
        return is_in(*self.client_folders) or (is_temporary and not is_in(self.session_root, os.path.expanduser("~")))

    def branch(self, folder: str) -> str:
        checkout = projects.find(folder)
        return checkout.branch if checkout else ""

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def text(self, path: str) -> str:
        """What a file holds before the call, or nothing if that is not known."""
        try:
            data = files.read(path, limits.GUARDED_FILE_BYTES) if os.path.isfile(path) else None
        except (OSError, Unusable):
            return ""
        return (data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def was_asked(self, request: Request) -> bool:
        """By the user, in this turn."""
        return False

    def names(self, path: str, only_inside: bool) -> list[str]:
        """A file from the project's root: as it was named, and where a link leads."""
        if path not in self._resolved:
            self._resolved[path] = self._resolve(path)
        inside, spellings = self._resolved[path]
        names = inside or ([] if only_inside else [os.path.splitdrive(one)[1].lstrip(os.sep) for one in spellings])
        return [name.replace(os.sep, "/") for name in dict.fromkeys(names)]

    def _resolve(self, path: str) -> tuple[list[str], list[str]]:
        folder, name = os.path.split(os.path.normpath(path))
        spellings = [os.path.join(os.path.realpath(folder), name), os.path.realpath(path)]
        root = os.path.realpath(self.root) if self.root else None
        return [os.path.relpath(one, root) for one in spellings if root and projects.is_within(one, root)], spellings
