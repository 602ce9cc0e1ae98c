"""`Snapshot`, what is shared of a store at one time, and `SnapshotCodec`, which maps it to the remote's files."""

import copy
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from claude_memory.core import files, formats, records
from claude_memory.core.json_data import Fields, JsonObject
from claude_memory.core.models import Pattern, Rule, validate_record
from claude_memory.patterns import patterns_file
from claude_memory.sharing.sync import git
from claude_memory.store.tombstones import Purges

# Patterns or rules. They may have fields that only later releases know.
RecordsById = dict[str, Fields]
# By `item_key` and then by field name, when the field was last edited.
EditTimes = dict[str, dict[str, str]]

# The parts of a snapshot whose items are added, changed and deleted one by one.
RecordPart = Literal["patterns", "rules"]
SnapshotPart = Literal["patterns", "rules", "documents"]
RECORD_PARTS: tuple[RecordPart, ...] = ("patterns", "rules")
PARTS: tuple[SnapshotPart, ...] = ("patterns", "rules", "documents")
# For each part, some of its ids or paths.
KeysByPart = dict[SnapshotPart, set[str]]

# This file marks a git repository as a store's remote. It holds the format, and each machine's last push number.
MARKER_FILE = "claude-memory-store.json"
PROCESSED_LOG = "reflections/processed.log"
LOG_PATHS = (PROCESSED_LOG, "reflections/read.jsonl")
# So many characters at the start of a diary entry hold its heading: the session, the folder and the repository.
ENTRY_HEADING_LENGTH = 4000

_RULES_FILE = "rules.jsonl"
# Each of these attributes of Snapshot is stored in the remote as NAME.json.
_JSON_FILE_ATTRIBUTES = ("settings", "edits", "purged", "renamed", "deleted", "without_diary")
# A Markdown file that is directly in diary/ or reflections/, and is not hidden.
_DOCUMENT_PATH = re.compile(r"(?:diary|reflections)/[^./\\\n][^/\\\n]*\.(?i:md)")
_SHARD_PATH = re.compile(r"patterns/\w+\.jsonl")
# Patterns are spread over many files, so that a day's work changes little of what git must compress and send.
_SHARD_COUNT = 256


class HistoryPosition(NamedTuple):
    """A change in the store's history."""

    change_id: str
    at: str
    earlier_ids_in_same_second: Sequence[str] = ()


@dataclass
class Snapshot:
    """The synced contents of a store at one time: on this machine, in the remote, or in the base."""

    patterns: RecordsById = field(default_factory=dict)
    rules: RecordsById = field(default_factory=dict)
    settings: Fields = field(default_factory=dict)  # the settings in rules.json that differ from their defaults
    edits: EditTimes = field(default_factory=dict)
    purged: Purges = field(default_factory=lambda: Purges())
    renamed: dict[str, str] = field(default_factory=dict)  # by a project's old name, its new name
    deleted: dict[str, str] = field(default_factory=dict)  # by `item_key`, when the item was deleted
    without_diary: dict[str, str] = field(default_factory=dict)  # by machine, since when it has not synced its diary
    machines: dict[str, int] = field(default_factory=dict)  # by machine, the number of its last push
    logs: dict[str, list[str]] = field(default_factory=dict)  # by path, the log's lines
    documents: dict[str, str] = field(default_factory=dict)  # by the path of an entry or a report, its git blob id

    # Only for a base: the last change on this machine that it includes.
    last_change: HistoryPosition | None = field(default=None, compare=False)
    # Only for a remote: it was last written by a release that stores every exception as an explicit link.
    has_links: bool = field(default=True, compare=False)

    def records(self, part: RecordPart) -> RecordsById:
        """Return the snapshot's patterns or its rules."""
        if part == "patterns":
            return self.patterns
        return self.rules

    def items_of(self, part: SnapshotPart) -> dict[str, str] | RecordsById:
        """Return the snapshot's patterns, its rules or its documents."""
        if part == "documents":
            return self.documents
        return self.records(part)

    def copy(self) -> "Snapshot":
        """Return a snapshot whose dicts are copies, so that items can be added or removed. The items are shared."""
        return Snapshot(**{name: copy.copy(value) for name, value in vars(self).items()})


