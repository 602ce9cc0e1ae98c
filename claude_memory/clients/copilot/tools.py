"""Parses Copilot's tool calls and their results, which have the same form in hooks and in transcripts."""

from __future__ import annotations

import json
import re

from claude_memory.clients.calls import dict_or_empty, translate_tool_call, truncate_middle
from claude_memory.core.events import Outcome, ToolCall

# These two map Copilot's names to Claude Code's.
_TOOL_NAMES = {
    "bash": "Bash",
    "powershell": "PowerShell",
    "create": "Write",
    "edit": "Edit",
    "view": "Read",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "skill": "Skill",
    "task": "Agent",
}
_ARGUMENT_NAMES = {"path": "file_path", "file_text": "content", "old_str": "old_string", "new_str": "new_string"}


def parse_copilot_call(tool: str, arguments: object, cwd: str) -> ToolCall:
    """Build a `ToolCall` from a Copilot tool's name and its arguments, which may be an object or a string."""
    if tool == "apply_patch":
        from claude_memory.clients import patches

        if isinstance(arguments, str):
            return patches.parse_patch_call(cwd, arguments)
        patch_parts = [str(value) for value in dict_or_empty(arguments).values()]
        return patches.parse_patch_call(cwd, "\n".join(patch_parts))

    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    return translate_tool_call(tool, dict_or_empty(arguments), cwd, _TOOL_NAMES, _ARGUMENT_NAMES)


def parse_outcome_and_output(call: ToolCall, result_text: str) -> tuple[Outcome, str]:
    """Return the outcome of a Copilot call that ran, and what it printed. Only a shell command has output."""
    if call.kind != "shell":
        return "ok", ""

    # Copilot ends the result with a status in angle brackets, which has the exit code once the command has ended.
    printed, _, status = result_text.rpartition("<")
    output = truncate_middle(printed)
    exit_code = re.search(r"exit code (-?\d+)>\s*$", status)
    if not exit_code:
        return "running", output
    if exit_code[1] == "0":
        return "ok", output
    return "failed", output
