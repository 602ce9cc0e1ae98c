"""Describes a guard's fields: as a sentence for the user, and as command-line options."""

from __future__ import annotations

from typing import TYPE_CHECKING

from claude_memory.core import guard_fields
from claude_memory.core.memory import as_string_list
from claude_memory.text import globs, plain

if TYPE_CHECKING:
    from claude_memory.core.models import Guard

_VERB_BY_MODE = {"deny": "Blocks", "ask": "Asks before", "pause": "Pauses before", "remind": "Reminds the agent on"}


def describe(guard: Guard, by_example: bool = False) -> str:
    """Return a sentence that says what the guard does, such as "Blocks running `git push` on the branch `main`."

    `by_example` shows an example that the guard stops in place of its regular expressions, which few read at a glance.
    """
    phrases = [_describe_action(guard)]
    if guard.get("unless"):
        phrases.append(f"without {_format_alternatives(guard['unless'])}")
    phrases += _describe_text_conditions(guard, by_example=by_example)
    if guard.get("branch"):
        phrases.append(_describe_branch(guard))
    if as_string_list(guard.get("requires")):
        phrases.append(_describe_requirement(guard))

    sentence = " ".join(phrases)
    if guard.get("unless_asked"):
        sentence += f", unless the user asks with {_format_alternatives(guard['unless_asked'])}"
    return f"{sentence}."


def _describe_action(guard: Guard) -> str:
    """Return the start of a guard's description: its mode and what it watches, such as "Blocks running `pip`"."""
    verb = _VERB_BY_MODE[guard["mode"]]
    paths = _describe_paths(guard.get("paths", []))

    if guard.get("command"):
        action = f"{verb} running {_format_alternatives(guard['command'])}"
        if paths:
            return f"{action} with changes to {paths}"
        return action

    if guard.get("tool"):
        action = f"{verb} using {_format_alternatives(guard['tool'])}"
        if paths:
            return f"{action} on {paths}"
        return action

    if guard_fields.is_second_look(guard):
        return f"Sends the agent back, once, to look again at a turn that {_describe_edit_of_turn(guard, paths)}"
    if guard.get("on"):
        action = "Sends the agent back, once, from ending a turn"
        if "requires" not in guard:
            return action
        return f"{action} that {_describe_edit_of_turn(guard, paths)}"

    if guard.get("new_files"):
        return f"{verb} creating {paths or 'any file'}"
    if guard.get("committed_files"):
        return f"{verb} changing {paths or 'any file'} once it is committed"
    return f"{verb} writing to {paths or 'any file'}"


def _describe_edit_of_turn(guard: Guard, paths: str) -> str:
    if guard.get("new_files"):
        return f"created {paths or 'a file'}"
    if guard.get("committed_files"):
        return f"edited {paths or 'a file'} after it was committed"
    return f"edited {paths or 'a file'}"


def _describe_branch(guard: Guard) -> str:
    branches = _format_alternatives(guard["branch"])
    commands = as_string_list(guard.get("command"))
    if commands and all(command.startswith("git push") for command in commands):
        return f"to the branch {branches}"
    return f"on the branch {branches}"


def _describe_text_conditions(guard: Guard, *, by_example: bool) -> list[str]:
    """Return phrases for the guard's `content` and `lacks`: the expressions, or else an example that it stops."""
    has_regex = "content" in guard or "lacks" in guard
    if by_example and has_regex and guard.get("stops"):
        return [f"in cases such as `{example_on_one_line(guard['stops'][0])}`"]

    searched = "text"
    if guard.get("code_only"):
        searched = "code"

    phrases = []
    if "content" in guard:
        phrases.append(f"with {searched} that matches `{guard['content']}`")
    if "lacks" in guard:
        phrases.append(f"with no {searched} that matches `{guard['lacks']}`")
    return phrases


def _describe_requirement(guard: Guard) -> str:
    """Return a phrase for the guard's `requires`, such as "until `pytest` has passed since the last edit"."""
    requirements = guard_fields.requirements_of(guard)
    conditions = []
    if requirements.commands and guard.get("once"):
        conditions.append(f"{_format_alternatives(requirements.commands)} has passed once")
    elif requirements.commands:
        conditions.append(f"{_format_alternatives(requirements.commands)} has passed since the last edit")
    if requirements.tool_uses:
        conditions.append(f"{_format_alternatives(requirements.tool_uses)} has been used")
    if requirements.edit_globs:
        conditions.append(f"{_format_alternatives(requirements.edit_globs)} has been changed")
    return f"until {' or '.join(conditions)}"


def _describe_paths(path_globs: list[str]) -> str:
    """Return path globs in words, such as "`src/` but `src/old/`", or "" if there are none."""
    included = _format_alternatives(globs.positive_globs(path_globs))
    excluded = _format_alternatives([glob.removeprefix("!") for glob in path_globs if glob.startswith("!")])
    if not excluded:
        return included
    return f"{included or 'any file'} but {excluded}"


def _format_alternatives(values: str | list[str]) -> str:
    """Return one value or several, each in backticks, joined by "or"."""
    return " or ".join(f"`{value}`" for value in as_string_list(values))


def describe_examples(guard: Guard) -> list[str]:
    """Return a "Stops: ..." or "Allows: ..." line for each of the guard's examples."""
    lines = [f"Stops: {example_on_one_line(example)}" for example in guard.get("stops", ())]
    lines += [f"Allows: {example_on_one_line(example)}" for example in guard.get("allows", ())]
    return lines


def example_on_one_line(example: str) -> str:
    """Return a guard's example cut to 200 characters, with each line break shown as an arrow."""
    return plain.one_line(example.replace("\n", " ↵ "), 200)


def as_cli_options(guard: Guard) -> list[str]:
    """Return the command-line options with which `claude-memory guard ID` sets this guard."""
    arguments = []
    for field, value in guard.items():
        if field == "mode" and value == "remind":
            continue  # It is the default.

        if field == "paths":
            option = "--path"
        else:
            option = f"--{field.replace('_', '-')}"

        if value is True:
            arguments.append(option)
        elif isinstance(value, str | list):
            arguments += [f"{option}={item}" for item in as_string_list(value)]
    return arguments
