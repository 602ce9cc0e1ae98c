def test_a_lesson_for_a_stack_reaches_only_that_stack(user):
    user.rule("Squash Django migrations", "--kind", "lesson", "--tag", "django")
    assert not user.claude_md.exists()
    (user.repository("node") / "package.json").write_text("{}")
    assert not user.context("UserPromptSubmit", prompt="squash the migrations")
    (user.repository("site") / "requirements.txt").write_text("Django==5.0\n")
    assert "Django" in user.context("UserPromptSubmit", prompt="squash the migrations")
