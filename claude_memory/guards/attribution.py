"""Decides which of the files that changed during a call were changed by the agent's script.

The user, another session, or a formatter or generator in the same line may have changed the others. So a change needs
evidence in the script's text: the script names the file, or it holds the words that changed.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.guards.shell.scripts import Scripts
    from claude_memory.guards.snapshots import FileChange

_PATH_WORD = r"[\w.@~+*/-]+"
_QUOTED_TEXT = r"""'([^'\n]{1,200})'|"([^"\n]{1,200})"|`([^`\n]{1,200})`"""
# Where a script fills in a part of a path: {name}, ${name}, $name or %s.
_PLACEHOLDER = r"\$?\{[^{}]*\}|\$\w+|%[sd]"
_SUFFIX = r"\.[A-Za-z]\w{0,5}"
_PATH_IN_A_FOLDER = r"[\w.@-]+(?:/[\w.@-]+)+\.\w+"
_WORD_OR_OPERATOR = r"\w+|[-+*/%<>=!&|#]+"
_MAX_NAMED_PATHS = 300


class ScriptText:
    """The text of the scripts in one call, read for the files that they may write."""

    def __init__(self, scripts: Scripts, cwd: str) -> None:
        self._scripts = scripts
        self._folders = [os.path.realpath(os.path.join(cwd, folder)) for folder in scripts.folders]
        self._literals = {"".join(groups).replace("\\", "/") for groups in re.findall(_QUOTED_TEXT, scripts.targets)}
        self._words = {*re.findall(_PATH_WORD, _without_escapes(scripts.targets)), *self._literals}

    def named_paths(self) -> list[str]:
        """Return the files that the script's words would be, if they are paths. git does not list ignored files."""
        words = [word for word in self._words if ("/" in word or "." in word) and "*" not in word]
        # Most unquoted words with a dot are code, such as `os.path`.
        words.sort(key=lambda word: (word not in self._literals, "/" not in word, word))
        return [path for path in self._as_paths(words[:_MAX_NAMED_PATHS]) if not os.path.isdir(path)]

    def likely_targets(self) -> list[str]:
        """Return the files that the script will probably edit, as far as its text shows before it has run."""
        new_files = self._as_paths(word for word in self._literals if re.fullmatch(_PATH_IN_A_FOLDER, word))
        existing_files = [path for path in self.named_paths() if os.path.isfile(path)]
        return list(dict.fromkeys([*existing_files, *new_files, *self._as_paths(self._globs)]))

    def own_changes(self, changes: list[FileChange], *, has_head_moved: bool) -> list[FileChange]:
        """Return the changes that the script made."""
        # A name that is the path of one changed file says nothing of other files with that name.
        changed_paths = {change.path for change in changes}
        resolved_words = {word for word in self._words if not changed_paths.isdisjoint(self._as_paths([word]))}
        path_endings = _as_path_endings(self._words - resolved_words)
        named_paths = changed_paths.intersection(self._as_paths(resolved_words))
        named_paths.update(path for path in changed_paths if not path_endings.isdisjoint(_endings_of(path)))

        comes_first = not self._scripts.follow_a_program
        runs_alone = comes_first and not self._scripts.precede_a_program and not has_head_moved

        own_changes = []
        for change in changes:
            is_removal = comes_first and not change.exists
            if change.path in named_paths:
                # After a generator, the script may only have read what that wrote.
                is_own = comes_first or self._holds_changed_words(change)
            elif self._has_glob_for(change.path):
                is_own = runs_alone or is_removal or self._holds_changed_words(change)
            elif named_paths:
                is_own = runs_alone and self._names_folder_of(change.path) and self._holds_changed_words(change)
            elif self._names_folder_of(change.path):
                is_own = runs_alone or is_removal or self._holds_changed_words(change)
            else:
                is_own = self._holds_changed_words(change)
            if is_own:
                own_changes.append(change)
        return own_changes

    def _as_paths(self, words: Iterable[str]) -> list[str]:
        paths = []
        for word in words:
            if "\0" not in word:
                paths += [os.path.normpath(os.path.join(folder, os.path.expanduser(word))) for folder in self._folders]
        return paths

    def _names_folder_of(self, path: str) -> bool:
        return any(path.startswith(os.path.join(folder, "")) for folder in self._named_folders)

    def _has_glob_for(self, path: str) -> bool:
        """True if a glob or a suffix in the script matches the file. A bare one keeps to the folders that are named."""
        for glob in self._globs:
            if fnmatchcase(path.replace(os.sep, "/"), f"*/{glob}"):
                if "/" in glob or self._names_folder_of(path) or not any(map(os.path.isdir, self._named_folders)):
                    return True
        return False

    def _holds_changed_words(self, change: FileChange) -> bool:
        """True if the script holds most of the words that the change added or, if it added none, that it removed."""
        words_before = Counter(re.findall(_WORD_OR_OPERATOR, change.text_before or ""))
        words_after = Counter(re.findall(_WORD_OR_OPERATOR, change.text_after or ""))
        changed_words = set(words_after - words_before) or set(words_before - words_after)
        # Any script holds most punctuation, so that counts only if nothing else changed, as when `>` becomes `>=`.
        changed_words = set(filter(str.isidentifier, changed_words)) or changed_words
        return 2 * len(changed_words & self._all_words) > len(changed_words)

    @cached_property
    def _all_words(self) -> set[str]:
        return set(re.findall(_WORD_OR_OPERATOR, _without_escapes(self._scripts.text)))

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
        """What may be folders among the script's words in quotes or with a slash. It may have removed them."""
        words = [word for word in self._words if word in self._literals or "/" in word]
        folders = set()
        for script_folder in self._folders:
            candidates = {os.path.normpath(os.path.join(script_folder, word)) for word in words}
            # "/" and ".." hold every file, so they say nothing.
            folders |= {path for path in candidates if not script_folder.startswith(path)}
        return folders


def _without_escapes(text: str) -> str:
    return text.replace("\\n", " ").replace("\\t", " ")


def _as_path_endings(words: set[str]) -> set[str]:
    """Return the words as the ends of paths, so without a leading `../`, or the `a/` and `b/` of a patch."""
    endings = {re.sub(r"^(?:[.~]*/)+", "", word) for word in words}
    return endings | {ending[2:] for ending in endings if ending.startswith(("a/", "b/"))}


def _endings_of(path: str) -> list[str]:
    """Return `c`, `b/c` and `a/b/c` for `/a/b/c`."""
    parts = path.replace(os.sep, "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
