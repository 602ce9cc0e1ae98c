"""Sets Codex, Gemini and Copilot up, checks them, and leaves their files as they were."""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_memory import clients
from claude_memory.clients.claude_code import plugin
from claude_memory.clients.setup import HookGroups, Setup
from claude_memory.core import files
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.finding import Finding
from claude_memory.store import journal

# In the agent's home: each of our files' checksum, and the shared file as it was. hooks/other.sh looks for it.
_RECORD = "claude-memory.installed.json"


class SetUp(NamedTuple):
    client: str
    files: list[str]
    kept: list[str]  # the user's own, or edited by them, and so left alone
    may_save: bool
    next_step: str


def setup_of(name: str, program: list[str] | None = None) -> Setup:
    found: Setup = importlib.import_module(f"claude_memory.clients.{name}.setup").wanted(program or plugin.launcher())
    return found


def _record(setup: Setup) -> dict[str, Any]:
    path = os.path.join(setup.home, _RECORD)
    return files.parse_object(files.read(path), path)


def installed() -> list[str]:
    return [name for name in clients.OTHERS if _record(setup_of(name))]


def found_but_not_set_up() -> list[str]:
    return [
        name
        for name in clients.OTHERS
        if (shutil.which(name) or os.path.isdir(setup_of(name).home)) and name not in installed()
    ]


def may_save(setup: Setup) -> bool:
    return all(os.path.exists(os.path.join(setup.home, name)) for name in setup.permission)


def install(name: str, with_permission: bool) -> SetUp:
    if sys.platform == "win32":
        raise BadInput("Other agents can't be set up on Windows. Under WSL they can.")
    setup = setup_of(name)
    record, written, kept = _record(setup), [], []
    wanted = {path: text.encode() for path, text in setup.files.items()}
    wanted |= {
        path: text.encode()
        for path, text in setup.permission.items()
        if with_permission or path in record.get("files", {})
    }
    checksums: dict[str, int] = record.setdefault("files", {})
    for path in list(wanted):
        if (data := files.read(os.path.join(setup.home, path))) not in (None, wanted[path]) and zlib.crc32(
            data or b""
        ) != checksums.get(path):
            kept.append(os.path.join(setup.home, path))
            del wanted[path]
    checksums |= {path: zlib.crc32(data) for path, data in wanted.items()}
    if setup.shared_hooks:
        path, ours = setup.shared_hooks
        data = files.read(os.path.join(setup.home, path))
        wanted[path] = _with_hooks(data, os.path.join(setup.home, path), name, ours)
        if _sign(name) not in (data or b"").decode(errors="replace"):
            record["before"] = None if data is None else data.decode(errors="replace")
    record["program"] = plugin.launcher()
    # The record goes first, so that what an interrupted run wrote is known to be ours.
    for path, data in {_RECORD: files.json_file(record), **wanted}.items():
        if files.read(full := os.path.join(setup.home, path)) != data:
            journal.replace(full, data, private=path == _RECORD)  # It quotes the user's own hooks.
            written.append(full)
    return SetUp(setup.title, written, kept, may_save(setup), setup.next_step)


def _sign(name: str) -> str:
    return f" hook --client {name} "


def _with_hooks(data: bytes | None, path: str, name: str, ours: HookGroups) -> bytes:
    """Ours keep their place, by which Codex knows that a hook is trusted."""
    document = files.parse_object(data, path)
    hooks = document.setdefault("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise Unusable(f"{path}: `hooks` must hold a list for each event. That file was not changed; mend it.")
    for event in dict.fromkeys([*hooks, *ours]):
        groups = hooks.get(event, [])
        places = [at for at, group in enumerate(groups) if _sign(name) in json.dumps(group)]
        theirs = [rest for group in groups if (rest := _without_ours(group, name))]
        at = min(places, default=len(theirs))
        hooks[event] = theirs[:at] + ours.get(event, []) + theirs[at:]
        if places and not hooks[event]:
            del hooks[event]
    return files.json_file(document, like=data)


def _without_ours(group: Any, name: str) -> Any:
    """The user may have put a hook of their own beside ours."""
    if _sign(name) not in json.dumps(group):
        return group
    rest = [hook for hook in group["hooks"] if _sign(name) not in json.dumps(hook)]
    return group | {"hooks": rest} if rest else None


def uninstall(name: str) -> list[str]:
    """Returns the files that were left alone, since the user has edited them."""
    setup, kept = setup_of(name), []
    record = _record(setup)
    if setup.shared_hooks and (data := files.read(path := os.path.join(setup.home, setup.shared_hooks[0]))):
        rest, before = _with_hooks(data, path, name, {}), record.get("before")
        original = None if before is None else before.encode()
        is_as_before = json.loads(rest.decode("utf-8-sig")) == {"hooks": {}} | files.parse_object(original, path)
        journal.replace(path, original if is_as_before else rest)
    for relative, crc in {**record.get("files", {}), _RECORD: None}.items():
        data = files.read(path := os.path.join(setup.home, relative))
        if data is not None and crc not in (None, zlib.crc32(data)):
            kept.append(path)
        elif data is not None:
            journal.replace(path, None)
            with contextlib.suppress(OSError):  # It holds something of the user's.
                while (path := os.path.dirname(path)) != setup.home:
                    os.rmdir(path)
    return kept


def check() -> Iterator[Finding]:
    for name in installed():
        record, again = _record(setup_of(name)), f"Run `claude-memory init --client {name}`."
        setup = setup_of(name, record.get("program"))
        stale = [
            path
            for path, text in setup.files.items()
            if path in record["files"] and files.read(os.path.join(setup.home, path)) != text.encode()
        ]
        if setup.shared_hooks:
            data = files.read(path := os.path.join(setup.home, setup.shared_hooks[0]))
            stale += (
                [path]
                if files.parse_object(data, path)
                != files.parse_object(_with_hooks(data, path, name, setup.shared_hooks[1]), path)
                else []
            )
        if stale:
            yield Finding(
                name,
                f"These files in {setup.home} are missing, edited or from another release: {', '.join(stale)}.",
                again,
            )
        if not _starts(record.get("program") or plugin.launcher()):
            yield Finding(name, f"The program that {setup.title}'s hooks name does not start.", again)
        if not may_save(setup):
            yield Finding(name, f"{setup.title} may not save a correction without a prompt.", f"{again[:-2]} --yes`.")
        if not shutil.which("claude-memory"):
            yield Finding(
                name, f"claude-memory is not on PATH, so {setup.title} can't save.", "Add ~/.local/bin to PATH."
            )
        yield from setup.check()


def _starts(program: list[str]) -> bool:
    try:
        return subprocess.run([*program, "--version"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
