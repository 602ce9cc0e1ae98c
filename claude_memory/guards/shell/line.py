"""The result of parsing a command line, in Bash or PowerShell: a `CommandLine` of `Invocation`s and `Write`s."""

from __future__ import annotations

import os
import posixpath
import re
from functools import cached_property

from claude_memory.guards.shell import wrappers
from claude_memory.guards.shell.acts import CommandAct, program_name

_MAX_INVOCATIONS_PER_COMMAND = 8
_CD_COMMANDS = ("cd", "pushd", "set-location", "push-location", "sl", "chdir")
# With these options, git or gh takes its message from somewhere other than the command line.
_EXTERNAL_MESSAGE_OPTIONS = frozenset(("--file", "--no-edit", "--reuse-message", "--fixup", "--body-file", "--fill"))
_NEW_BRANCH_OPTIONS = ("-b", "-B", "--create", "--force-create")
# With these options, `git checkout` restores files and stays on its branch.
_RESTORE_FILE_OPTIONS = ("--", "--ours", "--theirs", "-p")
_VARIABLE = r"\$(?:(\w+)|\{(\w+)\})"
# $NAME, ${NAME} or $(command).
_SHELL_EXPANSION = r"\$(?:\w+|\{\w+\}|\(.*\))"


class Invocation:
    """One run of one program. A wrapped command has an invocation for each program: `sudo npx tsc` has three."""

    def __init__(
        self, words: list[str], prefix: list[str], line: CommandLine, after: Invocations, *, decides_status: bool
    ) -> None:
        self.program_path = words[0]  # as written
        self.words = [program_name(words[0]), *words[1:]]  # the program's name and its arguments
        self.prefix = prefix  # the variable assignments and wrapper commands before those words
        self.depends_on = after  # the invocations that must have succeeded for this one to run
        self.decides_status = decides_status  # whether the success of the whole line proves that this succeeded
        self.is_fallback_for: Invocations = ()  # those before its `||`, one of which failed if this runs
        self.position = line.position  # the number of its command in the line, from 1
        self.branch = line.branch  # the git branch that the line has switched to by then, if any
        self.inputs: list[str] = []  # heredocs, and any text that is known to be piped in
        self._shell_folder = line.folder

    @cached_property
    def act(self) -> CommandAct:
        """The words, parsed into a program, subcommands, options and operands."""
        return CommandAct(self.words)

    @cached_property
    def folder_as_written(self) -> str:
        """The folder in which the program runs, after any `cd` and `git -C`. It may contain shell variables."""
        folder = self._shell_folder
        for git_folder in self.act.git_folders:
            folder = resolve_shell_path(folder, git_folder)
        return folder

    @property
    def known_folder(self) -> str:
        """The folder in which the program runs, or "" if that depends on a shell variable or a command's output."""
        if "$" in self.folder_as_written or "`" in self.folder_as_written:
            return ""
        return self.folder_as_written

    @property
    def searchable_texts(self) -> list[str]:
        """Every text that the program is given, for content guards to search: arguments, option values and input."""
        arguments = self.words[1:]
        for values in self.act.options.values():
            arguments += values

        # git joins several -m values into one message. Alone, a later value would be mistaken for a subject line.
        message_parts = self.act.options.get("--message", [])
        texts = [argument for argument in arguments if argument not in message_parts]
        if message_parts:
            texts.append("\n\n".join(message_parts))
        return list(dict.fromkeys(texts + self.inputs))

    @property
    def messages(self) -> list[str]:
        """The values of the command's --message and --body options."""
        return self.act.options.get("--message", []) + self.act.options.get("--body", [])

    @property
    def message_files(self) -> list[str]:
        """The paths of the files from which a git or gh command reads its message."""
        if not self._is_git_or_gh:
            return []
        paths = self.act.options.get("--file", []) + self.act.options.get("--body-file", [])
        return [resolve_shell_path(self.folder_as_written, path) for path in paths]

    @property
    def has_unseen_message(self) -> bool:
        """True if the command's message is not in the line, but comes from a file, a variable or an earlier commit."""
        options = self.act.options
        if self._is_git_or_gh and not _EXTERNAL_MESSAGE_OPTIONS.isdisjoint(options) and not self.inputs:
            return True
        return any(re.fullmatch(_SHELL_EXPANSION, message) for message in self.messages)

    @property
    def _is_git_or_gh(self) -> bool:
        return self.act.command[0] in ("git", "gh")

    @property
    def known_output(self) -> str:
        """The text that the program would print, if it is echo, printf, cat or tee. For other programs it is ""."""
        program = self.words[0].lower()
        arguments = self.words[1:]
        if program in ("echo", "write-output"):
            return _simulate_echo(arguments)
        if program == "printf" and arguments:
            return _simulate_printf(arguments[0], arguments[1:])
        if program in ("cat", "tee"):
            return "\n".join(self.inputs)
        return ""


Invocations = tuple[Invocation, ...]


class Write:
    """One file that a command line would create, change or remove."""

    def __init__(
        self,
        path: str,
        position: int,
        content: str = "",
        *,
        removes: bool = False,
        replaces: bool = False,
        in_place: bool = False,
    ) -> None:
        self.path = path
        self.position = position  # the number of the command that writes it, from 1
        self.content = content  # the text that is written, if the line shows it
        self.removes = removes
        self.replaces = replaces  # whether the file's old content is lost, as with `>`
        self.in_place = in_place  # whether it only edits an existing file, as `sed -i` does
        self.moved_from = ""  # the old path, if the file is moved here


