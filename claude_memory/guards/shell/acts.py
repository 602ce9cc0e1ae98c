"""A command's words, read as its program reads them, so that two spellings of one act come out alike."""

from functools import cache

from claude_memory.guards.shell.spellings import ALIASES, GROUPS, NODE_BUILTINS, NODE_MANAGERS, ONE_DASH, OPTIONS

_NEEDS_VALUE, _MAY_HAVE_VALUE = "=", "?"


def program(word: str) -> str:
    """`./bin/tsc.exe` and `tsc@5` are tsc."""
    name = word.replace("\\", "/").rpartition("/")[2]
    name = name.partition("@")[0] or name
    return name[:-4] if name.lower().endswith((".exe", ".cmd", ".bat", ".ps1")) else name


def family(name: str) -> str:
    """`pip3.12` is pip."""
    unnumbered = name.lower().rstrip("0123456789.")
    return unnumbered if unnumbered in ("pip", "python") else name.lower()


class CommandAct:
    def __init__(self, words: list[str]) -> None:
        self.command: list[str] = []  # the program and its subcommands
        self.operands: list[str] = []
        self.options: dict[str, list[str]] = {}  # by their usual name, with their values
        self.followers: dict[str, list[str]] = {}  # the words after options that may or may not take a value
        self.git_folders: list[str] = []
        self._descend(family(program(words[0])))
        self._read(words[1:])
        self._add_what_is_implied()

    @property
    def name(self) -> str:
        return " ".join(self.command)

    @property
    def spelling(self) -> str:
        """The same for every way to write this act."""
        return repr((self.command, sorted(self.options.items()), self.operands))

    def _descend(self, word: str) -> None:
        if self.name == "git":
            self.git_folders = self.options.pop("-C", [])
        name = " ".join([*self.command, word])
        if name not in ALIASES and self._is_script(word):
            self.command.append("run")
        self.command = ALIASES[name].split() if name in ALIASES else [*self.command, word]

    def _is_script(self, word: str) -> bool:
        if self.name == "bun" and word in ("test", "build"):
            return False
        return self.name in ("pnpm", "yarn", "bun") and word not in NODE_BUILTINS

    def _read(self, arguments: list[str]) -> None:
        unread = arguments[::-1]
        while unread:
            word = unread.pop()
            if word == "--":
                self.options[word] = []
                if self.command[0] not in (*NODE_MANAGERS, "cargo"):  # These hand the rest on, still as options.
                    self.operands += reversed(unread)
                    return
            elif word.startswith("-") and word != "-":
                self._read_options(word, unread)
            elif self.name not in GROUPS:
                self.operands.append(word)
            elif not word.startswith("+"):  # `cargo +nightly test`
                self._descend(word)

    def _read_options(self, word: str, unread: list[str]) -> None:
        known = _options_of(tuple(self.command))
        if not self._is_cluster(word):
            spelling, equals, value = word.partition("=")
            self._set(spelling, value if equals else None, unread)
            return
        for at, letter in enumerate(word[1:], 2):
            spelling, rest = "-" + letter, word[at:]
            takes_value = spelling in known and known[spelling][1]
            if takes_value or not rest or (letter.isalpha() and rest.removeprefix("=").isdigit()):
                self._set(spelling, rest.removeprefix("=") or None, unread)
                return
            self._set(spelling, None, [])

    def _is_cluster(self, word: str) -> bool:
        if word.startswith("--") or self.command[0] in ONE_DASH:
            return False
        if self.command[0] in OPTIONS:
            return True
        return (len(word) <= 5 and word[1:].isalpha()) or (word[1].isalpha() and word[2:].isdigit())

    def _set(self, spelling: str, value: str | None, unread: list[str]) -> None:
        name, kind = _options_of(tuple(self.command)).get(spelling, (spelling, ""))
        values = self.options.setdefault(name, [])
        if value is not None:
            values.append(value)
        elif unread and kind == _NEEDS_VALUE:
            values.append(unread.pop())
        elif unread:
            self.followers.setdefault(name, []).append(unread[-1])

    def _add_what_is_implied(self) -> None:
        if self.name == "git push":
            self._read_refspecs()
        elif self.name == "git branch" and "-D" in self.options:
            del self.options["-D"]
            self.options |= {"--delete": [], "--force": []}

    def _read_refspecs(self) -> None:
        for mark, option in (("+", "--force"), (":", "--delete")):
            if any(operand.startswith(mark) for operand in self.operands):
                self.options[option] = []
        # What matters in `HEAD:main` is where it lands.
        self.operands[1:] = [
            refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for refspec in self.operands[1:]
        ]


@cache
def _options_of(command: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """For each spelling, the option's usual name and how it takes a value."""
    inherits = len(command) > 1 and command[:-1] != ("git",)  # git's own options end at the subcommand.
    known = dict(_options_of(command[:-1])) if inherits else {}
    for entry in OPTIONS.get(" ".join(command), "").split():
        kind = entry[-1] if entry[-1] in (_NEEDS_VALUE, _MAY_HAVE_VALUE) else ""
        spellings = entry.removesuffix(kind).split("|")
        known |= dict.fromkeys(spellings, (spellings[0], kind))
    return known