def item_key(part: SnapshotPart, id_or_path: str) -> str:
    """Return the key under which the remote stores an item's edit times or its deletion, such as "patterns ID"."""
    return f"{part} {id_or_path}"


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Return the keys that were added or whose values changed, followed by the keys that were removed."""
    added_or_changed = []
    for key, new_value in after.items():
        old_value = before.get(key)
        # Most records are the same object on both sides, and identity is faster to test than equality.
        if old_value is not new_value and old_value != new_value:
            added_or_changed.append(key)
    removed = [key for key in before if key not in after]
    return added_or_changed + removed


def is_document_path(path: str) -> bool:
    """True if the path is that of a diary entry or a reflection report."""
    return bool(_DOCUMENT_PATH.fullmatch(path))


def is_data_path(path: str) -> bool:
    """True if the path in the remote is one of the files that `SnapshotCodec.encode` writes.

    A file that is neither this nor a document is a later release's or the user's, and is left in the remote.
    """
    if path in (MARKER_FILE, _RULES_FILE, *LOG_PATHS):
        return True
    if any(path == f"{name}.json" for name in _JSON_FILE_ATTRIBUTES):
        return True
    return bool(_SHARD_PATH.fullmatch(path))


def decode_losslessly(data: bytes | None) -> str:
    """Decode UTF-8 so that `encode_losslessly` gives back the same bytes, even invalid ones."""
    return (data or b"").decode(errors="surrogateescape")


def encode_losslessly(text: str) -> bytes:
    """Encode as UTF-8, restoring any invalid bytes that `decode_losslessly` kept."""
    return text.encode(errors="surrogateescape")


def decode_lines(data: bytes | None) -> list[str]:
    """Return the lines of a file that are not blank, as text."""
    return [decode_losslessly(line) for _, line in patterns_file.numbered_lines(data or b"")]


def encode_lines(lines: list[str]) -> bytes:
    """Return the bytes of a file that holds these lines."""
    return encode_losslessly("".join(f"{line}\n" for line in lines))


def parse_push_numbers(data_files: dict[str, bytes]) -> dict[str, int]:
    """Return the number of each machine's last push, from the remote's marker file. Raise ValueError if damaged."""
    marker = json.loads(data_files.get(MARKER_FILE, b"{}"))
    if not isinstance(marker, dict) or not _is_dict_of(int, marker.get("machines", {})):
        raise ValueError(f"{MARKER_FILE} has the wrong shape")
    return dict(marker.get("machines", {}))


def _is_dict_of(value_type: type, candidate: object) -> bool:
    """True if `candidate` is a dict whose values all have this type."""
    return isinstance(candidate, dict) and all(isinstance(value, value_type) for value in candidate.values())


def _validate_json_files(contents_by_name: JsonObject) -> None:
    """Raise ValueError if one of the remote's parsed JSON files does not have the structure that sync expects."""
    edits = contents_by_name["edits"]
    purged = contents_by_name["purged"]
    is_valid = {
        "settings": isinstance(contents_by_name["settings"], dict),
        "edits": isinstance(edits, dict) and all(_is_dict_of(str, times) for times in edits.values()),
        "purged": isinstance(purged, dict) and all(_is_dict_of(str, purged.get(key, {})) for key in ("texts", "ids")),
        "renamed": _is_dict_of(str, contents_by_name["renamed"]),
        "without_diary": _is_dict_of(str, contents_by_name["without_diary"]),
        "deleted": _is_dict_of(str, contents_by_name["deleted"]),
    }
    for name in _JSON_FILE_ATTRIBUTES:
        if not is_valid[name]:
            raise ValueError(f"{name}.json has the wrong shape")


