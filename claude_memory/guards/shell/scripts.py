"""Finds the scripts in a command line: programs and patches that the agent wrote, whose edits the line does not show.

A formatter or a generator is not one of these, since its program is not the agent's. Nor is a program that only reads.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from claude_memory.guards.shell import programs, skim, wrappers
from claude_memory.guards.shell.command import Command, Invocation
from claude_memory.guards.shell.line import resolve_shell_path
from claude_memory.light_typing import NamedTuple

# The options after which an interpreter's program follows. One-letter options may be joined, as in `perl -pe`.
_PROGRAM_OPTIONS = ("--eval", "--print", "eval", "-p")
_PROGRAM_LETTERS = ("c", "e", "E")
_INTERPRETER_OPTIONS_WITH_VALUE = ("-W", "-X", "-r", "-I", "--require", "--import", "--input-type")
_WORD = r"[\w.@~+*/-]+"
_STANDARD_INPUT = ("-", "/dev/stdin")

# These change no file, or only one that the line shows.
_PROGRAMS_WITHOUT_HIDDEN_EDITS = frozenset(
    "cd pushd popd pwd set export source . which sleep date echo printf true test [ ls wc find xargs mkdir chmod tee "
    "touch rm cp mv".split()
).union(skim.FILE_SHOWING_PROGRAMS, skim.FILE_SEARCHING_PROGRAMS)
_PROGRAMS_THAT_LIST_FILES = ("grep", "rg", "find", "fd", "ls", "git grep", "git ls-files")
_GIT_COMMANDS_WITHOUT_EDITS = frozenset(
    f"git {subcommand}" for subcommand in "status diff log show grep ls-files add branch rev-parse".split()
)

# Returns the text of the file at a path, if the agent wrote that file in this session.
OwnFileReader = Callable[[str], str | None]


class Scripts(NamedTuple):
    """What is known of the scripts in one command line that may write files."""

    text: str  # their programs, patches and arguments
    written: list[str]  # the paths that they plainly write
    mentioned: list[str]  # their other words that may be paths, folders or globs, unless they only read those
    folders: list[str]  # where they run, relative to where the line starts
    position: int  # of the last of them in the line
    # Whether some other program, which may edit files too, runs before they have ended, and whether one runs after.
    follow_a_program: bool
    precede_a_program: bool


class _Script(NamedTuple):
    text: str
    written: list[str]
    mentioned: list[str]
    may_write: bool = True
    starts_programs: bool = False


def find_scripts(command: Command, read_own_file: OwnFileReader = lambda path: None) -> Scripts | None:
    """Return the scripts in the command line that may write files, or None if it has none."""
    script_by_position: dict[int, _Script] = {}
    folder_by_position = {}
    for invocation in command.invocations:
        script = _script_run_by(invocation, command, read_own_file)
        if script:
            script_by_position[invocation.position] = script
            folder_by_position[invocation.position] = invocation.known_folder

    for write in command.writes:
        script = script_by_position.get(write.position)
        if "$" in write.path and (write.content or write.removes or write.in_place):
            # As in a loop, only running the line shows which files it changes.
            script_by_position[write.position] = _Script(
                command.text, [write.path], _words_that_list_files(command, write.position)
            )
        elif script and "$" not in write.path:
            # The line says where the script's output goes.
            script_by_position[write.position] = script._replace(written=[*script.written, write.path], may_write=True)

    writers = {
        position: script
        for position, script in script_by_position.items()
        if script.may_write or script.starts_programs
    }
    if not writers:
        return None

    other_positions = [
        invocation.position
        for invocation in command.innermost_invocations
        if invocation.position not in script_by_position and _may_edit_unseen(invocation)
    ]
    last_position = max(writers)
    starts_programs = any(script.starts_programs for script in writers.values()) or not command.is_fully_parsed
    return Scripts(
        text="\n".join(dict.fromkeys(script.text for script in writers.values())),
        written=[path for script in writers.values() for path in script.written],
        mentioned=list(dict.fromkeys(word for script in writers.values() for word in script.mentioned)),
        folders=list(dict.fromkeys(folder_by_position.get(position, "") for position in writers)),
        position=last_position,
        follow_a_program=starts_programs or any(position < last_position for position in other_positions),
        precede_a_program=any(position > last_position for position in other_positions),
    )


def _script_run_by(invocation: Invocation, command: Command, read_own_file: OwnFileReader) -> _Script | None:
    """Return the script that one program runs, or None if it runs none of the agent's."""
    act = invocation.act
    program = act.command[0]
    arguments = "\n".join([*invocation.prefix, *invocation.words[1:]])
    arguments_and_input = command.expand_variables("\n".join([arguments, *invocation.inputs]))

    def own_text_of(words: list[str]) -> str | None:
        for word in words:
            text = _own_text_at(resolve_shell_path(invocation.folder_as_written, word), command, read_own_file)
            if text is not None:
                return text
        return None

    if _edits_in_place(invocation):
        mentioned = []
        if invocation.prefix:  # It is run by `xargs` or `find`.
            mentioned = [*_words_of(" ".join(invocation.prefix)), *_words_that_list_files(command, invocation.position)]
        return _Script(arguments_and_input, invocation.act.operands, mentioned)
    if program in skim.FILE_SEARCHING_PROGRAMS:
        return _filter_as_script(invocation, command, arguments)

    if program in skim.PATCH_PROGRAMS or act.name in ("git apply", "git am"):
        patch = own_text_of([*invocation.words[1:], *command.input_paths]) or "\n".join(invocation.inputs)
        if patch or "*** Begin Patch" in arguments:
            return _Script(patch or arguments, _paths_in_patch(patch or arguments), [])
        return None

    if program in skim.INTERPRETERS or act.name == "go run" or (act.name == "uv run" and "-" in act.operands):
        source = _where_program_comes_from(invocation)
        if source == "arguments" or (source in _STANDARD_INPUT and invocation.inputs):
            return _program_as_script(arguments_and_input, invocation)
        file_text = own_text_of([source, *command.input_paths])
    elif program in (*wrappers.SHELLS, *wrappers.POWERSHELLS, "source", "."):
        file_text = own_text_of(act.operands[:1])
        if file_text is not None:
            return _shell_file_as_script(file_text, arguments)
    else:
        file_text = own_text_of([invocation.program_path])
        if file_text is not None and (not file_text.startswith("#!") or re.match(r"#!.*sh\b", file_text)):
            return _shell_file_as_script(file_text, arguments)

    if file_text is None:
        return None
    return _program_as_script(f"{file_text}\n{arguments}", invocation)


