import shutil

from support import ROOT, day


def test_format_1_opens_whole(user):
    """Never regenerate this fixture: it stands for the stores that users already have."""
    shutil.copytree(ROOT / "tests/fixtures/format-1", user.store)
    written = user.stored()
    listed = {
        one["id"]: one
        for kind in ((), ("--kind", "todo"))
        for one in user.json("list-patterns", "--all-projects", *kind)["patterns"]
    }
    assert len(written) > 5
    assert all(listed[key].items() >= record.items() for key, record in written.items())
    # That release marked words as read that no model had seen.
    assert [one["reflected"] for one in user.json("diary", "list", "--all-projects")["entries"]] == ["awaiting"]
    assert user.bash("git push --force")["permissionDecision"] == "deny"
    assert user.json("undo", env={"CLAUDE_MEMORY_NOW": day(1)})["undone"]["action"] == "todo add"
