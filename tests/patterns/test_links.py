import pytest
from helpers.rules import (
    BANS_NPM,
    DENIES_NPM,
    PAUSE_COMMAND,
    RULES,
    USE_NPM,
    USE_PNPM,
    is_stopped_in_new_session,
    listed_rules,
    runs,
    said,
)
from support import AGENT, day, edit_json

BANS_DEPLOY = ("--guard-command", "make deploy", "--guard-mode", "pause")


@pytest.mark.parametrize("limits", [[], ["--path", "web/"], ["--until", day(3)[:10]]])
def test_an_exception_to_a_global_rule_changes_no_other_project(user, limits):
    old = user.add(USE_PNPM, "--global", *BANS_NPM)
    blog = user.repository("blog")
    (user.repository("shop") / "web").mkdir()
    said(user, USE_NPM, "--supersedes", old, *limits, "--yes")
    assert USE_NPM in user.in_force()
    assert runs(user, "npm i", "web")
    user.cwd = blog
    assert user.in_force() == [USE_PNPM]
    assert not runs(user, "npm i")


def test_a_persons_exception_is_of_this_project_too(user):
    old = user.add(USE_PNPM, "--global")
    shop = user.repository()
    assert user.json("add-pattern", USE_NPM, "--supersedes", old)["pattern"]["project"] == str(shop)
    assert user.in_force() == [USE_NPM]


def test_a_global_successor_retires_a_global_rule(user):
    old = user.add(USE_PNPM, "--global")
    user.repository()
    user.add(USE_NPM, "--supersedes", old, "--global")
    assert user.texts() == [USE_NPM]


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
    old = user.add(USE_PNPM, "--project", *BANS_NPM)
    exception = user.add(USE_NPM, "--supersedes", old, "--path", "web/")
    assert [runs(user, "npm i", folder) for folder in ("web", "")] == [True, False]
    user.run("forget", exception)
    assert not runs(user, "npm i", "web")


def test_revert_takes_back_an_exception_as_it_does_a_successor(user):
    old = user.add(USE_PNPM, "--global")
    user.repository()
    user.add(USE_NPM, "--supersedes", old)
    user.run("supersede", old, "--revert")
    assert user.texts() == user.in_force() == [USE_PNPM]


def test_a_teammates_rule_can_be_made_an_exception_to_a_personal_one(user):
    (user.repository(opt_in=True) / "legacy").mkdir()
    teams = {"id": "b" * 32, "rule": "Use npm in legacy/", "paths": ["legacy/"]}
    edit_json(user.cwd / RULES, lambda document: document["rules"].append(teams))
    user.run("resolve")
    user.commit()
    user.run("supersede", user.add(USE_PNPM, "--global", *DENIES_NPM), teams["id"])
    assert [runs(user, "npm i", folder) for folder in ("legacy", "")] == [True, False]
    assert user.git("status", "--porcelain") == ""


def test_an_exception_in_other_paths_says_that_it_changes_nothing(user):
    user.repository()
    wide = user.add(USE_PNPM, "--project", "--path", "./web/")
    assert "turns it off nowhere" in user.run("add-pattern", USE_NPM, "--supersedes", wide, "--path", "./docs/").stdout


def test_reverting_a_chain_names_the_step_to_take_first(user):
    first = user.add("Use npm")
    second = user.add("Use yarn", "--supersedes", first, "--global")
    user.add("Use bun", "--supersedes", second, "--global")
    assert f"supersede {second[:8]} --revert" in user.run("supersede", first, "--revert", code=2).stderr
    for name in (second, first):
        user.run("supersede", name, "--revert")
    assert user.in_force() == ["Use npm"]


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("wide", ["Use pnpm", "Always use pnpm instead of npm"])
def test_a_folders_rule_wins_there_and_retires_nothing(user, shop_with_folders, wide, is_reversed):
    saves = [
        (wide, "use pnpm", *PAUSE_COMMAND, "npm"),
        ("Use npm in legacy/", "we use npm", "--path", "legacy/", *PAUSE_COMMAND, "pnpm"),
    ]
    session = user.session("Use pnpm.", "In legacy/ we use npm.")
    first, second = reversed(saves) if is_reversed else saves
    assert session.save(*first)["in_force"]
    assert [other["pattern"] for other in session.save(*second)["conflicts"]] == [first[0]]
    user.run("supersede", wide, "Use npm in legacy/", env=AGENT)
    assert listed_rules(user) == ["Use npm in legacy/", wide]
    assert "(not in legacy/)" in user.run("rules").stdout
    places = [("", "", "npm"), ("web", "", "npm"), ("legacy", "", "pnpm"), ("legacy/new", "", "pnpm")]
    for folder, before, banned in [*places, ("", "cd legacy && ", "pnpm"), ("legacy", "cd .. && ", "npm")]:
        assert [tool for tool in ("npm", "pnpm") if is_stopped_in_new_session(user, f"{before}{tool} ci", folder)] == [
            banned
        ]
    assert not is_stopped_in_new_session(user, "npm --prefix legacy ci")
    assert is_stopped_in_new_session(user, "pnpm --dir=legacy install")
    assert is_stopped_in_new_session(user, "(cd legacy && npm ci); npm ci")


