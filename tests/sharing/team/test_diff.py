from helpers.guards import TESTS_FIRST, team_rule


def test_diff_describes_every_field(user, faultless_team_shop):
    team_rule(user, "--command ls --lacks LLL --branch BBB --unless-asked AAA", "--tool TTT --content CCC", TESTS_FIRST)
    text = user.run("diff", "HEAD").stdout
    assert all(word in text for word in ("LLL", "BBB", "AAA", "TTT", "CCC", "ending a turn"))


def test_diff(user, team_shop):
    gone, reworded = user.rule("Old rule"), user.rule("Sign tags")
    user.commit()
    user.session().bash("git push -f PRIVATE")
    user.run("demote", gone)
    user.run("edit", reworded, "--text", "Sign <all> tags, @team")
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    text = user.run("diff").stdout
    for part in (
        "### Removed\n\n- Old rule",
        r"- Sign \<all> tags, &#64;team",
        "Was: Sign tags",
        "Blocks running `git push -f`",
        "fired 1 time in 1 past session",
        "tokens before",
    ):
        assert part in text
    assert "PRIVATE" not in text
