"""A tool call, the same whether it comes from a hook, a transcript or a diff."""

from typing import NamedTuple

SHELL_TOOLS = ("Bash", "PowerShell")
WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
FINISH = "(finish)"  # in place of a tool: Claude ends its turn, and `content` is its reply


class ToolCall(NamedTuple):
    tool: str
    cwd: str
    command: str = ""  # of a shell tool
    path: str = ""  # as given, so perhaps relative
    content: str = ""  # what would be written there
    strings: tuple[str, ...] = ()  # every one in the input
