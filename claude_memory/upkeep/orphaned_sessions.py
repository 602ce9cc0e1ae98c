"""Finds past sessions whose folder is gone, and offers to relocate those that were work on the current repository."""

import os
import re
import shlex
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from claude_memory.core import projects
from claude_memory.core.known_projects import strip_repository_id
from claude_memory.core.projects import Checkout
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import Entry
from claude_memory.store.index.entries import EVERY_ENTRY, PENDING, EntryFilter
from claude_memory.store.store import Store

# The weights of clues. A folder is offered if it has one strong clue, or two weak ones.
_WEAK = 1
_STRONG = 2

_MAX_ENTRIES_READ_PER_FOLDER = 50
_MAX_COMMITS_READ = 20_000
_GIT_TIMEOUT_SECONDS = 10

_COMMON_BRANCHES = {"", "head", "main", "master", "trunk", "dev", "develop", "development", "staging", "production"}
# A file with such a name is found in unrelated repositories, unless its path is long.
_COMMON_FILE_STEMS = {
    "__init__", "__main__", "app", "cli", "config", "conftest", "globals", "index", "layout", "lib", "main", "mod",
    "models", "page", "server", "settings", "types", "utils", "views",
}  # fmt: skip
_PARTS_IN_LONG_PATH = 4
_MIN_WORDS_IN_DISTINCTIVE_SUBJECT = 4  # "Initial commit" and "Fix a typo" are everywhere.
_SEVERAL_FILES = 3
# The subject of git's or GitHub's merge commit. One of the two groups is the merged branch.
_MERGE_SUBJECT = r"Merge (?:branch '([^']+)'|pull request \S+ from [^/]+/(\S+))"


class FolderClue(NamedTuple):
    """A sign that a folder that is gone was, or was not, a checkout of the current repository."""

    weight: int  # negative if it suggests that the folder was not
    text: str


class GoneFolder(NamedTuple):
    """A folder that no longer exists, and seems to have been a checkout of the current repository."""

    folder: str
    entries: int  # how many diary entries were recorded in it
    evidence: list[str]


class AdoptionOffer(NamedTuple):
    """The folders whose sessions the current repository could adopt."""

    candidates: list[GoneFolder]
    command: str | None  # the `relocate` command that adopts them
    unplaced: int  # how many entries wait for /reflect in other folders that are gone


