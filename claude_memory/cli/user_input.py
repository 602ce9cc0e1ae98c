"""Input other than arguments: yes-or-no questions at a terminal, and text from a file or stdin."""

import sys
from functools import cache

import typer

from claude_memory.core import files
from claude_memory.core.errors import BadInput, NotFound, Unusable


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def ask_yes_or_no(question: str, *, default: bool = False) -> bool:
    """Ask the user a question, and return True for yes. Without a terminal, return False and ask nothing."""
    return has_terminal() and typer.confirm(question, default, err=True)


@cache  # A command is run again if the index turns out to be corrupt, and stdin can be read only once.
def read_file_or_stdin(path: str) -> str:
    """Return the text of the file, or of stdin if `path` is "-". Raise BadInput if the text is too long."""
    if path == "-" and sys.stdin.isatty():
        raise BadInput("Name a file, or pipe the text to stdin.")

    content: bytes | None
    try:
        if path == "-":
            source_name = "stdin"
            content = sys.stdin.buffer.read(files.MAX_DIARY_BYTES + 1)
        else:
            source_name = path
            content = files.read(path, files.MAX_DIARY_BYTES)

        if content is None:
            raise NotFound(f"{path} does not exist. Name a file, or pipe the text to stdin.")
        if len(content) > files.MAX_DIARY_BYTES:
            raise BadInput(f"The text is limited to {files.MAX_DIARY_BYTES // files.MB} MB. Shorten it.")
        return files.decode(content, source_name)
    except Unusable as error:
        raise BadInput(str(error)) from None
