"""What is installed for Gemini: an extension, which leaves its settings alone, and a policy that lets it save."""

import json
import os
from collections.abc import Iterator

from claude_memory import __version__
from claude_memory.clients import setup
from claude_memory.clients.gemini import EVENT_KINDS
from claude_memory.clients.other_agent import gemini_home
from claude_memory.clients.setup import ClientSetup, HookGroups
from claude_memory.core import files
from claude_memory.core.finding import Finding

_HOOK_TIMEOUT_MILLISECONDS = 20_000
_ALLOW_SAVING_POLICY = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = "claude-memory add-pattern"
decision = "allow"
priority = 100
"""


def build_setup(program: list[str]) -> ClientSetup:
    """Return the files to install for Gemini. `program` is the command line that starts claude-memory."""
    extension_folder = os.path.join("extensions", "claude-memory")
    extension_files = _build_extension_files(program)
    return ClientSetup(
        title="Gemini",
        home=gemini_home(),
        files={os.path.join(extension_folder, name): text for name, text in extension_files.items()},
        permission_files={os.path.join("policies", "claude-memory.toml"): _ALLOW_SAVING_POLICY},
        next_step="Its hooks run in folders that you trust.",
        check=_check_extension_is_enabled,
    )


def _build_extension_files(program: list[str]) -> dict[str, str]:
    """Return the text of our Gemini extension's skill, manifest, hooks and slash commands, by relative path."""
    text_by_path = setup.main_skill_file()
    text_by_path["gemini-extension.json"] = json.dumps({"name": "claude-memory", "version": __version__}, indent=2)
    text_by_path[os.path.join("hooks", "hooks.json")] = json.dumps({"hooks": _build_hook_groups(program)}, indent=2)

    for command in setup.load_slash_commands("{{args}}"):
        # A JSON string is a TOML string too.
        description = json.dumps(command.description)
        prompt = json.dumps(command.prompt, ensure_ascii=False)
        path = os.path.join("commands", f"{command.name}.toml")
        text_by_path[path] = f"description = {description}\nprompt = {prompt}\n"
    return text_by_path


def _build_hook_groups(program: list[str]) -> HookGroups:
    """Return our entries for Gemini's hooks.json, by event. Only SessionStart reports a program that does not start."""
    groups_by_event: HookGroups = {}
    for event in EVENT_KINDS:
        output_on_failure = ""
        if event == "SessionStart":
            output_on_failure = json.dumps({"systemMessage": setup.DOES_NOT_START})
        command = setup.hook_command(program, "gemini", output_on_failure)
        hook = {"name": "claude-memory", "type": "command", "command": command, "timeout": _HOOK_TIMEOUT_MILLISECONDS}
        groups_by_event[event] = [{"hooks": [hook]}]
    return groups_by_event


def _check_extension_is_enabled() -> Iterator[Finding]:
    """Yield a finding if the user has disabled our Gemini extension for the working folder."""
    path = os.path.join(gemini_home(), "extensions", "extension-enablement.json")
    enablement = files.parse_json_object(files.read(path), path).get("claude-memory", {})
    cwd_with_slash = os.path.join(os.getcwd(), "")

    # An override is "/folder/*" to enable, or "!/folder/*" to disable. The last one that matches decides.
    is_disabled = False
    for override in enablement.get("overrides", ()):
        folder = override.lstrip("!").rstrip("*")
        if cwd_with_slash.startswith(folder):
            is_disabled = override.startswith("!")

    if is_disabled:
        yield Finding("gemini", "Our extension is disabled in Gemini.", "Run `gemini extensions enable claude-memory`.")
