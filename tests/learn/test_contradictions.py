import pytest
from helpers.rules import BANS_NPM, USE_NPM, USE_PNPM, said


def test_a_rule_for_one_package_does_not_replace_that_of_another(user):
    shop = user.repository()
    for name, tool in (("api", "pnpm"), ("web", "npm")):
        user.cwd = shop / name
        user.cwd.mkdir()
        prompt = f"From now on, use {tool}"
        answer = user.session(prompt).save(f"Use {tool}", prompt)
    assert [other["pattern"] for other in answer["conflicts"]] == ["Use pnpm"]
    assert user.in_force() == ["Use pnpm"]


def test_rules_for_separate_folders_raise_no_question(user):
    user.repository()
    said(user, USE_PNPM, "--path", "api/")
    assert said(user, USE_NPM, "--path", "web/")["in_force"]


@pytest.mark.parametrize(("answer", "holding"), [("--supersedes", [USE_NPM]), ("--alongside", [USE_NPM, USE_PNPM])])
def test_an_agents_save_waits_for_one_of_two_answers(user, answer, holding):
    user.repository()
    old = said(user, USE_PNPM)["pattern"]["id"]
    session = user.session(USE_NPM)
    printed = user.run("add-pattern", USE_NPM, "--quote", USE_NPM, env=session.env).stdout
    assert f"{answer} {old[:8]}" in printed
    assert user.in_force() == [USE_PNPM]
    assert USE_NPM not in user.brief()
    session.save(USE_NPM, USE_NPM, answer, old[:8])
    assert user.in_force() == holding
    assert user.json("status")["questions"] == []
    assert user.json("drift")["findings"] == []


def test_a_guard_that_stops_what_the_new_rule_names_raises_the_question(user):
    user.repository()
    old = user.add("Keep the lock file tidy", "--project", *BANS_NPM)
    answer = said(user, "Install the docs' tools with npm")
    assert [other["id"] for other in answer["conflicts"]] == [old]


def test_in_a_script_both_hold_and_status_asks(user):
    user.repository()
    old, new = (user.add(text, "--project") for text in (USE_PNPM, USE_NPM))
    assert user.in_force() == [USE_NPM, USE_PNPM]
    assert len(user.json("status")["questions"]) == 1
    user.run("edit", new, "--alongside", old)
    assert user.json("status")["questions"] == []


@pytest.mark.parametrize(
    ("typed", "holding"), [("y\n", [USE_NPM]), ("n\ny\n", [USE_NPM, USE_PNPM]), ("n\nn\n", [USE_PNPM])]
)
def test_a_person_at_a_terminal_is_asked(user, typed, holding):
    user.repository()
    user.add(USE_PNPM, "--project")
    assert "It may contradict" in user.at_terminal("add-pattern", USE_NPM, "--project", typed=typed)
    assert user.in_force() == holding
    assert user.json("status")["questions"] == []


def test_one_rule_can_answer_two_questions(user):
    user.repository()
    first, second = user.add(USE_PNPM, "--project"), user.add("Never use npm", "--project")
    said(user, USE_NPM, "--supersedes", first, "--supersedes", second)
    assert user.in_force() == [USE_NPM]
