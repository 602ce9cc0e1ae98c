"""Copilot's tool calls and their results, in hooks and transcripts alike."""

from __future__ import annotations

import json
import re

from claude_memory.clients import calls
from claude_memory.clients.calls import fields_of
from claude_memory.core.events import Outcome, ToolCall

_TOOLS = {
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

_FIELDS = {"path": "file_path", "file_text": "content", "old_str": "old_string", "new_str": "new_string"}


def tool_call(tool: str, given: object, cwd: str) -> ToolCall:
    if tool == "apply_patch":
        from claude_memory.clients import patches

        return patches.call(cwd, given if isinstance(given, str) else "\n".join(map(str, fields_of(given).values())))
    return calls.renamed(tool, fields_of(json.loads(given) if isinstance(given, str) else given), cwd, _TOOLS, _FIELDS)


def outcome_of(call: ToolCall, output: str) -> tuple[Outcome, str]:
    """Of a call that ran, with what it printed."""
    if call.kind != "shell":
        return "ok", ""
    printed, _, ending = output.rpartition("<")
    code = re.search(r"exit code (-?\d+)>\s*$", ending)
    return "running" if not code else "ok" if code[1] == "0" else "failed", calls.both_ends(printed)
