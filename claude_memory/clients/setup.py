"""What `init --client` puts into another agent's home. Each package's `setup` fills this in."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from claude_memory.core import bundled_files
from claude_memory.core.finding import Finding
from claude_memory.text import front_matter

# The hook's own last resort, so it holds nothing that a shell or JSON would read.
DOES_NOT_START = "claude-memory does not start, so its rules and guards are off. Run: claude-memory doctor"
HookGroups = dict[str, list[dict[str, Any]]]


class Setup(NamedTuple):
    title: str
    home: str
    files: dict[str, str]  # wholly ours, by their names in `home`
    permission: dict[str, str]  # likewise, but written only with the user's consent
    shared_hooks: tuple[str, HookGroups] | None = None  # a file that holds the user's hooks too, and ours in it
    next_step: str = ""
    check: Callable[[], Iterator[Finding]] = lambda: iter(())


def hook_command(program: list[str], client: str, if_broken: str = "") -> str:
    """It succeeds whatever has become of the program, since a client may take a failure for a denial."""
    otherwise = f"echo {shlex.quote(if_broken)}" if if_broken else "true"
    return f"{shlex.join(program)} hook --client {client} 2>/dev/null || {otherwise}"


class Prompt(NamedTuple):
    name: str
    description: str
    text: str


def commands(arguments: str) -> Iterator[Prompt]:
    """Our slash commands, for a client that runs nothing as it loads one. `arguments` stands for what was typed."""
    for file in sorted(os.listdir(bundled_files.path("commands"))):
        header, body = front_matter.split(bundled_files.text("commands", file))
        body = re.sub(r"(?m)^!(`.*`)$", r"To see it, first run \1.", body).replace("$ARGUMENTS", arguments)
        yield Prompt(file.removesuffix(".md"), front_matter.lines(header)["description"], body.strip())


def skills(with_commands: bool) -> dict[str, str]:
    found = {os.path.join("skills", "claude-memory", "SKILL.md"): bundled_files.text("SKILL.md")}
    for name, description, text in commands("what they wrote beside its name.") if with_commands else ():
        header = f"---\nname: {name}\ndescription: {description}. Only when the user names it.\n---"
        found[os.path.join("skills", name, "SKILL.md")] = f"{header}\n\n{text}\n"
    return found
