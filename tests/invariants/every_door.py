"""Calls every command, hook and MCP tool that is registered, with arguments made up from its signature."""

import json
import os
import sys
from pathlib import Path

import pytest
import typer.main

from claude_memory.cli import app
from claude_memory.clients.claude_code import payloads

# These run for ever, or in a home of their own.
NOT_RUN = ("serve", "web", "demo", "hook")
# Flags that widen what a command shows. Each that it has is tried.
WIDENING = ("--all-projects", "--diary", "--retired", "--dry-run", "--for-claude", "--resume", "--all")


def commands(group=None, prefix=()):
    for name, command in (group or typer.main.get_command(app.build_typer_app())).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (name,))
        elif name not in NOT_RUN:
            yield (*prefix, name), command


NAMES = [" ".join(name) for name, _ in commands()]


def invocations(name, values):
    """Its argument lists: each value in every positional place, plain and widened."""
    (command,) = [command for words, command in commands() if " ".join(words) == name]
    positional = [one for one in command.params if not one.opts[0].startswith("-")]
    required = [
        part for one in command.params if one.required and one not in positional for part in (one.opts[0], "test_run")
    ]
    flags = [flag for one in command.params for flag in one.opts if flag in WIDENING]
    filled = [[value] * max(sum(one.required for one in positional), 1) for value in values] if positional else []
    if not any(one.required for one in positional):
        filled.append([])
    for arguments in filled:
        yield [*name.split(), *arguments, *required]
        yield [*name.split(), *arguments, *required, *flags, "--json"]


def hook_payloads(text, path):
    for event in payloads.EVENT_KINDS:
        for source in ("startup", "compact") if event == "SessionStart" else ("",):
            yield (
                event,
                {
                    "source": source,
                    "prompt": text,
                    "error": text,
                    "tool_name": "Bash",
                    "tool_input": {"command": text},
                    "transcript_path": str(path),
                },
            )


def run_commands(user, values, env=None, then=None):
    """Returns each invocation with what it printed. Every command starts from the home as it is now.

    `then` is a hook's payload, which is sent after each command's invocations.
    """
    plan = []
    for name in NAMES:
        steps = [(arguments, "") for arguments in invocations(name, values)]
        plan.append(steps + ([(["hook", name], json.dumps(then))] if then else []))
    runner = Path(__file__).with_name("forking.py")
    results = json.loads(user.shell(sys.executable, runner, stdin=json.dumps(plan), env=env).stdout)
    # A command that crashed, or refused its arguments, keeps every promise about what it must not do.
    assert [one for one in results if one[1] not in (0, 1, 2, 3) or "Traceback" in one[2]] == []
    succeeded = {arguments[0] for arguments, code, _ in results if code == 0}
    assert succeeded >= {"add-pattern", "query", "status", "reflect", "export", "sync-rules", "curate"}
    return [(arguments, text) for arguments, _, text in results]


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="forks, to start hundreds of commands quickly")
