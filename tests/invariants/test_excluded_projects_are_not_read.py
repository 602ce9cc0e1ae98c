"""No call, session, path or count of an excluded project shows."""

import pytest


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
