"""Parses the `apply_patch` format, which Codex uses, and Copilot with some models."""

from __future__ import annotations

import re

from claude_memory.core.events import FileEdit, ToolCall

# A line such as "*** Update File: src/a.py". The groups are the operation and the path.
_FILE_HEADER = r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: *(.*?)[ \t\r]*$"
# A line such as "*** Move to: src/b.py". The group is the new path.
_MOVE_HEADER = r"(?m)^\*\*\* Move to: *(.*?)[ \t\r]*$"
_HUNK_HEADER = r"(?m)^@@.*$"


def parse_patch_call(cwd: str, patch: str) -> ToolCall:
    """Parse the text of an `apply_patch` call into a `ToolCall` that writes files."""
    write_call = tool_call_for_edits(cwd, parse_patch_edits(patch))
    return write_call._replace(strings=(patch,), arguments={"command": patch})


def tool_call_for_edits(cwd: str, file_edits: list[FileEdit]) -> ToolCall:
    """Wrap file edits in one `ToolCall`: a Write if each of them writes a whole file, and otherwise an Edit."""
    if not file_edits:
        return ToolCall("write", cwd, "Write")

    if all(edit.old is None for edit in file_edits):
        tool = "Write"
    else:
        tool = "Edit"
    return ToolCall("write", cwd, tool, path=file_edits[0].path, names_a_file=True, edits=tuple(file_edits))


def parse_patch_edits(patch: str) -> list[FileEdit]:
    """Parse a patch into its file edits. A file that is moved is edited under both its old and its new path."""
    # After the text before the first header, the split gives three items for each file.
    sections = re.split(_FILE_HEADER, patch)[1:]

    file_edits = []
    for start in range(0, len(sections), 3):
        operation, path, body = sections[start : start + 3]
        if operation == "Add":
            file_edits.append(FileEdit(path, _one_side_of_hunk(body, "+")))
            continue
        file_edits += parse_hunks(path, body)
        move = re.search(_MOVE_HEADER, body)
        if move:
            file_edits += parse_hunks(move[1], body)
    return file_edits


def parse_hunks(path: str, diff: str) -> list[FileEdit]:
    """Return an edit for each hunk of one file's patch or unified diff."""
    file_edits = []
    for hunk in re.split(_HUNK_HEADER, diff):
        new_text = _one_side_of_hunk(hunk, "+")
        old_text = _one_side_of_hunk(hunk, "-")
        if new_text != old_text:
            file_edits.append(FileEdit(path, new_text, old_text))

    if not file_edits:  # A file that is only deleted or moved still counts as edited.
        return [FileEdit(path, "", "")]
    return file_edits


def _one_side_of_hunk(hunk: str, sign: str) -> str:
    """Return a diff hunk's text after the change if `sign` is "+", or before it if "-", with the context lines."""
    lines = hunk.replace("\r\n", "\n").strip("\n").split("\n")
    return "".join(f"{line[1:]}\n" for line in lines if line[:1] in (sign, " ", ""))
