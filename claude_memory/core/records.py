"""Turns what is written in the files into whole records."""

import json
import uuid
from typing import Any, cast

from claude_memory.core import clock, limits
from claude_memory.core.models import Invalid, Pattern, Rule, validated
from claude_memory.text import sameness

DEFAULTS = {"category": "preferences", "confidence": 0.5, "occurrences": 1, "active": True}


def id_for(text: str) -> str:
    """The id of a record typed by hand without one: the same in every clone."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "claude-memory:" + sameness.key(text)))


def new_pattern(text: str, at: str | None = None) -> Pattern:
    at = at or clock.stamp()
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


def pattern_from(raw: object) -> Pattern:
    if isinstance(raw, dict):
        if isinstance(raw.get("id"), int):
            raw = raw | {"id": str(raw["id"])}
        elif not raw.get("id") and isinstance(raw.get("pattern"), str):
            raw = raw | {"id": id_for(raw["pattern"].encode(errors="replace").decode())}
    pattern = cast(dict[str, Any], validated(Pattern, raw))
    for key, value in DEFAULTS.items():
        pattern.setdefault(key, value)
    return cast(Pattern, pattern)


def parse_line(line: bytes) -> object:
    if len(line) > limits.RECORD_BYTES:
        raise Invalid((), f"longer than the limit of {limits.RECORD_BYTES // limits.MB} MB")
    try:
        return json.loads(line.decode())
    except UnicodeDecodeError:
        raise Invalid((), "not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise Invalid((), f"not valid JSON ({getattr(error, 'msg', 'too deep or long')})") from None


def rule_id(rule: Rule) -> str:
    return rule.get("id") or id_for(rule["rule"])


def as_pattern(identifier: str, rule: Rule) -> Pattern:
    """A rule in a pattern's shape, so that one index and one view serve both."""
    fields = {key: value for key, value in rule.items() if key in Rule.__annotations__ and key not in ("rule", "tier")}
    return cast(Pattern, {"id": identifier, "pattern": rule["rule"], **DEFAULTS, "confidence": 1.0, **fields})
