"""The `apply_patch` format, which Codex uses, and Copilot with some models."""

from __future__ import annotations

import re

from claude_memory.core.events import FileEdit, ToolCall

_HEADER = r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: *(.*?)[ \t\r]*$"


def call(cwd: str, patch: str) -> ToolCall:
    return of_edits(cwd, edits(patch))._replace(strings=(patch,), arguments={"command": patch})


def of_edits(cwd: str, found: list[FileEdit]) -> ToolCall:
    tool = "Write" if all(edit.old is None for edit in found) else "Edit"
    return ToolCall(
        "write", cwd, tool, path=found[0].path if found else "", names_a_file=bool(found), edits=tuple(found)
    )


def edits(patch: str) -> list[FileEdit]:
    parts, found = re.split(_HEADER, patch)[1:], []
    for verb, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if verb == "Add":
            found.append(FileEdit(path, _side(body, "+")))
        else:
            moved_to = re.findall(r"(?m)^\*\*\* Move to: *(.*?)[ \t\r]*$", body)[:1]
            found += [edit for name in (path, *moved_to) for edit in hunks(name, body)]
    return found


def hunks(path: str, body: str) -> list[FileEdit]:
    """Of a patch or a unified diff. A file that is only deleted or moved still counts as edited."""
    sides = [(_side(hunk, "+"), _side(hunk, "-")) for hunk in re.split(r"(?m)^@@.*$", body)]
    return [FileEdit(path, new, old) for new, old in sides if new != old] or [FileEdit(path, "", "")]


def _side(hunk: str, sign: str) -> str:
    lines = hunk.replace("\r\n", "\n").strip("\n").split("\n")
    return "".join(f"{line[1:]}\n" for line in lines if line[:1] in (sign, " ", ""))
