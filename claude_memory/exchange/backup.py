"""Makes the backup: whole for a person, and for an agent only what it may see."""

import json
import os
from typing import Any, NamedTuple

from claude_memory.changes import archive, change, history, usage
from claude_memory.core import clock, files
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern
from claude_memory.exchange.recognise import BACKUP
from claude_memory.index import freshness, items
from claude_memory.index.catalog import Catalog
from claude_memory.index.diary import EVERY_ENTRY, Diary
from claude_memory.index.veil import Veil
from claude_memory.store import patterns_file, tombstones
from claude_memory.store.rules_file import RulesFile
from claude_memory.store.sources import PATTERNS
from claude_memory.store.store import Store

SETTINGS = "settings.json"
SINGLE_FILES = (SETTINGS, usage.FILE_NAME, tombstones.FILE_NAME, history.FILE_NAME)
_NEVER_VEILED = ("id", "pattern", "rule", "category", "project")


class Backup(NamedTuple):
    partial: bool
    exported_at: str
    patterns: list[Pattern]
    unused_lines: list[str]  # of patterns.jsonl: shadowed, or not valid
    rules: dict[str, Any]  # rules.json
    files: dict[str, str]
    archives: dict[str, archive.Contents]

    def as_data(self) -> dict[str, Any]:
        return {"kind": BACKUP, "format": 1, **self._asdict()}

    def as_document(self) -> dict[str, Any]:
        return {"version": 1, **self.as_data()}


def make(store: Store) -> Backup:
    change.settle(store)
    with store:
        return _partial(store) if store.actor.is_agent else _whole(store)


def _whole(store: Store) -> Backup:
    in_use = items.lines(freshness.current(store, again=True), PATTERNS)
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
    """History, archives, reflections and settings can all quote what is hidden, so none of them is here."""
    catalog, diary = Catalog(store, all_projects=True), Diary(store)
    stored = list(items.every_pattern(catalog.db))
    hidden = {pattern["id"] for pattern in stored if not store.may_show(Memory(pattern))}
    rules = RulesFile.load(store.rules_file).rules
    shown_rules = [rules[memory.id] for memory in catalog.memories(list(rules)) if memory.id not in hidden]
    readable = [listing.name for listing in diary.select(EVERY_ENTRY, oldest_first=True) if not listing.problem]
    return Backup(
        partial=True,
        exported_at=clock.stamp(),
        patterns=[veiled(pattern, diary.veil) for pattern in stored if pattern["id"] not in hidden],
        unused_lines=[],
        rules={"format": 1, "rules": [veiled(rule, diary.veil) for rule in shown_rules]},
        files={f"diary/{name}": diary.read(name).text for name in readable},
        archives={},
    )


def veiled(value: Any, veil: Veil) -> Any:
    """One sentence can teach a private pattern and a public one, which then quotes it."""

    def is_hidden(item: object) -> bool:
        return isinstance(item, str) and veil.hides(item, "", "")

    if veil and isinstance(value, dict):
        kept = [name for name in value if name in _NEVER_VEILED or not is_hidden(value[name])]
        return {name: veiled(value[name], veil) for name in kept}
    if veil and isinstance(value, list):
        return [veiled(item, veil) for item in value if not is_hidden(item)]
    return value
