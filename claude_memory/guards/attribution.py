"""Decides which of the files that changed during a call were changed by the agent's script.

The user, another session, or a formatter or generator in the same line may have changed the others. So a change needs
evidence in the script's text: the script names the file, or it holds the words that changed.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from fnmatch import fnmatchcase
from functools import cached_property

from claude_memory.guards.snapshots import FileChange

_PATH_WORD = r"[\w.@~+*/-]+"
_QUOTED_TEXT = r"""'([^'\n]{1,200})'|"([^"\n]{1,200})"|`([^`\n]{1,200})`"""
# Where a script fills in a part of a path: {name}, ${name}, $name or %s.
_PLACEHOLDER = r"\$?\{[^{}]*\}|\$\w+|%[sd]"
_SUFFIX = r"\.[A-Za-z]\w{0,5}"
_MAX_NAMED_PATHS = 300


class ScriptText:
    """The text of the scripts in one call, read for the files that they name."""

    def __init__(self, text: str, folders: list[str]) -> None:
        """`folders` are the absolute paths of the folders in which the scripts run."""
        self._text = text.replace("\\n", " ").replace("\\t", " ")
        self._folders = folders
        self._literals = {"".join(groups).replace("\\", "/") for groups in re.findall(_QUOTED_TEXT, text)}
        self._words = {*re.findall(_PATH_WORD, self._text), *self._literals}

    def named_paths(self) -> list[str]:
        """Return the files that the script's words would be, if they are paths. git does not list ignored files."""
        words = [word for word in self._words if ("/" in word or "." in word) and "*" not in word]
        # Most unquoted words with a dot are code, such as `os.path`.
        words.sort(key=lambda word: (word not in self._literals, "/" not in word, word))
        paths = []
        for word in words[:_MAX_NAMED_PATHS]:
            paths += [os.path.normpath(os.path.join(folder, os.path.expanduser(word))) for folder in self._folders]
        return [path for path in paths if not os.path.isdir(path)]

    def own_changes(self, changes: list[FileChange], *, runs_alone: bool) -> list[FileChange]:
        """Return the changes that the script made. `runs_alone` says that no other program in its line edits files."""
        names_a_changed_file = any(self._names_file(change.path) for change in changes)

        own_changes = []
        for change in changes:
            if self._names_file(change.path) or self._has_glob_for(change.path):
                # The script may only read a file that a generator has just written.
                is_own = runs_alone or not change.exists or self._holds_changed_words(change)
            elif names_a_changed_file:
                is_own = runs_alone and self._names_folder_of(change.path) and self._holds_changed_words(change)
            else:
                is_own = (runs_alone and self._names_folder_of(change.path)) or self._holds_changed_words(change)
            if is_own:
                own_changes.append(change)
        return own_changes

    def _names_file(self, path: str) -> bool:
        return not self._path_endings.isdisjoint(_endings_of(path))

    def _names_folder_of(self, path: str) -> bool:
        return any(path.startswith(os.path.join(folder, "")) for folder in self._named_folders)

    def _has_glob_for(self, path: str) -> bool:
        """True if a glob or a suffix in the script matches the file. A bare one keeps to the folders that are named."""
        for glob in self._globs:
            if fnmatchcase(path.replace(os.sep, "/"), f"*/{glob}"):
                if "/" in glob or not self._named_folders or self._names_folder_of(path):
                    return True
        return False

    def _holds_changed_words(self, change: FileChange) -> bool:
        """True if the script holds most of the words that the change added or, if it added none, that it removed."""
        words_before = Counter(re.findall(r"\w+", change.text_before or ""))
        words_after = Counter(re.findall(r"\w+", change.text_after or ""))
        changed_words = set(words_after - words_before) or set(words_before - words_after)
        return 2 * len(changed_words & self._plain_words) > len(changed_words)

    @cached_property
    def _plain_words(self) -> set[str]:
        return set(re.findall(r"\w+", self._text))

    @cached_property
    def _path_endings(self) -> set[str]:
        """The script's words as the ends of paths, so without a leading `../`, or the `a/` and `b/` of a patch."""
        endings = {re.sub(r"^(?:[.~]*/)+", "", word) for word in self._words}
        return endings | {ending[2:] for ending in endings if ending.startswith(("a/", "b/"))}

    @cached_property
    def _globs(self) -> set[str]:
        globs = set()
        for word in self._words:
            if word in self._literals and re.fullmatch(_SUFFIX, word):
                word = f"*{word}"
            glob = re.sub(_PLACEHOLDER, "*", word).replace("**/", "").lstrip("./")
            is_like_a_path = re.fullmatch(_PATH_WORD, glob) and re.search(r"\.\w|\w/", glob)
            if "*" in glob and is_like_a_path:
                globs.add(glob)
        return globs

    @cached_property
    def _named_folders(self) -> set[str]:
        """The folders that the script names in quotes or with a slash, other than those in which it runs."""
        words = [word for word in self._words if word in self._literals or "/" in word]
        folders = set()
        for script_folder in self._folders:
            candidates = {os.path.normpath(os.path.join(script_folder, word)) for word in words}
            # "/" and ".." hold every file, so they say nothing.
            folders |= {path for path in candidates if not script_folder.startswith(path) and os.path.isdir(path)}
        return folders


def _endings_of(path: str) -> list[str]:
    """Return `c`, `b/c` and `a/b/c` for `/a/b/c`."""
    parts = path.replace(os.sep, "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
