"""What Copilot needs: a file of hooks, and skills. The hook itself approves a save, as in Claude Code."""

import json
import os
from collections.abc import Iterator
from typing import Any

from claude_memory.clients import setup
from claude_memory.clients.copilot import EVENTS
from claude_memory.clients.copilot.environment import home
from claude_memory.clients.setup import Setup
from claude_memory.core import files
from claude_memory.core.finding import Finding

_APPROVES = (
    "Our hook approves a call that reads or adds to memory. To be asked: claude-memory config hooks_off approval"
)


def hooks(first: str, others: str) -> dict[str, Any]:
    """`first` is the command for a session's start."""
    commands = {name: (first, 60) if kind == "session_start" else (others, 10) for name, kind in EVENTS.values()}
    listed = {
        name: [{"type": "command", "bash": line, "timeoutSec": limit}] for name, (line, limit) in commands.items()
    }
    return {"version": 1, "hooks": listed}


def wanted(program: list[str]) -> Setup:
    told = json.dumps({"type": "progress", "message": setup.DOES_NOT_START})
    ours = hooks(setup.hook_command(program, "copilot", told), setup.hook_command(program, "copilot"))
    own = setup.skills(with_commands=True) | {os.path.join("hooks", "claude-memory.json"): json.dumps(ours, indent=2)}
    return Setup("Copilot", home(), own, {}, next_step=_APPROVES, check=_disabled)


def _disabled() -> Iterator[Finding]:
    for path in (os.path.join(home(), name) for name in ("settings.json", "config.json")):
        if b'"disableAllHooks":true' in b"".join((files.read(path) or b"").split()):
            yield Finding("copilot", f"{path} sets disableAllHooks, so no hook runs.", "Remove that setting.")
