"""The prompts are model-labelled."""


def test_what_is_said_in_one_project_stays_there(user):
    user.repository("a")
    for _ in range(3):
        user.session("Always use pnpm.")
    user.run("diary", "capture")
    user.repository("b")
    assert user.json("reflect").items() >= {"learned": [], "in_other_projects": 3}.items()
    report = user.json("reflect", "--all-projects")["report"]
    assert "Always use pnpm" in (user.store / report).read_text()
    assert user.json("sync-rules")["promoted"] == []
    assert not user.found("pnpm")
    user.cwd = user.home / "a"
    assert user.json("sync-rules")["promoted"]
    assert not user.claude_md.exists()


def test_claudes_notes_are_claims_and_held_back(user):
    for number in range(3):
        user.run(
            "diary", "add", "--claim", "--session", f"s{number}", stdin="## Preferences\n- Never use the host browser\n"
        )
    user.run("reflect")
    assert len(user.json("sync-rules")["held_back"]) == 1
    assert not user.claude_md.exists()


def test_what_was_forgotten_is_not_learned_back(user):
    user.run("forget", user.add("Always use uv"))
    user.session("Always use uv")
    assert user.learn()["learned"] == []
    assert user.texts() == []
