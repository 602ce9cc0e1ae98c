"""Answers a call of our own program. Only a lone, literal one that reads memory here or adds to it is approved.

An approval covers the whole command line, so anything that a shell could read a second way is left to the client.
"""

import re
import shlex

from claude_memory import ALIASES
from claude_memory.core.events import Answer, ToolCall
from claude_memory.store.session import Hook

PROGRAM = "claude-memory"
APPROVED = (
    "add-pattern", "query", "rules", "show", "list-patterns", "preflight", "brief", "report", "stats", "drift",
    "status", "backtest", "decay-report", "checkpoint", "todo add", "todo list", "diary list",
)  # fmt: skip
# These change rules and nothing else, so their effect can be shown beforehand.
_PREVIEWED = ("verify", "edit", "forget", "mute", "guard", "supersede", "promote", "demote", "sync-rules", "undo")
_REACHING_FURTHER = ("--yes", "--all-projects", "--source", "--session")

_BARE, _ESCAPED = r"[\w@%+=:,./-]", r"\\[^\n]"
_SINGLE_QUOTED, _DOUBLE_QUOTED = r"'[^']*+'", rf'"(?:[^"$`\\]|{_ESCAPED})*+"'
_WORD = rf"(?!=)(?:{_BARE}|{_ESCAPED}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})++"
_GAP = r"[ \t](?:[ \t]|\\\n)*+"
_LITERAL_COMMAND = rf"{PROGRAM}(?:{_GAP}{_WORD})++"


def answer(hook: Hook, call: ToolCall) -> Answer | None:
    """None if the call only mentions our program."""
    found = _judged(hook, call) if call.command.lstrip().startswith(PROGRAM) else None
    if (found and found.decision) or not hook.store.client.may_save_unasked or _only_adds(call):
        return found
    from claude_memory.guards.shell.command import Command

    # The client's setting would let it run, also inside `bash -c`.
    is_a_save = Command(call.command).running(f"{PROGRAM} add-pattern")
    return Answer(decision="ask", reason="This save is more than one plain add-pattern.") if is_a_save else found


def _words(command: str) -> list[str]:
    arguments = literal_arguments(command)
    arguments[:1] = [ALIASES.get(name, name) for name in arguments[:1]]
    return [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]


def _only_adds(call: ToolCall) -> bool:
    words = _words(call.command) or [""]
    is_help = re.fullmatch(r"([a-z][a-z-]* )?--help(-all)?", " ".join(words))
    is_listed = is_help or words[0] in APPROVED or " ".join(words[:2]) in APPROVED
    return bool(is_listed) and not call.leaves_sandbox and not any(word in _REACHING_FURTHER for word in words)


def _judged(hook: Hook, call: ToolCall) -> Answer:
    words = _words(call.command)
    if not words:
        return Answer()
    consent = _consent(hook, literal_arguments(call.command), words)
    if consent.decision:
        # The call runs only if the user agrees, and then it says that they have.
        return consent._replace(command=call.command if "--yes" in words else _with_yes(call.command))
    if _only_adds(call) and hook.store.is_on("approval"):
        return Answer(decision="allow", reason="It only reads memory, or adds to it.")
    return Answer()


def _consent(hook: Hook, arguments: list[str], words: list[str]) -> Answer:
    if words[0] not in ("add-pattern", *_PREVIEWED) or "--help" in words[1:2]:
        return Answer()
    from claude_memory.hooks import questions

    if words[0] == "add-pattern":
        return questions.about_a_save(hook, arguments, words)
    if words[0] == "verify" and "--yes" not in words:
        return Answer()  # It only adds evidence.
    if "--dry-run" in words or "--purge" in words:
        return Answer()
    return questions.about_a_change(hook, arguments)


def literal_arguments(command: str) -> list[str]:
    """The program's arguments, or none if the line is anything but one simple command with literal words."""
    command = command.strip(" \t\n")
    if "\0" in command or not re.fullmatch(_LITERAL_COMMAND, command):
        return []
    return [shlex.split(word)[0] for word in re.findall(rf"{_GAP}({_WORD})", command)]


def _with_yes(command: str) -> str:
    """At the end, unless `--` would make it an argument there."""
    arguments = literal_arguments(command)
    if "--" in arguments:
        return shlex.join([PROGRAM, arguments[0], "--yes", *arguments[1:]])
    return f"{command.rstrip()} --yes"
