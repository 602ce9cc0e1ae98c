"""What is installed for Copilot: a file of hooks, and skills. The hook itself approves a save, as in Claude Code."""

import json
import os
from collections.abc import Iterator

from claude_memory.clients import setup
from claude_memory.clients.copilot import EVENT_BY_PAYLOAD_FIELD
from claude_memory.clients.other_agent import copilot_home
from claude_memory.clients.setup import ClientSetup
from claude_memory.core import files
from claude_memory.core.finding import Finding

_APPROVAL_NOTICE = (
    "Our hook approves a call that reads or adds to memory. To be asked: claude-memory config hooks_off approval"
)


def build_setup(program: list[str]) -> ClientSetup:
    """Return the files to install for Copilot. `program` is the command line that starts claude-memory."""
    text_by_path = setup.main_skill_file() | setup.command_skill_files()
    text_by_path[os.path.join("hooks", "claude-memory.json")] = _format_hooks_file(program)
    return ClientSetup(
        title="Copilot",
        home=copilot_home(),
        files=text_by_path,
        permission_files={},
        next_step=_APPROVAL_NOTICE,
        check=_check_hooks_are_enabled,
    )


def _format_hooks_file(program: list[str]) -> str:
    """Return the JSON of our hooks file for Copilot. Only a session's start reports a program that does not start."""
    hooks_by_event = {}
    for event_name, kind in EVENT_BY_PAYLOAD_FIELD.values():
        if kind == "session_start":
            output_on_failure = json.dumps({"type": "progress", "message": setup.DOES_NOT_START})
            timeout_seconds = 60
        else:
            output_on_failure = ""
            timeout_seconds = 10
        command = setup.hook_command(program, "copilot", output_on_failure)
        hooks_by_event[event_name] = [{"type": "command", "bash": command, "timeoutSec": timeout_seconds}]
    return json.dumps({"version": 1, "hooks": hooks_by_event}, indent=2)


def _check_hooks_are_enabled() -> Iterator[Finding]:
    """Yield a finding for each of Copilot's settings files that sets `disableAllHooks`."""
    for name in ("settings.json", "config.json"):
        path = os.path.join(copilot_home(), name)
        data = files.read(path) or b""
        without_whitespace = b"".join(data.split())
        if b'"disableAllHooks":true' in without_whitespace:
            yield Finding("copilot", f"{path} sets disableAllHooks, so no hook runs.", "Remove that setting.")
