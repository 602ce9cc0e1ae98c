import pytest
from helpers.guards import only_report_row


@pytest.fixture
def reported(user):
    user.repository()
    user.session("Work", on=-3).bash("git push -f").bash("npx tsc").bash("npx tsc")
    for text, guard in {
        "broken": ["git push -f"],
        "kept": ["tsc", "--unless", "--noEmit"],
        "unused": ["terraform destroy"],
    }.items():
        user.run("guard", user.rule(text), "--mode", "pause", "--command", *guard)
    user.rule("Write with taste")
    session = user.session("Work", on=1).bash("git push -f").bash("tsc --noEmit")
    session.call(
        "Bash",
        {"command": "tsc"},
        "Blocked",
        True,
        toolDenialKind="permission-rule",
        permissionDecision={"source": "hook"},
    )
    user.bash("git push -f")
    user.hook("UserPromptSubmit", prompt="nothing relevant")
    return user.json("report")


def row_of(reported, text):
    return next(row for row in reported["rules"] if row["rule"] == text)


@pytest.fixture
def broken(user):
    identifier = user.rule("Never use npm")
    user.run("guard", identifier, "--mode", "pause", "--command", "npm")
    user.session("Go", on=1).bash("npm i")
    user.on_day(2)
    assert only_report_row(user)["verdict"] == "still broken"
    return identifier


def test_report_separates_the_four_verdicts(reported):
    assert {row["rule"]: row["verdict"] for row in reported["rules"]} == {
        "broken": "still broken",
        "kept": "holding",
        "unused": "never applied",
        "Write with taste": "not checked",
    }


def test_report_counts_violations_before_and_after(reported):
    assert row_of(reported, "kept")["before"]["violations_per_session"] == 2
    assert row_of(reported, "kept")["after"]["violations"] == 0


def test_report_offers_a_stronger_guard_for_a_broken_rule(reported):
    assert "--mode deny" in row_of(reported, "broken")["next_step"]


def test_report_says_what_memory_delivered_and_cost(reported):
    assert row_of(reported, "broken")["pauses"] == 1
    assert reported["recall"]["hit_rate"] == 0
    assert reported["tokens_per_session"]["block"] > 0


def test_a_correction_repeated_after_promotion_is_a_failing_rule(user):
    for number in (-3, -2, -1):
        user.session("Always use uv.", on=number)
    user.learn()
    user.run("sync-rules")
    for number in (1, 2):
        user.session("No, always use uv!", on=number)
    user.on_day(3)
    user.learn()
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["before"]["corrections"] == 3
    assert row["after"]["corrections"] == 2
    assert [one["kind"] for one in user.json("curate")["decisions"]] == ["still-broken"]


def test_promoting_again_forgives_nothing(user, faultless_shop, broken):
    user.run("promote", broken)
    assert only_report_row(user)["verdict"] == "still broken"


@pytest.mark.parametrize(
    "command, options",
    [
        ("edit", ["--text", "Install with pnpm, never npm"]),
        ("guard", ["--mode", "deny"]),
        ("guard", ["--add", "--mode", "deny", "--command", "npm install"]),
    ],
)
def test_a_changed_rule_is_judged_afresh_and_keeps_its_past(user, faultless_shop, broken, command, options):
    user.run(command, broken, *options)
    found = only_report_row(user)
    assert found["verdict"] == "not yet tried"
    assert found["after"]["violations"] == 1
    user.session("Go", on=3).bash("pnpm i")
    user.on_day(4)
    assert only_report_row(user)["verdict"] == ("holding")


def test_a_correction_said_again_proposes_the_next_step(user, shop):
    user.tell("Never force push", "--guard-mode=pause", "--guard-command=git push --force")
    user.on_day(1)
    assert "said again" in user.tell("Never force push", on=1)
    (row,) = user.json("report")["rules"]
    assert row["verdict"] == "still broken"
    assert row["before"]["corrections"] == 1
    assert row["after"]["corrections"] == 1
    assert "--mode deny" in row["next_step"]
