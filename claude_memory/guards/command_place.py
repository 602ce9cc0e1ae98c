"""Where one command of a shell line acts: in the folder in which it runs, and on the paths that it names."""

import os
import re
from itertools import pairwise

from claude_memory.core import projects
from claude_memory.core.reach import Reach
from claude_memory.guards.context import GuardContext
from claude_memory.guards.shell.command import Command, Invocation
from claude_memory.guards.shell.line import resolve_shell_path
from claude_memory.guards.shell.spellings import FOLDER_OPTIONS
from claude_memory.text import globs

# What only the shell or `find` can fill in: a variable or `$(...)`, a backtick, `{}`, or a list such as `{a,b}`.
_SHELL_EXPANSION = r"\$[\w{(@*]|`|\{\}|\{[^\s\"']*,[^\s\"']*\}"
# `..`, or an item of a list that starts with `/`, `~` or a variable.
_EXPANSION_LEAVING_FOLDER = r"\.\.|[{,][/~$]"


class CommandPlace:
    """Tells whether one command of a shell line acts in a project, or within a rule's reach."""

    def __init__(self, invocation: Invocation, line: Command, cwd: str, context: GuardContext) -> None:
        self._invocation = invocation
        self._line = line
        self._context = context

        written_folder = _expand_home_and_pwd(invocation.folder_as_written)
        self._is_folder_known = "$" not in written_folder and "`" not in written_folder
        if not self._is_folder_known:
            written_folder = ""
        self._folder = os.path.join(cwd, written_folder)

    def is_in_project(self, *, is_strict_guard: bool) -> bool:
        """True if the command runs where the project's guards apply, or names a path in the project."""
        if self._runs_where_project_guards_apply(is_strict_guard=is_strict_guard):
            return True
        if not self._context.is_call_project:
            return False

        operands = [_expand_home_and_pwd(operand) for operand in self._invocation.act.operands]
        if not self._is_folder_known:
            operands = [operand for operand in operands if os.path.isabs(operand)]
        return any(self._context.paths_in_project(os.path.join(self._folder, operand)) for operand in operands)

    def _runs_where_project_guards_apply(self, *, is_strict_guard: bool) -> bool:
        """True if the command runs in the project, or in a folder outside it that is not a place of its own.

        A repository that the line makes is such a place. For a pause or remind guard, so is any folder that it makes.
        """
        in_new_repository = self._runs_in_new_repository()
        if self._runs_in_mktemp_folder():
            return is_strict_guard and not in_new_repository
        if not self._is_folder_known:
            if in_new_repository and not is_strict_guard:
                return False
        elif self._context.root and not self._is_inside_project():
            if in_new_repository or (not is_strict_guard and self._runs_in_folder_made_by_line()):
                return False
        return self._context.project_guards_apply_in(self._folder, include_scratch=is_strict_guard)

    def _is_inside_project(self) -> bool:
        return bool(self._context.paths_in_project(self._folder))

    def _runs_in_folder_made_by_line(self) -> bool:
        return not os.path.isdir(os.path.normpath(self._folder)) and bool(self._line.find_invocations("mkdir"))

    def mainly_acts_in(self, reach: Reach) -> bool:
        """True if the reach covers any path below the command's folder that it names or, with none, that folder.

        This is the test for a pause or remind guard. `npm --prefix legacy test` acts in legacy/.
        """
        arguments = pairwise(["", *self._arguments()])
        possible_paths = [word for previous_word, word in arguments if "/" in word or previous_word.startswith("-")]
        existing_paths = self._existing_project_paths(possible_paths)
        subfolders = [path for path in existing_paths if projects.is_within(path, self._folder)]

        folders = subfolders or [self._folder]
        return self._context.reach_covers_any(reach, folders) or self._reaches_out_of_hole(reach, folders)

    def touches(self, reach: Reach) -> bool:
        """True if the command's folder, or any path that it names, overlaps the reach.

        This is the test for an ask or deny guard.
        """
        arguments = self._arguments()
        if not self._is_folder_known:
            return self._any_path_overlaps(reach, [word for word in arguments if os.path.isabs(word)])
        if self._context.reach_covers_any(reach, [self._folder]):
            return not self._names_only_paths_in_holes(reach)
        return self._any_path_overlaps(reach, arguments) or self._reaches_out_of_hole(reach, [self._folder])

    def may_touch_after_expansion(self, reach: Reach) -> bool:
        """True if the command may act within the reach once the shell has expanded its variables and lists.

        `web/$NAME` is taken to stay in web/.
        """
        messages = self._invocation.messages
        expandable = [word for word in self._arguments() if re.search(_SHELL_EXPANSION, word) and word not in messages]
        if not self._is_folder_known or any(word.startswith(("$", "`")) for word in expandable):
            return True

        is_covered_but_for_holes = self._context.reach_covers_any(reach.without_holes(), [self._folder])
        if is_covered_but_for_holes and self._may_leave_its_folder(expandable):
            return True

        folders = []
        for word in expandable:
            literal_start = re.split(_SHELL_EXPANSION, word)[0]
            folders.append(os.path.dirname(literal_start) or ".")
        if "xargs" in self._invocation.prefix:
            folders.append(".")
        return self._any_path_overlaps(reach, folders)

    def _reaches_out_of_hole(self, reach: Reach, folders: list[str]) -> bool:
        """True if the reach would cover these folders but for its holes, and the command names a path in no hole."""
        if not self._context.reach_covers_any(reach.without_holes(), folders):
            return False

        words = self._arguments()
        if "find" in self._invocation.prefix:
            # The paths that `find` searches stand before the command that it runs.
            words = [*map(_expand_home_and_pwd, self._invocation.prefix), *words]
        messages = self._invocation.messages
        named_paths = [self._real_path(word) for word in words if word not in messages and _looks_like_path(word)]

        everywhere_but_holes = reach._replace(paths=globs.negated_globs(reach.paths))
        return self._context.reach_covers_any(everywhere_but_holes, named_paths)

    def _names_only_paths_in_holes(self, reach: Reach) -> bool:
        """True if all that the command acts on surely lies in the reach's holes, as in `rm -rf scratch/old`.

        Any word that is not a path into a hole leaves that in doubt.
        """
        act = self._invocation.act
        if not reach.holes or "xargs" in self._invocation.prefix:
            return False

        folders = []
        for option in FOLDER_OPTIONS:
            folders += [_expand_home_and_pwd(value) for value in act.options.get(option, ()) if value]
        operands = [_expand_home_and_pwd(operand) for operand in act.operands]
        if not folders and not operands:
            return False

        arguments = self._arguments()
        if any(re.search(_SHELL_EXPANSION, word) for word in arguments):
            return False
        if not all("/" in operand for operand in operands):
            return False
        # After a subcommand, a word with a slash may be a branch or an image.
        has_subcommand = " " in act.name
        if has_subcommand and len(self._existing_project_paths(operands)) < len(operands):
            return False

        path_words = [*folders, *operands, *filter(_looks_like_path, arguments)]
        everywhere_but_holes = reach._replace(paths=[])
        return not self._context.reach_covers_any(everywhere_but_holes, [self._real_path(word) for word in path_words])

    def _may_leave_its_folder(self, expandable_words: list[str]) -> bool:
        """True if the command may act outside its folder: by `xargs`, `~-`, a list like `{a,~/b}` or a failed `cd`."""
        if "xargs" in self._invocation.prefix or any(word.startswith("~") for word in self._arguments()):
            return True
        if any(re.search(_EXPANSION_LEAVING_FOLDER, word) for word in expandable_words):
            return True
        # The `cd` to a missing folder fails, and the command runs anyway unless `&&` comes before it.
        return not os.path.isdir(self._folder) and not self._invocation.depends_on

    def _any_path_overlaps(self, reach: Reach, words: list[str]) -> bool:
        """True if any of the words, read as a path, contains a part of the reach or lies within the reach."""
        root = os.path.realpath(self._context.root or self._folder)
        if any(reach.has_path_under(self._real_path(word), root) for word in words):
            return True
        return self._context.reach_covers_any(reach, self._existing_project_paths(words))

    def _arguments(self) -> list[str]:
        """Return the command's non-empty arguments, with `-option=value` split in two and $HOME and $PWD expanded."""
        arguments = []
        for word in self._invocation.words[1:]:
            if word.startswith("-"):
                arguments += word.split("=", 1)
            else:
                arguments.append(word)
        return [_expand_home_and_pwd(argument) for argument in arguments if argument]

    def _real_path(self, word: str) -> str:
        """Return the real, absolute path that a word names from the folder in which the command runs."""
        return os.path.realpath(os.path.join(self._folder, word))

    def _existing_project_paths(self, words: list[str]) -> list[str]:
        """Return the paths that the words name, up to any wildcard, if they exist and lie in the project."""
        paths = []
        for word in words:
            path = os.path.normpath(os.path.join(self._folder, globs.prefix_before_wildcards(word)))
            if os.path.exists(path) and self._context.paths_in_project(path):
                paths.append(path)
        return paths

    def _runs_in_mktemp_folder(self) -> bool:
        """True if the command runs in a folder that the same line makes, as in `d=$(mktemp -d); cd $d; ...`."""
        written_folder = self._invocation.folder_as_written
        if "mktemp" in written_folder:
            return True

        variable = re.match(r"\$\{?(\w+)", written_folder)
        if not variable:
            return False
        variable_name = variable[1]
        return bool(re.search(rf"\b{variable_name}=\"?[$`]\(?mktemp", self._line.text))

    def _runs_in_new_repository(self) -> bool:
        """True if the command runs in a repository that a `git init` or `git clone` earlier in the line creates."""
        folder = os.path.normpath(self._invocation.folder_as_written)
        for git_run in (*self._line.find_invocations("git init"), *self._line.find_invocations("git clone")):
            if git_run.position >= self._invocation.position:
                continue
            if projects.is_within(folder, os.path.normpath(_repository_created_by(git_run))):
                return True
        return False


def _repository_created_by(git_run: Invocation) -> str:
    """Return the folder of the repository that a `git init` or `git clone` creates."""
    operands = git_run.act.operands or ["."]
    if git_run.act.name == "git clone" and len(operands) == 1:
        url = operands[0].rstrip("/")
        return resolve_shell_path(git_run.folder_as_written, os.path.basename(url).removesuffix(".git"))
    return resolve_shell_path(git_run.folder_as_written, operands[-1])


def _expand_home_and_pwd(word: str) -> str:
    """Return the word with a leading `~` or `$HOME` replaced by the home folder, and a leading `$PWD` by `.`."""
    word = re.sub(r"^\$\{?PWD\b\}?", ".", word)
    word = re.sub(r"^\$\{?HOME\b\}?", "~", word)
    return os.path.expanduser(word)


def _looks_like_path(word: str) -> bool:
    """True if the word is `..` or has a slash, and so may lead to another folder. URLs and /dev/null don't count."""
    if "://" in word or word == os.devnull:
        return False
    return "/" in word or os.sep in word or word == ".."
