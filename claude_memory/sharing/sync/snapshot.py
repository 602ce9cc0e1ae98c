"""What is shared of a store at one time, and the files that hold it in the remote."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from claude_memory.core import files, formats, records
from claude_memory.core.models import Pattern, Rule, validated
from claude_memory.patterns import patterns_file
from claude_memory.store.tombstones import Purges

Record = dict[str, Any]  # a pattern or a rule, with the fields of later releases too
Records = dict[str, Record]
EditTimes = dict[str, dict[str, str]]
RecordPart = Literal["patterns", "rules"]
MARKER = "claude-memory-store.json"
LOGS = ("reflections/processed.log", "reflections/read.jsonl")
_OBJECTS = ("settings", "edits", "purged", "renamed", "deleted", "without_diary")
_DOCUMENT = re.compile(r"(?:diary|reflections)/[^./\\\n][^/\\\n]*\.(?i:md)")
_SHARD = re.compile(r"patterns/\w+\.jsonl")
_SHARDS = 256  # so that a day's work changes little of what git must compress and send


class Mark(NamedTuple):
    """A place in history."""

    change: str
    at: str
    in_that_second: Sequence[str] = ()  # the changes before it that have the same time


@dataclass
class Snapshot:
    patterns: Records = field(default_factory=dict)
    rules: Records = field(default_factory=dict)
    settings: Record = field(default_factory=dict)  # those of rules.json
    edits: EditTimes = field(default_factory=dict)  # "patterns ID" or "rules ID": when each field was last edited
    purged: Purges = field(default_factory=lambda: Purges())
    renamed: dict[str, str] = field(default_factory=dict)
    deleted: dict[str, str] = field(default_factory=dict)  # "patterns ID", "rules ID" or "documents PATH": when
    without_diary: dict[str, str] = field(default_factory=dict)  # the machines that keep theirs, and since when
    machines: dict[str, int] = field(default_factory=dict)  # the number of each one's last push
    logs: dict[str, list[str]] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)  # entries and reports: each one's blob

    since: Mark | None = field(default=None, compare=False)  # of a base: the last change here that it holds
    has_links: bool = field(default=True, compare=False)  # of a remote: its last writer stores every exception

    def records(self, part: RecordPart) -> Records:
        return self.patterns if part == "patterns" else self.rules


PARTS = ("patterns", "rules", "documents")


def differing(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    changed = [key for key, one in after.items() if (old := before.get(key)) is not one and old != one]
    return changed + [key for key in before if key not in after]


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.fullmatch(path))


def is_data(path: str) -> bool:
    """Whether it is one of our data files. Any other is a later release's or the user's, and stays in the remote."""
    return path in (MARKER, "rules.jsonl", *LOGS, *(f"{name}.json" for name in _OBJECTS)) or bool(
        _SHARD.fullmatch(path)
    )


def as_text(data: bytes | None) -> str:
    return (data or b"").decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def log_lines(data: bytes | None) -> list[str]:
    return [as_text(line) for _, line in patterns_file.lines(data or b"")]


def log_file(lines: list[str]) -> bytes:
    return as_bytes("".join(f"{line}\n" for line in lines))


def _maps_to(kind: type, value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(one, kind) for one in value.values())


def machines_in(data: dict[str, bytes]) -> dict[str, int]:
    marker = json.loads(data.get(MARKER, b"{}"))
    if not isinstance(marker, dict) or not _maps_to(int, marker.get("machines", {})):
        raise ValueError(f"{MARKER} has the wrong shape")
    return dict(marker.get("machines", {}))


def _check_shapes(objects: Record) -> None:
    edits, purged = objects["edits"], objects["purged"]
    is_sound = {
        "settings": isinstance(objects["settings"], dict),
        "edits": isinstance(edits, dict) and all(_maps_to(str, times) for times in edits.values()),
        "purged": isinstance(purged, dict) and all(_maps_to(str, purged.get(part, {})) for part in ("texts", "ids")),
        "renamed": _maps_to(str, objects["renamed"]),
        "without_diary": _maps_to(str, objects["without_diary"]),
        "deleted": _maps_to(str, objects["deleted"]),
    }
    for name in _OBJECTS:
        if not is_sound[name]:
            raise ValueError(f"{name}.json has the wrong shape")


class Codec:
    """Reads and writes snapshots. Most lines are the same on all sides, so each is parsed once and never mutated."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        self.fetch: Callable[[set[str]], dict[str, bytes]] = lambda _: {}  # from the remote
        self._parsed: dict[bytes, Record] = {}
        self._lines: dict[int, bytes] = {}

    def load(self, blobs: Iterable[str]) -> None:
        self.blobs |= self.fetch(set(blobs) - self.blobs.keys())

    def pattern(self, line: bytes) -> Record:
        return self._parsed.get(line) or dict(records.pattern_from(records.parse_line(line)))

    def _trust(self, lines: list[bytes]) -> None:
        unknown = [line for line in lines if line not in self._parsed]
        for line, record in zip(unknown, json.loads(b"[%b]" % b",".join(unknown)), strict=True):
            self._parsed[line], self._lines[id(record)] = record, line

    def decode(self, data: dict[str, bytes], documents: dict[str, str], is_ours: bool = False) -> Snapshot:
        lines = [line for path, text in data.items() if _SHARD.fullmatch(path) for line in text.split(b"\n") if line]
        if is_ours:
            self._trust(lines)
        marker = files.parse_object(data.get(MARKER), MARKER)
        files.refuse_newer_format(marker, "The remote", range(1, formats.LATEST + 1))
        rules = (validated(Rule, json.loads(line)) for line in log_lines(data.get("rules.jsonl")))
        objects: Record = {name: json.loads(data.get(f"{name}.json", b"{}")) for name in _OBJECTS}
        _check_shapes(objects)
        return Snapshot(
            patterns={one["id"]: one for one in map(self.pattern, lines)},
            rules={records.rule_id(rule): dict(rule) for rule in rules},
            machines=machines_in(data),
            logs={path: log_lines(data.get(path)) for path in LOGS},
            documents=documents,
            has_links=patterns_file.LINKS in marker,
            **objects,
        )

    def encode(self, snapshot: Snapshot) -> dict[str, bytes]:
        shards: dict[int, list[bytes]] = defaultdict(list)
        for key in sorted(snapshot.patterns):
            pattern = snapshot.patterns[key]
            line = self._lines.get(id(pattern)) or files.json_line(pattern)
            shards[zlib.crc32(key.encode(errors="replace")) % _SHARDS].append(line)
        needed = max(formats.needed(Pattern, snapshot.patterns.values()), formats.needed(Rule, snapshot.rules.values()))
        return {
            MARKER: files.json_file({"format": needed, "machines": snapshot.machines, patterns_file.LINKS: True}),
            "rules.jsonl": b"".join(files.json_line(snapshot.rules[key]) + b"\n" for key in sorted(snapshot.rules)),
            **{f"patterns/{number:02x}.jsonl": b"\n".join(lines) + b"\n" for number, lines in shards.items()},
            **{f"{name}.json": json.dumps(getattr(snapshot, name), sort_keys=True).encode() for name in _OBJECTS},
            **{path: log_file(lines) for path, lines in snapshot.logs.items()},
        }
