from helpers.rules import USE_NPM, review, rule_texts
from support import block_of, edit_json, snapshot


def test_demote_hands_the_rule_back_as_it_stands(user, shared):
    review(user, lambda rules: rules[0].update(rule=USE_NPM, guard=None))
    user.run("demote", shared)
    assert user.in_force() == [USE_NPM]
    assert "guard" not in user.stored()[shared]


def test_a_rule_made_global_and_local_again_stays_with_the_other_project(user):
    blog = user.repository("blog")
    user.add("Sign tags", "--project")
    user.repository("shop")
    identifier = user.add("Sign tags", "--project")
    user.run("edit", identifier, "--global")
    user.run("edit", identifier, "--project")
    user.cwd = blog
    assert user.in_force() == ["Sign tags"]


def test_thresholds_claims_and_conflicts(user):
    user.rule("always squash commits")
    user.seed(
        "Ready",
        {"pattern": "Rare", "occurrences": 2},
        {"pattern": "Unsure", "confidence": 0.6},
        {"pattern": "Guess", "status": "claim"},
        "never squash commits",
    )
    before = snapshot(user.home)
    assert "+- Ready" in user.run("sync-rules", "--dry-run").stdout
    assert snapshot(user.home) == before
    result = user.json("sync-rules")
    assert rule_texts(result["promoted"]) == ["Ready"]
    assert set(rule_texts(result["held_back"])) == {"Guess", "never squash commits"}
    assert str(user.claude_md) in result["files"]
    assert user.json("sync-rules")["files"] == []


def test_opposite_rules_are_both_rendered_until_one_is_named_the_successor(user):
    tabs, spaces = user.rule("use tabs, not spaces"), user.rule("use spaces, not tabs")
    assert sorted(block_of(user.claude_md)) == ["use spaces, not tabs", "use tabs, not spaces"]
    user.run("supersede", tabs, spaces)
    assert block_of(user.claude_md) == ["use spaces, not tabs"]


def test_a_pattern_is_promoted_once(user):
    demoted, forgotten, deleted = user.seed("Sign tags", "Pin versions", "Write docs")
    user.run("sync-rules")
    user.run("demote", demoted)
    user.run("forget", forgotten)
    edit_json(user.rules_file, lambda document: document.update(rules=[]))
    user.add("Write docs")
    assert user.json("sync-rules")["promoted"] == []
    assert block_of(user.claude_md) == []
    user.run("promote", deleted)
    assert block_of(user.claude_md) == ["Write docs"]
