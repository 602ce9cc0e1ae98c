"""Whether an invocation does what a guard names, and which words a line needs for that."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import cache

from claude_memory.guards.shell.acts import CommandAct, family, program
from claude_memory.guards.shell.line import Invocation
from claude_memory.guards.shell.spellings import ALIASES, NO_RUN, NODE_MANAGERS

# A guard on one of these alone is about the spelling: "use python3, not python".
_MEANT_LITERALLY = ("python", "python3", "docker-compose")
_TOOLS = "Bash PowerShell Read Write Edit MultiEdit NotebookEdit Glob Grep WebFetch WebSearch Task Agent Skill".split()
_ONE_TOKEN = r"[\w.:+-]+"


def split(text: str) -> list[str]:
    if '"' in text or "'" in text or "\\" in text:
        import shlex

        try:
            return shlex.split(text)
        except ValueError:
            pass  # A guard edited by hand may have an open quote.
    return text.split()


@cache
def act_of(wanted: str) -> CommandAct:
    words = split(wanted) or [""]
    if family(words[0]) == "python" and words[1:3] == ["-m", "pip"]:
        words = words[2:]
    return CommandAct(words)


def is_glob(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def does(found: Invocation, wanted: str) -> bool:
    if wanted in _MEANT_LITERALLY:
        return program(found.words[0]).lower() == wanted
    act = act_of(wanted)
    command = found.act.command
    if command == ["yarn"] and not NO_RUN & found.act.options.keys() and "-v" not in found.act.options:
        command = ["yarn", "install"]
    if len(command) < len(act.command) or not all(map(_fits, command, act.command)):
        return False
    return _has_options(found.act, act) and _has_operands(found, act)


def really_runs(found: Invocation, required: str) -> bool:
    if not does(found, required):
        return False
    unasked = found.act.options.keys() - act_of(required).options.keys()
    asks_version = found.words[1:] in (["-V"], ["version"], ["help"]) and not split(required)[1:]
    return not asks_version and NO_RUN.isdisjoint(unasked)


def is_excused(found: Invocation, excuse: str) -> bool:
    """An excuse is some of its arguments, or what it is run through: `uv run`, `CI=1`."""
    words = split(excuse)
    if not words:
        return False
    spoken = found.prefix + found.words
    if not words[0].startswith("-") and _in_order(words, spoken):
        return True
    act = CommandAct([*found.act.command, *words])
    return act.command == found.act.command and _has_options(found.act, act) and _has_operands(found, act)


def _fits(word: str, wanted: str) -> bool:
    return word == wanted or (is_glob(wanted) and fnmatchcase(word, wanted))


def _in_order(wanted: list[str], words: list[str]) -> bool:
    unread = iter(words)
    return all(any(_fits(word, each) for word in unread) for each in wanted)


def _has_options(given: CommandAct, wanted: CommandAct) -> bool:
    for name, values in wanted.options.items():
        if name == "--" and wanted.operands:
            continue  # It only sets the operands apart.
        names = [option for option in given.options if _fits(option, name)]
        offered = [value for option in names for value in given.options[option] + given.followers.get(option, [])]
        if not names or not all(any(_fits(each, value) for each in offered) for value in values):
            return False
    return True


def _has_operands(found: Invocation, wanted: CommandAct) -> bool:
    # In `--mode fast`, for an option that is not in the table, `fast` looks like an operand.
    attached = [value for name in wanted.followers for value in found.act.options.get(name, [])]
    unread = iter(found.act.operands)
    return all(
        operand in attached or any(_covers(operand, word, found) for word in unread) for operand in wanted.operands
    )


def _covers(wanted: str, word: str, found: Invocation) -> bool:
    if wanted == "*" and found.act.name in ("rm", "git add"):
        return word in ("*", "./*")  # Here the star itself is what people forbid.
    if _fits(word, wanted):
        return True
    if not word or not wanted:
        return False
    wanted, path = posixpath.normpath(wanted), posixpath.normpath(word)
    if wanted in (".", "..", "/", "~"):
        return path == wanted  # Everything is below these.
    paths = [path, posixpath.normpath(posixpath.join(found.folder, path))]
    if "/" in wanted and paths[1].startswith("/"):
        paths += _endings(paths[1])  # The project's root is not known here.
    return any(_fits(each, wanted) or fnmatchcase(each, wanted + "/*") for each in paths)


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[at:]) for at in range(1, min(len(parts), 32))]


def needed_words(wanted: str) -> list[list[str]]:
    """A line that runs `wanted` has a member of every group among its `skim.words_in`."""
    program, *subcommands = act_of(wanted).command
    groups = [_spellings(program, program, at=0)]
    if subcommands and not _may_go_unsaid(program, subcommands[-1]):
        groups.append(_spellings(program, subcommands[-1], at=-1))
    return [group for group in groups if all(re.fullmatch(_ONE_TOKEN, word) for word in group)]


def _spellings(program: str, word: str, at: int) -> list[str]:
    others = [other for other, name in ALIASES.items() if name.split()[0] == program and word in name.split()]
    return sorted({word.lower(), *(other.split()[at] for other in others)})


def _may_go_unsaid(program: str, subcommand: str) -> bool:
    """`pnpm lint` says no `run`, and `yarn` no `install`."""
    return (program in NODE_MANAGERS and subcommand == "run") or (program, subcommand) == ("yarn", "install")


def objection(wanted: str) -> str:
    """Why it can never match, and what to do instead. Empty if it can."""
    import shlex

    try:
        words = shlex.split(wanted)
    except ValueError:
        return f"`{wanted}` has an unfinished quote. Close it."
    if not words:
        return "The command is empty. Name a program, such as `git push`."
    if words[0].startswith("mcp__") or words[0].partition("(")[0] in _TOOLS:
        return f"`{words[0]}` is a tool, not a shell command. Use --tool."
    if words[0].startswith("-") or "=" in words[0]:
        return f"`{wanted}` does not start with a program. Put the program's name first."
    if re.search(r"[|;&<>`]|\$\(", re.sub(r"'[^']*'|\"[^\"]*\"", "", wanted)):
        return f"`{wanted}` is more than one command. Name one program and its arguments; for a redirect, use --path."
    act = act_of(wanted)
    text = next((word for word in act.operands if _is_message(act.name, word)), "")
    if text:
        return f"`{text}` would be text in a message, not an argument. Use --command '{act.name}' --content '{text}'."
    return ""


def _is_message(command: str, operand: str) -> bool:
    if command == "git commit":
        looks_like_a_path = re.fullmatch(r"[a-z_]+|\S*[/.*]\S*|\w+file", operand)
        return not looks_like_a_path
    return command in ("gh pr create", "gh issue create")
