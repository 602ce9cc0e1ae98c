import pytest
import typer
from helpers.learning import PNPM

from claude_memory.cli import app
from claude_memory.hooks import questions


@pytest.mark.parametrize("arguments", [["search", "x"], ["list"], ["query", "x"], ["rules"], ["status"]])
def test_commands_that_only_read_are_approved(user, team_shop_with_web, arguments):
    assert user.session().before_call(*arguments)["permissionDecision"] == "allow"


@pytest.mark.parametrize("call", ["search x", "list", "list --json", "status"])
def test_a_reading_command_is_approved_by_any_of_its_names(user, shop, call):
    assert user.session().before_call(*call.split())["permissionDecision"] == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "claude-memory query pnpm",
        "claude-memory add-pattern 'Never run `x`; $(y)' --quote \"don't\" --guard-unless=-n",
        "claude-memory add-pattern 'It'\\''s fine' \\\n  --quote ja",
    ],
)
def test_a_lone_literal_call_is_approved(user, shop, command):
    assert user.bash(command)["permissionDecision"] == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "claude-memory query x && touch y",
        "claude-memory query x; touch y",
        "claude-memory query x\ntouch y",
        "claude-memory query x | sh",
        "claude-memory query x > y",
        "claude-memory query x &",
        'claude-memory query "$(touch y)"',
        'claude-memory query "`touch y`"',
        "claude-memory query $X",
        "claude-memory query *",
        "claude-memory query {a,--yes}",
        "claude-memory query 'x",
        "A=1 claude-memory query x",
        "./claude-memory query x",
        "claude-memory-evil query x",
        "claude-memory query x --all-projects",
        "claude-memory add-pattern x --source other",
        "claude-memory config hooks_off guards",
        "claude-memory promote abc",
        "claude-memory forget abc",
        "claude-memory export -o x",
    ],
)
def test_nothing_else_is_approved(user, shop, command):
    assert user.bash(command) == {}


def test_replacing_a_checked_in_rule_is_not_approved(user, shop):
    user.run("init", "--project")
    command = f"claude-memory add-pattern 'Use yarn' --quote 'use yarn' --supersedes={user.rule(PNPM)[:8]}"
    answer = user.session("use yarn").hook("PreToolUse", tool_name="Bash", tool_input={"command": command})
    assert answer["permissionDecision"] == "ask"
    assert "It will write CLAUDE.md, .claude/memory/rules/rules.json." in answer["permissionDecisionReason"]


@pytest.mark.parametrize("consent", ["--yes", "--y'e's"])
def test_a_save_that_claims_consent_is_put_to_the_user(user, shop, consent):
    assert user.bash(f"claude-memory add-pattern x {consent}")["permissionDecision"] == "ask"


def test_approval_and_notices_can_be_turned_off(user, shop):
    user.run("config", "hooks_off", "approval", "notices")
    assert user.bash("claude-memory query x") == {}
    assert user.tell("Never force push") == ""
    assert user.texts() == ["Never force push"]


@pytest.mark.parametrize("rest", ["--help", "--help-all", "forget --help", "sync-store --help"])
def test_asking_for_help_needs_no_permission(user, shop, rest):
    assert user.bash(f"claude-memory {rest}")["permissionDecision"] == "allow"
    assert "Usage" in user.run(*rest.split()).stdout


@pytest.mark.parametrize("rest", ["forget -- --help", "edit 1234 --text --help", "forget 1234 --help-all", "-x --help"])
def test_help_as_a_value_is_not_approved(user, shop, rest):
    assert "permissionDecision" not in user.bash(f"claude-memory {rest}")


def test_the_hook_knows_which_options_of_a_save_take_no_value(shop):
    commands = typer.main.get_command(app.build_typer_app()).commands
    options = [one for name in ("add-pattern", "verify") for one in commands[name].params]
    flags = {name for one in options if getattr(one, "is_flag", False) for name in one.opts}
    assert flags | {"--", "--help", "--help-all"} == set(questions.OPTIONS_WITHOUT_VALUE)
