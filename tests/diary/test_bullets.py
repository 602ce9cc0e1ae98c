def test_a_bullet_keeps_what_negates_or_limits_it(user):
    notes = (
        "## Preferences\n- Never do these:\n  - Mock the database\n- Squash commits\n  - except for hotfixes\n\nWhen "
        "releasing:\n-\u00a0Tag first\n### Avoid\n- Barrel files\n- Never use enums\n"
    )
    user.run("diary", "add", stdin=notes)
    user.run("reflect")
    assert user.texts() == [
        "Never do these: Mock the database",
        "Squash commits; except for hotfixes",
        "When releasing: Tag first",
        "Avoid: Barrel files",
        "Never use enums",
    ]


def test_claude_diary_entries(user):
    text = (
        "# Session Diary Entry\n\n**Date**: 2030-02-01\n**Session ID**: "
        "{}\n\n## Task Summary\n- Did things\n\n## Design Decisions Made\n- Keep orders in Postgres\n\n"
        "## USER PREFERENCES OBSERVED\n### Commit & PR Preferences:\n* Sign "
        "every\n  commit\n### Other\n- None observed\n\n```\n- In code\n```\n"
    )
    for folder in ("diary", "reflections"):
        (user.store / folder).mkdir(parents=True)
    for number in (1, 2, 3):
        (user.store / f"diary/2030-02-01-session-{number}.md").write_bytes(
            b"\xef\xbb\xbf" + text.format(number).replace("\n", "\r\n").encode()
        )
    (user.store / "reflections/processed.log").write_text(
        "2030-02-01-session-3.md | 2030-02-02 | 2030-02-reflection-1.md"
    )
    user.run("reflect")
    assert {(one["pattern"], one["kind"], one["occurrences"]) for one in user.stored().values()} == {
        ("Keep orders in Postgres", "decision", 2),
        ("Sign every commit", "preference", 2),
    }
    assert user.json("reflect")["entries"] == []
