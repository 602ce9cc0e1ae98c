"""Fires a plugin's hooks as its hooks.json registers them, on a scratch store."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import NamedTuple

from claude_memory.claude_code import hook_events, locations
from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.store import inbox

_TIMEOUT = 20


class Hook(NamedTuple):
    event: str
    matcher: str | None
    command: str
    args: tuple[str, ...] | None  # None: a shell runs the command


def first_failure(root: str, data: str) -> str | None:
    """One is enough: the hooks share a program, so they share a cause."""
    path = os.path.join(root, "hooks", "hooks.json")
    hooks = _registered(path)
    if missing := dict(hook_events.TOOLS.items() - {(hook.event, hook.matcher) for hook in hooks}):
        return f"{path} lacks our hooks for {', '.join(sorted(missing))}."
    # SessionStart goes last, since it would rebuild a program that does not start.
    hooks.sort(key=lambda hook: hook.event == "SessionStart")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return next(filter(None, map(_Trial(root, data, scratch).failure, hooks)), None)


def _registered(path: str) -> list[Hook]:
    try:
        return [
            Hook(event, group.get("matcher"), hook["command"], tuple(hook["args"]) if "args" in hook else None)
            for event, groups in files.parse_object(files.read(path), path).get("hooks", {}).items()
            for group in groups
            for hook in group["hooks"]
        ]
    except (AttributeError, KeyError, TypeError, Unusable):
        return []


class _Trial:
    def __init__(self, root: str, data: str, scratch: str) -> None:
        self._scratch = scratch
        self._variables = {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": scratch}
        store = os.path.join(scratch, "memory")
        files.private_folder(store)
        self._faults = os.path.join(store, "inbox", inbox.FAULTS)
        self._environment = os.environ | self._variables | {"CLAUDE_CONFIG_DIR": scratch, "CLAUDE_MEMORY_HOME": store}
        self._environment.pop(locations.NESTED, None)
        self._reaching_us: set[tuple[str, ...]] = set()

    def failure(self, hook: Hook) -> str | None:
        command = self._command(hook)
        try:
            if command not in self._reaching_us:
                # A launcher with no program behind it exits with 0 too. Only our program logs bad input.
                if not self._fire(command, "not JSON"):
                    return f"The {hook.event} hook does not start claude-memory."
                self._reaching_us.add(command)
            fault = self._fire(command, self._payload(hook.event))
        except (OSError, subprocess.SubprocessError) as error:
            return f"The {hook.event} hook does not start, or does not finish: {error}"
        return f"The {hook.event} hook fails: {fault}" if fault else None

    def _command(self, hook: Hook) -> tuple[str, ...]:
        if hook.args is not None:
            return tuple(map(self._expanded, (hook.command, *hook.args)))
        if shell := _posix_shell():
            return (shell, "-c", hook.command)
        return (shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", self._expanded(hook.command))

    def _expanded(self, word: str) -> str:
        for name, value in self._variables.items():
            word = str(word).replace(f"${{{name}}}", value)
        return word

    def _payload(self, event: str) -> str:
        session = {"hook_event_name": event, "session_id": "doctor", "cwd": self._scratch, "source": "startup"}
        call = {"tool_name": "Bash", "tool_input": {"command": "git status"}, "error": "Exit code 1"}
        return json.dumps(session | call | {"prompt": "Run the tests"})

    def _fire(self, command: tuple[str, ...], payload: str) -> str:
        """Returns the fault that the hook logged, if any."""
        subprocess.run(
            command,
            input=payload.encode(),
            capture_output=True,
            cwd=self._scratch,
            env=self._environment,
            timeout=_TIMEOUT,
            check=True,
        )
        logged = files.read(self._faults)
        if logged is None:
            return ""
        os.remove(self._faults)
        return logged.decode(errors="replace").strip().partition(" ")[2]


def _posix_shell() -> str | None:
    """On Windows the client takes Git Bash, and without it PowerShell."""
    if sys.platform != "win32":
        return "/bin/sh"
    git = shutil.which("git")
    beside_git = git and os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe")
    choices = (os.environ.get("CLAUDE_CODE_GIT_BASH_PATH"), beside_git)
    return next((path for path in choices if path and os.path.isfile(path)), None)
