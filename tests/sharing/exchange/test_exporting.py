import csv
import io

import pytest
from helpers.exchange import export, work_in_a_client_project
from support import AGENT


def test_exports_keep_text_as_text(user):
    texts = ["=cmd()", "+1", "-x", "@a", " =b", 'a;=b,"c"', "<img src=x>"]
    user.seed(*texts)
    cells = [row["pattern"] for row in csv.DictReader(io.StringIO(user.run("export", "--format", "csv").stdout))]
    assert cells == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert r"\<img" in user.run("export", "--format", "markdown").stdout
    (user.home / "essay.md").write_text("mine")
    user.run("export", "--output", "essay.md", code=2)


@pytest.mark.parametrize("form", ["json", "markdown", "csv"])
def test_an_agents_export_holds_nothing_hidden(user, form):
    client = work_in_a_client_project(user)
    sentence = "Keep the zebra salary sheet offline"
    user.run("diary", "add", stdin=f"## Notes\n- {sentence}\n")
    user.seed(
        {"pattern": "Hide the zebra sheet", "private": True, "sightings": [{"at": "2030-01-01", "quote": sentence}]},
        {"pattern": "Work offline", "why": sentence},
    )
    user.run("config", "exclude_projects", client)
    done = user.run("export", "--format", form, env=AGENT)
    assert "Work offline" in done.stdout
    assert [word for word in ("zebra", "walrus", str(client)) if word in done.stdout] == []
    assert "partial" in done.stderr


def test_an_agents_backup_says_that_it_is_partial(user):
    assert user.json("export", env=AGENT)["partial"]


def test_an_agents_backup_does_not_replace_a_whole_one(user):
    assert "whole backup" in user.run("export", "--output", export(user), env=AGENT, code=2).stderr


def test_a_persons_backup_holds_an_excluded_project(user):
    user.run("config", "exclude_projects", work_in_a_client_project(user))
    assert "Bill the walrus monthly" in [one["pattern"] for one in user.json("export")["patterns"]]
