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

from claude_memory.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from claude_memory.guards.shell.scripts import Scripts
    from claude_memory.guards.snapshots import FileChange

_GLOB = r"[\w.@~+*/-]+"
# Where a script fills in a part of a path: {name}, ${name}, $name or %s.
_PLACEHOLDER = r"\$?\{[^{}]*\}|\$\w+|%[sd]"
_SUFFIX = r"\.[A-Za-z]\w{0,5}"
_PATH_WITH_SUFFIX = r"[\w.@/-]+\.\w+"
_WORD_OR_OPERATOR = r"\w+|[-+*/%<>=!&|#]+"
_MAX_NAMED_PATHS = 300


class Attribution(NamedTuple):
    certain: list[FileChange]  # these may break a rule
    likely: list[FileChange]  # these may be a generator's answer to the script. They only void passes and owe checks


class ScriptText:
    """The scripts of one call, read for the files that they may write."""

    def __init__(self, scripts: Scripts, cwd: str) -> None:
        self._scripts = scripts
        self._folders = [os.path.realpath(os.path.join(cwd, folder)) for folder in scripts.folders]
        self._words = [word.replace("\\", "/") for word in dict.fromkeys([*scripts.written, *scripts.mentioned])]

    def named_paths(self) -> list[str]:
        """Return the files that the script's words would be, if they are paths. git does not list ignored files."""
        words = [word for word in self._words if ("/" in word or "." in word) and "*" not in word]
        return [path for path in self._as_paths(words[:_MAX_NAMED_PATHS]) if not os.path.isdir(path)]

    def likely_targets(self) -> list[str]:
        """Return the files that the script will probably edit, as far as its text shows before it has run."""
        new_files = self._as_paths(word for word in self._scripts.written if re.fullmatch(_PATH_WITH_SUFFIX, word))
        existing_files = [path for path in self.named_paths() if os.path.isfile(path)]
        return list(dict.fromkeys([*existing_files, *new_files, *self._as_paths(self._globs)]))

    def attribute(self, changes: list[FileChange], *, has_head_moved: bool) -> Attribution:
        """Return which of the changes the script made."""
        written_paths = set(self._as_paths(self._scripts.written))
        named_paths = self._named_among({change.path for change in changes})
        comes_first = not self._scripts.follow_a_program
        runs_alone = comes_first and not self._scripts.precede_a_program and not has_head_moved

        attribution = Attribution([], [])
        for change in changes:
            is_removal = comes_first and not change.exists
            if change.path in named_paths and (change.path in written_paths or runs_alone or is_removal):
                attribution.certain.append(change)
                continue

            holds_words = self._holds_changed_words(change)
            names_folder = self._names_folder_of(change.path)
            has_glob = self._has_glob_for(change.path)
            if change.path in named_paths:
                is_certain = holds_words  # Beside a generator, the script may only mention what that writes.
            elif named_paths and not has_glob:
                is_certain = runs_alone and names_folder and holds_words
            elif runs_alone:
                is_certain = has_glob or names_folder or holds_words
            elif has_glob or names_folder or os.path.basename(change.path) in self._scripts.text:
                is_certain = holds_words or is_removal
            else:
                is_certain = False

            if is_certain:
                attribution.certain.append(change)
            elif change.path in named_paths or (holds_words and not named_paths):
                attribution.likely.append(change)
        return attribution

    def _named_among(self, changed_paths: set[str]) -> set[str]:
        """Return the paths that a word of the script leads to, or is the end of."""
        named_paths = changed_paths.intersection(self._as_paths(self._words))
        # A name that is the path of one changed file says nothing of other files with that name.
        endings = {
            re.sub(r"^(?:\./|/|\{\w*\}/)+", "", word)
            for word in self._words
            if changed_paths.isdisjoint(self._as_paths([word]))
        }
        return named_paths | {path for path in changed_paths if not endings.isdisjoint(_endings_of(path))}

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
            if re.fullmatch(_SUFFIX, word):
                word = f"*{word}"
            glob = re.sub(_PLACEHOLDER, "*", word).replace("**/", "").lstrip("./")
            is_like_a_path = re.fullmatch(_GLOB, glob) and re.search(r"\.\w|\w/", glob)
            if "*" in glob and is_like_a_path:
                globs.add(glob)
        return globs

    @cached_property
    def _named_folders(self) -> set[str]:
        """What may be folders among the script's words, or before a wildcard in one. It may have removed them."""
        words = {re.split(rf"[^/]*(?:\*|{_PLACEHOLDER})", word)[0] for word in self._words}
        folders = set()
        for script_folder in self._folders:
            candidates = {os.path.normpath(os.path.join(script_folder, word)) for word in words}
            # "/" and ".." hold every file, so they say nothing.
            folders |= {path for path in candidates if not script_folder.startswith(path)}
        return folders


def _without_escapes(text: str) -> str:
    return text.replace("\\n", " ").replace("\\t", " ")


def _endings_of(path: str) -> list[str]:
    """Return `c`, `b/c` and `a/b/c` for `/a/b/c`."""
    parts = path.replace(os.sep, "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
