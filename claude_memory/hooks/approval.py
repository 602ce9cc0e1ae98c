"""The one thing that we approve unasked: a lone, literal call of ours that reads memory or adds to it.

An approval covers the whole command line, so anything that a shell could read a second way is left to the user.
"""

import re
import shlex

from claude_memory.core.errors import Refusal
from claude_memory.hooks.call import Call

PROGRAM = "claude-memory"
APPROVED = (
    "add-pattern", "query", "show", "list-patterns", "preflight", "brief", "report", "stats", "drift", "backtest",
    "decay-report", "checkpoint", "todo add", "todo list", "diary list",
)  # fmt: skip
_BARE, _ESCAPED = r"[\w@%+=:,./-]", r"\\[^\n]"
_SINGLE_QUOTED, _DOUBLE_QUOTED = r"'[^']*+'", rf'"(?:[^"$`\\]|{_ESCAPED})*+"'
_WORD = rf"(?!=)(?:{_BARE}|{_ESCAPED}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})++"
_GAP = r"[ \t](?:[ \t]|\\\n)*+"
_LITERAL_COMMAND = rf"{PROGRAM}(?:{_GAP}{_WORD})++"


def is_approved(call: Call, command: str) -> bool:
    arguments = literal_arguments(command)
    if not arguments or call.input.get("dangerouslyDisableSandbox"):
        return False
    if arguments[0] not in APPROVED and " ".join(arguments[:2]) not in APPROVED:
        return False
    options = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    replaced = [options[at + 1] for at, word in enumerate(options[:-1]) if word == "--supersedes"]
    return "--yes" not in options and not any(_may_be_checked_in(call, identifier) for identifier in replaced)


def literal_arguments(command: str) -> list[str]:
    """The program's arguments, or none if the line is anything but one simple command with literal words."""
    command = command.strip(" \t\n")
    if "\0" in command or not re.fullmatch(_LITERAL_COMMAND, command):
        return []
    return [shlex.split(word)[0] for word in re.findall(rf"{_GAP}({_WORD})", command)]


def _may_be_checked_in(call: Call, identifier: str) -> bool:
    from claude_memory.index import opening
    from claude_memory.index.catalog import Catalog

    try:
        memory = opening.use(call.store, lambda store: Catalog(store).resolve(identifier))
    except Refusal:
        return True
    # Another repository's rule shows here only as a pattern that was once promoted.
    return memory.is_checked_in or memory.is_former_rule
