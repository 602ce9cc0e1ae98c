"""What a guard needs to know besides the call: the project, its files, and what the session has done."""

from __future__ import annotations

import os

from claude_memory.core import projects
from claude_memory.core.reach import Reach
from claude_memory.guards.repository import GitStatus, Repository, read_source_file
from claude_memory.guards.required_checks import RequiredChecks
from claude_memory.guards.user_requests import UserRequest
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.session import FactLog, GuardState, digest
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_USUAL_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")


class GuardContext:
    """The project and its files as they are on disk now, in a session in which the user has asked for nothing.

    Subclasses take the user's requests from a live session, or everything from a past transcript.
    """

    def __init__(self, root: str | None, state: GuardState | None = None) -> None:
        self.root = root  # the folder of the project whose guards are judged
        self.session_root = root  # the folder of the project that the session works in
        self.is_call_project = True  # False if the call only enters this project, or is made in one nested in it
        self.client_folders: list[str] = []  # where the client keeps its plans and notes
        self.state = state or GuardState(FactLog(), FactLog())
        self.required_checks = RequiredChecks(self.state)
        # What files held before a call that has already changed them. None means that the file did not exist.
        self.texts_before_call: dict[str, str | None] = {}
        self._resolved_paths: dict[tuple[str, str | None], _ResolvedPath] = {}
        self._repository_by_root: dict[str, Repository] = {}
        self._status_by_root_and_pathspecs: dict[tuple[str, ...], GitStatus] = {}
        self._is_ignored_by_path: dict[str, bool] = {}

    def branch(self, folder: str) -> str:
        """Return the git branch that is checked out in the folder, or "" outside a repository."""
        checkout = projects.find_checkout(folder)
        if not checkout:
            return ""
        return checkout.branch

    def exists(self, path: str) -> bool:
        """True if the file exists before the call that is being judged."""
        if path in self.texts_before_call:
            return self.texts_before_call[path] is not None
        return os.path.lexists(path)

    def read_text(self, path: str) -> str:
        """Return the text that a file holds before the call, or "" if it is missing, unreadable or too large."""
        if path in self.texts_before_call:
            return self.texts_before_call[path] or ""
        return read_source_file(path) or ""

    def text_digest(self, path: str) -> str:
        """Return a checksum of what the file holds before the call, which differs for an empty and a missing one."""
        return digest(f"{self.exists(path)} {self.read_text(path)}")

    def expand_wildcards(self, path: str) -> list[str]:
        """Return the path as written and, if it has wildcards, the files that a shell would put in its place."""
        if not set(path) & set("*?["):
            return [path]

        import glob

        return [path, *glob.glob(path)]

    def user_asked_for(self, request: UserRequest) -> bool:
        """True if the user made the request in this turn. With no session, they have made none."""
        return False

    # What git knows

    def repository(self, path: str) -> Repository | None:
        """Return the git repository that holds the file or folder, or None if it is in none."""
        checkout = projects.find_checkout(path)
        if not checkout:
            return None
        return self._repository_by_root.setdefault(checkout.root, Repository(checkout))

    @property
    def has_git_timed_out(self) -> bool:
        return any(repository.has_timed_out for repository in self._repository_by_root.values())

    def is_committed(self, path: str) -> bool:
        """True if the file is in its repository's latest commit. Raise TimeoutError if git is too slow to say."""
        if self.texts_before_call.get(path, "") is None:
            return False  # The call that made the file may have committed it too.
        repository = self.repository(path)
        if not repository:
            return False
        is_committed = repository.is_committed(path)
        if is_committed is None:
            raise TimeoutError
        return is_committed

    def without_ignored(self, paths: list[str]) -> list[str]:
        """Return those of the project's paths that git does not ignore."""
        new_paths = [path for path in paths if path not in self._is_ignored_by_path]
        if new_paths and self.root:
            repository = self.repository(self.root)
            if repository:
                ignored_paths = repository.ignored_among(new_paths)
                self._is_ignored_by_path |= {path: path in ignored_paths for path in new_paths}
        return [path for path in paths if not self._is_ignored_by_path.get(path)]

    def status(self, folder: str, pathspecs: list[str] | None = None) -> GitStatus:
        """Return the uncommitted changes of the folder's repository. There are none if git can't say."""
        repository = self.repository(folder)
        if not repository:
            return GitStatus("", [], [], [])

        # A commit's files and the branch's changes both need it, for each guard.
        key = (repository.checkout.root, *(pathspecs or ()))
        if key not in self._status_by_root_and_pathspecs:
            self._status_by_root_and_pathspecs[key] = repository.status(pathspecs) or GitStatus("", [], [], [])
        return self._status_by_root_and_pathspecs[key]

    def paths_changed_on_branch(self, folder: str) -> list[str]:
        """Return the files that the current branch has written, committed or not. Raise TimeoutError if git is slow."""
        repository = self.repository(folder)
        if not repository:
            return []
        paths = [*self.status(folder).changed_paths, *(repository.paths_committed_on_branch() or ())]
        if repository.has_timed_out:
            raise TimeoutError
        return list(filter(os.path.lexists, paths))

    def unpushed_paths(self, folder: str, revisions: list[str]) -> list[str]:
        """Return the files of the commits that pushing these revisions would send."""
        repository = self.repository(folder)
        if not repository or not revisions:
            return []
        return repository.unpushed_paths(revisions) or []

    def default_push_branch(self, folder: str) -> str | None:
        """Return the branch to which git's settings send a bare `git push`, if they name one."""
        repository = self.repository(folder)
        if not repository:
            return None
        return repository.default_push_branch()

    def local_branches(self, folder: str) -> list[str]:
        repository = self.repository(folder)
        if not repository:
            return []
        return repository.local_branches()

    # Where guards apply

    def guard_covers(self, guard: Guard, path: str, *, is_project_scoped: bool) -> bool:
        """True if the path matches the guard's `paths` and its rule's reach. A local guard covers only its project."""
        if is_project_scoped:
            path_forms = self.paths_in_project(path)
        else:
            path_forms = self.paths_for_matching(path)
        if os.path.isdir(path):
            # Removing or searching a folder does so to what is in it, for which a file named "-" stands.
            path_forms += [f"{form}/-" for form in path_forms]

        reach = self.reach_at(Reach.from_guard(guard), path)
        forms_within_reach = [form for form in path_forms if reach.covers(form)]
        if not guard.get("paths"):
            return bool(forms_within_reach)
        return any(globs.matches_path(guard["paths"], form) for form in forms_within_reach)

    def project_guards_apply_in(self, folder: str, *, include_scratch: bool) -> bool:
        """True if the project's guards apply to a command that runs in the folder.

        They do inside the project. For a call made in the project, they also do in a folder that is in no repository.
        """
        if not self.root or projects.is_within(os.path.realpath(folder), os.path.realpath(self.root)):
            return True
        if not self.is_call_project or projects.find_checkout(folder):
            return False
        return include_scratch or not self.is_scratch(folder)

    def reach_covers_any(self, reach: Reach, folders: list[str]) -> bool:
        """True if a rule's reach covers a command that acts in any of these folders."""
        folder_reach = reach.reduced_to_folders(self.root or "")
        for folder in folders:
            reach_there = self.reach_at(folder_reach, folder)
            for folder_path in self.paths_for_matching(folder):
                # A reach covers files, so a folder is tested as a file named "-" in it.
                if reach_there.covers(f"{folder_path}/-".removeprefix("./")):
                    return True
        return False

    def reach_at(self, reach: Reach, path: str) -> Reach:
        """Return the reach as it applies to the path: without its holes, if the path lies outside the project.

        A hole is in the project, so it does not extend to a folder of the same name elsewhere.
        """
        if reach.holes and self.root and not self.paths_in_project(path):
            return reach._replace(holes=())
        return reach

    def is_scratch(self, path: str) -> bool:
        """True if the path is in the client's own folders or in a temporary folder.

        The user's home and the session's project don't count as temporary, wherever they lie.
        """
        real_path = os.path.realpath(path)
        if _is_within_any(real_path, *self.client_folders):
            return True
        if not _is_within_any(real_path, *_USUAL_TEMPORARY_FOLDERS, os.environ.get("TMPDIR"), os.environ.get("TEMP")):
            return False
        return not _is_within_any(real_path, self.session_root, os.path.expanduser("~"))

    def paths_in_project(self, path: str) -> list[str]:
        """Return the path relative to the project's root, both as named and where a link leads. [] if it is outside."""
        return _unique_with_forward_slashes(self._resolve(path).project_forms)

    def paths_for_matching(self, path: str) -> list[str]:
        """Return the forms of a path that globs are matched against: from the project's root, else from the disk's."""
        project_paths = self.paths_in_project(path)
        if project_paths:
            return project_paths

        from_disk_root = [os.path.splitdrive(form)[1].lstrip(os.sep) for form in self._resolve(path).absolute_forms]
        return _unique_with_forward_slashes(from_disk_root)

    def _resolve(self, path: str) -> _ResolvedPath:
        """Return the path's absolute and project-relative forms, working them out only the first time."""
        key = (path, self.root)  # A replay moves from one project to another.
        if key not in self._resolved_paths:
            self._resolved_paths[key] = _ResolvedPath(path, self.root)
        return self._resolved_paths[key]


class _ResolvedPath:
    def __init__(self, path: str, project_root: str | None) -> None:
        """Resolve a path as it was named and as where a symbolic link leads, both absolutely and within the project."""
        folder, name = os.path.split(os.path.normpath(path))
        self.absolute_forms = [os.path.join(os.path.realpath(folder), name), os.path.realpath(path)]

        self.project_forms: list[str] = []
        if project_root:
            real_root = os.path.realpath(project_root)
            for absolute_form in self.absolute_forms:
                if projects.is_within(absolute_form, real_root):
                    self.project_forms.append(os.path.relpath(absolute_form, real_root))


def _is_within_any(real_path: str, *folders: str | None) -> bool:
    """True if the path lies in any of the folders. A folder that is None or empty is ignored."""
    return any(projects.is_within(real_path, os.path.realpath(folder)) for folder in folders if folder)


def _unique_with_forward_slashes(paths: list[str]) -> list[str]:
    return [path.replace(os.sep, "/") for path in dict.fromkeys(paths)]
