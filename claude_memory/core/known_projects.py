"""projects.json: which remote each checkout on this machine had, and what each project was called before.

A project's key is its remote's name, or without a remote its path. A repository's id (`Checkout.repository_id`)
distinguishes a repository whose remote changed from a different repository that was put in the same folder.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable

from claude_memory.core import files, places, remotes
from claude_memory.light_typing import NamedTuple

FILE_NAME = "projects.json"

# Ends the key of a new clone whose remote an earlier release took for a former name of another project.
_NEW_CLONE_SUFFIX = "#2"


class RecordedCheckout(NamedTuple):
    """A main working tree, as it was last seen."""

    remote: str  # as it is spelled in that checkout
    repository_id: str  # see `Checkout.repository_id`
    name: str = ""  # its project's name. Earlier releases recorded none


class RemoteChange(NamedTuple):
    """A checkout has changed its remote, so what was learned in it must move to another project."""

    path: str
    old_project: str  # the key of the project that it left
    new_project: str  # the key of the project that it joined
    was_only_checkout: bool  # no other checkout on this machine belongs to the old project
    former_path: str = ""  # its former path, if its folder has moved too
    is_replaced: bool = False  # a new repository stands in the folder, so nothing moves, and the user is notified


class KnownProjects:
    """The contents of projects.json."""

    def __init__(self, data: bytes | None) -> None:
        """Parse the bytes of projects.json. A missing or damaged file counts as empty."""
        self.checkouts: dict[str, RecordedCheckout] = {}  # by path
        self.renamed: dict[str, str] = {}  # from a project's former name to its next name
        self.remote_changes: list[RemoteChange] = []  # those that have not been carried out yet
        # By old project and then by new project: the ids of patterns that may have been learned in the moved checkout.
        self.unassigned_pattern_ids: dict[str, dict[str, list[str]]] = {}
        try:
            stored = json.loads(data or b"{}")
            stored_checkouts = stored.get("checkouts", {}).items()
            checkouts = {folder: RecordedCheckout(*map(str, fields[:3])) for folder, fields in stored_checkouts}
            renamed = {old_name: str(new_name) for old_name, new_name in stored.get("renamed", {}).items()}
            remote_changes = [RemoteChange(*fields) for fields in stored.get("departures", ())]
            unsorted = dict(stored.get("unsorted", {}))
        except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
            return  # Each checkout is recorded again when it is next used.

        self.checkouts = checkouts
        self.renamed = renamed
        self.remote_changes = remote_changes
        self.unassigned_pattern_ids = unsorted

    def serialize(self) -> bytes:
        """Return the bytes to write to projects.json."""
        document: dict[str, object] = {"checkouts": self.checkouts, "renamed": self.renamed}
        if self.remote_changes:
            document["departures"] = self.remote_changes
        if self.unassigned_pattern_ids:
            document["unsorted"] = self.unassigned_pattern_ids
        return json.dumps(document, indent=1).encode() + b"\n"

    def key_of(self, checkout: RecordedCheckout) -> str:
        """Return the current key of the project that a recorded checkout belongs to."""
        return self.current_name(checkout.name or checkout.remote)

    def current_name(self, name: str) -> str:
        """Return a project's current name, by following its renames from this name."""
        chain = [name]
        while True:
            next_name = self.renamed.get(chain[-1])
            if not next_name:
                return chain[-1]
            if next_name in chain:
                # Two machines renamed the project in opposite directions. Both pick the same name from the cycle.
                return min(chain[chain.index(next_name) :])
            chain.append(next_name)

    def all_names(self, key: str) -> list[str]:
        """Return a project's key, followed by each former name under which its records may still be stored."""
        former_names = [name for name in self.renamed if name != key and self.current_name(name) == key]
        return [key, *former_names]

    def folders(self, key: str) -> list[str]:
        """Return the folders in which a project is, or once was, on this machine."""
        recorded_folders = [folder for folder, checkout in self.checkouts.items() if self.key_of(checkout) == key]
        folders_from_names = map(strip_repository_id, self.all_names(key))
        candidates = dict.fromkeys([*reversed(recorded_folders), *folders_from_names])
        return [folder for folder in candidates if os.path.isabs(folder)]

    def is_recorded(self, folder: str, remote: str, repository_id: str) -> bool:
        """True if the checkout in this folder is already recorded, with a project's name and this remote and id."""
        recorded = self.checkouts.get(folder)
        if not recorded or not recorded.name:
            return False
        return recorded.remote == remote and recorded.repository_id == repository_id

    def key_for_checkout(self, folder: str, remote: str, repository_id: str, resolve_remote: Callable[[], str]) -> str:
        """Return the project key for a checkout, whether or not it is recorded.

        `resolve_remote` returns the remote's name with aliases resolved. It is slow, so it is called only if needed.
        """
        recorded = self.checkouts.get(folder)
        if recorded and recorded.repository_id == repository_id and remote in ("", recorded.remote):
            return self.key_of(recorded)

        if remote:
            resolved_remote = resolve_remote()
            if resolved_remote:
                return self.current_name(self._project_name_for_remote(folder, resolved_remote, repository_id))

        # Without a remote the key is the path, unless that already means a repository that stood here before.
        if recorded:
            return self.current_name(f"{folder}#{repository_id}")
        return self.current_name(folder)

    def _project_name_for_remote(self, folder: str, remote: str, repository_id: str) -> str:
        """Return the project name for a checkout of this remote: the remote's name, with "#2" if that is taken.

        It is taken if it is a former name of another project, to which this checkout does not belong.
        """
        current_name = self.current_name(remote)
        if current_name == remote:
            return remote
        recorded = self.checkouts.get(folder)
        if recorded and recorded.repository_id == repository_id and self.key_of(recorded) == current_name:
            return remote
        return remote + _NEW_CLONE_SUFFIX

    def _find_former_folder(self, repository_id: str) -> str:
        """Return the folder in which this repository is recorded, if that folder no longer exists. Otherwise ""."""
        for folder, checkout in self.checkouts.items():
            if checkout.repository_id == repository_id and not os.path.isdir(folder):
                return folder
        return ""

    def record_checkout(self, folder: str, remote: str, repository_id: str, resolved_remote: str) -> None:
        """Record a checkout's remote and project.

        If its remote has changed, queue a move of what was learned in it. The old project is not renamed.
        """
        if resolved_remote and remote not in (resolved_remote, remotes.IN_INCLUDED_CONFIG):
            self.renamed.setdefault(remote, resolved_remote)  # Records may be stored under the alias.

        previous = self.checkouts.get(folder)
        former_folder = ""
        if not previous:
            former_folder = self._find_former_folder(repository_id)
            previous = self.checkouts.pop(former_folder, None)

        # The key that this repository has while it has no remote.
        path_key = folder
        if previous and previous.repository_id != repository_id:
            path_key = f"{folder}#{repository_id}"
            if resolved_remote:
                self._queue_notice_if_replaced(folder, previous, self.current_name(resolved_remote))

        project_name = path_key
        if resolved_remote:
            project_name = self._project_name_for_remote(folder, resolved_remote, repository_id)

        if previous and previous.repository_id == repository_id:
            if f"{folder}#{repository_id}" in self.renamed:
                path_key = f"{folder}#{repository_id}"
            old_key = self.key_of(previous)
            if not previous.name and previous.remote == remote:
                # An earlier release went on filing a checkout's lessons under the remote that it had left.
                old_key = self.current_name(path_key)
            self._queue_move_if_project_changed(folder, old_key, self.current_name(project_name), former_folder)

        if path_key != project_name:
            self.renamed[path_key] = project_name
        self.checkouts[folder] = RecordedCheckout(remote, repository_id, project_name)

    def _queue_notice_if_replaced(self, folder: str, previous: RecordedCheckout, new_key: str) -> None:
        """Queue a notice for the user if a repository of another project now stands in a recorded folder."""
        old_key = self.key_of(previous)
        if old_key != new_key:
            self.remote_changes.append(
                RemoteChange(folder, old_key, new_key, was_only_checkout=False, is_replaced=True)
            )

    def _queue_move_if_project_changed(self, folder: str, old_key: str, new_key: str, former_folder: str) -> None:
        """Queue a move of a checkout's patterns from its old project to its new one, if it has changed its remote."""
        if old_key == new_key or os.path.isabs(old_key):
            return

        keys_of_other_checkouts = set()
        for other_folder, checkout in self.checkouts.items():
            if other_folder != folder and os.path.isdir(other_folder):
                keys_of_other_checkouts.add(self.key_of(checkout))
        was_only_checkout = old_key not in keys_of_other_checkouts
        self.remote_changes.append(RemoteChange(folder, old_key, new_key, was_only_checkout, former_folder))


# The fingerprint of projects.json when it was last loaded, and its contents then.
_cache = files.MISSING_FILE_FINGERPRINT, KnownProjects(None)


def strip_repository_id(key: str) -> str:
    """Return a project key without the "#123" that distinguishes two repositories at the same path."""
    return re.sub(r"#\d+$", "", key)


def file_path() -> str:
    """Return the path of projects.json."""
    return os.path.join(places.store_folder(), FILE_NAME)


def load() -> KnownProjects:
    """Return the contents of projects.json, cached until the file changes. Callers must not modify the result."""
    global _cache
    cached_fingerprint, known_projects = _cache
    fingerprint = files.fingerprint(file_path())
    if fingerprint != cached_fingerprint:
        known_projects = KnownProjects(files.read(file_path()))
        _cache = fingerprint, known_projects
    return known_projects
