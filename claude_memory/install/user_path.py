"""Puts `claude-memory` on the user's own PATH, for an install that Claude Code made."""

import os
import shlex
import sys

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

_MARK = "Written by `claude-memory init --link`."


def script() -> str:
    name = "claude-memory.cmd" if sys.platform == "win32" else "claude-memory"
    return os.path.join(os.path.expanduser("~"), ".local", "bin", name)


def _is_ours(path: str) -> bool:
    return not os.path.islink(path) and _MARK.encode() in (files.read(path) or b"")


def link(command: list[str]) -> str:
    path = script()
    if os.path.lexists(path) and not _is_ours(path):
        raise Unusable(f"{path} is there already, from another install. Remove that one, or leave out --link.")
    if sys.platform == "win32":
        quoted = " ".join(f'"{word}"' for word in command).replace("%", "%%")
        text = f"@rem {_MARK}\r\n@{quoted} %*\r\n"
    else:
        text = f'#!/bin/sh\n# {_MARK}\nexec {shlex.join(command)} "$@"\n'
    os.makedirs(os.path.dirname(path), exist_ok=True)
    journal.replace(path, text.encode())
    os.chmod(path, 0o755)
    return path


def unlink() -> None:
    if _is_ours(script()):
        journal.replace(script(), None)
