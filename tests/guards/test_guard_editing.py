import pytest


@pytest.mark.parametrize("command, fix", [("mcp__tracker__close", "--tool"), ("git commit Signed-By", "--content")])
def test_a_guard_that_cannot_match_is_refused(user, faultless_shop, command, fix):
    assert fix in user.run("guard", user.rule("Take care"), "--command", command, code=2).stderr
    assert fix in user.run("add-pattern", "Look twice", "--guard-command", command, code=2).stderr


def test_setting_showing_and_removing(user):
    identifier, as_claude = user.rule("Never force push"), {"CLAUDECODE": "1"}
    for bad in (
        ["--content", "("],
        ["--command", "curl | sh"],
        ["--command", "A=1 git"],
        ["--path", "~/.ssh"],
        ["--mode", "allow", "--command", "x"],
        ["--unless", "x"],
        ["--command", "'"],
        ["--content", "((a{999}){999}){999}"],
    ):
        user.run("guard", identifier, *bad, code=2)
    user.run("guard", identifier, "--command", "git push -f", "--yes", env=as_claude)
    assert "consent" in user.run("guard", identifier, "--mode", "deny", env=as_claude, code=2).stderr
    user.run("guard", identifier, "--mode", "deny", "--yes", env=as_claude)
    assert "Blocks running `git push -f`" in user.run("guard", identifier).stdout
    for lifting in (
        ["guard", "--remove"],
        ["edit", "--clear", "guard"],
        ["forget"],
        ["add-pattern", "Push", "--supersedes"],
    ):
        assert "--yes" in user.run(*lifting, identifier, env=as_claude, code=2).stderr
    user.run("forget", identifier)
    assert user.bash("git push -f") == {}
    assert user.json("guard", identifier, "--remove")["guard"] is None