def test_an_exception_is_no_breach_and_ends_with_its_rule(user, shop_with_folders):
    wide = user.add("Use pnpm", "--project", *PAUSE_COMMAND, "npm")
    narrow = user.add(
        "Keep the old tooling", "--path", str(shop_with_folders / "legacy"), "--supersedes", wide, "--project"
    )
    user.session("build it").bash("cd legacy && npm ci").bash("npm ci")
    assert user.json("backtest", wide)["fired"] == 1
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")
    user.run("forget", narrow)
    assert is_stopped_in_new_session(user, "npm ci", "legacy")


def test_an_unrelated_folder_rule_lifts_nothing(user, shop_with_folders):
    user.add("Never publish by hand", "--project", *PAUSE_COMMAND, "npm publish")
    user.add("Use npm in legacy/", "--project", "--path", "legacy/", *PAUSE_COMMAND, "pnpm")
    assert is_stopped_in_new_session(user, "npm publish", "legacy")


def test_a_projects_word_beats_a_global_rule_and_the_brief_says_so(user, shop_with_folders):
    user.rule("Use tabs, not spaces", "--global")
    user.tell("Use spaces, not tabs", "--supersedes", "Use tabs", "--yes")
    assert '- Use tabs, not spaces (here "Use spaces, not tabs" holds instead)' in user.brief()
    assert listed_rules(user) == ["Use spaces, not tabs"]
    user.repository("blog")
    assert listed_rules(user) == ["Use tabs, not spaces"]
    assert "do not apply" not in user.brief()


def test_a_rule_for_a_time_gives_the_old_one_back(user, shop_with_folders):
    user.tell("Use pnpm instead of npm", *PAUSE_COMMAND, "npm")
    session = user.session("Use npm instead of pnpm this week.")
    options = "--until", "+5d", "--supersedes", "Use pnpm"
    assert session.save("Use npm instead of pnpm", "use npm instead of pnpm", *options)["in_force"]
    assert listed_rules(user) == ["Use npm instead of pnpm"]
    assert not is_stopped_in_new_session(user, "npm ci")
    user.on_day(6)
    assert listed_rules(user) == ["Use pnpm instead of npm"]
    assert is_stopped_in_new_session(user, "npm ci")


def test_one_use_of_a_tool_is_no_exception_for_all(user, shop_with_folders):
    user.add("Use pnpm", "--project", *PAUSE_COMMAND, "npm")
    user.add("Run npm audit before a release", "--project", "--path", "web/")
    assert is_stopped_in_new_session(user, "npm install", "web")


def test_a_folders_exception_does_not_retire_a_rule_for_a_kind_of_file(user, shop_with_folders):
    tabs = user.add(
        "Indent with tabs", "--project", "--path", "*.ts", "--guard-mode", "pause", "--guard-content", "^  "
    )
    user.add("Indent with spaces", "--project", "--path", "legacy/", "--supersedes", tabs)
    assert sorted(listed_rules(user)) == ["Indent with spaces", "Indent with tabs"]
    assert user.write("web/a.ts", "  a").get("permissionDecision") == "deny"
    assert not user.write("legacy/a.ts", "  a").get("permissionDecision")


@pytest.mark.parametrize(
    ("wide", "narrow", "still_wide", "excepted"),
    [
        (["web/**/*.ts"], "web/old/", "web/a.ts", "web/old/a.ts"),
        (["*.ts", "Makefile"], "legacy/", "Makefile", "legacy/a.ts"),
        (["web/"], "*.yaml", "web/a.ts", "web/a.yaml"),
    ],
)
def test_a_successor_retires_nothing_that_it_does_not_cover(
    user, shop_with_folders, wide, narrow, still_wide, excepted
):
    guard = ("--guard-mode", "pause", "--guard-content", "^  ")
    tabs = user.add("Indent with tabs", "--project", *(f"--path={one}" for one in wide), *guard)
    user.add("Indent with spaces", "--project", "--path", narrow, "--supersedes", tabs)
    assert sorted(listed_rules(user)) == ["Indent with spaces", "Indent with tabs"]
    assert user.write(still_wide, "  a").get("permissionDecision") == "deny"
    assert not user.write(excepted, "  a").get("permissionDecision")


def test_replacing_an_exception_says_how_to_keep_it_one(user, shop_with_folders):
    wide = user.add("Use pnpm", "--global", *PAUSE_COMMAND, "npm")
    first = user.add("Keep the old tooling", "--project", "--path", "legacy/", "--supersedes", wide)
    said = user.run("add-pattern", "Leave the tooling", "--project", "--path", "legacy/", "--supersedes", first).stdout
    assert is_stopped_in_new_session(user, "npm ci", "legacy")
    user.run(*said.partition("should not hold there: claude-memory ")[2].splitlines()[0].split())
    assert not is_stopped_in_new_session(user, "npm ci", "legacy")


def test_a_successor_that_excludes_less_retires_the_rule(user, shop_with_folders):
    tabs = user.add("Indent with tabs", "--project", "--path", "!legacy/", "--path", "!vendor/")
    user.add("Indent with spaces", "--project", "--path", "!legacy/", "--supersedes", tabs)
    assert user.texts() == ["Indent with spaces"]


@pytest.mark.parametrize("paths", [["web/"], ["web/", "docs/"]])
def test_an_opposite_in_one_of_its_folders_leaves_a_rule_in_the_others(user, shop_with_folders, paths):
    user.add("Always use semicolons", "--project", "--path", "web/", "--path", "api/")
    said = user.run("add-pattern", "Never use semicolons", "--project", *(f"--path={one}" for one in paths)).stdout
    assert sorted(listed_rules(user)) == ["Always use semicolons", "Never use semicolons"]
    assert "It may contradict" in said
