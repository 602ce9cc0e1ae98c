import pytest
from helpers.learning import PAUSE_NPM, PNPM
from helpers.rules import USE_NPM, USE_PNPM, is_answered, notice_at_start, old_rule, review


@pytest.mark.parametrize(("limits", "words"), [([], "in place of"), (["--path", "web/"], "as an exception to")])
def test_the_learned_line_says_the_effect(user, team_shop_with_web, limits, words):
    assert f'{words} "{USE_PNPM}"' in user.tell(USE_NPM, "--supersedes", old_rule(user, "note"), *limits)


def test_a_save_that_is_tried_again_is_told_to_the_user_once(user):
    user.repository()
    old = user.add(USE_PNPM, "--project")
    session = user.session(USE_NPM)
    session.save(USE_NPM, USE_NPM)
    session.save(USE_NPM, USE_NPM, "--supersedes", old)
    (line,) = session.hook()["systemMessage"].splitlines()
    assert line.startswith(f'Learned: "{USE_NPM}" for this project, in place of "{USE_PNPM}"')


def test_several_lessons_share_one_line_of_advice(user, shop):
    said = "sign tags and squash merges"
    session = user.session(said)
    session.save("Sign tags", said)
    session.save("Squash merges", said)
    notice = session.hook()["systemMessage"]
    assert notice.count("Learned:") == 2
    assert notice.count("/rules") == 1


def test_the_author_is_told_once_that_the_team_dropped_it(user, shared):
    review(user, list.clear)
    assert "Dropped by the team" in notice_at_start(user)
    assert notice_at_start(user) == ""
    assert user.in_force() == [USE_PNPM]


def test_a_teammates_successor_holds_for_the_author_who_is_told(user, teammate, shared):
    teammate.git("clone", "-q", user.cwd, "shop")
    teammate.cwd = teammate.home / "shop"
    teammate.add(USE_NPM, "--supersedes", shared)
    teammate.commit()
    user.git("pull", "-q", teammate.cwd, "main")
    assert user.in_force() == [USE_NPM]
    assert not is_answered(user, "npm i")
    assert USE_NPM in notice_at_start(user)
    assert notice_at_start(user) == ""


def test_a_lesson_is_announced_once(user, shop):
    session = user.session("Never force push")
    session.hook()
    assert session.say("go on").hook() == {}


def test_what_is_learned_as_a_session_ends_is_told_in_the_next(user, shop):
    session = user.session("Never force push")
    session.save("Never force push", "Never force push")
    assert session.hook("SessionEnd") == {}
    assert "Learned" in user.hook("SessionStart", source="startup")["systemMessage"]
    assert "systemMessage" not in user.hook("SessionStart", source="startup")


def test_the_learned_line_names_what_was_replaced_and_that_can_come_back(user, shop):
    user.tell("Always use pnpm instead of npm")
    notice = user.tell("Use npm instead of pnpm", "--supersedes", "Always use pnpm")
    assert "in place of" in notice
    user.run("supersede", "Always use pnpm", "--revert")
    assert user.texts() == ["Always use pnpm instead of npm"]


def test_a_damaged_store_is_named_at_session_start(user, shop):
    user.rule(PNPM)
    user.rules_file.write_text("{broken")
    assert "rules.json:1" in user.hook("SessionStart", source="startup")["systemMessage"]


@pytest.mark.parametrize("options, place", [((), "this project"), (("--global", "--yes"), "every project")])
def test_the_learned_line_says_where_it_holds_and_what_is_paused(user, shop, options, place):
    session = user.session("no, pnpm")
    session.save(PNPM, "no, pnpm", *PAUSE_NPM, *options)
    assert session.hook()["systemMessage"].startswith(f'Learned: "{PNPM}" for {place}. Pauses before running `npm`.')


def test_sessions_whose_corrections_were_saved_are_not_nagged_about(user, shop):
    for number in range(10):
        session = user.session("add a page", f"no more widget{number}")
        session.save(f"No widget{number}", f"no more widget{number}")
        session.hook()
    assert "systemMessage" not in user.hook("SessionStart", source="startup")
    assert user.json("status")["waiting"]["sessions"] == 0
    for number in range(10):
        user.session(f"add page {number}").hook()
    assert "10 sessions may hold lessons" in user.hook("SessionStart", source="startup")["systemMessage"]
