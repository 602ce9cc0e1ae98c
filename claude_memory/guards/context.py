"""What a guard needs to know besides the call: the project, its files, and what the session has done."""

from __future__ import annotations

import os

from claude_memory.core import files, projects
from claude_memory.core.errors import Unusable
from claude_memory.core.reach import Reach
from claude_memory.guards.required_checks import RequiredChecks
from claude_memory.guards.user_requests import UserRequest
from claude_memory.store.session import FactLog, GuardState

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
        self.state = state or GuardState(FactLog())
        self.required_checks = RequiredChecks(self.state)
        self._resolved_paths: dict[str, _ResolvedPath] = {}

    def branch(self, folder: str) -> str:
        """Return the git branch that is checked out in the folder, or "" outside a repository."""
        checkout = projects.find_checkout(folder)
        if not checkout:
            return ""
        return checkout.branch

    def exists(self, path: str) -> bool:
        """True if the file exists before the call that is being judged."""
        return os.path.lexists(path)

    def read_text(self, path: str) -> str:
        """Return the text that a file holds before the call, or "" if it is missing, unreadable or too large."""
        if not os.path.isfile(path):
            return ""
        try:
            data = files.read(path, files.MAX_GUARDED_FILE_BYTES) or b""
        except (OSError, Unusable):
            return ""
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def user_asked_for(self, request: UserRequest) -> bool:
        """True if the user made the request in this turn. With no session, they have made none."""
        return False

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
        if path not in self._resolved_paths:
            self._resolved_paths[path] = _ResolvedPath(path, self.root)
        return self._resolved_paths[path]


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
