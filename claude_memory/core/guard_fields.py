"""The ideas behind a guard's fields: what it is about, what narrows it, and what it requires.

`Guard` in core/models.py declares the fields, and says how to add one.
"""

from __future__ import annotations

from collections.abc import Mapping

from claude_memory.light_typing import Any, NamedTuple

# What a guard is about. One with none of these is about edits.
SUBJECTS = ("command", "tool", "on")

# What narrows it: which files, which text, and when.
FILE_CONDITIONS = frozenset({"paths", "new_files", "committed_files"})
TEXT_CONDITIONS = frozenset({"content", "lacks"})
# These go with any subject, and a guard's own examples are tested without them.
CIRCUMSTANCES = frozenset({"branch", "unless_asked"})

# A guard on edits needs one of these.
DESCRIBE_AN_EDIT = FILE_CONDITIONS | TEXT_CONDITIONS
# A command guard with none of these bans its command outright.
NARROW_A_COMMAND = CIRCUMSTANCES | TEXT_CONDITIONS | {"requires", "unless", "paths"}
# A guard with any of these lets some uses through, so a rule that asks for its subject does not contradict it.
ALLOW_SOME_USES = CIRCUMSTANCES | {"requires", "lacks", "unless", "new_files", "committed_files", "tool", "on"}

# For these commands, paths mean the files that they carry.
COMMANDS_THAT_CARRY_FILES = ("git commit", "git push")

# `requires` may name one of these in place of a command, as in "Read CONTRIBUTING.md" or "Edit tests/**".
REQUIRABLE_TOOLS = ("Read", "Skill", "WebFetch", "WebSearch", "Grep", "Glob")
EDITING_TOOLS = ("Edit", "Write")


class Requirements(NamedTuple):
    """The entries of a guard's `requires`, by kind. Any one of them meets it."""

    commands: list[str]  # that must pass
    tool_uses: list[str]  # such as "Read CONTRIBUTING.md"
    edit_globs: list[str]  # of the files of which one must change


def requirements_of(guard: Mapping[str, Any]) -> Requirements:
    requirements = Requirements([], [], [])
    for entry in _as_list(guard.get("requires", [])):
        first_word, _, argument = entry.strip().partition(" ")
        if first_word in EDITING_TOOLS:
            requirements.edit_globs.append(argument.strip().strip("'\""))
        elif first_word in REQUIRABLE_TOOLS or first_word.startswith("mcp__"):
            requirements.tool_uses.append(entry)
        else:
            requirements.commands.append(entry)
    return requirements


def is_second_look(guard: Mapping[str, Any]) -> bool:
    """True if the guard requires nothing, and sends the agent back to look at the files that it edited."""
    return "on" in guard and "requires" not in guard and any(guard.get(name) for name in FILE_CONDITIONS)


def judges_edits_of_turn(guard: Mapping[str, Any]) -> bool:
    """True for a guard on the end of a turn that is about the turn's edits, and not about its last reply."""
    return is_second_look(guard) or ("on" in guard and "requires" in guard)


def is_about_carried_files(guard: Mapping[str, Any]) -> bool:
    """True if every command of the guard is a commit or a push."""
    commands = _as_list(guard.get("command", []))
    return bool(commands) and all(" ".join(command.split()[:2]) in COMMANDS_THAT_CARRY_FILES for command in commands)


def _as_list(value: str | list[str]) -> list[str]:
    """Like `memory.as_string_list`, which this module can't import: the models depend on it, and memory on them."""
    if isinstance(value, str):
        return [value]
    return value
