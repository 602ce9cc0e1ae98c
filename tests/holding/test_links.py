"""Only a named link makes one rule give way to another. Wording raises a question, and decides nothing."""

import pytest
from support import block_of, day, edit_json

PNPM, NPM = "Use pnpm, not npm", "Use npm, not pnpm"
BANS_NPM = ("--guard-command", "npm", "--guard-mode", "pause")
BANS_DEPLOY = ("--guard-command", "make deploy", "--guard-mode", "pause")
RULES = ".claude/memory/rules/rules.json"


def said(user, text, *options):
    """The user says it in a new session, and Claude saves it. Returns the answer that Claude gets."""
    return user.session(text).save(text, text, *options)


def runs(user, command, folder=""):
    return user.bash(command, cwd=str(user.cwd / folder), session=user.session().id) == {}


@pytest.mark.parametrize("limits", [[], ["--path", "web/"], ["--until", day(3)[:10]]])
def test_an_exception_to_a_global_rule_changes_no_other_project(user, limits):
    old = user.add(PNPM, "--global", *BANS_NPM)
    blog = user.repository("blog")
    (user.repository("shop") / "web").mkdir()
    said(user, NPM, "--supersedes", old, *limits, "--yes")
    assert NPM in user.in_force()
    assert runs(user, "npm i", "web")
    user.cwd = blog
    assert user.in_force() == [PNPM]
    assert not runs(user, "npm i")


def test_a_persons_exception_is_of_this_project_too(user):
    old = user.add(PNPM, "--global")
    shop = user.repository()
    assert user.json("add-pattern", NPM, "--supersedes", old)["pattern"]["project"] == str(shop)
    assert user.in_force() == [NPM]


def test_a_global_successor_retires_a_global_rule(user):
    old = user.add(PNPM, "--global")
    user.repository()
    user.add(NPM, "--supersedes", old, "--global")
    assert user.texts() == [NPM]


def test_a_freeze_is_back_when_a_shorter_exception_ends(user):
    user.repository()
    freeze = user.add("No deploys", "--project", "--until", day(56)[:10], *BANS_DEPLOY)
    said(user, "Deploys are allowed until tomorrow", "--supersedes", freeze, "--until", day(1)[:10])
    assert runs(user, "make deploy")
    user.on_day(2)
    assert user.in_force() == ["No deploys"]
    assert not runs(user, "make deploy")


def test_a_rule_is_back_when_its_exception_is_forgotten(user):
    (user.repository() / "web").mkdir()
    old = user.add(PNPM, "--project", *BANS_NPM)
    exception = user.add(NPM, "--supersedes", old, "--path", "web/")
    assert [runs(user, "npm i", folder) for folder in ("web", "")] == [True, False]
    user.run("forget", exception)
    assert not runs(user, "npm i", "web")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Benchmark before optimizing", "Also benchmark after optimizing"),
        ("Write release notes in English", "Write release notes in Japanese too"),
        ("Always indent with tabs", "Never indent with tabs"),
        (PNPM, NPM),
    ],
)
def test_no_wording_takes_a_rule_out_of_force(user, first, second):
    user.repository()
    said(user, first)
    answer = said(user, second)
    assert first in user.in_force()
    assert answer["in_force"] != bool(answer["conflicts"])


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
    said(user, PNPM, "--path", "api/")
    assert said(user, NPM, "--path", "web/")["in_force"]


@pytest.mark.parametrize(("answer", "holding"), [("--supersedes", [NPM]), ("--alongside", [NPM, PNPM])])
def test_an_agents_save_waits_for_one_of_two_answers(user, answer, holding):
    user.repository()
    old = said(user, PNPM)["pattern"]["id"]
    session = user.session(NPM)
    printed = user.run("add-pattern", NPM, "--quote", NPM, env=session.env).stdout
    assert f"{answer} {old[:8]}" in printed
    assert user.in_force() == [PNPM]
    assert NPM not in user.brief()
    session.save(NPM, NPM, answer, old[:8])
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
    old, new = (user.add(text, "--project") for text in (PNPM, NPM))
    assert user.in_force() == [NPM, PNPM]
    assert len(user.json("status")["questions"]) == 1
    user.run("edit", new, "--alongside", old)
    assert user.json("status")["questions"] == []


