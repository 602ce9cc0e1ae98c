"""`ParsedSource`, which holds what was read for an import before any of it is stored, and helpers for its parsers."""

import json
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from claude_memory.core.json_data import Fields, JsonObject

_RETIRED_STATUS_PREFIXES = (
    "supersede", "deprecate", "reject", "revert", "archive", "retire", "inactive", "obsolete", "delete",
)  # fmt: skip


class ParsedDiaryNote(TypedDict):
    """A dated note that will become a diary entry. Values from another tool have not been validated yet."""

    text: Any
    date: Any
    project: NotRequired[Any]
    session: NotRequired[str]


@dataclass
class ParsedSource:
    """The patterns and diary notes that were read from a file or folder."""

    format: str
    # Each holds a pattern's fields, and perhaps these, which are not stored as they are:
    #   key        the source's own id for the record
    #   successor  the key of the record that replaced it
    #   links      by the name of a link field, the keys of other records
    #   check_in   when to review it, as a date or as "+30d"
    records: list[Fields] = field(default_factory=list)
    entries: list[ParsedDiaryNote] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # for the user: what was left out, and why
    notes: list[str] = field(default_factory=list)  # other remarks for the user
    backup: JsonObject | None = None  # the whole document, if the source is our own backup or rules.json
    keeps_ids: bool = False  # The records are in our own format, with ids that are kept.

    def add_pattern(self, text: object, **fields: Any) -> None:
        """Add a pattern to be imported, leaving out the fields whose values are empty."""
        filled_fields = {name: value for name, value in fields.items() if value not in (None, "", [])}
        self.records.append({"pattern": text, **filled_fields})


def parse_list(value: object, separator: str = ",") -> list[Any]:
    """Return the items of a list that another tool stored as a list, as JSON in a string, or as separated text."""
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        return []

    if value.lstrip().startswith("["):
        # A CSV file may have doubled the quotes.
        for json_text in (value, value.replace('""', '"')):
            try:
                return list(json.loads(json_text))
            except ValueError:
                continue
    return [part.strip() for part in value.split(separator) if part.strip()]


def parse_string_list(value: object, separator: str = ",") -> list[str]:
    """Return the items of another tool's list as strings. An object becomes its values, joined by colons."""
    strings = []
    for item in parse_list(value, separator):
        if isinstance(item, dict):
            strings.append(": ".join(map(str, item.values())))
        else:
            strings.append(str(item))
    return strings


def join_as_sentences(*parts: object) -> str:
    """Join the distinct parts that are not empty into one text, with a full stop between two where there is none."""
    texts = list(dict.fromkeys(str(part).strip() for part in parts if part))
    for index, text in enumerate(texts[:-1]):
        if not text.endswith((".", "!", "?", "。")):
            texts[index] = f"{text}."
    return " ".join(texts)


def detail_unless_same_as_title(title: object, detail: object) -> str | None:
    """Return the detail as text, or None if it is empty or only repeats the title."""
    if not detail:
        return None
    if str(detail).strip(" .").casefold() == str(title).strip(" .").casefold():
        return None
    return str(detail)


def is_active_status(status: object) -> bool:
    """True unless another tool's status says that a record is retired, as "superseded" or "deprecated" does."""
    return not str(status).strip().lower().startswith(_RETIRED_STATUS_PREFIXES)
