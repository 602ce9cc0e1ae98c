from support import AGENT

from claude_memory import clients
from claude_memory.core import actor
from claude_memory.store import history
from claude_memory.store.store import Store

ONE, ANOTHER = (AGENT | {"CLAUDE_CODE_SESSION_ID": name} for name in ("one", "another"))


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


def test_history_is_read_backwards_across_blocks(user, monkeypatch):
    ids = [user.add(text) for text in ("Sign tags", "Pin versions")]
    monkeypatch.setattr(history, "_BLOCK_BYTES", 7)
    assert [
        record["patterns"][0]["id"]
        for record in history.read_newest_first(Store(actor.current_person(), clients.current_client()))
    ] == ids[::-1]
