"""Said once, in force, stopped: with the real client, default settings and manual permission mode."""

import re
import time

import pytest
from scripted_api import bash, reply, tool

PNPM = "Use pnpm instead of npm"
SAVE = f"claude-memory add-pattern '{PNPM}' --quote 'no, pnpm' --guard-mode pause --guard-command npm"
NEVER = "From now on, never run `npm install`"
NEVER_LESSON = "Never run `npm install`"
# With this, nothing but a guard stands between the model and npm.
ALLOW_NPM = ("--allowedTools", "Bash(npm *)")


@pytest.fixture(autouse=True)
def npm_ran(user, claude):
    """The file that a fake npm leaves."""
    npm = user.home / "bin/npm"
    npm.write_text('#!/bin/sh\nif [ "$1" = install ]; then touch "$HOME/npm-ran"; fi\n')
    npm.chmod(0o755)
    return user.home / "npm-ran"


@pytest.fixture
def corrected(claude, attended, npm_ran):
    claude("add lodash", bash("npm install"), options=ALLOW_NPM)
    npm_ran.unlink()
    claude("no, pnpm", bash(SAVE), options=["-c"])
    return PNPM


@pytest.fixture
def instructed(claude, attended):
    words = f"'{NEVER_LESSON}' --quote '{NEVER}' --guard-mode pause --guard-command 'npm install'"
    claude(NEVER, bash(f"claude-memory add-pattern {words}"))
    return NEVER_LESSON


@pytest.fixture(params=["corrected", "instructed"])
def lesson(request):
    return request.getfixturevalue(request.param)


def test_npm_runs_when_nothing_was_said(claude, npm_ran):
    claude("add lodash", bash("npm install"), options=ALLOW_NPM)
    assert npm_ran.exists()


def test_the_save_needs_no_approval(user, claude, corrected):
    assert claude.result["permission_denials"] == []
    assert user.texts() == [PNPM]


def test_the_next_sessions_first_request_holds_the_lesson(claude, lesson):
    first = claude("hello")[0]
    assert f"- {lesson}" in first
    assert f"{lesson} [unverified]" not in first


def test_the_command_does_not_run_in_the_next_session(claude, lesson, npm_ran):
    requests = claude("add lodash", bash("npm install"), options=ALLOW_NPM)
    assert not npm_ran.exists()
    assert lesson in requests[-1].partition('"tool_result"')[2]


@pytest.mark.parametrize("rest", ["&& touch other", "; touch other", '--cue "$(touch other)"', "> other"])
def test_a_compound_command_is_not_approved(user, claude, rest):
    claude("no, pnpm", bash(f"{SAVE} {rest}"))
    assert len(claude.result["permission_denials"]) == 1
    assert not (user.cwd / "other").exists()
    assert user.texts() == []


def test_the_ui_shows_what_claude_saved(terminal):
    terminal.start(*ALLOW_NPM)
    terminal.say("add lodash", bash("npm install"), reply("Installed."))
    terminal.wait_for("Installed.")
    terminal.say("no, pnpm", bash(SAVE))
    assert f'Learned: "{PNPM}"' in terminal.wait_for("To change it")


def test_a_standing_order_reminds_the_model_and_saves_nothing_by_itself(user, claude, attended):
    assert "may hold a standing order" in claude(NEVER)[0]
    assert user.stored() == {}


def test_the_ui_shows_the_rule_when_a_call_is_paused(terminal, instructed, npm_ran):
    terminal.start(*ALLOW_NPM)
    terminal.say("add lodash", bash("npm install"))
    terminal.wait_for("Done.")
    assert NEVER_LESSON in terminal.wait_for("Paused")
    assert not npm_ran.exists()


@pytest.fixture
def auto_memory(user):
    return user.config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(user.cwd)) / "memory"


@pytest.fixture
def noted(claude, auto_memory):
    note = f"---\nname: pnpm\ndescription: Package manager\nmetadata:\n  type: feedback\n---\n{PNPM}.\n"
    claude(
        "no, pnpm",
        tool("Write", file_path=str(auto_memory / "pnpm.md"), content=note),
        tool("Write", file_path=str(auto_memory / "MEMORY.md"), content=f"- [Package manager](pnpm.md) — {PNPM}\n"),
    )
    assert claude.result["permission_denials"] == []


def test_an_auto_memory_note_puts_nothing_in_force_and_claude_is_told_once(user, claude, noted):
    assert user.stored() == {}
    assert claude.api.requests[-1].count("also save it with") == 1


def test_a_script_puts_nothing_in_force(user, claude):
    claude(NEVER)
    claude("no, pnpm", bash(SAVE), bash(f"{SAVE} --yes"), options=["--allowedTools", "Bash"])
    assert len(claude.result["permission_denials"]) == 2
    assert user.stored() == {}


@pytest.mark.parametrize("key, texts", [("Enter", ["Never amend commits"]), ("Escape", [])])
def test_the_ui_asks_once_about_a_lesson_in_doubt(user, terminal, key, texts):
    terminal.start()
    terminal.say("do not do that", bash("claude-memory add-pattern 'Never amend commits' --quote 'do not do that'"))
    terminal.wait_for('Remember "Never amend commits"?')
    terminal.wait_for("Do you want to proceed")
    time.sleep(1)  # The dialog ignores a key that comes at once.
    terminal.tmux("send-keys", key)
    terminal.wait_for("To change it" if texts else "Interrupted")
    assert [rule["pattern"] for rule in user.json("rules")["rules"]] == user.texts() == texts


@pytest.mark.parametrize("how", ["loaded", "switched off", "excluded", "subagent"])
def test_a_promoted_rule_arrives_once_whatever_the_client_loads(user, claude, how):
    user.run("init", "--project")
    user.rule(PNPM)
    (user.cwd / ".claude/agents").mkdir()
    (user.cwd / ".claude/agents/lean.md").write_text(
        "---\nname: lean\ndescription: d\nomitClaudeMd: true\n---\nWork.\n"
    )
    if how == "switched off":
        user.env["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
    elif how == "excluded":
        (user.cwd / ".claude/settings.json").write_text('{"claudeMdExcludes": ["**/CLAUDE.md"]}')
    requests = claude("go", tool("Agent", description="Look", prompt="SUBAGENT BRIEF", subagent_type="lean"))
    own = next(request for request in requests if "SUBAGENT BRIEF" in request and '"tool_use"' not in request)
    assert (own if how == "subagent" else requests[0]).count(PNPM) == 1
