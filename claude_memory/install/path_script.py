"""Writes and removes the script in ~/.local/bin that puts `claude-memory` on the user's PATH (`init --link`)."""

import os
import shlex
import sys

from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

# This comment identifies a script as ours.
_SIGNATURE = "Written by `claude-memory init --link`."
# The script prints this, followed by its own path, if the program is gone.
_UNINSTALLED_MESSAGE = "claude-memory has been uninstalled. Your memory is still there. Install it again, or delete"


def write_path_script(launcher: list[str]) -> str:
    """Write a `claude-memory` script in ~/.local/bin that runs the `launcher` command, and return the script's path.

    Raise Unusable if a file that we did not write is there already.
    """
    path = _script_path()
    if os.path.lexists(path) and not _is_our_script(path):
        raise Unusable(f"{path} is there already, from another install. Remove that one, or leave out --link.")

    if sys.platform == "win32":
        script = _format_batch_script(launcher)
    else:
        script = _format_shell_script(launcher)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    journal.replace_file(path, script.encode())
    os.chmod(path, 0o755)
    return path


def remove_path_script() -> None:
    """Delete the `claude-memory` script in ~/.local/bin, if we wrote it."""
    path = _script_path()
    if _is_our_script(path):
        journal.replace_file(path, None)


def _script_path() -> str:
    """Return the path of the `claude-memory` script in ~/.local/bin."""
    name = "claude-memory.cmd" if sys.platform == "win32" else "claude-memory"
    return os.path.join(os.path.expanduser("~"), ".local", "bin", name)


def _is_our_script(path: str) -> bool:
    """True if the file was written by `claude-memory init --link`."""
    return not os.path.islink(path) and _SIGNATURE.encode() in (files.read(path) or b"")


def _format_shell_script(launcher: list[str]) -> str:
    """Return an sh script that runs the launcher with its arguments, or says that claude-memory is uninstalled."""
    return (
        "#!/bin/sh\n"
        f"# {_SIGNATURE}\n"
        f'[ -x {shlex.quote(launcher[0])} ] || {{ echo "{_UNINSTALLED_MESSAGE} $0" >&2; exit 3; }}\n'
        f'exec {shlex.join(launcher)} "$@"\n'
    )


def _format_batch_script(launcher: list[str]) -> str:
    """Return a Windows script that runs the launcher with its arguments, or says that claude-memory is uninstalled."""
    quoted_words = [f'"{word}"'.replace("%", "%%") for word in launcher]
    return (
        f"@rem {_SIGNATURE}\r\n"
        f"@if not exist {quoted_words[0]} (echo {_UNINSTALLED_MESSAGE} %~f0 1>&2 & exit /b 3)\r\n"
        f"@{' '.join(quoted_words)} %*\r\n"
    )
