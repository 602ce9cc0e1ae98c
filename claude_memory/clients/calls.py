"""Parses a tool's name and arguments into a `ToolCall`, with helpers for reading a client's JSON.

Claude Code's names for tools and arguments are the common ones. Those of other clients are translated to them.
"""

from __future__ import annotations

from claude_memory.core.events import FileEdit, ToolCall, ToolKind
from claude_memory.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_memory.core.json_data import JsonObject

TOOL_KINDS: dict[str, ToolKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Edit": "write",
    "Write": "write",
    "MultiEdit": "write",
    "NotebookEdit": "write",
    "Read": "read",
}
_CHARACTERS_KEPT_AT_EACH_END = 3_000


def get_string(json_object: JsonObject, key: str) -> str:
    """Return the value under `key`, or "" if it is missing or is not a string."""
    value = json_object.get(key)
    if isinstance(value, str):
        return value
    return ""


def dict_or_empty(value: object) -> JsonObject:
    if isinstance(value, dict):
        return value
    return {}


def truncate_middle(output: str) -> str:
    """Shorten a tool's long output to its start and its end."""
    if len(output) <= 2 * _CHARACTERS_KEPT_AT_EACH_END:
        return output
    return f"{output[:_CHARACTERS_KEPT_AT_EACH_END]}\n{output[-_CHARACTERS_KEPT_AT_EACH_END:]}"


def parse_tool_call(tool: str, arguments: JsonObject, cwd: str) -> ToolCall:
    """Build a `ToolCall` from a tool's name and arguments, both in Claude Code's naming."""
    kind = TOOL_KINDS.get(tool, "other")
    file_path = file_path_argument(arguments)

    command = ""
    edits: tuple[FileEdit, ...] = ()
    if kind == "shell":
        command = str(arguments.get("command") or "")
    elif kind == "write":
        edits = parse_file_edits(arguments)

    strings: tuple[str, ...]
    if command:
        strings = (command,)
    else:
        strings = _collect_nested_strings(arguments)

    return ToolCall(
        kind,
        cwd,
        tool,
        command,
        is_powershell=tool == "PowerShell",
        path=file_path or get_string(arguments, "path"),  # Grep and Glob name the argument `path`.
        names_a_file=bool(file_path),
        file_glob=get_string(arguments, "glob"),
        edits=edits,
        strings=strings,
        leaves_sandbox=bool(arguments.get("dangerouslyDisableSandbox")),
        arguments=arguments,
    )


def translate_tool_call(
    tool: str, arguments: JsonObject, cwd: str, tool_names: dict[str, str], argument_names: dict[str, str]
) -> ToolCall:
    """Build a `ToolCall` from another client's call. The two tables map that client's names to Claude Code's.

    Arguments are renamed only for tools that read or write a file.
    """
    common_tool = tool_names.get(tool, tool)
    common_arguments = arguments
    if TOOL_KINDS.get(common_tool) in ("read", "write"):
        common_arguments = {argument_names.get(name, name): value for name, value in arguments.items()}
    return parse_tool_call(common_tool, common_arguments, cwd)._replace(arguments=arguments)


def arguments_with_command(call: ToolCall | None, command: str) -> JsonObject:
    """Return a copy of a tool call's arguments in which the shell command is replaced by `command`."""
    if call and call.arguments:
        return call.arguments | {"command": command}
    return {"command": command}


def file_path_argument(arguments: JsonObject) -> str:
    """Return the path of the file or notebook that a tool's arguments name, or "" if they name none."""
    return get_string(arguments, "file_path") or get_string(arguments, "notebook_path")


def parse_file_edits(arguments: JsonObject) -> tuple[FileEdit, ...]:
    """Return the edits that the arguments of a file-writing tool describe. Only MultiEdit has several."""
    path = file_path_argument(arguments)
    if not path:
        return ()

    listed_edits = arguments.get("edits")
    if isinstance(listed_edits, list) and listed_edits:
        return tuple(_parse_file_edit(path, dict_or_empty(edit)) for edit in listed_edits)
    return (_parse_file_edit(path, arguments),)


def _parse_file_edit(path: str, arguments: JsonObject) -> FileEdit:
    """Build a `FileEdit` that writes the whole file if there is a `content`, and otherwise replaces a string."""
    if "content" in arguments:
        return FileEdit(path, get_string(arguments, "content"))
    new_text = get_string(arguments, "new_string") or get_string(arguments, "new_source")
    old_text = get_string(arguments, "old_string")
    return FileEdit(path, new_text, old_text, replaces_all=bool(arguments.get("replace_all")))


def _collect_nested_strings(arguments: JsonObject) -> tuple[str, ...]:
    """Return every string value in a tool's arguments, at any depth, breadth first."""
    strings = []
    queue: list[object] = [arguments]
    for value in queue:  # The queue grows during the loop.
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, dict):
            queue.extend(value.values())
        elif isinstance(value, list):
            queue.extend(value)
    return tuple(strings)
