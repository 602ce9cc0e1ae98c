"""What the user and the model are told is true, and said once."""

import re

import pytest
from support import ROOT

PNPM = "Use pnpm instead of npm"
PAUSE_NPM = ("--guard-mode", "pause", "--guard-command", "npm")


@pytest.fixture(autouse=True)
def shop(user):
    return user.repository()


@pytest.mark.parametrize("options, place", [((), "this project"), (("--global",), "every project")])
def test_the_learned_line_says_where_it_holds_and_what_is_paused(user, options, place):
    session = user.session("no, pnpm")
    session.save(PNPM, "no, pnpm", *PAUSE_NPM, *options)
    assert session.hook()["systemMessage"].startswith(
        f'Learned: "{PNPM}" for {place}. Pauses Claude before running `npm`.'
    )


def test_a_save_names_what_it_retired(user):
    user.add("Keep orders in MySQL")
    assert "Keep orders in MySQL" in user.run("add-pattern", "Keep orders in Postgres", "--supersedes", "MySQL").stdout


@pytest.mark.parametrize(
    "command, is_rejected, matches", [("npm i", False, True), ("ls", False, None), ("yarn add x", True, False)]
)
def test_a_guard_is_said_to_miss_only_a_call_that_the_user_stopped(user, command, is_rejected, matches):
    session = user.session("add lodash", on=-0.01)
    output = "The user doesn't want to proceed with this tool use." if is_rejected else "ok"
    session.call("Bash", {"command": command}, output, failed=is_rejected).say("no, pnpm")
    assert session.save(PNPM, "no, pnpm", *PAUSE_NPM)["backtest"]["matches_corrected_call"] is matches


def test_a_note_is_not_recalled_in_the_session_that_saved_it(user):
    lesson, prompt = "Run kubectl against the staging cluster", "check the staging cluster with kubectl"
    session = user.session(lesson)
    session.save(lesson, lesson)
    assert "additionalContext" not in session.hook("UserPromptSubmit", prompt=prompt)
    assert lesson in user.context("UserPromptSubmit", session="another", prompt=prompt)


def test_sessions_whose_corrections_were_saved_are_not_nagged_about(user):
    for number in range(10):
        session = user.session("add a page", f"no more widget{number}")
        session.save(f"No widget{number}", f"no more widget{number}")
        session.hook()
    assert "systemMessage" not in user.hook("SessionStart", source="startup")
    assert user.json("status")["waiting"]["sessions"] == 0
    for number in range(10):
        user.session(f"add page {number}").hook()
    assert "10 sessions may hold lessons" in user.hook("SessionStart", source="startup")["systemMessage"]


@pytest.mark.parametrize(
    "said, task", [(["hi"], None), (["hi there", "Move the cart to Redis"], "Move the cart to Redis")]
)
def test_the_last_session_is_named_by_its_task(user, said, task):
    user.session(*said).hook("SessionEnd")
    assert re.findall(r"Last session .*\): (.*)", user.brief()) == ([task] if task else [])


def test_a_forgotten_correction_is_not_the_last_sessions_task(user):
    session = user.session("stop using emojis in commits")
    user.run("forget", session.save("No emojis", "stop using emojis")["pattern"]["id"])
    session.hook("SessionEnd")
    assert "emojis" not in user.brief()


def test_the_brief_marks_what_is_guarded(user):
    user.add(PNPM, *PAUSE_NPM)
    user.add("Sign tags")
    assert {f"- {PNPM} [guarded]", "- Sign tags"} <= set(user.brief().splitlines())


def test_a_repositorys_rule_is_not_called_the_users(user, teammate, shop):
    user.run("init", "--project")
    user.rule(PNPM, *PAUSE_NPM)
    teammate.cwd = shop
    told = teammate.context("SubagentStart", agent_id="a", agent_type="Explore")
    assert f"This repository's rules:\n- {PNPM}" in told and "has told you" not in told
    assert teammate.bash("npm i")["permissionDecisionReason"].startswith("Paused by this repository's rule")


def test_the_brief_the_skill_and_reflect_use_the_same_words():
    brief, skill, reflect = (
        " ".join((ROOT / name).read_text(encoding="utf-8").replace("`", "").lower().split())
        for name in ("templates/saving.md", "SKILL.md", "commands/reflect.md")
    )
    for words in (
        "the user corrects how you work, or states a preference or convention that holds beyond this task",
        "one imperative line, in their language and key words",
        "if a command or a file would show the breach",
        "if they mean every project",
        brief[brief.index("never save") :],
    ):
        assert all(words in text for text in (brief, skill, reflect)), words
