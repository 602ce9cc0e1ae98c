def test_checkpoints_and_sessions_in_the_brief(user):
    shop = user.repository()
    old = user.session("Rename the tables", on=-10)
    old.hook("SessionEnd")
    session = user.session("Migrate to pnpm").call("Write", {"file_path": str(shop / "ci.yml")})
    user.run("checkpoint", "--session", session.id, "--done", "lockfile", "--next", "update CI")
    restored = session.hook("SessionStart", source="compact")["additionalContext"]
    assert all(
        part in restored for part in ("Task: Migrate to pnpm", "Done: lockfile", "Next: update CI", "Files: ci.yml")
    )
    opening = user.context("SessionStart", source="startup")
    assert "Last session (2030-02-19" in opening
    assert f"now ({session.id[:8]}): Migrate" in opening