def _edits_in_place(invocation: Invocation) -> bool:
    act = invocation.act
    if act.name in ("perl", "ruby"):
        return "-i" in act.options
    if act.name in ("sed", "awk", "gawk"):
        return "--in-place" in act.options or "inplace" in invocation.words
    return act.name in ("ed", "ex")


def _where_program_comes_from(interpreter: Invocation) -> str:
    """Return "arguments" for a program after `-c` or `-e`, "-" for one on standard input, or else its file's path."""
    words = iter(interpreter.words[1:])
    for word in words:
        is_short_option = word.startswith("-") and not word.startswith("--")
        if word in _PROGRAM_OPTIONS or (is_short_option and word.endswith(_PROGRAM_LETTERS)):
            return "arguments"
        if word == "-r" and interpreter.act.name == "php":
            return "arguments"
        if word in _INTERPRETER_OPTIONS_WITH_VALUE:
            next(words, None)
        elif word in ("-", "-m") or (not word.startswith("-") and word != "run"):
            return word
    return "-"


def _program_as_script(text: str, invocation: Invocation) -> _Script:
    facts = programs.read_program(text)
    mentioned = facts.mentioned
    if facts.may_write:
        plain_arguments = [word for word in [*invocation.prefix, *invocation.words[1:]] if re.fullmatch(_WORD, word)]
        mentioned = [*mentioned, *plain_arguments]
    return _Script(text, facts.written, mentioned, facts.may_write, facts.starts_programs)


def _filter_as_script(invocation: Invocation, command: Command, arguments: str) -> _Script | None:
    """Return a filter as a script if its output is then moved over a file, as in `sed ... a > b && mv b a`."""
    outputs = [write.path for write in command.writes if write.position == invocation.position]
    replaced_paths = [write.path for write in command.writes if write.moved_from in outputs]
    if not replaced_paths:
        return None
    return _Script(arguments, replaced_paths, [])


def _shell_file_as_script(text: str, arguments: str) -> _Script | None:
    """Return a shell script with what its own commands and inline scripts write. None if it only runs programs."""
    command = Command(text)
    written = [write.path for write in command.writes]
    inner_scripts = find_scripts(command)
    if inner_scripts:
        return _Script(
            f"{text}\n{arguments}",
            [*written, *inner_scripts.written],
            [*inner_scripts.mentioned, *_words_of(arguments)],
            starts_programs=inner_scripts.follow_a_program or inner_scripts.precede_a_program,
        )
    if not written:
        return None
    return _Script(text, written, [], starts_programs=any(map(_may_edit_unseen, command.invocations)))


def _paths_in_patch(patch: str) -> list[str]:
    """Return the paths in a patch's headers, without any leading `a/` or `b/`."""
    return re.findall(
        r"(?m)^(?:--- |\+\+\+ |\*\*\* \w+ (?:File|to): |rename (?:from|to) )(?:[ab]/)?([^\t\r\n]+)", patch
    )


def _words_that_list_files(command: Command, position: int) -> list[str]:
    """Return the words of the line's `for` lists, and of the searches before this position, as `grep -rl a src`."""
    words = _words_of(" ".join(re.findall(r"\bfor \w+ in ([^;\n]*)", command.text)))
    for invocation in command.invocations:
        if invocation.position < position and invocation.act.name in _PROGRAMS_THAT_LIST_FILES:
            words += invocation.words[1:]
    return words


def _words_of(text: str) -> list[str]:
    return re.findall(_WORD, text)


def _own_text_at(path: str, command: Command, read_own_file: OwnFileReader) -> str | None:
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