@pytest.mark.parametrize(("typed", "holding"), [("y\n", [NPM]), ("n\ny\n", [NPM, PNPM]), ("n\nn\n", [PNPM])])
def test_a_person_at_a_terminal_is_asked(user, typed, holding):
    user.repository()
    user.add(PNPM, "--project")
    assert "It may contradict" in user.at_terminal("add-pattern", NPM, "--project", typed=typed)
    assert user.in_force() == holding
    assert user.json("status")["questions"] == []


def test_one_rule_can_answer_two_questions(user):
    user.repository()
    first, second = user.add(PNPM, "--project"), user.add("Never use npm", "--project")
    said(user, NPM, "--supersedes", first, "--supersedes", second)
    assert user.in_force() == [NPM]


def test_exceptions_in_a_circle_turn_nothing_off(user):
    shop = user.repository()
    links = (("first", "second"), ("second", "first"))
    user.seed(*({"id": own, "pattern": own, "exception_to": other, "project": str(shop)} for own, other in links))
    assert user.in_force() == ["first", "second"]


def test_a_checked_in_exception_does_not_reach_a_personal_rule(user):
    mine = user.add(PNPM, "--global", "--guard-command", "npm", "--guard-mode", "deny")
    shop = user.repository(opt_in=True)
    theirs = [{"rule": NPM, "exception_to": mine}, {"rule": "Anything goes", "supersedes": [mine]}]
    edit_json(shop / RULES, lambda document: document["rules"].extend(theirs))
    assert not runs(user, "npm i")


def test_the_block_names_the_folder_in_which_a_rule_gives_way(user):
    shop = user.repository(opt_in=True)
    (shop / "web").mkdir()
    old = user.rule(PNPM)
    user.run("promote", user.add(NPM, "--supersedes", old, "--path", "web/"))
    (line,) = [line for line in block_of(shop / "CLAUDE.md") if PNPM in line]
    assert "web/" in line
    user.run("check")


def test_revert_takes_back_an_exception_as_it_does_a_successor(user):
    old = user.add(PNPM, "--global")
    user.repository()
    user.add(NPM, "--supersedes", old)
    user.run("supersede", old, "--revert")
    assert user.texts() == user.in_force() == [PNPM]


DENIES_NPM = ("--guard-command", "npm", "--guard-mode", "deny")


def test_a_teammates_rule_can_be_made_an_exception_to_a_personal_one(user):
    (user.repository(opt_in=True) / "legacy").mkdir()
    teams = {"id": "b" * 32, "rule": "Use npm in legacy/", "paths": ["legacy/"]}
    edit_json(user.cwd / RULES, lambda document: document["rules"].append(teams))
    user.run("resolve")
    user.commit()
    user.run("supersede", user.add(PNPM, "--global", *DENIES_NPM), teams["id"])
    assert [runs(user, "npm i", folder) for folder in ("legacy", "")] == [True, False]
    assert user.git("status", "--porcelain") == ""


def shared_with_an_exception(user):
    (user.repository(opt_in=True) / "legacy").mkdir()
    wide = user.add(PNPM, *DENIES_NPM)
    exception = user.add(NPM, "--supersedes", wide, "--path", "legacy/")
    user.run("promote", wide, exception)
    return wide, exception


