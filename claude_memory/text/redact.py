"""Removes <private> spans and credentials from text and from JSON values."""

import re

from claude_memory.text import secret_formats, secret_values

REDACTED = "[redacted]"

_MAX_PASSES = 6
# An opening or closing tag, but not a mention of one, as in "`<private>`" or "<private> tags".
_PRIVATE_TAG = r"(?i)((?<!`)<private>(?! (?:tags?|spans?)\b)|`<private>(?!`)|</private>)"


def redact_text(original: str) -> str:
    """Remove <private> spans from a text, and replace each secret with [redacted].

    This repeats until nothing changes, since a removal can bring a label and a value together.
    """
    current = original
    for _ in range(_MAX_PASSES):
        cleaned = _replace_secrets(remove_private_spans(current))
        if cleaned == current:
            return cleaned
        current = cleaned
    # Only contrived text keeps changing. Dropping all of it keeps the time linear.
    return REDACTED


def redact_json(original: object) -> object:
    """Return a JSON value with every string in it redacted, at any depth."""
    if isinstance(original, str):
        return redact_text(original)
    if isinstance(original, list):
        return [redact_json(item) for item in original]
    if isinstance(original, dict):
        return {key: _redact_json_field(key, item) for key, item in original.items()}
    return original


def _redact_json_field(key: object, field_value: object) -> object:
    """Redact one value of a JSON object. A string under a key such as "password" is replaced whole."""
    if field_value and isinstance(field_value, str) and secret_values.is_secret_field(str(key)):
        return REDACTED
    return redact_json(field_value)


def remove_private_spans(original: str) -> str:
    """Return the text without its <private> spans. Spans can nest, and an unclosed span hides the rest of the text."""
    if "<private>" not in original.lower():
        return original

    kept = []
    depth = 0
    for index, piece in enumerate(re.split(_PRIVATE_TAG, original)):
        is_tag = index % 2 == 1  # re.split alternates between text and separators.
        if is_tag and piece.lower().lstrip("`") == "<private>":
            depth += 1
        elif depth and piece.lower() == "</private>":
            depth -= 1
        elif not depth:
            kept.append(piece)
    return "".join(kept)


def _replace_secrets(original: str) -> str:
    """Replace each secret in a text with [redacted], in a single pass. Overlapping secrets are replaced as one."""
    pieces = []
    handled_up_to = 0
    for start, end in sorted(secret_formats.find_secret_spans(original)):
        if original.startswith(REDACTED, start):
            continue
        if start >= handled_up_to:
            pieces += [original[handled_up_to:start], REDACTED]
        handled_up_to = max(handled_up_to, end)
    return "".join(pieces) + original[handled_up_to:]
