import json
import re

import pytest
from helpers.learning import NOT_BARE_ORDERS, PAUSE_NPM, PNPM
from helpers.rules import USE_NPM, USE_PNPM, review, runs, shared_with_an_exception
from support import block_of, snapshot


def test_the_brief_counts_only_what_holds_among_what_it_leaves_out(user):
    shop = user.repository()
    user.seed(*(f"Keep part {number} of the shop tidy" for number in range(400)))
    excepted = user.seed({"pattern": "Never deploy", "occurrences": 1})
    user.seed(
        {"pattern": "Deploy at will", "exception_to": excepted[0], "project": str(shop)},
        {"pattern": "Ended", "until": "2020-01-01", "occurrences": 1},
        {"pattern": "Secret", "private": True, "occurrences": 1},
        {"pattern": "Elsewhere", "project": "/elsewhere", "occurrences": 1},
    )
    brief = user.brief()
    told = brief.count("- Keep part") + brief.count("- Deploy at will")
    assert f"Left out for size: {401 - told} notes." in brief


def test_the_brief_says_that_a_rule_holds_where_its_shared_exception_is_muted(user):
    _, exception = shared_with_an_exception(user)
    user.run("mute", exception)
    assert not runs(user, "npm i", "legacy")
    assert f'{USE_PNPM} (it holds, also where "{USE_NPM}" is muted)' in user.brief()


@pytest.mark.parametrize("pattern", [None, {}, {"shared_with": "team"}, {"active": False}, {"project": "/elsewhere"}])
def test_a_rule_that_the_block_leaves_out_is_in_the_brief_whatever_its_pattern_says(user, pattern):
    user.repository(opt_in=True)
    user.run("config", "max_rules_in_claude_md", "0", "--project")
    review(user, lambda rules: rules.append({"id": "b" * 32, "rule": "Sign tags", "left_out": "overflow"}))
    if pattern is not None:
        user.seed({"id": "b" * 32, "pattern": "Sign tags"} | pattern)
    assert user.brief().count("- Sign tags") == 1


def test_a_subagent_gets_what_its_instruction_files_lack(user):
    user.repository()
    user.rule("Round invoices half up", "--global")
    user.rule("A private rule of this project", "--project")
    general = user.context("SubagentStart", agent_id="a", agent_type="general-purpose")
    assert "A private rule" in general
    assert "Round invoices" not in general
    assert "Round invoices" in user.context("SubagentStart", agent_id="b", agent_type="Explore")


def test_long_output_is_cut_at_whole_items_and_says_so(user):
    shop = user.repository()
    user.seed(
        *(
            {"pattern": f"规则{chr(0x4E00 + number)} " + "很长" * 60 + "END", "project": str(shop), "paths": ["*.md"]}
            for number in range(120)
        )
    )
    user.run("sync-rules")
    for text, limit in (
        (user.context("SessionStart", source="startup"), 8800),
        (user.write("a.md", session="s2")["additionalContext"], 10_000),
    ):
        shown = text.count("END")
        assert len(text.encode()) <= limit
        assert shown == text.count("规则") > 0
        assert f"size: {120 - shown} " in text


def test_a_fresh_clone_works_at_once(user, teammate):
    shop = user.repository(opt_in=True)
    rule = {"rule": "Never force push", "guard": {"mode": "deny", "command": "git push -f"}}
    (shop / ".claude/memory/rules/rules.json").write_text(json.dumps({"rules": [rule]}))
    teammate.cwd, before = shop, snapshot(shop)
    assert "Never force push" in teammate.context("SessionStart", source="startup")
    assert teammate.bash("git push -f")["permissionDecision"] == "deny"
    assert teammate.found("force") == ["Never force push"]
    assert snapshot(shop) == before


@pytest.mark.parametrize("prompt", NOT_BARE_ORDERS[:2])
def test_the_next_brief_does_not_repeat_an_order_as_the_last_task(user, shop, prompt):
    user.session(prompt).hook("SessionEnd")
    assert "push" not in user.brief()


def test_the_brief_carries_a_cold_rule(user, shop):
    user.rule("Reply in British English", "--global")
    user.on_day(39)
    user.run("sync-rules")
    assert block_of(user.claude_md) == []
    assert "British English" in user.brief()


def test_ninety_notes_fit(user, shop):
    user.session("Earlier work on the cart").hook("SessionEnd")
    user.seed(
        *(
            f"Note {number}: keep the module for area {number} small, and its public names documented"
            for number in range(90)
        )
    )
    assert user.brief().count("- Note ") == 90


