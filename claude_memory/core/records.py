"""Creates pattern records: new ones, ones parsed from a line of patterns.jsonl, and ones converted from a rule."""

import json
import uuid
from typing import cast

from claude_memory.core import clock, files
from claude_memory.core.json_data import Fields
from claude_memory.core.models import InvalidRecord, Pattern, Rule, validate_record
from claude_memory.text import sameness

# For the fields that a record written by hand may lack.
_DEFAULT_FIELDS = {"category": "preferences", "confidence": 0.5, "occurrences": 1, "active": True}


def id_from_text(text: str) -> str:
    """Derive an id from a record's text, for a record that was typed without one. Every clone derives the same id."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "claude-memory:" + sameness.duplicate_key(text)))


def new_pattern(text: str, at: str | None = None) -> Pattern:
    """Return a new pattern with a random id, seen once at the timestamp `at`, which defaults to now."""
    at = at or clock.iso_timestamp()
    return {
        "id": str(uuid.uuid4()),
        "category": "preferences",
        "pattern": text,
        "source_diaries": [],
        "confidence": 0.3,
        "created_at": at,
        "last_seen": at,
        "occurrences": 1,
        "active": True,
        "lastAccessed": at,
        "accessCount": 0,
    }


def parse_pattern(raw: object) -> Pattern:
    """Validate parsed JSON as a pattern, filling in a missing id and the default fields.

    Raise InvalidRecord if it is not valid.
    """
    if isinstance(raw, dict):
        if isinstance(raw.get("id"), int):
            raw = raw | {"id": str(raw["id"])}
        elif not raw.get("id") and isinstance(raw.get("pattern"), str):
            text_without_surrogates = raw["pattern"].encode(errors="replace").decode()
            raw = raw | {"id": id_from_text(text_without_surrogates)}

    pattern = cast(Fields, validate_record(Pattern, raw))
    for name, default in _DEFAULT_FIELDS.items():
        pattern.setdefault(name, default)
    return cast(Pattern, pattern)


def parse_json_line(line: bytes) -> object:
    """Parse one line of a JSON Lines file. Raise InvalidRecord if it is too long, not UTF-8 or not JSON."""
    if len(line) > files.MAX_RECORD_BYTES:
        raise InvalidRecord((), f"longer than the limit of {files.MAX_RECORD_BYTES // files.MB} MB")
    try:
        return json.loads(line.decode())
    except UnicodeDecodeError:
        raise InvalidRecord((), "not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InvalidRecord((), f"not valid JSON ({getattr(error, 'msg', 'too deep or long')})") from None


def rule_id(rule: Rule) -> str:
    """Return the rule's id, or an id derived from its text if it has none."""
    return rule.get("id") or id_from_text(rule["rule"])


def rule_to_pattern(identifier: str, rule: Rule) -> Pattern:
    """Convert a rule to the shape of a pattern, so that one index and one view serve both."""
    fields = {name: value for name, value in rule.items() if name in Rule.__annotations__}
    text = fields.pop("rule")
    fields.pop("tier", None)
    return cast(Pattern, {"id": identifier, "pattern": text, **_DEFAULT_FIELDS, "confidence": 1.0, **fields})