class SnapshotCodec:
    """Converts snapshots to and from the remote's files, and holds the contents of documents by their git blob ids.

    Most patterns are the same on all sides, so each line is parsed once and the snapshots share the resulting dict.
    Never modify a snapshot's pattern in place.
    """

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        # Reads blobs by their ids from the remote. A dry run has no remote.
        self.read_remote_blobs: Callable[[set[str]], dict[str, bytes]] = lambda _: {}
        self._patterns_by_line: dict[bytes, Fields] = {}
        self._lines_by_object_id: dict[int, bytes] = {}

    def load_missing_blobs(self, blob_ids: Iterable[str]) -> None:
        """Read from the remote each of these blobs that is not in memory yet."""
        self.blobs |= self.read_remote_blobs(set(blob_ids) - self.blobs.keys())

    def add_blob(self, data: bytes) -> str:
        """Keep a document's contents in memory, and return their git blob id."""
        blob_id = git.compute_blob_id(data)
        self.blobs[blob_id] = data
        return blob_id

    def add_text_blob(self, text: str) -> str:
        """Keep a document's text in memory, and return its git blob id."""
        return self.add_blob(encode_losslessly(text))

    def blob_text(self, blob_id: str) -> str:
        return decode_losslessly(self.blobs[blob_id])

    def parse_pattern(self, line: bytes) -> Fields:
        """Return the pattern in a line of JSON, from the cache if possible. Raise InvalidRecord if it is not valid."""
        return self._patterns_by_line.get(line) or dict(records.parse_pattern(records.parse_json_line(line)))

    def _cache_patterns_without_validating(self, lines: list[bytes]) -> None:
        """Parse lines of JSON that this machine wrote, all in one call for speed, and cache the patterns."""
        new_lines = [line for line in lines if line not in self._patterns_by_line]
        patterns = json.loads(b"[%b]" % b",".join(new_lines))
        for line, pattern in zip(new_lines, patterns, strict=True):
            self._patterns_by_line[line] = pattern
            self._lines_by_object_id[id(pattern)] = line

    def decode(self, data_files: dict[str, bytes], documents: dict[str, str], *, is_trusted: bool = False) -> Snapshot:
        """Build a snapshot from the contents of the remote's data files and the blob ids of its documents, by path.

        `is_trusted` says that this machine wrote the files, so that their patterns need no validation.
        """
        pattern_lines = []
        for path, data in data_files.items():
            if _SHARD_PATH.fullmatch(path):
                pattern_lines += [line for line in data.split(b"\n") if line]
        if is_trusted:
            self._cache_patterns_without_validating(pattern_lines)

        marker = files.parse_json_object(data_files.get(MARKER_FILE), MARKER_FILE)
        files.refuse_newer_format(marker, "The remote", range(1, formats.LATEST_FORMAT + 1))

        json_files = {name: json.loads(data_files.get(f"{name}.json", b"{}")) for name in _JSON_FILE_ATTRIBUTES}
        _validate_json_files(json_files)

        patterns = {pattern["id"]: pattern for pattern in map(self.parse_pattern, pattern_lines)}
        rules = [validate_record(Rule, json.loads(line)) for line in decode_lines(data_files.get(_RULES_FILE))]
        return Snapshot(
            patterns=patterns,
            rules={records.rule_id(rule): dict(rule) for rule in rules},
            machines=parse_push_numbers(data_files),
            logs={path: decode_lines(data_files.get(path)) for path in LOG_PATHS},
            documents=documents,
            has_links=patterns_file.LINKS_MARKER in marker,
            **json_files,
        )

    def encode(self, snapshot: Snapshot) -> dict[str, bytes]:
        """Return the contents of the remote's data files for a snapshot, by path. Documents are not included."""
        needed_format = max(
            formats.format_needed_by(Pattern, snapshot.patterns.values()),
            formats.format_needed_by(Rule, snapshot.rules.values()),
        )
        marker = {"format": needed_format, "machines": snapshot.machines, patterns_file.LINKS_MARKER: True}
        rule_lines = [files.encode_json_line(snapshot.rules[rule_id]) + b"\n" for rule_id in sorted(snapshot.rules)]

        data_files = {MARKER_FILE: files.encode_json_file(marker), _RULES_FILE: b"".join(rule_lines)}
        data_files |= self._encode_pattern_shards(snapshot.patterns)
        for name in _JSON_FILE_ATTRIBUTES:
            data_files[f"{name}.json"] = json.dumps(getattr(snapshot, name), sort_keys=True).encode()
        for path, lines in snapshot.logs.items():
            data_files[path] = encode_lines(lines)
        return data_files

    def _encode_pattern_shards(self, patterns: RecordsById) -> dict[str, bytes]:
        """Spread the patterns over JSON Lines files by a checksum of their ids, and return the contents by path."""
        lines_by_shard: dict[int, list[bytes]] = defaultdict(list)
        for pattern_id in sorted(patterns):
            pattern = patterns[pattern_id]
            line = self._lines_by_object_id.get(id(pattern)) or files.encode_json_line(pattern)
            shard = zlib.crc32(pattern_id.encode(errors="replace")) % _SHARD_COUNT
            lines_by_shard[shard].append(line)
        return {f"patterns/{shard:02x}.jsonl": b"\n".join(lines) + b"\n" for shard, lines in lines_by_shard.items()}
