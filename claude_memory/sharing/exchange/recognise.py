"""Finds what can be imported on this machine, works out what a file or folder holds, and reads it without writing."""

import csv
import io
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Callable
from glob import escape, glob
from typing import Any, NamedTuple

from claude_memory.core import files, formats, limits, places, projects
from claude_memory.core.client import Client
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.sharing.exchange import hookify, markdown_notes, other_tools
from claude_memory.sharing.exchange.found import Found, Row
from claude_memory.store.index import other_databases
from claude_memory.store.store import Store

BACKUP = "claude-memory-export"
READABLE_EXPORTS = ("# claude-memory patterns", "id,pattern,category,kind")
_INSTRUCTIONS = (
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    ".cursorrules",
    ".cursor/rules",
    ".github/copilot-instructions.md",
)
_IN_CLAUDE_FOLDER = ("CLAUDE.md", "rules/**/*.md", hookify.FILES)
_STORES = ("amplifier.db", "amp-mem.db", "project-memory.db", "patterns.jsonl", "memory.jsonl")
_TEXT = (".md", ".mdc", ".markdown", ".txt", ".cursorrules", ".windsurfrules", ".clinerules")
_TABLES = "lessons decisions patterns preferences decision_files observations sessions summaries distillations".split()
_MAX_FILES = 20_000
_KNOWN = (
    "It reads its own exports, patterns.jsonl, CLAUDE.md and similar files, dated notes, "
    "and the tools in docs/moving-in.md."
)


class Importable(NamedTuple):
    path: str
    format: str


