"""Finds the files that a parsed command line would create, change or remove."""

import posixpath

from claude_memory.guards.shell.acts import CommandAct
from claude_memory.guards.shell.line import CommandLine, Invocation, Write, resolve_shell_path

_WRITING_CMDLETS = ("set-content", "add-content", "clear-content", "out-file", "tee-object", "new-item", "ni")
_PROGRAMS_THAT_SAVE_PIPED_OUTPUT = ("tee", "tee-object", "out-file")
_CMDLET_SWITCHES = ("-force", "-append", "-nonewline", "-noclobber", "-passthru")  # These take no value.
_OPTIONS_THAT_CHANGE_NO_FILE = ("--dry-run", "--cached", "--help", "--version")


def find_writes(line: CommandLine) -> list[Write]:
    """Return every file change that a command line's redirects and programs would make, in the order of the line."""
    writes = [_move_to_pipeline_start(write, line) for write in line.redirects]
    for invocation in line.invocations:
        for write in _find_writes_by_program(invocation):
            if invocation.act.name in _PROGRAMS_THAT_SAVE_PIPED_OUTPUT:
                writes.append(_move_to_pipeline_start(write, line))
            else:
                writes.append(write)

    file_writes = [write for write in writes if _is_real_file_path(write.path)]
    return sorted(file_writes, key=lambda write: write.position)


def _move_to_pipeline_start(write: Write, line: CommandLine) -> Write:
    """Return a copy of a write, with the position of the first command in its pipeline.

    That way the log in `pytest | tee log` does not count as an edit that was made after the tests ran.
    """
    position = write.position
    while position in line.piped_positions:
        position -= 1
    return Write(write.path, position, write.content, replaces=write.replaces)


def _is_real_file_path(path: str) -> bool:
    """False for a device such as /dev/null or `$null`, and for the `{}`, `+` and `;` of `find -exec`."""
    return not path.startswith("/dev/") and posixpath.basename(path).lower() not in ("$null", "nul", "{}", "+", ";")


def _find_writes_by_program(invocation: Invocation) -> list[Write]:
    """Return the file changes that a program such as rm, cp, tee or `sed -i` would make itself, without redirects."""
    act = invocation.act
    if act.options.keys() & _OPTIONS_THAT_CHANGE_NO_FILE:
        return []
    if act.name in _WRITING_CMDLETS:
        return _find_writes_by_cmdlet(invocation)
    if act.name in ("rm", "git rm"):
        return _make_writes(invocation, act.operands, removes=True)
    if act.name in ("cp", "mv", "git mv"):
        return _find_writes_by_copy_or_move(invocation)
    if act.name in ("tee", "touch"):
        return _make_writes(invocation, act.operands, content=invocation.known_output)
    return _make_writes(invocation, _paths_edited_in_place(act), in_place=True)


def _make_writes(
    invocation: Invocation, paths: list[str], content: str = "", *, removes: bool = False, in_place: bool = False
) -> list[Write]:
    """Return a `Write` for each non-empty path, resolved against the folder in which the invocation runs."""
    full_paths = [resolve_shell_path(invocation.folder_as_written, path) for path in paths if path]
    return [Write(path, invocation.position, content, removes=removes, in_place=in_place) for path in full_paths]


def _paths_edited_in_place(act: CommandAct) -> list[str]:
    """Return the files that `sed -i` or `perl -i` would edit, or [] for any other command."""
    is_sed_in_place = act.name == "sed" and "--in-place" in act.options
    is_perl_in_place = act.name == "perl" and "-i" in act.options
    if not is_sed_in_place and not is_perl_in_place:
        return []

    operands = [operand for operand in act.operands if operand]  # macOS has `sed -i ''`.
    if act.options.keys() & {"--expression", "--file", "-e"}:
        return operands
    return operands[1:]  # The first operand is the script.


def _find_writes_by_copy_or_move(invocation: Invocation) -> list[Write]:
    """Return the files that cp or mv would create, preceded for mv by the files that it would remove."""
    sources, destinations = _sources_and_destinations(invocation.act)
    creations = _make_writes(invocation, destinations)
    if invocation.act.name == "cp":
        return creations

    removals = _make_writes(invocation, sources, removes=True)
    for removal, creation in zip(removals, creations, strict=False):
        creation.moved_from = removal.path
    return removals + creations


def _sources_and_destinations(act: CommandAct) -> tuple[list[str], list[str]]:
    """Return the paths that cp or mv would copy or move, and the new path of each."""
    target_directory = act.options.get("--target-directory", [])
    paths = act.operands + target_directory
    if len(paths) < 2:
        return [], []

    *sources, target = paths
    is_written_as_folder = target.endswith("/") or posixpath.basename(target) in (".", "..", "~")
    if target_directory or len(sources) > 1 or is_written_as_folder:
        return sources, [posixpath.join(target, posixpath.basename(source.rstrip("/"))) for source in sources]
    return sources, [target]


def _find_writes_by_cmdlet(invocation: Invocation) -> list[Write]:
    """Return the file that a PowerShell cmdlet such as Set-Content or New-Item would write, with its content."""
    named: dict[str, str] = {}
    positional: list[str] = []
    remaining = iter(invocation.words[1:])
    for word in remaining:
        if not word.startswith("-"):
            positional.append(word)
        elif word.lower() not in _CMDLET_SWITCHES:
            named[word.lower()] = next(remaining, "")
    if named.get("-itemtype", "").lower() == "directory":
        return []

    # The path comes first, and any further arguments are the content.
    arguments = [named[name] for name in ("-path", "-literalpath", "-filepath") if name in named] + positional
    content = named.get("-value") or "\n".join(arguments[1:] or invocation.inputs)
    return _make_writes(invocation, arguments[:1], content)
