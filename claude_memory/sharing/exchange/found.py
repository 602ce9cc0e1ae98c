"""What an importer found, before any of it is stored."""

import json
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass
class Found:
    format: str
    # Patterns as fields. `key` and `successor` are the source's own names for a record and what replaced it.
    records: list[Row] = field(default_factory=list)
    entries: list[Row] = field(default_factory=list)  # `text`, `date`, and perhaps `project`
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    backup: Row | None = None  # our own export, for what it holds besides patterns
    keeps_ids: bool = False

    def add(self, text: object, **fields: Any) -> None:
        self.records.append(
            {"pattern": text, **{name: value for name, value in fields.items() if value not in (None, "", [])}}
        )


def items(value: object, separator: str = ",") -> list[Any]:
    """A list, however a tool wrote it: as a list, as JSON in a string, or joined."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for text in (value, value.replace('""', '"')):
            try:
                return list(json.loads(text))
            except ValueError:
                continue
    if isinstance(value, str):
        return [part.strip() for part in value.split(separator) if part.strip()]
    return value if isinstance(value, list) else []


def words(value: object, separator: str = ",") -> list[str]:
    return [
        ": ".join(map(str, item.values())) if isinstance(item, dict) else str(item) for item in items(value, separator)
    ]


def joined(*parts: object) -> str:
    *earlier, last = list(dict.fromkeys(str(part).strip() for part in parts if part)) or [""]
    return " ".join([*(part if part.endswith((".", "!", "?", "。")) else f"{part}." for part in earlier), last])


def beyond(title: object, detail: object) -> str | None:
    """The detail, unless it only repeats the title."""
    return str(detail) if detail and str(detail).strip(" .").casefold() != str(title).strip(" .").casefold() else None


def is_active(status: object) -> bool:
    retired = ("supersede", "deprecate", "reject", "revert", "archive", "retire", "inactive", "obsolete", "delete")
    return not str(status).strip().lower().startswith(retired)
