"""Tool calls by Claude Code's names and fields, which are the common ones. Other clients' are renamed to these."""

from __future__ import annotations

from claude_memory.core.events import FileEdit, ToolCall, ToolKind
from claude_memory.light_typing import Any

TOOLS: dict[str, ToolKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Edit": "write",
    "Write": "write",
    "MultiEdit": "write",
    "NotebookEdit": "write",
    "Read": "read",
}
_OUTPUT_CHARACTERS = 3_000  # at each end


def text_in(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def fields_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def both_ends(output: str) -> str:
    if len(output) <= 2 * _OUTPUT_CHARACTERS:
        return output
    return f"{output[:_OUTPUT_CHARACTERS]}\n{output[-_OUTPUT_CHARACTERS:]}"


def tool_call(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    kind = TOOLS.get(tool, "other")
    command = str(given.get("command") or "") if kind == "shell" else ""
    return ToolCall(
        kind,
        cwd,
        tool,
        command,
        is_powershell=tool == "PowerShell",
        path=file_in(given) or text_in(given, "path"),  # Grep and Glob say `path`.
        names_a_file=bool(file_in(given)),
        edits=edits_in(given) if kind == "write" else (),
        strings=(command,) if command else _strings(given),
        leaves_sandbox=bool(given.get("dangerouslyDisableSandbox")),
        arguments=given,
    )


def file_in(given: dict[str, Any]) -> str:
    return text_in(given, "file_path") or text_in(given, "notebook_path")


def edits_in(given: dict[str, Any]) -> tuple[FileEdit, ...]:
    path, several = file_in(given), given.get("edits")
    parts = [fields_of(part) for part in several] if isinstance(several, list) and several else [given]
    return tuple(_edit(path, part) for part in parts) if path else ()


def _edit(path: str, given: dict[str, Any]) -> FileEdit:
    if "content" in given:
        return FileEdit(path, text_in(given, "content"))
    new = text_in(given, "new_string") or text_in(given, "new_source")
    return FileEdit(path, new, text_in(given, "old_string"), everywhere=bool(given.get("replace_all")))


def _strings(given: dict[str, Any]) -> tuple[str, ...]:
    found: list[object] = [given]
    for value in found:
        if isinstance(value, dict | list):
            found += value.values() if isinstance(value, dict) else value
    return tuple(value for value in found if isinstance(value, str))


def renamed(tool: str, given: dict[str, Any], cwd: str, tools: dict[str, str], fields: dict[str, str]) -> ToolCall:
    common = tools.get(tool, tool)
    is_about_a_file = TOOLS.get(common) in ("read", "write")
    named = {fields.get(name, name) if is_about_a_file else name: value for name, value in given.items()}
    return tool_call(common, named, cwd)._replace(arguments=given)
