"""The command-line options for a pattern's fields and for a guard's fields.

To give a new field an option, declare the field in core/models.py and add a row to one of the two tables here.
Every command that takes the table then has the option. The MCP `remember` tool, in mcp/tools.py, lists its fields
itself.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from claude_memory.cli.command import CommandFunction, Result
from claude_memory.cli.options import drop_unset_options, text_option

# The types of an option's value. An option that is left out is None.
Text = str | None
TextList = list[str] | None
Number = float | None
Flag = bool | None


class FieldOption(NamedTuple):
    value_type: Any
    names: str  # separated by spaces, if there are several
    metavar: str
    help: str


# By the name of the pattern's field. `add-pattern` and `edit` take these options.
_PATTERN_FIELD_OPTIONS = {
    "category": FieldOption(
        Text, "--category", "NAME", "git, code-style, testing, workflow, preferences, or any other."
    ),
    "confidence": FieldOption(Number, "--confidence", "0..1", "How sure this is."),
    "why": FieldOption(Text, "--why", "TEXT", "The reason, or a decision's rationale."),
    "tags": FieldOption(TextList, "--tag", "TAG", "A tag, such as temporary or python. Repeatable."),
    "cues": FieldOption(TextList, "--cue", "WORDS", "Other words for when it applies. Repeatable."),
    "paths": FieldOption(TextList, "--path", "GLOB", "Where it holds; ! excludes. Repeatable."),
    "until": FieldOption(Text, "--until", "DATE", "Its last day: a date, a weekday, or +2w."),
    "kind": FieldOption(Text, "--kind", "KIND", "preference, lesson, decision, fact or workflow."),
    "severity": FieldOption(Text, "--severity", "LEVEL", "low, medium, high or critical."),
    "alternatives": FieldOption(TextList, "--alternative", "TEXT", "An option that was rejected. Repeatable."),
    "trade_offs": FieldOption(TextList, "--trade-off", "TEXT", "What the decision costs. Repeatable."),
    "review_by": FieldOption(Text, "--review-by", "DATE", "When to look at it again: a date, or +30d."),
    "outcome": FieldOption(Text, "--outcome", "TEXT", "How it turned out."),
    "next_step": FieldOption(Text, "--next-step", "TEXT", "What comes next."),
    "blocker": FieldOption(Text, "--blocker", "TEXT", "What stands in the way."),
    "restore_step": FieldOption(Text, "--restore-step", "TEXT", "How to go back."),
    "triggered_by": FieldOption(TextList, "--triggered-by", "ID", "A pattern that led to this. Repeatable."),
    "caused": FieldOption(TextList, "--caused", "ID", "A pattern that this led to. Repeatable."),
    "relates_to": FieldOption(TextList, "--relates-to", "ID", "A related pattern. Repeatable."),
}

# By the name of the guard's field. `guard` and `backtest` take these options, and `add-pattern` as --guard-NAME.
_GUARD_FIELD_OPTIONS = {
    "mode": FieldOption(
        Text, "--mode", "MODE", "remind, pause (stop it once), ask (you decide) or deny. A new guard reminds."
    ),
    # What it is about
    "command": FieldOption(
        TextList, "--command", "WORDS", "A program to guard, and words among its arguments. Repeatable."
    ),
    "tool": FieldOption(TextList, "--tool", "GLOB", "A tool's name, such as Read or mcp__tracker__*. Repeatable."),
    "on": FieldOption(Text, "--on", "finish", "Check when Claude ends a turn. With only paths, it looks again."),
    # What narrows it
    "paths": FieldOption(
        TextList, "--path --paths", "GLOB", "Files that are edited, read or committed; ! excludes. Repeatable."
    ),
    "new_files": FieldOption(Flag, "--new-files", "", "Only where the file does not exist yet."),
    "committed_files": FieldOption(Flag, "--committed-files", "", "Only where the file is committed already."),
    "content": FieldOption(
        Text, "--content", "REGEX", "Text that may not be written, passed, or said in the last reply."
    ),
    "lacks": FieldOption(Text, "--lacks", "REGEX", "Text that must be there."),
    "code_only": FieldOption(Flag, "--code-only", "", "Look for that text in code, not in comments or strings."),
    "unless": FieldOption(TextList, "--unless", "WORDS", "Arguments that make the command fine. Repeatable."),
    "branch": FieldOption(TextList, "--branch", "GLOB", "Only on this branch, or for a push, to it. Repeatable."),
    "unless_asked": FieldOption(
        TextList, "--unless-asked", "WORD", "Fine if the latest prompt asks with this word. Repeatable."
    ),
    # What it requires
    "requires": FieldOption(
        TextList, "--requires", "COMMAND", "What must pass; or Edit GLOB, Read FILE or Skill NAME. Any one will do."
    ),
    "once": FieldOption(Flag, "--once", "", "What is required need pass only once in a session, whatever is edited."),
    # Its own tests
    "stops": FieldOption(TextList, "--stops", "EXAMPLE", "A command, text or path that it must stop. Repeatable."),
    "allows": FieldOption(TextList, "--allows", "EXAMPLE", "A near miss that it must let through. Repeatable."),
}


def with_pattern_field_options(function: CommandFunction[Result]) -> CommandFunction[Result]:
    """Decorate a command with an option for each field of a pattern. It gets their values as the dict `fields`."""
    return _add_option_group(function, "fields", _PATTERN_FIELD_OPTIONS, prefix="--")


def with_guard_field_options(prefix: str = "--") -> Callable[[CommandFunction[Result]], CommandFunction[Result]]:
    """Return a decorator that gives a command an option for each field of a guard, each starting with `prefix`.

    The command gets their values as the dict `guard_fields`.
    """
    return lambda function: _add_option_group(function, "guard_fields", _GUARD_FIELD_OPTIONS, prefix=prefix)


def _add_option_group(
    function: CommandFunction[Result], group_name: str, options_by_field: dict[str, FieldOption], *, prefix: str
) -> CommandFunction[Result]:
    """Wrap a command so that typer sees a parameter for each option, in place of the one parameter `group_name`.

    The wrapper collects the options that were set in a dict, and passes that dict to the command as `group_name`.
    """

    def call_with_grouped_options(*arguments: Any, **options: Any) -> Result:
        values_by_field = {field: options.pop(f"{group_name}_{field}") for field in options_by_field}
        options[group_name] = drop_unset_options(**values_by_field)
        return function(*arguments, **options)

    original_parameters = inspect.signature(function).parameters.values()
    parameters = [parameter for parameter in original_parameters if parameter.name != group_name]
    for field, option in options_by_field.items():
        option_names = option.names.replace("--", prefix).split()
        annotation: Any = Annotated[option.value_type, text_option(option.help, *option_names, metavar=option.metavar)]
        parameter_name = f"{group_name}_{field}"
        parameters.append(
            inspect.Parameter(parameter_name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )

    call_with_grouped_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_with_grouped_options.__doc__ = function.__doc__
    return call_with_grouped_options
