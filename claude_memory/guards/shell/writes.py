"""The files that a command line would change."""

import posixpath

from claude_memory.guards.shell.acts import CommandAct
from claude_memory.guards.shell.line import CommandLine, Invocation, Write, joined

_WRITING_CMDLETS = ("set-content", "add-content", "clear-content", "out-file", "tee-object", "new-item", "ni")
_KEEP_OUTPUT = ("tee", "tee-object", "out-file")
_CMDLET_SWITCHES = ("-force", "-append", "-nonewline", "-noclobber", "-passthru")


def of(line: CommandLine) -> list[Write]:
    writes = [_as_output(line, write) for write in line.redirects]
    for found in line.invocations:
        writes += [_as_output(line, write) if found.act.name in _KEEP_OUTPUT else write for write in _by(found)]
    return sorted((write for write in writes if _is_file(write.path)), key=lambda write: write.position)


def _as_output(line: CommandLine, write: Write) -> Write:
    """A pipeline's output dates from its first command, so that a test run's own log is no edit after the run."""
    position = write.position
    while position in line.piped:
        position -= 1
    dated = Write(write.path, position, write.content)
    dated.replaces = write.replaces
    return dated


def _is_file(path: str) -> bool:
    # `{}`, `+` and `;` belong to `find -exec`.
    return not path.startswith("/dev/") and posixpath.basename(path).lower() not in ("$null", "nul", "{}", "+", ";")


def _by(found: Invocation) -> list[Write]:
    act = found.act
    if act.options.keys() & {"--dry-run", "--cached", "--help", "--version"}:
        return []
    if act.name in _WRITING_CMDLETS:
        return _by_cmdlet(found)
    if act.name in ("rm", "git rm"):
        return _writes(found, act.operands, removes=True)
    if act.name in ("cp", "mv", "git mv"):
        sources, targets = _ends(act)
        removed, landed = _writes(found, [] if act.name == "cp" else sources, removes=True), _writes(found, targets)
        for source, target in zip(removed, landed, strict=False):
            target.moved_from = source.path
        return removed + landed
    if act.name in ("tee", "touch"):
        return _writes(found, act.operands, content=found.output)
    writes = _writes(found, _edited_in_place(act))
    for write in writes:
        write.in_place = True
    return writes


def _writes(found: Invocation, paths: list[str], content: str = "", removes: bool = False) -> list[Write]:
    return [Write(joined(found.place, path), found.position, content, removes) for path in paths if path]


def _edited_in_place(act: CommandAct) -> list[str]:
    if (act.name == "sed" and "--in-place" in act.options) or (act.name == "perl" and "-i" in act.options):
        operands = [operand for operand in act.operands if operand]  # macOS has `sed -i ''`.
        has_script_option = act.options.keys() & {"--expression", "--file", "-e"}
        return operands if has_script_option else operands[1:]
    return []


def _ends(act: CommandAct) -> tuple[list[str], list[str]]:
    """What is copied or moved, and where it lands."""
    folder = act.options.get("--target-directory", [])
    if len(act.operands + folder) < 2:
        return [], []
    *sources, target = act.operands + folder
    is_folder = folder or len(sources) > 1 or target.endswith("/") or posixpath.basename(target) in (".", "..", "~")
    if not is_folder:
        return sources, [target]
    return sources, [posixpath.join(target, posixpath.basename(source.rstrip("/"))) for source in sources]


def _by_cmdlet(found: Invocation) -> list[Write]:
    named: dict[str, str] = {}
    positional: list[str] = []
    unread = iter(found.words[1:])
    for word in unread:
        if not word.startswith("-"):
            positional.append(word)
        elif word.lower() not in _CMDLET_SWITCHES:
            named[word.lower()] = next(unread, "")
    if named.get("-itemtype", "").lower() == "directory":
        return []
    paths = [named[name] for name in ("-path", "-literalpath", "-filepath") if name in named] + positional
    content = named.get("-value") or "\n".join(paths[1:] or found.inputs)
    return _writes(found, paths[:1], content)
