"""What Gemini needs: an extension, which leaves its settings alone, and a policy that lets it save."""

import json
import os
from collections.abc import Iterator

from claude_memory import __version__
from claude_memory.clients import setup
from claude_memory.clients.gemini import EVENTS
from claude_memory.clients.gemini.environment import home
from claude_memory.clients.setup import HookGroups, Setup
from claude_memory.core import files
from claude_memory.core.finding import Finding

_POLICY = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = "claude-memory add-pattern"
decision = "allow"
priority = 100
"""


def wanted(program: list[str]) -> Setup:
    groups: HookGroups = {}
    for event in EVENTS:
        if_broken = json.dumps({"systemMessage": setup.DOES_NOT_START}) if event == "SessionStart" else ""
        hook = {"name": "claude-memory", "type": "command", "command": setup.hook_command(program, "gemini", if_broken)}
        groups[event] = [{"hooks": [hook | {"timeout": 20_000}]}]
    extension = setup.skills(with_commands=False) | {
        "gemini-extension.json": json.dumps({"name": "claude-memory", "version": __version__}, indent=2),
        os.path.join("hooks", "hooks.json"): json.dumps({"hooks": groups}, indent=2),
    }
    for name, description, text in setup.commands("{{args}}"):
        # A JSON string is a TOML string too.
        fields = f"description = {json.dumps(description)}\nprompt = {json.dumps(text, ensure_ascii=False)}\n"
        extension[os.path.join("commands", f"{name}.toml")] = fields
    own = {os.path.join("extensions", "claude-memory", name): text for name, text in extension.items()}
    permission = {os.path.join("policies", "claude-memory.toml"): _POLICY}
    return Setup(
        "Gemini", home(), own, permission, next_step="Its hooks run in folders that you trust.", check=_disabled
    )


def _disabled() -> Iterator[Finding]:
    path = os.path.join(home(), "extensions", "extension-enablement.json")
    overrides = files.parse_object(files.read(path), path).get("claude-memory", {}).get("overrides", ())
    here = os.path.join(os.getcwd(), "")
    deciding = [one for one in overrides if here.startswith(one.lstrip("!").rstrip("*"))]
    if deciding and deciding[-1].startswith("!"):
        yield Finding("gemini", "Our extension is disabled in Gemini.", "Run `gemini extensions enable claude-memory`.")
