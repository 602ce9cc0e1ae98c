"""Types for JSON data, and the conversion of an operation's result into such data."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from claude_memory.light_typing import Any

# A parsed JSON object whose keys are not ours to define, such as a hook's payload or an agent's settings.
JsonObject = dict[str, Any]
# Some fields of a pattern, a rule or a guard, by name. core/models.py says which names and values are valid.
Fields = dict[str, Any]


def plain(value: Any) -> Any:
    """A field named `receipt` is merged into its parent. An iterator stays one, so a long list is never held whole."""
    if hasattr(value, "as_data"):
        return value.as_data()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        fields = {name: plain(item) for name, item in value.items()}
        receipt = fields.pop("receipt", None)
        return fields | (receipt or {})
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Iterator):
        return map(plain, value)
    return value.value if isinstance(value, Enum) else value
