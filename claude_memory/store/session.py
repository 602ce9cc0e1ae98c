"""What hooks remember within one session."""

import contextlib
import os

from claude_memory.core import files
from claude_memory.store import inbox
from claude_memory.store.store import Store

MAX_SESSIONS = 200
NEWS = "news "
SAVED_IN_TURN = "turn saved"
_PRUNED_AT_ONCE = 10


class Flags:
    """Short texts that are set or not, such as which advice an agent has had. These live in memory alone."""

    def __init__(self) -> None:
        self.flags: set[str] = set()

    def add(self, flags: list[str]) -> None:
        self._record([flag for flag in flags if flag not in self.flags])

    def clear(self, prefix: str) -> None:
        self._record([f"-{prefix}"] if any(flag.startswith(prefix) for flag in self.flags) else [])

    def under(self, prefix: str) -> list[str]:
        """What follows `prefix` in each flag that has it."""
        return sorted(flag.removeprefix(prefix) for flag in self.flags if flag.startswith(prefix))

    def is_first(self, flag: str) -> bool:
        """True once."""
        is_new = flag not in self.flags
        self.add([flag])
        return is_new

    def _record(self, lines: list[str]) -> None:
        for line in lines:
            if line.startswith("-"):
                self.flags = {flag for flag in self.flags if not flag.startswith(line[1:])}
            elif line:
                self.flags.add(line)


class Session(Flags):
    """Flags in a file, to which parallel hooks append."""

    def __init__(self, store: Store, identifier: str) -> None:
        super().__init__()
        self._folder = store.path("inbox", "sessions")
        self._path = os.path.join(self._folder, inbox.file_name(identifier))
        with contextlib.suppress(OSError):
            super()._record((files.read(self._path) or b"").decode(errors="replace").split("\n"))

    def _record(self, lines: list[str]) -> None:
        super()._record(lines)
        if lines:
            with contextlib.suppress(OSError):  # A read-only home must not stop delivery.
                inbox.append(self._path, "".join(f"{line}\n" for line in lines).encode(errors="replace"))

    def note_saved(self, identifier: str, outcome: str) -> None:
        """The session need not be told what it has just said. With an outcome, the next hook shows the user a line."""
        self.add([SAVED_IN_TURN, f"told  {identifier}", *([f"{NEWS}{outcome} {identifier}"] if outcome else [])])

    def prune_others(self) -> None:
        """Removes the oldest of a sample, so that no one hook pays for a long backlog."""
        with contextlib.suppress(OSError), os.scandir(self._folder) as found:
            sample = [one for one, _ in zip(found, range(MAX_SESSIONS + 1), strict=False)]
            if len(sample) > MAX_SESSIONS:
                for one in sorted(sample, key=lambda one: one.stat().st_mtime)[:_PRUNED_AT_ONCE]:
                    os.remove(one.path)
