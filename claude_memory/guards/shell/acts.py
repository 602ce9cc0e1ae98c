"""Parses a command's words as its program would, so that two spellings of the same action compare equal.

`git push -f` and `git push origin +main`, for example, both get the option `--force`.
"""

from functools import cache

from claude_memory.guards.shell.spellings import (
    ALIASES,
    COMMANDS_WITH_SUBCOMMANDS,
    NODE_BUILTINS,
    NODE_MANAGERS,
    OPTIONS,
    PROGRAMS_WITH_SINGLE_DASH_OPTIONS,
)

# The suffixes of an entry in OPTIONS that say how the option takes a value.
_NEEDS_VALUE = "="
_MAY_HAVE_ATTACHED_VALUE = "?"
# An option's canonical name, and one of those suffixes, or "" if it takes no value.
_OptionSpec = tuple[str, str]


def program_name(word: str) -> str:
    """Return a program's name without its folder, @version or Windows extension: `./bin/tsc.exe` gives `tsc`."""
    file_name = word.replace("\\", "/").rpartition("/")[2]
    name = file_name.partition("@")[0] or file_name
    if name.lower().endswith((".exe", ".cmd", ".bat", ".ps1")):
        return name[:-4]
    return name


def without_python_version(program: str) -> str:
    """Return a program's name in lower case, and without the version if it is pip or python: `pip3.12` gives `pip`."""
    unversioned = program.lower().rstrip("0123456789.")
    if unversioned in ("pip", "python"):
        return unversioned
    return program.lower()


