"""Works out the format of a file or folder to be imported, and parses it. Nothing is written."""

import csv
import io
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Callable
from glob import escape, glob
from typing import Any

from claude_memory.core import files, formats
from claude_memory.core.errors import BadInput, NotFound, Unusable
from claude_memory.core.json_data import JsonObject
from claude_memory.sharing.exchange import hookify, markdown_notes, other_tools
from claude_memory.sharing.exchange.exporting import BACKUP_KIND, READABLE_EXPORT_STARTS
from claude_memory.sharing.exchange.parsed_source import ParsedSource
from claude_memory.store.index import other_databases

# Where a repository keeps its instructions for coding agents.
INSTRUCTION_PATHS = (
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    ".cursorrules",
    ".cursor/rules",
    ".github/copilot-instructions.md",
)
_RULE_GLOBS_IN_CLAUDE_FOLDER = ("CLAUDE.md", "rules/**/*.md", hookify.FILE_GLOB)
# Each of these files holds a tool's whole memory.
_STORE_FILE_NAMES = ("amplifier.db", "amp-mem.db", "project-memory.db", "patterns.jsonl", "memory.jsonl")
_PROSE_EXTENSIONS = (".md", ".mdc", ".markdown", ".txt", ".cursorrules", ".windsurfrules", ".clinerules")
_MAX_FILES = 20_000
_KNOWN_FORMATS_HINT = (
    "It reads its own exports, patterns.jsonl, CLAUDE.md and similar files, dated notes, "
    "and the tools in docs/moving-in.md."
)


