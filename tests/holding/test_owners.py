"""While a rules file holds a rule, that record alone gives its text and limits, also for its author."""

import pytest
from support import AGENT, block_of, edit_json

PNPM, NPM = "Use pnpm, not npm", "Use npm, not pnpm"
RULES = ".claude/memory/rules/rules.json"


@pytest.fixture
def shared(user):
    user.repository(opt_in=True)
    identifier = user.rule(PNPM, "--guard-command", "npm", "--guard-mode", "pause", "--tag", "temporary")
    user.commit()
    return identifier


def review(user, change):
    edit_json(user.cwd / RULES, lambda document: change(document["rules"]))
    user.commit("review")


def is_stopped(user, command):
    return user.bash(command, session=user.session().id) != {}


def notice(user):
    return user.hook("SessionStart", source="startup", session=user.session().id).get("systemMessage", "")


def test_a_reversed_rule_holds_for_its_author(user, shared):
    review(user, lambda rules: rules[0].update(rule=NPM, guard={"mode": "pause", "command": "pnpm"}))
    assert user.in_force() == [NPM]
    assert [is_stopped(user, command) for command in ("npm i", "pnpm i")] == [False, True]


def test_a_narrowed_guard_holds_for_its_author(user, shared):
    review(user, lambda rules: rules[0]["guard"].update(command="npm install"))
    assert [is_stopped(user, command) for command in ("npm view x", "npm install")] == [False, True]


def test_a_rule_that_lost_its_temporary_tag_does_not_fade(user, shared):
    review(user, lambda rules: rules[0].pop("tags"))
    user.on_day(400)
    user.run("curate")
    assert block_of(user.cwd / "CLAUDE.md") == [PNPM]


def test_demote_hands_the_rule_back_as_it_stands(user, shared):
    review(user, lambda rules: rules[0].update(rule=NPM, guard=None))
    user.run("demote", shared)
    assert user.in_force() == [NPM]
    assert "guard" not in user.stored()[shared]


def test_on_a_branch_without_the_rule_the_authors_pattern_holds(user, shared):
    user.git("switch", "-qc", "older", "HEAD~")
    assert user.in_force() == [PNPM]
    assert notice(user) == ""


def test_the_author_is_told_once_that_the_team_dropped_it(user, shared):
    review(user, list.clear)
    assert "Dropped by the team" in notice(user)
    assert notice(user) == ""
    assert user.in_force() == [PNPM]


def test_a_teammates_successor_holds_for_the_author_who_is_told(user, teammate, shared):
    teammate.git("clone", "-q", user.cwd, "shop")
    teammate.cwd = teammate.home / "shop"
    teammate.add(NPM, "--supersedes", shared)
    teammate.commit()
    user.git("pull", "-q", teammate.cwd, "main")
    assert user.in_force() == [NPM]
    assert not is_stopped(user, "npm i")
    assert NPM in notice(user)
    assert notice(user) == ""


def test_a_rule_made_global_and_local_again_stays_with_the_other_project(user):
    blog = user.repository("blog")
    user.add("Sign tags", "--project")
    user.repository("shop")
    identifier = user.add("Sign tags", "--project")
    user.run("edit", identifier, "--global")
    user.run("edit", identifier, "--project")
    user.cwd = blog
    assert user.in_force() == ["Sign tags"]


def test_a_private_successor_takes_no_rules_place_and_is_not_quoted(user, shared):
    user.git("switch", "-qc", "feature")
    successor = user.add("Install through the bastion", "--supersedes", shared)
    user.run("demote", successor)
    user.run("edit", successor, "--private")
    user.commit()
    user.git("switch", "-q", "-")
    assert user.in_force() == [PNPM]
    assert "bastion" not in user.brief() + user.run("rules", env=AGENT).stdout


def test_the_effect_follows_the_links_of_a_rule_that_comes_back(user, shared):
    note = user.add("Sign tags", "--project")
    exception = user.rule("Sign nothing this week", "--supersedes", note, "--until", "+7d")
    successor = {"id": "b" * 32, "rule": "Sign on Fridays", "supersedes": [exception]}
    review(user, lambda rules: rules[-1].update(successor, until=None, exception_to=None))
    effect = {entry["id"]: entry["change"] for entry in user.json("demote", successor["id"])["effect"]}
    assert effect == {successor["id"]: "stops", exception: "starts", note: "stops"}


@pytest.mark.parametrize("pattern", [None, {}, {"shared_with": "team"}, {"active": False}, {"project": "/elsewhere"}])
def test_a_rule_that_the_block_leaves_out_is_in_the_brief_whatever_its_pattern_says(user, pattern):
    user.repository(opt_in=True)
    user.run("config", "max_rules_in_claude_md", "0", "--project")
    review(user, lambda rules: rules.append({"id": "b" * 32, "rule": "Sign tags", "left_out": "overflow"}))
    if pattern is not None:
        user.seed({"id": "b" * 32, "pattern": "Sign tags"} | pattern)
    assert user.brief().count("- Sign tags") == 1
