"""Installs the skill, its commands and its hooks as one plugin folder, and takes them out again."""

import contextlib
import os
import shlex
import sys
import sysconfig
import zlib
from typing import NamedTuple

from claude_memory.core import bundled_files, files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

# `claude plugin validate` reserves names that start with "claude-".
NAME = "tell-once"
MARKETPLACE = "claude-memory"
_PROGRAM = "claude-memory.exe" if sys.platform == "win32" else "claude-memory"
LAUNCHER = os.path.join("bin", _PROGRAM)
_CHECKSUMS = ".installed.json"
_HOOK_FILES = ("hooks.json", "start.sh", "skip.sh", "bootstrap.py")


class Changed(NamedTuple):
    files: list[str]  # written, or removed
    kept: list[str]  # where the user's edited copies were set aside


def folder() -> str:
    return os.path.join(places.config_folder(), "skills", "claude-memory")


def data_folder() -> str | None:
    """The plugin's data folder, if this program is one that a marketplace install built there."""
    parent = os.path.dirname(sys.prefix)
    is_built = os.path.basename(parent).startswith(f"{NAME}-") and os.path.exists(os.path.join(sys.prefix, "ready"))
    return parent if is_built else None


def marketplace() -> str:
    """A team may list the plugin in a marketplace of its own."""
    return os.path.basename(data_folder() or "").removeprefix(f"{NAME}-") or MARKETPLACE


def launcher() -> list[str]:
    """The command that starts this installation from anywhere, also after an upgrade."""
    if data := data_folder():
        return [os.path.join(data, LAUNCHER)]
    for script in map(os.path.realpath, (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), _PROGRAM))):
        if os.path.basename(script) == _PROGRAM and os.access(script, os.X_OK):
            return [script]
    return [sys.executable, "-P", "-m", "claude_memory"]


def contents() -> dict[str, bytes]:
    """The same files that a marketplace install gets."""
    names = [
        os.path.join(".claude-plugin", "plugin.json"),
        *(os.path.join("hooks", name) for name in _HOOK_FILES),
        "SKILL.md",
        *(os.path.join("commands", name) for name in sorted(os.listdir(bundled_files.path("commands")))),
    ]
    return {name: bundled_files.text(name).encode() for name in names}


def installed() -> dict[str, int]:
    """Each file that we wrote, with its checksum."""
    path = os.path.join(folder(), _CHECKSUMS)
    return files.parse_object(files.read(path), path)


def install() -> Changed:
    root, before, wanted = folder(), installed(), contents()
    if not before and any(os.path.lexists(os.path.join(root, name)) for name in (*wanted, LAUNCHER)):
        raise Unusable(f"{root} holds files that `init` did not write. Move that folder away, then run this again.")
    outdated = {name: crc for name, crc in before.items() if files.read(os.path.join(root, name)) != wanted.get(name)}
    kept = _remove(outdated)
    checksums = files.json_file({name: zlib.crc32(data) for name, data in wanted.items()})
    written = []
    # The checksums go first, so that what an interrupted run wrote is known to be ours.
    for name, data in {_CHECKSUMS: checksums, **wanted}.items():
        if files.read(path := os.path.join(root, name)) != data:
            journal.replace(path, data)
            written.append(path)
    if not data_folder():  # That program goes when the marketplace's plugin does, which is when this folder loads.
        _write_launcher(os.path.join(root, LAUNCHER))
    return Changed(written, kept)


def _write_launcher(path: str) -> None:
    command = launcher()
    if sys.platform == "win32":
        if command != [os.path.realpath(path)]:
            _copy_program(command, path)
        return
    skip = shlex.quote(os.path.join(folder(), "hooks", "skip.sh"))
    script = (
        f'#!/bin/sh\n[ "$1" = hook ] && [ -n "$2" ] && [ -r {skip} ] && . {skip}\n'
        f'unset PYTHONHOME\nexec {shlex.join(command)} "$@"\n'
    )
    if os.path.islink(path):  # as earlier releases made it
        os.remove(path)
    if files.read(path) != os.fsencode(script):
        journal.replace(path, os.fsencode(script))
    os.chmod(path, 0o755)


def _copy_program(command: list[str], path: str) -> None:
    """Without a shell, Windows starts only a real .exe. A console script names its Python, so a copy works."""
    if len(command) > 1:
        raise Unusable(f"{_PROGRAM} was not found. Run `init` with that program, not with `python -m`.")
    if (program := files.read(command[0])) != files.read(path):
        journal.replace(path, program)
    journal.replace(path.removesuffix(".exe"), None)  # The sh script of earlier releases.


def _remove(checksums: dict[str, int]) -> list[str]:
    """A file that the user edited is set aside under a name that Claude Code does not load."""
    kept = []
    for name, crc in checksums.items():
        path = os.path.join(folder(), name)
        if (data := files.read(path)) is not None and zlib.crc32(data) != crc:
            kept.append(f"{path}.edited-{zlib.crc32(data):08x}")
            files.replace(path, kept[-1])
        journal.replace(path, None)
    return kept


def uninstall() -> Changed:
    root, before = folder(), installed()
    if not before:
        return Changed([], [])
    kept = _remove(before)
    for name in (LAUNCHER, _CHECKSUMS):
        journal.replace(os.path.join(root, name), None)
    deepest_first = [path for path, _, _ in os.walk(root, topdown=False)]
    for path in (*deepest_first, os.path.dirname(root)):
        with contextlib.suppress(OSError):  # It holds something of the user's.
            os.rmdir(path)
    return Changed([os.path.join(root, name) for name in before], kept)