def read_source(path: str, is_excluded: Callable[[str], bool]) -> ParsedSource:
    """Parse a file or folder for an import. Raise BadInput if it is damaged or in no known format.

    In a folder, the files for which `is_excluded` is true are not read.
    """
    if not os.path.exists(path):
        raise NotFound(f"{path} does not exist. Run `claude-memory import` to see what can be imported.")
    try:
        if os.path.isdir(path):
            source = _parse_folder(path, is_excluded)
        else:
            source = _parse_file(path)
    except Unusable as error:
        raise BadInput(str(error)) from None
    except (sqlite3.DatabaseError, csv.Error, ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        message = f"{path} is damaged, or not in a shape that import knows ({error}). {_KNOWN_FORMATS_HINT}"
        raise BadInput(message) from None

    if source is None:
        raise BadInput(f"import does not recognise {path}. {_KNOWN_FORMATS_HINT}")
    return source


def _parse_file(path: str) -> ParsedSource | None:
    """Parse one file as an SQLite database, a hookify rule, Markdown, JSON or CSV. Return None if it is unknown."""
    is_prose = path.lower().endswith(_PROSE_EXTENSIONS)
    size_limit = files.MAX_IMPORT_BYTES
    if is_prose:
        size_limit = files.MAX_DIARY_BYTES
    data = files.read(path, size_limit) or b""
    if data.startswith(b"SQLite format 3\0"):
        return other_tools.convert_tables(other_databases.read_tables(path, other_tools.TABLE_NAMES))

    text = files.decode(data, path, allow_utf16=True)
    del data  # A large backup must not be held three times while it is parsed.

    if text.startswith(READABLE_EXPORT_STARTS):
        raise Unusable(f"{path} is an export for reading. To restore a store, import its JSON export.")
    if hookify.is_rule_file(path):
        return hookify.parse_rule_file(path, text)
    if is_prose:
        return _parse_prose(path, text)
    if not text or text.isspace():
        raise Unusable(f"{path} is empty.")
    if text.lstrip().startswith(("{", "[")) or path.lower().endswith((".json", ".jsonl")):
        return _parse_json(path, text)
    return _parse_decisions_csv(text)


def _parse_prose(path: str, text: str) -> ParsedSource:
    """Parse a Markdown or text file, and give each of its diary notes a session id made from the path and the date."""
    source = markdown_notes.parse_markdown(path, text)
    for note in source.entries:
        # A note that has grown and is imported again must still count as one session.
        path_checksum = zlib.crc32(os.fsencode(os.path.realpath(path)))
        note["session"] = f"note-{path_checksum:08x}-{note['date']}"
    return source


def _parse_decisions_csv(text: str) -> ParsedSource | None:
    """Parse claude-session-memory's CSV export. Return None if the table lacks a `title` or a `decision` column."""
    table = re.sub(r"\Asep=.\n", "", text).lstrip()  # Excel writes such a first line.
    header_line = table.partition("\n")[0]
    delimiter = max(",;\t", key=header_line.count)
    csv.field_size_limit(files.MAX_RECORD_BYTES)

    rows: list[JsonObject] = []
    for raw_row in csv.DictReader(io.StringIO(table), delimiter=delimiter):
        row = {}
        for column, value in raw_row.items():
            row[str(column).strip().lower().replace(" ", "_")] = str(value or "").strip()
        rows.append(row)

    if not rows or "title" not in rows[0] or "decision" not in rows[0]:
        return None
    return other_tools.convert_session_memory_tables({"decisions": rows})


def _parse_json(path: str, text: str) -> ParsedSource | None:
    """Parse JSON or JSON Lines: a list of records, our backup, a rules.json or another tool's export. Else None."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or path.lower().endswith(".jsonl"):
            return _parse_json_lines(path, text)
        raise Unusable(f"{path}:{error.lineno}: not valid JSON ({error.msg}). Mend that line.") from None

    if isinstance(document, list):
        return _parse_record_list(document)
    if "pattern" in document or "type" in document:
        return _parse_record_list([document])  # It is a JSON Lines file of one line.
    if document.get("kind") == BACKUP_KIND:
        files.refuse_newer_format(document, path, formats.FILE_FORMATS)
        return ParsedSource("claude-memory backup", document["patterns"], backup=document, keeps_ids=True)
    if _is_rules_document(document):
        return ParsedSource("rules.json", backup={"rules": document}, keeps_ids=True)

    tables = {name: rows for name, rows in document.items() if isinstance(rows, list)}
    source = other_tools.convert_tables(tables)
    if source and source.format == other_tools.AMPLIFIER_FORMAT_NAME:
        source.notes.append(
            "This export stops at 50 lessons, and omits superseded decisions and global patterns. "
            "Import amplifier.db too."
        )
    return source


def _is_rules_document(document: JsonObject) -> bool:
    """True if the JSON object has a `rules` list like that of a rules.json."""
    rules = document.get("rules")
    return isinstance(rules, list) and all(isinstance(rule, dict) and "rule" in rule for rule in rules)


def _parse_json_lines(path: str, text: str) -> ParsedSource | None:
    """Parse a JSON Lines file of records, noting each invalid line as skipped. Return None if they are unknown."""
    values = []
    errors = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            values.append(json.loads(line))
        except json.JSONDecodeError as error:
            errors.append(f"{path}:{line_number}: not valid JSON ({error.msg})")

    source = _parse_record_list(values)
    if source:
        source.skipped += errors
    return source


def _parse_record_list(values: list[Any]) -> ParsedSource | None:
    """Parse JSON values as our own patterns, a knowledge graph or amp-mem's observations. Otherwise return None."""
    rows: list[JsonObject] = [value for value in values if isinstance(value, dict)]
    if any("pattern" in row for row in rows):
        # Of several lines with one id, the last counts.
        rows_by_id = {str(row.get("id") or f"line {index}"): row for index, row in enumerate(rows)}
        return ParsedSource("patterns.jsonl", list(rows_by_id.values()), keeps_ids=True)
    if any(row.get("type") in ("entity", "relation") for row in rows):
        return other_tools.convert_knowledge_graph(rows)
    if any("topic" in row and "summary" in row for row in rows):
        return other_tools.convert_amp_mem_tables({"observations": rows})
    return None


def _parse_folder(folder: str, is_excluded: Callable[[str], bool]) -> ParsedSource | None:
    """Parse the one memory store in a folder, or else all of its notes. Return None if it holds nothing known."""
    paths = [path for path in _list_files_to_import(folder) if not is_excluded(path)]
    store_paths = [path for path in paths if os.path.basename(path) in _STORE_FILE_NAMES]
    if len(store_paths) > 1:
        raise Unusable(f"{folder} holds several stores. Import each by itself: {', '.join(store_paths[:10])}")
    if not store_paths:
        return _parse_and_combine_notes(paths)

    store_path = store_paths[0]
    source = _parse_file(store_path)
    if source is None:
        return _parse_and_combine_notes(paths)

    source.skipped += [f"{path}: only {os.path.basename(store_path)} was read" for path in paths if path != store_path]
    if source.keeps_ids:
        source.notes.append("To bring a whole claude-memory store, import its `export`.")
    return source


def _list_files_to_import(folder: str) -> list[str]:
    """Return the paths to read in a folder: only the rule files in .claude or a repository, and otherwise all files."""
    if os.path.basename(os.path.abspath(folder)) == ".claude":
        # Its commands, skills and plans are prompts for one task, not standing rules.
        rule_paths = _expand_globs(folder, _RULE_GLOBS_IN_CLAUDE_FOLDER)
        if rule_paths:
            return rule_paths

    instruction_paths = _expand_globs(folder, (*INSTRUCTION_PATHS, f".claude/{hookify.FILE_GLOB}"))
    is_repository = os.path.exists(os.path.join(folder, ".git"))
    if not instruction_paths or not is_repository:
        return _list_files_recursively(folder)

    # In a code repository, the bullets of other Markdown files are not instructions.
    paths = []
    for path in instruction_paths:
        if os.path.isdir(path):
            paths += _list_files_to_import(path)
        else:
            paths.append(path)
    return paths


def _expand_globs(folder: str, globs: tuple[str, ...]) -> list[str]:
    """Return the paths in a folder that match these globs, in the order of the globs."""
    paths = []
    for pattern in globs:
        paths += sorted(glob(os.path.join(escape(folder), pattern), recursive=True))
    return paths


def _list_files_recursively(root: str) -> list[str]:
    """Return all files under `root`, except READMEs, changelogs, licences, hidden folders and node_modules.

    Raise Unusable if there are too many.
    """
    paths = []
    for folder, subfolder_names, file_names in os.walk(root):
        subfolder_names[:] = sorted(name for name in subfolder_names if name[0] != "." and name != "node_modules")
        for name in sorted(file_names):
            if not name.upper().startswith(("README", "CHANGELOG", "LICEN")):
                paths.append(os.path.join(folder, name))
        if len(paths) > _MAX_FILES:
            raise Unusable(f"{root} holds over {_MAX_FILES:,} files. Name the folder with the notes.")
    return paths


def _parse_and_combine_notes(paths: list[str]) -> ParsedSource | None:
    """Parse many note files into one source, noting those that can't be read. Return None if none can be."""
    combined = ParsedSource("")
    format_names = []
    for path in paths:
        try:
            source = _parse_note_or_checkpoint(path)
        except (Unusable, ValueError) as error:
            message = str(error)
            if path not in message:
                message = f"{path}: {message}"
            combined.skipped.append(message)
            continue
        if source is None:
            combined.skipped.append(f"{path}: an index, a log of events, or not a note")
            continue

        format_names.append(source.format)
        combined.records += source.records
        combined.entries += source.entries
        combined.skipped += source.skipped
        combined.notes += source.notes

    if not format_names:
        return None
    combined.format = ", ".join(dict.fromkeys(format_names))
    return combined


def _parse_note_or_checkpoint(path: str) -> ParsedSource | None:
    """Parse a prose file or one of memory-boost's checkpoints. Return None for any other file."""
    # MEMORY.md is only the index of Claude Code's auto memory.
    if path.lower().endswith(_PROSE_EXTENSIONS) and os.path.basename(path) != "MEMORY.md":
        return _parse_file(path)

    grandparent_name = os.path.basename(os.path.dirname(os.path.dirname(path)))
    if grandparent_name == "checkpoints" and path.endswith(".json"):
        return _parse_memory_boost_checkpoint(path)
    return None


def _parse_memory_boost_checkpoint(path: str) -> ParsedSource:
    """Parse memory-boost's JSON record of a task's progress into one diary note."""
    checkpoint = files.parse_json_object(files.read(path, files.MAX_RECORD_BYTES), path)
    lines = ["## Checkpoint", ""]
    for name in ("task", "done", "next", "files", "notes"):
        value = checkpoint.get(name)
        if not value:
            continue
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        lines.append(f"- {name.title()}: {value}")

    source = ParsedSource("memory-boost")
    source.entries.append(
        {"text": "\n".join(lines), "date": checkpoint.get("updated"), "project": checkpoint.get("project")}
    )
    return source
