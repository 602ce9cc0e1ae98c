def test_patterns_follow_a_moved_repository(user):
    old = user.repository()
    identifier = user.rule("Sign tags", "--project")
    user.cwd = old.rename(user.home / "moved")
    assert user.json("relocate", old)["patterns"] == 1
    assert user.stored()[identifier]["project"] == str(user.cwd)
