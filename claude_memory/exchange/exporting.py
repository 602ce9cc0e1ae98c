"""Writes the store out as a backup, or as a table or page to read."""

import csv
import io
import os
from itertools import groupby
from typing import Any

from claude_memory.core import files
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.exchange import backup
from claude_memory.exchange.recognise import BACKUP, READABLE_EXPORTS
from claude_memory.index.catalog import Catalog
from claude_memory.store import journal
from claude_memory.store.store import Store
from claude_memory.text import plain

_COLUMNS = (
    "id pattern category kind status confidence occurrences tier "
    "promoted active project why tags paths created_at last_seen"
).split()
_TITLE = READABLE_EXPORTS[0]


def export(store: Store, form: str, output: str | None) -> dict[str, Any]:
    """Markdown and CSV are for showing to others, so they leave out private patterns."""
    hidden = 0
    if form == "json":
        document = backup.make(store)
        data, number = files.json_line(document) + b"\n", len(document["patterns"])
    else:
        memories = list(Catalog(store, all_projects=True).scan(order="category, n"))
        shown = [memory for memory in memories if not memory.is_private]
        data, number, hidden = (
            (_csv if form == "csv" else _markdown)(shown).encode(errors="replace"),
            len(shown),
            len(memories) - len(shown),
        )
    if output:
        _refuse_overwriting(output)
        journal.replace(os.path.abspath(output), data, private=True)
    return {
        "format": form,
        "patterns": number,
        "private_left_out": hidden,
        "files": [output] if output else [],
        "content": None if output else data.decode(),
    }


def _refuse_overwriting(path: str) -> None:
    if os.path.isdir(path):
        raise BadInput(f"{path} is a folder. Name a file.")
    if os.path.exists(path):
        with open(path, "rb") as file:
            start = file.read(200)
        if not os.path.isfile(path) or (
            start and not any(sign.encode() in start for sign in (BACKUP, *READABLE_EXPORTS))
        ):
            raise BadInput(f"{path} exists and is not an earlier export. Choose another name.")


def _cell(value: object) -> object:
    text = "; ".join(map(str, value)) if isinstance(value, list) else value
    if isinstance(text, str) and (text.lstrip()[:1] in tuple("=+-@＝＋－＠") or text[:1] in ("\t", "\r", "\n")):
        return "'" + text
    return text


def _csv(memories: list[Memory]) -> str:
    buffer = io.StringIO()
    buffer.write(",".join(_COLUMNS) + "\r\n")
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [_cell(memory.fields.get(column, "")) for column in _COLUMNS] for memory in memories
    )
    return buffer.getvalue()


def _markdown(memories: list[Memory]) -> str:
    lines = [_TITLE]
    for category, group in groupby(memories, lambda memory: memory.fields["category"]):
        lines += ["", f"## {plain.markdown(category)}", ""]
        for memory in group:
            lines.append(f"- {plain.markdown(memory.text)} ({memory.standing})")
            lines += [f"  - Why: {plain.markdown(memory.fields['why'])}"] if memory.fields.get("why") else []
    return "\n".join(lines) + "\n"
