"""Finds the mistakes that leave a guard unable to fire, or to be met. Those with one clear meaning are corrected."""

import re
import shlex

from claude_memory.core import guard_fields
from claude_memory.core.json_data import Fields
from claude_memory.core.memory import as_string_list
from claude_memory.core.models import Guard
from claude_memory.guards import content
from claude_memory.guards.shell import matching
from claude_memory.guards.shell.command import Command
from claude_memory.text import globs

_TOOL_BY_LOWER_CASE_NAME = {tool.lower(): tool for tool in matching.AGENT_TOOLS}
_TOOLS_WITHOUT_A_PATH = {"Bash", "PowerShell", "WebFetch", "WebSearch", "Task", "Agent", "Skill"}
# No program has these names, unlike `grep`.
_TOOLS_REQUIRABLE_IN_ANY_CASE = ("Read", "Skill", *guard_fields.EDITING_TOOLS)
_TOOL_NAME_OR_GLOB = r"[\w.:/@*?!\[\]-]+"
_QUOTED_OR_IN_BRACES = r"""'[^']*'|"[^"]*"|\{[^}]*\}"""


def with_tool_names_corrected(typed_guard: Fields) -> Fields:
    """Return a guard in which `read|grep` is the two tools Read and Grep, and `edit FILE` requires `Edit FILE`."""
    guard = dict(typed_guard)
    if _is_text_or_texts(guard.get("tool")):
        names = re.split(r"[|,]", ",".join(as_string_list(guard["tool"])))
        guard["tool"] = [_TOOL_BY_LOWER_CASE_NAME.get(name.strip().lower(), name.strip()) for name in names]
    if _is_text_or_texts(guard.get("requires")):
        guard["requires"] = list(map(_with_tool_capitalized, as_string_list(guard["requires"])))
    return guard


