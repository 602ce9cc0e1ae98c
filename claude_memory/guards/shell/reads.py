"""Finds the files that a parsed command line would show or search."""

from claude_memory.guards.shell.acts import CommandAct
from claude_memory.guards.shell.line import CommandLine, resolve_shell_path
from claude_memory.guards.shell.skim import FILE_SEARCHING_PROGRAMS, FILE_SHOWING_PROGRAMS

# With one of these, a search takes its pattern from the option, and every operand is a file.
_OPTIONS_THAT_GIVE_THE_PATTERN = ("--regexp", "--expression", "--file", "--from-file")
_OPTIONS_THAT_SHOW_NO_FILE = ("--in-place", "--files", "--help", "--version")


def find_read_paths(line: CommandLine) -> list[str]:
    """Return the paths that the line gives to a program such as cat or grep, or reads with `<`."""
    paths = list(line.input_paths)
    for invocation in line.invocations:
        for operand in _operands_that_are_read(invocation.act):
            paths.append(resolve_shell_path(invocation.folder_as_written, operand))
    return paths


def _operands_that_are_read(act: CommandAct) -> list[str]:
    if act.options.keys() & _OPTIONS_THAT_SHOW_NO_FILE:
        return []
    if act.name in FILE_SHOWING_PROGRAMS:
        return act.operands
    if act.name not in FILE_SEARCHING_PROGRAMS:
        return []
    if act.options.keys() & _OPTIONS_THAT_GIVE_THE_PATTERN:
        return act.operands
    return act.operands[1:]
