def test_the_demo_tells_the_story_in_a_home_of_its_own(user):
    story = user.json("demo")
    assert story["learned"].startswith('Learned: "Always use pnpm instead of npm"')
    assert story["brief"] == ["- Store money as integer cents", "- Always use pnpm instead of npm [guarded]"]
    assert story["claudes_part"]["learned"].startswith('Learned: "Store money as integer cents"')
    assert story["stopped"] == "Paused by the user's rule: Always use pnpm instead of npm"
    assert "- Store money as integer cents" in story["claude_md"]
    assert not user.config.exists()