def read(path: str, is_excluded: Callable[[str], bool]) -> Found:
    if not os.path.exists(path):
        raise NotFound(f"{path} does not exist. Run `claude-memory import` to see what can be imported.")
    try:
        found = _folder(path, is_excluded) if os.path.isdir(path) else _file(path)
    except Unusable as error:
        raise BadInput(str(error)) from None
    except (sqlite3.DatabaseError, csv.Error, ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        raise BadInput(f"{path} is damaged, or not in a shape that import knows ({error}). {_KNOWN}") from None
    if found is None:
        raise BadInput(f"import does not recognise {path}. {_KNOWN}")
    return found


def _file(path: str) -> Found | None:
    is_prose = path.lower().endswith(_TEXT)
    data = files.read(path, limits.DIARY_BYTES if is_prose else limits.IMPORT_BYTES) or b""
    if data.startswith(b"SQLite format 3\0"):
        return other_tools.from_tables(other_databases.tables(path, _TABLES))
    text = files.decode(data, path, allow_utf16=True)
    del data  # A large backup must not be held three times while it is parsed.
    if text.startswith(READABLE_EXPORTS):
        raise Unusable(f"{path} is an export for reading. To restore a store, import its JSON export.")
    if hookify.is_rule_file(path):
        return hookify.read(path, text)
    if is_prose:
        found = markdown_notes.read(path, text)
        for entry in found.entries:
            # A note that has grown is still one source.
            entry["session"] = f"note-{zlib.crc32(os.fsencode(os.path.realpath(path))):08x}-{entry['date']}"
        return found
    if not text or text.isspace():
        raise Unusable(f"{path} is empty.")
    if text.lstrip().startswith(("{", "[")) or path.lower().endswith((".json", ".jsonl")):
        return _json(path, text)
    text = re.sub(r"\Asep=.\n", "", text)  # as Excel writes it
    header = text.lstrip().partition("\n")[0]
    csv.field_size_limit(limits.RECORD_BYTES)
    reader = csv.DictReader(io.StringIO(text.lstrip()), delimiter=max(",;\t", key=header.count))
    rows = [
        {str(name).strip().lower().replace(" ", "_"): str(value or "").strip() for name, value in row.items()}
        for row in reader
    ]
    return other_tools.session_memory({"decisions": rows}) if rows and {"title", "decision"} <= rows[0].keys() else None


def _json(path: str, text: str) -> Found | None:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and not path.lower().endswith(".jsonl"):
            raise Unusable(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Mend that line.") from None
        return _json_lines(path, text)
    if isinstance(document, list) or "pattern" in document or "type" in document:
        return _rows(document if isinstance(document, list) else [document])
    if document.get("kind") == BACKUP:
        files.refuse_newer_format(document, path, formats.OF_FILES)
        return Found("claude-memory backup", document["patterns"], backup=document, keeps_ids=True)
    if isinstance(rules := document.get("rules"), list) and all(
        isinstance(one, dict) and "rule" in one for one in rules
    ):
        return Found("rules.json", backup={"rules": document}, keeps_ids=True)
    found = other_tools.from_tables({name: rows for name, rows in document.items() if isinstance(rows, list)})
    if found and found.format == "claude-amplifier":
        found.notes.append(
            "This export stops at 50 lessons, and omits superseded decisions and global patterns. "
            "Import amplifier.db too."
        )
    return found


def _json_lines(path: str, text: str) -> Found | None:
    rows, skipped = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            skipped.append(f"{path}:{number}: not valid JSON ({error.msg})")
    if found := _rows(rows):
        found.skipped += skipped
    return found


def _rows(values: list[Any]) -> Found | None:
    rows: list[Row] = [value for value in values if isinstance(value, dict)]
    if any("pattern" in row for row in rows):
        # Of several lines with one id, the last counts.
        latest = {str(row.get("id") or f"line {at}"): row for at, row in enumerate(rows)}
        return Found("patterns.jsonl", list(latest.values()), keeps_ids=True)
    if any(row.get("type") in ("entity", "relation") for row in rows):
        return other_tools.server_memory(rows)
    return (
        other_tools.amp_mem({"observations": rows})
        if any("topic" in row and "summary" in row for row in rows)
        else None
    )


def _existing(folder: str, names: tuple[str, ...]) -> list[str]:
    return [path for name in names for path in sorted(glob(os.path.join(escape(folder), name), recursive=True))]


def _paths_in(path: str) -> list[str]:
    if os.path.basename(os.path.abspath(path)) == ".claude" and (standing := _existing(path, _IN_CLAUDE_FOLDER)):
        # Its commands, skills and plans are prompts for one task, not standing rules.
        return standing
    known = _existing(path, (*_INSTRUCTIONS, f".claude/{hookify.FILES}"))
    if known and os.path.exists(os.path.join(path, ".git")):
        # In a code repository, the bullets of a README or a changelog are not instructions.
        return [inner for one in known for inner in (_paths_in(one) if os.path.isdir(one) else [one])]
    paths = []
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
        paths += [
            os.path.join(folder, name)
            for name in sorted(names)
            if not name.upper().startswith(("README", "CHANGELOG", "LICEN"))
        ]
        if len(paths) > _MAX_FILES:
            raise Unusable(f"{path} holds over {_MAX_FILES:,} files. Name the folder with the notes.")
    return paths


def _folder(path: str, is_excluded: Callable[[str], bool]) -> Found | None:
    paths = [one for one in _paths_in(path) if not is_excluded(one)]
    stores = [one for one in paths if os.path.basename(one) in _STORES]
    if len(stores) > 1:
        raise Unusable(f"{path} holds several stores. Import each by itself: {', '.join(stores[:10])}")
    if stores and (found := _file(stores[0])):
        found.skipped += [f"{one}: only {os.path.basename(stores[0])} was read" for one in paths if one not in stores]
        if found.keeps_ids:
            found.notes.append("To bring a whole claude-memory store, import its `export`.")
        return found
    whole, kinds = Found(""), []
    for one in paths:
        is_note = one.lower().endswith(_TEXT) and os.path.basename(one) != "MEMORY.md"
        try:
            found = _file(one) if is_note else _boost_checkpoint(one)
        except (Unusable, ValueError) as error:
            whole.skipped.append(str(error) if one in str(error) else f"{one}: {error}")
            continue
        if found is None:
            whole.skipped.append(f"{one}: an index, a log of events, or not a note")
            continue
        kinds.append(found.format)
        whole.records += found.records
        whole.entries += found.entries
        whole.skipped += found.skipped
        whole.notes += found.notes
    whole.format = ", ".join(dict.fromkeys(kinds))
    return whole if kinds else None


def _boost_checkpoint(path: str) -> Found | None:
    if os.path.basename(os.path.dirname(os.path.dirname(path))) != "checkpoints" or not path.endswith(".json"):
        return None
    state = files.parse_object(files.read(path, limits.RECORD_BYTES), path)
    lines = [
        f"- {name.title()}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for name in ("task", "done", "next", "files", "notes")
        if (value := state.get(name))
    ]
    text = "\n".join(["## Checkpoint", "", *lines])
    return Found(
        "memory-boost", entries=[{"text": text, "date": state.get("updated"), "project": state.get("project")}]
    )


def owner_of(client: Client, path: str) -> str | None:
    """The project that a source speaks of: the repository it lies in, or for auto memory, its sessions' folder."""
    full = os.path.realpath(path)
    if project := client.own_memory.project_of(full):
        return project
    if projects.relative(full, os.path.realpath(places.config_folder())):
        return None
    found = projects.find(full if os.path.isdir(full) else os.path.dirname(full))
    return found.key if found else None


def is_of_excluded_project(store: Store, path: str) -> bool:
    if not store.excluded:
        return False
    owner = owner_of(store.client, path) or ""
    return store.excludes(path) or (os.path.isabs(owner) and store.excludes(owner))


def on_this_machine(store: Store) -> list[Importable]:
    home, config = escape(os.path.expanduser("~")), escape(places.config_folder())
    usual = {
        f"{config}/CLAUDE.md": "your CLAUDE.md",
        f"{config}/projects/*/memory": "Claude Code auto memory",
        f"{home}/.claude-amplifier/amplifier.db": "claude-amplifier",
        f"{home}/.amp/memory/amp-mem.db": "amp-mem",
        f"{home}/.gemini/memory/*.db": "amp-mem",
        f"{home}/.local/share/memory-boost": "memory-boost",
        f"{home}/basic-memory": "basic-memory",
    }
    root = escape(store.checkout.root if store.checkout else store.folder)
    usual |= {f"{root}/{name}": "instructions" for name in _INSTRUCTIONS}
    usual[f"{root}/.claude/{hookify.FILES}"] = hookify.FORMAT
    usual[f"{root}/.claude/project-memory.db"] = "claude-session-memory"
    return [
        Importable(os.path.normpath(path), name)
        for place, name in usual.items()
        for path in sorted(glob(place))
        if not os.path.isdir(path) or os.listdir(path)
        if not is_of_excluded_project(store, path)
    ]
