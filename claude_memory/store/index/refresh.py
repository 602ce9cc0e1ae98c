"""Reindexes a pattern or rules file that was edited. Only the lines that changed are indexed again."""

from __future__ import annotations

import time
import zlib
from typing import TYPE_CHECKING

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.places import PATTERNS_SOURCE, Source
from claude_memory.patterns import patterns_file
from claude_memory.store.index import rows
from claude_memory.store.index.database import PARTIAL, Database

if TYPE_CHECKING:
    from claude_memory.core.models import Rule

_MAX_PROBLEMS = 100


def index_source(db: Database, source: Source, deadline: float | None) -> None:
    """Reindex one pattern or rules file, and record its fingerprint and any problems in it.

    Once `deadline` has passed, keep what is done and leave the rest to the next call.
    """
    fingerprint = files.fingerprint(source.path)
    with db.transaction():
        try:
            if source.name == PATTERNS_SOURCE:
                data = files.read(source.path) or b""
                problems = _index_patterns(db, data, source.path, deadline)
            else:
                from claude_memory.rules.rules_file import RulesFile

                rules_file = RulesFile.load(source.path, source.root)
                data = rules_file.data or b""
                problems = [f"{source.path}:{line}: {message}" for line, message, _ in rules_file.problems]
                index_rules(db, source.name, rules_file.rules, deadline)
        except Unusable as error:
            # The rows last read from the file are kept, so its rules stay in force through a bad merge.
            db.record_source(source.name, fingerprint, info={"error": str(error)}, skip_crc_check=True)
        except TimeoutError:
            db.record_source(source.name, PARTIAL)
        else:
            db.record_source(source.name, fingerprint, zlib.crc32(data), {"problems": problems[:_MAX_PROBLEMS]})


def _index_patterns(db: Database, data: bytes, path: str, deadline: float | None) -> list[str]:
    """Make the index match the content of patterns.jsonl. Return a message for each invalid line."""
    files.refuse_utf16(data, path)
    indexed_lines = {line: (row_id, pattern_id) for line, row_id, pattern_id in rows.indexed_lines(db, PATTERNS_SOURCE)}
    numbered_lines = list(patterns_file.numbered_lines(data))

    for removed_line in indexed_lines.keys() - {line for _, line in numbered_lines}:
        row_id, _ = indexed_lines.pop(removed_line)
        rows.remove_record(db, row_id)

    last_row_by_pattern_id: dict[str, int] = {}
    problems = []
    for line_number, line in numbered_lines:
        if line not in indexed_lines:
            _raise_if_past_deadline(deadline)
            try:
                indexed_lines[line] = _index_pattern_line(db, line)
            except ValueError as error:
                problems.append(f"{path}:{line_number}: {error}")
                continue
        row_id, pattern_id = indexed_lines[line]
        last_row_by_pattern_id[pattern_id] = row_id

    # If several lines have the same id, only the last one counts.
    for row_id, pattern_id in indexed_lines.values():
        if last_row_by_pattern_id[pattern_id] != row_id:
            rows.remove_record(db, row_id)
    return problems


def _index_pattern_line(db: Database, line: bytes) -> tuple[int, str]:
    """Validate a line of patterns.jsonl and add it to the index. Return the new row's id and the pattern's id."""
    from claude_memory.core import records

    as_written = records.parse_json_line(line)
    pattern = records.parse_pattern(as_written)
    validated_json = None
    if pattern != as_written:
        validated_json = files.encode_json_line(pattern)

    row_id = rows.add_record(db, PATTERNS_SOURCE, line, pattern, validated_json)
    return row_id, pattern["id"]


def index_rules(db: Database, source_name: str, rules_by_id: dict[str, Rule], deadline: float | None = None) -> None:
    """Make the index's rows for one rules file match these rules. Unchanged rules keep their rows."""
    from claude_memory.core import records

    row_ids_by_json = {rule_json: row_id for rule_json, row_id, _ in rows.indexed_lines(db, source_name)}
    patterns = (records.rule_to_pattern(rule_id, rule) for rule_id, rule in rules_by_id.items())
    patterns_by_json = {files.encode_json_line(pattern): pattern for pattern in patterns}

    for removed_json in row_ids_by_json.keys() - patterns_by_json.keys():
        rows.remove_record(db, row_ids_by_json[removed_json])

    for rule_json, pattern in patterns_by_json.items():
        if rule_json not in row_ids_by_json:
            _raise_if_past_deadline(deadline)
            rows.add_record(db, source_name, rule_json, pattern)


def _raise_if_past_deadline(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise TimeoutError
