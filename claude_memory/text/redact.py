"""Removes <private> spans and credentials."""

import re

from claude_memory.text import secret_formats, secret_values

REDACTED = "[redacted]"

_MOST_PASSES = 6
_PRIVATE_TAG = r"(?i)((?<!`)<private>(?! (?:tags?|spans?)\b)|`<private>(?!`)|</private>)"


def text(original: str) -> str:
    """The text, redacted until nothing changes, since a removal can bring a label and a value together."""
    current = original
    for _ in range(_MOST_PASSES):
        cleaned = _without_secrets(without_private(current))
        if cleaned == current:
            return cleaned
        current = cleaned
    # Only contrived text never settles. Giving it up keeps the time linear.
    return REDACTED


def value(original: object) -> object:
    """Redacts every string in a JSON value."""
    if isinstance(original, str):
        return text(original)
    if isinstance(original, list):
        return [value(item) for item in original]
    if isinstance(original, dict):
        return {key: _field(key, item) for key, item in original.items()}
    return original


def without_private(original: str) -> str:
    """The text without its <private> spans. Spans nest, and one left open hides the rest."""
    if "<private>" not in original.lower():
        return original
    kept, depth = [], 0
    for position, piece in enumerate(re.split(_PRIVATE_TAG, original)):
        if piece.lower().lstrip("`") == "<private>" and position % 2:
            depth += 1
        elif depth and piece.lower() == "</private>":
            depth -= 1
        elif not depth:
            kept.append(piece)
    return "".join(kept)


def _field(key: object, item: object) -> object:
    if item and isinstance(item, str) and secret_values.is_secret_field(str(key)):
        return REDACTED
    return value(item)


def _without_secrets(original: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(secret_formats.spans(original)):
        if original.startswith(REDACTED, start):
            continue
        if start >= done:
            pieces += [original[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + original[done:]
