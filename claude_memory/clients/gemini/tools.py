"""Gemini's tool calls and their results, in hooks and transcripts alike."""

from __future__ import annotations

import os
import re

from claude_memory.clients import calls
from claude_memory.clients.calls import text_in
from claude_memory.core.events import Outcome, ToolCall
from claude_memory.light_typing import Any

_TOOLS = {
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


def tool_call(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    call = calls.renamed(tool, given, cwd, _TOOLS, {"allow_multiple": "replace_all"})
    folder = text_in(given, "dir_path")
    if folder and call.kind == "shell":
        return call._replace(cwd=os.path.join(cwd, folder))
    return call._replace(path=folder) if folder else call


def outcome_of(call: ToolCall, output: str) -> tuple[Outcome, str]:
    """Of a call that ran, with what it printed. An exit code is given only if it is not 0."""
    body = re.sub(r"</?untrusted_context>|(?m:^Process Group PGID: \S+$)", "", output).strip().removeprefix("Output: ")
    if call.kind != "shell":
        return "ok", ""
    if (call.arguments or {}).get("is_background") or body.startswith("Command moved to background"):
        return "running", ""
    has_failed = re.search(r"(?m)^(?:Exit Code: (?!0$)|Signal: )", body[-400:]) or body.startswith("Command was ")
    return "failed" if has_failed else "ok", calls.both_ends(re.sub(r"\nExit Code: \d+$", "", body))
