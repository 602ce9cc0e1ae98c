"""Turns the result of an operation into plain data, for JSON."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from claude_memory.light_typing import Any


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
