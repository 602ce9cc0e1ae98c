import re

import pytest
from helpers.rules import RULES
from helpers.team import diverge
from support import END, block_of, edit_json, snapshot


def clone(origin, user, set_up=False):
    user.git("clone", "-q", origin, user.home / "clone")
    user.cwd = user.home / "clone"
    if set_up:
        user.run("init", "--project")
    return user.cwd


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("set_up", [True, False])
def test_parallel_promotions_lose_nothing(user, teammate, team_shop_with_text, operation, set_up):
    folder = clone(team_shop_with_text, teammate, set_up)
    diverge(teammate, lambda: teammate.rule("Pin versions"), lambda: teammate.rule("Write docs", "--confidence", "0.5"))
    done = teammate.shell("git", operation, "other", code=0 if set_up else 1)
    if done.returncode:
        assert "resolve" in teammate.run("curate", code=3).stderr
        teammate.run("resolve")
        teammate.git(operation, "--continue")
    assert block_of(folder / "CLAUDE.md") == ["Sign tags", "Write docs", "Pin versions"]
    assert not teammate.git("status", "--porcelain")
    teammate.run("check")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_both_sides_start_the_block(user, teammate, style):
    folder = clone(user.repository(opt_in=True), teammate)
    teammate.git("config", "merge.conflictStyle", style)
    diverge(teammate, lambda: teammate.rule("Pin versions"), lambda: teammate.rule("Write docs"))
    teammate.git("merge", "other", code=1)
    teammate.run("resolve")
    assert sorted(block_of(folder / "CLAUDE.md")) == ["Pin versions", "Write docs"]
    teammate.run("check")


def test_a_true_conflict_is_shown_and_not_guessed(user, team_shop_with_text):
    diverge(
        user,
        lambda: user.run("edit", "m", "--text", "Sign every tag"),
        lambda: user.run("edit", "m", "--text", "Sign releases"),
    )
    user.git("merge", "other", code=1)
    (conflict,) = user.json("resolve", code=1)["conflicts"]
    assert conflict["ours"]["rule"] == "Sign every tag"
    assert conflict["theirs"]["rule"] == "Sign releases"
    user.run("resolve", "--theirs")
    assert block_of(team_shop_with_text / "CLAUDE.md") == ["Sign releases"]
    assert "Sign every tag" not in (team_shop_with_text / "CLAUDE.md").read_text()


def test_a_conflict_settled_by_hand_is_kept(user, team_shop_with_text):
    user.seed({"id": "z", "pattern": "Pin versions", "project": str(team_shop_with_text)})
    user.run("sync-rules")
    user.commit()
    diverge(
        user,
        *(
            lambda side=side: [user.run("edit", key, "--text", f"{key} {side}") for key in "mz"]
            for side in ("left", "right")
        ),
    )
    user.git("merge", "other", code=1)
    (team_shop_with_text / RULES).write_text(
        re.sub(
            r"(?s)<<<<<<<.*?>>>>>>> theirs", '"rule": "By hand",', (team_shop_with_text / RULES).read_text(), count=1
        )
    )
    assert len(user.json("resolve", code=1)["conflicts"]) == 1
    user.run("resolve", "--theirs")
    assert block_of(team_shop_with_text / "CLAUDE.md") == ["By hand", "z right"]


def test_a_deleted_file_is_the_users_to_settle(user, team_shop_with_text):
    path = team_shop_with_text / "CLAUDE.md"
    diverge(user, lambda: path.write_text(path.read_text() + "More\n"), path.unlink)
    user.git("merge", "other", code=1)
    assert user.json("resolve", code=1)["left_to_you"] == ["CLAUDE.md"]


def test_review_edits_last(user, team_shop_with_text):
    user.rule("Pin versions")
    user.run("config", "max_rules_in_claude_md", "1", "--project")
    edit_json(
        team_shop_with_text / RULES,
        lambda document: document.update(
            rules=[rule | {"rule": "Use ranges"} for rule in document["rules"] if rule["id"] != "m"]
        ),
    )
    user.run("resolve")
    assert block_of(team_shop_with_text / "CLAUDE.md") == ["Use ranges"]
    assert "Sign tags" not in (team_shop_with_text / "CLAUDE.md").read_text()
    assert user.json("add-pattern", "Pin versions")["outcome"] == "added"
    identifier = user.json("query", "ranges")["results"][0]["id"]
    for command in (["demote"], ["promote"], ["promote", "--global"]):
        user.run(*command, identifier)
    assert block_of(team_shop_with_text / "CLAUDE.md") == block_of(user.claude_md) == ["Use ranges"]


def test_conflicts_in_the_users_text_and_typed_lines_are_kept(user, teammate, team_shop_with_text):
    path = clone(team_shop_with_text, teammate) / "CLAUDE.md"

    def work(name):
        teammate.rule(f"Rule {name}")
        path.write_text(path.read_text().replace("Our text", f"Text {name}").replace(END, f"- Typed {name}\n{END}"))

    diverge(teammate, lambda: work("one"), lambda: work("two"))
    teammate.git("merge", "other", code=1)
    assert teammate.json("resolve", code=1)["left_to_you"] == ["CLAUDE.md"]
    assert "<<<<<<< HEAD\nText one\n=======\nText two\n" in path.read_text()
    assert len(block_of(path)) == 5
    assert {"Typed one", "Typed two"} <= set(teammate.texts())


def test_two_users_promote_review_reject_merge_and_pull(user, teammate, team_shop_with_text):
    theirs = clone(team_shop_with_text, teammate, set_up=True)
    user.git("checkout", "-qb", "proposal")
    for person, folder in ((user, team_shop_with_text), (teammate, theirs)):
        person.seed({"pattern": "Skip the tests", "project": str(folder)})
    user.seed({"pattern": "Pin versions", "project": str(team_shop_with_text), "why": "builds drifted"})
    user.run("sync-rules")
    user.commit()
    assert "Why: builds drifted" in user.run("diff", "main").stdout
    teammate.git("fetch", "-q")
    teammate.git("checkout", "-q", "proposal")
    edit_json(
        theirs / RULES,
        lambda document: document.update(rules=[rule for rule in document["rules"] if "Skip" not in rule["rule"]]),
    )
    teammate.run("curate")
    teammate.commit("reject one")
    teammate.git("checkout", "-q", "main")
    teammate.rule("Write docs")
    teammate.commit()
    teammate.git("merge", "proposal")
    user.git("checkout", "-q", "main")
    user.git("pull", "-q", theirs, "main")
    for person in (user, teammate):
        person.on_day(1)
        person.run("query", "tags versions docs")
        person.context("SessionStart", source="startup")
        person.context("UserPromptSubmit", prompt="pin the versions")
        assert person.json("sync-rules")["promoted"] == []
        person.run("curate")
        assert not person.git("status", "--porcelain")
    assert snapshot(team_shop_with_text) == snapshot(theirs)
    assert sorted(block_of(team_shop_with_text / "CLAUDE.md")) == ["Pin versions", "Sign tags", "Write docs"]


def test_one_persons_silence_demotes_nothing(user, teammate, team_shop_with_text):
    folder = clone(team_shop_with_text, teammate)
    teammate.add("Sign tags")
    teammate.on_day(400)
    teammate.run("sync-rules")
    assert snapshot(folder) == snapshot(team_shop_with_text)
