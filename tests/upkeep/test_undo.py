import pytest
from support import AGENT, snapshot

ONE, ANOTHER = (AGENT | {"CLAUDE_CODE_SESSION_ID": name} for name in ("one", "another"))


@pytest.mark.parametrize(
    "command",
    [
        "add-pattern New",
        "edit a --text Other --pin",
        "forget a",
        "promote b",
        "demote a",
        "sync-rules",
        "supersede a b",
        "verify a --evidence test_run",
        "guard a --command rm",
        "todo add Later",
        "checkpoint --task Work",
        "reflect",
        "config max_rules_in_claude_md 0",
    ],
)
def test_every_change_can_be_undone_and_redone(user, command):
    def state():
        return {
            name: data
            for name, data in snapshot(user.home).items()
            if not name.endswith(("history.jsonl", "index.json"))
        }

    user.seed({"id": "a", "pattern": "Sign tags"}, {"id": "b", "pattern": "Pin versions"})
    user.run("diary", "add", stdin="## Preferences\n- Keep commits small\n")
    user.run("promote", "a")
    before = state()
    user.json(*command.split())
    after = state()
    assert after != before
    user.run("undo")
    assert state() == before
    user.run("undo", "--redo")
    assert state() == after


def test_undo_keeps_accesses(user):
    identifier = user.rule("Sign tags")
    user.run("query", "tags")
    user.run("undo")
    assert not user.claude_md.exists()
    assert user.stored()[identifier]["accessCount"] == 1


def test_undo_refuses_to_lose_a_hand_edit(user):
    user.add("Sign tags")
    user.patterns_file.write_text(user.patterns_file.read_text().replace("Sign", "Check"))
    assert "has changed" in user.run("undo", code=3).stderr
    assert user.texts() == ["Check tags"]


def test_an_agent_reaches_only_its_own_changes(user):
    user.run("add-pattern", "Sign tags", env=ONE)
    user.run("add-pattern", "Quote paths", env=ANOTHER)
    user.add("Pin versions")
    assert "Sign tags" in user.run("undo", env=ONE).stdout
    user.run("undo", env=ONE, code=1)
    assert user.texts() == ["Quote paths", "Pin versions"]


def test_an_agent_cannot_name_the_users_change(user):
    user.add("Pin versions")
    change = user.json("undo", "--dry-run")["undone"]["change"]
    user.run("undo", change, "--yes", env=ONE, code=1)


def test_a_pattern_made_private_since_is_not_named(user):
    identifier = user.add("Ask the landlord")
    user.run("edit", identifier, "--tag", "home", "--yes", env=ONE)
    user.run("edit", identifier, "--private")
    shown = user.run("undo", "--dry-run", "--json", env=ONE).stdout
    assert "landlord" not in shown
    assert identifier[:8] not in shown


def test_an_undo_is_undone_by_the_id_that_it_prints(user):
    user.add("Sign tags")
    user.run("undo", user.json("undo")["change"])
    assert user.texts() == ["Sign tags"]


def test_undo_goes_back_and_redo_forward(user):
    user.add("Sign tags")
    user.add("Pin versions")
    counts = []
    for options in ([], [], ["--redo"], ["--redo"], []):
        user.run("undo", *options)
        counts.append(len(user.texts()))
    assert counts == [1, 0, 1, 2, 1]