class CommandLine:
    """The commands and redirects of a command line. A parser adds them in the order in which they would run."""

    def __init__(self) -> None:
        self.invocations: list[Invocation] = []
        self.redirects: list[Write] = []
        self.input_paths: list[str] = []  # the files that are read with `<`
        self.variables: dict[str, str] = {}  # those that the line has given a known value
        self.piped_positions: set[int] = set()  # the positions of the commands that read from a pipe
        self.is_fully_parsed = True  # False if the parser gave up on a part of the line
        self.position = 0  # the number of the latest command, from 1
        self.folder = ""  # where `cd` has led so far. "" is the folder in which the line starts
        self.branch = ""  # the git branch that the line has switched to so far, if any

    def add_command(
        self, words: list[str], assignments: list[str], after: Invocations, *, decides_status: bool
    ) -> Invocations:
        """Record a simple command. Return an invocation for each wrapper, such as `sudo`, and one for the program."""
        self.position += 1
        invocations: list[Invocation] = []
        prefix = assignments
        while words and len(invocations) < _MAX_INVOCATIONS_PER_COMMAND:
            invocations.append(Invocation(words, prefix, self, after, decides_status=decides_status))
            words = invocations[-1].words

            wrapped_words = wrappers.find_wrapped_command(words)
            prefix = prefix + words[: len(words) - len(wrapped_words)]
            words = wrapped_words

        self.invocations += invocations
        if invocations:
            self._track_folder_and_branch(invocations[-1])
        return tuple(invocations)

    @property
    def innermost_invocations(self) -> list[Invocation]:
        """For each command, the program that its known wrappers run: `tsc` for `sudo npx tsc`."""
        return list({invocation.position: invocation for invocation in self.invocations}.values())

    def expand_variables(self, word: str) -> str:
        """Return the word with the value in place of each variable that the line has set. Others stay as they are."""
        if not self.variables:
            return word
        return re.sub(_VARIABLE, lambda match: self.variables.get(match[1] or match[2], match[0]), word)

    def mark_next_command_as_piped(self) -> None:
        """Record that the next command to be added reads its input from a pipe."""
        self.piped_positions.add(self.position + 1)

    def latest_output(self) -> str:
        """Return the text that the latest command would print, or "" if that is not known."""
        if not self.invocations:
            return ""
        return self.invocations[-1].known_output

    def add_input_to_latest(self, text: str) -> None:
        """Record text as standard input of the latest command and of its wrappers."""
        if not text:
            return
        for invocation in self.invocations[-_MAX_INVOCATIONS_PER_COMMAND:]:
            if invocation.position == self.position:
                invocation.inputs.append(text)

    def redirect_latest_to_file(self, path: str, *, replaces: bool = False) -> None:
        """Record that the latest command's output is written to a file."""
        self.redirects.append(
            Write(resolve_shell_path(self.folder, path), self.position, self.latest_output(), replaces=replaces)
        )

    def _track_folder_and_branch(self, invocation: Invocation) -> None:
        """Update the line's current folder after a `cd`, or its current branch after `git checkout` or `git switch`."""
        program = invocation.words[0].lower()
        if program in _CD_COMMANDS:
            operands = invocation.act.operands or ["~"]
            if operands[0] == "-":
                self.folder = ""
            else:
                self.folder = resolve_shell_path(self.folder, operands[0])
        elif program in ("popd", "pop-location"):
            self.folder = ""
        elif program == "git" and invocation.act.name in ("git checkout", "git switch"):
            self.branch = _branch_after_checkout(invocation.act, self.branch)


def resolve_shell_path(folder: str, path: str) -> str:
    """Resolve a path against a folder as a shell would. `~` and `$HOME/` are expanded, and an absolute path is kept."""
    if path.startswith(("$HOME/", "${HOME}/")):
        path = "~/" + path.partition("/")[2]
    if path == "~" or path.startswith("~/"):
        return os.path.expanduser(path)
    has_drive_letter = path[1:3] == ":/"
    if has_drive_letter:
        return path
    return posixpath.join(folder, path)


def _branch_after_checkout(checkout: CommandAct, current_branch: str) -> str:
    """Return the branch that is current after `git checkout` or `git switch`, or "" if that is not known."""
    for option in _NEW_BRANCH_OPTIONS:
        if checkout.options.get(option):
            return checkout.options[option][0]
    if len(checkout.operands) != 1 or checkout.options.keys() & _RESTORE_FILE_OPTIONS:
        return current_branch

    target = checkout.operands[0]
    has_file_extension = posixpath.splitext(target)[1][1:].isalpha()
    looks_like_path = target.startswith(".") or target.endswith("/") or has_file_extension
    if looks_like_path and checkout.name == "git checkout":
        return current_branch
    if target == "-":
        return ""
    return target


def _simulate_echo(arguments: list[str]) -> str:
    """Return the text that `echo` would print for these arguments, without the final line break."""
    if arguments and arguments[0] in ("-e", "-ne", "-en"):
        return expand_backslash_escapes(" ".join(arguments[1:]))
    if arguments and arguments[0] == "-n":
        return " ".join(arguments[1:])
    return " ".join(arguments)


def _simulate_printf(template: str, values: list[str]) -> str:
    """Return roughly what `printf` would print. Each %s is filled in, and any further values follow, one on a line."""
    output, *texts_after_slots = expand_backslash_escapes(template).split("%s")
    for value, text_after_slot in zip(values, texts_after_slots, strict=False):
        output += value + text_after_slot
    return output + "\n".join(values[len(texts_after_slots) :])


def expand_backslash_escapes(text: str) -> str:
    """Replace the backslash escapes for a line break, a tab and a single quote with those characters."""
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
