"""Writes the store out as a backup, or as a table or page to read."""

import csv
import io
import json
import os
from itertools import groupby
from typing import Any, NamedTuple

from claude_memory.core import clock, files, formats
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.places import PATTERNS
from claude_memory.diary.diary import Diary
from claude_memory.patterns import patterns_file
from claude_memory.rules.rules_file import RulesFile
from claude_memory.sharing.exchange.recognise import BACKUP, READABLE_EXPORTS
from claude_memory.store import archive, change, history, journal, tombstones, usage
from claude_memory.store.index import freshness, rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY
from claude_memory.store.index.private_lines import PrivateLines
from claude_memory.store.store import Store
from claude_memory.text import plain

_COLUMNS = (
    "id pattern category kind status confidence occurrences tier "
    "promoted active project why tags paths created_at last_seen"
).split()
_TITLE = READABLE_EXPORTS[0]
SETTINGS = "settings.json"
SINGLE_FILES = (SETTINGS, usage.FILE_NAME, tombstones.FILE_NAME, history.FILE_NAME)
_NEVER_VEILED = ("id", "pattern", "rule", "category", "project")


class Exported(NamedTuple):
    format: str
    patterns: int
    private_left_out: int
    partial: bool  # it holds only what an agent may see
    files: list[str]
    content: str | None  # unless it went to a file


def export(store: Store, form: str, output: str | None) -> Exported:
    """Exports the store. Markdown and CSV are for showing to others, so they leave out private patterns."""
    if form == "json":
        made = make_backup(store)
        data = files.json_line(made.as_document()) + b"\n"
        number, private = len(made.patterns), 0
    else:
        memories = sorted(Catalog(store, all_projects=True).everything(), key=lambda memory: memory.fields["category"])
        shown = [memory for memory in memories if not memory.is_private]
        private_lines = PrivateLines(store)
        for memory in shown:
            memory.fields = _without_private(memory.fields, private_lines)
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


class Backup(NamedTuple):
    partial: bool
    exported_at: str
    patterns: list[Pattern]
    unused_lines: list[str]  # of patterns.jsonl: shadowed, or not valid
    rules: dict[str, Any]  # rules.json
    files: dict[str, str]
    archives: dict[str, archive.Contents]

    def as_data(self) -> dict[str, Any]:
        rules = [rule for rule in self.rules.get("rules") or () if isinstance(rule, dict)]
        needed = max(formats.needed(Pattern, self.patterns), formats.needed(Rule, rules))
        return {"kind": BACKUP, "format": formats.of_file(needed), patterns_file.LINKS: True, **self._asdict()}

    def as_document(self) -> dict[str, Any]:
        return {"version": 1, **self.as_data()}


def make_backup(store: Store) -> Backup:
    change.settle(store)
    with store:
        return _partial(store) if store.actor.is_agent else _whole(store)


def _whole(store: Store) -> Backup:
    in_use = rows.lines(freshness.current(store, again=True), PATTERNS)
    counted = [raw for raw, _, _ in sorted(in_use, key=lambda line: line[1])]
    known = set(counted)
    unused = [line for _, line in patterns_file.lines(files.read(store.patterns_file) or b"") if line not in known]
    texts = {}
    for name in (*SINGLE_FILES, *store.names_in("diary"), *store.names_in("reflections")):
        if (data := store.read(name)) is not None:
            texts[name.replace(os.sep, "/")] = data.decode(errors="backslashreplace")
    archives = store.names_in(archive.FOLDER)
    return Backup(
        partial=False,
        exported_at=clock.stamp(),
        patterns=[json.loads(raw) for raw in counted],
        unused_lines=[line.decode(errors="backslashreplace") for line in unused],
        rules=files.parse_object(files.read(store.rules_file), store.rules_file),
        files=texts,
        archives={name.replace(os.sep, "/"): archive.unpack(store.read(name) or b"") for name in archives},
    )


def _partial(store: Store) -> Backup:
    """A backup of what the actor may see. No history, archives, reflections or settings: they can quote the rest."""
    catalog, diary = Catalog(store, all_projects=True), Diary(store)
    stored = list(rows.every_pattern(catalog.db))
    hidden = {pattern["id"] for pattern in stored if not store.may_show_record(pattern)}
    rules = RulesFile.load(store.rules_file).rules
    shown_rules = [rules[memory.id] for memory in catalog.memories(list(rules)) if memory.id not in hidden]
    readable = [listing.name for listing in diary.select(EVERY_ENTRY, oldest_first=True) if not listing.problem]
    return Backup(
        partial=True,
        exported_at=clock.stamp(),
        patterns=[_without_private(pattern, diary.private_lines) for pattern in stored if pattern["id"] not in hidden],
        unused_lines=[],
        rules={"format": 1, "rules": [_without_private(rule, diary.private_lines) for rule in shown_rules]},
        files={f"diary/{name}": diary.read(name).text for name in readable},
        archives={},
    )


def _without_private(value: Any, private_lines: PrivateLines) -> Any:
    """The value without private lines. One sentence can teach a private pattern and a public one, which quotes it."""

    def is_hidden(item: object) -> bool:
        return isinstance(item, str) and private_lines.hides(item, "", "")

    if private_lines and isinstance(value, dict):
        kept = [name for name in value if name in _NEVER_VEILED or not is_hidden(value[name])]
        return {name: _without_private(value[name], private_lines) for name in kept}
    if private_lines and isinstance(value, list):
        return [_without_private(item, private_lines) for item in value if not is_hidden(item)]
    return value
