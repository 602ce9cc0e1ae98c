import json

from support import block_of, day, edit_json, snapshot


def names(moves):
    return [move["rule"] for move in moves]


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
    assert names(result["promoted"]) == ["Ready"]
    assert set(names(result["held_back"])) == {"Guess", "never squash commits"}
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


def test_order_and_caps(user):
    user.seed({"pattern": "Warm one", "confidence": 1}, {"pattern": "Pinned one", "confidence": 0.7, "pinned": True})
    user.run("sync-rules")
    user.on_day(10)
    user.seed({"pattern": "Hot low", "confidence": 0.75}, {"pattern": "Hot high", "confidence": 0.9})
    user.run("sync-rules")
    assert block_of(user.claude_md) == ["Pinned one", "Hot high", "Hot low", "Warm one"]
    assert names(user.json("config", "max_rules_in_claude_md", "3")["left"]) == ["Warm one"]
    user.run("config", "max_chars_in_claude_md", "43")
    assert block_of(user.claude_md) == ["Pinned one", "Hot high"]


def test_a_successor_takes_the_top_place_in_a_full_block(user):
    top, *_ = user.seed(
        {"pattern": "Top", "confidence": 1}, *(f"Filler {chr(97 + number) * 3}" for number in range(24))
    )
    user.run("sync-rules")
    user.add("Correction", "--confidence", "0.1", "--supersedes", top)
    assert len(user.json("curate")["kept_out"]) == 5
    assert block_of(user.claude_md)[0] == "Correction"
    assert len(block_of(user.claude_md)) == 20


def test_a_cold_rule_leaves_by_name_and_returns_when_used(user):
    user.rule("Sign release tags")
    user.on_day(90)
    assert names(user.json("curate")["left"]) == ["Sign release tags"]
    assert block_of(user.claude_md) == []
    assert "Sign release tags" in user.context("UserPromptSubmit", prompt="how do I sign the release tags?")
    assert names(user.json("curate")["entered"]) == ["Sign release tags"]


def test_temporary_patterns_fade_and_decisions_do_not(user):
    user.seed(
        {"pattern": "Skip e2e", "tags": ["temporary"]},
        {"pattern": "Try Bun", "tags": ["experimental"], "kind": "decision"},
    )
    user.run("sync-rules")
    user.on_day(15)
    assert [one["confidence"] for one in user.json("list-patterns")["patterns"]] == [0.4, 0.8]
    user.on_day(20)
    user.run("curate")
    assert block_of(user.claude_md) == ["Try Bun"]


def test_an_older_rules_file_opens_as_it_is(user):
    (identifier,) = user.seed("use conventional commit format")
    user.rules_file.parent.mkdir()
    rule = {
        "id": identifier,
        "category": "git",
        "rule": "use conventional commit format",
        "confidence": 0.85,
        "occurrences": 5,
        "promoted_at": day(0),
        "x": 1,
    }
    user.rules_file.write_text(json.dumps({"rules": [rule], "note": "mine"}))
    user.rule("Sign tags")
    document = json.loads(user.rules_file.read_text())
    assert rule in document["rules"]
    assert document["note"] == "mine"


def test_a_pattern_from_two_projects_is_offered_for_all(user):
    for name in ("one", "two"):
        user.repository(name)
        user.add("Sign tags", "--project")
    (offer,) = user.json("curate")["decisions"]
    user.shell("sh", "-c", offer["fix"])
    assert block_of(user.claude_md) == user.texts() == ["Sign tags"]


def test_a_lesson_for_a_stack_reaches_only_that_stack(user):
    user.rule("Squash Django migrations", "--kind", "lesson", "--tag", "django")
    assert not user.claude_md.exists()
    (user.repository("node") / "package.json").write_text("{}")
    assert not user.context("UserPromptSubmit", prompt="squash the migrations")
    (user.repository("site") / "requirements.txt").write_text("Django==5.0\n")
    assert "Django" in user.context("UserPromptSubmit", prompt="squash the migrations")
