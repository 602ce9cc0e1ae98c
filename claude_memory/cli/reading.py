"""Text that a command is given as a file, or on stdin."""

import sys
from functools import cache

from claude_memory.core import files, limits
from claude_memory.core.errors import BadInput, NotFound, Unusable


@cache
def given_text(path: str) -> str:
    if path == "-" and sys.stdin.isatty():
        raise BadInput("Name a file, or pipe the text to stdin.")
    try:
        data = sys.stdin.buffer.read(limits.DIARY_BYTES + 1) if path == "-" else files.read(path, limits.DIARY_BYTES)
        if data is None:
            raise NotFound(f"{path} does not exist. Name a file, or pipe the text to stdin.")
        if len(data) > limits.DIARY_BYTES:
            raise BadInput(f"The text is limited to {limits.DIARY_BYTES // limits.MB} MB. Shorten it.")
        return files.decode(data, "stdin" if path == "-" else path)
    except Unusable as error:
        raise BadInput(str(error)) from None
