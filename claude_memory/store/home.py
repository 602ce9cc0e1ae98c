"""The store as seen from one folder: its paths, its lock and its cache."""

from __future__ import annotations

import os
import sqlite3
import time

from claude_memory.claude_code import locations
from claude_memory.core.actor import Actor
from claude_memory.errors import Busy, Unusable
from claude_memory.store import cache as caches
from claude_memory.store import files, lock
from claude_memory.store import project as projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from claude_memory.models import Settings, View

    T = TypeVar("T")

PATIENCE = 60.0
HOOK_PATIENCE = 0.25
HOOK_INDEXING = 1.0


def location() -> str:
    chosen = os.environ.get("CLAUDE_MEMORY_HOME")
    return os.path.abspath(os.path.expanduser(chosen)) if chosen else os.path.join(locations.config_folder(), "memory")


class Store:
    """Lives for one command, hook call or request. A hurried one prefers a stale cache to waiting."""

    def __init__(
        self, actor: Actor, folder: str | None = None, *, hurried: bool = False, in_memory: bool = False
    ) -> None:
        self.actor = actor
        self.home = location()
        self.folder = folder or os.getcwd()
        self.project = projects.find(self.folder)
        self.hurried, self.in_memory = hurried, in_memory
        self.patterns_file = self.path("patterns", "patterns.jsonl")
        self.rules_file = self.path("rules", "rules.json")
        self.written = False
        self._cache: caches.Cache | None = None
        self._settings: Settings | None = None
        self._members: list[projects.Project] | None = None
        self.was_read = False
        self._lock_depth = 0
        self._unlocked_because: str | None = None
        self._release: Callable[[], None] | None = None

    def path(self, *parts: str) -> str:
        return os.path.join(self.home, *parts)

    def names_in(self, folder: str) -> list[str]:
        """The files of one of the store's folders, named from the store."""
        entries = os.scandir(self.path(folder)) if os.path.isdir(self.path(folder)) else ()
        return sorted(os.path.join(folder, entry.name) for entry in entries if entry.is_file() and entry.name[0] != ".")

    @property
    def project_key(self) -> str | None:
        return self.project.key if self.project else projects.plain_folder(self.folder)

    def may_show(self, view: View) -> bool:
        return not (self.actor.is_agent and view.get("private"))

    def project_at(self, key: str) -> projects.Project | None:
        """The repository of a pattern's `project`, if it is still there. In a worktree, that is the worktree."""
        found = self.project if key == self.project_key else projects.find(key)
        return found if found and found.key == key else None

    def __enter__(self) -> Store:
        """Holds the lock, after finishing or undoing a change that a crash cut short."""
        if not self._lock_depth:
            try:
                files.private_folder(self.home)
                self._release = lock.acquire(self.path("lock"), HOOK_PATIENCE if self.hurried else PATIENCE)
            except OSError as error:
                if not (self.in_memory and lock.is_read_only(error)):
                    raise
                self._unlocked_because = error.strerror
        self._lock_depth += 1
        if self._lock_depth == 1 and self._release and self._interrupted():
            from claude_memory.store import inbox, journal

            try:
                for path in journal.recover(self.home):
                    message = (
                        f"A crash cut a change short, and {path} was edited since, so it was left as it is. Check it."
                    )
                    inbox.log_fault(self.home, message)
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock_depth -= 1
        if not self._lock_depth and self._release:
            self._release()
            self._release = None

    def commit(self, replaced: dict[str, bytes | None], appended: dict[str, bytes], seen: dict[str, str]) -> None:
        from claude_memory.store import journal

        if not self._release:
            raise Unusable(
                f"Nothing was saved: {self.path('lock')}: {self._unlocked_because}. Mend that and run this again."
            )
        journal.commit(self.home, replaced, appended, seen)
        self.written = True

    def _interrupted(self) -> bool:
        return any(os.path.exists(self.path(name)) for name in files.JOURNALS)

    @property
    def cache(self) -> caches.Cache:
        if self._cache is None:
            if not self.in_memory:
                files.private_folder(self.home)
            patience = HOOK_PATIENCE if self.hurried else PATIENCE
            self._cache = caches.Cache(self.path("cache"), patience, self.in_memory)
        return self._cache

    def close(self) -> None:
        if self._cache:
            self._cache.db.close()
        self._cache, self.was_read = None, False

    def discard_cache(self) -> None:
        self.close()
        with self:
            caches.discard(self.path("cache"))

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            self._update([(caches.SETTINGS, self.path("settings.json"), None)])
            self._settings = self.cache.info(caches.SETTINGS).get("settings", {})
        return self._settings

    def is_on(self, hook_kind: str) -> bool:
        switched = os.environ.get("CLAUDE_MEMORY_HOOKS_OFF", "").lower().replace(",", " ").split()
        return not {hook_kind, "all", "1"} & {*switched, *self.settings.get("hooks_off", ())}

    def excludes(self, folder: str) -> bool:
        excluded = [os.path.realpath(os.path.expanduser(path)) for path in self.settings.get("exclude_projects", ())]
        places = (os.path.realpath(folder), projects.key_for(folder) or "") if excluded and folder else ()
        return any(os.path.join(place, "").startswith(os.path.join(path, "")) for place in places for path in excluded)

    @property
    def records_here(self) -> bool:
        return self.is_on("capture") and not self.excludes(self.folder)

    @property
    def members(self) -> list[projects.Project]:
        """This project, then the others of its workspace."""
        if self._members is None:
            found = {self.project.key: self.project} if self.project else {}
            for folders in self.settings.get("workspaces", {}).values() if found else ():
                group = [member for folder in folders if (member := projects.find(os.path.expanduser(folder)))]
                if any(member.key == self.project_key for member in group):
                    found |= {member.key: member for member in group if member.key not in found}
            self._members = list(found.values())
        return self._members

    @property
    def scopes(self) -> list[str]:
        if not self.project:
            return ["", *projects.plain_folders_up_from(self.folder)]
        return ["", *(member.key for member in self.members)]

    @property
    def sources(self) -> list[tuple[str, str, str | None]]:
        """The name in the cache, the path, and the repository, of each file that holds patterns or rules."""
        own: list[tuple[str, str, str | None]] = [
            (caches.PATTERNS, self.patterns_file, None),
            (caches.RULES, self.rules_file, None),
        ]
        return own + [(member.rules_file, member.rules_file, member.root) for member in self.members]

    def refresh(self, again: bool = False) -> None:
        if again or not self.was_read:
            self.index()
            if not self.hurried and not self._lock_depth and self._interrupted():
                with self:
                    pass
            self._update(self.sources)
            self.was_read = True

    def index(self) -> dict[str, Any]:
        path = self.path("patterns", "index.json")
        try:
            index = files.parse_object(files.read(path), path)
        except Unusable:
            return {}  # The next write derives it anew.
        files.refuse_newer_format(index, path)
        return index

    def _update(self, sources: list[tuple[str, str, str | None]]) -> None:
        if all(self.cache.is_current(name, path) for name, path, _ in sources):
            return
        from claude_memory.store import refresh

        try:
            with self:
                deadline = time.monotonic() + HOOK_INDEXING if self.hurried else None
                # Rules first: they hold the guards, and a hook may run out of time.
                for name, path, root in reversed(sources):
                    if not self.cache.is_current(name, path):
                        refresh.source(self.cache, name, path, root, deadline)
        except Busy:
            if not self.hurried:
                raise

    def errors(self) -> list[str]:
        """A message for each file that can't be read at all."""
        self.refresh()
        names = (caches.SETTINGS, *(name for name, _, _ in self.sources))
        return [error for name in names if (error := self.cache.info(name).get("error"))]

    def problems(self) -> list[str]:
        """A message for each line or rule that is skipped."""
        self.refresh()
        return [problem for name, _, _ in self.sources for problem in self.cache.info(name).get("problems", ())]


def use(actor: Actor, work: Callable[[Store], T], folder: str | None = None, *, hurried: bool = False) -> T:
    """Runs `work` on the store. A corrupt cache is rebuilt, and one that can't be written is kept in memory."""
    in_memory = False
    for last_try in (False, False, True):
        store = Store(actor, folder, hurried=hurried, in_memory=in_memory)
        try:
            return work(store)
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if last_try or store.written or name.startswith("SQLITE_BUSY"):
                raise Unusable(f"{store.path('cache')}: {error}. Try again, or delete that folder.") from None
            in_memory = name.startswith(("SQLITE_READONLY", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR"))
            if not in_memory:
                store.discard_cache()
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            if in_memory or store.written or not lock.is_read_only(error):
                where = error.filename or store.home
                raise Unusable(f"{where}: {error.strerror or error}. Mend that and run this again.") from None
            in_memory = True
        finally:
            store.close()
    raise Unusable(f"{location()} can't be used. Run `claude-memory doctor`.")
