"""Types for JSON data, and the conversion of an operation's result into such data."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from claude_memory.light_typing import Any

# A parsed JSON object whose keys are not ours to define, such as a hook's payload or an agent's settings.
JsonObject = dict[str, Any]
# Some fields of a pattern, a rule or a guard, by name. core/models.py says which names and values are valid.
Fields = dict[str, Any]


def to_json_data(value: Any) -> Any:
    """Convert an operation's result, recursively, into dicts, lists and scalars that can be written as JSON.

    An object's `as_data` method is used if it has one, and a NamedTuple becomes a dict. A field named `receipt` is
    merged into its parent. An iterator stays lazy, so that a long list is never held in memory whole.
    """
    if hasattr(value, "as_data"):
        return value.as_data()
    if hasattr(value, "_asdict"):
        value = value._asdict()

    if isinstance(value, dict):
        fields = {name: to_json_data(item) for name, item in value.items()}
        receipt = fields.pop("receipt", None)
        return fields | (receipt or {})
    if isinstance(value, list | tuple):
        return list(map(to_json_data, value))
    if isinstance(value, Iterator):
        return map(to_json_data, value)
    if isinstance(value, Enum):
        return value.value
    return value
