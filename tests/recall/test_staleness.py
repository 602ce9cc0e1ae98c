def test_a_stale_rule_is_marked_when_delivered(user):
    shop = user.repository(opt_in=True)
    (shop / "scripts").mkdir()
    (shop / "scripts/smoke.sh").touch()
    user.rule("Smoke checks live in scripts/smoke.sh")
    user.commit()
    assert "stale" not in user.context("UserPromptSubmit", prompt="where are the smoke checks")
    user.git("rm", "-q", "scripts/smoke.sh")
    assert "stale: scripts/smoke.sh was removed" in user.context(
        "UserPromptSubmit", prompt="where are the smoke checks", session="s2"
    )
    assert "stale" in user.context("SessionStart", source="startup", session="s3")
