import json
import sys

import pytest
from helpers.guards import PROMPT
from support import PROGRAM, snapshot

from claude_memory.clients.claude_code import payloads


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "nonsense",
        "[]",
        '{"hook_event_name": "Unknown"}',
        b"\xff\xfe",
        '{"hook_event_name": "PreToolUse", "tool_input": 3, "cwd": 4}',
    ],
)
def test_odd_input_never_blocks(user, stdin):
    done = user.run("hook", "unknown-subcommand", stdin=stdin)
    assert not done.stdout
    assert not done.stderr


def test_a_damaged_store_blocks_nothing_and_doctor_says_so(user):
    folder = user.repository()
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    user.rules_file.write_text("{broken")
    for event in payloads.EVENT_KINDS:
        assert "permissionDecision" not in user.hook(
            event, prompt="hi", transcript_path="/missing", stop_hook_active=True
        )
    assert user.bash("git push -f")["permissionDecision"] == "deny"
    assert "rules.json:1" in user.run("doctor", code=1).stdout
    assert snapshot(folder) == {}


def test_each_kind_can_be_turned_off(user):
    user.seed("Use pnpm instead of npm")
    assert not user.context("UserPromptSubmit", prompt=PROMPT, env={"CLAUDE_MEMORY_HOOKS_OFF": "brief,recall"})
    user.run("config", "hooks_off", "recall", "capture")
    user.session("Hello").hook()
    assert not user.context("UserPromptSubmit", prompt=PROMPT)
    assert not (user.store / "diary").exists()


@pytest.mark.parametrize("event", [*payloads.EVENT_KINDS, "query"])
def test_heavy_modules_stay_unloaded(user, event):
    user.repository()
    user.run("guard", user.rule("Use pnpm instead of npm", "--project"), "--command", "npm")
    session = user.session("Why does it always fail?").bash("npm i", error="boom")
    payload = {
        "hook_event_name": event,
        "session_id": session.id,
        "transcript_path": str(session.path),
        "prompt": PROMPT,
        "tool_name": "Bash",
        "tool_input": {"command": "npm i"},
        "error": "npm failed",
    }
    arguments = ["query", "pnpm"] if event == "query" else ["hook"]
    trace = user.shell(sys.executable, "-X", "importtime", PROGRAM, *arguments, stdin=json.dumps(payload)).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}
    assert "claude_memory" in loaded
    assert not user.faults()
    assert not loaded & {
        "typer",
        "pydantic",
        "rich",
        "filelock",
        "tree_sitter",
        "numpy",
        "onnxruntime",
        "markdown_it",
        "regex",
        "dataclasses",
        "typing",
        "shutil",
    }
