from helpers.rules import (
    DENIES_NPM,
    PAUSE_COMMAND,
    USE_NPM,
    USE_PNPM,
    is_stopped_in_new_session,
    listed_rules,
    runs,
    shared_with_an_exception,
)
from support import block_of


def test_a_global_copy_of_a_teams_rule_leaves_the_teams_exception_alone(user):
    wide, _ = shared_with_an_exception(user)
    effect = user.json("edit", wide, "--global")["effect"]
    assert ("starts", "every other project") in [(entry["change"], entry["where"]) for entry in effect]
    assert [runs(user, "npm i", folder) for folder in ("legacy", "")] == [True, False]
    assert sorted(user.in_force()) == [USE_NPM, USE_PNPM]
    refusal = user.run("forget", "Use pnpm", code=2).stderr
    assert f"{USE_PNPM} (checked in)" in refusal
    assert f"{USE_PNPM} (global)" in refusal
    user.repository("blog")
    assert not runs(user, "npm i")


def test_a_rule_that_is_made_global_keeps_the_holes_of_its_twin(user):
    blog = user.repository("blog")
    for folder in ("docs", "legacy"):
        (blog / folder).mkdir()
    twin = user.add(USE_PNPM, "--project", *DENIES_NPM)
    user.run("mute", twin, "--path", "docs/")
    user.add(USE_NPM, "--supersedes", twin, "--path", "legacy/")
    user.repository("shop")
    user.add(USE_PNPM, "--project", *DENIES_NPM)
    assert "Saved for every project" in user.run("add-pattern", USE_PNPM, "--global").stdout
    user.cwd = blog
    assert sorted(user.in_force()) == [USE_NPM, USE_PNPM]
    assert [runs(user, "npm i", folder) for folder in ("docs", "legacy", "")] == [True, True, False]


def test_a_global_copy_of_a_teams_rule_does_not_outlast_its_successor_or_its_edits(user):
    wide, _ = shared_with_an_exception(user)
    user.run("promote", wide, "--global")
    assert "muted" not in user.brief()
    user.add("Use any package manager", "--supersedes", wide)
    assert runs(user, "npm i")


def test_a_narrower_global_twin_is_not_taken_for_the_copy(user):
    wide, _ = shared_with_an_exception(user)
    user.seed({"pattern": USE_PNPM, "paths": ["web/"]})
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


def test_scope(user):
    shop = user.repository("work/shop", opt_in=True)
    user.rule("Use pnpm here")
    user.add("Use vim keys", "--global")
    user.commit()
    user.git("worktree", "add", "-q", user.home / "tree")
    (shop / "sub").mkdir()
    for folder in (shop / "sub", user.home / "tree"):
        user.cwd = folder
        assert user.json("add-pattern", "use pnpm here")["outcome"] == "reinforced"
    other = user.repository("play/shop")
    assert user.found("use") == ["Use vim keys"]
    assert len(user.found("use", "--all-projects")) == 2
    user.run("curate")
    assert not (other / "CLAUDE.md").exists()
    assert not user.claude_md.exists()


def test_scope_changes_for_several_and_a_rule_follows(user, shop_with_folders):
    ids = user.rule("Sign tags", "--project"), user.add("Squash merges", "--project")
    user.run("edit", *ids, "--global")
    assert block_of(user.claude_md) == ["Sign tags"]
    assert not any("project" in one for one in user.stored().values())
    user.run("edit", *ids, "--project")
    assert block_of(user.claude_md) == []
    assert sorted(listed_rules(user)) == ["Sign tags", "Squash merges"]
    user.repository("blog")
    assert listed_rules(user) == []


def test_a_second_project_gets_the_offer_and_a_global_save_absorbs_both(user, shop_with_folders):
    user.tell("Use pnpm instead of npm", *PAUSE_COMMAND, "npm")
    user.repository("blog")
    assert "/rules make it global" in user.tell("Use pnpm instead of npm", *PAUSE_COMMAND, "npm")
    user.session("Use pnpm in all my projects.").save("Use pnpm instead of npm", "use pnpm in all", "--global", "--yes")
    assert user.texts() == ["Use pnpm instead of npm"]
    user.repository("new")
    assert is_stopped_in_new_session(user, "npm ci")


def test_twins_that_are_made_global_together_leave_one(user, shop_with_folders):
    first = user.add("Use pnpm for installs", "--project")
    user.repository("blog")
    user.run("edit", first, user.add("Use pnpm for installs", "--project"), "--global")
    assert listed_rules(user) == ["Use pnpm for installs"]


def test_a_pattern_from_two_projects_is_offered_for_all(user):
    for name in ("one", "two"):
        user.repository(name)
        user.add("Sign tags", "--project")
    (offer,) = user.json("curate")["decisions"]
    user.shell("sh", "-c", offer["fix"])
    assert block_of(user.claude_md) == user.texts() == ["Sign tags"]
