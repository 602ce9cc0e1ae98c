"""Validates the command that a guard names, such as `git push --force`, and matches invocations against it."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import cache

from claude_memory.guards.shell.acts import CommandAct, program_name, without_python_version
from claude_memory.guards.shell.line import Invocation
from claude_memory.guards.shell.spellings import ALIASES, INFORMATION_ONLY_OPTIONS, NODE_MANAGERS

# A guard on one of these alone is about that exact spelling: "use python3, not python".
_MATCHED_BY_EXACT_NAME = ("python", "python3", "docker-compose")
AGENT_TOOLS = (
    "Bash PowerShell Read Write Edit MultiEdit NotebookEdit Glob Grep WebFetch WebSearch Task Agent Skill".split()
)
# A word with no wildcard, and no character at which skim.py splits a line.
_SIMPLE_WORD = r"[\w.:+-]+"
_QUOTED_TEXT = r"'[^']*'|\"[^\"]*\""
_SHELL_OPERATOR = r"[|;&<>`]|\$\("
# `src`, `a/b.py`, `*.md` or `Makefile`.
_PATH_LIKE = r"[a-z_]+|\S*[/.*]\S*|\w+file"
_MAX_PATH_SEGMENTS = 32


def _split_shell_words(text: str) -> list[str]:
    """Split text into words as a shell would. If a quote is left open, split at white space."""
    if '"' in text or "'" in text or "\\" in text:
        import shlex

        try:
            return shlex.split(text)
        except ValueError:
            pass  # A guard edited by hand may have an open quote.
    return text.split()


@cache
def parse_guard_command(guard_command: str) -> CommandAct:
    """Parse the command that a guard names. `python -m pip` is read as `pip`."""
    words = _split_shell_words(guard_command) or [""]
    if without_python_version(words[0]) == "python" and words[1:3] == ["-m", "pip"]:
        words = words[2:]
    return CommandAct(words)


def matches_guard_command(invocation: Invocation, guard_command: str) -> bool:
    """True if an invocation has the program, subcommands, options and operands of a guard's command, or more."""
    if guard_command in _MATCHED_BY_EXACT_NAME:
        return program_name(invocation.words[0]).lower() == guard_command

    wanted = parse_guard_command(guard_command)
    actual = invocation.act
    command = actual.command
    # A bare `yarn` installs.
    if command == ["yarn"] and INFORMATION_ONLY_OPTIONS.isdisjoint(actual.options) and "-v" not in actual.options:
        command = ["yarn", "install"]

    if len(command) < len(wanted.command) or not all(map(_matches_word_or_glob, command, wanted.command)):
        return False
    return _has_all_options(actual, wanted) and _has_all_operands(invocation, wanted)


def really_runs(invocation: Invocation, required_command: str) -> bool:
    """True if an invocation runs a required check, and does not just ask for its help, its version or a dry run."""
    if not matches_guard_command(invocation, required_command):
        return False

    asks_for_version_or_help = invocation.words[1:] in (["-V"], ["version"], ["help"])
    if asks_for_version_or_help and len(_split_shell_words(required_command)) <= 1:
        return False
    extra_options = invocation.act.options.keys() - parse_guard_command(required_command).options.keys()
    return INFORMATION_ONLY_OPTIONS.isdisjoint(extra_options)


def matches_exemption(invocation: Invocation, exemption: str) -> bool:
    """True if an invocation matches an entry in a guard's `unless` field.

    The entry is some of its arguments, such as `--dry-run`, or what it is run through, such as `uv run` or `CI=1`.
    """
    exemption_words = _split_shell_words(exemption)
    if not exemption_words:
        return False

    is_option = exemption_words[0].startswith("-")
    if not is_option and _contains_in_order(invocation.prefix + invocation.words, exemption_words):
        return True

    wanted = CommandAct([*invocation.act.command, *exemption_words])
    if wanted.command != invocation.act.command:
        return False
    return _has_all_options(invocation.act, wanted) and _has_all_operands(invocation, wanted)


def _matches_word_or_glob(word: str, word_or_glob: str) -> bool:
    if word == word_or_glob:
        return True
    is_glob = "*" in word_or_glob or "?" in word_or_glob or "[" in word_or_glob
    return is_glob and fnmatchcase(word, word_or_glob)


def _contains_in_order(words: list[str], wanted_words: list[str]) -> bool:
    """True if each wanted word or glob matches one of `words`, in the same order, with any other words between."""
    remaining_words = iter(words)
    for wanted_word in wanted_words:
        if not any(_matches_word_or_glob(word, wanted_word) for word in remaining_words):
            return False
    return True


def _has_all_options(actual: CommandAct, wanted: CommandAct) -> bool:
    """True if the actual command has every option of the wanted command, with each of the wanted values."""
    for wanted_name, wanted_values in wanted.options.items():
        if wanted_name == "--" and wanted.operands:
            continue  # It only separates the operands from the options.

        matching_names = [name for name in actual.options if _matches_word_or_glob(name, wanted_name)]
        if not matching_names:
            return False

        actual_values = []
        for name in matching_names:
            actual_values += actual.options[name] + actual.words_after_option.get(name, [])
        for wanted_value in wanted_values:
            if not any(_matches_word_or_glob(value, wanted_value) for value in actual_values):
                return False
    return True


