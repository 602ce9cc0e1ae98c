"""`Store`: the store as one actor sees it from one folder, with its paths, lock, settings and projects."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from enum import Enum
from functools import cached_property

from claude_memory.core import files, known_projects, places, projects, remotes
from claude_memory.core.actor import Actor
from claude_memory.core.errors import BadInput, Busy, Unusable
from claude_memory.core.places import PATTERNS_SOURCE, RULES_SOURCE, RuleLocation, Source
from claude_memory.core.projects import Checkout
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store import lock, settings

if TYPE_CHECKING:
    from claude_memory.core.client import Client
    from claude_memory.core.holding import Place
    from claude_memory.core.json_data import JsonObject
    from claude_memory.core.memory import Memory
    from claude_memory.core.models import Pattern, Settings

LOCK_TIMEOUT_SECONDS = 60.0
_HOOK_LOCK_TIMEOUT_SECONDS = 0.25


class RunMode(Enum):
    """How much start-up time and waiting the running process can afford."""

    FULL = "full"
    LIGHT = "light"  # a plain query, which loads no library that it can do without
    HOOK = "hook"  # like LIGHT, and it answers from a stale index rather than wait for the lock


class Store:
    """The store as one actor sees it from one folder, during one command, hook call or request.

    `with store:` holds the store's lock, and may be nested.
    """

    def __init__(
        self, actor: Actor, client: Client, folder: str | None = None, run_mode: RunMode = RunMode.FULL
    ) -> None:
        self.actor = actor
        self.client = client
        self.run_mode = run_mode
        self.home = places.store_folder()  # the store's own folder
        self.folder = folder or os.getcwd()  # the working folder
        self.checkout = projects.find_checkout(self.folder)
        self.patterns_file = self.path("patterns", "patterns.jsonl")
        self.rules_file = self.path("rules", "rules.json")

        self.is_read_only = False  # if true, the index is kept in memory
        self.has_committed = False  # true once a change has been committed
        self.sources_with_changed_guards: list[Source] = []  # the files whose guards a change may have altered
        self.remarks: list[str] = []  # comments on what the user typed, for the receipt
        self.previewed_session: str | None = None  # set if a hook only asks what a command would do in that session

        self._exclusion_cache: dict[str, bool] = {}
        self._stack_use_cache: dict[frozenset[str], bool] = {}
        self._lock_depth = 0
        self._lock_error: str | None = None  # why a read-only store could not be locked
        self._release_lock: Callable[[], None] | None = None
        self._register_checkout()

    def for_folder(self, folder: str) -> Store:
        """Return a new Store for the same actor, with another working folder."""
        return self._new_view(self.actor, folder)

    def for_actor(self, actor: Actor) -> Store:
        """Return a new Store for another actor, with the same working folder."""
        return self._new_view(actor, self.folder)

    def _new_view(self, actor: Actor, folder: str) -> Store:
        """Return a new Store for an actor and a folder, which shares this Store's list of files with changed guards."""
        view = Store(actor, self.client, folder, self.run_mode)
        view.sources_with_changed_guards = self.sources_with_changed_guards
        return view

    # The running process

    def is_unattended_run(self, scripted_by: str) -> bool:
        """True if a run driven by this program is unattended: a program is named, and `attended` does not list it."""
        return scripted_by not in ("", *self.settings["attended"])

    @property
    def session(self) -> str | None:
        """The id of the agent's session in which this command runs, if there is one."""
        return self.previewed_session or self.client.current_session_id()

    @property
    def is_hook(self) -> bool:
        """True if this process is a hook, which must answer quickly and so does not wait for the lock to read."""
        return self.run_mode is RunMode.HOOK

    @property
    def lock_timeout(self) -> float:
        """How many seconds to wait for the store's lock, or for the index."""
        if self.is_hook:
            return _HOOK_LOCK_TIMEOUT_SECONDS
        return LOCK_TIMEOUT_SECONDS

    # Files

    def path(self, *parts: str) -> str:
        """Return the full path of a file or folder inside the store."""
        return os.path.join(self.home, *parts)

    def list_files(self, folder: str) -> list[str]:
        """Return the files in one of the store's folders, sorted and relative to the store, without hidden files."""
        if not os.path.isdir(self.path(folder)):
            return []
        entries = os.scandir(self.path(folder))
        names = [entry.name for entry in entries if entry.is_file() and not entry.name.startswith(".")]
        return sorted(os.path.join(folder, name) for name in names)

    def read(self, *parts: str, limit: int | None = None) -> bytes | None:
        """Return the content of a file in the store, or None if it is missing.

        A hook reads without the lock, which is safe since each file is replaced whole.
        """
        if self.is_hook:
            return files.read(self.path(*parts), limit)
        with self:
            return files.read(self.path(*parts), limit)

    def read_index_json(self) -> JsonObject:
        """Return the content of patterns/index.json. Raise Unusable if it says that the store has a newer format."""
        path = self.path("patterns", "index.json")
        data = self.read("patterns", "index.json")
        try:
            totals = files.parse_json_object(data, path)
        except Unusable:
            return {}  # The next change rebuilds the file.
        files.refuse_newer_format(totals, path)
        return totals

    # Locking and writing

    def __enter__(self) -> Store:
        """Take the store's lock, and finish or undo any change that a crash interrupted."""
        is_outermost = self._lock_depth == 0
        if is_outermost:
            self._acquire_lock()
        self._lock_depth += 1

        if is_outermost and self._release_lock and self.has_unfinished_change:
            try:
                self._recover_interrupted_change()
            except BaseException as error:
                self.__exit__()
                if files.is_file_in_use_error(error):
                    # Busy makes hooks carry on with what they last read, as they do when the lock is held.
                    raise Busy(f"An earlier change waits for a file ({error}). Close it and try again.") from None
                raise
        return self

    def __exit__(self, *_: object) -> None:
        """Release the store's lock when the outermost `with` block ends."""
        self._lock_depth -= 1
        if self._lock_depth == 0 and self._release_lock:
            self._release_lock()
            self._release_lock = None

    def _acquire_lock(self) -> None:
        """Take the store's lock. If the store is read-only and can't be locked, save the reason and carry on."""
        try:
            files.make_private_folder(self.home)
            must_start_fast = self.run_mode is not RunMode.FULL
            self._release_lock = lock.acquire(
                self.path("lock"), self.lock_timeout, try_without_filelock=must_start_fast
            )
        except OSError as error:
            if not (self.is_read_only and lock.is_unwritable_error(error)):
                raise
            self._lock_error = error.strerror

    @property
    def has_unfinished_change(self) -> bool:
        """True if a journal file exists, which means that a change is being written or was interrupted."""
        return any(os.path.exists(self.path(name)) for name in files.JOURNAL_NAMES)

    def _recover_interrupted_change(self) -> None:
        """Finish or undo the change in the journal, and log each file that was skipped because it was edited since."""
        from claude_memory.store import fault_log, journal

        timeout = files.SHORT_WAIT_SECONDS if self.is_hook else files.LONG_WAIT_SECONDS
        for path in journal.recover(self.home, timeout):
            message = f"A crash cut a change short, and {path} was edited since, so it was left as it is. Check it."
            fault_log.log_fault(self.home, message)

    def commit(
        self, replaced: dict[str, bytes | None], appended: dict[str, bytearray], fingerprints_when_read: dict[str, str]
    ) -> None:
        """Replace and append to these files through the journal, all or nothing. The store's lock must be held."""
        from claude_memory.store import journal

        if not self._release_lock:
            if self.actor.is_agent:
                fix = "If a sandbox forbids it, ask the user's leave to run this command outside the sandbox."
            else:
                fix = "Mend that and run this again."
            raise Unusable(f"Nothing was saved: {self.path('lock')}: {self._lock_error}. {fix}")

        journal.commit(self.home, replaced, appended, fingerprints_when_read)
        self.has_committed = True
        self._register_checkout()  # The store may not have existed until now.
        self._record_repository_folder()

    def _register_checkout(self) -> None:
        """Record the current checkout and its remote in projects.json, unless it is already known or is excluded."""
        checkout = self.checkout
        if not checkout or not checkout.remote:
            return
        if known_projects.load().is_recorded(checkout.main_root, checkout.remote, checkout.repository_id):
            return
        if os.access(self.home, os.W_OK) and not self._is_in_excluded_folder(checkout.main_root):
            projects.record_checkout(checkout, [self.patterns_file, self.rules_file], self._is_in_excluded_folder)

    def _record_repository_folder(self) -> None:
        """If the current repository has no remote, add its path to the cached list of paths that it has had.

        Such a repository is known only by its path, and the list lets a session recognise it after it has moved.
        """
        checkout = self.checkout
        if not checkout or checkout.key != checkout.main_root:
            return
        if self.is_excluded(checkout.main_root) or checkout.main_root in self.recorded_repository_paths:
            return
        folders = "\0".join([*self.recorded_repository_paths, checkout.main_root])
        files.write_best_effort(self.path("cache", "folders", checkout.repository_id), os.fsencode(folders))

    @property
    def recorded_repository_paths(self) -> list[str]:
        """Each path that the current repository had when memory was written in it."""
        if not self.checkout or not self.checkout.repository_id:
            return []
        data = files.read(self.path("cache", "folders", self.checkout.repository_id))
        if not data:
            return []
        return os.fsdecode(data).split("\0")

    # Settings

    @cached_property
    def _settings_and_error(self) -> tuple[Settings, str]:
        """The user's settings, and what is wrong with settings.json. A hook loads them without taking the lock."""
        if self.is_hook:
            return settings.load(self.home)
        with self:
            return settings.load(self.home)

    @property
    def settings(self) -> Settings:
        """The user's settings, with defaults filled in."""
        return self._settings_and_error[0]

    @property
    def settings_error(self) -> str:
        """The message that says what is wrong with settings.json, or "" if the file is valid."""
        return self._settings_and_error[1]

    def is_hook_enabled(self, hook_kind: str) -> bool:
        """True unless CLAUDE_MEMORY_HOOKS_OFF or the setting `hooks_off` turns off this kind of hook, or all hooks."""
        off_by_variable = os.environ.get("CLAUDE_MEMORY_HOOKS_OFF", "").lower().replace(",", " ").split()
        turned_off = {*off_by_variable, *self.settings["hooks_off"]}
        return turned_off.isdisjoint({hook_kind, "all", "1"})

    @property
    def is_capture_enabled(self) -> bool:
        """True if sessions in the working folder are captured: capture is on, and the folder is not excluded."""
        return self.is_hook_enabled("capture") and not self.is_excluded(self.folder)

    # Exclusion and privacy

    @cached_property
    def excluded_folders(self) -> list[str]:
        """The real paths of the folders in `exclude_projects`, whose projects are neither recorded nor shown."""
        return [os.path.realpath(os.path.expanduser(path)) for path in self.settings["exclude_projects"]]

    def is_excluded(self, name: str | None) -> bool:
        """True if `exclude_projects` covers this folder or project name.

        Excluding a scratch clone does not exclude the other clones of the same repository.
        """
        if not name or not self.excluded_folders:
            return False
        if name not in self._exclusion_cache:
            self._exclusion_cache[name] = self._is_excluded_uncached(name)
        return self._exclusion_cache[name]

    def _is_excluded_uncached(self, folder_or_project: str) -> bool:
        """True if a project's name is excluded, or if a folder is excluded by its path or through its repository."""
        if not os.path.isabs(folder_or_project):
            return folder_or_project in self.excluded_remotes

        checkout = projects.find_checkout(folder_or_project)
        if self._is_in_excluded_folder(os.path.realpath(folder_or_project)):
            return True
        if not checkout:
            return False
        return self._is_in_excluded_folder(checkout.main_root) or checkout.key in self.excluded_remotes

    def _is_in_excluded_folder(self, path: str) -> bool:
        return any(projects.is_within(path, folder) for folder in self.excluded_folders)

    @cached_property
    def excluded_remotes(self) -> set[str]:
        """The current and former names of the excluded projects that have a remote.

        A project is excluded if all its clones are, or if `exclude_projects` lists its name or the root of a clone.
        """
        known = known_projects.load()
        excluded_keys = set()
        for key in set(map(known.key_of, known.checkouts.values())):
            if all(self._is_in_excluded_folder(folder) for folder in known.folders(key)):
                excluded_keys.add(key)

        for folder in self.excluded_folders:
            checkout = projects.find_checkout(folder)
            if checkout and folder in (checkout.root, checkout.main_root):
                excluded_keys.add(checkout.key)

        for name in self.settings["exclude_projects"]:
            if remotes.is_remote_name(name):
                excluded_keys.add(known.current_name(name))

        names: set[str] = set()
        for key in excluded_keys:
            names.update(name for name in known.all_names(key) if not os.path.isabs(name))
        return names

    def refuse_if_excluded(self, folder: str | None) -> None:
        """Raise BadInput if `exclude_projects` covers this folder or project name."""
        if self.is_excluded(folder):
            raise BadInput("That project is in `exclude_projects`, so nothing of it is recorded. Nothing was saved.")

    def may_show(self, memory: Memory) -> bool:
        """True if the actor may see this memory: it is not private from the actor, nor of an excluded project."""
        return self.may_show_record(memory.fields)

    def may_show_record(self, record: Pattern) -> bool:
        """True if the actor may see this pattern."""
        return self.may_show_to(self.actor, record)

    def may_show_to(self, reader: Actor, record: Pattern) -> bool:
        """True if `reader` may see this pattern. Agents see no private pattern, and nobody sees an excluded project's.

        This is the only place that decides it.
        """
        if reader.is_agent and record.get("private"):
            return False
        return not self.is_excluded(record.get("project"))

    # The current project

    @cached_property
    def project_key(self) -> str | None:
        """The name under which the current project's records are stored, or None outside any project."""
        if self.checkout:
            return self.checkout.key
        return projects.key_for_non_git_folder(self.folder)

    @property
    def project_digest(self) -> str:
        """A short checksum of the current project's key, for use in a file's name."""
        return f"{zlib.crc32(os.fsencode(self.project_key or '')):08x}"

    @property
    def project_folder(self) -> str:
        """The repository's main working tree, or the working folder if that is in no repository."""
        if self.checkout:
            return self.checkout.main_root
        return os.path.realpath(self.folder)

    @property
    def root(self) -> str:
        """The root of the current working tree, or the working folder if that is in no repository."""
        if self.checkout:
            return self.checkout.root
        return self.folder

    def checkout_of(self, name: str) -> Checkout | None:
        """Return the checkout of the named project on this machine, if any. The current worktree is preferred."""
        key = known_projects.load().current_name(name)
        if key == self.project_key:
            return self.checkout
        return projects.checkout_of(key)

    @cached_property
    def workspace_checkouts(self) -> list[Checkout]:
        """The current repository, followed by the other repositories of each workspace that it belongs to."""
        if not self.checkout:
            return []

        checkouts_by_key = {self.checkout.key: self.checkout}
        for folders in self.settings["workspaces"].values():
            workspace = _find_checkouts_by_key(folders)
            if self.project_key in workspace:
                for key, checkout in workspace.items():
                    checkouts_by_key.setdefault(key, checkout)
        return list(checkouts_by_key.values())

    @cached_property
    def scopes(self) -> list[str]:
        """The names of the projects whose memory applies in the working folder. The first, "", means global memory."""
        if not self.checkout:
            return ["", *projects.keys_for_folder_and_parents(self.folder)]

        known = known_projects.load()
        keys = [checkout.key for checkout in self.workspace_checkouts]
        # After a change of remote, the old project's records apply too until they have been moved.
        for remote_change in known.remote_changes:
            if remote_change.path == self.checkout.main_root and not remote_change.is_replaced:
                keys.append(remote_change.old_project)

        names = [places.GLOBAL_SCOPE]
        for key in keys:
            names += known.all_names(key)
        names += [
            checkout.main_root for checkout in self.workspace_checkouts if checkout.main_root not in known.checkouts
        ]
        return list(dict.fromkeys(names))

    def is_in_scope(self, memory: Memory) -> bool:
        """True if the memory is global, or belongs to the current project or its workspace."""
        return memory.is_checked_in or memory.fields.get("project", "") in self.scopes

    @cached_property
    def place(self) -> Place:
        """The current project, described as `evaluate_rules` needs it."""
        from claude_memory.core.holding import Place

        return Place(self.scopes, self.is_excluded, self._project_matches_tags)

    def place_of_project(self, project: str) -> Place:
        """Return another project as `evaluate_rules` needs it. Only its names are known, not its stack or workspace."""
        from claude_memory.core.holding import Place

        known = known_projects.load()
        return Place([project, *known.all_names(known.current_name(project))], self.is_excluded)

    def _project_matches_tags(self, record: Pattern) -> bool:
        """True if the current project has the name and the technology stack that a global record's tags ask for."""
        from claude_memory.core import stacks

        required_name = stacks.tagged_project_name(record)
        if required_name and required_name not in self._project_base_names():
            return False

        stack_tags = frozenset(stacks.tagged_stacks(record))
        if not stack_tags or not self.checkout:
            return True
        if stack_tags not in self._stack_use_cache:
            self._stack_use_cache[stack_tags] = stacks.project_uses_any(self.checkout.root, set(stack_tags))
        return self._stack_use_cache[stack_tags]

    def _project_base_names(self) -> set[str]:
        """Return the last part of the current project's folder and of each of its names, in lower case.

        Other tools name a project after its folder, and not after its remote.
        """
        if not self.project_key:
            return set()
        names = [self.project_folder, *known_projects.load().all_names(self.project_key)]
        return {os.path.basename(name).lower() for name in names}

    # Sources: the files that hold patterns and rules

    @property
    def sources(self) -> list[Source]:
        """The files that hold the records which apply here: patterns.jsonl, followed by the rules files."""
        return [Source(PATTERNS_SOURCE, self.patterns_file), *self.rules_sources]

    @cached_property
    def rules_sources(self) -> list[Source]:
        """The user's rules file, followed by the rules file of each repository in the current workspace."""
        sources = [Source(RULES_SOURCE, self.rules_file)]
        for checkout in self.workspace_checkouts:
            if not checkout.holds_personal_rules_file:
                sources.append(Source(checkout.rules_file, checkout.rules_file, checkout.root))
        return sources

    @property
    def block_sources(self) -> list[Source]:
        """The rules files whose blocks a session here loads: the user's, and the current repository's."""
        return [
            source
            for source in self.rules_sources
            if self.rule_location_of(source.name) is not RuleLocation.OTHER_REPOSITORY
        ]

    def rule_location_of(self, source_name: str) -> RuleLocation:
        """Return whose file a source is: the user's, the current repository's, or another repository's."""
        if source_name in (PATTERNS_SOURCE, RULES_SOURCE):
            return RuleLocation.USER_FILE
        if self.checkout and source_name == self.checkout.rules_file:
            return RuleLocation.THIS_REPOSITORY
        return RuleLocation.OTHER_REPOSITORY


def _find_checkouts_by_key(folders: list[str]) -> dict[str, Checkout]:
    """Return the repository of each folder, by its project key. Folders that are in no repository are skipped."""
    checkouts = {}
    for folder in folders:
        checkout = projects.find_checkout(os.path.expanduser(folder))
        if checkout:
            checkouts[checkout.key] = checkout
    return checkouts
