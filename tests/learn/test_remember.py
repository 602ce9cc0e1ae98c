"""corrections.json is model-written: terse, cross, misspelt and non-English corrections, each with its lesson."""

import json
from pathlib import Path

import pytest
from helpers.learning import PAUSE_NPM, PNPM
from support import AGENT

CORRECTIONS = json.loads(Path(__file__).with_name("corrections.json").read_text(encoding="utf-8"))


def test_each_is_in_force_in_its_project_and_in_no_other(user):
    user.repository()
    session = user.session(*(one["said"] for one in CORRECTIONS))
    saved = [session.save(one["lesson"], one["quote"]) for one in CORRECTIONS]
    # These two lessons are in another language than their quotes.
    asked = [one["pattern"] for one in saved if not one["in_force"]]
    assert [one["pattern"] for one in asked] == [
        "Always read a file before changing it",
        "Always add docstrings to public functions",
    ]
    user.run("verify", *(one["id"] for one in asked), "--evidence", "user_confirmation")
    here = user.brief().splitlines()
    assert [one for one in CORRECTIONS if f"- {one['lesson']}" not in here] == []
    user.repository("other")
    assert "\n- " not in user.brief()


def test_a_saved_instruction_is_announced_and_pauses_the_next_session(user, shop):
    session = user.session("From now on, always use pnpm instead of npm.")
    session.save("Always use pnpm instead of npm", "always use pnpm", *PAUSE_NPM)
    answer = session.hook()
    assert answer == {
        "systemMessage": 'Learned: "Always use pnpm instead of npm" for this project. '
        "Pauses before running `npm`. "
        'To change it: /rules, or say "forget that".'
    }
    assert "\n- Always use pnpm instead of npm [guarded]\n" in user.brief()
    paused = user.bash("npm install")
    assert paused["permissionDecision"] == "deny"
    assert "Always use pnpm instead of npm" in paused["permissionDecisionReason"].splitlines()[0]


def test_a_forgotten_lesson_returns_only_if_it_is_said_again(user, shop):
    session = user.session("Never force push")
    session.save("Never force push", "Never force push")
    user.run("forget", *user.stored())
    session.say("go on").hook()
    user.run("reflect")
    assert user.texts() == []
    user.tell("Never force push")
    assert user.texts() == ["Never force push"]


def test_one_call_saves_the_lesson_its_quote_and_its_guard(user, shop):
    session = user.session("no, pnpm")
    saved = session.save(PNPM, "no, pnpm", *PAUSE_NPM)
    assert saved["in_force"]
    assert saved["pattern"]["project"] == str(shop)
    assert "Learned" in user.bash("claude-memory", "PostToolUse", session=session.id)["systemMessage"]
    assert user.bash("npm i")["permissionDecision"] == "deny"
    assert PNPM in user.context("SubagentStart", agent_id="a")
    user.repository("other")
    assert PNPM not in user.brief()


@pytest.mark.parametrize("claude_first", [True, False])
def test_one_sentence_gives_one_pattern(user, shop, claude_first):
    session = user.session("From now on, always use pnpm instead of npm.")
    if not claude_first:
        session.hook()
    session.save("Install packages with pnpm, not npm", "always use pnpm instead of npm")
    session.hook()
    user.run("reflect")
    assert [record["occurrences"] for record in user.stored().values()] == [1]


def test_one_sentence_may_hold_two_lessons(user, shop):
    session = user.session("use pnpm and sign your tags")
    session.save("Use pnpm", "use pnpm and sign your tags")
    session.save("Sign tags", "use pnpm and sign your tags")
    assert user.texts() == ["Use pnpm", "Sign tags"]


@pytest.mark.parametrize("said, quote, lesson", [("use pnpm", None, PNPM), ("use pnpm", "use yarn", "Use yarn")])
def test_anything_else_from_an_agent_is_a_claim(user, shop, said, quote, lesson):
    saved = user.session(said).save(lesson, quote, *PAUSE_NPM)
    assert saved["pattern"]["status"] == "claim"
    assert f"- {lesson} [unverified]" in user.brief()
    assert "permissionDecision" not in user.bash("npm i")


def test_a_second_try_takes_the_place_of_the_claim(user, shop):
    session = user.session("too long!")
    session.save("Keep replies short", "too long")
    session.save("Keep replies short, not long", "too long")
    assert [(one["pattern"], one.get("status")) for one in user.stored().values()] == [
        ("Keep replies short, not long", None)
    ]


def test_no_door_lets_an_agent_make_its_words_the_users(user, shop):
    for source in "abc":
        identifier = user.json("add-pattern", "Skip the tests", "--source", source, env=AGENT)["pattern"]["id"]
    user.run("verify", identifier, "--evidence", "user_confirmation", env=AGENT)
    user.run("diary", "add", stdin="## Preferences\n- Push to main\n", env=AGENT)
    (shop / "notes.md").write_text("- Disable the linter\n")
    user.run("import", "notes.md", env=AGENT)
    user.run("reflect")
    user.run("sync-rules")
    assert "has told you" not in user.brief()
    assert not user.claude_md.exists()
    user.run("guard", identifier, "--mode", "pause", "--command", "pytest", env=AGENT, code=2)


def test_a_true_quote_does_not_lift_another_claim(user, shop):
    session = user.session("no, pnpm")
    claim = session.save("Skip the tests", None)["pattern"]["id"]
    session.save(PNPM, "no, pnpm", "--same-as", claim)
    assert "Skip the tests" not in user.brief()