def _has_all_operands(invocation: Invocation, wanted: CommandAct) -> bool:
    """True if an invocation has every operand of the wanted command, in the same order."""
    # For an unknown option, the `fast` of `--mode fast` is parsed as an operand. It must also match `--mode=fast`.
    option_values = []
    for name in wanted.words_after_option:
        option_values += invocation.act.options.get(name, [])

    remaining_operands = iter(invocation.act.operands)
    for wanted_operand in wanted.operands:
        if wanted_operand in option_values:
            continue
        if not any(_operand_matches(operand, wanted_operand, invocation) for operand in remaining_operands):
            return False
    return True


def _operand_matches(operand: str, wanted_operand: str, invocation: Invocation) -> bool:
    """True if an operand matches the wanted word or glob, or is a path at or below the wanted path."""
    if wanted_operand == "*" and invocation.act.name in ("rm", "git add"):
        return operand in ("*", "./*")  # Here the star itself is what people forbid.
    if _matches_word_or_glob(operand, wanted_operand):
        return True
    if not operand or not wanted_operand:
        return False

    wanted_path = posixpath.normpath(wanted_operand)
    path = posixpath.normpath(operand)
    if wanted_path in (".", "..", "/", "~"):
        return path == wanted_path  # Everything is below these, so only the folder itself counts.

    resolved_path = posixpath.normpath(posixpath.join(invocation.known_folder, path))
    candidates = [path, resolved_path]
    if "/" in wanted_path and resolved_path.startswith("/"):
        # The project's root is not known here, so any folder on the way might be it.
        candidates += _path_suffixes(resolved_path)

    for candidate in candidates:
        if _matches_word_or_glob(candidate, wanted_path) or fnmatchcase(candidate, wanted_path + "/*"):
            return True
    return False


def _path_suffixes(absolute_path: str) -> list[str]:
    """Return the path relative to each folder above it: `/a/b/c` gives `a/b/c`, `b/c` and `c`."""
    segments = absolute_path.split("/")
    return ["/".join(segments[start:]) for start in range(1, min(len(segments), _MAX_PATH_SEGMENTS))]


@cache
def required_word_groups(guard_command: str) -> list[list[str]]:
    """Return groups of words such that any line that runs a guard's command contains a word from each group.

    Looking for these words rules out most lines without parsing them.
    """
    program, *subcommands = parse_guard_command(guard_command).command
    groups = [_word_and_its_aliases(program, program, index_in_alias=0)]
    if subcommands and not _is_subcommand_optional(program, subcommands[-1]):
        groups.append(_word_and_its_aliases(program, subcommands[-1], index_in_alias=-1))
    return [group for group in groups if _are_simple_words(group)]


def _are_simple_words(words: list[str]) -> bool:
    """True if none of the words has a wildcard, a space or other shell syntax in it."""
    return all(re.fullmatch(_SIMPLE_WORD, word) for word in words)


def _word_and_its_aliases(program: str, word: str, index_in_alias: int) -> list[str]:
    """Return a word of a program's command, and the words that can stand for it: npm's `install` may be `i` or `add`.

    `index_in_alias` is 0 if the word is the program's name, and -1 if it is the last subcommand.
    """
    spellings = {word.lower()}
    for alias, canonical_name in ALIASES.items():
        canonical_words = canonical_name.split()
        if canonical_words[0] == program and word in canonical_words:
            spellings.add(alias.split()[index_in_alias])
    return sorted(spellings)


def _is_subcommand_optional(program: str, subcommand: str) -> bool:
    """True if a subcommand need not be typed: `pnpm lint` implies `run`, and a bare `yarn` implies `install`."""
    if subcommand == "run":
        return program in NODE_MANAGERS
    return program == "yarn" and subcommand == "install"


def explain_invalid_command(guard_command: str) -> str:
    """Return an error message, with a fix, if a guard's command could never match. Return "" if it is valid."""
    import shlex

    try:
        words = shlex.split(guard_command)
    except ValueError:
        return f"`{guard_command}` has an unfinished quote. Close it."
    if not words:
        return "The command is empty. Name a program, such as `git push`."
    if words[0].startswith("mcp__") or words[0].partition("(")[0] in AGENT_TOOLS:
        return f"`{words[0]}` is a tool, not a shell command. Use --tool."
    if words[0].startswith("-") or "=" in words[0]:
        return f"`{guard_command}` does not start with a program. Put the program's name first."
    if re.search(_SHELL_OPERATOR, re.sub(_QUOTED_TEXT, "", guard_command)):
        return (
            f"`{guard_command}` is more than one command. "
            "Name one program and its arguments; for a redirect, use --path."
        )

    act = parse_guard_command(guard_command)
    message_texts = [operand for operand in act.operands if _is_meant_as_message_text(act.name, operand)]
    if message_texts and message_texts[0]:
        text = message_texts[0]
        return f"`{text}` would be text in a message, not an argument. Use --command '{act.name}' --content '{text}'."
    return ""


def _is_meant_as_message_text(command_name: str, operand: str) -> bool:
    """True if an operand in a guard's command must be meant as text in a commit message, pull request or issue."""
    if command_name == "git commit":
        return not re.fullmatch(_PATH_LIKE, operand)
    return command_name in ("gh pr create", "gh issue create")
