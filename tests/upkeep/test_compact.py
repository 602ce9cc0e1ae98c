import pytest


@pytest.fixture
def session(user):
    made = user.session("Some long chatter about nothing much at all", "Always use uv.")
    user.run("reflect", "--done", *user.learn()["entries"])
    user.on_day(100)
    return made


def test_cited_quotes_stay(user, session):
    history = (user.store / "history.jsonl").read_bytes()
    result = user.json("compact")
    assert result["entries"] == 1
    assert result["history_records"] == len(history.splitlines())
    assert "Always use uv." in session.entry()
    assert "chatter" not in session.entry()
    assert user.learn()["entries"] == []


def test_undo_restores_entries_and_history(user, session):
    before = session.entry()
    user.run("compact")
    user.run("undo")
    assert session.entry() == before
    assert user.json("undo")["undone"]["action"] == "reflect"


def test_it_can_be_redone_and_undone_again(user, session):
    before = session.entry()
    user.run("compact")
    user.run("undo")
    user.run("undo", "--redo")
    assert "chatter" not in session.entry()
    user.run("undo")
    assert session.entry() == before
