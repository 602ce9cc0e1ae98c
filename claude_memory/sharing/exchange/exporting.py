"""`claude-memory export`: writes the store out as a JSON backup, or as a CSV table or Markdown page to read."""

import csv
import io
import json
import os
from itertools import groupby
from typing import Any, NamedTuple

from claude_memory.core import clock, files, formats
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import JsonObject
from claude_memory.core.memory import Memory
from claude_memory.core.models import Pattern, Rule
from claude_memory.core.places import PATTERNS_SOURCE
from claude_memory.diary.diary import Diary
from claude_memory.patterns import patterns_file
from claude_memory.rules.rules_file import RulesFile
from claude_memory.store import archive, change, history, journal, tombstones, usage
from claude_memory.store.index import freshness, rows
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import EVERY_ENTRY, PrivateLines
from claude_memory.store.store import Store
from claude_memory.text import plain

# The value of a backup's `kind` key.
BACKUP_KIND = "claude-memory-export"
_MARKDOWN_TITLE = "# claude-memory patterns"
_CSV_COLUMNS = (
    "id pattern category kind status confidence occurrences tier "
    "promoted active project why tags paths created_at last_seen"
).split()
# How a Markdown export and a CSV export begin.
READABLE_EXPORT_STARTS = (_MARKDOWN_TITLE, "id,pattern,category,kind")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")

SETTINGS_FILE = "settings.json"
# The files at the top of the store that a backup includes.
TOP_LEVEL_FILES = (SETTINGS_FILE, usage.FILE_NAME, tombstones.FILE_NAME, history.FILE_NAME)
# A public record keeps these fields even if their text resembles a private pattern.
_FIELDS_ALWAYS_EXPORTED = ("id", "pattern", "rule", "category", "project")


class ExportResult(NamedTuple):
    """The result of an export."""

    format: str
    patterns: int
    private_left_out: int
    partial: bool  # It holds only what an agent may see.
    files: list[str]  # that were written
    content: str | None  # the export itself, unless it went to a file


class Backup(NamedTuple):
    """The contents of a store, as a JSON export holds them."""

    partial: bool  # It holds only what an agent may see.
    exported_at: str
    patterns: list[Pattern]
    unused_lines: list[str]  # the lines of patterns.jsonl that are not valid, or are overridden by a later line
    rules: JsonObject  # the contents of rules.json
    files: dict[str, str]  # by its name in the store, each other file's text
    archives: dict[str, archive.ArchiveContents]

    def as_data(self) -> JsonObject:
        """Return the backup as a JSON object, with its kind and the oldest file format that can hold its records."""
        rules = [rule for rule in self.rules.get("rules") or () if isinstance(rule, dict)]
        needed_format = max(formats.format_needed_by(Pattern, self.patterns), formats.format_needed_by(Rule, rules))
        header = {
            "kind": BACKUP_KIND,
            "format": formats.file_format_for(needed_format),
            patterns_file.LINKS_MARKER: True,
        }
        return {**header, **self._asdict()}


class _RenderedExport(NamedTuple):
    data: bytes
    pattern_count: int
    private_left_out: int


def export_store(store: Store, export_format: str, output_path: str | None) -> ExportResult:
    """Export the store as "json", "csv" or "markdown", to a file if one is named and otherwise in the result.

    Markdown and CSV are for showing to others, so they leave out private patterns.
    """
    if export_format == "json":
        rendered = _render_backup(store)
    else:
        rendered = _render_readable_export(store, export_format)

    is_partial = store.actor.is_agent
    result = ExportResult(
        export_format, rendered.pattern_count, rendered.private_left_out, is_partial, files=[], content=None
    )
    if not output_path:
        return result._replace(content=rendered.data.decode())

    _refuse_unsafe_overwrite(output_path, is_partial=is_partial)
    journal.replace_file(os.path.abspath(output_path), rendered.data, private=True)
    return result._replace(files=[output_path])


def _render_backup(store: Store) -> _RenderedExport:
    """Return a backup of the store as one line of JSON."""
    backup = make_backup(store)
    data = files.encode_json_line({"version": 1, **backup.as_data()}) + b"\n"
    return _RenderedExport(data, len(backup.patterns), private_left_out=0)


def _render_readable_export(store: Store, export_format: str) -> _RenderedExport:
    """Return every project's patterns, except the private ones, as CSV or Markdown that is sorted by category."""
    memories = sorted(Catalog(store, all_projects=True).all_listed(), key=lambda memory: memory.fields["category"])
    public_memories = [memory for memory in memories if not memory.is_private]
    private_lines = PrivateLines(store)
    for memory in public_memories:
        memory.fields = _without_private_quotes(memory.fields, private_lines)

    if export_format == "csv":
        text = _format_patterns_as_csv(public_memories)
    else:
        text = _format_patterns_as_markdown(public_memories)
    return _RenderedExport(text.encode(errors="replace"), len(public_memories), len(memories) - len(public_memories))


def _refuse_unsafe_overwrite(path: str, *, is_partial: bool) -> None:
    """Raise BadInput if an export to `path` would overwrite anything but an empty file or an earlier export.

    A partial export may not overwrite a whole backup either.
    """
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise BadInput(f"{path} is a folder or device. Name a file.")

    with open(path, "rb") as file:
        beginning = file.read(200).decode(errors="replace")
    is_export = any(signature in beginning for signature in (BACKUP_KIND, *READABLE_EXPORT_STARTS))
    if beginning and not is_export:
        raise BadInput(f"{path} exists and is not an earlier export. Choose another name.")

    is_whole_backup = BACKUP_KIND in beginning and '"partial": true' not in beginning
    if is_partial and is_whole_backup:
        raise BadInput(f"{path} is a whole backup, and an agent's export is partial. Choose another name.")