class _RepositoryFacts:
    """A repository's names, commits, branches and files. Git is asked for each only once, and only when needed."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.lowercase_names = {
            os.path.basename(name).lower() for name in (checkout.main_root, checkout.remote) if name
        }

    def _run_git(self, *arguments: str) -> str:
        """Return what git prints in the repository, or "" if it fails."""
        return self._checkout.git(*arguments, timeout=_GIT_TIMEOUT_SECONDS) or ""

    @cached_property
    def _commit_message_lines(self) -> list[str]:
        log = self._run_git("log", "--all", "--no-show-signature", f"--max-count={_MAX_COMMITS_READ}", "--format=%B")
        return log.split("\n")

    @cached_property
    def commit_subjects(self) -> set[str]:
        """Every line of every commit message as a subject, since a squash commit lists the subjects it replaced."""
        return {_normalize_commit_subject(line) for line in self._commit_message_lines}

    @cached_property
    def branch_names(self) -> set[str]:
        """The names of the local and remote branches, and of the deleted ones that a merge commit still names."""
        refs = self._run_git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
        names = {re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in refs}
        for line in self._commit_message_lines:
            merge = re.match(_MERGE_SUBJECT, line)
            if merge:
                names.add(merge[1] or merge[2])
        return names

    @cached_property
    def tracked_files(self) -> set[str]:
        """The relative paths of the files that git tracks."""
        return set(self._run_git("ls-files", "-z").split("\0")) - {""}


def build_adoption_offer(store: Store) -> AdoptionOffer:
    """Find the deleted folders whose diary entries seem to be about the current repository, and how to adopt them."""
    diary = Diary(store)
    entry_count_by_gone_folder = {}
    for project, (entry_count, _) in diary.count_and_latest_by_project(EVERY_ENTRY).items():
        if _is_gone_folder(store, project):
            entry_count_by_gone_folder[project] = entry_count

    candidates = []
    if entry_count_by_gone_folder and store.checkout and not store.is_excluded(store.folder):
        candidates = _find_candidates(diary, _RepositoryFacts(store.checkout), entry_count_by_gone_folder)
    candidate_folders = [candidate.folder for candidate in candidates]
    other_folders = entry_count_by_gone_folder.keys() - candidate_folders

    command = None
    if candidates:
        command = _format_relocate_command(candidate_folders, other_folders)

    pending_by_project = diary.count_and_latest_by_project(EVERY_ENTRY._replace(states=PENDING))
    pending_elsewhere = sum(count for project, (count, _) in pending_by_project.items() if project in other_folders)
    return AdoptionOffer(candidates, command, pending_elsewhere)


def _is_gone_folder(store: Store, project: str) -> bool:
    """True if a project is named after a folder that no longer exists. One named after a remote is never lost."""
    return os.path.isabs(project) and project not in store.scopes and not os.path.exists(strip_repository_id(project))


def _find_candidates(
    diary: Diary, repository: _RepositoryFacts, entry_count_by_folder: dict[str, int]
) -> list[GoneFolder]:
    """Return the deleted folders with enough clues that they were this repository, those with most entries first."""
    clues_by_folder = {folder: _find_clues(diary, repository, folder) for folder in entry_count_by_folder}
    _add_clues_from_neighbours(repository, clues_by_folder)

    candidates = []
    for folder, clues in clues_by_folder.items():
        if _are_enough_clues(clues):
            candidates.append(GoneFolder(folder, entry_count_by_folder[folder], [clue.text for clue in clues]))
    return sorted(candidates, key=lambda candidate: (-candidate.entries, candidate.folder))


def _find_clues(diary: Diary, repository: _RepositoryFacts, project: str) -> list[FolderClue]:
    """Compare a deleted folder's name and its latest diary entries with the repository, and return the clues."""
    folder = strip_repository_id(project)
    listings = diary.select(EntryFilter(project=project), limit=_MAX_ENTRIES_READ_PER_FOLDER)
    entries = [diary.read(listing.name) for listing in listings if not listing.problem]
    possible_clues = (
        _clue_from_commits(repository, entries),
        _clue_from_edited_files(repository, folder, entries),
        _clue_from_branches(repository, entries),
        _clue_from_folder_name(repository, folder),
    )
    return [clue for clue in possible_clues if clue]


def _are_enough_clues(clues: list[FolderClue]) -> bool:
    """True if the clues' weights add up to at least that of one strong clue."""
    return sum(clue.weight for clue in clues) >= _STRONG


def _add_clues_from_neighbours(repository: _RepositoryFacts, clues_by_folder: dict[str, list[FolderClue]]) -> None:
    """Add a weak clue to each doubtful folder that lay inside or beside a folder that has enough clues.

    A session in which the user only talked leaves few clues of its own.
    """
    sure_folders = [folder for folder, clues in clues_by_folder.items() if _are_enough_clues(clues)]
    # Lying side by side in ~/code means nothing. In `worktrees/shop` it does.
    parents = {os.path.dirname(folder) for folder in sure_folders}
    parents_named_after_repository = {parent for parent in parents if _has_repository_name(repository, parent)}

    for folder in clues_by_folder.keys() - sure_folders:
        if any(projects.is_within(folder, sure_folder) for sure_folder in sure_folders):
            clues_by_folder[folder].append(FolderClue(_WEAK, "it lay inside another of these"))
        elif os.path.dirname(folder) in parents_named_after_repository:
            clues_by_folder[folder].append(FolderClue(_WEAK, "it lay beside another of these"))


def _format_relocate_command(folders: list[str], folders_to_leave: set[str]) -> str:
    """Return the shortest `claude-memory relocate` command that moves `folders` and none of `folders_to_leave`."""
    for folder_to_leave in folders_to_leave:
        if any(projects.is_within(folder_to_leave, folder) for folder in folders):
            return shlex.join(["claude-memory", "relocate", "--exact", *folders])

    # Without --exact, a folder includes the folders inside it.
    outermost_folders = []
    for folder in folders:
        if not any(folder != outer and projects.is_within(folder, outer) for outer in folders):
            outermost_folders.append(folder)
    return shlex.join(["claude-memory", "relocate", *outermost_folders])


def _has_repository_name(repository: _RepositoryFacts, path: str) -> bool:
    """True if the path has the repository's name as a word, as in `shop-2`, `shop.worktrees/fix` or `ws/shop/a`."""
    any_name = "|".join(re.escape(name) for name in repository.lowercase_names)
    letter_or_digit = r"[^\W_]"
    return bool(re.search(rf"(?<!{letter_or_digit})(?:{any_name})(?!{letter_or_digit})", path.lower()))


