"""What Codex needs: hooks beside the user's, skills, and a rule that lets it save."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from functools import partial

from claude_memory.clients import setup
from claude_memory.clients.codex.environment import home
from claude_memory.clients.setup import HookGroups, Setup
from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding

_EVENTS = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
_RULE = 'prefix_rule(pattern=["claude-memory", "add-pattern"], decision="allow")\n'
_TRUST = "Start Codex, and trust the hooks when it asks. Until then it skips them."


def hooks(first: str, others: str) -> HookGroups:
    """`first` is the command for a session's start."""
    groups: HookGroups = {}
    for event in _EVENTS:
        command, timeout = {"SessionStart": (first, 60), "SessionEnd": (others, 3)}.get(event, (others, 10))
        matcher = {"matcher": "Bash|apply_patch"} if event == "PostToolUse" else {}
        groups[event] = [{**matcher, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
    return groups


def wanted(program: list[str]) -> Setup:
    command = partial(setup.hook_command, program, "codex")
    ours = hooks(command(json.dumps({"systemMessage": setup.DOES_NOT_START})), command())
    permission = {os.path.join("rules", "claude-memory.rules"): _RULE}
    return Setup(
        "Codex", home(), setup.skills(with_commands=True), permission, ("hooks.json", ours), _TRUST, _untrusted
    )


def _untrusted() -> Iterator[Finding]:
    """Codex notes each hook that the user has trusted under its file, its event and its place."""
    path, config = os.path.join(home(), "hooks.json"), os.path.join(home(), "config.toml")
    try:
        state = tomllib.loads(files.decode(files.read(config) or b"", config)).get("hooks", {}).get("state", {})
    except tomllib.TOMLDecodeError as error:
        raise Unusable(f"{config}: {error}.") from None
    skipped = []
    for event, groups in files.parse_object(files.read(path), path).get("hooks", {}).items():
        for place in (at for at, group in enumerate(groups) if "--client codex" in json.dumps(group)):
            own = state.get(f"{path}:{re.sub(r'(?<!^)(?=[A-Z])', '_', event).lower()}:{place}:0", {})
            skipped += [event] if "trusted_hash" not in own or own.get("enabled") is False else []
    if skipped:
        yield Finding(
            "codex", f"Codex skips our hooks for {', '.join(skipped)}: they are not trusted, or are off.", _TRUST
        )
