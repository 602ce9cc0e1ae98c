"""The store as one actor sees it from one folder: its paths, its lock, its settings, and which projects count."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from enum import Enum
from functools import cached_property

from claude_memory.core import files, known_projects, places, projects, remotes
from claude_memory.core.actor import Actor
from claude_memory.core.errors import BadInput, Busy, Unusable
from claude_memory.core.places import PATTERNS, RULES, Held, Source
from claude_memory.core.projects import Checkout
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store import lock, settings

if TYPE_CHECKING:
    from claude_memory.core.client import Client
    from claude_memory.core.holding import Place
    from claude_memory.core.memory import Memory
    from claude_memory.core.models import Pattern, Settings

PATIENCE, HOOK_PATIENCE = 60.0, 0.25


class Pace(Enum):
    FULL = "full"
    LIGHT = "light"  # a plain query, which loads no library that it can do without
    HOOK = "hook"  # light too, and would rather answer from a stale index than wait


class Store:
    """Lives for one command, hook call or request. `with store` holds the lock."""

    def __init__(self, actor: Actor, client: Client, folder: str | None = None, pace: Pace = Pace.FULL) -> None:
        self.actor, self.client, self.pace = actor, client, pace
        self.home = places.store_folder()
        self.folder = folder or os.getcwd()
        self.checkout = projects.find(self.folder)
        self.patterns_file = self.path("patterns", "patterns.jsonl")
        self.rules_file = self.path("rules", "rules.json")
        self.is_read_only = False  # the index is then kept in memory
        self.written = False
        self.with_new_guards: list[Source] = []  # the files whose guards a change may have touched
        self.remarks: list[str] = []  # on what the user typed, for the receipt
        self.previewed_session: str | None = None  # set if a hook only asks what a command would do in that session
        self._is_excluded: dict[str, bool] = {}
        self._stacks_used: dict[frozenset[str], bool] = {}
        self._lock_depth = 0
        self._unlocked_because: str | None = None
        self._release: Callable[[], None] | None = None
        self._note_checkout()

    def at(self, folder: str) -> Store:
        """The store as seen from another folder."""
        return self._sibling(self.actor, folder)

    def as_actor(self, actor: Actor) -> Store:
        return self._sibling(actor, self.folder)

    def _sibling(self, actor: Actor, folder: str) -> Store:
        other = Store(actor, self.client, folder, self.pace)
        other.with_new_guards = self.with_new_guards
        return other

    def is_scripted(self, scripted_by: str) -> bool:
        """Whether a run that this drives is unattended. The setting `attended` names those that a person is behind."""
        return scripted_by not in ("", *self.settings["attended"])

    @property
    def session(self) -> str | None:
        """The agent's session in which this runs."""
        return self.previewed_session or self.client.session()

    @property
    def hurried(self) -> bool:
        return self.pace is Pace.HOOK

    @property
    def patience(self) -> float:
        return HOOK_PATIENCE if self.hurried else PATIENCE

    def path(self, *parts: str) -> str:
        return os.path.join(self.home, *parts)

    def names_in(self, folder: str) -> list[str]:
        """The files of one of the store's folders, named from the store."""
        entries = os.scandir(self.path(folder)) if os.path.isdir(self.path(folder)) else ()
        return sorted(os.path.join(folder, entry.name) for entry in entries if entry.is_file() and entry.name[0] != ".")

    def read(self, *parts: str, limit: int | None = None) -> bytes | None:
        """One of the store's files. A hook reads without the lock, since each is replaced whole."""
        if self.hurried:
            return files.read(self.path(*parts), limit)
        with self:
            return files.read(self.path(*parts), limit)

    def read_totals(self) -> dict[str, Any]:
        """patterns/index.json, which also says what format the store has."""
        path = self.path("patterns", "index.json")
        data = self.read("patterns", "index.json")
        try:
            totals = files.parse_object(data, path)
        except Unusable:
            return {}  # The next write derives it anew.
        files.refuse_newer_format(totals, path)
        return totals

    def __enter__(self) -> Store:
        """Holds the lock, after finishing or undoing a change that a crash cut short."""
        if not self._lock_depth:
            try:
                files.private_folder(self.home)
                self._release = lock.acquire(self.path("lock"), self.patience, is_light=self.pace is not Pace.FULL)
            except OSError as error:
                if not (self.is_read_only and lock.is_read_only(error)):
                    raise
                self._unlocked_because = error.strerror
        self._lock_depth += 1
        if self._lock_depth == 1 and self._release and self.is_mid_change:
            from claude_memory.store import fault_log, journal

            try:
                for path in journal.recover(self.home, files.MOMENT if self.hurried else files.PATIENCE):
                    message = (
                        f"A crash cut a change short, and {path} was edited since, so it was left as it is. Check it."
                    )
                    fault_log.add(self.home, message)
            except BaseException as error:
                self.__exit__()
                if files.may_be_in_use(error):
                    # As with a held lock, hooks go on from what they last read.
                    raise Busy(f"An earlier change waits for a file ({error}). Close it and try again.") from None
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock_depth -= 1
        if not self._lock_depth and self._release:
            self._release()
            self._release = None

    def commit(self, replaced: dict[str, bytes | None], appended: dict[str, bytearray], seen: dict[str, str]) -> None:
        from claude_memory.store import journal

        if not self._release:
            fix = "Mend that and run this again."
            if self.actor.is_agent:
                fix = "If a sandbox forbids it, ask the user's leave to run this command outside the sandbox."
            raise Unusable(f"Nothing was saved: {self.path('lock')}: {self._unlocked_because}. {fix}")
        journal.commit(self.home, replaced, appended, seen)
        self.written = True
        self._note_checkout()  # The store may not have existed until now.
        self._note_folder()

    def _note_folder(self) -> None:
        """A repository with no remote is known by its path. This lets a session recognise it once it has moved."""
        here = self.checkout
        if here and here.key == here.main and not self.excludes(here.main) and here.main not in self.folders_so_far:
            noted = "\0".join([*self.folders_so_far, here.main])
            files.keep(self.path("cache", "folders", here.birth), os.fsencode(noted))

    @property
    def folders_so_far(self) -> list[str]:
        """The paths at which memory was written in this repository."""
        if not self.checkout or not self.checkout.birth:
            return []
        noted = files.read(self.path("cache", "folders", self.checkout.birth))
        return os.fsdecode(noted).split("\0") if noted else []

    @property
    def is_mid_change(self) -> bool:
        return any(os.path.exists(self.path(name)) for name in files.JOURNALS)

    @cached_property
    def _settings(self) -> tuple[Settings, str]:
        if self.hurried:
            return settings.load(self.home)
        with self:
            return settings.load(self.home)

    @property
    def settings(self) -> Settings:
        return self._settings[0]

    @property
    def settings_error(self) -> str:
        return self._settings[1]

    def is_on(self, hook_kind: str) -> bool:
        switched = os.environ.get("CLAUDE_MEMORY_HOOKS_OFF", "").lower().replace(",", " ").split()
        return not {hook_kind, "all", "1"} & {*switched, *self.settings["hooks_off"]}

    @cached_property
    def excluded(self) -> list[str]:
        """Folders whose projects are neither recorded nor shown."""
        return [os.path.realpath(os.path.expanduser(path)) for path in self.settings["exclude_projects"]]

    def excludes(self, name: str | None) -> bool:
        """Whether a folder or project is excluded. Excluding scratch clones does not exclude their original."""
        if not name or not self.excluded:
            return False
        if name not in self._is_excluded:
            self._is_excluded[name] = self._find_exclusion(name)
        return self._is_excluded[name]

    def _find_exclusion(self, name: str) -> bool:
        if not os.path.isabs(name):
            return name in self.excluded_remotes
        found = projects.find(name)
        paths = [os.path.realpath(name), *([found.main] if found else [])]
        return any(map(self._is_under_excluded, paths)) or bool(found and found.key in self.excluded_remotes)

    def _is_under_excluded(self, path: str) -> bool:
        return any(projects.is_within(path, excluded) for excluded in self.excluded)

    @cached_property
    def excluded_remotes(self) -> set[str]:
        """Projects that are excluded by name, by the root of a clone, or because all their clones are."""
        known = known_projects.load()
        keys = set(map(known.key_of, known.checkouts.values()))
        found = {key for key in keys if all(map(self._is_under_excluded, known.folders(key)))}
        found |= {one.key for path in self.excluded if (one := projects.find(path)) and path in (one.root, one.main)}
        found |= {known.current(name) for name in self.settings["exclude_projects"] if remotes.is_name(name)}
        return {name for key in found for name in known.names(key) if not os.path.isabs(name)}

    def may_show(self, memory: Memory) -> bool:
        return self.may_show_record(memory.fields)

    def may_show_record(self, record: Pattern) -> bool:
        """The one test of whether the actor may see a pattern."""
        if self.actor.is_agent and record.get("private"):
            return False
        return not self.excludes(record.get("project"))

    def is_here(self, memory: Memory) -> bool:
        """Whether it is global, of this project, or of its workspace."""
        return memory.is_checked_in or memory.fields.get("project", "") in self.scopes

    @cached_property
    def place(self) -> Place:
        from claude_memory.core.holding import Place

        return Place(self.scopes, self.excludes, self._fits_tags)

    def place_of(self, project: str) -> Place:
        """Of another project, as far as it is known from here."""
        from claude_memory.core.holding import Place

        known = known_projects.load()
        return Place([project, *known.names(known.current(project))], self.excludes)

    def _fits_tags(self, record: Pattern) -> bool:
        """Whether this project has the name and the stack that a global record's tags ask for."""
        from claude_memory.core import stacks

        if (name := stacks.project_name(record)) and name not in self._bare_names():
            return False
        wanted = frozenset(stacks.tags_of(record))
        if not wanted or not self.checkout:
            return True
        if wanted not in self._stacks_used:
            self._stacks_used[wanted] = stacks.uses(self.checkout.root, set(wanted))
        return self._stacks_used[wanted]

    def _bare_names(self) -> set[str]:
        """The names that other tools may use: they call a project after its folder, and not its remote."""
        if not self.project_key:
            return set()
        names = [self.project_folder, *known_projects.load().names(self.project_key)]
        return {os.path.basename(name).lower() for name in names}

    def refuse_if_excluded(self, folder: str | None) -> None:
        if self.excludes(folder):
            raise BadInput("That project is in `exclude_projects`, so nothing of it is recorded. Nothing was saved.")

    @property
    def records_here(self) -> bool:
        return self.is_on("capture") and not self.excludes(self.folder)

    @cached_property
    def project_key(self) -> str | None:
        return self.checkout.key if self.checkout else projects.plain_folder(self.folder)

    @property
    def project_digest(self) -> str:
        """A short name for this project, fit for a file's name."""
        return f"{zlib.crc32(os.fsencode(self.project_key or '')):08x}"

    @property
    def project_folder(self) -> str:
        """The main working tree, or outside a repository the folder itself."""
        return self.checkout.main if self.checkout else os.path.realpath(self.folder)

    @property
    def root(self) -> str:
        """This working tree, or outside a repository the folder itself."""
        return self.checkout.root if self.checkout else self.folder

    def _note_checkout(self) -> None:
        here = self.checkout
        if not (here and here.remote) or known_projects.load().knows(here.main, here.remote, here.birth):
            return
        if os.access(self.home, os.W_OK) and not self._is_under_excluded(here.main):
            from claude_memory.core import projects

            projects.note_checkout(here, [self.patterns_file, self.rules_file], self._is_under_excluded)

    def checkout_of(self, name: str) -> Checkout | None:
        """The repository of a pattern's `project`, if it is on this machine. In a worktree, that is the worktree."""
        key = known_projects.load().current(name)
        return self.checkout if key == self.project_key else projects.checkout_of(key)

    @cached_property
    def members(self) -> list[Checkout]:
        """This repository, then the others of its workspace."""
        found = {self.checkout.key: self.checkout} if self.checkout else {}
        for folders in self.settings["workspaces"].values() if found else ():
            group = [member for folder in folders if (member := projects.find(os.path.expanduser(folder)))]
            if any(member.key == self.project_key for member in group):
                found |= {member.key: member for member in group if member.key not in found}
        return list(found.values())

    @cached_property
    def scopes(self) -> list[str]:
        """The projects whose memory holds here. The first, "", is the global one."""
        if not self.checkout:
            return ["", *projects.plain_folders_up_from(self.folder)]
        known = known_projects.load()
        unnoted = [member.main for member in self.members if member.main not in known.checkouts]
        keys = [one.key for one in self.members]
        # Until the records follow a change of remote, the old project's hold too.
        keys += [one.old for one in known.departures if one.path == self.checkout.main and not one.is_replaced]
        return list(dict.fromkeys(["", *(name for key in keys for name in known.names(key)), *unnoted]))

    @cached_property
    def rules_sources(self) -> list[Source]:
        shared = [member for member in self.members if not member.holds_the_store]
        return [Source(RULES, self.rules_file), *(Source(one.rules_file, one.rules_file, one.root) for one in shared)]

    @property
    def block_sources(self) -> list[Source]:
        """The rules files whose blocks a session here loads: the user's, and this repository's."""
        return [source for source in self.rules_sources if self.held(source.name) is not Held.ELSEWHERE]

    @property
    def sources(self) -> list[Source]:
        return [Source(PATTERNS, self.patterns_file), *self.rules_sources]

    def held(self, source_name: str) -> Held:
        if source_name in (PATTERNS, RULES):
            return Held.BY_USER
        return Held.HERE if self.checkout and source_name == self.checkout.rules_file else Held.ELSEWHERE
