import pytest
from helpers.learning import PAUSE_NPM, PNPM
from support import AGENT


def test_remember_says_how_to_enforce_what_can_be_checked(user):
    assert "guard" not in user.run("remember", "Keep answers short").stdout
    shown = user.run("remember", "Always use uv instead of pip").stdout
    user.shell("sh", "-c", shown.partition("To stop it: ")[2].splitlines()[0])
    assert user.bash("pip install six")["permissionDecision"] == "deny"


def test_a_save_names_what_it_retired(user, shop):
    user.add("Keep orders in MySQL")
    assert "Keep orders in MySQL" in user.run("add-pattern", "Keep orders in Postgres", "--supersedes", "MySQL").stdout


@pytest.mark.parametrize(
    "command, is_rejected, matches", [("npm i", False, True), ("ls", False, None), ("yarn add x", True, False)]
)
def test_a_guard_is_said_to_miss_only_a_call_that_the_user_stopped(user, shop, command, is_rejected, matches):
    session = user.session("add lodash", on=-0.01)
    output = "The user doesn't want to proceed with this tool use." if is_rejected else "ok"
    session.call("Bash", {"command": command}, output, failed=is_rejected).say("no, pnpm")
    assert session.save(PNPM, "no, pnpm", *PAUSE_NPM)["backtest"]["matches_corrected_call"] is matches


def test_with_capture_off_a_save_is_not_told_to_quote_again(user, shop):
    user.run("config", "hooks_off", "capture")
    env = AGENT | {"CLAUDE_CODE_SESSION_ID": user.session("no, pnpm").id}
    done = user.run("add-pattern", PNPM, "--quote", "no, pnpm", env=env)
    assert "claude-memory verify" in done.stdout
    assert "--quote" not in done.stdout + done.stderr


def test_the_help_leads_with_the_options_that_most_people_need(user):
    listed = user.run("add-pattern", "--help").stdout.partition("Options:")[2]
    options = [line.split()[0] for line in listed.splitlines() if line.startswith("  --")]
    assert options[:6] == ["--global", "--project", "--path", "--until", "--guard-command", "--guard-mode"]
    assert "--confidence" not in listed