def test_past_the_budget_the_order_is_pinned_lately_local_and_most_said(user, shop):
    old = {"last_seen": "2029-01-01T00:00:00Z"}
    user.seed(
        {"pattern": "Fifth", **old},
        {"pattern": "Fourth", "occurrences": 9, **old},
        {"pattern": "Third", "project": str(shop), **old},
        {"pattern": "Second", "occurrences": 1},
        {"pattern": "First", "pinned": True, **old},
        *({"pattern": f"Filler {number} of many, too many to fit", "occurrences": 1, **old} for number in range(400)),
    )
    lines = [line for line in user.brief().splitlines() if line.startswith("- ")]
    assert lines[:5] == ["- First", "- Second", "- Third", "- Fourth", "- Fifth"]
    assert f"Left out for size: {405 - len(lines)} notes" in user.brief()


@pytest.mark.parametrize(
    "said, task", [(["hi"], None), (["hi there", "Move the cart to Redis"], "Move the cart to Redis")]
)
def test_the_last_session_is_named_by_its_task(user, shop, said, task):
    user.session(*said).hook("SessionEnd")
    assert re.findall(r"Last session .*\): (.*)", user.brief()) == ([task] if task else [])


def test_a_forgotten_correction_is_not_the_last_sessions_task(user, shop):
    session = user.session("stop using emojis in commits")
    user.run("forget", session.save("No emojis", "stop using emojis")["pattern"]["id"])
    session.hook("SessionEnd")
    assert "emojis" not in user.brief()


def test_the_brief_marks_what_is_guarded(user, shop):
    user.add(PNPM, *PAUSE_NPM)
    user.add("Sign tags")
    assert {f"- {PNPM} [guarded]", "- Sign tags"} <= set(user.brief().splitlines())


def test_a_repositorys_rule_is_not_called_the_users(user, teammate, shop):
    user.run("init", "--project")
    user.rule(PNPM, *PAUSE_NPM)
    teammate.cwd = shop
    told = teammate.context("SubagentStart", agent_id="a", agent_type="Explore")
    assert f"This repository's rules:\n- {PNPM}" in told
    assert "has told you" not in told
    assert teammate.bash("npm i")["permissionDecisionReason"].startswith("Paused by this repository's rule")


def test_the_brief_does_not_repeat_an_escaped_rule(user):
    user.rule("Never print @.env in logs")
    assert "Never print" not in user.brief()


def test_the_brief_has_what_the_client_will_not_load(user, team_shop):
    user.rule("Sign tags")
    user.rule("Reply briefly", "--global")

    def told(**fields):
        text = (
            user.context("SubagentStart", agent_id="a", **fields)
            if "agent_type" in fields
            else user.context("SessionStart", source="startup", **fields)
        )
        return [rule for rule in ("Sign tags", "Reply briefly") if rule in text]

    agents = team_shop / ".claude/agents"
    agents.mkdir()
    (agents / "a.md").write_bytes(b"\xef\xbb\xbf---\r\nname: lean\r\nomitClaudeMd: true\r\n---\r\nWork.\r\n")
    (agents / "b.md").write_text("---\nname: full\n---\nomitClaudeMd: true\n")
    both = ["Sign tags", "Reply briefly"]
    assert told() == told(agent_type="full") == told(agent_type="general-purpose") == []
    assert told(agent_type="lean") == told(agent_type="plugin:unknown") == both
    assert told(env={"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}) == both
    for excluded in ("**/shop/CLAUDE.md", (team_shop / "CLAUDE.md").as_posix()):
        (team_shop / ".claude/settings.local.json").write_text(json.dumps({"claudeMdExcludes": [excluded]}))
        assert told() == ["Sign tags"]


@pytest.mark.parametrize(
    "name, header, is_briefed",
    [("notes.md", "", False), (".claude/rules/a.md", "", False), (".claude/rules/a.md", "---\npaths: a\n---\n", True)],
)
def test_the_brief_leaves_out_what_the_client_loads(user, team_shop, name, header, is_briefed):
    (team_shop / ".claude/rules").mkdir()
    (team_shop / "CLAUDE.md").write_text("See @notes.md\n")
    (team_shop / name).write_text(f"{header}- Sign tags\n")
    user.add("Sign tags")
    assert ("Sign tags" in user.brief()) == is_briefed
