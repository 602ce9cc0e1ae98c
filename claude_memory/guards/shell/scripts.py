"""Finds the scripts in a command line: programs and patches that the agent wrote, whose edits the line does not show.

A formatter or a generator is not one of these, since its program is not the agent's.
"""

from __future__ import annotations

from collections.abc import Callable

from claude_memory.guards.shell import skim, wrappers
from claude_memory.guards.shell.command import Command, Invocation
from claude_memory.guards.shell.line import resolve_shell_path
from claude_memory.light_typing import NamedTuple

# The options after which an interpreter's program follows. One-letter options may be joined, as in `perl -pe`.
_PROGRAM_OPTIONS = ("--eval", "--print", "eval", "-p")
_PROGRAM_LETTERS = ("c", "e", "E")
# These change no file, or only one that the line shows.
_PROGRAMS_WITHOUT_HIDDEN_EDITS = frozenset(
    "cd pushd popd set export echo printf true test [ ls wc find mkdir chmod tee touch rm cp mv".split()
).union(skim.FILE_SHOWING_PROGRAMS, skim.FILE_SEARCHING_PROGRAMS)
_GIT_COMMANDS_WITHOUT_EDITS = frozenset(
    f"git {subcommand}" for subcommand in "status diff log show grep ls-files add".split()
)

# Returns the text of the file at a path, if the agent wrote that file in this session.
OwnFileReader = Callable[[str], str | None]


class Scripts(NamedTuple):
    """What is known of the scripts in one command line."""

    text: str  # their programs, patches and arguments
    folders: list[str]  # where they run, relative to where the line starts
    position: int  # of the last of them in the line
    run_alone: bool  # no other program in the line could change a file unseen


def find_scripts(command: Command, read_own_file: OwnFileReader) -> Scripts | None:
    """Return the scripts that the command line runs, or None if it runs none."""
    text_by_position: dict[int, str] = {}
    folders = []
    for invocation in command.invocations:
        script = _script_run_by(invocation, command, read_own_file)
        if script is not None:
            text_by_position[invocation.position] = "\n".join([script, *invocation.prefix, *invocation.words[1:]])
            folders.append(invocation.known_folder)

    for write in command.writes:
        if "$" in write.path and (write.content or write.removes or write.in_place):
            # As in a loop, only running the line shows which files it changes.
            text_by_position[write.position] = command.text
    if not text_by_position:
        return None

    innermost_by_position = {invocation.position: invocation for invocation in command.invocations}
    others = [run for position, run in innermost_by_position.items() if position not in text_by_position]
    return Scripts(
        text="\n".join(dict.fromkeys(text_by_position.values())),
        folders=list(dict.fromkeys(folders or [""])),
        position=max(text_by_position),
        run_alone=command.is_fully_parsed and not any(map(_may_edit_unseen, others)),
    )


def _script_run_by(invocation: Invocation, command: Command, read_own_file: OwnFileReader) -> str | None:
    """Return the script that one program is given besides its arguments, or None if it runs none of the agent's."""
    act = invocation.act
    program = act.command[0]
    given_input = "\n".join(invocation.inputs)

    if program in ("sed", "awk", "gawk"):
        if "--in-place" in act.options or "inplace" in invocation.words:
            return ""
        return None

    is_interpreter = program in skim.INTERPRETERS or (act.name == "uv run" and "-" in act.operands)
    if is_interpreter and _has_program_among_arguments(invocation):
        return given_input

    takes_patch = program in skim.PATCH_PROGRAMS or act.name in ("git apply", "git am")
    file_words = [invocation.program_path]
    if takes_patch:
        if any("*** Begin Patch" in word for word in invocation.words):
            return ""
        file_words = [*invocation.words[1:], *command.input_paths]
    elif is_interpreter or program in (*wrappers.SHELLS, *wrappers.POWERSHELLS, "source", ".") or act.name == "go run":
        file_words = [word for word in invocation.words[1:] if not word.startswith("-") and word != "run"][:1]
        file_words = file_words or command.input_paths

    for word in file_words:
        own_text = _own_text_of(resolve_shell_path(invocation.folder_as_written, word), command, read_own_file)
        if own_text is not None:
            return own_text

    input_is_program = is_interpreter and (act.operands[:1] in ([], ["-"]) or program in ("ed", "ex"))
    if given_input and (takes_patch or (input_is_program and "-m" not in act.options)):
        return given_input
    return None


def _has_program_among_arguments(interpreter: Invocation) -> bool:
    """True if an option such as `-c` or `-e` comes before any script file or module that the interpreter is given."""
    arguments = interpreter.words[1:]
    if interpreter.act.command[0] in ("ed", "ex"):
        return "-c" in arguments
    for word in arguments:
        is_short_option = word.startswith("-") and not word.startswith("--")
        if word in _PROGRAM_OPTIONS or (is_short_option and word.endswith(_PROGRAM_LETTERS)):
            return True
        if word == "-r" and interpreter.act.command[0] == "php":
            return True
        if word == "-m" or not word.startswith("-"):
            return False
    return False


def _own_text_of(path: str, command: Command, read_own_file: OwnFileReader) -> str | None:
    """Return the text of a file that the agent wrote, in this line or earlier in the session. None for any other."""
    for write in command.writes:
        if write.content and write.path.removeprefix("./") == path.removeprefix("./"):
            return write.content
    return read_own_file(path)


def _may_edit_unseen(invocation: Invocation) -> bool:
    act = invocation.act
    if wrappers.find_inline_script(invocation.words) is not None:
        return False  # The commands in it are examined by themselves.
    return act.command[0] not in _PROGRAMS_WITHOUT_HIDDEN_EDITS and act.name not in _GIT_COMMANDS_WITHOUT_EDITS
