"""Describes what `init --client` installs for another agent. Each client's `setup` module builds a `ClientSetup`."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from claude_memory.core import places
from claude_memory.core.finding import Finding
from claude_memory.core.json_data import JsonObject
from claude_memory.text import front_matter

# The hook's shell command prints this if our program fails, so it has no character that is special to a shell or JSON.
DOES_NOT_START = "claude-memory does not start, so its rules and guards are off. Run: claude-memory doctor"
# The `hooks` object of a client's configuration: for each event's name, a list of groups of hooks.
HookGroups = dict[str, list[JsonObject]]


class SharedHooksFile(NamedTuple):
    """A configuration file that holds the user's hooks as well as ours."""

    name: str  # relative to the client's home folder
    our_groups: HookGroups


class ClientSetup(NamedTuple):
    """Everything that is installed for one client."""

    title: str  # the client's name, as people write it
    home: str
    files: dict[str, str]  # the text of each file that is wholly ours, by its path relative to `home`
    # like `files`, but these let the agent save unasked, so they need the user's consent
    permission_files: dict[str, str]
    shared_hooks: SharedHooksFile | None = None
    next_step: str = ""  # shown to the user after the installation
    check: Callable[[], Iterator[Finding]] = lambda: iter(())  # for `doctor`: finds problems peculiar to the client


class BundledCommand(NamedTuple):
    """One of our slash commands."""

    name: str
    description: str
    prompt: str


def hook_command(program: list[str], client_name: str, output_on_failure: str = "") -> str:
    """Return the shell command that runs our hook. It always exits 0: a client may take a failure for a denial."""
    if output_on_failure:
        fallback = f"echo {shlex.quote(output_on_failure)}"
    else:
        fallback = "true"
    return f"{shlex.join(program)} hook --client {client_name} 2>/dev/null || {fallback}"


def load_slash_commands(arguments_placeholder: str) -> Iterator[BundledCommand]:
    """Yield our bundled slash commands, adapted for a client other than Claude Code.

    `arguments_placeholder` replaces $ARGUMENTS, which stands for what the user typed after the command.
    """
    for file_name in sorted(os.listdir(places.bundled_path("commands"))):
        header, body = front_matter.split_header_and_body(places.read_bundled_text("commands", file_name))
        # Only Claude Code runs a line such as !`command` as it loads the prompt.
        prompt = re.sub(r"(?m)^!(`.*`)$", r"To see it, first run \1.", body)
        prompt = prompt.replace("$ARGUMENTS", arguments_placeholder)
        description = front_matter.parse_simple_fields(header)["description"]
        yield BundledCommand(file_name.removesuffix(".md"), description, prompt.strip())


def main_skill_file() -> dict[str, str]:
    """Return the text of the claude-memory skill, keyed by its relative path."""
    return {os.path.join("skills", "claude-memory", "SKILL.md"): places.read_bundled_text("SKILL.md")}


def command_skill_files() -> dict[str, str]:
    """Return the text of a skill for each of our slash commands, by relative path."""
    text_by_path = {}
    for command in load_slash_commands("what they wrote beside its name."):
        header = f"---\nname: {command.name}\ndescription: {command.description}. Only when the user names it.\n---"
        text_by_path[os.path.join("skills", command.name, "SKILL.md")] = f"{header}\n\n{command.prompt}\n"
    return text_by_path
