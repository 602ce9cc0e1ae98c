"""Writes the store out as a backup, or as a table or page to read."""

import csv
import io
import os
from itertools import groupby
from typing import NamedTuple

from claude_memory.core import files
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.exchange import backup
from claude_memory.exchange.recognise import BACKUP, READABLE_EXPORTS
from claude_memory.index.catalog import Catalog
from claude_memory.index.filters import EVERYTHING
from claude_memory.index.veil import Veil
from claude_memory.store import journal
from claude_memory.store.store import Store
from claude_memory.text import plain

_COLUMNS = (
    "id pattern category kind status confidence occurrences tier "
    "promoted active project why tags paths created_at last_seen"
).split()
_TITLE = READABLE_EXPORTS[0]


class Exported(NamedTuple):
    format: str
    patterns: int
    private_left_out: int
    partial: bool  # it holds only what an agent may see
    files: list[str]
    content: str | None  # unless it went to a file


def export(store: Store, form: str, output: str | None) -> Exported:
    """Markdown and CSV are for showing to others, so they leave out private patterns."""
    if form == "json":
        made = backup.make(store)
        data = files.json_line(made.as_document()) + b"\n"
        number, private = len(made.patterns), 0
    else:
        memories = list(Catalog(store, all_projects=True).select(EVERYTHING, order="category"))
        shown = [memory for memory in memories if not memory.is_private]
        veil = Veil(store)
        for memory in shown:
            memory.fields = backup.veiled(memory.fields, veil)
        render = _csv if form == "csv" else _markdown
        data = render(shown).encode(errors="replace")
        number, private = len(shown), len(memories) - len(shown)
    is_partial = store.actor.is_agent
    if not output:
        return Exported(form, number, private, is_partial, [], data.decode())
    _refuse_overwriting(output, is_partial)
    journal.replace(os.path.abspath(output), data, private=True)
    return Exported(form, number, private, is_partial, [output], None)


def _refuse_overwriting(path: str, is_partial: bool) -> None:
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise BadInput(f"{path} is a folder or device. Name a file.")
    with open(path, "rb") as file:
        start = file.read(200).decode(errors="replace")
    if start and not any(sign in start for sign in (BACKUP, *READABLE_EXPORTS)):
        raise BadInput(f"{path} exists and is not an earlier export. Choose another name.")
    if is_partial and BACKUP in start and '"partial": true' not in start:
        raise BadInput(f"{path} is a whole backup, and an agent's export is partial. Choose another name.")


def _cell(value: object) -> object:
    text = "; ".join(map(str, value)) if isinstance(value, list) else value
    if isinstance(text, str) and (text.lstrip()[:1] in tuple("=+-@＝＋－＠") or text[:1] in ("\t", "\r", "\n")):
        return "'" + text
    return text


def _csv(memories: list[Memory]) -> str:
    buffer = io.StringIO()
    buffer.write(",".join(_COLUMNS) + "\r\n")
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for memory in memories:
        fields = memory.as_data()
        writer.writerow([_cell(fields.get(column, "")) for column in _COLUMNS])
    return buffer.getvalue()


def _markdown(memories: list[Memory]) -> str:
    lines = [_TITLE]
    for category, group in groupby(memories, lambda memory: memory.fields["category"]):
        lines += ["", f"## {plain.markdown(category)}", ""]
        for memory in group:
            lines.append(f"- {plain.markdown(memory.text)} ({memory.standing})")
            if why := memory.fields.get("why"):
                lines.append(f"  - Why: {plain.markdown(why)}")
    return "\n".join(lines) + "\n"
