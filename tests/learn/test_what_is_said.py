"""What the user and the model are told is true, and said once."""

import re

import pytest
import typer
from support import AGENT, ROOT

from claude_memory.cli import app
from claude_memory.hooks import questions

PNPM = "Use pnpm instead of npm"
PAUSE_NPM = ("--guard-mode", "pause", "--guard-command", "npm")


@pytest.fixture(autouse=True)
def shop(user):
    return user.repository()


@pytest.mark.parametrize("options, place", [((), "this project"), (("--global", "--yes"), "every project")])
def test_the_learned_line_says_where_it_holds_and_what_is_paused(user, options, place):
    session = user.session("no, pnpm")
    session.save(PNPM, "no, pnpm", *PAUSE_NPM, *options)
    assert session.hook()["systemMessage"].startswith(f'Learned: "{PNPM}" for {place}. Pauses before running `npm`.')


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
    assert f"This repository's rules:\n- {PNPM}" in told
    assert "has told you" not in told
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


def test_people_are_shown_a_guards_example_and_not_its_expression(user):
    session = user.session("never use the any type")
    guard = ["--guard-mode", "pause", "--guard-path", "*.ts", "--guard-content", r":\s*any\b"]
    tests = ["--guard-stops", "let a: any", "--guard-allows", "let a: anything"]
    saved = session.save("Never use the any type", "never use the any type", *guard, *tests)
    for shown in (session.hook()["systemMessage"], user.run("rules").stdout):
        assert "Pauses before writing to `*.ts` in cases such as `let a: any`." in shown
        assert r"\s" not in shown
    assert r":\s*any\b" in user.run("show", saved["pattern"]["id"]).stdout


def test_with_capture_off_a_save_is_not_told_to_quote_again(user):
    user.run("config", "hooks_off", "capture")
    env = AGENT | {"CLAUDE_CODE_SESSION_ID": user.session("no, pnpm").id}
    warning = user.run("add-pattern", PNPM, "--quote", "no, pnpm", env=env).stderr
    assert "claude-memory verify" in warning
    assert "--quote" not in warning


@pytest.mark.parametrize("rest", ["--help", "--help-all", "forget --help", "sync-store --help"])
def test_asking_for_help_needs_no_permission(user, rest):
    assert user.bash(f"claude-memory {rest}")["permissionDecision"] == "allow"
    assert "Usage" in user.run(*rest.split()).stdout


@pytest.mark.parametrize("rest", ["forget -- --help", "edit 1234 --text --help", "forget 1234 --help-all", "-x --help"])
def test_help_as_a_value_is_not_approved(user, rest):
    assert "permissionDecision" not in user.bash(f"claude-memory {rest}")


def test_the_hook_knows_which_options_of_a_save_take_no_value():
    commands = typer.main.get_command(app.build_typer_app()).commands
    options = [one for name in ("add-pattern", "verify") for one in commands[name].params]
    flags = {name for one in options if getattr(one, "is_flag", False) for name in one.opts}
    assert flags | {"--", "--help", "--help-all"} == set(questions.OPTIONS_WITHOUT_VALUE)