def _is_text_or_texts(value: object) -> bool:
    """True for a value of the right type. Validation reports any other."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _with_tool_capitalized(requirement: str) -> str:
    first_word, space, argument = requirement.strip().partition(" ")
    if first_word.capitalize() in _TOOLS_REQUIRABLE_IN_ANY_CASE:
        return first_word.capitalize() + space + argument
    return requirement


def describe_mistake(guard: Guard) -> str:
    """Return sentences that say why a valid guard could never fire or never be met, or "" if it can do both."""
    reason = _why_never_fires(guard)
    if reason:
        return f"This guard could never fire. {reason}"
    reason = _why_never_met(guard)
    if reason:
        return f"This guard could never be met. {reason}"
    return ""


def _why_never_fires(guard: Guard) -> str:
    if "content" in guard and guard["content"] == guard.get("lacks"):
        return "No text both matches and lacks the same."
    if "lacks" in guard and _matches_every_text(guard["lacks"]):
        return f"Every text matches `{guard['lacks']}`, so none lacks it."
    if guard.get("new_files") and guard.get("committed_files"):
        return "No file is both new and committed. Give a guard for each."
    if "branch" in guard and any(re.search(r"[\s,|]|^(?:refs|origin)/", branch) for branch in guard["branch"]):
        return "`branch` is a branch's name, such as main or release/*. Give each by itself."

    reasons = [_why_tool_never_fires(tool, guard) for tool in as_string_list(guard.get("tool"))]
    reasons += [_why_command_never_fires(command, guard) for command in as_string_list(guard.get("command"))]

    edit_globs = guard_fields.requirements_of(guard).edit_globs
    is_about_edits = "command" not in guard and "tool" not in guard
    if is_about_edits and all(edit_globs) and _requires_edit_of_all_its_files(guard, edit_globs):
        reasons.append("Every edit that it is about is also the edit that it requires.")
    return next(filter(None, reasons), "")


def _matches_every_text(expression: str) -> bool:
    """True if the expression matches the empty text, and has no anchor or lookaround that could fail in another."""
    has_condition = re.search(r"[$^]|\\[AZzbB]|\(\?[<=!]", expression)
    return not has_condition and bool(content.lines_that_match(expression, ""))


def _requires_edit_of_all_its_files(guard: Guard, edit_globs: list[str]) -> bool:
    return bool(edit_globs) and globs.covers_all_paths_of(edit_globs, guard.get("paths", []))


def _why_tool_never_fires(tool: str, guard: Guard) -> str:
    if not re.fullmatch(_TOOL_NAME_OR_GLOB, tool):
        return "`tool` is a tool's name, such as Read or mcp__tracker__*. For a command, use --command."
    if ".*" in tool:
        return f"`tool` is a glob, and not a regular expression. Write {tool.replace('.*', '*')}."
    if _TOOL_BY_LOWER_CASE_NAME.get(tool.lower(), tool) != tool:
        return f"The tool's name is {_TOOL_BY_LOWER_CASE_NAME[tool.lower()]}."
    if "paths" in guard and _TOOLS_WITHOUT_A_PATH.issuperset(as_string_list(guard["tool"])):
        return f"{tool} takes no path. For edits give `paths` alone, and for reads add the tool Read."
    return ""


def _why_command_never_fires(command: str, guard: Guard) -> str:
    objection = _explain_list_of_commands(command) or matching.explain_invalid_command(command)
    if objection:
        return objection

    command_line = Command(command)
    for invocation in command_line.find_invocations(command):
        if any(command_line.matches_exemption(invocation, excuse) for excuse in as_string_list(guard.get("unless"))):
            return f"`unless` excuses `{command}` itself."
    return ""


def _explain_list_of_commands(command: str) -> str:
    """Return a sentence if commas join several commands in one string. An option's value may have commas."""
    words = re.sub(_QUOTED_OR_IN_BRACES, "_", command).split()
    if any("," in word for word in matching.parse_guard_command(command).command):
        return f"`{command}` reads as a list. Give each command by itself."
    for index, word in enumerate(words[1:-1], 1):
        is_value_of_option = "=" in word or words[index - 1].startswith("-")
        starts_again = word.endswith((",", f",{words[0]}"))
        if starts_again or (re.search(r",[a-z]+$", word) and not is_value_of_option):
            return f"`{command}` reads as a list. Give each command by itself."
    return ""


def _why_never_met(guard: Guard) -> str:
    requirements = guard_fields.requirements_of(guard)
    for glob in requirements.edit_globs:
        if not glob or glob.startswith("!"):
            return "`Edit` needs the files that must change, as in 'Edit tests/**'."
        if len([word for word in glob.split() if re.search(r"\*|/$|\.\w+$", word)]) > 1:
            return f"`{glob}` reads as a list. Require each `Edit GLOB` by itself."

    for command in requirements.commands:
        first_word = shlex.split(command)[0].partition("(")[0]
        if first_word in matching.AGENT_TOOLS:
            return f"`{command}` is no command. Require a command, 'Edit GLOB', 'Read FILE' or 'Skill NAME'."
        objection = _explain_list_of_commands(command)
        if objection:
            return objection

    has_only_commands = requirements.commands and not requirements.edit_globs and not requirements.tool_uses
    if has_only_commands and all(_is_stopped_by_own_guard(command, guard) for command in requirements.commands):
        return f"It would stop `{requirements.commands[0]}` too, which it requires. Excuse that with `unless`."
    return ""


def _is_stopped_by_own_guard(required_command: str, guard: Guard) -> bool:
    """True if the guard fires on the very command that it requires, whatever else is so."""
    if guard.keys() & (guard_fields.NARROW_A_COMMAND - {"requires", "unless"}):
        return False
    line = Command(required_command)
    for guarded_command in as_string_list(guard.get("command")):
        for run in line.find_invocations(guarded_command):
            if not any(line.matches_exemption(run, excuse) for excuse in as_string_list(guard.get("unless"))):
                return True
    return False
