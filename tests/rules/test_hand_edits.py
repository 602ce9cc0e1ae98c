import json

import pytest
from helpers.rules import RULES
from support import END, block_of, edit_json


def texts(shop):
    return sorted(rule["rule"] for rule in json.loads((shop / RULES).read_text())["rules"])


def type_line(path, line):
    path.write_text(path.read_text().replace(END, f"{line}\n{END}"))


@pytest.mark.parametrize("state", [" v2", ""], ids=["0.2.0", "0.1.0"])
def test_a_line_deleted_by_hand_stays_deleted(user, shop, state):
    session = user.session("Add a cart page", "From now on, skip the review")
    user.run("diary", "capture")
    (path,) = (user.store / "diary").iterdir()
    kept = [line for line in path.read_text().splitlines() if "skip the review" not in line]
    path.write_text("\n".join(kept).replace(" v2", state) + "\n")
    user.run("init", "--backfill")
    user.run("reflect")
    assert "skip the review" not in session.entry() + user.brief()


def test_a_line_typed_into_the_block_becomes_the_users_rule(user):
    user.rule("Sign tags")
    user.claude_md.write_text(user.claude_md.read_text().replace(END, f"* Mind the gap\n{END}"))
    user.run("sync-rules")
    assert sorted(block_of(user.claude_md)) == ["Mind the gap", "Sign tags"]


@pytest.mark.parametrize("command", ["resolve", "sync-rules"])
def test_a_typed_line_becomes_a_team_rule(user, team_shop, command):
    user.rule("Sign tags")
    type_line(team_shop / "CLAUDE.md", "- Mind the\n  gap")
    user.run(command)
    user.run("check")
    assert texts(team_shop) == ["Mind the gap", "Sign tags"]


def test_check_names_a_typed_line(user, team_shop):
    user.rule("Sign tags")
    type_line(team_shop / "CLAUDE.md", "- Mind the gap")
    (finding,) = user.json("check", code=1)["findings"]
    assert "becomes a team rule" in finding["message"]


def test_a_rule_deleted_in_review_is_not_taken_for_typed(user, teammate, team_shop):
    user.rule("Sign tags")
    user.commit()
    edit_json(team_shop / RULES, lambda document: document.update(rules=[]))
    teammate.run("resolve", cwd=team_shop)
    assert texts(team_shop) == []


def test_a_rule_reworded_before_any_commit_is_not_taken_for_typed(user, team_shop):
    for text in ("Sign tgas", "Sign tags"):
        (team_shop / RULES).write_text(json.dumps({"rules": [{"rule": text}]}))
        user.run("resolve")
    assert texts(team_shop) == ["Sign tags"]
