"""No call, session, path or count of an excluded project shows."""

import pytest
from helpers.played_sessions import Played


@pytest.fixture
def secret(user):
    """It has a session and a stale pattern. Another project's session reads and writes in it."""
    secret = user.repository("secret")
    user.session("Work", on=-20).bash("git push -f secret", error="no").hook()
    user.seed({"pattern": "See docs/gone.md first", "project": str(secret), "review_by": "2020-01-01"})
    user.repository()
    session = user.session("Work", on=-1).bash("git push -f shop")
    session.call("Write", {"file_path": str(secret / "plan.ts"), "content": "x"})
    session.call("Read", {"file_path": str(secret / "plan.ts")}).call("Read", {"file_path": str(secret / "plan.ts")})
    user.run("config", "exclude_projects", secret)
    return secret


def test_backtest_leaves_out_its_sessions(user, secret):
    result = user.json("backtest", user.rule("Push gently", "--global"), "--mode", "pause", "--command", "git push -f")
    assert result["sessions"] == 1
    assert result["fired"] == 1
    assert [example["call"] for example in result["examples"]] == ["git push -f shop"]


def test_backtest_leaves_out_writes_into_it(user, secret):
    assert user.json("backtest", user.rule("No scripts", "--global"), "--path", "*.ts")["concerned"] == 0


def test_mine(user, secret):
    result = user.json("mine")
    assert result["transcripts"] == 1
    assert result["sessions"] == 1
    assert result["tool_calls"] == 1
    assert result["reread_files"] == []


def test_report(user, secret):
    user.run("guard", user.rule("Push gently", "--global"), "--mode", "pause", "--command", "git push -f")
    result = user.json("report", "--all-projects")
    (row,) = result["rules"]
    assert row["before"]["sessions"] == 1
    assert row["before"]["violations"] == 1
    assert result["unreflected_entries"] == 0


def test_drift(user, secret):
    user.on_day(200)
    assert user.json("drift", "--all-projects")["findings"] == []


@pytest.mark.parametrize("client", ["codex", "copilot"])
def test_a_session_that_is_resumed_in_it_is_not_captured_there(user, client):
    secret = user.repository("secret")
    shop = user.repository()
    user.run("config", "exclude_projects", secret)
    played = Played(user, client)

    def resume_in(folder):
        played.record(
            codex={"type": "turn_context", "payload": {"cwd": str(folder)}},
            copilot={"type": "session.resume", "data": {"context": {"cwd": str(folder)}}},
        )

    played.say("Tidy the cart")
    resume_in(secret)
    played.say("Rename the quokka ledger")
    played.stop()
    played.say("Now the quokka accounts")
    resume_in(shop)
    played.say("Back to the checkout page")
    played.stop()

    (entry,) = user.store.glob("diary/*.md")
    assert "quokka" not in entry.read_text()
    assert "Back to the checkout page" in entry.read_text()


def test_its_command_is_not_quoted_as_the_fix_for_a_failure_elsewhere(user):
    secret = user.repository("secret")
    user.repository()
    user.run("config", "exclude_projects", secret)
    session = user.session("Tidy the cart").bash("pytest", error="pytest: command not found")
    session.cwd = str(secret)
    session.bash("uv run pytest tests/quokka.py")
    session.cwd = str(user.cwd)
    session.hook()

    assert "`pytest` failed" in session.entry()
    assert "quokka" not in session.entry()


def test_its_command_is_not_quoted_as_what_a_prompt_elsewhere_followed(user):
    secret = user.repository("secret")
    user.repository()
    user.run("config", "exclude_projects", secret)
    session = user.session("Tidy the cart")
    session.cwd = str(secret)
    session.bash("cat quokka.txt")
    session.cwd = str(user.cwd)
    session.say("Back to the checkout page")
    session.hook()

    assert "Back to the checkout page" in session.entry()
    assert "quokka" not in session.entry()
