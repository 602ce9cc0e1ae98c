"""Parses Gemini's tool calls and their results, which have the same form in hooks and in transcripts."""

from __future__ import annotations

import os
import re

from claude_memory.clients.calls import get_string, translate_tool_call, truncate_middle
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

# These two map Gemini's names to Claude Code's.
_TOOL_NAMES = {
    "run_shell_command": "Bash",
    "write_file": "Write",
    "replace": "Edit",
    "read_file": "Read",
    "grep_search": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "activate_skill": "Skill",
}
_ARGUMENT_NAMES = {"allow_multiple": "replace_all"}
# The tags and the line that Gemini puts around a command's output.
_OUTPUT_WRAPPING = r"</?untrusted_context>|(?m:^Process Group PGID: \S+$)"
# A line with an exit code other than 0, or with the signal that killed the command.
_FAILURE_LINE = r"(?m)^(?:Exit Code: (?!0$)|Signal: )"


def parse_gemini_call(tool: str, arguments: JsonObject, cwd: str) -> ToolCall:
    """Build a `ToolCall` from a Gemini tool's name and arguments."""
    call = translate_tool_call(tool, arguments, cwd, _TOOL_NAMES, _ARGUMENT_NAMES)

    # `dir_path` is where a command runs, or where another tool searches.
    folder = get_string(arguments, "dir_path")
    if not folder:
        return call
    if call.kind == "shell":
        return call._replace(cwd=os.path.join(cwd, folder))
    return call._replace(path=folder)


def parse_outcome_and_output(call: ToolCall, result_text: str) -> tuple[Outcome, str]:
    """Return the outcome of a Gemini call that ran, and what it printed. Only a shell command has output."""
    if call.kind != "shell":
        return "ok", ""

    text = re.sub(_OUTPUT_WRAPPING, "", result_text).strip().removeprefix("Output: ")
    arguments = call.arguments or {}
    if arguments.get("is_background") or text.startswith("Command moved to background"):
        return "running", ""

    output = truncate_middle(re.sub(r"\nExit Code: \d+$", "", text))
    # Gemini gives an exit code only if it is not 0.
    if re.search(_FAILURE_LINE, text[-400:]) or text.startswith("Command was "):
        return "failed", output
    return "ok", output
