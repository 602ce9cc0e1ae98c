"""What can be said of a guard's command before any call is seen."""

import re

from claude_memory.shell import matching
from claude_memory.shell.spellings import ALIASES, NODE_MANAGERS

_TOOLS = "Bash PowerShell Read Write Edit MultiEdit NotebookEdit Glob Grep WebFetch WebSearch Task Agent Skill".split()
_ONE_TOKEN = r"[\w.:+-]+"


def needles(wanted: str) -> list[list[str]]:
    """A line that runs `wanted` has a member of every group among its `signs.words_in`."""
    program, *subcommands = matching.act_of(wanted).command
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
    act = matching.act_of(wanted)
    text = next((word for word in act.operands if _is_message(act.name, word)), "")
    if text:
        return f"`{text}` would be text in a message, not an argument. Use --command '{act.name}' --content '{text}'."
    return ""


def _is_message(command: str, operand: str) -> bool:
    if command == "git commit":
        looks_like_a_path = re.fullmatch(r"[a-z_]+|\S*[/.*]\S*|\w+file", operand)
        return not looks_like_a_path
    return command in ("gh pr create", "gh issue create")
