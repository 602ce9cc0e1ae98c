import json
from datetime import date

import pytest
from helpers.rules import (
    RULES,
    USE_NPM,
    USE_PNPM,
    is_answered,
    is_stopped_in_new_session,
    listed_rules,
    notice_at_start,
    review,
    runs,
    said,
)
from support import AGENT, IS_WINDOWS, block_of, edit_json

from claude_memory.core import holding
from claude_memory.core.models import Pattern

ORDINARY = {"id": "a", "pattern": "Sign tags", "active": True, "confidence": 0.5}
# Values that turn a pattern off, for the fields that can. Every other field is tried with a word.
ADVERSE = {"until": "2020-01-01", "muted": {"shop": [{}]}, "kind": "todo", "status": "claim", "active": False}


@pytest.mark.parametrize("field", sorted(Pattern.__annotations__.keys() - {"id", "project"}))
def test_an_unconditional_pattern_is_in_force(field):
    """The index spares the brief from reading patterns that `evaluate_rules` would only find in force."""
    pattern = ORDINARY | {field: ADVERSE.get(field, ["other"])}
    place = holding.Place(["shop"], fits_tags=lambda record: False)
    (memory,) = holding.evaluate_rules(holding.StoredRecords({"a": pattern}), place, date(2030, 3, 1)).values()
    assert memory.is_in_force or not holding.is_unconditional(pattern)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Benchmark before optimizing", "Also benchmark after optimizing"),
        ("Write release notes in English", "Write release notes in Japanese too"),
        ("Always indent with tabs", "Never indent with tabs"),
        (USE_PNPM, USE_NPM),
    ],
)
def test_no_wording_takes_a_rule_out_of_force(user, first, second):
    user.repository()
    said(user, first)
    answer = said(user, second)
    assert first in user.in_force()
    assert answer["in_force"] != bool(answer["conflicts"])


def test_exceptions_in_a_circle_turn_nothing_off(user):
    shop = user.repository()
    links = (("first", "second"), ("second", "first"))
    user.seed(*({"id": own, "pattern": own, "exception_to": other, "project": str(shop)} for own, other in links))
    assert user.in_force() == ["first", "second"]


def test_a_checked_in_exception_does_not_reach_a_personal_rule(user):
    mine = user.add(USE_PNPM, "--global", "--guard-command", "npm", "--guard-mode", "deny")
    shop = user.repository(opt_in=True)
    theirs = [{"rule": USE_NPM, "exception_to": mine}, {"rule": "Anything goes", "supersedes": [mine]}]
    edit_json(shop / RULES, lambda document: document["rules"].extend(theirs))
    assert not runs(user, "npm i")


def test_a_reversed_rule_holds_for_its_author(user, shared):
    review(user, lambda rules: rules[0].update(rule=USE_NPM, guard={"mode": "pause", "command": "pnpm"}))
    assert user.in_force() == [USE_NPM]
    assert [is_answered(user, command) for command in ("npm i", "pnpm i")] == [False, True]


def test_a_narrowed_guard_holds_for_its_author(user, shared):
    review(user, lambda rules: rules[0]["guard"].update(command="npm install"))
    assert [is_answered(user, command) for command in ("npm view x", "npm install")] == [False, True]


def test_a_rule_that_lost_its_temporary_tag_does_not_fade(user, shared):
    review(user, lambda rules: rules[0].pop("tags"))
    user.on_day(400)
    user.run("curate")
    assert block_of(user.cwd / "CLAUDE.md") == [USE_PNPM]


def test_on_a_branch_without_the_rule_the_authors_pattern_holds(user, shared):
    user.git("switch", "-qc", "older", "HEAD~")
    assert user.in_force() == [USE_PNPM]
    assert notice_at_start(user) == ""


def test_a_private_successor_takes_no_rules_place_and_is_not_quoted(user, shared):
    user.git("switch", "-qc", "feature")
    successor = user.add("Install through the bastion", "--supersedes", shared)
    user.run("demote", successor)
    user.run("edit", successor, "--private")
    user.commit()
    user.git("switch", "-q", "-")
    assert user.in_force() == [USE_PNPM]
    assert "bastion" not in user.brief() + user.run("rules", env=AGENT).stdout


@pytest.mark.parametrize("mode", ["pause", "deny"])
def test_after_its_last_day_it_is_off_and_status_says_so_once(user, shop_with_folders, mode):
    user.add("No deploys", "--until", "Monday", "--guard-mode", mode, "--guard-command", "deploy")
    user.on_day(3)
    assert is_stopped_in_new_session(user, "deploy")
    assert "- No deploys (until 2030-03-04) [guarded]" in user.brief()
    assert is_stopped_in_new_session(user, "deploy")
    user.env["TZ"] = "LINT-14"
    if IS_WINDOWS:  # which takes its zone from the system alone
        user.on_day(4)
    assert not is_stopped_in_new_session(user, "deploy")
    assert listed_rules(user) == []
    assert "No deploys" in user.hook("SessionStart", source="startup")["systemMessage"]
    assert "No deploys" not in json.dumps(user.hook("SessionStart", source="startup", session="later"))
    assert ["Ended" in user.run("status").stdout for _ in range(2)] == [True, False]


def test_a_faded_pattern_stops_no_call(user, shop_with_folders):
    user.add("No deploys", "--tag", "temporary", "--guard-mode", "deny", "--guard-command", "deploy")
    user.on_day(7)
    assert is_stopped_in_new_session(user, "deploy")
    user.on_day(31)
    assert not is_stopped_in_new_session(user, "deploy")