class CommandAct:
    """One command, parsed into its program and subcommands, options and operands, all under their canonical names."""

    def __init__(self, words: list[str]) -> None:
        self.command: list[str] = []  # the program and its subcommands
        self.operands: list[str] = []
        self.options: dict[str, list[str]] = {}  # each option's values, by its canonical name
        # The word after each option that is not known to take a value. That word may be a value or an operand.
        self.words_after_option: dict[str, list[str]] = {}
        self.git_folders: list[str] = []  # the values of `git -C`
        self.refspecs: list[str] = []  # for `git push`: what follows the remote, as written

        self._append_to_command(without_python_version(program_name(words[0])))
        self._parse_arguments(words[1:])
        self._expand_git_shorthands()

    @property
    def name(self) -> str:
        """The program and its subcommands as one string, such as "git push"."""
        return " ".join(self.command)

    @property
    def canonical_form(self) -> str:
        """A string that is equal for all ways to write this command with these options and operands."""
        return repr((self.command, sorted(self.options.items()), self.operands))

    def _append_to_command(self, word: str) -> None:
        """Add a program's or subcommand's name to `command`, resolving aliases such as `npm i`."""
        if self.name == "git":
            # After the subcommand, -C means something else.
            self.git_folders = self.options.pop("-C", [])

        full_name = " ".join([*self.command, word])
        if full_name in ALIASES:
            self.command = ALIASES[full_name].split()
        elif self._is_script_run_implicitly(word):
            self.command += ["run", word]
        else:
            self.command.append(word)

    def _is_script_run_implicitly(self, word: str) -> bool:
        """True if the word after pnpm, yarn or bun names a package script, as in `pnpm lint` for `pnpm run lint`."""
        if self.name == "bun" and word in ("test", "build"):
            return False
        return self.name in ("pnpm", "yarn", "bun") and word not in NODE_BUILTINS

    def _parse_arguments(self, arguments: list[str]) -> None:
        """Sort the words after the program's name into subcommands, options and operands."""
        unread = arguments[::-1]  # a stack, with the next word on top
        while unread:
            word = unread.pop()
            if word == "--":
                self.options[word] = []
                # Package managers pass the remaining words on to a script, which still reads them as options.
                if self.command[0] not in (*NODE_MANAGERS, "cargo"):
                    self.operands += reversed(unread)
                    return
            elif word.startswith("-") and word != "-":
                if self._is_short_option_cluster(word):
                    self._parse_short_options(word, unread)
                else:
                    self._parse_long_option(word, unread)
            elif self.name not in COMMANDS_WITH_SUBCOMMANDS:
                self.operands.append(word)
            elif not word.startswith("+"):  # In `cargo +nightly test`, the toolchain is not a subcommand.
                self._append_to_command(word)

    def _is_short_option_cluster(self, word: str) -> bool:
        """True if a word such as `-rf` or `-j4` is made of one-letter options, unlike `--force` or find's `-name`."""
        if word.startswith("--") or self.command[0] in PROGRAMS_WITH_SINGLE_DASH_OPTIONS:
            return False
        if self.command[0] in OPTIONS:
            return True

        # For an unknown program, guess from the word's form.
        is_a_few_letters = len(word) <= 5 and word[1:].isalpha()
        is_letter_and_number = word[1].isalpha() and word[2:].isdigit()
        return is_a_few_letters or is_letter_and_number

    def _parse_long_option(self, word: str, unread: list[str]) -> None:
        """Record an option written as `--name` or `--name=value`. Its value may be taken from the `unread` stack."""
        spelling, equals_sign, value = word.partition("=")
        if equals_sign:
            self._record_option(spelling, value, unread)
        else:
            self._record_option(spelling, None, unread)

    def _parse_short_options(self, word: str, unread: list[str]) -> None:
        """Record each one-letter option in a word such as `-am`. The last may take a value, attached or next."""
        known_options = _known_options(tuple(self.command))
        for index, letter in enumerate(word[1:], 1):
            spelling = "-" + letter
            attached_value = word[index + 1 :].removeprefix("=") or word[index + 1 :]  # In `awk -F=` it is the value.
            _, value_suffix = known_options.get(spelling, (spelling, ""))

            is_last_letter = index == len(word) - 1
            has_attached_number = letter.isalpha() and attached_value.isdigit()
            if value_suffix or is_last_letter or has_attached_number:
                self._record_option(spelling, attached_value or None, unread)
                return
            self._record_option(spelling, None, unread=[])

    def _record_option(self, spelling: str, attached_value: str | None, unread: list[str]) -> None:
        """Store an option under its canonical name. If it needs a value and has none attached, pop the next word."""
        name, value_suffix = _known_options(tuple(self.command)).get(spelling, (spelling, ""))
        values = self.options.setdefault(name, [])
        if attached_value is not None:
            values.append(attached_value)
        elif unread and value_suffix == _NEEDS_VALUE:
            values.append(unread.pop())
        elif unread:
            self.words_after_option.setdefault(name, []).append(unread[-1])

    def _expand_git_shorthands(self) -> None:
        """Rewrite `git branch -D` and the refspecs of `git push` as the options that they stand for."""
        if self.name == "git push":
            self._normalize_push_refspecs()
        elif self.name == "git branch" and "-D" in self.options:
            del self.options["-D"]
            self.options |= {"--delete": [], "--force": []}

    def _normalize_push_refspecs(self) -> None:
        """For `git push`, read `+branch` as --force and `:branch` as --delete, and keep only each target branch."""
        if any(operand.startswith("+") for operand in self.operands):
            self.options["--force"] = []
        if any(operand.startswith(":") for operand in self.operands):
            self.options["--delete"] = []

        # The first operand is the remote. In `HEAD:main`, what matters is the branch that is pushed to.
        self.refspecs = self.operands[1:]
        for index, refspec in enumerate(self.refspecs, 1):
            self.operands[index] = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")


@cache
def _known_options(command: tuple[str, ...]) -> dict[str, _OptionSpec]:
    """Map each spelling of a command's options to the option's canonical name and the way that it takes a value."""
    known_options: dict[str, _OptionSpec] = {}
    # A subcommand also accepts its parent's options, except that git's own options end at the subcommand.
    parent = command[:-1]
    if parent and parent != ("git",):
        known_options.update(_known_options(parent))

    for entry in OPTIONS.get(" ".join(command), "").split():
        value_suffix = ""
        if entry.endswith((_NEEDS_VALUE, _MAY_HAVE_ATTACHED_VALUE)):
            value_suffix = entry[-1]
        spellings = entry.removesuffix(value_suffix).split("|")
        for spelling in spellings:
            known_options[spelling] = (spellings[0], value_suffix)
    return known_options