def _format_patterns_as_csv(memories: list[Memory]) -> str:
    buffer = io.StringIO()
    buffer.write(",".join(_CSV_COLUMNS) + "\r\n")
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for memory in memories:
        fields = memory.as_data()
        writer.writerow([_format_csv_cell(fields.get(column, "")) for column in _CSV_COLUMNS])
    return buffer.getvalue()


def _format_csv_cell(value: object) -> object:
    """Return a value for a CSV cell, with a list joined, and text escaped if a spreadsheet would evaluate it."""
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n")):
        return "'" + value
    return value


def _format_patterns_as_markdown(memories: list[Memory]) -> str:
    """Return a Markdown page with a section for each category. The memories must be sorted by category."""
    lines = [_MARKDOWN_TITLE]
    for category, memories_in_category in groupby(memories, lambda memory: memory.fields["category"]):
        lines += ["", f"## {plain.escape_markdown(category)}", ""]
        for memory in memories_in_category:
            lines.append(f"- {plain.escape_markdown(memory.text)} ({memory.standing_text})")
            why = memory.fields.get("why")
            if why:
                lines.append(f"  - Why: {plain.escape_markdown(why)}")
    return "\n".join(lines) + "\n"


def make_backup(store: Store) -> Backup:
    """Return a backup of the whole store, or for an agent, of the part that an agent may see."""
    change.apply_inbox_events(store)
    with store:
        if store.actor.is_agent:
            return _make_partial_backup(store)
        return _make_whole_backup(store)


def _make_whole_backup(store: Store) -> Backup:
    """Return a backup of all patterns, rules, diary entries, reports, settings, history and archives."""
    indexed_rows = rows.indexed_lines(freshness.current_index(store, check_again=True), PATTERNS_SOURCE)
    used_lines = [line for line, _, _ in sorted(indexed_rows, key=lambda row: row[1])]
    used_line_set = set(used_lines)
    unused_lines = []
    for _, line in patterns_file.numbered_lines(files.read(store.patterns_file) or b""):
        if line not in used_line_set:
            unused_lines.append(line.decode(errors="backslashreplace"))

    texts_by_name = {}
    for name in (*TOP_LEVEL_FILES, *store.list_files("diary"), *store.list_files("reflections")):
        data = store.read(name)
        if data is not None:
            texts_by_name[name.replace(os.sep, "/")] = data.decode(errors="backslashreplace")

    archive_names = store.list_files(archive.FOLDER)
    return Backup(
        partial=False,
        exported_at=clock.iso_timestamp(),
        patterns=[json.loads(line) for line in used_lines],
        unused_lines=unused_lines,
        rules=files.parse_json_object(files.read(store.rules_file), store.rules_file),
        files=texts_by_name,
        archives={name.replace(os.sep, "/"): archive.unpack(store.read(name) or b"") for name in archive_names},
    )


def _make_partial_backup(store: Store) -> Backup:
    """Return a backup of the patterns, rules and diary entries that the actor may see.

    It has no history, archives, reports or settings, since those can quote what the actor may not see.
    """
    catalog = Catalog(store, all_projects=True)
    diary = Diary(store)

    all_patterns = list(rows.every_pattern(catalog.db))
    hidden_ids = {pattern["id"] for pattern in all_patterns if not store.may_show_record(pattern)}
    visible_patterns = [pattern for pattern in all_patterns if pattern["id"] not in hidden_ids]

    all_rules = RulesFile.load(store.rules_file).rules
    visible_ids = [memory.id for memory in catalog.get_many(list(all_rules)) if memory.id not in hidden_ids]
    visible_rules = [all_rules[rule_id] for rule_id in visible_ids]

    entry_names = [listing.name for listing in diary.select(EVERY_ENTRY, oldest_first=True) if not listing.problem]
    return Backup(
        partial=True,
        exported_at=clock.iso_timestamp(),
        patterns=[_without_private_quotes(pattern, diary.private_lines) for pattern in visible_patterns],
        unused_lines=[],
        rules={"format": 1, "rules": [_without_private_quotes(rule, diary.private_lines) for rule in visible_rules]},
        files={f"diary/{name}": diary.read(name).text for name in entry_names},
        archives={},
    )


def _without_private_quotes(value: Any, private_lines: PrivateLines) -> Any:
    """Return a record, or a part of one, without the strings at any depth that would reveal a private pattern.

    One sentence can teach both a private pattern and a public one, and the public one then quotes that sentence.
    """
    if not private_lines:
        return value

    if isinstance(value, dict):
        public_fields = {}
        for name, field_value in value.items():
            if name in _FIELDS_ALWAYS_EXPORTED or not _reveals_private_pattern(field_value, private_lines):
                public_fields[name] = _without_private_quotes(field_value, private_lines)
        return public_fields

    if isinstance(value, list):
        public_items = [item for item in value if not _reveals_private_pattern(item, private_lines)]
        return [_without_private_quotes(item, private_lines) for item in public_items]
    return value


def _reveals_private_pattern(value: object, private_lines: PrivateLines) -> bool:
    """True if the value is a string that says what a private pattern says."""
    return isinstance(value, str) and private_lines.hides(value, "", "")