def _normalize_commit_subject(line: str) -> str:
    """Strip the leading "* " and the trailing " (#123)" that a squash merge adds to a commit's subject."""
    return re.sub(r" \(#\d+\)$", "", line.strip().removeprefix("* "))


def _clue_from_commits(repository: _RepositoryFacts, entries: list[Entry]) -> FolderClue | None:
    """Return a clue if commits that the diary entries record are in the repository.

    A missing commit does not count against the folder, since it may never have been pushed.
    """
    subjects = set()
    for entry in entries:
        for line in entry.lines_of_kind("committed"):
            subject = _normalize_commit_subject(line.text)
            if len(subject.split()) >= _MIN_WORDS_IN_DISTINCTIVE_SUBJECT:
                subjects.add(subject)
    if not subjects:
        return None

    match_count = len(subjects & repository.commit_subjects)
    if not match_count:
        return None
    text = f"{match_count} of {len(subjects)} commits are here"
    if match_count > 1 and match_count >= len(subjects) / 4:
        return FolderClue(_STRONG, text)
    return FolderClue(_WEAK, text)


def _clue_from_edited_files(repository: _RepositoryFacts, folder: str, entries: list[Entry]) -> FolderClue | None:
    """Return a clue for or against a folder, by how many of the files edited there are in the repository."""
    edited_paths: set[PurePath] = set()
    for entry in entries:
        edited_paths.update(PurePath(line.text) for line in entry.lines_of_kind("edited"))
    paths = [path for path in edited_paths if _is_distinctive_path(path)]
    if not paths or not repository.tracked_files:
        return None

    match_count = _count_tracked_paths(repository, folder, paths)
    text = f"{match_count} of {len(paths)} edited files are here"
    if match_count >= len(paths) / 2:
        if match_count >= _SEVERAL_FILES:
            return FolderClue(_STRONG, text)
        return FolderClue(_WEAK, text)
    if match_count >= len(paths) / 5:
        if match_count >= _SEVERAL_FILES:
            return FolderClue(_WEAK, text)
        return None
    if len(paths) >= _SEVERAL_FILES:
        return FolderClue(-_WEAK, f"only {text}")
    return None


def _count_tracked_paths(repository: _RepositoryFacts, folder: str, relative_paths: list[PurePath]) -> int:
    """Return how many of the paths, which are relative to a deleted folder, the repository tracks.

    That folder may have been a subfolder of its repository, so each ending of its path is tried as a prefix.
    """
    folder_parts = PurePath(folder).parts
    counts = []
    for start in range(1, len(folder_parts) + 1):
        prefix = PurePath(*folder_parts[start:])
        tracked_paths = [path for path in relative_paths if (prefix / path).as_posix() in repository.tracked_files]
        counts.append(len(tracked_paths))
    return max(counts)


def _is_distinctive_path(path: PurePath) -> bool:
    """True if a file's path can tell projects apart. Top-level files and those of tools are named alike everywhere."""
    if path.is_absolute() or len(path.parts) < 2 or path.parts[0].startswith("."):
        return False
    if len(path.parts) >= _PARTS_IN_LONG_PATH:
        return True
    stem = path.name.partition(".")[0].lower()
    return stem not in _COMMON_FILE_STEMS


def _clue_from_branches(repository: _RepositoryFacts, entries: list[Entry]) -> FolderClue | None:
    """Return a weak clue if the repository has branches, with uncommon names, that the diary entries record."""
    branches = {entry.branch for entry in entries if entry.branch.lower() not in _COMMON_BRANCHES}
    if not branches:
        return None
    match_count = len(branches & repository.branch_names)
    if not match_count:
        return None
    return FolderClue(_WEAK, f"{match_count} of {len(branches)} branches are here")


def _clue_from_folder_name(repository: _RepositoryFacts, folder: str) -> FolderClue | None:
    """Return a strong clue if the folder has the repository's name, or a weak one if its path contains that name."""
    if os.path.basename(folder).lower() in repository.lowercase_names:
        return FolderClue(_STRONG, "it has this repository's name")
    if _has_repository_name(repository, folder):
        return FolderClue(_WEAK, "its path holds this repository's name")
    return None
