"""The client's tool inputs, as calls that a guard can judge."""

from typing import Any

from claude_memory.core.calls import SHELL_TOOLS, ToolCall


def of(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    command = str(given.get("command") or "") if tool in SHELL_TOOLS else ""
    path, content = written_by(tool, given)
    # Grep and Glob say `path`.
    searched = given.get("path") if isinstance(given.get("path"), str) else ""
    return ToolCall(tool, cwd, command, path or searched or "", content, (command,) if command else _strings(given))


def _strings(given: dict[str, Any]) -> tuple[str, ...]:
    found: list[object] = [given]
    for value in found:
        if isinstance(value, dict | list):
            found += value.values() if isinstance(value, dict) else value
    return tuple(value for value in found if isinstance(value, str))


def written_by(tool: str, given: dict[str, Any]) -> tuple[str, str]:
    """The path that a tool call names, and the text that it would write there."""
    path = given.get("file_path") or given.get("notebook_path")
    text = given.get("content") or given.get("new_string") or given.get("new_source") or ""
    if tool == "MultiEdit" and isinstance(edits := given.get("edits"), list):
        text = "\n".join(written_by("Edit", edit)[1] for edit in edits if isinstance(edit, dict))
    return path if isinstance(path, str) else "", text if isinstance(text, str) else ""
