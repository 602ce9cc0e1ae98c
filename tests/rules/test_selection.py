import pytest
from helpers.rules import rule_texts
from support import block_of, day

from claude_memory.rules import render
from claude_memory.rules.rules_file import DEFAULT_SETTINGS

USUAL = {"confidence": 0.9, "occurrences": 5, "last_seen": day(0), "promoted_at": day(0)}
RULES = {
    "lowest_confidence": USUAL | {"rule": "Sign tags", "confidence": 0.7, "occurrences": 9},
    "least_recently_seen": USUAL | {"rule": "Pin versions", "last_seen": day(-5)},
    "fewest_occurrences": USUAL | {"rule": "Quote paths", "occurrences": 1},
    "oldest": USUAL | {"rule": "Keep commits small", "promoted_at": day(-5)},
}
FULL = DEFAULT_SETTINGS | {"max_rules_in_claude_md": 3}


def test_order_and_caps(user):
    user.seed({"pattern": "Warm one", "confidence": 1}, {"pattern": "Pinned one", "confidence": 0.7, "pinned": True})
    user.run("sync-rules")
    user.on_day(10)
    user.seed({"pattern": "Hot low", "confidence": 0.75}, {"pattern": "Hot high", "confidence": 0.9})
    user.run("sync-rules")
    assert block_of(user.claude_md) == ["Pinned one", "Hot high", "Hot low", "Warm one"]
    assert rule_texts(user.json("config", "max_rules_in_claude_md", "3")["left"]) == ["Warm one"]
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
    assert rule_texts(user.json("curate")["left"]) == ["Sign release tags"]
    assert block_of(user.claude_md) == []
    assert "Sign release tags" in user.context("UserPromptSubmit", prompt="how do I sign the release tags?")
    assert rule_texts(user.json("curate")["entered"]) == ["Sign release tags"]


@pytest.mark.parametrize("sort_by", ["confidence", "occurrences"])
@pytest.mark.parametrize("strategy", RULES)
def test_prune_strategy_chooses_who_leaves(strategy, sort_by):
    staying = render.ids_that_fit_in_block(RULES, FULL | {"prune_strategy": strategy, "sort_by": sort_by})
    assert RULES.keys() - staying == {strategy}


def test_a_released_file_keeps_its_block():
    rules = RULES | {"fewest_occurrences": RULES["fewest_occurrences"] | {"left_out": "overflow"}}
    staying = render.ids_that_fit_in_block(rules, FULL | {"sort_by": "occurrences"})
    assert staying == ["lowest_confidence", "least_recently_seen", "oldest"]
