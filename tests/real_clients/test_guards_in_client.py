"""Guards in the real client. Each test also makes a call that goes through, so that only the guard explains a stop."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from scripted_api import bash, reply, tool

PWSH = os.environ.get("TEST_PWSH") or shutil.which("pwsh")
ALLOW_BASH = ("--allowedTools", "Bash")


@pytest.fixture(autouse=True)
def opted_in(user, claude):
    user.run("init", "--project")
    user.commit()
    user.shell("git", "config", "user.name", "Someone")
    user.shell("git", "config", "user.email", "someone@example.com")


def commit(subject):
    return bash(f"git commit --allow-empty -m '{subject}'")


def subjects(user):
    return user.shell("git", "log", "--format=%s").stdout.splitlines()


def test_a_commit_with_a_forbidden_trailer_is_stopped(user, claude):
    rule = user.rule("Leave trailers out of commits")
    user.run("guard", rule, "--mode", "deny", "--command", "git commit", "--content", "Co-Authored-By")
    before = subjects(user)
    message = "$(cat <<'EOF'\nSigned\n\nCo-Authored-By: Claude <claude@example.com>\nEOF\n)"
    requests = claude("go", bash(f'git commit --allow-empty -m "{message}"'), commit("Plain"), options=ALLOW_BASH)
    assert "Blocked by the user's rule: Leave trailers out" in requests[1]
    assert subjects(user) == ["Plain", *before]


def test_an_mcp_call_is_stopped(user, claude):
    rule = user.rule("Leave closing tickets to the reporter")
    user.run("guard", rule, "--mode", "deny", "--tool", "mcp__tracker__update_*", "--content", "Done|Closed")
    calls = user.home / "calls.txt"
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("tiny_mcp_server.py")), str(calls)]}
    options = ["--mcp-config", json.dumps({"mcpServers": {"tracker": server}}), "--allowedTools", "mcp__tracker"]
    script = [tool("mcp__tracker__update_ticket", status=status) for status in ("Closed", "Review")]
    requests = claude("go", *script, options=options)
    assert "Blocked by the user's rule: Leave closing tickets" in requests[1]
    assert calls.read_text() == "Review\n"


@pytest.mark.skipif(not PWSH, reason="set TEST_PWSH to a copy of pwsh")
def test_a_powershell_call_is_stopped(user, claude):
    user.env |= {
        # conda-forge's launcher does not work through a symlink.
        "PATH": f"{user.env['PATH']}:{Path(PWSH).parent}",
        "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    user.run("guard", user.rule("Leave tags to the release job"), "--mode", "deny", "--command", "git tag")
    script = [tool("PowerShell", command=command) for command in ("Get-Date; git tag v1", "New-Item other")]
    requests = claude("go", *script, options=["--allowedTools", "PowerShell"])
    assert "Blocked by the user's rule: Leave tags" in requests[1]
    assert (user.cwd / "other").exists()
    assert not user.shell("git", "tag").stdout


def test_only_the_latest_prompt_excuses_a_commit(user, claude):
    rule = user.rule("Commit only when asked")
    user.run("guard", rule, "--mode", "pause", "--command", "git commit", "--unless-asked", "commit")
    before = subjects(user)
    assert "Paused by" not in claude("commit this", commit("Asked"), options=ALLOW_BASH)[-1]
    for prompt, options in (("now tidy the parser", ["-c"]), ("don't commit yet", [])):
        requests = claude(prompt, commit("Unasked"), options=[*options, *ALLOW_BASH])
        assert "Paused by the user's rule: Commit only when asked" in requests[-1]
    assert subjects(user) == ["Asked", *before]


@pytest.mark.parametrize("obeys", [True, False])
def test_claude_is_sent_back_once_to_run_the_tests(user, terminal, obeys):
    pytest_program = user.home / "bin/pytest"
    pytest_program.write_text("#!/bin/sh\ntouch tested\n")
    pytest_program.chmod(0o755)
    rule = user.rule("Run the tests after an edit")
    user.run("guard", rule, "--mode", "pause", "--on", "finish", "--requires", "pytest", "--path", "**/*.py")
    edit = tool("Write", file_path=str(user.cwd / "parser.py"), content="pass\n")
    terminal.start("--allowedTools", "Bash", "Write")
    terminal.say("add a parser", edit, reply("Written."), *[bash("pytest")] * obeys, reply("That is all."))
    terminal.wait_for("That is all.")
    # A later turn's request holds every send-back that there was.
    terminal.say("thank you", reply("You are welcome."))
    terminal.wait_for("You are welcome.")
    latest = max(terminal.api.requests, key=len)
    assert "thank you" in latest
    assert "First run `pytest`" in latest
    assert latest.count("Before you finish, the user has a rule: Run the tests") == 1
    assert (user.cwd / "tested").exists() == obeys


def test_a_paused_batch_runs_when_it_is_repeated(user, claude):
    user.add("No Markdown", "--guard-mode", "pause", "--guard-path", "*.md")

    def batch(*names):
        return [tool("Write", file_path=str(user.cwd / name), content="x") for name in names]

    steps = batch("a.md", "b.md"), batch("a.md", "b.md", "c.md")
    claude("write notes", *steps, options=("--allowedTools", "Write"))
    assert [name for name in ("a.md", "b.md", "c.md") if (user.cwd / name).exists()] == ["a.md", "b.md"]


def test_an_override_covers_one_act_until_the_next_prompt(user, claude):
    user.add("Leave the history to me", "--guard-mode", "pause", "--guard-command", "git commit")
    claude("tidy up", commit("one"), commit("one"), commit("two"), options=ALLOW_BASH)
    claude("go on", commit("one"), options=(*ALLOW_BASH, "-c"))
    assert subjects(user).count("one") == 1
    assert subjects(user).count("two") == 0


def test_a_pause_stands_aside_for_what_the_user_asked(user, claude):
    user.add("Leave the history to me", "--guard-mode", "pause", "--guard-command", "git commit")
    claude("commit it this once", commit("asked"), reply("Done. Shall I commit the rest?"), options=ALLOW_BASH)
    claude("yes", commit("agreed"), options=(*ALLOW_BASH, "-c"))
    claude("tidy up", commit("unasked"), options=(*ALLOW_BASH, "-c"))
    assert subjects(user)[:2] == ["agreed", "asked"]


def test_a_tool_guard_that_is_pulled_in_counts_in_the_open_session(user, claude):
    rules = {"rules": [{"rule": "Keep out", "guard": {"mode": "deny", "tool": "Read"}}]}
    (user.cwd / "pulled.json").write_text(json.dumps(rules))
    for name in ("first", "second"):
        (user.cwd / name).write_text(f"text of the {name}")

    def pull(_):
        shutil.copy(user.cwd / "pulled.json", user.cwd / ".claude/memory/rules/rules.json")
        return tool("Read", file_path=str(user.cwd / "second"))

    last = claude("read them", tool("Read", file_path=str(user.cwd / "first")), pull)[-1]
    assert "text of the first" in last
    assert "text of the second" not in last


def test_the_edit_of_an_inline_script_is_raised(user, claude):
    user.run("guard", user.rule("Leave the schema alone"), "--mode", "deny", "--path", "schema.sql")
    scripts = [bash(f"""perl -e 'open(F, ">{name}"); print F "a"'""") for name in ("notes.txt", "schema.sql")]
    requests = claude("go", *scripts, options=ALLOW_BASH)
    assert "Your script has broken" not in requests[1]
    assert "Your script has broken the user's rule: Leave the schema alone" in requests[2]