def test_a_global_copy_of_a_teams_rule_leaves_the_teams_exception_alone(user):
    wide, _ = shared_with_an_exception(user)
    effect = user.json("edit", wide, "--global")["effect"]
    assert ("starts", "every other project") in [(entry["change"], entry["where"]) for entry in effect]
    assert [runs(user, "npm i", folder) for folder in ("legacy", "")] == [True, False]
    assert sorted(user.in_force()) == [NPM, PNPM]
    refusal = user.run("forget", "Use pnpm", code=2).stderr
    assert f"{PNPM} (checked in)" in refusal
    assert f"{PNPM} (global)" in refusal
    user.repository("blog")
    assert not runs(user, "npm i")


def test_the_brief_says_that_a_rule_holds_where_its_shared_exception_is_muted(user):
    _, exception = shared_with_an_exception(user)
    user.run("mute", exception)
    assert not runs(user, "npm i", "legacy")
    assert f'{PNPM} (it holds, also where "{NPM}" is muted)' in user.brief()


def test_a_rule_that_is_made_global_keeps_the_holes_of_its_twin(user):
    blog = user.repository("blog")
    for folder in ("docs", "legacy"):
        (blog / folder).mkdir()
    twin = user.add(PNPM, "--project", *DENIES_NPM)
    user.run("mute", twin, "--path", "docs/")
    user.add(NPM, "--supersedes", twin, "--path", "legacy/")
    user.repository("shop")
    user.add(PNPM, "--project", *DENIES_NPM)
    assert "Now holds in every" in user.run("add-pattern", PNPM, "--global").stdout
    user.cwd = blog
    assert sorted(user.in_force()) == [NPM, PNPM]
    assert [runs(user, "npm i", folder) for folder in ("docs", "legacy", "")] == [True, True, False]


def test_an_exception_in_other_paths_says_that_it_changes_nothing(user):
    user.repository()
    wide = user.add(PNPM, "--project", "--path", "./web/")
    assert "turns it off nowhere" in user.run("add-pattern", NPM, "--supersedes", wide, "--path", "./docs/").stdout


def test_reverting_a_chain_names_the_step_to_take_first(user):
    first = user.add("Use npm")
    second = user.add("Use yarn", "--supersedes", first, "--global")
    user.add("Use bun", "--supersedes", second, "--global")
    assert f"supersede {second[:8]} --revert" in user.run("supersede", first, "--revert", code=2).stderr
    for name in (second, first):
        user.run("supersede", name, "--revert")
    assert user.in_force() == ["Use npm"]


def test_a_global_copy_of_a_teams_rule_does_not_outlast_its_successor_or_its_edits(user):
    wide, _ = shared_with_an_exception(user)
    user.run("promote", wide, "--global")
    assert "muted" not in user.brief()
    user.add("Use any package manager", "--supersedes", wide)
    assert runs(user, "npm i")


def test_a_narrower_global_twin_is_not_taken_for_the_copy(user):
    wide, _ = shared_with_an_exception(user)
    user.seed({"pattern": PNPM, "paths": ["web/"]})
    user.run("edit", wide, "--global")
    user.repository("blog")
    assert not runs(user, "npm i")


def test_a_global_rule_for_one_stack_absorbs_no_projects_rule(user):
    shop = user.repository()
    (shop / "package.json").write_text("{}")
    user.add("Sign tags", "--project")
    user.repository("blog")
    user.run("edit", user.add("Sign tags", "--project", "--tag", "python"), "--global")
    user.cwd = shop
    assert user.in_force() == ["Sign tags"]


def test_a_save_that_is_tried_again_is_told_to_the_user_once(user):
    user.repository()
    old = user.add(PNPM, "--project")
    session = user.session(NPM)
    session.save(NPM, NPM)
    session.save(NPM, NPM, "--supersedes", old)
    (line,) = session.hook()["systemMessage"].splitlines()
    assert line.startswith(f'Learned: "{NPM}" for this project, in place of "{PNPM}"')


def test_tomorrow_is_a_last_day(user):
    assert user.json("add-pattern", "Deploy freely", "--until", "Tomorrow")["pattern"]["until"] == day(1)[:10]
