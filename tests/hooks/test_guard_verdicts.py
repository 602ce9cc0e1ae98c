"""Calls that guards once judged wrongly. Spellings of a command are in tests/shell/."""

import pytest


@pytest.fixture(autouse=True)
def shop(user):
    yield user.repository()
    assert not user.faults()


@pytest.fixture
def tests_first(user):
    identifier = user.rule("Test before committing")
    user.run("guard", identifier, "--mode", "deny", "--command", "git commit", "--requires", "pytest")
    return identifier


def passes(user, command, **response):
    user.bash(command, "PostToolUse", tool_response=response)


def objection(user, command="git commit -m a"):
    return user.bash(command).get("permissionDecisionReason", "")


def row(user):
    (found,) = user.json("report")["rules"]
    return found


def test_a_failure_cancels_a_pass(user, tests_first):
    passes(user, "pytest")
    assert not objection(user)
    user.bash("pytest", "PostToolUseFailure", error="Exit code 1")
    assert objection(user)


def test_asking_for_the_version_is_no_pass(user, tests_first):
    passes(user, "pytest --version")
    assert objection(user)


def test_a_shell_edit_cancels_a_pass(user, tests_first):
    passes(user, "pytest")
    passes(user, "echo a > ~/scratch")
    assert not objection(user)
    assert objection(user, "sed -i s/a/b/ a.py && git commit -am a")
    passes(user, "sed -i s/a/b/ a.py")
    assert objection(user)


def test_a_failure_that_the_client_takes_for_no_matches(user, tests_first):
    passes(user, "pytest && grep -c x f", returnCodeInterpretation="No matches found")
    assert objection(user)


@pytest.mark.parametrize("line", ["pytest | tail", "pytest 2>&1 | tee out.log", "pytest | tail > out.log"])
def test_a_hidden_result_says_how_to_rerun(user, tests_first, line):
    passes(user, line)
    assert "set -o pipefail;" in objection(user)
    passes(user, f"set -o pipefail; {line}")
    assert not objection(user)


def test_a_hidden_result_is_no_proven_breach(user, tests_first):
    user.session("Go", on=1).bash("pytest | tail").bash("git commit -m a")
    user.on_day(2)
    assert row(user)["after"]["violations"] == 0
    assert row(user)["verdict"] != "still broken"
    result = user.json("backtest", tests_first)
    assert result["fired"] == 0
    assert result["unproven"] == 1


@pytest.mark.parametrize("link, target", [(".env", "../kept"), (".env", "local"), ("local", ".env")])
def test_a_linked_file_is_guarded_by_either_name(user, shop, link, target):
    user.run("guard", user.rule("Leave .env alone", "--project"), "--mode", "deny", "--path", ".env")
    (shop / target).touch()
    (shop / link).symlink_to(target)
    assert user.write(link)["permissionDecision"] == "deny"
    assert objection(user, f"echo a >> {link}")


def test_backtest_agrees_with_the_hook_on_a_roundabout_path(user, shop):
    identifier = user.rule("dist is generated")
    user.run("guard", identifier, "--mode", "deny", "--path", "dist/**")
    user.session().call("Write", {"file_path": f"{shop}/src/../dist/a.js", "content": "a"})
    assert user.write("src/../dist/a.js")
    assert user.json("backtest", identifier)["fired"] == 1


@pytest.mark.parametrize("command, fix", [("mcp__tracker__close", "--tool"), ("git commit Signed-By", "--content")])
def test_a_guard_that_cannot_match_is_refused(user, command, fix):
    assert fix in user.run("guard", user.rule("Take care"), "--command", command, code=2).stderr
    assert fix in user.run("add-pattern", "Look twice", "--guard-command", command, code=2).stderr


@pytest.fixture
def broken(user):
    identifier = user.rule("Never use npm")
    user.run("guard", identifier, "--mode", "pause", "--command", "npm")
    user.session("Go", on=1).bash("npm i")
    user.on_day(2)
    assert row(user)["verdict"] == "still broken"
    return identifier


def test_promoting_again_forgives_nothing(user, broken):
    user.run("promote", broken)
    assert row(user)["verdict"] == "still broken"


@pytest.mark.parametrize(
    "command, options",
    [
        ("edit", ["--text", "Install with pnpm, never npm"]),
        ("guard", ["--mode", "deny"]),
        ("guard", ["--add", "--mode", "deny", "--command", "npm install"]),
    ],
)
def test_a_changed_rule_is_judged_afresh_and_keeps_its_past(user, broken, command, options):
    user.run(command, broken, *options)
    found = row(user)
    assert found["verdict"] == "not yet tried"
    assert found["after"]["violations"] == 1
    user.session("Go", on=3).bash("pnpm i")
    user.on_day(4)
    assert row(user)["verdict"] == ("holding")
