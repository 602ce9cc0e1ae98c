"""Installs the skill, its commands and its hooks as one plugin folder, and takes them out again."""

import contextlib
import json
import os
import shlex
import sys
import sysconfig
import zlib
from typing import NamedTuple

from claude_memory import __version__
from claude_memory.claude_code import hook_events
from claude_memory.core import bundled_files, files, places
from claude_memory.core.errors import Unusable
from claude_memory.store import journal

# `claude plugin validate` reserves names that start with "claude-".
NAME = "memory"
LAUNCHER = os.path.join("bin", "claude-memory")
_CHECKSUMS = ".installed.json"
_HOOK = '"${CLAUDE_PLUGIN_ROOT}/bin/claude-memory" hook 2>/dev/null'
_DOES_NOT_START = (
    "claude-memory does not start, so its guards and memory are off. Reinstall it, then run: claude-memory init"
)


class Changed(NamedTuple):
    files: list[str]  # written, or removed
    kept: list[str]  # where the user's edited copies were set aside


def folder() -> str:
    return os.path.join(places.config_folder(), "skills", "claude-memory")


def launcher() -> list[str]:
    """The command that starts this installation from anywhere."""
    for script in map(os.path.realpath, (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), "claude-memory"))):
        if os.path.basename(script) == "claude-memory" and os.access(script, os.X_OK):
            return [script]
    return [sys.executable, "-P", "-m", "claude_memory"]


def _hook_command(event: str) -> str:
    """The hook exits with 0 whenever it starts. If it can't, only the shell is left to tell the user."""
    if event != "SessionStart":
        return f"{_HOOK} || true"
    return f"{_HOOK} || echo {shlex.quote(json.dumps({'systemMessage': _DOES_NOT_START}))}"


def _registration(event: str, tools: str | None) -> dict[str, object]:
    hooks = [{"type": "command", "command": _hook_command(event), "timeout": 10}]
    return {"matcher": tools, "hooks": hooks} if tools else {"hooks": hooks}


def contents() -> dict[str, bytes]:
    manifest = {
        "name": NAME,
        "version": __version__,
        "description": "Tell Claude once: corrections become rules that reach Claude when they apply.",
        "author": {"name": "claude-memory contributors"},
        "license": "MIT",
    }
    hooks = {event: [_registration(event, tools)] for event, tools in hook_events.TOOLS.items()}
    commands = [os.path.join("commands", name) for name in sorted(os.listdir(bundled_files.path("commands")))]
    copied = ["SKILL.md", *commands]
    return {
        os.path.join(".claude-plugin", "plugin.json"): files.json_file(manifest),
        os.path.join("hooks", "hooks.json"): files.json_file({"hooks": hooks}),
        **{name: bundled_files.text(name).encode() for name in copied},
    }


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
    _link(os.path.join(root, LAUNCHER))
    return Changed(written, kept)


def _link(path: str) -> None:
    command = launcher()
    if command == [os.path.realpath(path)]:
        return
    journal.replace(path, None)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if len(command) == 1 and sys.platform != "win32":
        os.symlink(command[0], path)
    else:
        journal.replace(path, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'.encode())
        os.chmod(path, 0o755)


def _remove(checksums: dict[str, int]) -> list[str]:
    """A file that the user edited is set aside under a name that Claude Code does not load."""
    kept = []
    for name, crc in checksums.items():
        path = os.path.join(folder(), name)
        if (data := files.read(path)) is not None and zlib.crc32(data) != crc:
            kept.append(f"{path}.edited-{zlib.crc32(data):08x}")
            os.replace(path, kept[-1])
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
