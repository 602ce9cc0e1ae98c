"""What has been found in a command line, whichever shell it is for."""

from __future__ import annotations

import os
import posixpath
import re
from functools import cached_property

from claude_memory.guards.shell import wrappers
from claude_memory.guards.shell.acts import CommandAct, program

_MAX_LAYERS = 8
_CHANGES_FOLDER = ("cd", "pushd", "set-location", "push-location", "sl", "chdir")
_MESSAGE_ELSEWHERE = frozenset(("--file", "--no-edit", "--reuse-message", "--fixup", "--body-file", "--fill"))
_NEW_BRANCH = ("-b", "-B", "--create", "--force-create")


class Invocation:
    """One program's run. A wrapped command has one for each layer: `sudo npx tsc` gives three."""

    def __init__(
        self, words: list[str], prefix: list[str], line: CommandLine, after: Succeeded, decisive: bool
    ) -> None:
        self.words = words
        self.prefix = prefix  # the assignments and wrappers before it
        self.after = after  # what must have succeeded for this to run
        self.decisive = decisive  # whether the whole line's success means that this succeeded
        self.position = line.position
        self.branch = line.branch
        self.inputs: list[str] = []  # heredocs, and what is known to be piped in
        self._shell_folder = line.folder

    @cached_property
    def act(self) -> CommandAct:
        return CommandAct(self.words)

    @cached_property
    def place(self) -> str:
        """Its folder as written, variables and all."""
        place = self._shell_folder
        for folder in self.act.git_folders:
            place = joined(place, folder)
        return place

    @property
    def folder(self) -> str:
        return "" if "$" in self.place or "`" in self.place else self.place

    @property
    def texts(self) -> list[str]:
        values = [value for values in self.act.options.values() for value in values]
        # git makes one message of several, and a later part is no subject line.
        parts = self.act.options.get("--message", [])
        others = [text for text in (*self.words[1:], *values) if text not in parts]
        return list(dict.fromkeys([*others, *(["\n\n".join(parts)] if parts else []), *self.inputs]))

    @property
    def messages(self) -> list[str]:
        return [text for name in ("--message", "--body") for text in self.act.options.get(name, ())]

    @property
    def message_files(self) -> list[str]:
        names = ("--file", "--body-file") if self.act.command[0] in ("git", "gh") else ()
        return [joined(self.place, path) for name in names for path in self.act.options.get(name, [])]

    @property
    def has_unseen_message(self) -> bool:
        """Whether its message comes from a file, a variable or an earlier commit."""
        options = self.act.options
        is_elsewhere = self.act.command[0] in ("git", "gh") and not _MESSAGE_ELSEWHERE.isdisjoint(options)
        return (is_elsewhere and not self.inputs) or any(
            re.fullmatch(r"\$(?:\w+|\{\w+\}|\(.*\))", one) for one in self.messages
        )

    @property
    def output(self) -> str:
        """What it prints, if the line itself says."""
        name, arguments = self.words[0].lower(), self.words[1:]
        if name in ("echo", "write-output"):
            return _echoed(arguments)
        if name == "printf" and arguments:
            return _printed(arguments[0], arguments[1:])
        return "\n".join(self.inputs) if name in ("cat", "tee") else ""


Succeeded = tuple[Invocation, ...]


class Write:
    def __init__(self, path: str, position: int, content: str = "", removes: bool = False) -> None:
        self.path = path
        self.position = position
        self.content = content
        self.removes = removes
        self.moved_from = ""
        self.replaces = False  # all that the file held
        self.in_place = False  # it changes a file, and never creates one


class CommandLine:
    def __init__(self) -> None:
        self.invocations: list[Invocation] = []
        self.redirects: list[Write] = []
        self.piped: set[int] = set()  # the positions of commands that read from a pipe
        self.is_complete = True
        self.position = 0
        self.folder = ""
        self.branch = ""

    def run(self, words: list[str], assignments: list[str], after: Succeeded, decisive: bool) -> list[Invocation]:
        """Records a simple command, and returns its layers, outermost first."""
        self.position += 1
        layers: list[Invocation] = []
        prefix = assignments
        while words and len(layers) < _MAX_LAYERS:
            words = [program(words[0]), *words[1:]]
            layers.append(Invocation(words, prefix, self, after, decisive))
            inner = wrappers.wrapped(words)
            prefix, words = prefix + words[: len(words) - len(inner)], inner
        self.invocations += layers
        if layers:
            self._follow(layers[-1])
        return layers

    def output(self) -> str:
        """Of the latest command."""
        return self.invocations[-1].output if self.invocations else ""

    def feed(self, text: str) -> None:
        """Gives the latest command its input."""
        for found in self.invocations[-_MAX_LAYERS:]:
            if text and found.position == self.position:
                found.inputs.append(text)

    def redirect(self, path: str, replaces: bool = False) -> None:
        """Sends the latest command's output to a file."""
        self.redirects.append(Write(joined(self.folder, path), self.position, self.output()))
        self.redirects[-1].replaces = replaces

    def _follow(self, found: Invocation) -> None:
        name = found.words[0].lower()
        if name in _CHANGES_FOLDER:
            target = found.act.operands[0] if found.act.operands else "~"
            self.folder = "" if target == "-" else joined(self.folder, target)
        elif name in ("popd", "pop-location"):
            self.folder = ""
        elif name == "git" and found.act.name in ("git checkout", "git switch"):
            self.branch = _branch_after(found.act, self.branch)


def joined(folder: str, path: str) -> str:
    if path.startswith(("$HOME/", "${HOME}/")):
        path = "~/" + path.partition("/")[2]
    if path == "~" or path.startswith("~/"):
        return os.path.expanduser(path)
    return path if path[1:3] == ":/" else posixpath.join(folder, path)


def _branch_after(act: CommandAct, before: str) -> str:
    created = [name for option in _NEW_BRANCH for name in act.options.get(option, [])]
    if created:
        return created[0]
    if len(act.operands) != 1 or act.options.keys() & {"--", "--ours", "--theirs", "-p"}:
        return before
    name = act.operands[0]
    is_file = name.startswith(".") or name.endswith("/") or posixpath.splitext(name)[1][1:].isalpha()
    if is_file and act.name == "git checkout":
        return before
    return "" if name == "-" else name


def _echoed(arguments: list[str]) -> str:
    if arguments[:1] in (["-e"], ["-ne"], ["-en"]):
        return unescaped(" ".join(arguments[1:]))
    return " ".join(arguments[1:] if arguments[:1] == ["-n"] else arguments)


def _printed(template: str, values: list[str]) -> str:
    first, *pieces = unescaped(template).split("%s")
    filled = "".join(value + piece for value, piece in zip(values, pieces, strict=False))
    return first + filled + "\n".join(values[len(pieces) :])


def unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
