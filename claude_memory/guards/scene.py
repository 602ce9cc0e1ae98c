"""What a guard needs to know besides the call."""

import os

from claude_memory.core import projects
from claude_memory.guards.progress import Progress
from claude_memory.store.session import Flags


class Scene:
    """This machine as it is now, in a session that has done nothing. Hooks and replays know more."""

    def __init__(self, root: str | None, flags: Flags | None = None) -> None:
        self.root = root  # the project's folder
        self.is_own = True  # whether the call is made in this project, and does not merely enter it
        self._resolved: dict[str, tuple[list[str], list[str]]] = {}
        self.progress = Progress(flags or Flags())

    def governs(self, folder: str) -> bool:
        """Whether the project's guards speak of a command that runs there. Another repository has its own."""
        if not self.root or projects.is_within(os.path.realpath(folder), os.path.realpath(self.root)):
            return True
        return self.is_own and not projects.find(folder)

    def branch(self, folder: str) -> str:
        checkout = projects.find(folder)
        return checkout.branch if checkout else ""

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def was_asked(self, words: str) -> bool:
        """By the user's latest prompt."""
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
