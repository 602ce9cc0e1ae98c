"""Decides the permission for a shell call of claude-memory itself: approve it, ask the user, or leave it to the client.

Only a lone command with literal words, which reads memory here or adds to it, is approved. An approval covers the whole
command line, so anything that a shell could read a second way is left to the client.
"""

import re
import shlex

from claude_memory import ALIASES
from claude_memory.core.events import HookAnswer, ToolCall
from claude_memory.store.session import Hook

_PROGRAM = "claude-memory"
_READ_OR_ADD_COMMANDS = (
    "add-pattern", "query", "rules", "show", "list-patterns", "preflight", "brief", "report", "stats", "drift",
    "status", "backtest", "decay-report", "checkpoint", "todo add", "todo list", "diary list",
)  # fmt: skip
# These change rules and nothing else, so their effect can be previewed.
_RULE_CHANGING_COMMANDS = (
    "verify", "edit", "forget", "mute", "guard", "supersede", "promote", "demote", "sync-rules", "undo",
)  # fmt: skip
# These claim the user's consent, or reach beyond this project and session.
_OPTIONS_NEVER_APPROVED = ("--yes", "--all-projects", "--source", "--session")
_HELP_REQUEST = r"([a-z][a-z-]* )?--help(-all)?"  # with or without a command before it

# A command line in which the shell expands nothing.
_PLAIN_CHARACTER = r"[\w@%+=:,./-]"
_ESCAPED_CHARACTER = r"\\[^\n]"
_SINGLE_QUOTED = r"'[^']*+'"
_DOUBLE_QUOTED = rf'"(?:[^"$`\\]|{_ESCAPED_CHARACTER})*+"'
# zsh expands a word that starts with `=`.
_LITERAL_WORD = rf"(?!=)(?:{_PLAIN_CHARACTER}|{_ESCAPED_CHARACTER}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})++"
_WORD_SEPARATOR = r"[ \t](?:[ \t]|\\\n)*+"  # blanks, and line continuations
_LITERAL_COMMAND = rf"{_PROGRAM}(?:{_WORD_SEPARATOR}{_LITERAL_WORD})++"


def decide_permission(hook: Hook, call: ToolCall) -> HookAnswer | None:
    """Return the permission answer for a shell call that mentions claude-memory.

    Return None if the line does not start with that program and needs no question.
    """
    answer = None
    if call.command.lstrip().startswith(_PROGRAM):
        answer = _decide_direct_call(hook, call)
        if answer.decision:
            return answer

    if hook.store.client.may_save_unasked and not _only_reads_or_adds(call):
        from claude_memory.guards.shell.command import Command

        # The client's own setting would let any `add-pattern` run, also inside `bash -c`.
        if Command(call.command).find_invocations(f"{_PROGRAM} add-pattern"):
            return HookAnswer(decision="ask", reason="This command does more than save one rule.")

    return answer


def _decide_direct_call(hook: Hook, call: ToolCall) -> HookAnswer:
    """Return a question, an approval or no decision for a command line that starts with `claude-memory`."""
    arguments = _parse_literal_arguments(call.command)
    if not arguments:
        return HookAnswer()

    words = _split_options_and_resolve_alias(arguments)
    consent = _ask_for_consent_if_needed(hook, arguments, words)
    if consent.decision:
        # The call runs only if the user agrees, and then --yes tells the command that they have.
        if "--yes" in words:
            return consent._replace(command=call.command)
        return consent._replace(command=_add_yes_option(call.command, arguments))

    if _only_reads_or_adds(call) and hook.store.is_hook_enabled("approval"):
        return HookAnswer(decision="allow", reason="It only reads memory, or adds to it.")
    return HookAnswer()


def _ask_for_consent_if_needed(hook: Hook, arguments: list[str], words: list[str]) -> HookAnswer:
    """Return a question for the user if the command saves or changes rules in a way that needs their consent.

    The answer is an approval if the user has already consented, and empty if no consent is needed.
    `words` are the arguments with each `--option=value` split in two.
    """
    command = words[0]
    if command not in ("add-pattern", *_RULE_CHANGING_COMMANDS) or "--help" in words[1:2]:
        return HookAnswer()

    from claude_memory.hooks import questions

    if command == "add-pattern":
        return questions.ask_about_save(hook, arguments, words)
    if command == "verify" and "--yes" not in words:
        return HookAnswer()  # It only adds evidence.
    if "--dry-run" in words or "--purge" in words:
        return HookAnswer()
    return questions.ask_about_rule_change(hook, arguments)


def _only_reads_or_adds(call: ToolCall) -> bool:
    """True if the call is one literal claude-memory command that only shows help, reads memory here or adds to it."""
    arguments = _parse_literal_arguments(call.command)
    if not arguments or call.leaves_sandbox:
        return False

    words = _split_options_and_resolve_alias(arguments)
    if any(word in _OPTIONS_NEVER_APPROVED for word in words):
        return False
    if re.fullmatch(_HELP_REQUEST, " ".join(words)):
        return True
    return words[0] in _READ_OR_ADD_COMMANDS or " ".join(words[:2]) in _READ_OR_ADD_COMMANDS


def _parse_literal_arguments(command_line: str) -> list[str]:
    """Return the arguments of a claude-memory command line, or [] unless it is one command with only literal words."""
    command_line = command_line.strip(" \t\n")
    if "\0" in command_line or not re.fullmatch(_LITERAL_COMMAND, command_line):
        return []

    quoted_words = re.findall(rf"{_WORD_SEPARATOR}({_LITERAL_WORD})", command_line)
    return [shlex.split(word)[0] for word in quoted_words]


def _split_options_and_resolve_alias(arguments: list[str]) -> list[str]:
    """Return the arguments with each `--option=value` split in two, and a command's alias replaced by its name."""
    command = ALIASES.get(arguments[0], arguments[0])
    words = []
    for argument in (command, *arguments[1:]):
        if argument.startswith("--"):
            words += argument.split("=", 1)
        else:
            words.append(argument)
    return words


def _add_yes_option(command_line: str, arguments: list[str]) -> str:
    """Return the command line with `--yes` added: at the end, unless a `--` would make it a positional argument."""
    if "--" in arguments:
        return shlex.join([_PROGRAM, arguments[0], "--yes", *arguments[1:]])
    return f"{command_line.rstrip()} --yes"
