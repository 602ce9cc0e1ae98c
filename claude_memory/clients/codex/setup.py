"""What is installed for Codex: hooks beside the user's, skills, and a rule that lets it save without asking."""

import json
import os
import re
import tomllib
from collections.abc import Iterator

from claude_memory.clients import setup
from claude_memory.clients.other_agent import codex_home
from claude_memory.clients.setup import ClientSetup, HookGroups, SharedHooksFile
from claude_memory.core import files
from claude_memory.core.errors import Unusable
from claude_memory.core.finding import Finding
from claude_memory.core.json_data import JsonObject

_TIMEOUT_SECONDS_BY_EVENT = {
    "SessionStart": 60,
    "SubagentStart": 10,
    "UserPromptSubmit": 10,
    "PreToolUse": 10,
    "PostToolUse": 10,
    "Stop": 10,
    "SessionEnd": 3,
}
_ALLOW_SAVING_RULE = 'prefix_rule(pattern=["claude-memory", "add-pattern"], decision="allow")\n'
_TRUST_THE_HOOKS = "Start Codex, and trust the hooks when it asks. Until then it skips them."


def build_setup(program: list[str]) -> ClientSetup:
    """Return the files and hooks to install for Codex. `program` is the command line that starts claude-memory."""
    return ClientSetup(
        title="Codex",
        home=codex_home(),
        files=setup.main_skill_file() | setup.command_skill_files(),
        permission_files={os.path.join("rules", "claude-memory.rules"): _ALLOW_SAVING_RULE},
        shared_hooks=SharedHooksFile("hooks.json", _build_hook_groups(program)),
        next_step=_TRUST_THE_HOOKS,
        check=_check_hooks_are_trusted,
    )


def _build_hook_groups(program: list[str]) -> HookGroups:
    """Return our entries for Codex's hooks.json, by event. Only SessionStart reports a program that does not start."""
    groups_by_event: HookGroups = {}
    for event, timeout in _TIMEOUT_SECONDS_BY_EVENT.items():
        output_on_failure = ""
        if event == "SessionStart":
            output_on_failure = json.dumps({"systemMessage": setup.DOES_NOT_START})
        command = setup.hook_command(program, "codex", output_on_failure)

        group: JsonObject = {}
        if event == "PostToolUse":
            group["matcher"] = "Bash|apply_patch"
        group["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
        groups_by_event[event] = [group]
    return groups_by_event


def _check_hooks_are_trusted() -> Iterator[Finding]:
    """Yield a finding if Codex skips any of our hooks, because the user has not trusted it or has turned it off."""
    hook_states = _load_hook_states()
    hooks_path = os.path.join(codex_home(), "hooks.json")
    groups_by_event = files.parse_json_object(files.read(hooks_path), hooks_path).get("hooks", {})

    skipped_events = []
    for event, groups in groups_by_event.items():
        for position, group in enumerate(groups):
            if "--client codex" not in json.dumps(group):
                continue
            state = hook_states.get(f"{hooks_path}:{_snake_case(event)}:{position}:0", {})
            if "trusted_hash" not in state or state.get("enabled") is False:
                skipped_events.append(event)

    if skipped_events:
        message = f"Codex skips our hooks for {', '.join(skipped_events)}: they are not trusted, or are off."
        yield Finding("codex", message, _TRUST_THE_HOOKS)


def _load_hook_states() -> JsonObject:
    """Return what Codex's config.toml says of each hook's trust, keyed by "<file>:<event>:<group number>:<number>"."""
    config_path = os.path.join(codex_home(), "config.toml")
    config_text = files.decode(files.read(config_path) or b"", config_path)
    try:
        config = tomllib.loads(config_text)
    except tomllib.TOMLDecodeError as error:
        raise Unusable(f"{config_path}: {error}.") from None
    hook_states: JsonObject = config.get("hooks", {}).get("state", {})
    return hook_states


def _snake_case(camel_case_name: str) -> str:
    """Turn "PreToolUse" into "pre_tool_use"."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", camel_case_name).lower()
